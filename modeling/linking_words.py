"""How the linker cuts text into words, and which spellings it takes for the same word."""

import unicodedata

import regex

MATCHINGS = ("normalized", "exact")
LONGEST_ABBREVIATION = 5

# These scripts put no space between words, so a term may start at any of their characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_HYPHENS = r"\-\u2010-\u2013\u2212\ufe63\uff0d"
LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_WORD = rf"{LETTER}+(?:\p{{M}}+{LETTER}*|\p{{Cf}}+{LETTER}+)*"
# The end of a unit is a word, which no term holds.
WORD_PATTERNS = {
    "exact": regex.compile(rf"(?V1){_WORD}|[^\s\p{{Cf}}]\p{{M}}*|\n"),
    "normalized": regex.compile(rf"(?V1){_WORD}|[^\s\p{{Cf}}{_HYPHENS}]\p{{M}}*|\n"),
}

_GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon phi chi psi omega"  # noqa: E501
_SPELLED_OUT = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _GREEK_NAMES.split(), strict=True)) | dict.fromkeys("‘’ʼ′", "'")
_ACCENT_OR_INVISIBLE = regex.compile(r"[\u0300-\u036f\p{Cf}]")
_PART = regex.compile(r"\d+|\p{Greek}+|ʼ|[^\d\p{Greek}ʼ]+")


def word_parts(word: str, matching: str) -> list[str]:
    """The normal form of a word. `TNFα` gives `tnf`, `alpha` and `IL2` gives `il`, `2`, as they would with hyphens."""
    if matching == "exact" or (word.isascii() and (word.isalpha() or word.isdigit())):
        return [word.lower()]
    bare = _ACCENT_OR_INVISIBLE.sub("", unicodedata.normalize("NFKD", word)).casefold()
    return [_SPELLED_OUT.get(part, part) for part in _PART.findall(bare)]


def fold(term: str) -> str:
    """The normal form of a term: without case, accents or hyphens, and with Greek letters spelt out."""
    words = WORD_PATTERNS["normalized"].findall(term.replace("\n", " "))
    return " ".join(part for word in words for part in word_parts(word, "normalized"))


def needs_its_case(term: str) -> bool:
    """Whether a term is a short abbreviation or symbol (`ALL`, `CaM`, `As`), which in lower case is a common word."""
    if len(term) > LONGEST_ABBREVIATION or not term.isalpha():
        return False
    return any(map(str.isupper, term if len(term) <= 2 else term[1:]))
