"""A task's data as Parquet files and a dataset card: a folder that plain `datasets.load_dataset` opens."""

import logging
import os
from pathlib import Path

from .output import require_unused, staged
from .records import TaskData
from .summary import count_table

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
HUB_LICENCES = {"CC BY-NC 4.0": "cc-by-nc-4.0", "GPL-3.0": "gpl-3.0", "unknown": "unknown", "none stated": "unknown"}
_ENTITIES = "`entities` lists spans of `text` by character offsets, the end excluded."
COLUMNS = {
    "ner": _ENTITIES,
    "relation": f"{_ENTITIES} A relation's `head` and `tail` index `entities`. Where `pairs_listed` is true, "
    "`relations` holds every candidate pair and `none` marks the negatives; elsewhere it holds only the positives.",
    "classification": "Each `text` has one `label`, or a list of `labels`.",
    "nli": "`label` says how the hypothesis `text_pair` stands to the premise `text`.",
    "similarity": "`score` says how alike `text` and `text_pair` are.",
}


def export(data: TaskData, output_dir: str | os.PathLike[str]) -> Path:
    folder = require_unused(output_dir)
    with staged(folder, last=CARD_FILE) as scratch:
        for name, split in data.splits.items():
            split.to_parquet(scratch / f"{name}.parquet")
        (scratch / CARD_FILE).write_text(_card(data), encoding="utf-8")
    if data.restricted:
        logger.warning("%s holds licensed text (%s). Do not publish it.", folder, data.licence)
    return folder


def _card(data: TaskData) -> str:
    import yaml

    files = [{"split": str(name), "path": f"{name}.parquet"} for name in data.splits]
    header = {
        "pretty_name": data.name,
        "license": HUB_LICENCES.get(data.licence, "other"),
        "task_categories": ["token-classification" if data.kind == "ner" else "text-classification"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    titles, *rows = count_table(data)
    table = [titles, ["---", *["---:"] * len(data.splits)], *rows]
    sections = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---",
        f"# {data.name}",
        f"Exported by GraftBERT. {COLUMNS[data.kind]}",
        "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in table),
    ]
    if data.notes:
        sections += ["## What reading changed", "\n".join(f"- {note}: {n:,}" for note, n in data.notes.items())]
    warning = " **These records may not be shared with anyone who has not signed it.**" if data.restricted else ""
    sections += ["## Licence", f"{data.licence[0].upper()}{data.licence[1:]}.{warning}"]
    if data.citation:
        sections += ["## Citation", data.citation]
    return "\n\n".join(sections) + "\n"
