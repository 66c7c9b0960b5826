"""The pipelines that checkpoints ship."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

import pytest
import transformers
from invented_corpora import write_corpus

from graftbert.data_scripts import load_task
from graftbert.training import finetune

SENTENCE = "Naloxone reverses clonidine-induced hypotension."


@pytest.fixture(scope="module")
def tag(tagger):
    return transformers.pipeline(model=tagger, trust_remote_code=True)


@pytest.fixture(scope="module")
def models(grafted, tagger, corpus, tmp_path_factory):
    """A checkpoint of each kind, and inputs for it."""
    from datasets import Dataset

    folder, found = tmp_path_factory.mktemp("kinds"), {"ner": (tagger, [SENTENCE, "", "Gout. " * 200])}
    for kind, task in {"relation": "ddi", "similarity": "biosses", "nli": "mednli"}.items():
        data = write_corpus(task, folder / task)
        finetune(grafted, task=task, data=data, max_steps=2, do_predict=False, output_dir=folder / kind)
        records = load_task(task, data)["test"].to_list()[:5]
        found[kind] = folder / kind, [{k: r[k] for k in ("text", "text_pair", "entities") if k in r} for r in records]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder / "relation")
    model.classifier.bias.data[model.config.label2id["none"]] = -9  # so that every pair is related
    model.save_pretrained(folder / "relation")
    rows = Dataset.from_dict(
        {"text": [f"{word} {n}" for n in range(10) for word in ("gout", "heart")], "label": ["a", "b"] * 10}
    )
    finetune(grafted, task="classification", train_file=rows, max_steps=1, max_seq_length=16, output_dir=folder / "c")
    return found | {"classification": (folder / "c", ["gout", " ", "the heart was low. " * 30])}


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda number: pytest.approx(float(number), abs=1e-5))


STRANGER = """
import json, sys
sys.modules.update(dict.fromkeys(["graftbert", "gensim", "seqeval", "evaluate", "defusedxml", "torch_geometric"]))
from transformers import pipeline

results = {}
for kind, (folder, inputs) in json.load(sys.stdin).items():
    pipeline(model=folder, trust_remote_code=True).save_pretrained(kind)
    results[kind] = pipeline(model=kind, trust_remote_code=True)(inputs)
print(json.dumps(results))
"""


def test_without_the_package_each_checkpoint_picks_its_pipeline_and_agrees_with_predict(models, cli, tmp_path):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    request = json.dumps(models, default=str)
    done = subprocess.run(
        [sys.executable, "-c", STRANGER], input=request, env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for kind, results in json.loads(done.stdout).items():
        folder, inputs = models[kind]
        records = [item if isinstance(item, dict) else {"text": item} for item in inputs]
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        lines = list(map(json.loads, cli("predict", folder, tmp_path / "in.jsonl")[1].splitlines()))
        if key := {"ner": "entities", "relation": "relations"}.get(kind):
            expected = [line[key] for line in lines]
        else:
            expected = [{name: line[name] for name in ("label", "score") if name in line} for line in lines]
        assert any(results) and results == rounded(expected), kind


def test_one_input_a_list_and_a_stream(tag):
    entities = tag(SENTENCE)
    assert any("concept" in entity for entity in entities) and tag("") == tag(" \n") == tag([]) == []
    assert tag([SENTENCE, "", {"text": SENTENCE}], batch_size=1) == rounded([entities, [], entities])
    stream = tag(text for text in [SENTENCE, ""])
    assert isinstance(stream, Iterator) and list(stream) == rounded([entities, []])


def test_a_long_document_is_tagged_to_its_end_with_true_offsets(tag):
    unit = f"👩🏽‍⚕️ Cafe\u0301 𝒳. {SENTENCE}\n"
    text = unit * 600
    entities = tag(text)
    assert all(text[e["start"] : e["end"]] == e["word"] and 0 < e["score"] <= 1 for e in entities)
    assert {e["start"] // len(unit) for e in entities} == set(range(600))


def test_pairs_may_be_tuples_and_entities_may_come_from_a_tagger(models):
    from graftbert.pipelines import SimilarityPipeline

    loaders = transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer
    similar = SimilarityPipeline(*(auto.from_pretrained(models["similarity"][0]) for auto in loaders))
    assert (
        [similar(("gout", "croup"))]
        == similar([["gout", "croup"]])
        == [similar({"text": "gout", "text_pair": "croup"})]
    )
    relate = transformers.pipeline(model=models["relation"][0], trust_remote_code=True)
    record = next(record for record in models["relation"][1] if relate(record))
    tagged = [{"start": e["start"], "end": e["end"], "entity_group": e["label"]} for e in record["entities"]]
    assert relate({**record, "entities": tagged}) == relate(record)
    with pytest.warns(UserWarning, match="entities of type Planet left out"):
        assert relate({"text": "Mars", "entities": [{"start": 0, "end": 4, "label": "Planet"}]}) == []


def test_the_stock_text_classification_pipeline_agrees(models):
    folder, pairs = models["nli"]
    stock, ours = (
        transformers.pipeline(task, folder, trust_remote_code=True) for task in ("text-classification", None)
    )
    assert stock(pairs) == rounded(ours(pairs))


@pytest.mark.parametrize(
    ("kind", "inputs", "message"),
    [
        ("ner", [SENTENCE, None], "is a string, not"),
        ("nli", ["gout", "croup"], "tuple of two strings"),
        ("relation", "gout", "entities"),
        ("relation", {"text": "a", "entities": [{"start": 0, "end": 9, "label": "X"}]}, "within the text's 1 char"),
    ],
)
def test_mistakes_are_named(models, kind, inputs, message):
    with pytest.raises(ValueError, match=message):
        transformers.pipeline(model=models[kind][0], trust_remote_code=True)(inputs)


def test_a_model_saved_without_its_head_does_not_claim_the_pipeline(tagger, tmp_path):
    transformers.AutoModel.from_pretrained(tagger).save_pretrained(tmp_path)
    assert "custom_pipelines" not in json.loads((tmp_path / "config.json").read_text())
