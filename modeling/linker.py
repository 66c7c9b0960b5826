"""From a text, as it is laid out, to the concepts that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

from .abbreviations import link_abbreviations
from .layout import read_layout
from .lexicon import Lexicon
from .matching import Mention, link_all


@dataclass(frozen=True)
class Linker:
    """With `abbreviations`, a short form that a text defines has its long form's concept throughout that text."""

    lexicon: Lexicon
    abbreviations: bool = True

    def link(self, text: str) -> list[Mention]:
        """The `(start, end, concept)` of each mention, leftmost-longest. None joins two items of a list."""
        return self.link_unwrapped([read_layout(text).text])[0]

    def link_unwrapped(self, texts: Sequence[str]) -> list[list[Mention]]:
        """For texts in which every `\\n` ends a unit, as in a `Layout`'s."""
        mentions = link_all(self.lexicon, texts)
        return list(map(link_abbreviations, texts, mentions)) if self.abbreviations else mentions
