"""The corpora's own tab-separated files, which have neither a header nor quoting."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..files.text import read_lines


def read_tabbed(path: Path, columns: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells. `columns` names them, a word each."""
    width = len(columns.split())
    for number, line in read_lines(path):
        if not line.strip():
            continue
        cells = line.rstrip().split("\t")
        if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):  # a spreadsheet has saved the file
            cells = [cell[1:-1].replace('""', '"') for cell in cells]
        filled = sum(bool(cell.strip()) for cell in cells)
        if not filled == len(cells) == width:
            problem = f"expected {width} tab-separated cells ({columns}), but found {filled} filled of {len(cells)}."
            raise InputError.at(path, number, problem)
        yield number, cells
