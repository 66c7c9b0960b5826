"""Open `predict`'s input, whatever it is, as a stream of records."""

import io
import logging
import sys
from collections.abc import Iterator
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import cast

from ..errors import InputError, StrPath
from ..files.archives import files_in, holds_files, members
from ..files.paths import as_id, exists, is_side_file, suffix_of
from ..files.text import decoded_lines, read_text
from ..formats import BY_NAME, UnknownFormat, format_of
from ..formats.base import END, Format, Opening, Source
from ..formats.pubtator import PASSAGE
from ..records import PAIR_KINDS, Record, extras
from ..records.standoff import Document
from ..tables.delimited import read_table
from ..tables.rows import Row
from .input_rows import from_rows, known_columns
from .options import InputOptions

logger = logging.getLogger(__name__)

STANDARD_INPUT = "-"
_AS_TEXT = "If it is plain text, add --format text."


def check_input(given: str, options: InputOptions) -> None:
    """Refuse what can be refused before the model is loaded."""
    path = Path(given).expanduser()
    if given == STANDARD_INPUT:
        if options.format not in (None, "text") and not _can_be_piped(BY_NAME.get(options.format or "")):
            raise InputError(f"--format {options.format} cannot be piped in. Give a file.")
    elif not exists(path):
        hint = "Give a file, or pipe text in: `echo TEXT | graftbert predict MODEL`."
        raise InputError(f"{given} does not exist. {hint}")
    elif not holds_files(path):
        _format(Opening(path), options)
    elif options.format not in (None, "note"):
        raise InputError.at(path, None, f"holds files, which are read by their own formats, not as {options.format}.")


def read_records(given: str, kind: str, options: InputOptions) -> Iterator[Record]:
    """What a model of this `kind` is given, in the input's order: `text`, its `id` if it has one, and so on."""
    path = Path(given).expanduser()
    if given == STANDARD_INPUT:
        records = _piped(kind, options)
    elif holds_files(path):
        records = _collection(path, kind, options)
    elif options.format == "note":
        records = _note(path, path.name, kind, options)
    else:
        records = _file(Source(path), _format(Opening(path), options), kind, options)
    if (first := next(records, None)) is None:
        logger.warning("The input holds no text, so there is no result.")
    else:
        yield from chain([first], records)


def _can_be_piped(form: Format | None) -> bool:
    return form is not None and form.can_be_piped


def _format(opening: Opening, options: InputOptions) -> Format | None:
    try:
        return BY_NAME.get(options.format) if options.format else format_of(opening, "text")
    except UnknownFormat as error:
        raise InputError(f"{error} {_AS_TEXT}") from error


def _piped(kind: str, options: InputOptions) -> Iterator[Record]:
    """The first line that is not blank decides the format, so that a line typed is a line answered."""
    name = "standard input"
    lines = decoded_lines(cast(io.BufferedReader, sys.stdin.buffer), name)
    blanks, first = 0, ""
    if options.format is None:
        while (first := next(lines, "")).isspace():
            blanks += 1
        lines = chain(repeat("\n", blanks), filter(None, [first]), lines)
    form = _format(Opening(name, first), options)
    if form and not form.can_be_piped:
        raise InputError.at(name, blanks + 1, f"starts {form.title}, which must be given as a file. {_AS_TEXT}")
    return _file(Source(name, piped=lines), form, kind, options)


def _collection(path: Path, kind: str, options: InputOptions) -> Iterator[Record]:
    """The `.txt` notes of a folder or an archive. Where it has none that the model can take, its other files."""
    read = skipped = 0
    if options.format == "note" or kind not in (*PAIR_KINDS, "relation"):
        for file in members(path):
            if is_note := suffix_of(file) == ".txt" and not is_side_file(file):
                yield from _note(file, Path(file.name).relative_to(path).as_posix(), kind, options)
            read, skipped = read + is_note, skipped + (not is_note)
    if not read and options.format is None:
        skipped = 0
        for other in files_in(path) if kind == "relation" else members(path):  # brat needs a file's neighbour
            if form := _format_among_others(other):
                yield from _file(Source(other), form, kind, options)
            read, skipped = read + bool(form), skipped + (not form)
    if not read:
        needs = "given entities" if kind == "relation" else "pairs of texts" if kind in PAIR_KINDS else "texts"
        raise InputError.at(path, None, f"holds no file that this model can take: it needs {needs}.")
    if skipped:
        logger.warning("%s: files skipped, being read-mes or in other formats: %s", path, f"{skipped:,}")


def _format_among_others(file: StrPath) -> Format | None:
    try:
        return None if is_side_file(file) else format_of(Opening(file), "text")
    except UnknownFormat:
        return None


def _note(file: StrPath, name: str, kind: str, options: InputOptions) -> Iterator[Record]:
    """The file is one text, with its line ends as they are. Its id is its `name`, less `.txt`."""
    _require_plain_texts(file, "read as a note", kind)
    _refuse_columns(file, options)
    end = name.lower().rfind(".txt")
    yield {"id": as_id(name[:end] if end > 0 else name), "text": read_text(file)}


def _file(source: Source, form: Format | None, kind: str, options: InputOptions) -> Iterator[Record]:
    source.known_columns = known_columns(kind, options)
    if form is BY_NAME["csv"] and kind in PAIR_KINDS and not _names_columns(options):
        table = read_table(source.file, known_columns=source.known_columns)
        if (table.delimiter, table.width, table.has_header) == ("\t", 2, False):
            return _from_text(source, kind, is_asked_for=True)
    if form and form.rows:  # in JSON a missing text is a mistake, where a table has empty cells
        rows = _hinted(form.rows(source)) if form.name == "jsonl" else form.rows(source)
        return from_rows(rows, source.file, kind, options, cells_may_be_empty=form.name != "jsonl")
    _refuse_columns(source.file, options)
    if form and form.documents:
        if kind in PAIR_KINDS:
            problem = f"is {form.title}, which holds no pairs of texts. Give a table or JSON Lines."
            raise InputError.at(source.file, None, problem)
        source.kind = "ner" if kind == "relation" else ""
        return _from_documents(form.documents(source), source)
    if form and form.paragraphs:
        _require_plain_texts(source.file, form.title, kind)
        runs = groupby(form.paragraphs(source), key=lambda paragraph: paragraph != END)
        return ({"text": "\n".join(" ".join(text.split()) for text in run)} for is_text, run in runs if is_text)
    return _from_text(source, kind, is_asked_for=options.format is not None)


def _hinted(rows: Iterator[Row]) -> Iterator[Row]:
    """A text may start as JSON does."""
    try:
        yield from islice(rows, 1)
    except InputError as error:
        raise InputError(f"{error} {_AS_TEXT}") from error
    yield from rows


def _from_documents(documents: Iterator[Document], source: Source) -> Iterator[Record]:
    """Only a relation model is given the file's mentions. No model is given its relations."""
    for document in documents:
        record = document.record("ner", source.notes) if source.kind else Record(text=document.text)
        if document.id:
            record["id"] = document.id
        if document.title_length is not None:
            extras(record)["title_length"] = document.title_length
        left_out = len(document.links) + (0 if source.kind else len(document.mentions))
        source.notes["annotations in the input that the output leaves out"] += left_out
        yield record
    for note, count in (+source.notes).items():
        logger.warning("%s: %s: %s", source.file, note, f"{count:,}")


def _from_text(source: Source, kind: str, *, is_asked_for: bool) -> Iterator[Record]:
    """A text, or a pair of them, for each line."""
    for number, line in source.lines():
        if not is_asked_for and (line.lstrip().startswith('{"') or PASSAGE.fullmatch(line)):
            found = "JSON" if line.lstrip().startswith("{") else "PubTator"
            problem = f"is {found}, but the first line was not. Remove what stands before it, or add --format text."
            raise InputError.at(source.file, number, problem)
        if kind == "relation" and line.strip():
            problem = "this model finds relations between given entities, so it needs JSON Lines or PubTator."
            raise InputError.at(source.file, number, f"{problem} An entity model's output will do.")
        if kind not in PAIR_KINDS:
            yield {"text": line, "entities": []} if kind == "relation" else {"text": line}
        elif len(texts := line.split("\t") if line.strip() else ["", ""]) == 2:
            yield {"text": texts[0], "text_pair": texts[1]}
        else:
            problem = f"this model needs two texts with one tab between them, but the line has {len(texts) - 1} tabs."
            fix = 'JSON Lines work too: {"text": "…", "text_pair": "…"}.'
            raise InputError.at(source.file, number, f"{problem} {fix}")


def _require_plain_texts(file: StrPath, what: str, kind: str) -> None:
    if kind in (*PAIR_KINDS, "relation"):
        needs = "given entities" if kind == "relation" else "pairs of texts"
        raise InputError.at(file, None, f"is {what}, but this model needs {needs}. Give a table or JSON Lines.")


def _names_columns(options: InputOptions) -> bool:
    return bool(options.text_column or options.text_pair_column or options.id_column)


def _refuse_columns(file: StrPath, options: InputOptions) -> None:
    if _names_columns(options):
        problem = "is not read as a table, so no column can be named. If it is one, give its path and --format csv."
        raise InputError.at(file, None, problem)
