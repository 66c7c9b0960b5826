"""PubMed's XML and PMC's JATS: an article's id, its title, its abstracts and the paragraphs of its body."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ..files.xml import iter_events
from ..records.sections import ABSTRACT, BODY, TITLE, End, Paragraph
from .base import Opening, Source

# Not running text, wherever they stand. A `sub-article` is a review, a reply or a translation.
_LEFT_OUT = frozenset(
    {"table-wrap", "table-wrap-group", "table", "array", "fig", "fig-group", "media", "graphic", "inline-graphic"}
    | {"disp-formula", "tex-math", "annotation"}
    | {"supplementary-material", "fn", "fn-group", "ref-list", "sub-article", "response"}
)
_BLOCKS = frozenset({"p", "break", "title", "label", "list-item", "term", "def"})
_ID_TYPES = ("pmcid", "pmc", "pmid", "doi", "publisher-id")

Open = dict[str, Element]  # the elements around one, by name; of several, the outermost


@dataclass(frozen=True)
class Layout:
    """Where a format keeps things. `section` names that of a paragraph, or gives None if it is not the article's."""

    roots: set[str]
    articles: set[str]
    paragraphs: set[str]
    section: Callable[[Element, Open], tuple[str, str] | None]
    id: str
    id_parents: set[str]

    def recognises(self, opening: Opening) -> bool:
        return opening.root in self.roots

    def read(self, source: Source) -> Iterator[Paragraph | End]:
        """Memory holds one paragraph, and the elements that are open around it."""
        left_out = _LEFT_OUT | {"body"} if source.abstracts_only else _LEFT_OUT
        ids: dict[str, str] = {}
        for name, element, parents in self._elements(source):
            around = {_name(parent): parent for parent in reversed(parents)}
            if not left_out.isdisjoint(around):
                continue
            if name in self.articles:
                yield End(_best_id(ids, str(source.file)))
                ids = {}
            elif not parents or not (text := _text(element)):
                continue
            elif name == self.id:
                if _name(parents[-1]) in self.id_parents:
                    ids.setdefault(element.get("pub-id-type", "pmid" if name == "PMID" else ""), text)
            elif name == "title":
                parents[-1].set("title", text)
            elif section := self.section(element, around):
                yield Paragraph(text, *section)

    def _elements(self, source: Source) -> Iterator[tuple[str, Element, list[Element]]]:
        """Each whole paragraph, heading and id, and each article's end, with the elements around it."""
        wholes = {*self.paragraphs, self.id, "title"}
        parents: list[Element] = []
        whole: Element | None = None

        def is_outside(element: Element) -> bool:
            return whole is None or element is whole

        for event, element in iter_events(source.file, frees=is_outside):
            if not is_outside(element):
                continue
            name = _name(element)
            if event == "start":
                parents.append(element)
                whole = element if name in wholes else None
                continue
            parents.pop()
            if whole is not None or name in self.articles:
                whole = None
                yield name, element, parents
            if parents:
                parents[-1].remove(element)


def _jats_section(paragraph: Element, around: Open) -> tuple[str, str] | None:
    if "title-group" in around:
        return TITLE, ""
    if _name(paragraph) != "p":  # the title of a work that is cited
        return None
    if "abstract" in around:
        return ABSTRACT, ""
    if "body" not in around:
        return None
    headings = around["sec"].attrib if "sec" in around else {}
    return headings.get("title") or headings.get("sec-type") or BODY, headings.get("sec-type", "")


def _pubmed_section(paragraph: Element, around: Open) -> tuple[str, str] | None:
    if around.keys().isdisjoint(("Article", "BookDocument")):
        return None
    return (TITLE, "") if _name(paragraph) == "ArticleTitle" else (ABSTRACT, paragraph.get("Label", ""))


JATS = Layout(
    roots={"article", "pmc-articleset"},
    articles={"article"},
    paragraphs={"article-title", "subtitle", "p"},
    section=_jats_section,
    id="article-id",
    id_parents={"article-meta"},
)
PUBMED = Layout(
    roots={"PubmedArticleSet", "PubmedBookArticleSet", "PubmedArticle", "PubmedBookArticle"},
    articles={"PubmedArticle", "PubmedBookArticle"},
    paragraphs={"ArticleTitle", "AbstractText"},
    section=_pubmed_section,
    id="PMID",
    id_parents={"MedlineCitation", "BookDocument"},
)


def _best_id(ids: dict[str, str], file: str) -> str:
    """PMC's older files write `PMC` before the number in their names alone."""
    best = next((ids[kind] for kind in _ID_TYPES if kind in ids), "")
    return f"PMC{best}" if best.isdecimal() and re.search(rf"PMC{best}(?!\d)[^/]*$", file) else best


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element) -> str:
    pieces = [" "]
    _add_inline(element, pieces)
    return " ".join("".join(pieces).split())


def _add_inline(element: Element, pieces: list[str]) -> None:
    """A paragraph's text through its markup, without the tables and figures that it nests. No piece is empty."""
    pieces += filter(None, [element.text])
    for child in element:
        name = _name(child)
        gap = " " if name in _LEFT_OUT or name in _BLOCKS else ""
        if _is_raised_citation(child):
            gap = " " if (child.tail or "")[:1].isalnum() else ""
        elif name not in _LEFT_OUT:
            # A citation that only a style sheet raises would become part of the word before it.
            pieces += " " if gap or (_is_citation(child) and pieces[-1][-1].isalpha()) else ""
            _add_inline(child, pieces)
        pieces += filter(None, [gap + (child.tail or "")])


def _is_citation(element: Element) -> bool:
    return _name(element) == "xref" and element.get("ref-type") in ("bibr", "ref", "fn")


def _is_raised_citation(element: Element) -> bool:
    """The mark in `asthma¹²`, whichever of its two elements is the outer one."""
    if _name(element) == "sup":
        return any(map(_is_citation, element))
    return _is_citation(element) and not (element.text or "").strip() and any(_name(e) == "sup" for e in element)
