"""Write the tables as Markdown, as CSV and as one HTML page. Users' text stays text in each."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from graftbert.data_scripts.files.output import staged
from graftbert.data_scripts.files.ownership import adopt
from graftbert.model_cards.markup import escaped, one_line

from .findings import Findings
from .folder import MARKDOWN, PAGE, TABLES
from .tables import Marked, Number, Table, label_of, tables

TEMPLATES = Path(__file__).parent / "templates"
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def write_report(findings: Findings, folder: Path) -> None:
    every = tables(findings)
    versions, hardware = (" and ".join(findings.distinct(name)) for name in ("graftbert", "hardware"))
    origin = f"Run by GraftBERT {versions} on {hardware}." if findings.cells else "No run has finished."
    sections = [f"# {escaped(findings.title)}", escaped(origin), *map(_markdown, every)]
    texts = {f"{TABLES}/{table.name}.csv": _csv(table) for table in every}
    texts |= {MARKDOWN: "\n\n".join(sections) + "\n", PAGE: _page(findings, every, origin)}
    adopt(folder, [folder / name for name in texts])
    with staged(folder, last=PAGE, again=True) as scratch:
        (scratch / TABLES).mkdir()
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8", newline="")


def _csv(table: Table) -> str:
    """With a byte-order mark, for Excel, and with each standard deviation in a column of its own."""
    spreads = {
        name for row in table.rows for name, cell in row.items() if isinstance(cell, Number) and cell.sd is not None
    }
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(title for name in table.columns for title in [name, f"{name} sd"][: 1 + (name in spreads)])
    for row in table.rows:
        writer.writerow(value for name in table.columns for value in _values(row[name])[: 1 + (name in spreads)])
    return "\ufeff" + text.getvalue()


def _values(cell: Any) -> list[Any]:
    if isinstance(cell, Number):
        return [round(cell.value, 4), "" if cell.sd is None else round(cell.sd, 4)]
    text = _text(cell)
    return [f"'{text}" if _FORMULA.match(text) else text, ""]


def _markdown(table: Table) -> str:
    rule = ["---:" if any(isinstance(row[name], Number) for row in table.rows) else "---" for name in table.columns]
    lines = [table.columns, rule, *([escaped(_text(row[name])) for name in table.columns] for row in table.rows)]
    return "\n\n".join(
        filter(None, [f"## {table.title}", table.note, "\n".join(f"| {' | '.join(c)} |" for c in lines)])
    )


def _text(cell: Any) -> str:
    return "" if cell is None else one_line(cell)


def _page(findings: Findings, every: list[Table], origin: str) -> str:
    from jinja2 import Environment, FileSystemLoader

    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests |= {
        "figure": lambda cell: isinstance(cell, Number),
        "marked": lambda cell: isinstance(cell, Marked),
    }
    spreads: dict[str, dict[str, list[float]]] = {}
    for cell in findings.cells.values():
        spreads.setdefault(cell.task, {})[label_of(cell)] = [100 * score for score in cell.scores]
    return environment.get_template(PAGE).render(title=findings.title, origin=origin, tables=every, spreads=spreads)
