"""What each `--architecture` is made of."""

from typing import Any, NamedTuple

from graftbert.data_scripts.errors import InputError

BERT, CHARACTER_BERT, STATIC = "enhanced-bert", "enhanced-character-bert", "static-embedding"


class Architecture(NamedTuple):
    name: str
    family: str  # the config's `model_type`
    injection: str


# The last of each family is its default with a knowledge base.
ARCHITECTURES = (
    Architecture("bert", BERT, "none"),
    Architecture("concat-bert", BERT, "output"),
    Architecture("enhanced-bert", BERT, "layers"),
    Architecture("character-bert", CHARACTER_BERT, "none"),
    Architecture("concat-character-bert", CHARACTER_BERT, "output"),
    Architecture("enhanced-character-bert", CHARACTER_BERT, "layers"),
    Architecture("static", STATIC, "none"),
    Architecture("concat-static", STATIC, "input"),
)
NAMES = [architecture.name for architecture in ARCHITECTURES]


def named(name: str) -> Architecture:
    if name not in NAMES:
        raise InputError(f"unknown --architecture {name!r}. Choose from: {', '.join(NAMES)}.")
    return ARCHITECTURES[NAMES.index(name)]


def default(family: str, *, with_graph: bool) -> Architecture:
    return [architecture for architecture in ARCHITECTURES if architecture.family == family][-1 if with_graph else 0]


def of(settings: dict[str, Any]) -> Architecture | None:
    """The architecture of a checkpoint with this config, or None if it is not one of ours."""
    parts = settings.get("model_type"), settings.get("injection")
    return next((a for a in ARCHITECTURES if (a.family, a.injection) == parts), None)
