"""The corpora's own tab-separated files, which have neither a header nor quoting."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..formats.text import read_lines


def read_tabbed(path: Path, columns: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and cells, with their spaces untouched. `columns` names them, a word each."""
    width = len(columns.split())
    for number, line in read_lines(path):
        if line.strip():
            cells = line.split("\t")
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                raise InputError.at(
                    path, number, f"expected {width} tab-separated cells ({columns}), not {len(cells)}."
                )
            yield number, cells[:width]
