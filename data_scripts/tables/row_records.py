"""Rows to records, for every kind of task."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..options import DataOptions
from ..records import NO_RELATION, Notes, Record
from ..records.standoff import Document
from ..records.tags import Word, tagged_records
from ..tasks.splits import GROUP
from .cells import as_label, as_list, as_score, as_text, is_blank, require_readable_lists
from .columns import NAMES, Roles, find_roles, known_columns, position
from .delimited import normalise
from .row_annotations import MASK, listed_links, listed_mentions, pair_in
from .rows import Rows, read_rows

NEGATIVE_LABELS = (NO_RELATION, "false", "ddi_false", "no_relation")
_INSIDE_WORD = re.compile("(?<=[A-Za-z])[A-Za-z]")
_FLAGS = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}


def read_table_records(path: Path, kind: str, notes: Notes, options: DataOptions | None = None) -> Iterator[Record]:
    options = options or DataOptions()
    return row_records(read_rows(path, known_columns(kind, options)), kind, notes, options)


def row_records(rows: Rows, kind: str, notes: Notes, options: DataOptions) -> Iterator[Record]:
    if not rows.cells:
        return
    for line, cells in rows.cells:
        require_readable_lists(cells, rows.source, line)
    if kind == "classification" and "," in (options.label_column or ""):
        rows, options = _gathered_flags(rows, options)
    shape = "tagged" if kind == "ner" and _is_tagged(rows, options) else kind
    roles = find_roles(rows, shape, options)
    if not rows.has_header:
        _refuse_unknown_header(rows, roles["label"], kind, options)
    # Where labels come in lists, an empty cell is an empty list, not a missing label.
    has_lists = any(as_list(cell) is not None for cell in rows.values(roles["label"]))
    listed = kind == "ner" or bool(options.label_separator) or has_lists
    usable = []
    for line, cells in rows.cells:
        if any(is_blank(cells[roles[role]]) or cells[roles[role]] == [] for role in NAMES[shape] if role != "label"):
            notes["rows without text left out"] += 1
        elif not listed and (is_blank(label := cells[roles["label"]]) or (kind == "nli" and label == "-")):
            notes["rows without a label left out"] += 1
        else:
            usable.append((line, cells))

    reader = _RowReader(rows, roles, options, notes, listed)
    records = reader.tagged(usable) if shape == "tagged" else (getattr(reader, kind)(*row) for row in usable)
    for (line, cells), record in zip(usable, records, strict=True):
        record.pop("id", None)  # a document made from a row has an empty one
        if "id" in roles and not is_blank(cells[roles["id"]]):
            record["id"] = str(cells[roles["id"]]).strip()
        if "group" in roles:
            if is_blank(group := cells[roles["group"]]):
                raise InputError.at(rows.source, line, f"the group column {options.group_column!r} is empty here.")
            record[GROUP] = as_label(group, rows.source, line)
        elif kind == "relation" and MASK.search(record["text"]) and record.get("id", "").count(".") >= 2:
            record[GROUP] = record["id"].rsplit(".", 2)[0]  # BLUE's ids are DOCUMENT.SENTENCE.PAIR or DOCUMENT.T1.T2
        yield record


class _RowReader:
    """A method for each kind of task."""

    def __init__(self, rows: Rows, roles: Roles, options: DataOptions, notes: Notes, listed: bool) -> None:
        self.file, self.columns = rows.source, rows.columns
        self.roles, self.options, self.notes, self.listed = roles, options, notes, listed
        self.negatives = NEGATIVE_LABELS if options.negative_label is None else (normalise(options.negative_label),)

    def classification(self, line: int, cells: list[Any]) -> Record:
        cell = cells[self.roles["label"]]
        record: Record = {"text": self._text(line, cells).strip()}
        if not self.listed:
            return record | {"label": as_label(cell, self.file, line)}
        if (parts := as_list(cell)) is None:
            separator = self.options.label_separator
            parts = cell.split(separator) if separator and isinstance(cell, str) else [cell]
        return record | {"labels": sorted({as_label(part, self.file, line) for part in parts if not is_blank(part)})}

    def nli(self, line: int, cells: list[Any]) -> Record:
        return self._pair(line, cells) | {"label": as_label(cells[self.roles["label"]], self.file, line)}

    def similarity(self, line: int, cells: list[Any]) -> Record:
        return self._pair(line, cells) | {"score": as_score(cells[self.roles["label"]], self.file, line)}

    def ner(self, line: int, cells: list[Any]) -> Record:
        return self._document(line, cells, cells[self.roles["label"]]).record("ner", self.notes)

    def relation(self, line: int, cells: list[Any]) -> Record:
        row, cell = dict(zip(self.columns, cells, strict=True)), cells[self.roles["label"]]
        if self.listed:
            document = self._document(line, cells, row.get("entities"))
            links = listed_links(cell, self.file, line)
            document.links = [replace(link, label=self._relation_label(link.label)) for link in links]
            has_negatives = any(link.label == NO_RELATION for link in document.links)
            document.pairs_listed = _FLAGS.get(str(row.get("pairs_listed")).lower(), has_negatives)
            return document.record("relation", self.notes)
        text, entities = pair_in(self._text(line, cells), row, self.file, line)
        relation = {"head": 0, "tail": 1, "label": self._relation_label(as_label(cell, self.file, line))}
        return {"text": text, "entities": entities, "relations": [relation], "pairs_listed": True}

    def tagged(self, rows: list[tuple[int, list[Any]]]) -> Iterator[Record]:
        documents = []
        for line, cells in rows:
            words, tags = (self._sequence(cells[self.roles[role]]) for role in ("text", "label"))
            if len(words) != len(tags):
                raise InputError.at(self.file, line, f"has {len(words)} words but {len(tags)} tags. Give one a word.")
            if not any(words):
                raise InputError.at(self.file, line, "has only blank words. Remove the row.")
            documents.append([[Word(word, tag, line) for word, tag in zip(words, tags, strict=True)]])
        return tagged_records(documents, self.file, self.notes)

    def _sequence(self, cell: Any) -> list[str]:
        items = as_list(cell)
        return str(cell or "").split() if items is None else [str(item).strip() for item in items]

    def _text(self, line: int, cells: list[Any], role: str = "text") -> str:
        return as_text(cells[self.roles[role]], self.file, line)

    def _pair(self, line: int, cells: list[Any]) -> Record:
        return {role: self._text(line, cells, role).strip() for role in ("text", "text_pair")}

    def _document(self, line: int, cells: list[Any], entities: Any) -> Document:
        if isinstance(cells[self.roles["text"]], list):
            raise InputError.at(self.file, line, "offsets count characters, so the text cannot be a list of words.")
        text, mentions = self._text(line, cells), listed_mentions(entities, self.file, line)
        # Without the entity's text to check them against, this is the only sign of shifted offsets.
        self.notes["entities that start or end inside a word"] += sum(
            any(_INSIDE_WORD.match(text, at) for at in mention.spans[0]) for mention in mentions if not mention.quoted
        )
        return Document(self.file, "", text, mentions)

    def _relation_label(self, label: str) -> str:
        return NO_RELATION if normalise(label) in self.negatives else label


def _is_tagged(rows: Rows, options: DataOptions) -> bool:
    """Whether the labels are a tag for each word, rather than entities with offsets."""
    if options.label_column is None:
        has_words = any(name in rows.columns for name in NAMES["tagged"]["text"].split())
        return has_words and not {"entities", "spans"} & set(rows.columns)
    cells = rows.values(position(rows, options.label_column, "--label_column"))
    first: list[Any] = next(
        (as_list(cell) or [cell] for cell in cells if not is_blank(cell) and as_list(cell) != []), [{}]
    )
    return not isinstance(first[0], dict | list | tuple)


def _gathered_flags(rows: Rows, options: DataOptions) -> tuple[Rows, DataOptions]:
    """Turn a column of 0 and 1 for each label into one more column, which lists a row's labels."""
    names = [name.strip() for name in (options.label_column or "").split(",")]
    columns = {name: position(rows, name, "--label_column") for name in names}
    gathered = []
    for line, cells in rows.cells:
        flags = {name: "0" if is_blank(cells[at]) else str(cells[at]).lower() for name, at in columns.items()}
        if odd := [name for name, flag in flags.items() if flag not in _FLAGS]:
            raise InputError.at(rows.source, line, f"column {odd[0]!r} holds {flags[odd[0]]!r}, not 0 or 1.")
        gathered.append((line, [*cells, [name for name, flag in flags.items() if _FLAGS[flag]]]))
    rows = replace(rows, columns=[*rows.columns, "flagged_labels"], cells=gathered)
    return rows, replace(options, label_column="flagged_labels", label_separator=",")


def _refuse_unknown_header(rows: Rows, column: int, kind: str, options: DataOptions) -> None:
    """A header in unknown words would pass for a record. It shows as a first label that no other row has."""
    labelled = [(line, cells[column], cells) for line, cells in rows.cells if cells[column]]
    if len(labelled) < 2:
        return
    (line, first, cells), separator = labelled[0], options.label_separator or "\n"
    if kind == "similarity":
        is_odd = first[0].isalpha()
    else:
        later = {part for _, cell, _ in labelled[1:] for part in cell.split(separator)}
        is_odd = later.isdisjoint(first.split(separator))
    if is_odd and not any(map(MASK.search, cells)) and kind != "ner":
        problem = f"no other row has the label {first!r}, so this may be a header."
        fix = "If it is, name its columns with --text_column and --label_column. If not, add a header."
        raise InputError.at(rows.source, line, f"{problem} {fix}")
