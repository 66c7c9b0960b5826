"""BERT's tokenizer, which cuts a text into its words before it cuts those into pieces."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from transformers import BertTokenizer

from .text_pieces import Pieces, offsets_of
from .tokenization_documents import DocumentTokenizer


class WordPieceTokenizer(DocumentTokenizer, BertTokenizer):
    """A model can tell where its words start from the ids alone."""

    _base_inputs: ClassVar[tuple[str, ...]] = tuple(BertTokenizer.model_input_names)

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        return [
            Pieces(np.array(encoding.ids, np.int32), offsets_of(encoding), np.diff([-1, *encoding.word_ids]) != 0)
            for encoding in self.pieces(list(texts))
        ]

    def words(self, text: str) -> list[str]:
        backend = self.backend_tokenizer
        return [word for word, _ in backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(text))]
