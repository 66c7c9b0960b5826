"""PubTator: `ID|t|title` and `ID|a|abstract`, then a tab-separated line for each mention and each relation."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files.text import read_lines
from ..records import Notes, Record
from ..records.concept_relations import concept_ids, link_mentions
from ..records.standoff import Document, Link, Mention, parse_offset

PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)


@dataclass
class Citation(Document):
    """The text is the title, a space and the abstract."""

    title_length: int = 0


def read_pubtator(path: Path, kind: str, notes: Notes) -> Iterator[Record]:
    seen: dict[str, Record] = {}
    for document in citations(read_lines(path), path):
        if kind == "relation":
            document.links = link_mentions(document, document.links, notes)
        record = document.record(kind, notes)
        if seen.get(document.id) == record:
            notes["repeated documents left out"] += 1
        else:
            seen[document.id] = record
            yield record


def citations(lines: Iterable[tuple[int, str]], path: Path | str) -> Iterator[Citation]:
    document = None
    for number, line in lines:
        if not line.strip():
            continue
        if passage := PASSAGE.fullmatch(line):
            identifier, part, text = passage[1].strip(), passage[2], passage[3].rstrip()
            if part == "a" and document and document.id == identifier:
                document.append(f" {text}" if text else "")
                continue
            if document:
                yield document
            document = Citation(path, identifier, text, title_length=len(text))
            continue
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        if document is None or len(cells) < 4:
            wanted = "`ID|t|title`, `ID|a|abstract`, or tab-separated `ID start end text type`"
            raise InputError.at(path, number, f"expected {wanted}, but found {line[:60]!r}.")
        if cells[0] != document.id:
            raise InputError.at(path, number, f"an annotation of {cells[0]!r} stands under document {document.id!r}.")
        if not (cells[1].lstrip("-").isdecimal() or (cells[2].isdecimal() and len(cells) > 5)):
            document.links.append(Link(cells[2], cells[3], cells[1], line=number))
        elif len(cells) < 5 or not cells[4]:
            raise InputError.at(path, number, "the mention has no type: expected `ID start end text type`.")
        else:
            span = (parse_offset(cells[1], path, number), parse_offset(cells[2], path, number))
            concepts = concept_ids(cells[5]) if len(cells) > 5 else []
            document.mentions.append(Mention(str(number), [span], cells[4], cells[3], concepts, line=number))
    if document:
        yield document
