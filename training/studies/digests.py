"""Name a job by what decides its result: its settings, and the content of the files that they name."""

import hashlib
import json
from pathlib import Path
from typing import Any

LARGEST_READ = 2**30  # a larger file is known by its size and date
PATH_OPTIONS = (
    *("model_name_or_path", "knowledge", "corpus", "data", "train_file", "validation_file", "test_file"),
    *("sources", "vectors", "stop_terms"),
)
_WITHOUT_EFFECT = ("disable_tqdm", "log_level", "report_to", "run_name", "logging_steps", "logging_strategy")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Digests:
    """Reads each path once. `known` stands in for the output of a step, which may not exist yet."""

    def __init__(self) -> None:
        self.known: dict[str, str] = {}

    def of_options(self, options: dict[str, Any]) -> str:
        kept = {name: value for name, value in options.items() if name not in _WITHOUT_EFFECT}
        return digest({name: self._content(value) if name in PATH_OPTIONS else value for name, value in kept.items()})

    def _content(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._content, value))
        if value not in self.known:
            path = Path(value).expanduser()
            if path.is_dir():
                files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
                self.known[value] = digest({n: _of_file(f) for n, f in files.items() if "/." not in f"/{n}"})
            else:
                self.known[value] = digest([path.suffixes, _of_file(path)]) if path.is_file() else value
        return self.known[value]


def _of_file(file: Path) -> Any:
    if (status := file.stat()).st_size > LARGEST_READ:
        return status.st_size, status.st_mtime_ns
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
