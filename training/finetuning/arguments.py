"""`TrainingArguments`: our defaults, and the few settings that cannot work here."""

from typing import Any

from transformers import TrainingArguments

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import TaskData

from ..architectures import Architecture
from ..loop.arguments import training_arguments
from ..tasks import Task

PAPER_EPOCHS = {"biosses": 100, "clinical-sts": 50}


def finetuning_arguments(given: dict[str, Any], data: TaskData, architecture: Architecture) -> TrainingArguments:
    """The user's arguments, over the settings of the injection paper's section 5.4."""
    _refuse_unworkable(given, data.kind, architecture)
    strategy = given.get("eval_strategy") or ("steps" if given.get("eval_steps") else None)
    strategy = strategy or (given.get("save_strategy") if given.get("save_strategy") in ("steps", "epoch") else None)
    strategy = strategy or ("steps" if given.get("save_steps") else "epoch")
    interval = given.get("eval_steps") or given.get("save_steps") or 500
    keeps_best = strategy != "no" and given.get("save_strategy") != "no"
    defaults = {
        "learning_rate": 3e-5 if architecture.is_transformer else 1e-3,
        "weight_decay": 0.1,
        "warmup_steps": 0.1,
        "num_train_epochs": PAPER_EPOCHS.get(data.name, 15),
        # Where an example has one label, that label goes with its length, and batches of like length stall learning.
        "train_sampling_strategy": "group_by_length" if data.kind == "ner" else "random",
        "eval_strategy": strategy,
        "save_strategy": "epoch" if strategy == "no" else strategy,
        **({"eval_steps": interval, "save_steps": interval} if strategy == "steps" else {}),
        "logging_strategy": "steps" if "logging_steps" in given else "epoch",
        "load_best_model_at_end": keeps_best,
        "save_total_limit": 1,
        "do_predict": True,
    }
    return training_arguments(defaults, given)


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


def _refuse_unworkable(given: dict[str, Any], kind: str, architecture: Architecture) -> None:
    if given.get("do_train") is False:
        raise InputError("`finetune` always trains. To score a model without training, use `graftbert evaluate`.")
    if kind == "classification" and given.get("train_sampling_strategy") == "batch_rebalance":
        raise InputError("--train_sampling_strategy batch_rebalance cannot measure texts of several windows.")
    for name in ("gradient_checkpointing", "activation_checkpointing", "neftune_noise_alpha"):
        if not architecture.is_transformer and given.get(name):
            raise InputError(f"--{name} is for transformers, and {architecture.name} is none. Leave it out.")
