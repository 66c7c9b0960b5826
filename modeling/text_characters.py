"""A word as CharacterBERT spells it: 50 ids, most of them its UTF-8 bytes plus one."""

from functools import lru_cache

WORD_LENGTH = 50
NUM_CHARACTERS = 263
CLS, SEP, BEGIN, END, FILLER, MASK = range(257, 263)
PADDING_WORD = (0,) * WORD_LENGTH


@lru_cache(maxsize=2**16)
def spell(word: str) -> tuple[int, ...]:
    """A longer word is known by its first 48 bytes."""
    return framed(*(byte + 1 for byte in word.encode()[: WORD_LENGTH - 2]))


def framed(*characters: int) -> tuple[int, ...]:
    return (BEGIN, *characters, END, *[FILLER] * (WORD_LENGTH - 2 - len(characters)))
