"""`--push_to_hub`."""

import json
import shutil

import pytest
from huggingface_hub import ModelCard
from loopback_hub import READ_TOKEN, TOKEN, Repo

from graftbert.data_scripts.errors import InputError
from graftbert.training.publishing.upload import HubUpload


@pytest.fixture
def finetune(cli, corpus, tmp_path):
    files = [part for name, value in corpus.items() for part in (f"--{name}", value)]
    common = ["finetune", *files, "--max_steps", 2, "--do_predict", "false", "--push_to_hub"]
    return lambda model, *options: cli(
        *common, "--output_dir", tmp_path / "tagger", "--model_name_or_path", model, *options
    )


def test_the_hubs_options_are_taken_from_the_trainers(caplog):
    given = {
        "push_to_hub": True,
        "hub_token": "hf_secret",
        "hub_always_push": True,
        "without_knowledge": True,
        "seed": 1,
    }
    before = dict(given)
    upload, others = HubUpload.from_options(given, "runs/tagger/")
    assert given == before and others == {"seed": 1} and "hf_secret" not in repr(upload)
    assert (upload.repo_id, upload.every_save, upload.without_knowledge) == ("tagger", False, True)

    assert HubUpload.from_options({"hub_token": "hf_secret"}, "out") == (None, {})
    assert "--hub_token has no use" in caplog.text and "hf_secret" not in caplog.text
    with pytest.raises(InputError, match="optimiser states are never uploaded"):
        HubUpload.from_options({"push_to_hub": True, "hub_strategy": "all_checkpoints"}, "out")


def test_only_the_first_process_uploads(hub, tagger, monkeypatch):
    for rank in "10":
        monkeypatch.setenv("RANK", rank)
        HubUpload(repo_id=f"ada/rank{rank}").send(tagger)
    assert list(hub.repos) == ["ada/rank0"]


def test_a_failed_save_lets_training_go_on_and_a_failed_end_gives_the_command(hub, tagger, tmp_path, caplog):
    hub.faults["commit"] = 500
    upload = HubUpload(repo_id="ada/tagger", every_save=True, without_knowledge=True)
    upload.send(shutil.copytree(tagger, tmp_path / "checkpoint-7"))
    assert "Training goes on" in caplog.text
    with pytest.raises(InputError) as raised:
        upload.send(tagger)
    assert str(raised.value).endswith(f"graftbert push {tagger} ada/tagger --without_knowledge")


def test_fine_tuning_sends_each_save_then_the_model_and_never_the_token(hub, finetune, grafted, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    status, out, err = finetune(grafted, "--hub_token", TOKEN, "--hub_strategy", "every_save", "--save_steps", 1)
    assert status == 0, err
    repo = hub.repos["ada/tagger"]
    assert repo.private and len(repo.commits) == 1 + 2 + 1
    assert repo.files["model.safetensors"] == (tmp_path / "tagger/model.safetensors").read_bytes()
    results = ModelCard(repo.files["README.md"].decode()).data.eval_results
    assert results[-1].metric_value == round(json.loads(out)["eval_f1"], 4)

    sent = {name for files in repo.commits.values() for name in files if not name.endswith(".py")}
    settings = {"config.json", "tokenizer.json", "tokenizer_config.json", "normaliser.json", "term_index.safetensors"}
    assert sent == {".gitattributes", "README.md", "model.safetensors", "lexicon.safetensors", *settings}
    local = [file for file in (tmp_path / "tagger").rglob("*") if file.is_file()]
    assert "training_args.bin" in [file.name for file in local]
    assert not any(TOKEN.encode() in file.read_bytes() for file in local) and TOKEN not in err


def test_what_would_fail_at_the_end_fails_before_training(hub, finetune, licensed, grafted, tmp_path, monkeypatch):
    hub.repos["ada/public"] = Repo(private=False)
    monkeypatch.delenv("HF_TOKEN")
    for model, options, message in [
        (grafted, [], "hf auth login"),
        (grafted, ["--hub_token", READ_TOKEN, "--hub_model_id", "ada/public"], "refused (403"),
        (licensed, ["--hub_token", TOKEN, "--hub_private_repo", "false"], "licence guard"),
        (licensed, ["--hub_token", TOKEN, "--hub_model_id", "ada/public"], "licence guard"),
    ]:
        status, _, err = finetune(model, *options)
        assert status == 2 and message in err and not list(tmp_path.rglob("*.safetensors"))
    assert list(hub.repos) == ["ada/public"]


def test_fine_tuning_can_publish_the_weights_alone(hub, finetune, licensed, tmp_path):
    status, _, err = finetune(licensed, "--hub_private_repo", "false", "--without_knowledge")
    assert status == 0, err
    repo = hub.repos["ada/tagger"]
    assert not repo.private and len(repo.commits) == 2 and "lexicon.safetensors" not in repo.files
    assert (tmp_path / "tagger/lexicon.safetensors").exists()


def test_pretraining_sends_its_model_with_its_scores(hub, cli, grafted, tmp_path):
    notes = (f"Patient {n} has gout. The blood pressure was low. It is heart failure.\n\n" for n in range(60))
    (tmp_path / "notes.txt").write_text("".join(notes))
    options = ["--corpus", tmp_path / "notes.txt", "--max_steps", 1, "--output_dir", tmp_path / "base", "--push_to_hub"]
    status, out, err = cli("pretrain", "--model_name_or_path", grafted, *options)
    assert status == 0, err
    card = ModelCard.load("ada/base").data
    assert card.pipeline_tag == "fill-mask" and "trainer_state.json" not in hub.repos["ada/base"].files
    assert card.eval_results[0].metric_value == round(json.loads(out)["eval_mlm_loss"], 4)
