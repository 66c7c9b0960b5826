"""What `--corpus` may name. Each source gives its parts, a file or a dataset each, as an origin and paragraphs."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..files.downloads import file_digest
from ..files.members import Member, holds_files, members
from ..files.paths import exists, files_below
from ..formats.articles import layout_of, read_articles
from ..formats.detection import is_side_file, unlabelled_format_of
from ..tables.row_streams import parquet_rows
from .options import CorpusOptions
from .origins import OWN_TEXT, Origin
from .plain import read_citations, read_plain
from .tabular import csv_rows, json_rows, read_rows
from .tally import Tally
from .twins import Twins

Part = tuple[Origin, Iterator[str]]

_FORMATS = "plain text, JSON Lines, CSV, TSV, Parquet, PubTator, PubMed XML or JATS"


class FileSource:
    """A file, a folder or an archive. A fault in a file that was named is an error; in one of many, a counted skip."""

    def __init__(self, path: str | os.PathLike[str], options: CorpusOptions) -> None:
        self.path, self.options = Path(path).expanduser(), options
        if not exists(self.path):
            hint = f" For a dataset on the Hub, write datasets:{path}." if _may_be_a_name(self.path) else ""
            raise InputError.at(path, None, f"no such file or folder. Check --corpus.{hint}")
        self.is_collection, self.twins = holds_files(self.path), Twins(self.path)
        if not self.is_collection:
            next(self.parts(Tally(quiet=True)))
        elif next(members(self.path), None) is None:
            raise InputError.at(path, None, "holds no file. Give --corpus a file of text, or a folder of them.")

    def parts(self, tally: Tally) -> Iterator[Part]:
        """Each part must be read before the next is asked for."""
        for file in members(self.path):
            if not self.is_collection:
                yield self._part(file, tally)
                continue
            if self.twins.is_copy(file):
                tally.skip("plain-text copies of articles", InputError.at(file, None, "its XML is read in its place."))
                continue
            try:
                if is_side_file(file):
                    raise InputError.at(file, None, "its name says that it only describes the data.")
                if file.path.is_file() and not file.path.stat().st_size:
                    tally.skip("files without text", InputError.at(file, None, "is empty, or a link in an archive."))
                    continue
                origin, paragraphs = self._part(file, tally)
            except InputError as error:
                tally.skip("files that are not read as a corpus", error)
            else:
                yield origin, _up_to_damage(paragraphs, tally)

    def fingerprints(self) -> Iterator[str]:
        """Names count as well as content, since they choose a file's format."""
        if self.path.is_dir():
            for file in filter(Path.is_file, files_below(self.path)):
                yield f"./{file.relative_to(self.path).as_posix()} {file_digest(file)}"
        else:
            yield f"{''.join(self.path.suffixes)} {file_digest(self.path)}"

    def _part(self, file: Member, tally: Tally) -> Part:
        match unlabelled_format_of(file):
            case "text":
                return OWN_TEXT, read_plain(file, self.options, tally, in_collection=self.is_collection)
            case "pubtator":
                return OWN_TEXT, read_citations(file, tally)
            case "xml":
                layout = layout_of(file)
                return layout.origin, read_articles(file, layout, self.options, tally)
            case "json":
                return read_rows(json_rows(file, tally), file, self.options, tally)
            case "table":
                return read_rows(csv_rows(file, self.options, tally), file, self.options, tally)
            case "parquet":
                return read_rows(parquet_rows(file), file, self.options, tally)
        raise InputError.at(file, None, f"is not read as a corpus. Give {_FORMATS}.")


def _may_be_a_name(path: Path) -> bool:
    return not path.is_absolute() and len(path.parts) <= 2 and not path.suffix


def _up_to_damage(paragraphs: Iterator[str], tally: Tally) -> Iterator[str]:
    try:
        yield from paragraphs
    except InputError as error:
        tally.skip("damaged files, from the damage on", error)
