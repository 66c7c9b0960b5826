"""What each `--architecture` is made of."""

from typing import Any, NamedTuple

from graftbert.data_scripts.errors import InputError

BERT, CHARACTER_BERT, STATIC = "enhanced-bert", "enhanced-character-bert", "static-embedding"
VGCN, GCN = "vgcn-bert", "vocabulary-gcn"


class Architecture(NamedTuple):
    name: str
    family: str  # the config's `model_type`
    injection: str

    @property
    def is_transformer(self) -> bool:
        return self.family in (BERT, CHARACTER_BERT, VGCN)

    @property
    def has_vocabulary_graph(self) -> bool:
        return self.family in (VGCN, GCN)

    @property
    def has_word_table(self) -> bool:
        """Whether it keeps a vector for each word of its text."""
        return self.family == STATIC and self != BILSTM_CRF

    @property
    def starts_from(self) -> tuple[str, ...]:
        """The families that it can be made of."""
        return (
            (STATIC,) if self.has_word_table else (BERT, CHARACTER_BERT) if self.family == CHARACTER_BERT else (BERT,)
        )


BILSTM_CRF = Architecture("bilstm-crf", STATIC, "none")  # its word vectors are BERT's piece embeddings
ARCHITECTURES = (
    Architecture("bert", BERT, "none"),
    Architecture("concat-bert", BERT, "output"),
    Architecture("enhanced-bert", BERT, "layers"),
    Architecture("character-bert", CHARACTER_BERT, "none"),
    Architecture("concat-character-bert", CHARACTER_BERT, "output"),
    Architecture("enhanced-character-bert", CHARACTER_BERT, "layers"),
    Architecture("vgcn-bert", VGCN, "none"),
    Architecture("gcn", GCN, "none"),
    BILSTM_CRF,
    Architecture("static", STATIC, "none"),
    Architecture("concat-static", STATIC, "input"),
)
NAMES = [architecture.name for architecture in ARCHITECTURES]


def named(name: str) -> Architecture:
    if name not in NAMES:
        raise InputError(f"unknown --architecture {name!r}. Choose from: {', '.join(NAMES)}.")
    return ARCHITECTURES[NAMES.index(name)]


def default(family: str, *, with_graph: bool) -> Architecture:
    """A family's first architecture or, with a knowledge base, its last."""
    return [a for a in ARCHITECTURES if a.family == family and a != BILSTM_CRF][-1 if with_graph else 0]


def of(settings: dict[str, Any]) -> Architecture | None:
    """The architecture of a checkpoint with this config, or None if it is not one of ours."""
    parts = settings.get("model_type"), settings.get("injection")
    if parts[0] == STATIC and settings.get("num_continuation_pieces"):
        return BILSTM_CRF
    return next((a for a in ARCHITECTURES if (a.family, a.injection) == parts and a != BILSTM_CRF), None)
