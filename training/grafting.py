"""Graft a knowledge base or a vocabulary graph onto a model."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from graftbert.data_scripts.corpora.options import CorpusOptions
from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused, staged
from graftbert.model_cards.card import write_card

from . import architectures
from .architectures import BILSTM_CRF, CHARACTER_BERT, STATIC
from .base_bert import Parts, load_bert, weights_of
from .characters.conversion import convert
from .characters.released import load_released
from .checkpoints import Source, classes, head_of, load_grafted, quiet_transformers
from .graft_plan import GraftPlan, plan_graft
from .knowledge.base import KnowledgeBase
from .options import GraftOptions, sort_options
from .provenance import OWN_VECTORS, Origin, note_training, note_words
from .publishing.old_transformers import name_indirect_imports
from .static.vectors import RANDOM, load_vectors, of_piece_embeddings, with_words_of
from .vocabulary.building import with_graph
from .vocabulary.options import GraphOptions

OPTION_GROUPS = (GraftOptions, GraphOptions, CorpusOptions)


def graft(model_name_or_path: Source | None = None, *, output_dir: Source, **options: Any) -> Path:
    """Write a checkpoint that is ready to pretrain or fine-tune, and return its folder.

    The keyword arguments are the options of `graftbert graft`: `architecture`, `knowledge`, `corpus` and the rest.
    With `knowledge`, the default architecture injects it.
    """
    ours, graph, reading = sort_options({"model_name_or_path": model_name_or_path, **options}, *OPTION_GROUPS)
    folder = require_unused(output_dir)
    plan = plan_graft(GraftOptions(**ours), GraphOptions(**graph), CorpusOptions(**reading))
    if plan.builds_graph and not plan.corpus:
        raise InputError(f"--architecture {plan.architecture.name} builds its graph from text. Give --corpus.")
    if plan.abbreviations is False and plan.architecture.injection == "none":
        raise InputError("--abbreviations false would not be kept. Give it to the command that adds --knowledge.")
    plan.warn_of_unused_corpus()
    parts = assemble(plan)
    head = "ForPreTraining" if parts.predicts_words and plan.architecture.is_transformer else ""
    with staged(folder, last="config.json") as scratch:
        save_checkpoint(instantiate(parts, head), parts.tokenizer, scratch)
    return folder


def assemble(
    plan: GraftPlan, task_texts: Iterable[str] = (), origins: Sequence[Origin] = (), *, ascii_only: bool = False
) -> Parts:
    """The planned encoder, with no task. `origins` say where `task_texts` come from."""
    parts = _load(plan)
    texts = chain(task_texts, plan.corpus or ())
    parts.tokenizer._read_ascii_only(ascii_only)
    if plan.architecture.has_word_table:
        parts = with_words_of(texts, parts)
    elif plan.builds_graph:
        parts = with_graph(parts, texts, plan)
    elif plan.converts:
        parts = convert(parts, texts, plan.conversion_steps)
        note_training(parts.config, plan.corpus.sources if plan.corpus else (), "pretraining")
    elif plan.architecture == BILSTM_CRF != plan.current:
        parts = of_piece_embeddings(parts)
    parts.tokenizer._read_ascii_only(ascii_only)  # it may be a new one
    keeps_words = plan.architecture.has_word_table or plan.builds_graph
    note_words(parts.config, [*origins, *(plan.corpus.sources if plan.corpus else ())] if keeps_words else ())
    if plan.knowledge is not None and plan.architecture.injection != "none":
        _attach(plan.knowledge, plan.architecture.injection, parts)
    if plan.abbreviations is not None and plan.architecture.injection != "none":
        parts.tokenizer.abbreviations = plan.abbreviations
    return parts


def load_parts(source: str, head: str) -> Parts:
    """One of our checkpoints, relieved of its task."""
    model, tokenizer = load_grafted(source, head)
    model.config.update({"task_kind": None, "problem_type": None, "num_labels": 2})
    model.config.update({"concept_dropout": 0.0, "unlinked_bonus": 0.0, "consistent_entities": False})
    return Parts(model.config, weights_of(model), tokenizer)


def _load(plan: GraftPlan) -> Parts:
    if architectures.of(plan.settings):
        parts = load_parts(plan.source, head_of(plan.settings))
    elif plan.current.family == STATIC:
        parts = load_vectors(plan.source)
    elif plan.current.family == CHARACTER_BERT:
        parts = load_released(plan.source, plan.settings)
    else:
        parts = load_bert(plan.source, plan.settings)
    if plan.current.has_word_table and parts.config.word_sources is None and plan.source != RANDOM:
        note_words(parts.config, [OWN_VECTORS])
    return parts


def instantiate(parts: Parts, head: str = "") -> Any:
    """A new model with the parts' weights. What they lack starts afresh: the head, and injection as the identity.

    `from_pretrained` would do too, but its models are saved under their source's legacy weight names.
    """
    model = classes(parts.config, head)[0](parts.config)
    model.base_model.load_state_dict(parts.weights, strict=False)
    # A classifier no longer fits once a graph's vectors have been put beside its input.
    shapes = {name: weight.shape for name, weight in model.state_dict().items()} if head else {}
    model.load_state_dict({name: w for name, w in parts.weights.items() if shapes.get(name) == w.shape}, strict=False)
    return model


def save_checkpoint(model: Any, tokenizer: Any, folder: Path, weights: Any = None, **card: Any) -> None:
    with quiet_transformers():
        model.save_pretrained(folder, state_dict=weights)
        tokenizer.save_pretrained(folder)
    name_indirect_imports(folder)
    settings = model.config.to_dict()
    architecture = architectures.of(settings)
    write_card(folder, settings, architecture=architecture.name if architecture else "", **card)


def _attach(knowledge: KnowledgeBase, injection: str, parts: Parts) -> None:
    config, weights, tokenizer = parts
    config.injection, config.num_concepts = injection, len(knowledge.lexicon)
    config.concept_blocks = [dict(zip(("rows", "dim"), block.vectors.shape, strict=True)) for block in knowledge.blocks]
    config.knowledge, config.knowledge_fingerprint = knowledge.record, knowledge.fingerprint
    for name in [name for name in weights if name.startswith("lstm.")]:  # its input is about to grow
        del weights[name]
    for number, block in enumerate(knowledge.blocks):
        weights[f"concepts.blocks.{number}.vectors"] = torch.from_numpy(block.vectors)
        weights[f"concepts.blocks.{number}.rows"] = torch.from_numpy(block.rows)
    tokenizer._attach(knowledge.lexicon, knowledge.fingerprint, abbreviations=True)
