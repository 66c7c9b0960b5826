"""Link for a tagger: the concepts of its types first, so that no other concept hides one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .linking import Linker
from .linking_lexicon import Lexicon
from .linking_matching import Mention, link_all
from .normalising_index import TermIndex

LEAST_PREFERRED = 0.25  # of a concept's mentions that are entities


@dataclass(frozen=True, kw_only=True)
class TypedLinker(Linker):
    """In `drug-induced hypotension` it links the disease, and not the procedure `induced hypotension`."""

    preferred: Lexicon

    @classmethod
    def of(cls, lexicon: Lexicon, index: TermIndex, shares: np.ndarray, abbreviations: bool = True) -> "TypedLinker":
        """`shares` is as `type_shares` gives it."""
        is_preferred = shares[:, 0] <= 1 - LEAST_PREFERRED
        return cls(lexicon, abbreviations, preferred=lexicon.restricted(is_preferred, index.contested(is_preferred)))

    def matches(self, texts: Sequence[str]) -> list[list[Mention]]:
        return list(map(_filled, link_all(self.preferred, texts), super().matches(texts)))


def _filled(first: list[Mention], others: list[Mention]) -> list[Mention]:
    """`first`, and those of `others` that touch none of them."""
    merged, place = list(first), 0
    for mention in others:
        while place < len(first) and first[place].end <= mention.start:
            place += 1
        if place == len(first) or mention.end <= first[place].start:
            merged.append(mention)
    return sorted(merged)
