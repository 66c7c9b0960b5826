"""Records from the rows of a table, a Parquet file or JSON Lines."""

import logging
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..records import NO_RELATION, Record
from ..tables.cells import as_list, is_blank, require_readable_lists
from ..tables.columns import ID_NAMES, NAMES
from ..tables.row_streams import NumberedRows, Row, listing, named_column, usual_column
from .input_options import InputOptions

logger = logging.getLogger(__name__)

PAIR_KINDS = ("similarity", "nli")
USUAL_IDS = ("id", "note_id", "row_id", *ID_NAMES[1:])


def text_names(kind: str) -> dict[str, list[str]]:
    """The usual names of `text` and, where the model takes it, `text_pair`."""
    return {role: names.split() for role, names in NAMES[kind].items() if role != "label"}


def from_rows(
    rows: NumberedRows, name: str, kind: str, options: InputOptions, *, cells_may_be_empty: bool = True
) -> Iterator[Record]:
    """The first row decides which columns are read."""
    columns: dict[str, str] = {}
    for number, row in rows:
        if kind == "relation":
            require_readable_lists(map(row.get, ("entities", "relations")), name, number)
        try:
            columns = columns or _columns(row, name, kind, options)
            identifier = row.get(columns.get("id") or next((key for key in USUAL_IDS if key in row), "id"))
            record: Record = {} if is_blank(identifier) else {"id": identifier}
            for role in ("text", "text_pair") if kind in PAIR_KINDS else ("text",):
                text = row.get(columns[role])
                if not isinstance(text, str) and not (text is None and cells_may_be_empty):
                    raise ValueError(f'"{columns[role]}" is missing, or is not a string.')
                record[role] = text or ""
            if kind == "relation":
                record |= _arguments(row, record["text"], cells_may_be_empty=cells_may_be_empty)
        except ValueError as error:
            raise InputError.at(name, number, str(error)) from error
        yield record


def _columns(row: Row, name: str, kind: str, options: InputOptions) -> dict[str, str]:
    columns = {}
    for role in (*text_names(kind), "id"):
        if (given := getattr(options, f"{role}_column")) is not None:
            if (column := named_column(row, given)) is None:
                raise ValueError(f"has no column {given!r} for --{role}_column. {listing(row)}")
            columns[role] = column
    for role, names in text_names(kind).items():
        if role not in columns:
            free = [name for name in names if name not in columns.values()] or names
            columns[role] = usual_column(row, free, f"--{role}_column")
    if columns["text"] == columns.get("text_pair"):
        raise ValueError("the two texts must be in different columns.")
    if "id" not in columns:
        ids = [name for name in USUAL_IDS if name in row][:1] or [name for name in row if name.endswith("_id")]
        if len(ids) == 1:
            columns["id"] = ids[0]
        elif row.keys() - {*columns.values(), "entities", "relations", "pairs_listed"}:
            logger.info("%s: no column is clearly the id, so none is passed on. Name one with --id_column.", name)
    return columns


def _arguments(row: Row, text: str, *, cells_may_be_empty: bool) -> Record:
    is_empty = cells_may_be_empty and "entities" in row and is_blank(row["entities"])
    given = [] if is_empty else as_list(row.get("entities"))
    if given is None or not all(isinstance(entity, dict) for entity in given):
        example = '[{"start": 0, "end": 7, "label": "DRUG"}, …]'
        raise ValueError(f'"entities" is missing, or is not a list of objects such as {example}.')
    entities = [_entity(entity, index, text) for index, entity in enumerate(given)]
    if str(row.get("pairs_listed")).lower() not in ("true", "1"):
        return {"entities": entities}
    return {"entities": entities, "pairs_listed": True, "relations": _pairs(as_list(row.get("relations")), len(given))}


def _entity(given: Record, index: int, text: str) -> Record:
    """`entity_group` and `word` are what an entity model writes, so its output can be piped in."""
    start, end, label = given.get("start"), given.get("end"), given.get("label") or given.get("entity_group")
    if not (type(start) is type(end) is int and 0 <= start < end <= len(text) and isinstance(label, str)):
        raise ValueError(
            f"entity {index} needs a label, and a start and an end within the text's {len(text)} characters."
        )
    covered, word = text[start:end], given.get("word")
    if covered.isspace() or (isinstance(word, str) and _letters(word) != _letters(covered)):
        raise ValueError(f"the offsets of entity {index} give {covered!r}, not {word or 'a word'!r}. Mend them.")
    return {**given, "label": label}


def _letters(text: str) -> str:
    """An uncased tokenizer reports a word in lower case, with its own spacing."""
    return "".join(text.split()).casefold()


def _pairs(given: list[Any] | None, count: int) -> list[Record]:
    def is_pair(item: Any) -> bool:
        return isinstance(item, dict) and all(
            type(item.get(k)) is int and 0 <= item[k] < count for k in ("head", "tail")
        )

    if given is None or not all(map(is_pair, given)):
        raise ValueError('with "pairs_listed", each of "relations" needs a "head" and a "tail" that index "entities".')
    return [{"head": item["head"], "tail": item["tail"], "label": NO_RELATION} for item in given]
