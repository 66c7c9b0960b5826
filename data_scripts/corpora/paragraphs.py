"""Every reader gives a stream of paragraphs, with `END` after each document. Here they are joined and cut to size."""

from collections.abc import Iterable, Iterator

from ..files.tally import Tally
from ..formats.base import END
from ..records.standoff import Document

MAX_DOCUMENT_LENGTH = 200_000


def paragraphs_of(documents: Iterable[Document]) -> Iterator[str]:
    """A title is a paragraph, and so is each line."""
    for document in documents:
        title, rest = document.text[: document.title_length or 0], document.text[document.title_length or 0 :]
        yield from filter(None, (title, *rest.split("\n")))
        yield END


def documents_of(paragraphs: Iterable[str], tally: Tally) -> Iterator[str]:
    """Paragraphs joined by `\\n`, with single spaces. A document past the limit comes in several parts."""
    held: list[str] = []
    length = 0
    for paragraph in paragraphs:
        for piece in _pieces(" ".join(paragraph.split())):
            if held and length + len(piece) > MAX_DOCUMENT_LENGTH:
                tally.changed[f"cuts that keep a document within {MAX_DOCUMENT_LENGTH:,} characters"] += 1
                yield "\n".join(held)
                held, length = [], 0
            held.append(piece)
            length += len(piece) + 1
        if paragraph == END and held:
            yield "\n".join(held)
            held, length = [], 0
    if held:
        yield "\n".join(held)


def _pieces(paragraph: str) -> Iterator[str]:
    start = 0
    while start < len(paragraph):
        piece = paragraph[start : start + MAX_DOCUMENT_LENGTH]
        if start + len(piece) < len(paragraph):
            piece = piece[: last_break(piece)]
        start += len(piece)
        if piece := piece.strip():
            yield piece


def last_break(text: str) -> int:
    """Where to cut off the start of a longer text: after a sentence, or else a word, of its second half."""
    half = len(text) // 2
    return text.rfind(". ", half) + 1 or text.rfind(" ", half) + 1 or len(text)


def unwrapped(lines: Iterable[str]) -> Iterator[str]:
    """Join the lines that only wrap, as a model's tokenizer judges them. Blank lines stay."""
    held: list[str] = []
    length = 0
    for line in lines:
        if not line.strip() or length > MAX_DOCUMENT_LENGTH:
            yield from _units(held)
            held, length = [], 0
        if line.strip():
            held.append(line.rstrip())
            length += len(line)
        else:
            yield line
    yield from _units(held)


def _units(lines: list[str]) -> list[str]:
    from graftbert.modeling.text_layout import read_layout

    return read_layout("\n".join(lines)).text.split("\n") if len(lines) > 1 else lines
