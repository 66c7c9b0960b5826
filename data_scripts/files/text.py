"""Text as people save it: in UTF-8, UTF-16 or Windows-1252, with any line ends."""

import io
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..errors import InputError, StrPath
from .binary import DAMAGE, damage_error, open_binary
from .limits import MAX_RECORD_LENGTH
from .tally import Tally

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = MAX_RECORD_LENGTH
MAX_ARRAY_LENGTH = 200_000_000  # JSON writers put a whole array of records on one line
SAMPLE_WIDTH, SAMPLE_GAP = 500_000, 10_000
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\0-\x7f\udc80-\udcff]")
_DAMAGE_BYTE = re.compile("[\udcfe\udcff]")  # Western text all but lacks þ and ÿ; as damage they are common
# Western languages never put this many accented letters in a row. The library takes Greek or Russian for them.
_FOREIGN_RUN = re.compile("[\udca1-\udcff]{4}")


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
    number, seen = 1, Counter[str]()
    try:
        wide = utf_16_of(stream.peek(512))
        errors = "surrogateescape" if not wide else "surrogatepass" if tally else "strict"
        text = io.TextIOWrapper(stream, wide or "utf-8-sig", errors, newline=None if piece_length else "")
        while line := text.readline(piece_length or MAX_LINE_LENGTH):
            if "\0" in line and not tally:
                raise InputError.at(path, number, _why_not_text(line))
            if len(line) == MAX_LINE_LENGTH and not piece_length:
                longest = MAX_ARRAY_LENGTH if number == 1 and line.startswith("[{") else MAX_LINE_LENGTH
                line += "" if line.endswith(("\n", "\r")) else text.readline(longest - len(line))
                if len(line) == longest:
                    raise InputError.at(path, number, f"the line exceeds {longest:,} characters. Split it.")
            if not line.isascii():  # joined files keep their byte-order marks
                line = (line if wide else _recoded(line, seen, path, number, tally)).removeprefix("\ufeff")
            yield line
            number += not piece_length or line.endswith("\n")
    except UnicodeError as error:
        raise InputError.at(path, number, f"cannot be decoded ({error}). Save it as UTF-8.") from error
    except DAMAGE as error:
        raise damage_error(path, number, error) from error


@lru_cache(maxsize=1)  # a file is opened to recognise it, and then to read it
def _encoding_of(sample: bytes, among: tuple[str, ...]) -> str | None:
    from charset_normalizer import from_bytes

    # With a limit on mess, a line such as `± O` would not count as text.
    best = from_bytes(sample, cp_isolation=list(among), threshold=math.inf, preemptive_behaviour=False).best()
    return best.encoding if best and sample else None


def utf_16_of(head: bytes) -> str | None:
    """The kind of UTF-16 that a file is in, if any."""
    head, among = head[: min(len(head) // 2 * 2, 512)], ["utf_16"]
    # Offered both byte orders without a mark, the library may take Western text for Chinese.
    for order, high, low in (("utf_16_le", head[1::2], head[::2]), ("utf_16_be", head[::2], head[1::2])):
        if high.count(0) > len(head) / 4 and low.count(0) < len(head) / 32:
            among.append(order)
    samples = [head, head[:-2]] if re.search(rb"[\xd8-\xdb]", head[-2:]) else [head]  # it may end in half an emoji
    return next(filter(None, (_encoding_of(sample, tuple(among)) for sample in samples)), None)


def _recoded(line: str, seen: Counter[str], path: StrPath, number: int, tally: Tally | None) -> str:
    """Each line is judged, since no sample shows what follows it. `seen` counts the file's lines by encoding."""
    if not UNDECODED_BYTE.search(line) or (tally and _DECODED.search(line)):
        seen["utf_8"] += 1
    elif not (tally and (seen.keys() - {"cp1252"} or _DAMAGE_BYTE.search(line))):
        raw = line.encode(errors="surrogateescape")
        if not _FOREIGN_RUN.search(line) and (seen["cp1252"] or _encoding_of(raw, ("cp1252",))):
            line = raw.decode("cp1252", "surrogateescape" if tally else "strict")
            if tally:
                tally.change("lines that are not UTF-8, read as Windows-1252", path, number)
            elif not seen:
                logger.warning("%s, line %d: not UTF-8, so the file is read as Windows-1252.", path, number)
            seen["cp1252"] += 1
        elif tally:
            seen["another"] += 1
        else:
            raise InputError.at(path, number, "the text is neither UTF-8 nor Windows-1252. Save it as UTF-8.")
    if len(seen) > 1 and not tally:
        raise InputError.at(path, number, "the file mixes UTF-8 with another encoding. Save it as UTF-8.")
    return line


def _why_not_text(line: str) -> str:
    if line.startswith(("PK\x03\x04", "\udcd0\udccf\x11")):
        return "this is a workbook or a zip archive, not text. Save the sheet as CSV, or unpack the archive."
    return "holds NUL bytes, so it is not a text file or it is damaged. Save it as UTF-8 text."
