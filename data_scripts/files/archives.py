"""Archives, unpacked once into the cache. Only plain files come out, and only inside the archive's own folder."""

import gzip
import lzma
import os
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from ..errors import InputError
from .downloads import cache_dir, file_digest
from .paths import Member, exists, files_below, is_hidden, refuse_pipe
from .sizes import Allowance
from .text import open_binary

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_FILES = 200_000
MAX_DEPTH = 3

ARCHIVE_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    MemoryError,  # both libraries believe a header that claims gigabytes
)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.is_file()


def unpacked(path: str | os.PathLike[str]) -> Path:
    """Return a folder with the archive's content, where an inner `a.zip` is a folder `a.zip`. A folder is itself."""
    path = Path(path).expanduser()
    if path.is_dir():
        return path
    if not exists(path):
        raise InputError.at(path, None, "no such file or folder.")
    target = cache_dir() / "unpacked" / file_digest(path)[:24] / path.name
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, suffix=".partial") as scratch:
            _Unpacker(path).unpack(path, Path(scratch) / "content", depth=1)
            try:
                (Path(scratch) / "content").rename(target)
            except OSError:
                if not target.is_dir():  # or else another process has just unpacked the same bytes
                    raise
    return target


def files_in(path: str | os.PathLike[str]) -> list[Path]:
    """Every file at or below `path`, archives opened, in a fixed order. Hidden files are not data."""
    path = Path(path).expanduser()
    refuse_pipe(path)
    if exists(path) and not path.is_dir() and not is_archive(path):
        return [path]
    files: list[Path] = []
    for file in files_below(unpacked(path)):
        files += files_in(file) if is_archive(file) else [file]
        if len(files) > MAX_FILES:
            raise InputError.at(path, None, f"holds more than {MAX_FILES:,} files. Point at the data's own folder.")
    return files


def is_link(entry: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(entry.external_attr >> 16)


class _Unpacker:
    """The limits hold for an archive and those inside it together."""

    def __init__(self, outermost: Path) -> None:
        self.outermost = outermost
        self.allowance = Allowance(outermost)
        self.bytes = self.files = 0

    def unpack(self, archive: Path, folder: Path, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._refusal(f"nests archives more than {MAX_DEPTH} deep")
        folder.mkdir()
        try:
            for name, size, stream in self._members(archive):
                parts = PureWindowsPath(name)  # knows both separators, and drive letters
                if parts.anchor or ".." in parts.parts:
                    raise self._refusal(f"holds {name!r}, which would be written outside its folder")
                self._count(size)
                if not any(map(is_hidden, parts.parts)):
                    self._write(stream, folder.joinpath(*parts.parts), depth)
        except (*ARCHIVE_DAMAGE, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            problem = f"is not a whole, unencrypted zip or tar archive ({error})."
            raise InputError.at(self.outermost, None, problem) from error

    def _members(self, archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
        """Neither library reads past a member's declared size, so that size can be trusted."""
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                self._check(sum(entry.file_size for entry in zipped.infolist()), len(zipped.infolist()))
                for entry in zipped.infolist():
                    if is_link(entry):
                        raise self._refusal(f"holds {entry.filename!r}, which is not a plain file")
                    if not entry.filename.endswith(("/", "\\")):
                        with zipped.open(entry) as stream:
                            yield entry.filename, entry.file_size, stream
        else:
            named = Member(archive, str(self.outermost))
            with open_binary(named) as content, tarfile.open(fileobj=content, mode="r:") as tarred:
                for member in tarred:
                    if member.isdir():
                        self._count(0)
                    elif member.isfile() and (inner := tarred.extractfile(member)):
                        yield member.name, member.size, inner
                    else:
                        raise self._refusal(f"holds {member.name!r}, which is not a plain file")

    def _write(self, stream: IO[bytes], target: Path, depth: int) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            while chunk := stream.read(2**20):
                file.write(chunk)
        self.allowance.spend_on_content(target)
        if is_archive(target):
            inner = target.rename(target.with_name(f".{target.name}"))
            self.unpack(inner, target, depth + 1)
            inner.unlink()

    def _count(self, size: int) -> None:
        self.bytes += size
        self.files += 1
        self._check(self.bytes, self.files)
        self.allowance.spend(size)

    def _check(self, size: int, files: int) -> None:
        if size > MAX_UNPACKED_BYTES or files > MAX_FILES:
            raise self._refusal(f"unpacks past the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB or {MAX_FILES:,} files")

    def _refusal(self, problem: str) -> InputError:
        return InputError.at(self.outermost, None, f"{problem}. If you trust it, unpack it and give the folder.")
