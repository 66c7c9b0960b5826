"""One cell's value as a text, a label, a score or a list, however its file spells those."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeGuard

from ..errors import InputError, StrPath
from ..files.json import require_storable

MAX_LIST_LENGTH = 5_000_000  # Python's parser takes hundreds of bytes a character
# What NumPy's printing adds to Python's and leaves out, as in `[array(['a'], dtype=object)\n 'b' 'c']`.
_NUMPY = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?P<cut>\s\.\.\.(?=,?\s))|,\s*+dtype=[^)]*+"""
    r"""|\b(?:array|list|np\.\w++)(?=\()|(?P<gap>(?<=['"\w.)\]}])\s++(?=['"\w(\[{-]))"""
)


def is_blank(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())  # NaN differs from itself


def as_text(value: object, file: StrPath, line: int | None) -> str:
    """A list of words is joined by spaces."""
    if (words := as_list(value)) is not None and all(isinstance(word, str) for word in words):
        return " ".join(map(str, words))
    if isinstance(value, list | dict):
        raise InputError.at(file, line, f"expected a text, but found {str(value)[:60]}.")
    return str(value)


def as_label(value: object, file: StrPath, line: int | None) -> str:
    """The numbers `1` and `1.0` and the text `"1"` are one label, and so are `true` and a spreadsheet's `TRUE`."""
    if isinstance(value, list | dict) or is_blank(value):
        raise InputError.at(file, line, f"expected a label, but found {repr(value)[:60]}.")
    label = unicodedata.normalize("NFC", str(value).strip())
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
        if "..." in cell and any(part["cut"] for part in _NUMPY.finditer(cell)) and as_list(cell):
            problem = "a list has `...` for its middle, as NumPy prints a long one. Save the data as Parquet or JSON."
            raise InputError.at(file, line, problem)


def _spells_list(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith(("[", "{'")) and value[0] + value[-1] in ("[]", "{}")


def _from_python(cell: str) -> object:
    """Python itself would join `'a' 'b'` into one text."""
    return ast.literal_eval(_NUMPY.sub(lambda part: part["text"] or "," * bool(part["gap"]), cell))


def as_list(value: object) -> list[object] | None:
    """A list, whether it is one, is written out in a CSV cell, or is stored column by column. Otherwise None."""
    if _spells_list(value):
        parsers: tuple[Callable[[str], object], ...] = (json.loads, _from_python)
        for parse in parsers:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return as_list(parse(value))
    if isinstance(value, dict) and all(isinstance(column, list) for column in value.values()):
        with suppress(ValueError):
            return [dict(zip(value, item, strict=True)) for item in zip(*value.values(), strict=True)]
    return value if isinstance(value, list) else None
