"""Any encoder's tokenizer: byte-level BPE, SentencePiece or WordPiece, as its tokenizer.json describes it."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from tokenizers import AddedToken, Encoding, Regex, Tokenizer, normalizers
from transformers import BatchEncoding

from .text_document import Document
from .text_pieces import Pieces, align, pieces_of, word_spans
from .tokenization_concepts import Column, Side, Text, token_spans
from .tokenization_documents import DocumentTokenizer, steps_of

_INVISIBLE = r"[\p{Cf}&&[^\x{200c}\x{200d}]]"  # these two are part of Persian and Indic spelling


class EnhancedEncoderTokenizer(DocumentTokenizer):
    """The backbone's own inputs, `concept_ids` from the checkpoint's lexicon, and two that ids alone cannot tell.

    `word_starts` is 1 for each word's first piece, and `segment_ids` for the pieces of a pair's second text.
    """

    # With an `__init__` of its own, transformers would hand it the vocabulary alone, and not the whole tokenizer.
    _auto_class = "AutoTokenizer"
    _own_inputs: ClassVar[tuple[str, ...]] = ("word_starts", "segment_ids")

    @property
    def _base_inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("input_ids", *["token_type_ids"] * self.init_kwargs.get("has_token_types", False), "attention_mask")

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        """Byte-level pieces would spell out line breaks, indents and loose accents. A document is read without them."""
        own = self.backend_tokenizer
        reader = Tokenizer(own.model)
        tidying = normalizers.Replace(Regex(_INVISIBLE), ""), normalizers.Replace(Regex(r"\s+"), " "), normalizers.NFC()
        reader.normalizer = normalizers.Sequence([*tidying, *steps_of(own.normalizer)])
        reader.pre_tokenizer = own.pre_tokenizer
        # ModernBERT has tokens for runs of spaces. Special ones keep their ids, and are not looked for.
        added = (token for _, token in sorted(own.get_added_tokens_decoder().items()))
        reader.add_tokens([AddedToken(t.content, special=True) if t.content.isspace() else t for t in added])
        reader.encode_special_tokens = True
        encodings = reader.encode_batch([text.rstrip() for text in texts], add_special_tokens=False)
        return list(map(pieces_of, texts, encodings))

    def words(self, text: str) -> list[str]:
        normalizer = self.backend_tokenizer.normalizer
        text = text if normalizer is None else normalizer.normalize_str(text)
        return [text[start:end] for start, end in word_spans(text).tolist()]

    def _encode_plus(
        self, text: Text | Sequence[Text], text_pair: Text | Sequence[Text] | None = None, **kwargs: Any
    ) -> BatchEncoding:
        return super()._encode_plus(text, text_pair, **kwargs)

    def _token_spans(self, encoding: Encoding, sides: list[Side]) -> np.ndarray:
        return self._aligned(encoding, sides)[0]

    def _aligned(self, encoding: Encoding, sides: list[Side]) -> tuple[np.ndarray, np.ndarray]:
        spans = np.array(token_spans(encoding, sides), int).reshape(-1, 4)
        opens = np.zeros(len(spans), bool)
        for number, side in enumerate(sides):
            if (own := spans[:, 1] == number).any():
                words = word_spans(side.text, spans[own, 2].min(), spans[own, 3].max())
                spans[own, 2:], opens[own] = align(words, spans[own, 2:])
        return spans, opens

    def _token_features(self, encoding: Encoding, sides: list[Side]) -> dict[str, Column]:
        spans, opens = self._aligned(encoding, sides)
        word_starts, segment_ids = np.zeros((2, len(encoding)), int)
        word_starts[spans[:, 0]], segment_ids[spans[:, 0]] = opens, spans[:, 1]
        own = {"word_starts": word_starts.tolist(), "segment_ids": segment_ids.tolist()}
        return own | super()._token_features(encoding, sides)

    def _piece_features(self, document: Document) -> dict[str, np.ndarray]:
        word_starts, segment_ids = np.zeros((2, len(document.piece_ids)), np.int32)
        word_starts[document.pieces_before[:-1]] = 1
        return {**super()._piece_features(document), "word_starts": word_starts, "segment_ids": segment_ids}
