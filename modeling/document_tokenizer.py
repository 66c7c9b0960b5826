"""From whole documents to model inputs. Training and prediction both come through here, so they see the same."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from .concept_tokenizer import ConceptTokenizer
from .linker import Mention
from .relations import GAP, MARKERS, Entity, candidate_pairs, ordered, render
from .windows import Document

Inputs = dict[str, list[Any]]  # one unpadded example
_ACCENTS = regex.compile(r"\p{M}*")


class Window(NamedTuple):
    words: range  # of the document
    first_pieces: list[int]  # where each of those words starts in the inputs
    inputs: Inputs


class DocumentTokenizer(ConceptTokenizer):
    """Fine-tuning sets these arguments, and the checkpoint keeps them.

    Args:
        max_seq_length: The most tokens in a window.
        pack_sentences: Whether a window takes as many sentences as fit, or only one.
        relation_arguments: `"mark"` keeps a relation's arguments between markers; `"mask"` replaces them by their type.
        argument_types: The pairs of entity types that can be related.
        pairs_listed: Whether the model learnt from listed pairs, shown head first, rather than from generated ones.
    """

    def __init__(
        self,
        vocab: str | dict[str, int] | None = None,
        max_seq_length: int = 128,
        pack_sentences: bool = True,
        relation_arguments: str = "mark",
        argument_types: Sequence[Sequence[str]] = (),
        pairs_listed: bool = False,
        **kwargs: Any,
    ) -> None:
        self.max_seq_length = max_seq_length
        self.pack_sentences = pack_sentences
        self.relation_arguments = relation_arguments
        self.argument_types = [list(types) for types in argument_types]
        self.pairs_listed = pairs_listed
        settings = ("max_seq_length", "pack_sentences", "relation_arguments", "argument_types", "pairs_listed")
        super().__init__(vocab=vocab, **{name: getattr(self, name) for name in settings}, **kwargs)

    def _document(self, text: str) -> Document:
        encoding = self(text, add_special_tokens=False, split_special_tokens=True, concept_spans=(), verbose=False)[0]
        first_pieces, offsets = _first_pieces(encoding.word_ids), encoding.offsets
        pieces_before = [*first_pieces, len(offsets)]
        # An uncased BERT strips a combining accent, which would leave a word's last one outside its offsets.
        starts = [offsets[piece][0] for piece in first_pieces]
        last_ends = [offsets[after - 1][1] for after in pieces_before[1:]]
        limits = [*starts[1:], len(text)]
        ends = [_ACCENTS.match(text, end, max(end, limit)).end() for end, limit in zip(last_ends, limits, strict=False)]
        return Document(text, starts, ends, pieces_before, self.link(text))

    def _windows(self, document: Document) -> list[Window]:
        """At least one window, even for an empty document."""
        runs = document.windows(self._capacity, pack=self.pack_sentences) or [range(0)]
        spans = [document.span_of(words) for words in runs]
        encoded = self._encode_linked([(document.text[a:b], document.mentions_in(a, b)) for a, b in spans])
        return [
            Window(words, first_pieces, inputs) for words, (first_pieces, inputs) in zip(runs, encoded, strict=True)
        ]

    def _relation_inputs(
        self, text: str, entities: Sequence[Entity], pairs: Sequence[tuple[int, int]] | None = None
    ) -> dict[tuple[int, int], Inputs]:
        """The inputs of each of `pairs`, which index `entities`; by default, of every candidate pair."""
        document = self._document(text)
        if pairs is None:
            pairs = list(candidate_pairs(document, entities, self.argument_types))
        elif not self.pairs_listed:
            pairs = [ordered(entities, pair, self.argument_types) for pair in pairs]
        # Leave room for what is written into the text: markers or masks, and a gap.
        masks = max((len(self.tokenize(f"@{label}$")) for label in {entity["label"] for entity in entities}), default=0)
        markers = len(self.tokenize("".join(MARKERS[0] + MARKERS[1])))
        room = self._capacity - len(self.tokenize(GAP)) - (markers if self.relation_arguments == "mark" else 2 * masks)
        texts = [render(document, entities[a], entities[b], self.relation_arguments, room) for a, b in pairs]
        return {pair: inputs for pair, (_, inputs) in zip(pairs, self._encode_linked(texts), strict=True)}

    def _pair_inputs(self, text: str, text_pair: str) -> tuple[Inputs, bool]:
        """The inputs of a sentence pair, and whether it had to be cut to fit."""
        encoded = self([text], [text_pair], split_special_tokens=True, verbose=False)
        if too_long := len(encoded["input_ids"][0]) > self.max_seq_length:
            encoded = self(
                [text], [text_pair], split_special_tokens=True, truncation=True, max_length=self.max_seq_length
            )
        return {name: rows[0] for name, rows in encoded.items()}, too_long

    def _encode_linked(self, texts: list[tuple[str, list[Mention]]]) -> list[tuple[list[int], Inputs]]:
        if not texts:
            return []
        encoded = self(
            [text for text, _ in texts],
            concept_spans=[mentions for _, mentions in texts],
            split_special_tokens=True,
            truncation=True,  # bites only on a single word, or arguments, longer than a whole window
            max_length=self.max_seq_length,
        )
        return [
            (_first_pieces(encoded.word_ids(row)), {name: rows[row] for name, rows in encoded.items()})
            for row in range(len(texts))
        ]

    @property
    def _capacity(self) -> int:
        return self.max_seq_length - self.num_special_tokens_to_add()


def _first_pieces(word_ids: list[int | None]) -> list[int]:
    return [i for i, word in enumerate(word_ids) if word is not None and (i == 0 or word != word_ids[i - 1])]
