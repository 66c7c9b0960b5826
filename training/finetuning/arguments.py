"""`TrainingArguments`: our defaults, and the few settings that cannot work here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import TrainingArguments

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import TaskData

from ..architectures import STATIC, Architecture
from ..tasks import Task

logger = logging.getLogger(__name__)

PAPER_EPOCHS = {"biosses": 100, "clinical-sts": 50}


def training_arguments(given: dict[str, Any], data: TaskData, architecture: Architecture) -> TrainingArguments:
    """The user's arguments, over the settings of the injection paper's section 5.4."""
    _refuse_unworkable(given, data.kind, architecture)
    strategy = given.get("eval_strategy") or ("steps" if given.get("eval_steps") else None)
    strategy = strategy or (given.get("save_strategy") if given.get("save_strategy") in ("steps", "epoch") else None)
    strategy = strategy or ("steps" if given.get("save_steps") else "epoch")
    interval = given.get("eval_steps") or given.get("save_steps") or 500
    keeps_best = strategy != "no" and given.get("save_strategy") != "no"
    defaults = {
        "learning_rate": 1e-3 if architecture.family == STATIC else 3e-5,
        "weight_decay": 0.1,
        "warmup_steps": 0.1,
        "num_train_epochs": PAPER_EPOCHS.get(data.name, 15),
        "per_device_eval_batch_size": 32,
        # Where an example has one label, that label goes with its length, and batches of like length stall learning.
        "train_sampling_strategy": "group_by_length" if data.kind == "ner" else "random",
        "eval_strategy": strategy,
        "save_strategy": "epoch" if strategy == "no" else strategy,
        **({"eval_steps": interval, "save_steps": interval} if strategy == "steps" else {}),
        "logging_strategy": "steps" if "logging_steps" in given else "epoch",
        "load_best_model_at_end": keeps_best,
        "save_total_limit": 1,
        "do_predict": True,
        "dataloader_pin_memory": torch.cuda.is_available(),
        # The concept table is a buffer, and never changes.
        "ddp_broadcast_buffers": False,
        "ddp_find_unused_parameters": False,
    }
    with blamed_on_options():
        # Examples are not model inputs until they are collated, so no column may be dropped.
        arguments = TrainingArguments(**{**defaults, **given, "remove_unused_columns": False})
    if arguments.n_gpu > 1:  # DataParallel would part a text's windows from its label
        logger.warning("Training on one GPU. For all, use `accelerate launch -m graftbert.training.finetune`.")
        arguments._n_gpu = 1
    return arguments


def fit_to_task(arguments: TrainingArguments, task: Task, given: dict[str, Any]) -> None:
    """Set what depends on the model and its head."""
    config = task.model.config
    if arguments.label_smoothing_factor and config.problem_type != "single_label_classification":
        raise InputError("--label_smoothing_factor needs a task with one class an example.")
    if "per_device_train_batch_size" not in given:
        # Eight windows of packed sentences hold about as much text as the paper's 32 sentences.
        is_packed = config.task_kind == "ner" and task.tokenizer.pack_sentences
        arguments.per_device_train_batch_size = 8 if is_packed else 32

    name = (given.get("metric_for_best_model") or task.metric).removeprefix("eval_")
    if name not in (known := ["loss", *task.metric_names()]):
        raise InputError(
            f"this task has no metric {name!r} for --metric_for_best_model. Choose from: {', '.join(known)}."
        )
    arguments.metric_for_best_model = name
    if given.get("greater_is_better") is None:
        arguments.greater_is_better = name not in ("loss", "mse")


@contextmanager
def blamed_on_options() -> Iterator[None]:
    """For transformers' own checks, which name the option or the missing library."""
    try:
        yield
    except (ValueError, ImportError, RuntimeError) as error:
        raise InputError(str(error).strip()) from error


def _refuse_unworkable(given: dict[str, Any], kind: str, architecture: Architecture) -> None:
    if given.get("push_to_hub"):
        raise InputError(
            "--push_to_hub would publish the whole folder, predictions on your data included. "
            "Train without it, then call `push_to_hub` on the model and on its tokenizer."
        )
    if given.get("do_train") is False:
        raise InputError("`finetune` always trains. To score a model without training, use `graftbert evaluate`.")
    if kind == "classification" and given.get("train_sampling_strategy") == "batch_rebalance":
        raise InputError("--train_sampling_strategy batch_rebalance cannot measure texts of several windows.")
    for name in ("gradient_checkpointing", "activation_checkpointing", "neftune_noise_alpha"):
        if architecture.family == STATIC and given.get(name):
            raise InputError(f"--{name} is for transformers, and {architecture.name} is none. Leave it out.")
