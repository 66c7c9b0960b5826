"""Text as people save it: in UTF-8, UTF-16 or Windows-1252, with any line ends."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import cast

from ..errors import InputError, StrPath
from .binary import DAMAGE, damage_error, open_binary
from .limits import MAX_RECORD_LENGTH
from .tally import Tally

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = MAX_RECORD_LENGTH
MAX_ARRAY_LENGTH = 200_000_000  # JSON writers put a whole array of records on one line
SAMPLE_WIDTH, SAMPLE_GAP = 500_000, 10_000
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
MAX_ASCII_START = 2**26  # a file that is ASCII this far is UTF-8
_FIRST_WORD = re.compile(rb"[\x80-\xff].?+(..)*?([\0-\x7f]{2}|.?\Z)", re.DOTALL)  # by pairs, to cut no character
_BAD_BYTE = "\udcff"
codecs.register_error("graftbert.mark", lambda error: (_BAD_BYTE, cast(UnicodeDecodeError, error).end))


def lines_with_ends(path: StrPath, tally: Tally | None = None) -> Iterator[str]:
    """Stream the lines as they stand. Only the last can lack an end, which hints at a file cut short."""
    with open_binary(path) as stream:
        yield from decoded_lines(stream, path, tally)


def read_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """Stream `(line number, line)`, counting from 1, without line ends."""
    return ((number, line.rstrip("\r\n")) for number, line in enumerate(lines_with_ends(path), 1))


def opening_lines(lines: Iterable[str], count: int) -> list[tuple[int, str]]:
    """The first lines that are not blank, to judge a file by. Neither an endless line nor endless blanks cost much."""
    found: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            found.append((number, line[:SAMPLE_WIDTH].rstrip("\r\n")))
        if len(found) == count or (found and number > found[-1][0] + SAMPLE_GAP):
            break
    return found


def read_text(path: StrPath) -> str:
    """The whole file, with its line ends untouched so that character offsets hold."""
    return joined(lines_with_ends(path), path, MAX_RECORD_LENGTH)


def joined(lines: Iterable[str], path: StrPath, longest: int) -> str:
    text = io.StringIO(newline="")
    for number, line in enumerate(lines, 1):
        if text.tell() + len(line) > longest:
            raise InputError.at(path, number, f"the text exceeds {longest:,} characters. Split it into several files.")
        text.write(line)
    return text.getvalue()


def decoded_lines(
    stream: io.BufferedReader, path: StrPath, tally: Tally | None = None, *, piece_length: int | None = None
) -> Iterator[str]:
    """The one place where bytes become text.

    Args:
        tally: For a file too large to refuse for one bad byte. Such bytes stay in, for `Tally.is_sound` to find.
        piece_length: Cut longer lines into pieces, where otherwise one past the limit is refused. Ends become `\\n`.
    """
    number, encoding = 1, encoding_of(_telling_block(stream))
    must_warn = encoding == "cp1252"  # any other 8-bit encoding passes for it
    text = io.TextIOWrapper(stream, encoding, "graftbert.mark", newline=None if piece_length else "")
    try:
        while line := text.readline(piece_length or MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH and not piece_length:
                longest = MAX_ARRAY_LENGTH if number == 1 and line.startswith("[{") else MAX_LINE_LENGTH
                line += "" if line.endswith(("\n", "\r")) else text.readline(longest - len(line))
                if len(line) == longest:
                    raise InputError.at(path, number, f"the line exceeds {longest:,} characters. Split it.")
            if not tally and ("\0" in line or _BAD_BYTE in line):
                problem = "holds a NUL or a bad byte: it is damaged, is no text, or mixes encodings. Save it as UTF-8."
                raise InputError.at(path, number, problem)
            if must_warn and not line.isascii() and (word := re.search(r"\w{0,20}[^\0-\x7f]\S{0,20}", line)):
                must_warn = False
                if not (tally and tally.quiet):
                    _warn_once(f"{path}, line {number}: read as Windows-1252, giving {word[0]!r}.")
            if line := line.removeprefix("\ufeff"):  # joined files keep their byte-order marks
                yield line
            number += not piece_length or line.endswith("\n")
    except DAMAGE as error:
        raise damage_error(path, number, error) from error


def encoding_of(data: bytes) -> str:
    """Told from the first word that is not ASCII, so that a bad byte further on costs only its own line."""
    from charset_normalizer import from_bytes

    sample = word[0] if (word := _FIRST_WORD.search(data)) else b""
    # With no chunk to weigh for mess, what decodes is taken. Weighing reads `≥ O` in UTF-8 as Windows-1252.
    best = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=0).best()
    return best.encoding if best else "utf_8"  # whose reader then names the line of the bad byte


def _telling_block(stream: io.BufferedReader) -> bytes:
    """The first bytes that are not all ASCII, without using them up. A pipe shows only what has arrived."""
    if not stream.seekable():
        return stream.peek()
    start, found = stream.tell(), b""
    with suppress(*DAMAGE):  # reading reports it, with its line
        blocks = islice(iter(partial(stream.read, 2**16), b""), MAX_ASCII_START // 2**16)
        found = next((block + stream.read(2**10) for block in blocks if not block.isascii()), b"")
    stream.seek(start)
    return found


@lru_cache(maxsize=1)  # a file is opened to recognise it, and then to read it
def _warn_once(message: str) -> None:
    logger.warning("%s If that is wrong, save the file as UTF-8.", message)
