"""A tokenizer of whole words, which it also spells out."""

from collections.abc import Iterable
from typing import Any, Self

from tokenizers import Encoding

from .characters import CLS, MASK, PADDING_WORD, SEP, framed, spell
from .concept_tokenizer import Text, joined, token_spans
from .document_tokenizer import DocumentTokenizer
from .linker import Mention

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


class WordTokenizer(DocumentTokenizer):
    """One token a word, cut as BERT cuts words. `character_ids` [tokens, 50] spell each one.

    The vocabulary is WordPiece's with no `##` entry. A word outside it has the id of `[UNK]`, and its own spelling.
    """

    _own_inputs = ("character_ids",)

    @classmethod
    def _from_words(cls, words: Iterable[str], **settings: Any) -> Self:
        vocabulary = dict.fromkeys([*SPECIAL_TOKENS, *(word for word in words if not word.startswith("##"))])
        return cls(vocab={word: index for index, word in enumerate(vocabulary)}, **settings)

    def _words(self, text: str) -> list[str]:
        """The words of a text, in the normal form in which they are looked up and spelt."""
        backend = self.backend_tokenizer
        return [word for word, _ in backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(text))]

    def _token_features(self, encoding: Encoding, sides: list[Text], mentions: list[list[Mention]]) -> dict[str, Any]:
        specials = {
            self.pad_token: PADDING_WORD,
            self.cls_token: framed(CLS),
            self.sep_token: framed(SEP),
            self.mask_token: framed(MASK),
        }
        texts, tokens, unknown = [joined(side) for side in sides], encoding.tokens, self.unk_token
        for token, side, start, end in token_spans(encoding, sides):
            if tokens[token] == unknown:
                tokens[token] = self.backend_tokenizer.normalizer.normalize_str(texts[side][start:end]).strip()
        character_ids = [list(specials.get(token) or spell(token)) for token in tokens]
        return {**super()._token_features(encoding, sides, mentions), "character_ids": character_ids}

    def _filler(self, name: str) -> Any:
        return list(PADDING_WORD) if name == "character_ids" else super()._filler(name)
