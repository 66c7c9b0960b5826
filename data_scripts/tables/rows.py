"""Rows under named columns, whether they come from CSV, TSV, JSON, Parquet or a `Dataset`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files.json import as_object, parse_json, parse_object
from ..files.limits import MAX_BYTES, require_table
from ..files.parquet import parquet_errors
from ..files.text import read_lines, read_text
from ..formats.detection import format_of
from .delimited import normalise, read_table

if TYPE_CHECKING:
    from datasets import Dataset


@dataclass
class Rows:
    """`cells` holds each row's line and values. Without a header, `columns` are the numbers from 1."""

    source: Path | str
    columns: list[str]
    cells: list[tuple[int, list[Any]]]
    has_header: bool = True

    def values(self, column: int) -> list[Any]:
        return [row[column] for _, row in self.cells]


def read_rows(path: Path, known_columns: Collection[str]) -> Rows:
    form = format_of(path)
    if form == "parquet":
        return dataset_rows(_parquet(path), path)
    if form == "json":
        objects = list(_json_objects(path))
        keys: dict[str, Any] = {}
        filled = 0
        for count, (line, item) in enumerate(objects, 1):
            keys |= item
            filled += len(item)
            require_table(path, line, columns=len(keys), missing_cells=count * len(keys) - filled)
        return Rows(path, [*map(normalise, keys)], [(line, [item.get(key) for key in keys]) for line, item in objects])
    table = read_table(path, known_columns=known_columns)
    columns = list(table.columns) or [str(number + 1) for number in range(table.width)]
    return Rows(path, columns, list(table), table.has_header)


def dataset_rows(dataset: "Dataset", source: Path | str) -> Rows:
    """Class numbers become their names."""
    features = dataset.features
    cells = [
        (number, [_named(row[key], feature) for key, feature in features.items()])
        for number, row in enumerate(dataset.with_format(None), 1)
    ]
    return Rows(source, [*map(normalise, features)], cells)


def _named(value: Any, feature: Any) -> Any:
    if isinstance(value, int) and hasattr(feature, "names"):
        return feature.names[value] if value >= 0 else None
    if isinstance(value, list):
        return [_named(item, getattr(feature, "feature", None)) for item in value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: _named(item, feature[key]) for key, item in value.items()}
    return value


def _parquet(path: Path) -> "Dataset":
    from datasets import Dataset
    from pyarrow import parquet

    with parquet_errors(path):
        table = parquet.read_table(path)
        table.validate(full=True)  # text that is not UTF-8 would fail only when a row is asked for
        return Dataset(table)


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """An object a line, or one array of objects, whose items are numbered in place of lines."""
    first = next(line.strip() for _, line in read_lines(path) if line.strip())
    if first.startswith("["):
        items = enumerate(parse_json(read_text(path, longest=MAX_BYTES), path, 1), 1)
        return ((number, as_object(item, path, number)) for number, item in items)
    return ((number, parse_object(line, path, number)) for number, line in read_lines(path) if line.strip())
