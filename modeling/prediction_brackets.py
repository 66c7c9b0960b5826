"""Mend an entity that holds one half of a pair of brackets."""

from collections.abc import Container
from itertools import pairwise

from .text_document import Document

_OPENING, _CLOSING = frozenset("([（"), frozenset(")]）")


def balanced_parts(document: Document, words: range, taken: Container[int]) -> list[range]:
    """What an entity's words become once their brackets pair up. `taken` are the words of all entities.

    A bracket inside a name takes in its partner next door: `E)-diene` becomes `(E)-diene`. Any other lone bracket cuts
    the entity: `daidzein (DZ` becomes `daidzein` and `DZ`.
    """

    def is_free(word: int, brackets: frozenset[str]) -> bool:
        is_beside = document.is_in_one_unit(range(min(word, words.start), max(word + 1, words.stop)))
        return is_beside and word not in taken and document.word(word) in brackets

    def are_joined(first: int) -> bool:
        return first in words and first + 1 in words and document.ends[first] == document.starts[first + 1]

    closing, opening = _lone_brackets(document, words)
    start, stop = words.start, words.stop
    if closing and are_joined(closing[0]) and is_free(start - 1, _OPENING):
        start, closing = start - 1, closing[1:]
    if opening and are_joined(opening[-1] - 1) and is_free(stop, _CLOSING):
        stop, opening = stop + 1, opening[:-1]
    cuts = [start - 1, *closing, *opening, stop]
    return [part for before, after in pairwise(cuts) if (part := range(before + 1, after))]


def _lone_brackets(document: Document, words: range) -> tuple[list[int], list[int]]:
    """The closing and the opening ones. All of the first come before any of the second."""
    closing: list[int] = []
    opening: list[int] = []
    for word in words:
        if (spelt := document.word(word)) in _OPENING:
            opening.append(word)
        elif spelt in _CLOSING and opening:
            opening.pop()
        elif spelt in _CLOSING:
            closing.append(word)
    return closing, opening
