"""One cell's value as a text, a label, a score or a list, however its file spells those."""

import ast
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.json import require_storable
from .delimited import parse_number

MAX_LIST_LENGTH = 5_000_000  # Python's parser takes hundreds of bytes a character


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN differs from itself


def as_text(value: Any, file: Path | str, line: int | None) -> str:
    """A list of words is joined by spaces."""
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    if isinstance(value, list | dict):
        raise InputError.at(file, line, f"expected a text, but found {str(value)[:60]}.")
    return str(value)


def as_label(value: Any, file: Path | str, line: int | None) -> str:
    """`1`, `1.0` and `"1"` are one label, and so are `true` and a spreadsheet's `TRUE`."""
    if isinstance(value, list | dict) or is_blank(value):
        raise InputError.at(file, line, f"expected a label, but found {repr(value)[:60]}.")
    label = str(value).strip()
    if label.lower() in ("true", "false"):
        return label.lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else label


def as_score(value: Any, file: Path | str, line: int | None) -> float:
    """No similarity scale reaches the thousands, so a comma is decimal."""
    return parse_number(str(value), file, line, decimal_comma=True)


def require_readable_lists(cells: Iterable[Any], file: Path | str, line: int) -> None:
    """Check the cells that `as_list` would parse, while their place is known."""
    for cell in filter(_spells_list, cells):
        if len(cell) > MAX_LIST_LENGTH:
            problem = f"a list written in a cell exceeds {MAX_LIST_LENGTH:,} characters. Split the row."
            raise InputError.at(file, line, problem)
        require_storable(cell, file, line)


def _spells_list(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("[") and value.endswith("]")


def as_list(value: Any) -> list[Any] | None:
    """A list, whether it is one, is written out in a CSV cell, or is stored column by column. Otherwise None."""
    if _spells_list(value):
        parsers: tuple[Callable[[str], Any], ...] = (json.loads, ast.literal_eval)
        for parse in parsers:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(value))
    if isinstance(value, dict) and all(isinstance(column, list) for column in value.values()):
        with suppress(ValueError):
            return [dict(zip(value, item, strict=True)) for item in zip(*value.values(), strict=True)]
    return value if isinstance(value, list) else None
