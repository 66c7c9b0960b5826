"""Corpora in rows, a document each: JSON Lines, CSV, TSV, Parquet and `datasets`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from os import PathLike
from typing import Any

from ..errors import InputError
from ..files.json import parse_object, refuse_document
from ..files.members import Member
from ..tables.cells import is_blank
from ..tables.columns import ID_NAMES, NAMES
from ..tables.delimited import read_table
from ..tables.row_streams import NumberedRows, Row, as_row, listing, named_column, table_rows, usual_column
from .lines import is_sound, whole_lines
from .mimic import is_marked_as_error, mimic_origin, note_paragraphs
from .options import CorpusOptions
from .origins import OWN_TEXT, Origin
from .paragraphs import END, unwrapped
from .tally import Tally

TEXT_NAMES = NAMES["classification"]["text"].split()
OPENING_ROWS = 10


def json_rows(file: Member, tally: Tally) -> NumberedRows:
    filled_lines = ((number, line.rstrip()) for number, line in enumerate(whole_lines(file, tally), 1) if line.strip())
    for index, (number, line) in enumerate(filled_lines):
        if index == 0:
            refuse_document(line, file, number)
        try:
            yield number, as_row(parse_object(line, file, number))
        except InputError as error:
            tally.skip("lines of broken JSON", error)


def csv_rows(file: Member, options: CorpusOptions, tally: Tally) -> NumberedRows:
    given = options.corpus_column.split(",") if options.corpus_column else []
    used = [name for name in (*given, *TEXT_NAMES) if not name.isdecimal()]
    read = partial(whole_lines, tally=tally)
    return table_rows(read_table(file, known_columns=[*used, *ID_NAMES, "subject_id"], read=read), used)


def read_rows(
    rows: NumberedRows, source: str | PathLike[str], options: CorpusOptions, tally: Tally, origin: Origin = OWN_TEXT
) -> tuple[Origin, Iterator[str]]:
    """The first rows tell which columns hold the text, and whether it is MIMIC's. In JSON, some may lack a key."""
    if not (opening := list(islice(rows, OPENING_ROWS))):
        return origin, iter(())
    sample = {name: value for _, row in opening for name, value in row.items()}
    try:
        columns = _text_columns(sample, options)
    except ValueError as error:
        raise InputError.at(source, None, str(error)) from error
    mimic = mimic_origin(sample)

    def paragraphs() -> Iterator[str]:
        for number, row in chain(opening, rows):
            if mimic and is_marked_as_error(row):
                tally.skipped["notes marked ISERROR"] += 1
                continue
            lines = _lines(row, columns, source, number, tally)
            if mimic:
                yield from note_paragraphs(lines, tally)
            else:
                yield from filter(str.strip, unwrapped(lines) if options.unwrap_lines else lines)
            yield END

    return mimic or origin, paragraphs()


def _text_columns(row: Row, options: CorpusOptions) -> list[str]:
    if options.corpus_column is None or (mimic_origin(row) and "text" in row):
        return [usual_column(row, TEXT_NAMES, "--corpus_column")]
    columns = []
    for name in options.corpus_column.split(","):
        if (column := named_column(row, name.strip())) is None:
            raise ValueError(f"has no column {name!r} for --corpus_column. {listing(row)}")
        columns.append(column)
    return columns


def _lines(row: Row, columns: list[str], source: str | PathLike[str], number: int, tally: Tally) -> list[str]:
    """A list in a cell is taken for paragraphs."""
    cells = (row.get(column) for column in columns)
    values: Iterator[Any] = chain.from_iterable(cell if isinstance(cell, list) else [cell] for cell in cells)
    texts = [value for value in values if not is_blank(value)]
    if not texts or not all(isinstance(text, str) for text in texts):
        found = f"holds {str(texts[0])[:40]}, which is no text" if texts else "is missing or empty"
        tally.skip("rows without text", InputError.at(source, number, f"{columns[0]!r} {found}."))
        return []
    return [line for line in "\n\n".join(texts).splitlines() if is_sound(line, source, number, tally)]
