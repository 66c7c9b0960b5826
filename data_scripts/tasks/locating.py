"""Finding a corpus's files among whatever else their folder holds."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..files.downloads import file_digest

SPLIT_WORDS = {"train": "train|training", "validation": "dev|devel|development|valid|validation|val", "test": "test"}
COMPRESSION = r"(\.(gz|bz2|xz))?"


def named(files: Iterable[Path], pattern: str) -> list[Path]:
    """The files whose whole name matches, in any case, compressed or not."""
    regex = re.compile(f"(?:{pattern}){COMPRESSION}", re.IGNORECASE)
    return [file for file in files if regex.fullmatch(file.name)]


def at_most_one(files: Sequence[Path]) -> list[Path]:
    """Copies are harmless, as when an archive lies beside its content. Files that differ are not."""
    for other in files[1:]:
        if file_digest(other) != file_digest(files[0]):
            raise InputError(f"{files[0]} and {other} differ, and either could be meant. Point --data at one's folder.")
    return list(files[:1])


def one_a_split(files: Sequence[Path], patterns: Mapping[str, str]) -> dict[str, list[Path]]:
    found = {split: at_most_one(named(files, pattern)) for split, pattern in patterns.items()}
    return {split: files for split, files in found.items() if files}


def preprocessed(files: Sequence[Path], hint: str) -> dict[str, list[Path]]:
    """BLUE's and BLURB's `train.tsv` and so on. Their archives hold several corpora: `hint` matches this one's path."""
    patterns = {split: rf"(.*[-_.])?({words})\.(tsv|txt|csv|conll)" for split, words in SPLIT_WORDS.items()}
    candidates = [file.absolute() for file in named(files, "|".join(patterns.values()))]
    if not candidates:
        return {}
    root = os.path.commonpath(candidates)
    hinted = [file for file in candidates if re.search(hint, str(file.relative_to(root)), re.IGNORECASE)]
    return one_a_split(hinted or candidates, patterns)
