"""One JSON value at a time, with errors that name the line."""

import json
from os import PathLike
from typing import Any

from ..errors import InputError


def parse_object(line: str, path: str | PathLike[str], number: int) -> dict[str, Any]:
    return as_object(parse_json(line, path, number), path, number)


def as_object(item: Any, path: str | PathLike[str], number: int) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise InputError.at(path, number, f'expected an object such as {{"text": ...}}, not {str(item)[:40]!r}.')
    return item


def parse_json(text: str, path: str | PathLike[str], first_line: int) -> Any:
    try:
        value = json.loads(text)
        if "\\ud" in text.lower():  # half a surrogate pair parses, but cannot be stored
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, at column {error.colno}). Write one whole object a line."
        raise InputError.at(path, first_line + error.lineno - 1, problem) from error
    except UnicodeError as error:
        problem = "the JSON cannot be read: it holds half a surrogate pair, such as an emoji cut in two. Remove it."
        raise InputError.at(path, first_line, problem) from error
    except (ValueError, RecursionError) as error:
        raise InputError.at(path, first_line, f"the JSON cannot be read ({error}).") from error
    return value


def refuse_document(line: str, path: str | PathLike[str], number: int) -> None:
    """An array, or an object spread over lines, cannot be streamed. `line` is the file's first."""
    if line.strip() == "{" or line.lstrip().startswith("["):
        problem = "this is one JSON document, not one object a line. Convert it, as with `jq -c '.[]'`."
        raise InputError.at(path, number, problem)
