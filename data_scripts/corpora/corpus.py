"""Stream the paragraphs of `--corpus`: plain text, JSON Lines, PubMed XML or PMC's JATS."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ..downloads import digest_of, file_digest
from ..errors import InputError
from ..formats.archives import files_in
from ..formats.text import read_lines
from ..formats.xml import iter_elements, root_tag
from .options import CorpusOptions

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_NOT_PROSE = {".csv", ".tsv", ".parquet", ".pdf", ".html", ".docx", ".xlsx"}
_PARAGRAPH_TAGS = {"p", "ArticleTitle", "AbstractText"}
_FLOATS = {"table-wrap", "fig", "disp-formula", "ref-list", "front-stub", "journal-meta", "permissions", "back"}
_XML_RECORDS = {"article": "article", "pmc-articleset": "article", "PubmedArticleSet": "Article"}


class Corpus:
    """Files, folders and archives, read anew on each pass. A wrong path or format is refused at once."""

    def __init__(self, paths: Paths, options: CorpusOptions | None = None) -> None:
        self.options = options or CorpusOptions()
        self.skipped: Counter[str] = Counter()
        self.files: list[Path] = []
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            if not (files := files_in(path)):
                raise InputError.at(path, None, "holds no file. Give --corpus a file of text, or a folder of them.")
            self.files += files
        for file in self.files:
            if _suffix(file) in _NOT_PROSE:
                raise InputError.at(
                    file,
                    None,
                    "is not read as a corpus. Give plain text, JSON Lines, PubMed XML or JATS, and only those.",
                )

    @property
    def sources(self) -> list[dict[str, Any]]:
        return [{"name": "the user's own text", "licence": "unknown", "restricted": False, "public": False}]

    def digest(self) -> str:
        return digest_of([str(asdict(self.options)), *map(file_digest, self.files)])

    def __iter__(self) -> Iterator[str]:
        return (paragraph for document in self.documents() for paragraph in document.split("\n"))

    def documents(self) -> Iterator[str]:
        is_empty = True
        for file in self.files:
            if document := "\n".join(filter(str.strip, _paragraphs(file))):
                is_empty = False
                yield document
        if is_empty:
            raise InputError.at(self.files[0], None, "the corpus holds no text. Check --corpus.")


def _suffix(file: Path) -> str:
    return next((s for s in map(str.lower, reversed(file.suffixes)) if s not in (".gz", ".bz2", ".xz")), "")


def _paragraphs(file: Path) -> Iterable[str]:
    opening = next((line.lstrip() for _, line in read_lines(file) if line.strip()), "")
    if _suffix(file) in (".xml", ".nxml") or opening.startswith("<?xml"):
        if (root := root_tag(file)) not in _XML_RECORDS:
            raise InputError.at(file, None, f"is XML with the root <{root}>, which is neither PubMed's nor JATS.")
        return (text for record in iter_elements(file, _XML_RECORDS[root]) for text in _prose(record))
    if _suffix(file) in (".jsonl", ".json") or opening.startswith('{"'):
        return (_text_field(file, number, line) for number, line in read_lines(file) if line.strip())
    return (line for _, line in read_lines(file))


def _text_field(file: Path, number: int, line: str) -> str:
    try:
        text = {name.lower(): value for name, value in json.loads(line).items()}["text"]
        return text.encode().decode()
    except (ValueError, KeyError, AttributeError) as error:
        raise InputError.at(file, number, 'expected one JSON object a line, as in {"text": "…"}.') from error


def _prose(element: Element) -> Iterator[str]:
    if element.tag in _PARAGRAPH_TAGS:
        yield " ".join(_inline(element).split())
    elif element.tag not in _FLOATS:
        for child in element:
            yield from _prose(child)


def _inline(element: Element) -> str:
    """A paragraph's text through its markup, without the tables and figures that it nests."""
    parts = ((" " if child.tag in _FLOATS else _inline(child)) + (child.tail or "") for child in element)
    return (" " if element.tag == "p" else "") + (element.text or "") + "".join(parts)
