"""The user's own ontology in rows: a table of concepts or terms, a list of edges or triples, or both."""

import logging
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..errors import InputError
from ..files.paths import suffix_of
from ..formats.base import MAIN, Format, Source
from ..records.edges import Choice, categorise_by_ancestors, connect, relation_name
from ..records.ontology import ALL_RELATIONS, IS_A, UNSTATED_LICENCE, Concept, Ontology, Triple, source_name
from ..tables.cells import as_text, is_blank
from ..tables.columns import Columns
from ..tables.delimited import read_table
from ..tables.rows import gathered

logger = logging.getLogger(__name__)

ID = ("id", "concept_id", "term_id", "class_id", "identifier", "code", "cui")
NAME = ("name", "preferred_name", "preferred_label", "preferred_term", "concept_name", "label", "term", "concept")
SYNONYMS = ("synonym", "synonyms", "alias", "aliases", "term", "terms", "alt_label", "alt_labels", "abbreviation")
PARENTS = ("parent_id", "parent_ids", "parent", "parents", "parent_code", "parent_name", "is_a", "broader")
CATEGORIES = ("category", "categories", "semantic_type", "semantic_types", "type")
HEAD = ("child", "child_id", "head", "head_id", "subject", "subject_id", "source", "source_id", "from")
TAIL = ("tail", "tail_id", "object", "object_id", "target", "target_id", "to", *PARENTS)
RELATION = ("relation", "relationship", "predicate", "rel", "relation_type", "edge_type", "type", "label")
KNOWN_COLUMNS = {*ID, *NAME, *SYNONYMS, *PARENTS, *CATEGORIES, *HEAD, *TAIL, *RELATION} - {IS_A}  # also a value
SHAPES = (
    "A table needs a header row such as `id,name,synonyms,parents`, `id,term`, `child,parent` or "
    "`head,relation,tail`, with cells separated by commas, semicolons or tabs."
)


class Sheet:
    """A table's rows as texts. Accents are in one encoding, since cells refer to each other by their spelling."""

    def __init__(self, path: Path, form: Format, most_rows: int | None = None) -> None:
        assert form.rows
        self.path = path
        self._rows = gathered(islice(form.rows(Source(path, known_columns=KNOWN_COLUMNS)), most_rows), path)
        if not self._rows:
            raise InputError.at(path, None, "there are no rows below the header.")
        self.columns, self.has_header = self._rows[0].columns, self._rows[0].has_header
        self.find = Columns(path, self._rows[0]).find

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        for line, _, cells in self._rows:
            yield line, [unicodedata.normalize("NFC", self._text(cell, line)) for cell in cells]

    def _text(self, cell: object, line: int) -> str:
        """JSON and Parquet have real lists. Each item gets a bar, so that a semicolon in it separates nothing."""
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, list):
            return "".join(f"{self._text(item, line)}|" for item in cell)
        return "" if is_blank(cell) else as_text(cell, self.path, line)

    def lists_concepts(self) -> bool:
        columns = set(self.columns)
        has_both_ends = columns.intersection(HEAD) and columns.intersection(TAIL)
        return bool(columns.intersection(NAME) and (columns.intersection(ID) or not has_both_ends))


def is_sheet(path: Path) -> bool:
    """Whether a file that lies in a folder is meant as a table."""
    table = read_table(path, known_columns=KNOWN_COLUMNS)
    return suffix_of(path) in (".csv", ".tsv") or (table.has_header and table.width > 1 and path.suffix != ".md")


def role_of(path: Path, form: Format) -> str:
    return MAIN if Sheet(path, form, most_rows=1).lists_concepts() else "edges"


def read_spreadsheets(files: Sequence[tuple[Path, Format]], relations: Choice) -> Ontology:
    tables = [Sheet(path, form) for path, form in files]
    ontology = Ontology(source_name(files[0][0]), "table", UNSTATED_LICENCE, False, [path.name for path, _ in files])
    parents = [pair for table in tables if table.lists_concepts() for pair in _read_concepts(table, ontology)]
    references = _References(ontology)
    triples = [(child, IS_A, parent) for child, cell in parents for parent in references.resolve_all(cell)]
    triples += (edge for table in tables if not table.lists_concepts() for edge in _edges(table, references))
    if not ontology.concepts:
        _name_nodes_by_id(triples, ontology)
    if relations.is_default and triples and all(relation != IS_A for _, relation, _ in triples):
        logger.warning("%s has no %s edges, so all its relations are used.", ontology.name, IS_A)
        relations = Choice([ALL_RELATIONS])
    connect(ontology, triples, relations)
    if not any(concept.categories for concept in ontology.concepts.values()):
        categorise_by_ancestors(ontology)
    return ontology


def _name_nodes_by_id(triples: Sequence[Triple], ontology: Ontology) -> None:
    ontology.concepts = {node: Concept(node, node) for head, _, tail in triples for node in (head, tail)}
    first_spelling: dict[str, str] = {}
    if twins := [node for node in ontology.concepts if first_spelling.setdefault(node.casefold(), node) != node]:
        logger.warning("%s: these differ from others only in case, and stay apart: %s.", ontology.name, twins[:5])


class _References:
    """Finds the concept that a cell means: by its id, or else by a name that only one concept has."""

    def __init__(self, ontology: Ontology) -> None:
        self.ids = ontology.concepts
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for concept in self.ids.values():
            self.by_name[concept.name.casefold()].append(concept.id)

    def resolve(self, cell: str) -> str:
        for spelling in (cell, cell.removesuffix(".0"), f"{cell}.0"):  # pandas may write whole numbers as floats
            if spelling in self.ids:
                return spelling
        named = self.by_name.get(cell.casefold(), [])
        return named[0] if len(named) == 1 else cell

    def resolve_all(self, cell: str) -> Iterator[str]:
        """Commas and spaces separate too, where that reading finds concepts and the plain one does not."""
        for item in [cell] if self.resolve(cell) in self.ids else _items(cell):
            plain = [self.resolve(item)]
            by_comma = [self.resolve(part.strip()) for part in item.split(",") if part.strip()]
            if any(found in self.ids for found in plain):
                yield from plain
            elif any(found in self.ids for found in by_comma):
                yield from by_comma
            else:
                yield from item.split() if all(part in self.ids for part in item.split()) else plain


def _read_concepts(table: Sheet, ontology: Ontology) -> Iterator[tuple[str, str]]:
    """Add the table's concepts, merging the rows of one id. Yields each `(id, cell of parents)`."""
    name_at = table.find(*NAME)
    assert name_at is not None
    id_at = name_at if (found := table.find(*ID)) is None else found
    synonyms_at, parents_at, categories_at = (
        [i for i, name in enumerate(table.columns) if re.sub(r"_?(\d{1,9}|_s)$", "", name) in names and i != name_at]
        for names in (SYNONYMS, PARENTS, CATEGORIES)
    )
    _report_unused(table, {id_at, name_at, *synonyms_at, *parents_at, *categories_at})
    separators: set[str] = set()
    terms: dict[str, list[str]] = defaultdict(list)
    categories: dict[str, list[str]] = defaultdict(list)
    for line, cells in table:
        separators.update(mark for i in synonyms_at for mark in ",;|\n" if mark in cells[i])
        identifier, name = cells[id_at], " ".join(cells[name_at].split())
        if not identifier:
            raise InputError.at(
                table.path, line, f"the {table.columns[id_at]} is empty. Fill it in, or remove the row."
            )
        if not name and identifier not in ontology.concepts:
            raise InputError.at(table.path, line, f"{identifier!r} has no name. Fill it in, or remove the row.")
        concept = ontology.concepts.setdefault(identifier, Concept(identifier, name))
        terms[concept.id] += [name, *(item for i in synonyms_at for item in _items(cells[i]))]
        categories[concept.id] += (sys.intern(item) for i in categories_at for item in _items(cells[i]))
        yield from ((concept.id, cells[i]) for i in parents_at if cells[i])
    ontology.add_terms(terms)
    ontology.add_categories(categories)
    if separators == {","}:
        logger.warning("%s: a comma is read as part of a synonym. Separate synonyms with `|` or `;`.", table.path)


def _edges(table: Sheet, references: _References) -> Iterator[Triple]:
    head_at, relation_at, tail_at = _edge_columns(table, references)
    lists_parents = table.has_header and table.columns[tail_at] in PARENTS
    for line, cells in table:
        relation = IS_A if relation_at is None else relation_name(cells[relation_at])
        if not cells[head_at] or (cells[tail_at] and not relation):
            raise InputError.at(table.path, line, "the edge has an empty cell. Fill it in, or remove the row.")
        head, tail = (" ".join(cells[i].split()) for i in (head_at, tail_at))
        if tail and lists_parents:
            yield from ((references.resolve(head), relation, parent) for parent in references.resolve_all(tail))
        elif tail:  # a root has none
            yield references.resolve(head), relation, references.resolve(tail)


def _edge_columns(table: Sheet, references: _References) -> tuple[int, int | None, int]:
    if table.has_header:
        head_at, relation_at, tail_at = table.find(*HEAD, *ID), table.find(*RELATION), table.find(*TAIL)
        if head_at is None or tail_at is None:
            raise InputError.at(table.path, None, f"found the columns {list(table.columns)}. {SHAPES}")
        _report_unused(table, {head_at, relation_at, tail_at})
        return head_at, relation_at, tail_at
    # Without a header, only known ids at both ends tell an edge list from a list of terms.
    line, cells = next(iter(table))
    if len(cells) not in (2, 3) or not (cells[0] in references.ids and cells[-1] in references.ids):
        raise InputError.at(table.path, line, f"found {str(cells)[:120]} where a header should be. {SHAPES}")
    return 0, 1 if len(cells) == 3 else None, len(cells) - 1


def _items(cell: str) -> list[str]:
    """Bars or line breaks separate items, or else semicolons. Commas do not: `Acid, Acetic` is one term."""
    items = re.split(r"[|\n]" if "|" in cell else r"[;\n]", cell)
    return [" ".join(item.split()) for item in items if item.strip()]


def _report_unused(table: Sheet, used: set[int | None]) -> None:
    if unused := [column for i, column in enumerate(table.columns) if column and i not in used]:
        logger.warning("%s: these columns are not used: %s.", table.path, ", ".join(unused))
