"""The records that `graftbert predict` reads: lines of text, or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .errors import InputError
from .records import NO_RELATION, Record

_OPENS_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{|"|$))')
_EXAMPLES = {
    "pair": '{"text": "…", "text_pair": "…"}',
    "relation": '{"text": "…", "entities": [{"start": 0, "end": 7, "label": "DRUG"}, …]}',
    "text": '{"text": "…"}',
}


def read_unlabelled(lines: Iterable[tuple[int, str]], name: str, kind: str, format: str | None) -> Iterator[Record]:
    """One record a line. Without a `format`, "text" or "jsonl", the first line that is not blank decides it."""
    needs = {"similarity": "pair", "nli": "pair", "relation": "relation"}.get(kind, "text")
    is_guessed, blank_lines = format is None, 0
    if is_guessed and ".csv" in Path(name.lower()).suffixes:
        raise InputError.at(name, None, "is a table. Give JSON Lines, or add --format text if each line is one text.")
    for number, line in lines:
        if not line.strip() and format != "text":
            blank_lines += 1
            continue
        if format is None:
            format = "jsonl" if _OPENS_JSON.match(line) else "text"
            yield from _blanks(blank_lines if format == "text" else 0, needs)
        if is_guessed and format == "text" and line.lstrip().startswith('{"'):
            problem = "is JSON, but the first line was not. Remove what stands before the JSON, or add --format text."
            raise InputError.at(name, number, problem)
        try:
            yield _from_json(line, needs) if format == "jsonl" else _from_text(line, needs)
        except ValueError as error:
            raise InputError.at(name, number, f"{error} A line of JSON looks like {_EXAMPLES[needs]}.") from error
    if format is None:
        yield from _blanks(blank_lines, needs)


def _blanks(count: int, needs: str) -> list[Record]:
    return [_from_text("", needs) for _ in range(count)]


def _from_text(line: str, needs: str) -> Record:
    if needs == "text":
        return {"text": line}
    if needs == "relation":
        if line.strip():
            raise ValueError("this model finds relations between given entities, so it needs JSON Lines.")
        return {"text": line, "entities": []}
    sentences = line.split("\t") if line.strip() else ["", ""]
    if len(sentences) != 2:
        raise ValueError(
            f"this model needs two texts with one tab between them, but the line has {len(sentences) - 1} tabs."
        )
    return {"text": sentences[0], "text_pair": sentences[1]}


def _from_json(line: str, needs: str) -> Record:
    if line.strip() == "{" or line.lstrip().startswith("["):
        raise ValueError("this is one JSON document, not one object a line. Convert it, or add --format text.")
    try:
        given = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not valid JSON ({error.msg}, column {error.colno}). For plain text, add --format text."
        ) from error
    fields = {name.lower(): value for name, value in given.items()} if isinstance(given, dict) else {}
    record = {"id": fields["id"]} if "id" in fields else {}
    for name in ("text", "text_pair") if needs == "pair" else ("text",):
        if not isinstance(fields.get(name), str):
            raise ValueError(f'"{name}" is missing, or is not a string.')
        if not fields[name].isascii() and any("\ud800" <= character <= "\udfff" for character in fields[name]):
            raise ValueError(f'"{name}" holds half of a surrogate pair, such as an emoji cut in two. Remove it.')
        record[name] = fields[name]
    if needs == "relation":
        record["entities"] = _entities(fields.get("entities"), len(record["text"]))
        if fields.get("pairs_listed"):
            record |= {"pairs_listed": True, "relations": _pairs(fields.get("relations"), len(record["entities"]))}
    return record


def _entities(given: Any, length: int) -> list[Record]:
    if not isinstance(given, list) or not all(isinstance(entity, dict) for entity in given):
        raise ValueError('"entities" is missing, or is not a list of objects.')
    # `entity_group` is what an entity model writes, so its output can be piped in.
    entities = [{**entity, "label": entity.get("label", entity.get("entity_group"))} for entity in given]
    for index, entity in enumerate(entities):
        start, end = entity.get("start"), entity.get("end")
        if not (type(start) is type(end) is int and 0 <= start < end <= length and isinstance(entity["label"], str)):
            raise ValueError(
                f"entity {index} needs a label, and a start and an end within the text's {length} characters."
            )
    return entities


def _pairs(given: Any, count: int) -> list[Record]:
    def is_pair(item: Any) -> bool:
        return isinstance(item, dict) and all(
            type(item.get(k)) is int and 0 <= item[k] < count for k in ("head", "tail")
        )

    if not isinstance(given, list) or not all(map(is_pair, given)):
        raise ValueError('with "pairs_listed", each of "relations" needs a "head" and a "tail" that index "entities".')
    return [{"head": item["head"], "tail": item["tail"], "label": NO_RELATION} for item in given]
