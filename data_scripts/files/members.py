"""The files in folders and archives of any size, one at a time. No archive is ever unpacked whole."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import InputError
from .archives import ARCHIVE_DAMAGE, ARCHIVE_SUFFIXES, MAX_DEPTH, is_link
from .downloads import cache_dir
from .paths import Member as Member
from .paths import exists, files_below, is_hidden
from .sizes import Allowance
from .text import open_binary


def holds_files(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(ARCHIVE_SUFFIXES)


def members(path: Path) -> Iterator[Member]:
    """Every file at or below `path`, in a fixed order. Hidden files are not data."""
    for file in files_below(path) if path.is_dir() else [path]:
        yield from _opened(Member(file, str(file)), depth=1)


def _opened(file: Member, depth: int, allowance: Allowance | None = None) -> Iterator[Member]:
    if not file.name.lower().endswith(ARCHIVE_SUFFIXES):
        yield file
        return
    if depth > MAX_DEPTH:
        raise InputError.at(file, None, f"is an archive nested more than {MAX_DEPTH} deep. Unpack it.")
    if not exists(file):
        raise InputError.at(file, None, "is a link that leads nowhere. Mend it or remove it.")
    allowance = allowance or Allowance(file)
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_dir(), suffix=".partial") as scratch:
        copy = Path(scratch) / "member"  # a name from the archive never becomes a path
        for name in _copied_in_turn(file, copy, allowance):
            yield from _opened(Member(copy, f"{file}/{name}"), depth + 1, allowance)


def _copied_in_turn(archive: Member, copy: Path, allowance: Allowance) -> Iterator[PurePosixPath]:
    entries = _zipped if archive.name.lower().endswith(".zip") else _tarred
    try:
        for name, stream in entries(archive, allowance):
            inner = PurePosixPath(name.replace("\\", "/"))
            if not any(is_hidden(part) for part in inner.parts if part != ".."):
                copy.unlink(missing_ok=True)  # overwriting would make the file system flush it
                with copy.open("wb") as target:
                    if stream:
                        shutil.copyfileobj(stream, target)
                allowance.spend_on_content(copy)
                yield inner
    except ARCHIVE_DAMAGE as error:
        problem = f"is not a whole, unencrypted zip or tar archive ({error}). Download or copy it again."
        raise InputError.at(archive, None, problem) from error


def _zipped(archive: Member, allowance: Allowance) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(archive.path) as zipped:
        allowance.spend(sum(entry.file_size for entry in zipped.infolist()))
        for entry in sorted(zipped.infolist(), key=lambda entry: entry.filename):
            if not entry.filename.endswith(("/", "\\")):
                with zipped.open(entry) as stream:
                    yield entry.filename, None if is_link(entry) else stream


def _tarred(archive: Member, allowance: Allowance) -> Iterator[tuple[str, IO[bytes] | None]]:
    with open_binary(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tarred:
        while entry := tarred.next():
            tarred.members.clear()  # type: ignore[attr-defined]  # or it would list millions of them
            allowance.spend(entry.size)
            if not entry.isdir():
                yield entry.name, tarred.extractfile(entry) if entry.isfile() else None
        # tarfile takes a cut or a damaged header for the end. The true end is followed by zeros alone.
        padding = stream.read(2**24)
        if not padding or padding.strip(b"\0"):
            raise tarfile.ReadError("it is cut short or damaged")
