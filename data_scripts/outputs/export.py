"""A task's data as Parquet files and a dataset card: a folder that plain `datasets.load_dataset` opens."""

import logging
from pathlib import Path

from ..errors import StrPath
from ..files.output import require_unused, staged
from ..records import TaskData

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
HUB_LICENCES = {"CC BY-NC 4.0": "cc-by-nc-4.0", "GPL-3.0": "gpl-3.0", "unknown": "unknown", "none stated": "unknown"}


def export(data: TaskData, output_dir: StrPath, *, description: str = "") -> Path:
    """`description` is the Markdown under the card's metadata, as `model_cards.card.dataset_description` gives it."""
    folder = require_unused(output_dir)
    with staged(folder, last=CARD_FILE) as scratch:
        for name, split in data.splits.items():
            split.to_parquet(scratch / f"{name}.parquet")
        (scratch / CARD_FILE).write_text(_metadata(data) + description, encoding="utf-8")
    if data.restricted:
        logger.warning("%s holds licensed text (%s). Do not publish it.", folder, data.licence)
    return folder


def _metadata(data: TaskData) -> str:
    import yaml

    files = [{"split": str(name), "path": f"{name}.parquet"} for name in data.splits]
    header = {
        "pretty_name": data.name,
        "license": HUB_LICENCES.get(data.licence, "other"),
        "task_categories": ["token-classification" if data.kind == "ner" else "text-classification"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n"
