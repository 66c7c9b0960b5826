"""Split text into sentences by rule, keeping offsets."""

import regex

# A stop, then space and something that can open a sentence; a CJK or Devanagari stop; or a line break.
_BOUNDARY = regex.compile(
    r"""[.!?]["'”’)\]]{0,3}(?=[^\S\n]++["'“‘(\[]?(?:[\p{Lu}\p{Lo}\d]|\p{Ll}{1,5}-?[\p{Lu}\d]))|[。！？।]|\n"""
)
# A stop that ends an initial or one of these abbreviations ends no sentence.
_ABBREVIATION = regex.compile(
    r"(?<=(?<![\w.])(?:(?:\p{L}\.){1,3}\p{L}|(?i:al|approx|cf|dr|eq|figs?|mr|mrs|prof|refs?|resp|spp?|vs)|St|No))\."
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The `(start, end)` of each sentence, without the space around it. A line break always ends one."""
    ends = [stop.end() for stop in _BOUNDARY.finditer(text) if not _ABBREVIATION.match(text, stop.start())]
    spans = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        sentence = text[start:end]
        if sentence.strip():
            spans.append((end - len(sentence.lstrip()), start + len(sentence.rstrip())))
    return spans
