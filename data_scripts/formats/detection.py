"""Which format a file is in, judged by its first lines."""

import re
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..files.limits import MAX_COLUMNS
from ..files.text import encoding_of, lines_with_ends, open_binary, opening_lines
from .pubtator import PASSAGE

_JSON = re.compile(r"""\{\s*("|'|\}|$)|\[\s*(\{|\]?$)""")
_XML = re.compile(r"<(\?xml|!DOCTYPE|!--|collection\b|document\b|article\b|pmc-articleset|PubmedArticle)")
_HEADER_CELL = re.compile(r"[\w.:#-]{0,40}( [\w.-]{1,20}){0,2}")
_NOT_PROSE = (
    ".ann .con .conll .css .doc .docx .htm .html .ini .ipynb .jpeg .jpg .js .lock .log .md5 .pdf .png .py .rtf .sh "
    ".sql .svg .toml .xls .xlsx .yaml .yml .zst"
)
_SIDE_FILE = re.compile(r"(read_?me|licen[cs]e|copying|changelog|attribution|(md5|sha\d+)sums?)(\.|$)", re.IGNORECASE)


def format_of(path: Path) -> str:
    """One of `brat`, `parquet`, `json`, `xml`, `pubtator` and `columns`, the last being CoNLL, CSV or TSV."""
    if path.suffix == ".ann":
        return "brat"
    with open_binary(path) as stream:
        if stream.read(4) == b"PAR1" and path.suffix not in (".csv", ".tsv", ".txt", ".conll"):
            return "parquet"
    lines = [line.strip() for _, line in opening_lines(lines_with_ends(path), 5)]
    if not lines:
        raise InputError.at(path, None, "the file is empty.")
    if _JSON.match(lines[0]) or ".jsonl" in path.suffixes:
        return "json"
    if _XML.match(lines[0]):
        return "xml"
    return "pubtator" if any(map(PASSAGE.fullmatch, lines)) else "columns"


def unlabelled_format_of(path: str | PathLike[str]) -> str:
    """One of `parquet`, `json`, `xml`, `pubtator`, `table`, `text` and `other`. A bad byte does not stop it."""
    with open_binary(path) as stream:
        head = stream.read(2**16)
    suffix, opening = suffix_of(path), head.decode(encoding_of(head[:512]), "replace")
    lines = [line.strip() for line in opening.splitlines() if line.strip()][:5] or [""]
    if suffix == ".parquet" or head.startswith(b"PAR1\x15"):
        return "parquet"
    if suffix in _NOT_PROSE.split() or opening[:512].count("\0") > 2:
        return "other"
    if suffix in (".xml", ".nxml") or _XML.match(lines[0]):
        return "xml"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(lines[0]):
        return "json"
    if any(map(PASSAGE.fullmatch, lines)):
        return "pubtator"
    return "table" if suffix in (".csv", ".tsv", ".tab") or is_header(lines[0]) else "text"


def is_header(line: str) -> bool:
    """Whether a line is several column names, one of them `text`, as when a spreadsheet is saved as `.txt`."""
    cells = [cell.strip('"').lower() for cell in re.split(r"[\t,;]", line.strip(), maxsplit=MAX_COLUMNS)]
    return len(cells) > 1 and "text" in cells and all(map(_HEADER_CELL.fullmatch, cells))


def is_side_file(path: str | PathLike[str]) -> bool:
    """Whether its name says that a file is about the data, as a read-me is."""
    return bool(_SIDE_FILE.match(Path(str(path)).name))


def suffix_of(path: str | PathLike[str]) -> str:
    """`.csv` for `NOTES.CSV.gz`."""
    suffixes = reversed(Path(str(path).lower()).suffixes)
    return next((suffix for suffix in suffixes if suffix not in (".gz", ".bz2", ".xz")), "")
