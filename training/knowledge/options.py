"""The options of `knowledge build`, declared once for the command and for Python."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from graftbert.data_scripts.errors import InputError

PMI_SVD, NODE2VEC, IMPORT, RANDOM, PYKEEN = "pmi-svd", "node2vec", "import", "random", "PyKEEN"
OWN_METHODS = (PMI_SVD, NODE2VEC, IMPORT, RANDOM)

# El Boukkouri et al. (2022). Options that are given take precedence.
PRESETS = {"paper": {"method": NODE2VEC, "matching": "exact"}}

# What each family of methods takes, with its defaults. node2vec's are those of its authors' code.
METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    PMI_SVD: {"dim": 256, "seed": 42, "deterministic": False, "negatives": 5, "window": 10},
    NODE2VEC: {
        "dim": 256,
        "seed": 42,
        "deterministic": False,
        "epochs": 1,
        "learning_rate": 0.025,
        "negatives": 5,
        "p": 1.0,
        "q": 1.0,
        "num_walks": 10,
        "walk_length": 80,
        "window": 10,
    },
    PYKEEN: {
        "dim": 256,
        "seed": 42,
        "deterministic": False,
        "epochs": 100,
        "learning_rate": 0.01,
        "negatives": 8,
        "batch_size": 1024,
    },
    RANDOM: {"dim": 256, "seed": 42},
    IMPORT: {"vectors": (), "rescale": True},
}
# These hold a dim × dim matrix for each triple of a step, which at the usual batch size would take many gigabytes.
MATRIX_MODELS = ("ntn", "rescal", "se", "transr", "tucker")
MATRIX_BATCH_SIZE = 64
RANGES = {
    "dim": (1, 4096),
    "seed": (0, 2**32 - 1),
    "epochs": (1, math.inf),
    "learning_rate": (1e-9, 1),
    "negatives": (1, 1000),
    "p": (0.01, 100),
    "q": (0.01, 100),
    "num_walks": (1, math.inf),
    "walk_length": (2, 10_000),  # gensim would cut a longer walk without a word
    "window": (1, 10_000),
    "batch_size": (2, math.inf),
}


def _option(kind: type, help: str, *, many: bool = False) -> Any:
    return field(default=None, metadata={"type": kind, "help": help, "many": many})


@dataclass(kw_only=True)
class BuildOptions:
    """An option left at None takes its method's default. One that the method has no use for is refused."""

    preset: str | None = _option(str, "paper: node2vec and exact matching, as in El Boukkouri et al. (2022)")
    method: str = _option(str, "pmi-svd (the default), node2vec, a PyKEEN model such as RotatE, import, or random")
    matching: str = _option(str, "normalized (the default) or exact: how the linker compares text with terms")
    variants: bool = _option(bool, "link plurals, British spellings and the like (default: for English sources)")

    vocabularies: Sequence[str] | None = _option(str, "UMLS vocabularies to read, a block of columns each", many=True)
    languages: Sequence[str] | None = _option(str, "UMLS languages to read, such as ENG FRE", many=True)
    relations: Sequence[str] | None = _option(str, "learn from these (by default is_a; PyKEEN: all)", many=True)
    categories: Sequence[str] | None = _option(str, "keep concepts of these semantic types or categories", many=True)
    branches: Sequence[str] | None = _option(str, "keep concepts under these tree numbers or ids", many=True)
    stop_terms: str | None = _option(str, "a file of terms never to link, one a line")

    dim: int = _option(int, "columns for each source")
    seed: int = _option(int, "the random seed")
    deterministic: bool = _option(bool, "use one CPU thread, so that a seed gives the same vectors every time")
    epochs: int = _option(int, "passes over the walks or triples")
    learning_rate: float = _option(float, "the initial learning rate")
    negatives: int = _option(int, "negative samples for each positive one")
    p: float = _option(float, "a step back weighs 1/p")
    q: float = _option(float, "a step away from the previous node's neighbours weighs 1/q")
    num_walks: int = _option(int, "walks from each node")
    walk_length: int = _option(int, "nodes in a walk")
    window: int = _option(int, "skip-gram's context, on each side")
    batch_size: int = _option(int, "triples in a step")
    vectors: Sequence[str] = _option(str, "word2vec text or safetensors files: one for all, or one a source", many=True)
    rescale: bool = _option(bool, "give imported vectors the length and common offset of node2vec's")

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.metadata["many"] and isinstance(value := getattr(self, option.name), str | os.PathLike):
                setattr(self, option.name, [value])
        if self.preset is not None and self.preset not in PRESETS:
            raise InputError(f"--preset must be {' or '.join(PRESETS)}, not {self.preset!r}.")
        preset = PRESETS[self.preset] if self.preset else {}
        self.method = self.method or (IMPORT if self.vectors else preset.get("method") or self._implied_method())
        if self.method.lower() in OWN_METHODS:
            self.method = self.method.lower()
        self.matching = self.matching or preset.get("matching", "normalized")
        if self.matching not in ("normalized", "exact"):
            raise InputError(f"--matching must be normalized or exact, not {self.matching!r}.")
        if self.variants is None and self.matching == "exact":
            self.variants = False
        self._apply_method_defaults()
        if self.family == IMPORT and not self.vectors:
            raise InputError("--method import needs --vectors FILE.")
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                wanted = f"at least {low}" if high == math.inf else f"between {low} and {high}"
                raise InputError(f"--{name} must be {wanted}, not {value}.")

    @property
    def family(self) -> str:
        return self.method if self.method in OWN_METHODS else PYKEEN

    def _implied_method(self) -> str:
        """node2vec if an option such as `p` asks for real walks."""
        of_walks = METHOD_DEFAULTS[NODE2VEC].keys() - METHOD_DEFAULTS[PMI_SVD].keys()
        return NODE2VEC if any(getattr(self, name) is not None for name in of_walks) else PMI_SVD

    def _apply_method_defaults(self) -> None:
        defaults = METHOD_DEFAULTS[self.family]
        if self.method.lower() in MATRIX_MODELS:
            defaults = defaults | {"batch_size": MATRIX_BATCH_SIZE}
        for family, theirs in METHOD_DEFAULTS.items():
            for name in theirs:
                if name not in defaults and getattr(self, name) is not None:
                    raise InputError(f"--{name} is an option of {family}, not of --method {self.method}.")
        for name, default in defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, default)

    def record(self) -> dict[str, Any]:
        """The options in force, with files reduced to their names."""
        settings = {name: value for name, value in vars(self).items() if value is not None}
        settings |= {
            name: list(settings[name]) for name in settings if self.__dataclass_fields__[name].metadata["many"]
        }
        if self.stop_terms:
            settings["stop_terms"] = Path(self.stop_terms).name
        if self.vectors:
            settings["vectors"] = [Path(file).name for file in self.vectors]
        return settings
