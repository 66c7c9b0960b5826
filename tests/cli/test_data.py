import re

import pytest
from datasets import config, load_dataset
from huggingface_hub import DatasetCard
from invented_corpora import write_corpus

from graftbert.data_scripts.loading import DataOptions, load_data


def test_show_gives_counts_labels_notes_and_examples(cli, tmp_path):
    (tmp_path / "1.txt").write_text("left and right arm")
    (tmp_path / "1.ann").write_text("T1\tLimb 0 4;15 18\tleft arm\nT2\tLimb 9 18\tright arm\nT3\tSide 0 4\tleft\n")
    status, out, _ = cli("data", "show", "--task", "ner", "--test-file", tmp_path)
    assert status == 0
    lines = {re.sub(" +", " ", line.strip()) for line in out.splitlines()}
    assert {"records 1", "entities 3", "nested or overlapping entities 2", "label Limb 2", "label Side 1"} <= lines
    assert "test: discontinuous entities widened to one span: 1" in lines
    assert "entities: left (Side), left and right arm (Limb), right arm (Limb)" in lines


@pytest.mark.parametrize("task", ["bc5cdr", "chemprot", "ddi", "biosses", "mednli"])
def test_an_export_opens_with_load_dataset_and_reads_back(task, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "HF_HUB_OFFLINE", True)
    corpus, out = write_corpus(task, tmp_path / "corpus"), tmp_path / "out"
    status, _, errors = cli("data", "export", task, "--data", corpus, "--output_dir", out)
    assert (status, "Do not publish" in errors) == (0, task == "mednli")
    data = load_data(DataOptions(task, corpus))
    opened = load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert {name: split.to_list() for name, split in opened.items()} == {n: s.to_list() for n, s in data.splits.items()}
    assert data.citation in DatasetCard.load(out / "README.md").text
    again = load_data(DataOptions(data.kind, test_file=out / "test.parquet"), for_training=False)
    assert again.splits["test"].to_list() == data.splits["test"].to_list()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show", "--task is missing"),
        ("show ner", "needs --train_file"),
        ("show ner --data .", "--data is for a named corpus"),
        ("show ddi --train_file a.csv", "use --task relation"),
        ("show ddi --data absent", "absent: no such file or folder"),
        ("show ner --train_file old.txt --label_separator ,", "is for classification"),
        ("show ner --train_file old.txt --group_column bed", "is CoNLL, which has no column for --group_column"),
        ("show ner --train_file old.txt", "none can be held out"),
        ("export ner --train_file old.txt", "export needs --output_dir"),
        ("export ner --train_file old.txt --output_dir .", "already in use"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.txt").write_text("word O\n")
    status, out, errors = cli("data", *arguments.split())
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
