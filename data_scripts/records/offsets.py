"""The ways in which tools count a text's offsets, and how to turn each into characters."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, product

Span = tuple[int, int]


def recountings(text: str, mentions: Sequence[list[Span]]) -> Iterator[list[list[Span]]]:
    """The mentions' fragments under each other way that differs for this text, the likelier first.

    A tool may count UTF-16 units or UTF-8 bytes, may have seen other line ends, and may have trimmed the text's start.
    """
    units: list[Callable[[str], int]] = [len]
    if max(text, default="") > "\uffff":
        units.append(lambda character: 1 + (character > "\uffff"))
    if not text.isascii():
        units.append(lambda character: len(character.encode(errors="surrogatepass")))
    line_ends: list[dict[str, int]] = [{}, {"\r": 0}] if "\r\n" in text else [{}, {"\n": 2}] if "\n" in text else [{}]
    given = {offset for spans in mentions for span in spans for offset in span}
    for trimmed, unit, ends in [*product(sorted({0, len(text) - len(text.lstrip())}), units, line_ends)][1:]:
        width = {character: ends.get(character, unit(character)) for character in set(text)}
        offsets = enumerate(accumulate(map(width.__getitem__, text[trimmed:]), initial=0), trimmed)
        places = [(offset, index) for index, offset in offsets if offset in given]
        last, first = dict(places), dict(reversed(places))  # they differ around a character that was not counted
        yield [[(last.get(start, start), first.get(end, end)) for start, end in spans] for spans in mentions]
