"""One cell's value as a text, a label, a score or a list, however its file spells those."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeGuard

from ..errors import InputError, StrPath
from ..files.json import require_storable

MAX_LIST_LENGTH = 5_000_000  # Python's parser takes hundreds of bytes a character


def is_blank(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN differs from itself


def as_text(value: object, file: StrPath, line: int | None) -> str:
    """A list of words is joined by spaces."""
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    if isinstance(value, list | dict):
        raise InputError.at(file, line, f"expected a text, but found {str(value)[:60]}.")
    return str(value)


def as_label(value: object, file: StrPath, line: int | None) -> str:
    """`1`, `1.0` and `"1"` are one label, and so are `true` and a spreadsheet's `TRUE`."""
    if isinstance(value, list | dict) or is_blank(value):
        raise InputError.at(file, line, f"expected a label, but found {repr(value)[:60]}.")
    label = str(value).strip()
    if label.lower() in ("true", "false"):
        return label.lower()
    return str(int(value)) if isinstance(value, float) and value.is_integer() else label


def as_words(value: object) -> list[str]:
    """A list of words or tags, or a text that separates them by spaces."""
    items = as_list(value)
    return str(value or "").split() if items is None else [str(item).strip() for item in items]


def as_score(value: object, file: StrPath, line: int | None) -> float:
    """Read `3.5` or `3,5`. No similarity scale reaches the thousands, so a comma is decimal."""
    text = str(value).strip().replace("−", "-")
    if not re.fullmatch(r"[-+]?(\d++[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text):
        raise InputError.at(file, line, f"expected a number such as 3.5, found {str(value)!r}.")
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise InputError.at(file, line, f"the number {str(value)!r} is too large.")
    return number


def require_readable_lists(cells: Iterable[object], file: StrPath, line: int) -> None:
    """Check the cells that `as_list` would parse, while their place is known."""
    for cell in filter(_spells_list, cells):
        if len(cell) > MAX_LIST_LENGTH:
            problem = f"a list written in a cell exceeds {MAX_LIST_LENGTH:,} characters. Split the row."
            raise InputError.at(file, line, problem)
        require_storable(cell, file, line)


def _spells_list(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith("[") and value.endswith("]")


def as_list(value: object) -> list[object] | None:
    """A list, whether it is one, is written out in a CSV cell, or is stored column by column. Otherwise None."""
    if _spells_list(value):
        parsers: tuple[Callable[[str], Iterable[object]], ...] = (json.loads, ast.literal_eval)
        for parse in parsers:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(value))
    if isinstance(value, dict) and all(isinstance(column, list) for column in value.values()):
        with suppress(ValueError):
            return [dict(zip(value, item, strict=True)) for item in zip(*value.values(), strict=True)]
    return value if isinstance(value, list) else None
