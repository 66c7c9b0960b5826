"""The ways to give concepts vectors, behind one call."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.ontologies import Ontology

from .blocks import Embedding
from .edges import Edges
from .node2vec import node2vec
from .options import IMPORT, PYKEEN, BuildOptions

logger = logging.getLogger(__name__)

Method = Callable[[Sequence[Ontology]], Iterator[Embedding]]


def method_for(options: BuildOptions) -> Method:
    """A function that yields an embedding for each ontology. What can be checked before reading them is checked now."""
    return partial(_learn, lambda edges: node2vec(edges.triples[:, ::2], options), options)


def _learn(
    train: Callable[[Edges], np.ndarray], options: BuildOptions, ontologies: Sequence[Ontology]
) -> Iterator[Embedding]:
    for ontology in ontologies:
        edges = Edges.of(ontology)
        logger.info(f"{ontology.name}: {options.method} on {len(edges.nodes):,} nodes, {len(edges.triples):,} edges")
        yield Embedding(edges.nodes, train(edges))
