"""From the vectors that a method gives a source's concepts to that source's block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graftbert.data_scripts.ontologies import Ontology

from ..base import MEAN_ROW, VectorBlock

# Skip-gram's vectors, as measured on MeSH with the defaults: the length of their mean, and their
# root-mean-square distance from it.
OFFSET_LENGTH = 2.56
SPREAD = 3.58


class Embedding(NamedTuple):
    ids: list[str]
    vectors: np.ndarray  # [len(ids), dim]


def like_skip_gram(vectors: np.ndarray) -> np.ndarray:
    """Shift and scale vectors to skip-gram's offset and spread, which keeps the ratios of their distances.

    Learning rates then suit every method, and the offset tells a model that a concept is there, whichever it is.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    spread = np.linalg.norm(centred) / np.sqrt(len(centred))
    return (centred * (SPREAD / spread if spread else 0) + _offset(vectors.shape[1])).astype(np.float32)


def assemble_block(ontology: Ontology, embedding: Embedding, concept_ids: Sequence[str]) -> VectorBlock:
    """Give each concept of the source its own vector, or else its heading's, or else the source's mean vector."""
    position = {concept_id: index for index, concept_id in enumerate(embedding.ids)}
    row_of: dict[str, int] = {}
    rows = np.zeros(len(concept_ids) + 1, np.int32)
    for number, concept_id in enumerate(concept_ids, start=1):
        if concept := ontology.concepts.get(concept_id):
            owner = concept_id if concept_id in position else concept.stands_under
            rows[number] = row_of.setdefault(owner, MEAN_ROW + 1 + len(row_of)) if owner in position else MEAN_ROW
    dim = embedding.vectors.shape[1]
    mean = embedding.vectors.mean(axis=0, dtype=np.float64) if embedding.ids else _offset(dim)
    used = embedding.vectors[[position[owner] for owner in row_of]]
    return VectorBlock(np.vstack([np.zeros(dim), mean, used], dtype=np.float32), rows)


def _offset(dim: int) -> np.ndarray:
    return np.full(dim, OFFSET_LENGTH / np.sqrt(dim))
