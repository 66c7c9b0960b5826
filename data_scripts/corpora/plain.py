"""Plain text, in which a line is a paragraph, and the titles and abstracts of PubTator files."""

from collections.abc import Iterator
from itertools import chain

from ..files.members import Member
from ..formats.pubtator import citations
from .lines import is_sound, line_pieces, whole_lines
from .options import CorpusOptions
from .paragraphs import END, MAX_DOCUMENT_LENGTH, last_break, unwrapped
from .tally import Tally

LONGEST_NOTE = 100_000
OPENING_LENGTH = 1_000_000


def read_plain(file: Member, options: CorpusOptions, tally: Tally, *, in_collection: bool) -> Iterator[str]:
    lines, boundary = _lines(file, tally), options.document_boundary
    if boundary == "auto":
        opening = _opening(lines)
        boundary = _boundary_of("".join(opening), options, in_collection=in_collection)
        lines = chain(opening, lines)
    tally.changed[f"plain text files read with --document_boundary {boundary}"] += 1
    if options.unwrap_lines and boundary != "line":
        lines = unwrapped(lines)
    for line in lines:
        yield line
        if (boundary == "line" and line.endswith("\n")) or (boundary == "blank-line" and line.isspace()):
            yield END


def _lines(file: Member, tally: Tally) -> Iterator[str]:
    """Lines with their ends. A very long one comes in pieces, cut between sentences."""
    rest = ""
    for number, piece in line_pieces(file, tally, MAX_DOCUMENT_LENGTH // 2):
        line = rest + piece
        cut = len(line) if len(piece) < MAX_DOCUMENT_LENGTH // 2 or piece.endswith("\n") else last_break(line)
        line, rest = line[:cut], line[cut:]
        if line and is_sound(line, file, number, tally):
            yield line
    if rest and is_sound(rest, file, number, tally):
        yield rest


def _opening(lines: Iterator[str]) -> list[str]:
    opening, length = [], 0
    while length < OPENING_LENGTH and (line := next(lines, None)):
        opening.append(line)
        length += len(line)
    return opening


def _boundary_of(opening: str, options: CorpusOptions, *, in_collection: bool) -> str:
    if in_collection and len(opening) <= LONGEST_NOTE:
        return "file"
    has_blank_line = any(not line.strip() for line in opening.strip().split("\n"))
    return "blank-line" if has_blank_line or options.unwrap_lines else "line"


def read_citations(file: Member, tally: Tally) -> Iterator[str]:
    lines = ((number, line.rstrip("\n")) for number, line in enumerate(whole_lines(file, tally), 1))
    for citation in citations(((n, line) for n, line in lines if is_sound(line, file, n, tally)), file.name):
        yield from filter(None, (citation.text[: citation.title_length], citation.text[citation.title_length :]))
        yield END
