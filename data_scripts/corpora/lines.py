"""Lines of a file that is too large to refuse for one bad byte. Each is decoded by itself, and spoils no other."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike

from ..errors import InputError
from ..files.text import FOREIGN_RUN, UNDECODED_BYTE, encoding_of, open_binary
from .tally import Tally

MAX_RECORD_LENGTH = 20_000_000

_DAMAGED = re.compile("[\0\ud800-\udfff]")
_DECODED_UTF_8 = re.compile("[^\0-\x7f\udc80-\udcff]")
# As Windows-1252 these are þ and ÿ, which Western text all but lacks; as damage they are common.
_UNLIKELY_BYTE = re.compile("[\udcfe\udcff]")


def line_pieces(file: str | PathLike[str], tally: Tally, length: int) -> Iterator[tuple[int, str]]:
    """`(line number, piece)`. A line's last piece ends in `\\n`. Bad bytes stay in, for `is_sound` to find."""
    number, may_be_western = 1, True
    with open_binary(file) as stream:
        encoding = encoding_of(stream.peek(512)[:512])  # type: ignore[attr-defined]
        is_utf_8 = encoding == "utf-8-sig"
        text = io.TextIOWrapper(stream, encoding, "surrogateescape" if is_utf_8 else "surrogatepass")
        try:
            while piece := text.readline(length):
                if not piece.isascii():
                    may_be_western &= is_utf_8 and not (_DECODED_UTF_8.search(piece) or FOREIGN_RUN.search(piece))
                    if may_be_western and UNDECODED_BYTE.search(piece) and not _UNLIKELY_BYTE.search(piece):
                        with suppress(UnicodeError):
                            piece = piece.encode(errors="surrogateescape").decode("cp1252")
                            tally.change("lines that are not UTF-8, read as Windows-1252", file, number)
                yield number, piece.removeprefix("\ufeff")  # joined files keep their byte-order marks
                number += piece.endswith("\n")
        except UnicodeError as error:
            raise InputError.at(file, number, f"cannot be decoded ({error}). Save it as UTF-8.") from error


def whole_lines(file: str | PathLike[str], tally: Tally) -> Iterator[str]:
    """For formats whose lines cannot be read in pieces."""
    for number, line in line_pieces(file, tally, MAX_RECORD_LENGTH):
        if len(line) >= MAX_RECORD_LENGTH:
            problem = f"the line exceeds {MAX_RECORD_LENGTH:,} characters. Split it, or give it as plain text."
            raise InputError.at(file, number, problem)
        yield line


def is_sound(text: str, file: str | PathLike[str], line: int | None, tally: Tally) -> bool:
    """Whether the text is free of bad bytes. If not, it is counted as skipped."""
    if _DAMAGED.search(text):
        tally.skip("lines with a bad byte", InputError.at(file, line, "holds a bad byte. Save the file as UTF-8."))
        return False
    return True
