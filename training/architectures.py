"""What each `--architecture` is made of."""

from typing import NamedTuple

from graftbert.data_scripts.errors import InputError


class Architecture(NamedTuple):
    name: str
    model_type: str
    injection: str


ARCHITECTURES = (
    Architecture("bert", "enhanced-bert", "none"),
    Architecture("concat-bert", "enhanced-bert", "output"),
    Architecture("enhanced-bert", "enhanced-bert", "layers"),
)
NAMES = [architecture.name for architecture in ARCHITECTURES]


def named(name: str) -> Architecture:
    if name not in NAMES:
        raise InputError(f"unknown --architecture {name!r}. Choose from: {', '.join(NAMES)}.")
    return ARCHITECTURES[NAMES.index(name)]


def of(model_type: str | None, injection: str | None) -> Architecture | None:
    """The architecture of a checkpoint with this config, or None if it is not one of ours."""
    return next((a for a in ARCHITECTURES if (a.model_type, a.injection) == (model_type, injection)), None)
