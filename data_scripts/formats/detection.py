"""Which format a file is in, judged by its first lines."""

import re
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .pubtator import PASSAGE
from .text import open_binary, read_lines

_JSON = re.compile(r"""\{\s*("|'|\}|$)|\[\s*(\{|\]?$)""")
_XML = re.compile(r"<(\?xml|!DOCTYPE|!--|collection\b|document\b)")


def format_of(path: Path) -> str:
    """One of `brat`, `parquet`, `json`, `xml`, `pubtator` and `columns`, the last being CoNLL, CSV or TSV."""
    if path.suffix == ".ann":
        return "brat"
    with open_binary(path) as stream:
        if stream.read(4) == b"PAR1" and path.suffix not in (".csv", ".tsv", ".txt", ".conll"):
            return "parquet"
    lines = list(islice((line.strip() for _, line in read_lines(path) if line.strip()), 5))
    if not lines:
        raise InputError.at(path, None, "the file is empty.")
    if _JSON.match(lines[0]) or ".jsonl" in path.suffixes:
        return "json"
    if _XML.match(lines[0]):
        return "xml"
    return "pubtator" if any(map(PASSAGE.fullmatch, lines)) else "columns"
