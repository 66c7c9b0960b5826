"""Fine-tuning's own options."""

from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from transformers import TrainingArguments

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.options import DataOptions
from graftbert.modeling.relations import ARGUMENT_STYLES

from .. import architectures
from ..graft_plan import CONVERSION_STEPS

SHORTEST_WINDOW = 16
_POSITIVE = (
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "gradient_accumulation_steps",
    "num_train_epochs",
)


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
    pack_sentences: bool | None = option(None, "Fill each window with sentences (default), or with false give it one.")
    relation_arguments: str | None = option(
        None, "`mark` (default) keeps arguments; `mask` replaces them by their type."
    )
    head_learning_rate: float = option(1e-3, "For the classifier and the CRF.")
    concept_learning_rate: float = option(1e-3, "For the concept vectors. 0 freezes them.")
    injection_learning_rate: float | None = option(
        None, "For the injection modules. Default: set by the model's width."
    )

    def __post_init__(self) -> None:
        if not self.model_name_or_path:
            raise InputError("--model_name_or_path is missing. Try google/bert_uncased_L-2_H-128_A-2, a tiny BERT.")
        if self.relation_arguments not in (None, *ARGUMENT_STYLES):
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
        if name in _POSITIVE and value is not None and value <= 0:
            raise InputError(f"--{name} must be above 0, not {value}.")
        if name.endswith("seed") and value is not None and not 0 <= value < 2**32:
            raise InputError(f"--{name} must be from 0 to {2**32 - 1}, not {value}.")
    ours, data, trainer = ({name: value for name, value in given.items() if name in group} for group in groups)
    if not trainer.get("output_dir"):
        raise InputError("--output_dir is missing.")
    return FinetuneOptions(**ours), DataOptions(**data), trainer
