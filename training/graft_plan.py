"""Check that a model, an architecture and a knowledge base fit together, before any long work starts."""

import logging
from dataclasses import dataclass
from typing import Any

from graftbert.data_scripts.corpora.corpus import Corpus, Paths
from graftbert.data_scripts.errors import InputError

from . import architectures
from .architectures import BERT, CHARACTER_BERT, STATIC, Architecture
from .base_bert import require_bert
from .characters.released import is_released
from .checkpoints import Source, locate, read_settings
from .knowledge.base import KnowledgeBase
from .static.vectors import names_vectors

logger = logging.getLogger(__name__)

CONVERSION_STEPS = 2_000
_STARTS_FROM = {
    BERT: "a BERT",
    CHARACTER_BERT: "a BERT or a CharacterBERT",
    STATIC: "`random`, the output of `graftbert fasttext`, a .bin or a .vec",
}


@dataclass
class GraftPlan:
    source: str
    settings: dict[str, Any]  # the source's config, if it has one
    family: str  # the source's
    architecture: Architecture
    knowledge: KnowledgeBase | None  # None if the model needs none, or has it already
    corpus: Corpus | None
    conversion_steps: int


def plan_graft(
    model: Source,
    architecture: str | None = None,
    knowledge: Source | None = None,
    corpus: Paths | None = None,
    conversion_steps: int = CONVERSION_STEPS,
) -> GraftPlan:
    if conversion_steps < 1:
        raise InputError(f"--conversion_steps must be above 0, not {conversion_steps}.")
    wanted = architectures.named(architecture) if architecture else None
    source = locate(model)
    family, settings = _identify(source)
    current = architectures.of(settings)

    if current is not None and current.injection != "none":
        if wanted not in (None, current):
            raise InputError(
                f"{source} is already grafted as {current.name}. "
                "Leave out --architecture, or start from its base model."
            )
        if knowledge and KnowledgeBase.load(knowledge).fingerprint != settings["knowledge_fingerprint"]:
            raise InputError(
                f"{source} was grafted with another knowledge base than {knowledge}. "
                "Leave out --knowledge, or start from its base model."
            )
        wanted, knowledge = current, None
    else:
        wanted = wanted or architectures.default(family, with_graph=bool(knowledge))
        if wanted.family != family and (family, wanted.family) != (BERT, CHARACTER_BERT):
            raise InputError(
                f"--architecture {wanted.name} starts from {_STARTS_FROM[wanted.family]}, which {source} is not."
            )
        if wanted.injection != "none" and not knowledge:
            raise InputError(
                f"--architecture {wanted.name} needs --knowledge. "
                "Build one with `graftbert knowledge build mesh --output_dir kb`."
            )
        if wanted.injection == "none" and knowledge:
            logger.warning("--architecture %s has no graph, so --knowledge is not used.", wanted.name)
            knowledge = None

    texts = Corpus(corpus) if corpus else None
    if texts and wanted.family == family != STATIC:
        logger.warning("--corpus is not used: it serves to make a CharacterBERT of a BERT, or a static vocabulary.")
    base = KnowledgeBase.load(knowledge) if knowledge else None
    return GraftPlan(source, settings, family, wanted, base, texts, conversion_steps)


def _identify(source: str) -> tuple[str, dict[str, Any]]:
    if names_vectors(source):
        return STATIC, {}
    settings = read_settings(source)
    if current := architectures.of(settings):
        return current.family, settings
    if is_released(source, settings):
        return CHARACTER_BERT, settings
    require_bert(source, settings)
    return BERT, settings
