"""Pretraining's own options, its defaults, and the paper's two phases."""

import math
from dataclasses import dataclass
from typing import Any

from graftbert.data_scripts.errors import InputError

from ..loop.options import RateOptions
from ..options import option

SHORTEST_PAIR = 16

_RECIPE = {"lamb": True, "weight_decay": 0.01, "adam_epsilon": 1e-6, "square_root_decay": True, "abbreviations": False}
PHASES: dict[str, dict[str, Any]] = {
    "paper-phase-1": {
        **_RECIPE,
        "max_seq_length": 128,
        "max_steps": 7_038,
        "total_batch_size": 8_192,
        "per_device_train_batch_size": 64,
        "learning_rate": 6e-3,
        "warmup_steps": 0.2843,
    },
    "paper-phase-2": {
        **_RECIPE,
        "max_seq_length": 512,
        "max_steps": 1_563,
        "total_batch_size": 4_096,
        "per_device_train_batch_size": 8,
        "learning_rate": 4e-3,
        "warmup_steps": 0.128,
    },
}
BOTH_PHASES = "paper"
FIRST_PHASE_FOLDER = "phase-1"
_RANGES = {
    "max_seq_length": (SHORTEST_PAIR, math.inf),
    "mlm_probability": (0.001, 0.9),
    "total_batch_size": (1, math.inf),
    "mlm_vocab_size": (1, math.inf),
    "mlm_min_count": (1, math.inf),
    "held_out_pairs": (0, 1_000_000),
    "preprocessing_num_workers": (1, 1024),
}


@dataclass(kw_only=True)
class PretrainOptions(RateOptions):
    preset: str | None = option(None, "paper (both phases, with LAMB), paper-phase-1 or paper-phase-2. Options win.")
    max_seq_length: int = option(128, "Tokens in a pair of segments.")
    mlm_probability: float = option(0.15, "The share of tokens to predict.")
    whole_word_masking: bool = option(False, "Choose all the pieces of a word together.")
    total_batch_size: int | None = option(None, "Pairs in an update, over all processes. It sets the accumulation.")
    lamb: bool = option(False, "Optimise with LAMB, in place of --optim.")
    square_root_decay: bool = option(False, "After the warm-up, the rate is its peak times √(1 − step / steps).")
    concept_learning_rate: float = option(0.0, "For the concept vectors, which are frozen by default.")
    mlm_vocab_size: int = option(100_000, "CharacterBERT: how many of the corpus's most frequent words it predicts.")
    mlm_min_count: int = option(5, "CharacterBERT: rarer words stay out of that vocabulary, and so of the checkpoint.")
    held_out_pairs: int = option(1_000, "Text to evaluate on, in pairs of 128 tokens: at most 5% of the corpus.")
    preprocessing_num_workers: int | None = option(None, "Processes that tokenise the corpus. Default: one a core.")

    def __post_init__(self) -> None:
        if self.preset not in (None, BOTH_PHASES, *PHASES):
            raise InputError(f"unknown --preset {self.preset!r}. Choose from: {', '.join([BOTH_PHASES, *PHASES])}.")
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                wanted = f"at least {low}" if high == math.inf else f"from {low} to {high:,}"
                raise InputError(f"--{name} must be {wanted}, not {value}.")


def with_phase(options: dict[str, Any], phase: str | None) -> dict[str, Any]:
    """A phase's settings under the user's. An option also overrides the setting that it is another way to give."""
    rivals = {
        "max_steps": "num_train_epochs",
        "total_batch_size": "gradient_accumulation_steps",
        "lamb": "optim",
        "square_root_decay": "lr_scheduler_type",
    }
    settings = {name: value for name, value in PHASES.get(phase or "", {}).items() if rivals.get(name) not in options}
    return settings | options
