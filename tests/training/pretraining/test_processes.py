"""Two real processes, accumulation, and runs that are killed."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from graftbert.data_scripts import InputError
from graftbert.training import finetune, pretrain

# Unlike Adam's, plain descent's steps show a gradient of the wrong size.
DESCENT = {"optim": "sgd", "learning_rate": 0.1, "injection_learning_rate": 0.1, "max_grad_norm": 0, "max_steps": 4}


def flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def weights(folder):
    return load_file(folder / "model.safetensors")


def launch(module, options):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    config = Path(__file__).parents[3] / "training" / "launch" / "cpu.yaml"
    command = [
        Path(sys.executable).with_name("accelerate"),
        "launch",
        "--config_file",
        config,
        f"--main_process_port={port}",
    ]
    command += ["-m", f"graftbert.training.{module}", *flags(options), "--use_cpu"]
    done = subprocess.run(
        command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stderr.count("processes 2,") == 1  # the world size, logged by the first process alone
    return json.loads(done.stdout)


def numbers(scores):
    return {name: value for name, value in scores.items() if isinstance(value, int | float)}


def test_two_processes_and_accumulation_match_one_large_batch_in_pretraining(without_dropout, text, tmp_path):
    options = {
        "model_name_or_path": without_dropout,
        "corpus": text,
        "max_seq_length": 48,
        "logging_steps": 2,
        **DESCENT,
    }
    options |= {"per_device_eval_batch_size": 4, "gradient_checkpointing": True}
    runs = {
        "large": pretrain(**options, per_device_train_batch_size=8, output_dir=tmp_path / "large"),
        "accumulated": pretrain(
            **options, per_device_train_batch_size=2, total_batch_size=8, output_dir=tmp_path / "accumulated"
        ),
        "two": launch(
            "pretrain",
            {
                **options,
                "per_device_train_batch_size": 2,
                "gradient_accumulation_steps": 2,
                "output_dir": tmp_path / "two",
            },
        ),
    }
    assert runs["large"]["eval_pairs"] % 8  # so the last batch is filled up with repeats, which must not count
    assert runs["large"]["eval_loss"] != pytest.approx(runs["large"]["start_loss"], abs=0.01)
    logs = {name: json.loads((tmp_path / name / "trainer_state.json").read_text())["log_history"] for name in runs}
    losses = {name: [log["mlm_loss"] for log in own if "mlm_loss" in log] for name, own in logs.items()}
    for name in ("accumulated", "two"):
        torch.testing.assert_close(weights(tmp_path / name), weights(tmp_path / "large"), atol=1e-5, rtol=1e-4)
        assert runs[name] == pytest.approx(runs["large"], rel=1e-4)
        assert losses[name] == pytest.approx(losses["large"], rel=1e-4) and len(losses[name]) == 2


def test_two_processes_and_accumulation_match_one_large_batch_in_fine_tuning(without_dropout, corpus, tmp_path):
    records = Path(corpus["train_file"]).read_text().splitlines()
    for split, part in {"train": records[:64], "validation": records[64:101], "test": records[101:122]}.items():
        (tmp_path / f"{split}.jsonl").write_text("\n".join(part))
    options = {"model_name_or_path": without_dropout, "task": "ner", **DESCENT, "head_learning_rate": 0.1}
    options["concept_dropout"] = 0
    options |= {f"{split}_file": tmp_path / f"{split}.jsonl" for split in ("train", "validation", "test")}
    large = finetune(**options, per_device_train_batch_size=8, output_dir=tmp_path / "large")
    finetune(
        **options, per_device_train_batch_size=4, gradient_accumulation_steps=2, output_dir=tmp_path / "accumulated"
    )
    two = launch("finetune", {**options, "per_device_train_batch_size": 4, "output_dir": tmp_path / "two"})
    for name in ("accumulated", "two"):
        torch.testing.assert_close(weights(tmp_path / name), weights(tmp_path / "large"), atol=1e-5, rtol=1e-4)
    assert numbers(two) == pytest.approx(numbers(large)) and two["eval_per_class"] == large["eval_per_class"]
    predicted = [
        json.loads(line)["text"] for line in (tmp_path / "two" / "test_predictions.jsonl").read_text().splitlines()
    ]
    assert predicted == [json.loads(line)["text"] for line in records[101:122]]


# The command, which dies by SIGKILL when it has written half of the optimiser's state at step 9.
DIES_WHILE_SAVING = """
import os, signal, sys, torch
from graftbert.cli.main import main

def save(state, file, save=torch.save, **options):
    save(state, file, **options)
    if str(file).endswith("checkpoint-9/optimizer.pt"):
        os.truncate(file, os.path.getsize(file) // 2)
        os.kill(os.getpid(), signal.SIGKILL)

torch.save = save
main(sys.argv[1:])
"""
DIES_BETWEEN_SAVES = """
import os, signal, sys
from graftbert.cli.main import main
from graftbert.training.pretraining.trainer import Pretrainer

def training_step(self, *args, step=Pretrainer.training_step):
    if self.state.global_step == 11:
        os.kill(os.getpid(), signal.SIGKILL)
    return step(self, *args)

Pretrainer.training_step = training_step
main(sys.argv[1:])
"""


def test_a_run_killed_twice_ends_with_the_weights_of_an_unbroken_one(bert, knowledge, text, tmp_path):
    options = {"model_name_or_path": bert, "knowledge": knowledge, "corpus": text, "max_seq_length": 48, "lamb": True}
    options |= {"max_steps": 14, "save_steps": 3, "per_device_train_batch_size": 12, "gradient_accumulation_steps": 2}
    unbroken = pretrain(**options, output_dir=tmp_path / "unbroken")
    options |= {"output_dir": tmp_path / "killed", "resume_from_checkpoint": True}
    for script, left in ((DIES_WHILE_SAVING, ["checkpoint-6", "checkpoint-9"]), (DIES_BETWEEN_SAVES, ["checkpoint-9"])):
        done = subprocess.run(
            [sys.executable, "-c", script, "pretrain", *flags(options)], capture_output=True, text=True
        )
        assert done.returncode == -signal.SIGKILL, done.stderr
        assert sorted(path.name for path in (tmp_path / "killed").iterdir()) == left
    with pytest.raises(InputError, match="another mlm_probability"):
        pretrain(**options, mlm_probability=0.3)
    with pytest.raises(InputError, match="another --abbreviations"):
        pretrain(**options, abbreviations=False)
    with pytest.raises(InputError, match="another architecture"):
        pretrain(**options, architecture="concat-bert")
    assert pretrain(**options) == unbroken
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "unbroken"), atol=0, rtol=0)


@pytest.mark.parametrize("file", sorted((Path(__file__).parents[3] / "training" / "launch").glob("*.yaml")), ids=str)
def test_accelerate_accepts_each_launch_config(file):
    from accelerate.commands.config.config_args import load_config_from_file

    assert load_config_from_file(str(file)).num_processes > 1
