"""Graft a knowledge base onto a model."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from graftbert.data_scripts.corpora.corpus import Paths
from graftbert.data_scripts.output import require_unused, staged
from graftbert.model_cards.card import write_card
from graftbert.modeling.concept_embeddings import VectorBlock

from . import architectures
from .architectures import CHARACTER_BERT, STATIC
from .base_bert import Parts, load_bert
from .characters.conversion import convert
from .characters.released import load_released
from .checkpoints import Source, classes, load_grafted, quiet_transformers
from .graft_plan import CONVERSION_STEPS, GraftPlan, plan_graft
from .knowledge.base import KnowledgeBase
from .static.vectors import load_vectors, with_words_of


def graft(
    model_name_or_path: Source,
    *,
    output_dir: Source,
    architecture: str | None = None,
    knowledge: Source | None = None,
    corpus: Paths | None = None,
    conversion_steps: int = CONVERSION_STEPS,
) -> Path:
    """Write a checkpoint that is ready to fine-tune, and return its folder. The graph changes no output until then.

    With `knowledge`, the default `architecture` injects it. `corpus` and `conversion_steps` serve to make a
    CharacterBERT of a BERT; `corpus` also gives a static model its words.
    """
    folder = require_unused(output_dir)
    parts = assemble(plan_graft(model_name_or_path, architecture, knowledge, corpus, conversion_steps))
    with staged(folder, last="config.json") as scratch:
        save_checkpoint(instantiate(parts), parts.tokenizer, scratch)
    return folder


def assemble(plan: GraftPlan, training_texts: Iterable[str] = ()) -> Parts:
    """The planned encoder, with no task."""
    texts = chain(training_texts, plan.corpus or ())
    if architectures.of(plan.settings):
        model, tokenizer = load_grafted(plan.source)
        for block in vector_blocks(model):
            block.freeze()
        model.config.update({"task_kind": None, "problem_type": None, "num_labels": 2})
        parts = Parts(model.config, model.state_dict(), tokenizer)
    elif plan.family == STATIC:
        parts = load_vectors(plan.source)
    elif plan.family == CHARACTER_BERT:
        parts = load_released(plan.source, plan.settings)
    else:
        parts = load_bert(plan.source, plan.settings)
    if plan.family == STATIC:
        parts = with_words_of(texts, parts)
    elif plan.family != plan.architecture.family:
        parts = convert(parts, texts, plan.conversion_steps)
    if plan.knowledge is not None:
        _attach(plan.knowledge, plan.architecture.injection, parts)
    return parts


def instantiate(parts: Parts, head: str = "") -> Any:
    """A new model with the parts' weights. What they lack starts afresh: the head, and injection as the identity.

    `from_pretrained` would do too, but its models are saved under their source's legacy weight names.
    """
    model = classes(parts.config, head)[0](parts.config)
    model.base_model.load_state_dict(parts.weights, strict=False)
    return model


def save_checkpoint(model: Any, tokenizer: Any, folder: Path, **card: Any) -> None:
    with quiet_transformers():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    settings = model.config.to_dict()
    architecture = architectures.of(settings)
    write_card(folder, settings, architecture=architecture.name if architecture else "", **card)


def vector_blocks(model: Any) -> list[VectorBlock]:
    return [module for module in model.modules() if isinstance(module, VectorBlock)]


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
    tokenizer._attach(knowledge.lexicon, knowledge.fingerprint)
