"""One JSON value at a time, with errors that name the line."""

import json
import re
from os import PathLike
from typing import Any

from ..errors import InputError
from .limits import MAX_NESTING

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_MARK = re.compile(r'\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f][\da-f]{2})|\\.|["\[\]{}]', re.IGNORECASE)
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}


def parse_object(line: str, path: str | PathLike[str], number: int) -> dict[str, Any]:
    return as_object(parse_json(line, path, number), path, number)


def as_object(item: Any, path: str | PathLike[str], number: int) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise InputError.at(path, number, f'expected an object such as {{"text": ...}}, not {str(item)[:40]!r}.')
    return item


def parse_json(text: str, path: str | PathLike[str], first_line: int) -> Any:
    require_storable(text, path, first_line)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, at column {error.colno}). Write one whole object a line."
        raise InputError.at(path, first_line + error.lineno - 1, problem) from error
    except ValueError as error:
        raise InputError.at(path, first_line, f"the JSON cannot be read ({error}).") from error


def require_storable(text: str, path: str | PathLike[str], first_line: int) -> None:
    """Half a surrogate pair and deep nesting both parse, and then break whatever prints or stores the value."""
    if not _SURROGATE.search(text) and text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth, is_quoted = 0, False
    for mark in _MARK.finditer(text):
        is_quoted ^= mark[0] == '"'
        depth += 0 if is_quoted else _STEPS.get(mark[0], 0)
        if mark["half"] or depth > MAX_NESTING:
            if mark["half"]:
                problem = f"{mark[0]} is half a surrogate pair, such as an emoji cut in two. Remove it."
            else:
                problem = f"it nests deeper than the limit of {MAX_NESTING} levels. Flatten it."
            line, column = text.count("\n", 0, mark.start()), mark.start() - text.rfind("\n", 0, mark.start())
            raise InputError.at(path, first_line + line, f"the JSON cannot be read at column {column}: {problem}")


def refuse_document(line: str, path: str | PathLike[str], number: int) -> None:
    """An array, or an object spread over lines, cannot be streamed. `line` is the file's first."""
    if line.strip() == "{" or line.lstrip().startswith("["):
        problem = "this is one JSON document, not one object a line. Convert it, as with `jq -c '.[]'`."
        raise InputError.at(path, number, problem)
