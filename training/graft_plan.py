"""Check that a model, an architecture and a knowledge base fit together, before any long work starts."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from graftbert.data_scripts.corpora.corpus import Corpus
from graftbert.data_scripts.corpora.options import CorpusOptions
from graftbert.data_scripts.errors import InputError
from graftbert.modeling.lexicon import LEXICON_FILE, Lexicon

from . import architectures
from .architectures import BERT, CHARACTER_BERT, GCN, STATIC, Architecture
from .base_bert import require_bert
from .characters.released import is_released
from .checkpoints import locate, opening, read_settings
from .knowledge.base import KnowledgeBase, locate_knowledge
from .options import GraftOptions
from .publishing import with_knowledge
from .static.vectors import names_vectors, require_reader
from .vocabulary.options import GraphOptions

logger = logging.getLogger(__name__)

_DESCRIPTIONS = {
    BERT: "a BERT",
    CHARACTER_BERT: "a CharacterBERT",
    STATIC: "`random`, the output of `graftbert fasttext`, a .bin or a .vec",
}


@dataclass
class GraftPlan:
    source: str
    settings: dict[str, Any]  # the source's config, if it has one
    current: Architecture  # the source's
    architecture: Architecture
    knowledge: KnowledgeBase | None  # None if the model needs none, or has it already
    knowledge_folder: Path
    corpus: Corpus | None
    conversion_steps: int
    graph: GraphOptions
    abbreviations: bool | None

    @property
    def builds_graph(self) -> bool:
        return self.architecture.has_vocabulary_graph and not self.current.has_vocabulary_graph

    @property
    def converts(self) -> bool:
        return (self.current.family, self.architecture.family) == (BERT, CHARACTER_BERT)

    def warn_of_unused_corpus(self) -> None:
        if self.corpus and not (self.builds_graph or self.converts or self.architecture.has_word_table):
            logger.warning(
                "--corpus is not used: it serves to build a new vocabulary graph, to make a CharacterBERT of a BERT, "
                "or to give a static model its words."
            )


def plan_graft(
    options: GraftOptions, graph: GraphOptions | None = None, reading: CorpusOptions | None = None
) -> GraftPlan:
    graph, knowledge = graph or GraphOptions(), options.knowledge
    wanted = architectures.named(options.architecture) if options.architecture else None
    source = locate(str(options.model_name_or_path))
    current, settings = identify(source)
    if knowledge and settings.get("knowledge_withheld"):
        source = with_knowledge(source, knowledge)
        current, settings = identify(source)

    if current != architectures.default(current.family, with_graph=False) or current.has_vocabulary_graph:
        _require_same_graft(source, settings, current, wanted, knowledge)
        wanted, knowledge = current, None
    else:
        wanted = wanted or architectures.default(current.family, with_graph=bool(knowledge))
        _require_possible(source, current, wanted, knowledge)
        if knowledge and wanted.injection == "none" and not wanted.has_vocabulary_graph:
            logger.warning("--architecture %s has no graph, so --knowledge is not used.", wanted.name)
            knowledge = None
    _check_graph_options(source, settings, wanted, graph)
    if options.abbreviations and wanted.injection == "none":
        logger.warning("--architecture %s links no concepts, so --abbreviations is not used.", wanted.name)

    corpus = Corpus(options.corpus, reading) if options.corpus else None
    folder = locate_knowledge(knowledge) if knowledge else Path()
    base = KnowledgeBase.load(folder) if knowledge else None
    return GraftPlan(
        source, settings, current, wanted, base, folder, corpus, options.conversion_steps, graph, options.abbreviations
    )


def identify(source: str) -> tuple[Architecture, dict[str, Any]]:
    if names_vectors(source):
        require_reader(source)
        return architectures.named("static"), {}
    settings = read_settings(source)
    if current := architectures.of(settings):
        return current, settings
    if is_released(source, settings):
        return architectures.named("character-bert"), settings
    require_bert(source, settings)
    return architectures.named("bert"), settings


def _require_same_graft(
    source: str, settings: dict[str, Any], current: Architecture, wanted: Architecture | None, knowledge: str | None
) -> None:
    if wanted not in (None, current):
        raise InputError(
            f"{source} is already grafted as {current.name}. Leave out --architecture, or start from its base model."
        )
    if knowledge and current.injection == "none":
        logger.warning("%s keeps the graph that it has, so --knowledge is not used.", source)
    elif knowledge and not _is_grafted_with(source, settings, locate_knowledge(knowledge)):
        raise InputError(
            f"{source} was grafted with another knowledge base than {knowledge}. "
            "Leave out --knowledge, or start from its base model."
        )


def _is_grafted_with(source: str, settings: dict[str, Any], knowledge: Path) -> bool:
    if KnowledgeBase.load(knowledge).fingerprint != settings["knowledge_fingerprint"]:
        return False
    with opening(source):
        return Lexicon.load(cached_file(source, LEXICON_FILE)).digest == Lexicon.load(knowledge / LEXICON_FILE).digest


def _require_possible(source: str, current: Architecture, wanted: Architecture, knowledge: str | None) -> None:
    if current.family not in wanted.starts_from:
        starts = " or ".join(_DESCRIPTIONS[family] for family in wanted.starts_from)
        raise InputError(f"--architecture {wanted.name} starts from {starts}, which {source} is not.")
    if wanted.injection != "none" and not knowledge:
        raise InputError(
            f"--architecture {wanted.name} needs --knowledge. "
            "Build one with `graftbert knowledge build mesh --output_dir kb`."
        )


def _check_graph_options(source: str, settings: dict[str, Any], wanted: Architecture, graph: GraphOptions) -> None:
    if graph.given() and not wanted.has_vocabulary_graph:
        raise InputError(f"--{min(graph.given())} is an option of --architecture vgcn-bert, not of {wanted.name}.")
    if graph.fusion and wanted.family == GCN:
        raise InputError("--architecture gcn has no BERT to fuse the graph with. Leave out --fusion.")
    if "vocabulary_graph" in settings:
        graph.require_same_as(source, settings)
