"""What `--corpus` may name. Each source gives its parts, a file or a dataset each, as an origin and paragraphs."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError, StrPath
from ..files.archives import holds_files, members
from ..files.downloads import file_digest
from ..files.paths import Member, exists, files_below, is_side_file
from ..files.tally import Tally
from ..formats import format_of
from ..formats.base import Opening, Source
from ..records.origins import OWN_TEXT
from ..records.sections import Choice
from .options import CorpusOptions
from .paragraphs import paragraphs_of_articles, paragraphs_of_documents
from .plain import read_plain
from .tabular import Part, known_columns, read_rows
from .twins import Twins


class FileSource:
    """A file, a folder or an archive. A fault in a file that was named is an error; in one of many, a counted skip."""

    def __init__(self, path: StrPath, options: CorpusOptions, choice: Choice | None = None) -> None:
        self.path, self.options = Path(path).expanduser(), options
        self.choice = choice or Choice(None)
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
        if (form := format_of(Opening(file), "text")) is None:
            return OWN_TEXT, read_plain(file, self.options, tally, in_collection=self.is_collection)
        if form.text_beside and self.is_collection:
            raise InputError.at(file, None, "only annotates a text, which is read by itself.")
        columns, abstracts_only = known_columns(self.options), self.options.abstracts_only
        source = Source(file, known_columns=columns, abstracts_only=abstracts_only, tally=tally)
        if form.rows:
            return read_rows(form.rows(source), file, self.options, tally, form.origin)
        if form.documents:
            return form.origin, paragraphs_of_documents(form.documents(source), self.choice)
        assert form.paragraphs
        return form.origin, paragraphs_of_articles(form.paragraphs(source), self.choice, tally)


def _may_be_a_name(path: Path) -> bool:
    return not path.is_absolute() and len(path.parts) <= 2 and not path.suffix


def _up_to_damage(paragraphs: Iterator[str], tally: Tally) -> Iterator[str]:
    try:
        yield from paragraphs
    except InputError as error:
        tally.skip("damaged files, from the damage on", error)
