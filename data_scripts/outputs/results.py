"""Where `predict`'s results go, and in which format."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from ..errors import InputError
from ..files.output import staged_file
from ..records import Record
from .page import html_page
from .pubtator import pubtator_documents
from .shapes import Results

_NOT_WRITTEN = (".csv", ".tsv", ".parquet", ".xlsx", ".xml", ".pdf", ".gz", ".bz2", ".xz", ".zip")


def _json_lines(results: Results) -> Iterator[str]:
    return (json.dumps(result, ensure_ascii=False, default=str) + "\n" for _, result in results)


WRITERS = {"jsonl": _json_lines, "pubtator": pubtator_documents, "html": html_page}


def output_format(output: str | None, asked: str | None) -> str:
    """As asked, or else as the file's name suggests."""
    name = Path(output or "").name.lower()
    if asked is None and name.endswith(_NOT_WRITTEN):
        raise InputError(f"{output}: results are JSON Lines, PubTator or HTML. End it in .jsonl, .pubtator or .html.")
    if name.endswith((".html", ".htm")):
        return asked or "html"
    return asked or ("pubtator" if name.endswith((".pubtator", ".pubtator.txt")) else "jsonl")


@contextmanager
def opened_output(output: str | None, *, input_path: str) -> Iterator[TextIO]:
    """Standard output, or a file that takes its place only once it is whole."""
    if output in (None, "-"):
        yield sys.stdout
        return
    target, source = Path(str(output)).expanduser(), Path(input_path).expanduser()
    if target.is_dir() or str(output).endswith(("/", os.sep)):
        raise InputError(f"{output} is a folder. Give --output a file.")
    descriptor = _descriptor(target)
    if descriptor is not None or (target.exists() and not target.is_file()):  # written to, and never replaced
        with _opened(target if descriptor is None else os.dup(descriptor)) as stream:
            yield stream
        return
    target = target.resolve()
    is_source = target.samefile(source) if target.exists() and source.exists() else target == source.resolve()
    if is_source or (target.suffix.lower() == ".txt" and source.resolve() in target.parents):
        raise InputError(f"{output} is the input, or would be one of its notes. Choose another --output.")
    with staged_file(target) as scratch, _opened(scratch) as stream:
        yield stream


def _descriptor(path: Path) -> int | None:
    """The open file that `/dev/stdout` or `/dev/fd/3` names. Opened anew, it would lose what `>>` is adding to."""
    if not path.exists():
        return None
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def _opened(file: Path | int) -> TextIO:
    return open(file, "w", encoding="utf-8", errors="backslashreplace", newline="\n")  # noqa: PTH123


def write_results(results: Iterable[tuple[Record, Mapping[str, object]]], stream: TextIO, form: str, kind: str) -> None:
    """Takes each input with its result. Lines are flushed one by one, for whoever waits at the other end of a pipe."""
    if form == "pubtator" and kind not in ("ner", "relation"):
        raise InputError(f"PubTator holds entities and relations, but this model is for {kind}. Write jsonl or html.")
    for piece in WRITERS[form](cast(Results, results)):
        stream.write(piece)
        if form != "html":
            stream.flush()
