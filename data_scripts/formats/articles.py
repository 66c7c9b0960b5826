"""PubMed's XML and PMC's JATS: an article's title, its abstracts and the paragraphs of its body."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ..files.xml import iter_events
from .base import END, Opening, Source

# Not running text, wherever they stand. A `sub-article` is a review, a reply or a translation.
_LEFT_OUT = frozenset(
    {"table-wrap", "table-wrap-group", "table", "array", "fig", "fig-group", "media", "graphic", "inline-graphic"}
    | {"disp-formula", "tex-math", "annotation"}
    | {"supplementary-material", "fn", "fn-group", "ref-list", "sub-article", "response"}
)
_BLOCKS = frozenset({"p", "break", "title", "label", "list-item", "term", "def"})


@dataclass(frozen=True)
class Layout:
    """A paragraph is an element named in `paragraphs`, below one named in `sections`."""

    roots: set[str]
    articles: set[str]
    sections: set[str]
    paragraphs: set[str]

    def recognises(self, opening: Opening) -> bool:
        return opening.root in self.roots

    def read(self, source: Source) -> Iterator[str]:
        """Memory holds one paragraph, and the elements that are open around it."""
        left_out = _LEFT_OUT | {"body"} if source.abstracts_only else _LEFT_OUT
        around: list[Element] = []
        paragraph: Element | None = None
        has_text = False

        def is_outside_paragraph(element: Element) -> bool:
            return paragraph is None or element is paragraph

        for event, element in iter_events(source.file, frees=is_outside_paragraph):
            if paragraph is not None and element is not paragraph:
                continue
            name = _name(element.tag)
            if event == "start":
                around.append(element)
                paragraph = element if name in self.paragraphs else None
                continue
            around.pop()
            if paragraph is not None:
                names, paragraph = {_name(parent.tag) for parent in around}, None
                if names & self.sections and not names & left_out and (text := "".join(_inline(element)).strip()):
                    has_text = True
                    yield text
            elif name in self.articles:
                if source.tally and not has_text:
                    source.tally.skipped["articles without text"] += 1
                has_text = False
                yield END
            if around:
                around[-1].remove(element)


JATS = Layout({"article", "pmc-articleset"}, {"article"}, {"title-group", "abstract", "body"}, {"article-title", "p"})
PUBMED = Layout(
    roots={"PubmedArticleSet", "PubmedArticle"},
    articles={"PubmedArticle", "PubmedBookArticle"},
    sections={"Article", "BookDocument"},
    paragraphs={"ArticleTitle", "AbstractText"},
)


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _inline(element: Element) -> Iterator[str]:
    """A paragraph's text through its markup, without the tables and figures that it nests."""
    yield element.text or ""
    for child in element:
        name = _name(child.tag)
        gap = " " if name in _LEFT_OUT or name in _BLOCKS else ""
        yield gap
        if name not in _LEFT_OUT:
            yield from _inline(child)
        yield gap + (child.tail or "")
