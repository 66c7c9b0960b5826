"""Records from lines, which may be piped in: plain text, JSON Lines or PubTator."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

from ..errors import InputError
from ..files.json import parse_object, refuse_document
from ..formats.detection import is_header
from ..formats.pubtator import PASSAGE, citations
from ..records import Notes, Record
from ..tables.row_streams import NumberedRows, as_row
from .input_options import InputOptions
from .input_rows import PAIR_KINDS, from_rows

logger = logging.getLogger(__name__)

Lines = Iterable[tuple[int, str]]

_OPENS_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|"|$))')


def from_lines(lines: Lines, name: str, kind: str, options: InputOptions) -> Iterator[Record]:
    """Without a format, the first line that is not blank decides it."""
    form = options.format
    if form is None:
        form, lines = _recognised(iter(lines), name)
    if form == "jsonl":
        yield from from_rows(_json_rows(lines, name), name, kind, options, cells_may_be_empty=False)
        return
    refuse_columns(options, name)
    if form == "pubtator":
        yield from _from_pubtator(lines, name, kind)
        return
    for number, line in lines:
        if options.format is None and (line.lstrip().startswith('{"') or PASSAGE.fullmatch(line)):
            found = "JSON" if line.lstrip().startswith("{") else "PubTator"
            problem = f"is {found}, but the first line was not. Remove what stands before it, or add --format text."
            raise InputError.at(name, number, problem)
        yield _from_text(line, name, number, kind)


def refuse_columns(options: InputOptions, name: str) -> None:
    if options.text_column or options.text_pair_column or options.id_column:
        problem = "is not read as a table, so no column can be named. If it is one, give its path and --format csv."
        raise InputError.at(name, None, problem)


def _recognised(lines: Iterator[tuple[int, str]], name: str) -> tuple[str, Lines]:
    """The format, and all the lines again."""
    blank_lines = 0
    for number, line in lines:
        if line.strip():
            if is_header(line):
                problem = "is a table's header. Give the table as a file, or add --format text."
                raise InputError.at(name, number, problem)
            form = "jsonl" if _OPENS_JSON.match(line) else "pubtator" if PASSAGE.fullmatch(line) else "text"
            return form, chain(enumerate(repeat("", blank_lines), 1), [(number, line)], lines)
        blank_lines += 1
    return "text", enumerate(repeat("", blank_lines), 1)


def _from_text(line: str, name: str, number: int, kind: str) -> Record:
    if kind == "relation":
        if line.strip():
            problem = "this model finds relations between given entities, so it needs JSON Lines or PubTator."
            raise InputError.at(name, number, f"{problem} An entity model's output will do.")
        return {"text": line, "entities": []}
    if kind not in PAIR_KINDS:
        return {"text": line}
    sentences = line.split("\t") if line.strip() else ["", ""]
    if len(sentences) != 2:
        problem = f"this model needs two texts with one tab between them, but the line has {len(sentences) - 1} tabs."
        raise InputError.at(name, number, f'{problem} JSON Lines work too: {{"text": "…", "text_pair": "…"}}.')
    return {"text": sentences[0], "text_pair": sentences[1]}


def _json_rows(lines: Lines, name: str) -> NumberedRows:
    for index, (number, line) in enumerate((number, line) for number, line in lines if line.strip()):
        try:
            refuse_document(line, name, number)
            yield number, as_row(parse_object(line, name, number))
        except InputError as error:
            if index:
                raise
            raise InputError(f"{error} For plain text, add --format text.") from error


def _from_pubtator(lines: Lines, name: str, kind: str) -> Iterator[Record]:
    """Only a relation model is given the file's mentions. No model is given its relations."""
    if kind in PAIR_KINDS:
        raise InputError.at(name, None, "is PubTator, which holds no pairs of texts. Give a table or JSON Lines.")
    notes = Notes()
    for citation in citations(lines, name):
        record: Record = {"id": citation.id, "text": citation.text, "title_length": citation.title_length}
        notes["annotations in the input that the output leaves out"] += len(citation.links)
        if kind == "relation":
            record["entities"] = citation.record("ner", notes)["entities"]
        else:
            notes["annotations in the input that the output leaves out"] += len(citation.mentions)
        yield record
    for note, count in (+notes).items():
        logger.warning("%s: %s: %s", name, note, f"{count:,}")
