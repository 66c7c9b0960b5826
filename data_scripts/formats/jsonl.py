"""JSON Lines, or one array of objects, whose items are numbered in place of lines."""

import re
from collections.abc import Iterator
from itertools import chain

from ..errors import InputError
from ..files.json import parse_json
from ..files.limits import MAX_BYTES
from ..files.text import MAX_ARRAY_LENGTH, joined
from ..tables.rows import Row
from .base import Opening, Source

_START = re.compile(r"""\{\s*("|'|\}|$)|\[\s*(\{|\]?$)""")


def recognises(opening: Opening) -> bool:
    return bool(_START.match(opening.lines[0]))


def read(source: Source) -> Iterator[Row]:
    file, lines = source.file, enumerate(source.whole_lines(), 1)
    start, first = next(((number, line) for number, line in lines if line.strip()), (1, ""))
    if first.strip() == "{":
        problem = "this is one JSON document, not one object a line. Convert it, as with `jq -c '.[]'`."
        raise InputError.at(file, start, problem)
    if first.lstrip().startswith("["):
        longest = MAX_BYTES if source.kind else MAX_ARRAY_LENGTH  # labelled data is held whole in any case
        items = parse_json(joined(chain([first], (line for _, line in lines)), file, longest), file, start)
        assert isinstance(items, list)
        yield from (_row(item, source, number) for number, item in enumerate(items, 1))
        return
    for number, line in chain([(start, first)], lines):
        try:
            if line := line.rstrip():
                yield _row(parse_json(line, file, number), source, number)
        except InputError as error:
            if source.tally is None:
                raise
            source.tally.skip("lines of broken JSON", error)


def _row(item: object, source: Source, number: int) -> Row:
    if not isinstance(item, dict):
        problem = f'expected an object such as {{"text": ...}}, not {str(item)[:40]!r}.'
        raise InputError.at(source.file, number, problem)
    return Row.of(number, item)
