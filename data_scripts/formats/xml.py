"""XML of any size, read safely: no DTD is fetched, and a file that declares entities is refused."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from html.entities import entitydefs
from os import PathLike
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, iterparse
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml import ElementTree as defused

from ..errors import InputError
from .text import open_binary

EARLY_ENDS = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)


def root_tag(path: str | PathLike[str]) -> str:
    """The name of the outermost element. Only the start of the file is read."""
    parser = defused.XMLParser(target=TreeBuilder())
    with open_binary(path) as stream, _explained(path):
        try:
            return next(defused.iterparse(stream, ("start",), parser))[1].tag
        except DefusedXmlException as error:
            problem = "declares an XML entity, which could expand without bound. Write its text out in full."
            raise InputError.at(path, parser.parser.CurrentLineNumber, problem) from error


def iter_elements(path: str | PathLike[str], tags: str | Collection[str]) -> Iterator[Element]:
    """Stream the elements with these tags, each one whole. Memory holds only those that the caller keeps."""
    wanted = {tags} if isinstance(tags, str) else set(tags)
    events = iter_events(path)
    _, root = next(events)
    for event, element in events:
        if element.tag in wanted and event == "end":
            yield element
            if root.tag not in wanted:
                root.clear()


def iter_events(path: str | PathLike[str]) -> Iterator[tuple[str, Element]]:
    """Stream the `start` and the `end` of each element. The caller frees what it has read."""
    root_tag(path)  # entities can be declared only before the root; past this check, the much faster C parser is safe
    parser = XMLParser()
    parser.entity.update(entitydefs)  # names such as &nbsp;, which the unread DTD would define
    with open_binary(path) as stream, _explained(path):
        yield from iterparse(stream, ("start", "end"), parser)


@contextmanager
def _explained(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        cause = expat.ErrorString(error.code)
        if cause not in EARLY_ENDS:
            problem = f"not well-formed XML ({cause}, at column {error.position[1] + 1}). Mend it or get a new copy."
        elif error.position == (1, 0):
            problem = "the file is empty or cut short. Download or copy it again."
        else:
            problem = "the XML ends before its elements are closed: the file is cut short. Download or copy it again."
        raise InputError.at(path, error.position[0], problem) from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:  # how the parser refuses a declared encoding
        raise InputError.at(path, 1, f"cannot be decoded ({error}). Save it as UTF-8.") from error
