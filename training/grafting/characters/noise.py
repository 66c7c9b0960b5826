"""Spelling noise, so that a misspelt word lands near the right one."""

from random import Random

SHORTEST = 4  # one edit to a shorter word too often makes another word


def misspell(word: str, alphabet: str, chooser: Random) -> str:
    """Drop, add, replace or swap one letter."""
    if len(word) < SHORTEST or not word.isalpha():
        return word
    at, letter = chooser.randrange(len(word)), chooser.choice(alphabet)
    before, here, following, rest = word[:at], word[at], word[at + 1 : at + 2], word[at + 2 :]
    edits = (following, letter + here + following, letter + following, following + here)
    return before + chooser.choice(edits) + rest
