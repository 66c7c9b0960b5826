"""Find the mentions of a lexicon's concepts in a text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .lexicon import Lexicon, word_key
from .words import WORD_PATTERNS


class Mention(NamedTuple):
    """`text[start:end]` names the lexicon's concept number `concept`."""

    start: int
    end: int
    concept: int


def link(lexicon: Lexicon, text: str) -> list[Mention]:
    """The leftmost-longest matches on word boundaries, in order, with offsets into `text` as given."""
    words = list(WORD_PATTERNS[lexicon.matching].finditer(text))
    if not words:
        return []
    hashes, shifts, abbreviations = np.array([word_key(word[0], lexicon.matching) for word in words], np.uint64).T

    # The longest term that starts at each word. All starts grow together, one word a round.
    concepts, lengths = np.zeros(len(words), dtype=int), np.zeros(len(words), dtype=int)
    starts, keys, length = np.arange(len(words)), hashes, 1
    while len(starts):
        promising = lexicon.may_begin_term(keys)
        starts, keys = starts[promising], keys[promising]
        found = lexicon.look_up(keys)
        concepts[starts[found > 0]], lengths[starts[found > 0]] = found[found > 0], length
        has_next = starts + length < len(words)
        starts = starts[has_next]
        keys = keys[has_next] * shifts[starts + length] + hashes[starts + length]
        length += 1

    starts = np.flatnonzero((abbreviations > 0) & (lengths <= 1))
    found = lexicon.look_up(abbreviations[starts])
    concepts[starts[found > 0]], lengths[starts[found > 0]] = found[found > 0], 1

    mentions, free_from = [], 0
    for first in np.flatnonzero(concepts).tolist():
        if first >= free_from:
            free_from = first + int(lengths[first])
            mentions.append(Mention(words[first].start(), words[free_from - 1].end(), int(concepts[first])))
    return mentions


def link_all(lexicon: Lexicon, texts: Iterable[str]) -> list[list[Mention]]:
    """What `link` gives for each text."""
    return [link(lexicon, text) for text in texts]
