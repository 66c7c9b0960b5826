"""Rows one at a time, from files of any size. A row maps its columns' `normalise`d names to values."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any

from ..files.parquet import measured_batches, parquet_errors
from .delimited import Table, normalise

Row = dict[str, Any]
NumberedRows = Iterator[tuple[int, Row]]

_normalised = lru_cache(maxsize=1024)(normalise)


def as_row(item: Mapping[str, Any]) -> Row:
    """Of `text` and `Text` side by side, the one that is spelt plainly wins."""
    return {_normalised(key): item.get(_normalised(key), value) for key, value in item.items()}


def table_rows(table: Table, used_columns: Collection[str]) -> NumberedRows:
    """A column without a name of its own goes by its number, from 1."""
    for name in used_columns:
        table.find(name)  # refuses a name that stands twice
    given = table.columns or ("",) * table.width
    uses = Counter(given)
    names = [name if name and uses[name] == 1 else str(number) for number, name in enumerate(given, 1)]
    return ((line, dict(zip(names, cells, strict=True))) for line, cells in table)


def parquet_rows(path: str | PathLike[str]) -> NumberedRows:
    slices = (batch.slice(at, 64) for batch, _ in measured_batches(path) for at in range(0, len(batch), 64))
    with parquet_errors(path):
        yield from enumerate((as_row(row) for rows in slices for row in rows.to_pylist()), 1)


def named_column(row: Row, name: str) -> str | None:
    """The column that an option gives by its name, or by its number from 1."""
    if normalise(name) in row:
        return normalise(name)
    return list(row)[int(name) - 1] if name.isdecimal() and 1 <= int(name) <= len(row) else None


def usual_column(row: Row, names: Sequence[str], option: str) -> str:
    """The first of `names` wins over the others. Two of the others together are ambiguous."""
    found = [name for name in names if name in row]
    if not found:
        raise ValueError(f"has no column {names[0]!r}. {listing(row)} Name the right one with {option}.")
    if len(found) > 1 and found[0] != names[0]:
        raise ValueError(f"{found[0]!r} and {found[1]!r} could both be the {names[0]}. Name one with {option}.")
    return found[0]


def listing(row: Row) -> str:
    if all(map(str.isdecimal, row)):
        starts = ", ".join(f"{number} {str(cell)[:25]!r}" for number, cell in list(row.items())[:12])
        return f"No header was recognised; the columns start: {starts}."
    return f"The columns are: {', '.join(row)}."
