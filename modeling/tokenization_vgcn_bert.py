"""VGCN-BERT's tokenizer."""

from typing import Any

from .tokenization_documents import DocumentTokenizer


class VGCNBertTokenizer(DocumentTokenizer):
    """BERT's word pieces. The model finds each word's node from its pieces, so it needs no other input."""

    _auto_class = "AutoTokenizer"

    def __init__(self, vocab: str | dict[str, int] | None = None, **kwargs: Any) -> None:
        super().__init__(vocab=vocab, **kwargs)  # see EnhancedBertTokenizer
