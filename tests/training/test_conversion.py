"""A CharacterBERT made of a BERT."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

from graftbert.training import finetune, graft
from graftbert.training.grafting.characters.distillation import Distillation

TEXT = "the patient was in renal failure with low blood pressure"


def states(folder, text=TEXT):
    inputs = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0]


@pytest.mark.slow
def test_the_encoder_is_kept_and_the_cnn_learns_to_feed_it(bert, knowledge, tmp_path):
    (tmp_path / "text").write_text(TEXT)
    options = {"corpus": tmp_path / "text", "conversion_steps": 100}
    plain = graft(bert, architecture="character-bert", **options, output_dir=tmp_path / "plain")
    untrained = graft(bert, architecture="character-bert", conversion_steps=1, output_dir=tmp_path / "untrained")
    ours, theirs = AutoModel.from_pretrained(plain).state_dict(), AutoModel.from_pretrained(bert).state_dict()
    assert all(ours[name].equal(weight) for name, weight in theirs.items() if "word_embeddings" not in name)
    assert ours["embeddings.word_embeddings.projection.weight"].shape == (32, 512)

    def error(folder, text=TEXT):
        return (states(folder, text) - states(bert)).square().mean()

    assert max(error(plain), error(plain, TEXT.replace("pressure", "presure"))) < error(untrained) / 4
    enhanced = graft(plain, knowledge=knowledge, output_dir=tmp_path / "enhanced")
    torch.testing.assert_close(states(enhanced), states(plain))


@pytest.mark.slow
def test_finetune_converts_on_the_training_text_alone_and_only_once(bert, knowledge, corpus, tmp_path, monkeypatch):
    seen, fit = [], Distillation.fit_words
    monkeypatch.setattr(
        Distillation, "fit_words", lambda self, texts, steps: seen.append(texts) or fit(self, texts, steps)
    )
    options = {**corpus, "architecture": "enhanced-character-bert", "knowledge": knowledge, "max_steps": 2}
    for run in ("first", "second"):
        finetune(bert, **options, conversion_steps=4, output_dir=tmp_path / run)
    train = {json.loads(line)["text"] for line in Path(corpus["train_file"]).read_text().splitlines()}
    assert [sorted(texts) for texts in seen] == [sorted(train)]
    torch.testing.assert_close(*(load_file(tmp_path / run / "model.safetensors") for run in ("first", "second")))
    finetune(bert, **options, conversion_steps=5, output_dir=tmp_path / "other")
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("model", "architecture", "message"),
    [
        ("random", "character-bert", "starts from a BERT or"),
        (None, "static", "starts from `random`"),
        ("random", "static", "Give --corpus"),
    ],
)
def test_a_model_of_the_wrong_family_is_refused(cli, bert, tmp_path, model, architecture, message):
    status, _, log = cli(
        "graft", "--model_name_or_path", model or bert, "--architecture", architecture, "--output_dir", tmp_path
    )
    assert status == 2 and message in log
