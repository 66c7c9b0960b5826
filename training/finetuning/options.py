"""Fine-tuning's own options, and the papers' settings."""

import math
from dataclasses import dataclass
from typing import Any

from graftbert.data_scripts.errors import InputError
from graftbert.modeling.relations import ARGUMENT_STYLES

from ..architectures import BILSTM_CRF
from ..graft_plan import GraftPlan
from ..loop.options import RateOptions
from ..options import option

SHORTEST_WINDOW = 16
CONCEPT_DROPOUT = 0.25
UNLINKED_BONUS = 0.75
PAPER_EPOCHS = {"biosses": 100, "clinical-sts": 50}
PRESETS = ("injection-paper", "gcn-paper")


@dataclass(kw_only=True)
class FinetuneOptions(RateOptions):
    preset: str | None = option(None, "A paper's own settings: injection-paper or gcn-paper. Other options win.")
    max_seq_length: int | None = option(None, "Tokens in a window. Default: 128 for NER, 256 for relations, else 512.")
    pack_sentences: bool | None = option(None, "Fill each window with sentences (default), or with false give it one.")
    relation_arguments: str | None = option(
        None, "`mark` (default) keeps arguments; `mask` replaces them by their type."
    )
    ascii_only: bool | None = option(None, "Read HTML tags and non-ASCII characters as spaces, as the GCN paper does.")
    crf: bool | None = option(None, "Decode entities with a CRF (default), or with false tag each word by itself.")
    consistent_entities: bool | None = option(
        None, "Make a document's repeated phrases and short forms agree. Default: if that raises validation F1."
    )
    concept_dropout: float | None = option(
        None, f"The share of mentions hidden in training. Default: {CONCEPT_DROPOUT} for an Enhanced tagger, else 0."
    )
    unlinked_bonus: float | None = option(
        None, f"Trades precision for recall where nothing is linked. Default: {UNLINKED_BONUS} for an Enhanced tagger."
    )
    transductive: bool = option(False, "Put the validation and test text, never its labels, in the vocabulary graph.")
    head_learning_rate: float = option(1e-3, "For the classifier and the CRF.")
    concept_learning_rate: float = option(1e-3, "For the concept vectors. 0 freezes them.")

    def __post_init__(self) -> None:
        if self.preset not in (None, *PRESETS):
            raise InputError(f"unknown --preset {self.preset!r}. Choose from: {', '.join(PRESETS)}.")
        if self.relation_arguments not in (None, *ARGUMENT_STYLES):
            raise InputError(f"--relation_arguments is mark or mask, not {self.relation_arguments!r}.")
        if not 0 <= (self.concept_dropout or 0) < 1:
            raise InputError(f"--concept_dropout must be from 0 to below 1, not {self.concept_dropout}.")
        if not math.isfinite(self.unlinked_bonus or 0):
            raise InputError(f"--unlinked_bonus must be a number, not {self.unlinked_bonus}.")
        if self.max_seq_length is not None and self.max_seq_length < SHORTEST_WINDOW:
            raise InputError(f"--max_seq_length must be at least {SHORTEST_WINDOW}, not {self.max_seq_length}.")


def preset_options(preset: str | None, plan: GraftPlan, task: str | None) -> dict[str, Any]:
    """What a paper states, and what our defaults do otherwise. The GCN paper gives no rates, epochs or window."""
    if preset == "injection-paper":
        return {
            "pack_sentences": False,
            "relation_arguments": "mask",
            "abbreviations": False,
            "consistent_entities": False,
            "concept_dropout": 0.0,
            "unlinked_bonus": 0.0,
            "num_train_epochs": PAPER_EPOCHS.get(task or "", 15),
            "injection_learning_rate": 1e-3,
            "learning_rate": 3e-5 if plan.architecture.is_transformer else 1e-3,
            "per_device_train_batch_size": 32,
            "train_sampling_strategy": "random",
        }
    if preset == "gcn-paper":
        return {
            "pack_sentences": False,
            "ascii_only": True,
            "consistent_entities": False,
            "crf": plan.architecture == BILSTM_CRF,
            **({"transductive": True, "self_weight": 1.0} if plan.builds_graph else {}),
        }
    return {}
