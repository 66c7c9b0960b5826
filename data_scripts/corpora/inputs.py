"""Open `predict`'s input, whatever it is, as a stream of records."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..files.members import holds_files, members
from ..files.paths import as_id, exists
from ..files.text import read_lines, read_standard_input, read_text
from ..formats.detection import is_side_file, suffix_of, unlabelled_format_of
from ..records import Record
from ..tables.delimited import read_table
from ..tables.row_streams import parquet_rows, table_rows
from .input_lines import from_lines, refuse_columns
from .input_options import InputOptions
from .input_rows import PAIR_KINDS, USUAL_IDS, from_rows, text_names

logger = logging.getLogger(__name__)

STANDARD_INPUT = "-"


def check_input(given: str, options: InputOptions) -> None:
    """Refuse what can be refused before the model is loaded."""
    path = Path(given).expanduser()
    if given == STANDARD_INPUT:
        if options.format in ("csv", "parquet", "note"):
            raise InputError(f"--format {options.format} cannot be piped in. Give a file.")
    elif not exists(path):
        raise InputError(
            f"{given} does not exist. Give a file, or pipe text in: `echo TEXT | graftbert predict MODEL`."
        )
    elif holds_files(path):
        if options.format not in (None, "note"):
            raise InputError.at(path, None, f"holds files, which are read as notes, not as {options.format}.")
    elif options.format is None and unlabelled_format_of(path) in ("xml", "other"):
        formats = "text, JSON Lines, CSV, TSV, Parquet or PubTator"
        raise InputError.at(path, None, f"is not {formats}. Convert it, or add --format text if it is plain text.")


def read_records(given: str, kind: str, options: InputOptions) -> Iterator[Record]:
    """What a model of this `kind` is given, in the input's order: `text`, its `id` if it has one, and so on."""
    is_empty = True
    for record in _records(given, kind, options):
        is_empty = False
        yield record
    if is_empty:
        logger.warning("The input holds no text, so there is no result.")


def _records(given: str, kind: str, options: InputOptions) -> Iterator[Record]:
    if given == STANDARD_INPUT:
        return from_lines(read_standard_input(), "standard input", kind, options)
    path = Path(given).expanduser()
    if holds_files(path) or options.format == "note":
        return _notes(path, kind, options)
    if options.format is None:
        found = {"table": "csv", "parquet": "parquet", "pubtator": "pubtator"}.get(unlabelled_format_of(path))
        options = replace(options, format="jsonl" if suffix_of(path) in (".jsonl", ".ndjson") else found)
    if options.format == "parquet":
        return from_rows(parquet_rows(path), given, kind, options)
    if options.format == "csv":
        return _table(path, kind, options)
    return from_lines(read_lines(path), given, kind, options)


def _table(path: Path, kind: str, options: InputOptions) -> Iterator[Record]:
    given = [name for name in (options.text_column, options.text_pair_column, options.id_column) if name]
    usual = [name for names in text_names(kind).values() for name in names]
    known = [name for name in (*given, *usual, *USUAL_IDS) if not name.isdecimal()]
    table = read_table(path, known_columns=known)
    if kind in PAIR_KINDS and not (given or table.has_header) and (table.delimiter, table.width) == ("\t", 2):
        return from_lines(read_lines(path), str(path), kind, InputOptions(format="text"))
    return from_rows(table_rows(table, known), str(path), kind, options)


def _notes(path: Path, kind: str, options: InputOptions) -> Iterator[Record]:
    """Each `.txt` file is one text, with its line ends as they are. Its id is its path below `path`, less `.txt`."""
    if kind in (*PAIR_KINDS, "relation"):
        needs = "given entities" if kind == "relation" else "pairs of texts"
        raise InputError.at(path, None, f"is read as notes, but this model needs {needs}. Give a table or JSON Lines.")
    refuse_columns(options, str(path))
    if not holds_files(path):
        yield {"id": _id(path.name), "text": read_text(path)}
        return
    read = skipped = 0
    for file in members(path):
        if suffix_of(file) == ".txt" and not is_side_file(file):
            read += 1
            yield {"id": _id(Path(file.name).relative_to(path).as_posix()), "text": read_text(file)}
        else:
            skipped += 1
    if not read:
        raise InputError.at(path, None, "holds no .txt note. Give any other file by its own path.")
    if skipped:
        logger.warning("%s: files skipped, being read-mes or not .txt: %s", path, f"{skipped:,}")


def _id(name: str) -> str:
    end = name.lower().rfind(".txt")
    return as_id(name[:end] if end > 0 else name)
