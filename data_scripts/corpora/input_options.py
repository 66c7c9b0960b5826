"""The options that say how `predict`'s input is read."""

from dataclasses import dataclass, field
from typing import Any

FORMATS = ("text", "note", "jsonl", "csv", "parquet", "pubtator")


def _option(purpose: str, **more: Any) -> Any:
    return field(default=None, metadata={"help": purpose, **more})


@dataclass(kw_only=True)
class InputOptions:
    format: str | None = _option(
        "text is a text a line, note a text a file, and csv any table (default: told from the name and the first line)",
        choices=FORMATS,
    )
    text_column: str | None = _option("the column or JSON key of the text: a name, or a number from 1")
    text_pair_column: str | None = _option("that of the second text, for similarity and nli")
    id_column: str | None = _option("that of the id, which is passed through")
