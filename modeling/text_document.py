"""Cut a document into stretches that fit the encoder."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex

from .linking_abbreviations import Use, find_uses
from .linking_matching import Mention
from .text_layout import Layout
from .text_pieces import Pieces
from .text_sentences import split_sentences

OVERLAP = 0.25
_STOPS = frozenset(".!?:。！？")
_ACCENTS = regex.compile(r"\p{M}*")
Inputs = dict[str, np.ndarray | list[int]]  # one unpadded example: for each input, a value a token


class Window(NamedTuple):
    """A stretch of a document that fits the encoder.

    `words` are the document's, and `first_pieces` says where each of them starts in the unpadded `inputs`.
    """

    words: range
    first_pieces: list[int]
    inputs: Inputs


@dataclass
class Document:
    """A text, its words as the tokenizer cuts them, and the mentions found with the whole text in view.

    `tokenizer.documents` makes it. A run of words is a `range` of their numbers, and `starts` and `ends` hold each
    word's offsets in characters.
    """

    text: str
    layout: Layout
    starts: list[int]
    ends: list[int]
    pieces_before: list[int]  # of each word, and lastly of the end of the text
    mentions: list[Mention]
    piece_ids: np.ndarray  # [pieces]
    piece_spans: np.ndarray  # [pieces, 2]
    wide_short_forms: bool = False  # as its tokenizer's lexicon finds them

    @classmethod
    def of(cls, text: str, layout: Layout, parts: Iterable[tuple[int, Pieces]], mentions: list[Mention]) -> "Document":
        """`parts` are the encodings of consecutive stretches of the text, each with its offset."""
        shifted = ((ids, spans + offset, opens_word) for offset, (ids, spans, opens_word) in parts)
        ids, spans, opens_word = map(np.concatenate, zip(*shifted, strict=True))
        pieces_before = np.flatnonzero(np.append(opens_word, True))
        starts, ends = spans[pieces_before[:-1], 0].tolist(), spans[pieces_before[1:] - 1, 1].tolist()
        if not text.isascii():  # an uncased BERT strips a combining accent, and leaves a word's last one outside it
            limits = [*starts[1:], len(text)]
            ends = [_ACCENTS.match(text, end, max(end, limit)).end() for end, limit in zip(ends, limits, strict=False)]
        return cls(text, layout, starts, ends, pieces_before.tolist(), mentions, ids, spans)

    @cached_property
    def sentences(self) -> list[range]:
        """The words of each sentence."""
        firsts = sorted({bisect_left(self.starts, start) for start, _ in split_sentences(self.layout)})
        stops = [*firsts[1:], len(self.starts)]
        return [range(first, stop) for first, stop in zip(firsts, stops, strict=False) if first < stop]

    @cached_property
    def units(self) -> list[range]:
        """The words of each list item, heading or paragraph. A bullet or an item's number is in none."""
        bounds = ((bisect_right(self.ends, start), bisect_left(self.starts, end)) for start, end in self.layout.units)
        return [range(first, stop) for first, stop in bounds if first < stop]

    @cached_property
    def short_forms(self) -> list[Use]:
        return find_uses(self.layout.text, wide=self.wide_short_forms)

    def word(self, index: int) -> str:
        """As the text spells it."""
        return self.text[self.starts[index] : self.ends[index]]

    def sentence_of(self, word: int) -> range:
        return self.sentences[bisect_right(self.sentences, word, key=lambda sentence: sentence.start) - 1]

    def is_in_one_unit(self, words: range) -> bool:
        place = bisect_right(self.units, words.start, key=lambda unit: unit.start)
        return place > 0 and words.stop <= self.units[place - 1].stop

    def words_in(self, start: int, end: int) -> range:
        """The words that share a character with `text[start:end]`."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def span_of(self, words: range) -> tuple[int, int]:
        """Their start and end, in characters."""
        return (self.starts[words[0]], self.ends[words[-1]]) if words else (0, 0)

    def pieces_in(self, first: int, stop: int) -> int:
        return self.pieces_before[stop] - self.pieces_before[first]

    def mentions_in(self, start: int, end: int, moved_to: int = 0) -> list[Mention]:
        """The mentions of `text[start:end]`, clipped to it, with offsets as if it began at `moved_to`."""
        first = bisect_right(self.mentions, start, key=lambda mention: mention.end)
        stop = bisect_left(self.mentions, end, key=lambda mention: mention.start) if start < end else first
        shift = moved_to - start
        return [
            Mention(max(m.start, start) + shift, min(m.end, end) + shift, m.concept) for m in self.mentions[first:stop]
        ]

    def items(self, capacity: int) -> set[range]:
        """The units, among several, whose end no stop shows to the encoder, if they have at most `capacity` pieces."""
        units = self.units if len(self.units) > 1 else []
        return {u for u in units if self.word(u[-1]) not in _STOPS and self.pieces_in(u.start, u.stop) <= capacity}

    def windows(self, capacity: int, *, pack: bool, apart: Collection[range] = ()) -> list[range]:
        """Runs of words, of at most `capacity` pieces, that cover the document.

        A window is a sentence or, with `pack`, as many whole sentences as fit. A sentence that does not fit is covered
        by overlapping windows. Each unit in `apart` is a window by itself, and its bullet or number is left out.
        """
        runs: list[range] = []
        for sentence in self.sentences:
            place = bisect_left(self.units, sentence.stop, key=lambda unit: unit.stop) if apart else 0
            if apart and place < len(self.units) and self.units[place] in apart:
                runs += [] if runs[-1:] == [self.units[place]] else [self.units[place]]
            elif pack and runs and runs[-1] not in apart and self.pieces_in(runs[-1].start, sentence.stop) <= capacity:
                runs[-1] = range(runs[-1].start, sentence.stop)
            else:
                runs.append(sentence)
        return [window for run in runs for window in self._slide(run, capacity)]

    def _slide(self, words: range, capacity: int) -> Iterator[range]:
        first = words.start
        while True:
            fitting = bisect_right(self.pieces_before, self.pieces_before[first] + capacity) - 1
            window = range(first, min(max(fitting, first + 1), words.stop))
            yield window
            if window.stop == words.stop:
                return
            first = window.stop - int(OVERLAP * len(window))
