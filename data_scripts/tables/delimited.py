"""CSV and TSV as spreadsheets export them and people type them: any delimiter, title rows, free text with quotes."""

import csv
import logging
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from ..errors import InputError, StrPath
from ..files.limits import MAX_COLUMNS, MAX_RECORD_LENGTH, require_table
from ..files.text import lines_with_ends, opening_lines
from ..records import normalise
from .rows import Row

logger = logging.getLogger(__name__)

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
SAMPLE_LINES = 50
MAX_CELL_LENGTH = MAX_RECORD_LENGTH
MAX_ROW_LINES = 1_000_000

LineReader = Callable[[StrPath], Iterator[str]]


@dataclass(frozen=True)
class Table:
    """Iterating streams the rows: always `width` cells, stripped. Blank rows and repeated headers are left out.

    Attributes:
        columns: The header's names as `normalise` spells them; empty if there is no header.
        header_line: The header's line, or 0.
        read: What turns the file into lines with their ends.
    """

    path: StrPath
    delimiter: str
    width: int
    columns: tuple[str, ...] = ()
    header_line: int = 0
    read: LineReader = lines_with_ends

    @property
    def has_header(self) -> bool:
        return bool(self.columns)

    def __iter__(self) -> Iterator[Row]:
        missing, columns = 0, self.columns or tuple(map(str, range(1, self.width + 1)))
        for line, cells, ended in self._records():
            if len(cells) != self.width or self.width > MAX_COLUMNS:
                missing += max(self.width - len(cells), 0) if any(cells) else 0
                require_table(self.path, line, columns=max(len(cells), self.width), missing_cells=missing)
            cells = [cell.strip() for cell in cells]
            if not any(cells) or self._is_header(cells):
                continue
            # Editors trim empty cells off the end, but a lone cell or an unfinished last line is a fault.
            if any(cells[self.width :]) or (len(cells) < self.width and (len(cells) == 1 or not ended)):
                raise InputError.at(self.path, line, self._wrong_width(len(cells), ended))
            yield Row(line, columns, cells[: self.width] + [""] * (self.width - len(cells)))

    def _is_header(self, cells: list[str]) -> bool:
        return len(self.columns) > 1 and all(normalise(a) == b for a, b in zip(cells, self.columns, strict=False))

    def _wrong_width(self, count: int, ended: bool) -> str:
        if count > self.width:
            fix = "Put double quotes around a cell that holds the delimiter."
        else:
            fix = "Use one delimiter throughout, and remove any notes." if ended else "The file may be cut short."
        return f"expected {self.width} cells separated by {DELIMITERS[self.delimiter]}, found {count}. {fix}"

    def _records(self) -> Iterator[tuple[int, list[str], bool]]:
        """Each record's first line, its cells, and whether a line end follows it."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        source = islice(enumerate(self.read(self.path), 1), self.header_line, None)
        given_back: deque[tuple[int, str]] = deque()
        taken: list[tuple[int, str]] = []

        def take() -> Iterator[str]:
            length = 0
            while numbered := given_back.popleft() if given_back else next(source, None):
                taken.append(numbered)
                if (length := length + len(numbered[1])) > MAX_CELL_LENGTH or len(taken) > MAX_ROW_LINES:
                    raise csv.Error(f"its row exceeds {MAX_CELL_LENGTH:,} characters or {MAX_ROW_LINES:,} lines")
                yield numbered[1].rstrip("\r\n") + "\n"

        while True:
            try:
                cells = next(csv.reader(take(), delimiter=self.delimiter, skipinitialspace=True, strict=True), None)
            except csv.Error as error:
                if self.delimiter != "\t":
                    problem = f'a quoted cell is not closed properly ({error}). Inside quotes, write " as "".'
                    raise InputError.at(self.path, taken[0][0], problem) from error
                cells = None
            if not taken:
                return
            # Many TSV files have no quoting: there a quote that is malformed, or swallows whole rows, is just text.
            if cells is None or self._are_whole_rows([text for _, text in taken]):
                given_back.extendleft(reversed(taken[1:]))
                del taken[1:]
                cells = taken[0][1].split("\t")
            yield taken[0][0], cells, taken[-1][1].endswith(("\n", "\r"))
            taken.clear()

    def _are_whole_rows(self, lines: Sequence[str]) -> bool:
        if self.delimiter != "\t" or self.width == 1:
            return False
        filled = [line for line in lines if line.strip()]
        return len(filled) > 1 and all(line.count("\t") >= self.width - 1 for line in filled)


def read_table(path: StrPath, *, known_columns: Collection[str], read: LineReader = lines_with_ends) -> Table:
    """Find the delimiter and the header, which is the row near the top that names most of `known_columns`."""
    sample = opening_lines(read(path), SAMPLE_LINES)
    if not sample:
        raise InputError.at(path, 1, "the file is empty.")
    known = set(map(normalise, known_columns)) - {""}
    lines = [line for _, line in sample]
    plain = _without_header(path, lines)
    best, best_rank = plain, (0, 0)
    for delimiter in DELIMITERS:
        widest_above, fits = 0, delimiter == plain.delimiter or _spans_lines(lines, delimiter)
        for number, line in sample:
            names = tuple(map(normalise, _split(line, delimiter)[: MAX_COLUMNS + 1]))
            matches, filled = rank = len(known.intersection(names)), sum(map(bool, names))
            # One known name may be mere data, unless it is in the first row of full width.
            credible = matches > 1 or (filled > widest_above and (fits or len(names) == 1))
            if matches and credible and rank > best_rank:
                best, best_rank = Table(path, delimiter, len(names), names, number), rank
            widest_above = max(widest_above, filled)
    if titles := sum(number < best.header_line for number, _ in sample):
        logger.info("%s: the header is on line %d; lines of text skipped above it: %d.", path, best.header_line, titles)
    return replace(best, read=read)


def _without_header(path: StrPath, lines: Sequence[str]) -> Table:
    """Take the delimiter that cuts most lines into the same number of cells."""
    best, most = Table(path, "\t", 1), 0
    for delimiter in DELIMITERS:
        widths = Counter(len(_split(line, delimiter)) for line in lines)
        width = max(widths, key=lambda width: (widths[width], width))
        if width > 1 and widths[width] > most:
            best, most = Table(path, delimiter, width), widths[width]
    return best


def _spans_lines(lines: Sequence[str], delimiter: str) -> bool:
    """Whether quoted cells run over several lines, in rows of one width. Counting by lines misses such a table."""
    with suppress(csv.Error):
        *whole_rows, _ = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return len(whole_rows) + 1 < len(lines) and len(set(map(len, whole_rows))) == 1
    return False


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(delimiter)
