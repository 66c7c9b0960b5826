"""Fine-tuning's own options, and its defaults for those of `TrainingArguments`."""

from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

import torch
from transformers import TrainingArguments

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.options import DataOptions
from graftbert.data_scripts.records import TaskData
from graftbert.modeling.relations import ARGUMENT_STYLES

from .. import architectures
from ..graft_plan import CONVERSION_STEPS

SHORTEST_WINDOW = 16
PAPER_EPOCHS = {"biosses": 100, "clinical-sts": 50}


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(kw_only=True)
class FinetuneOptions:
    model_name_or_path: str | None = option(None, "A model's folder or Hub id; for static models, `random` or vectors.")
    architecture: str | None = option(
        None,
        f"One of {', '.join(architectures.NAMES)}. Default: the checkpoint's own, or enhanced-bert with --knowledge.",
    )
    knowledge: str | None = option(None, "A knowledge base, from `graftbert knowledge build`.")
    corpus: list[str] | None = field(default=None, metadata={"help": "More text to make a CharacterBERT with."})
    conversion_steps: int = option(CONVERSION_STEPS, "How long to train the Character-CNN, when starting from a BERT.")
    max_seq_length: int | None = option(None, "Tokens in a window. Default: 128 for NER, 256 for relations, else 512.")
    pack_sentences: bool = option(True, "Fill each window with sentences. With false, a window is one sentence.")
    relation_arguments: str = option("mark", "`mark` keeps a relation's arguments; `mask` replaces them by their type.")
    head_learning_rate: float = option(1e-3, "For the classifier and the CRF.")
    concept_learning_rate: float = option(1e-3, "For the concept vectors. 0 freezes them.")
    injection_learning_rate: float | None = option(
        None, "For the injection modules. Default: set by the model's width."
    )

    def __post_init__(self) -> None:
        if not self.model_name_or_path:
            raise InputError("--model_name_or_path is missing. Try google/bert_uncased_L-2_H-128_A-2, a tiny BERT.")
        if self.relation_arguments not in ARGUMENT_STYLES:
            raise InputError(f"--relation_arguments is mark or mask, not {self.relation_arguments!r}.")
        if self.max_seq_length is not None and self.max_seq_length < SHORTEST_WINDOW:
            raise InputError(f"--max_seq_length must be at least {SHORTEST_WINDOW}, not {self.max_seq_length}.")


def sort_options(given: dict[str, Any]) -> tuple[FinetuneOptions, DataOptions, dict[str, Any]]:
    """Split keyword arguments into ours, the data's and the Trainer's."""
    groups = [{f.name for f in fields(kind) if f.init} for kind in (FinetuneOptions, DataOptions, TrainingArguments)]
    known = set().union(*groups)
    for name, value in given.items():
        if name not in known:
            nearest = get_close_matches(name, known, n=1)
            raise InputError(f"unknown option {name}" + (f" (did you mean {nearest[0]}?)." if nearest else "."))
        if name.endswith("learning_rate") and value is not None and not 0 <= value < float("inf"):
            raise InputError(f"--{name} must be 0 or more, not {value}.")
        if (
            name.endswith(("batch_size", "accumulation_steps", "epochs"))
            and value is not None
            and value is not False
            and value <= 0
        ):
            raise InputError(f"--{name} must be above 0, not {value}.")
    ours, data, trainer = ({name: value for name, value in given.items() if name in group} for group in groups)
    if not trainer.get("output_dir"):
        raise InputError("--output_dir is missing.")
    if trainer.get("push_to_hub"):
        raise InputError(
            "--push_to_hub would publish the whole folder, predictions on your data included. "
            "Train without it, then call `push_to_hub` on the model and on its tokenizer."
        )
    return FinetuneOptions(**ours), DataOptions(**data), trainer


def training_arguments(
    given: dict[str, Any], options: FinetuneOptions, data: TaskData, architecture: architectures.Architecture
) -> TrainingArguments:
    """The user's arguments, over the settings of the injection paper's section 5.4."""
    strategy = given.get("eval_strategy") or ("steps" if given.get("eval_steps") else None)
    strategy = strategy or (given.get("save_strategy") if given.get("save_strategy") in ("steps", "epoch") else None)
    strategy = strategy or ("steps" if given.get("save_steps") else "epoch")
    interval = given.get("eval_steps") or given.get("save_steps") or 500
    keeps_best = strategy != "no" and given.get("save_strategy") != "no"
    defaults = {
        "learning_rate": 1e-3 if architecture.family == architectures.STATIC else 3e-5,
        "weight_decay": 0.1,
        "warmup_steps": 0.1,
        "num_train_epochs": PAPER_EPOCHS.get(data.name, 15),
        # Eight windows of packed sentences hold about as much text as the paper's 32 sentences.
        "per_device_train_batch_size": 8 if data.kind == "ner" and options.pack_sentences else 32,
        "per_device_eval_batch_size": 32,
        "train_sampling_strategy": "group_by_length",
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
    try:
        # Examples are not model inputs until they are collated, so no column may be dropped.
        return TrainingArguments(**{**defaults, **given, "remove_unused_columns": False})
    except (ValueError, ImportError) as error:
        raise InputError(str(error).strip()) from error
