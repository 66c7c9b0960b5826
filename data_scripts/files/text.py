"""Text files as people save them: compressed or not, in UTF-8, UTF-16 or Windows-1252, with any line ends."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, cast

from tqdm import tqdm

from ..errors import InputError
from .limits import MAX_RECORD_LENGTH, require_plausible
from .paths import exists, refuse_pipe

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = MAX_RECORD_LENGTH
MAX_ARRAY_LENGTH = 200_000_000  # JSON writers put a whole array of records on one line
SAMPLE_WIDTH, SAMPLE_GAP = 500_000, 10_000
DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError)
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Western languages never put this many accented letters in a row; Cyrillic or Japanese read as Windows-1252 do.
FOREIGN_RUN = re.compile("[\udca1-\udcff]{4}")


class _TrackedFile(io.FileIO):
    """A file that moves a progress bar as it is read."""

    progress: tqdm

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self.progress.update(count)
        return count


class _Unpacked(io.RawIOBase):
    """A decompressor's output, refused as soon as it is out of all proportion to the input read so far."""

    def __init__(self, content: Any, packed: BinaryIO, path: str | PathLike[str]) -> None:
        self.content, self.packed, self.path = content, packed, path

    def readinto(self, buffer: Any) -> int:
        count: int = self.content.readinto1(buffer)
        require_plausible(self.path, packed=self.packed.tell(), unpacked=self.content.tell())
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self.content.seek(offset, whence))

    def readable(self) -> bool:
        return True

    seekable = readable


@contextmanager
def open_binary(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Open a plain, gzip, bzip2 or xz file, told apart by content. A read that takes long shows its progress."""
    file = _opened(path)
    size = Path(path).expanduser().stat().st_size
    file.progress = tqdm(desc=Path(str(path)).name, total=size, unit="B", unit_scale=True, delay=3, mininterval=1)
    with file.progress, io.BufferedReader(file, 1 << 16) as stream:
        if (opener := _decompressor(stream.peek())) is None:
            yield stream
            return
        try:
            with opener(stream) as unpacked:
                yield io.BufferedReader(_Unpacked(unpacked, stream, path), 1 << 16)
        except DAMAGE as error:
            raise damage_error(path, None, error) from error


def packing_of(path: str | PathLike[str]) -> str | None:
    """`compressed` or `parquet`, if the file's size does not tell its content's."""
    with _opened(path) as file:
        head = file.read(16)
    return "compressed" if _decompressor(head) else "parquet" if head.startswith(b"PAR1\x15") else None


def _opened(path: str | PathLike[str]) -> _TrackedFile:
    refuse_pipe(path)
    try:
        return _TrackedFile(Path(path).expanduser())
    except OSError as error:
        exists(path)  # a loop of links has its own message
        raise InputError.at(path, None, f"cannot be read: {error.strerror}. Check the path.") from error


def _decompressor(head: bytes) -> Callable[[Any], Any] | None:
    return next((opener for magic, opener in DECOMPRESSORS.items() if re.match(magic, head)), None)


def damage_error(path: str | PathLike[str], line: int | None, error: Exception) -> Exception:
    """Explain a decompressor's complaint. A failure of the system itself, which has an errno, stays as it is."""
    if getattr(error, "errno", None):
        return error
    cause = "cut short" if isinstance(error, EOFError) else f"damaged ({error})"
    return InputError.at(path, line, f"the compressed file is {cause}. Download or copy it again.")


def read_lines(path: str | PathLike[str]) -> Iterator[tuple[int, str]]:
    """Stream `(line number, line)`, counting from 1, without line ends."""
    for number, line in enumerate(lines_with_ends(path), 1):
        yield number, line.rstrip("\r\n")


def opening_lines(lines: Iterable[str], count: int) -> list[tuple[int, str]]:
    """The first lines that are not blank, to judge a file by. Neither an endless line nor endless blanks cost much."""
    found: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            found.append((number, line[:SAMPLE_WIDTH].rstrip("\r\n")))
        if len(found) == count or (found and number > found[-1][0] + SAMPLE_GAP):
            break
    return found


def read_standard_input() -> Iterator[tuple[int, str]]:
    """`read_lines`, for what is piped in."""
    for number, line in enumerate(_decoded(cast(BinaryIO, sys.stdin.buffer), "standard input"), 1):
        yield number, line.rstrip("\r\n")


def read_text(path: str | PathLike[str], *, longest: int = MAX_RECORD_LENGTH) -> str:
    """The whole file, with its line ends untouched so that character offsets hold."""
    text = io.StringIO(newline="")
    for number, line in enumerate(lines_with_ends(path), 1):
        if text.tell() + len(line) > longest:
            raise InputError.at(path, number, f"the text exceeds {longest:,} characters. Split it into several files.")
        text.write(line)
    return text.getvalue()


def lines_with_ends(path: str | PathLike[str]) -> Iterator[str]:
    """Stream the lines as they stand. Only the last can lack an end, which hints at a file cut short."""
    with open_binary(path) as stream:
        yield from _decoded(stream, path)


def _decoded(stream: BinaryIO, path: str | PathLike[str]) -> Iterator[str]:
    number = 0
    seen: set[str] = set()
    try:
        encoding = encoding_of(stream.peek(512)[:512])  # type: ignore[attr-defined]
        errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
        text = io.TextIOWrapper(stream, encoding, errors, newline="")
        while line := text.readline(MAX_LINE_LENGTH):
            number += 1
            if "\0" in line:
                raise InputError.at(path, number, _why_not_text(line))
            if len(line) == MAX_LINE_LENGTH:
                longest = MAX_ARRAY_LENGTH if number == 1 and line.startswith("[{") else MAX_LINE_LENGTH
                line += "" if line.endswith(("\n", "\r")) else text.readline(longest - len(line))
                if len(line) == longest:
                    raise InputError.at(path, number, f"the line exceeds {longest:,} characters. Split it.")
            yield line if line.isascii() else _recoded(line, seen, path, number)
    except UnicodeError as error:
        raise InputError.at(path, number + 1, f"cannot be decoded ({error}). Save it as UTF-8.") from error
    except DAMAGE as error:
        raise damage_error(path, number + 1, error) from error


def encoding_of(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 32:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


def _why_not_text(line: str) -> str:
    if line.startswith(("PK\x03\x04", "\udcd0\udccf\x11")):
        return "this is a workbook or a zip archive, not text. Save the sheet as CSV, or unpack the archive."
    return "holds NUL bytes, so it is not a text file or it is damaged. Save it as UTF-8 text."


def _recoded(line: str, seen: set[str], path: str | PathLike[str], number: int) -> str:
    """Read a line that is not UTF-8 as Windows-1252. `seen` holds the encodings met in the file so far."""
    if not UNDECODED_BYTE.search(line):
        seen.add("utf-8")
        line = line.removeprefix("\ufeff")  # joined files keep their byte-order marks
    elif FOREIGN_RUN.search(line):
        raise InputError.at(path, number, "the text is neither UTF-8 nor Windows-1252. Save it as UTF-8.")
    else:
        if not seen:
            logger.warning("%s, line %d: not UTF-8, so the file is read as Windows-1252.", path, number)
        seen.add("cp1252")
        line = line.encode(errors="surrogateescape").decode("cp1252")
    if len(seen) > 1:
        raise InputError.at(path, number, "the file mixes UTF-8 with another encoding. Save it as UTF-8.")
    return line
