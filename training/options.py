"""The options that `graft`, `pretrain` and `finetune` share, and how keyword arguments are dealt out among groups."""

from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from graftbert.data_scripts.errors import InputError

from .architectures import NAMES

CONVERSION_STEPS = 2_000
_POSITIVE = (
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "gradient_accumulation_steps",
    "num_train_epochs",
    "conversion_steps",
)


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(kw_only=True)
class GraftOptions:
    model_name_or_path: str | None = option(None, "A model's folder or Hub id; for static models, `random` or vectors.")
    architecture: str | None = option(
        None, f"One of {', '.join(NAMES)}. Default: the checkpoint's own, or enhanced-bert with --knowledge."
    )
    knowledge: str | None = option(None, "A knowledge base from `graftbert knowledge build`: its folder or Hub id.")
    abbreviations: bool | None = option(
        None, "Link a short form that a text defines as its long form. Default: true, or the checkpoint's own."
    )
    corpus: list[str] | None = field(
        default=None,
        metadata={"help": "Text to pretrain on, or to make a vocabulary graph, a Character-CNN or static words of."},
    )
    conversion_steps: int = option(CONVERSION_STEPS, "How long to train the Character-CNN, when starting from a BERT.")

    def __post_init__(self) -> None:
        if not self.model_name_or_path:
            raise InputError("--model_name_or_path is missing. Try google/bert_uncased_L-2_H-128_A-2, a tiny BERT.")


def sort_options(given: dict[str, Any], *kinds: type) -> list[dict[str, Any]]:
    """The keyword arguments of each dataclass, once all are known to be options and to be in range."""
    groups = [{f.name for f in fields(kind) if f.init} for kind in kinds]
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
    # `TrainingArguments` gives None a meaning for some options, but for these numbers it asks for the default.
    unset = {name for name in given if given[name] is None and name.endswith(("learning_rate", "seed", *_POSITIVE))}
    return [{name: value for name, value in given.items() if name in group - unset} for group in groups]
