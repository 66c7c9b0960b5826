"""From a text, as it is laid out, to the concepts that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from transformers.utils import cached_file

from .linking_abbreviations import link_abbreviations
from .linking_lexicon import LEXICON_FILE, Lexicon
from .linking_matching import Mention, link_all
from .linking_words import ELISION
from .text_layout import read_layout


@dataclass(frozen=True)
class Linker:
    """Finds a lexicon's terms in text, without a tokenizer.

    With `abbreviations`, a short form that a text defines has its long form's concept throughout that text.
    """

    lexicon: Lexicon
    abbreviations: bool = True

    @classmethod
    def from_pretrained(cls, source: str | PathLike[str], *, abbreviations: bool = True) -> "Linker":
        """The linker of a knowledge base or of a checkpoint, by its folder or Hub id."""
        return cls(Lexicon.load(cached_file(source, LEXICON_FILE)), abbreviations)

    def link(self, text: str) -> list[Mention]:
        """The `(start, end, concept)` of each mention, leftmost-longest. None joins two items of a list."""
        return self.link_unwrapped([read_layout(text).text])[0]

    def link_unwrapped(self, texts: Sequence[str]) -> list[list[Mention]]:
        """For texts in which every `\\n` ends a unit, as in a `Layout`'s."""
        mentions = self.matches(texts)
        if is_wide := self.lexicon.version > 1:
            mentions = list(map(_without_elisions, texts, mentions))
        if not self.abbreviations:
            return mentions
        return [link_abbreviations(text, own, wide=is_wide) for text, own in zip(texts, mentions, strict=True)]

    def matches(self, texts: Sequence[str]) -> list[list[Mention]]:
        """The same without regard to elisions and abbreviations."""
        return link_all(self.lexicon, texts)


def _without_elisions(text: str, mentions: list[Mention]) -> list[Mention]:
    if not any(apostrophe in text for apostrophe in "'’ʼ´"):
        return mentions
    return [
        mention
        for mention in mentions
        if mention.end - mention.start > 2 or not (cut := ELISION.match(text, mention.start)) or cut.end() < mention.end
    ]
