"""Graft a knowledge base onto a BERT."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused, staged
from graftbert.model_cards.card import write_card

from . import architectures
from .architectures import Architecture
from .base_bert import load_bert, require_bert
from .checkpoints import Source, classes, load_grafted, locate, quiet_transformers, read_settings
from .knowledge.base import KnowledgeBase

logger = logging.getLogger(__name__)


def graft(
    model_name_or_path: Source, *, output_dir: Source, architecture: str | None = None, knowledge: Source | None = None
) -> Path:
    """Write a checkpoint that gives its base model's outputs until it is trained, and return its folder.

    `architecture` defaults to `enhanced-bert` when `knowledge` is given.
    """
    folder = require_unused(output_dir)
    model, tokenizer = GraftPlan.check(model_name_or_path, architecture, knowledge).build()
    with staged(folder, last="config.json") as scratch:
        save_checkpoint(model, tokenizer, scratch)
    return folder


def save_checkpoint(model: Any, tokenizer: Any, folder: Path, **card: Any) -> None:
    with quiet_transformers():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    architecture = architectures.of(model.config.model_type, model.config.injection)
    write_card(folder, model.config.to_dict(), architecture=architecture.name if architecture else "", **card)


@dataclass
class GraftPlan:
    """A model, an architecture and a knowledge base that are known to fit together."""

    source: str
    settings: dict[str, Any]
    architecture: Architecture
    knowledge: KnowledgeBase | None  # None if the model needs none, or has it already

    @classmethod
    def check(cls, model: Source, architecture: str | None, knowledge: Source | None) -> "GraftPlan":
        wanted = architectures.named(architecture) if architecture else None
        source = locate(model)
        settings = read_settings(source)
        current = architectures.of(settings.get("model_type"), settings.get("injection"))
        if current is None:
            require_bert(source, settings)
        has_graph = current is not None and current.injection != "none"
        if wanted is None:
            unchanged = current if has_graph or not knowledge else None
            wanted = unchanged or architectures.named("enhanced-bert" if knowledge else "bert")

        if current is not None and has_graph:
            if wanted != current:
                raise InputError(
                    f"{source} is already grafted as {current.name}. Leave out --architecture, or start from its base model."
                )
            if knowledge and KnowledgeBase.load(knowledge).fingerprint != settings["knowledge_fingerprint"]:
                raise InputError(
                    f"{source} was grafted with another knowledge base than {knowledge}. "
                    "Leave out --knowledge, or start from its base model."
                )
            return cls(source, settings, wanted, None)
        if wanted.injection == "none":
            if knowledge:
                logger.warning("--architecture %s has no graph, so --knowledge is not used.", wanted.name)
            return cls(source, settings, wanted, None)
        if not knowledge:
            raise InputError(
                f"--architecture {wanted.name} needs --knowledge. "
                "Build one with `graftbert knowledge build mesh --output_dir kb`."
            )
        return cls(source, settings, wanted, KnowledgeBase.load(knowledge))

    def build(self) -> tuple[Any, Any]:
        """The encoder and its tokenizer."""
        if architectures.of(self.settings.get("model_type"), self.settings.get("injection")):
            model, tokenizer = load_grafted(self.source)
            config, weights = model.config, model.state_dict()
        else:
            config, weights, tokenizer = load_bert(self.source, self.settings)
        config.update({"task_kind": None, "problem_type": None, "num_labels": 2})
        if self.knowledge is not None:
            _attach(self.knowledge, config, weights, tokenizer)
            config.injection = self.architecture.injection
        # Built afresh: a model from `from_pretrained` would be saved under its source's legacy weight names.
        model = classes(config)[0](config)
        model.load_state_dict(weights, strict=False)  # only the injection modules are left, as the identity
        if model.concepts is not None:
            model.concepts.freeze()
        return model.eval(), tokenizer


def _attach(knowledge: KnowledgeBase, config: Any, weights: dict[str, Any], tokenizer: Any) -> None:
    config.num_concepts = len(knowledge.lexicon)
    config.concept_blocks = [dict(zip(("rows", "dim"), block.vectors.shape, strict=True)) for block in knowledge.blocks]
    config.knowledge, config.knowledge_fingerprint = knowledge.record, knowledge.fingerprint
    for number, block in enumerate(knowledge.blocks):
        weights[f"concepts.blocks.{number}.vectors"] = torch.from_numpy(block.vectors)
        weights[f"concepts.blocks.{number}.rows"] = torch.from_numpy(block.rows)
    tokenizer._attach(knowledge.lexicon, knowledge.fingerprint)
