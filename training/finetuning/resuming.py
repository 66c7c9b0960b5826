"""Find where an interrupted run left off."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused

from ..tasks.base import Example
from .examples import windows_of
from .options import FinetuneOptions

IDENTITY_FILE = "run.json"
# What a checkpoint fixes. The number of epochs is not among them: a run may be made longer.
_OF_CONFIG = ("model_type", "injection", "hidden_size", "base_model", "knowledge_fingerprint", "label2id")
_OF_OPTIONS = ("head_learning_rate", "concept_learning_rate", "injection_learning_rate")
_OF_ARGUMENTS = (
    "learning_rate",
    "weight_decay",
    "optim",
    "seed",
    "data_seed",
    "per_device_train_batch_size",
    "gradient_accumulation_steps",
    "metric_for_best_model",
)
_CHECKPOINT = re.compile(r"checkpoint-\d+")


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if _CHECKPOINT.fullmatch(path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def starting_point(output_dir: Path, resume: str | Path | bool | None) -> Path | None:
    """The checkpoint to resume from, if any, once `output_dir` is known to be this run's to write in."""
    if str(resume).lower() in ("none", "false"):
        hint = ", add --resume_from_checkpoint to continue its run" if checkpoints_in(output_dir) else ""
        require_unused(output_dir, hint)
        return None
    if str(resume).lower() == "true":
        whole = [path for path in checkpoints_in(output_dir) if _is_whole(path)]
        if not checkpoints_in(output_dir):
            require_unused(output_dir, " (it has no checkpoint to resume from)")
        return whole[-1] if whole else None
    checkpoint = Path(str(resume)).expanduser()
    if not _is_whole(checkpoint):
        raise InputError(
            f"{checkpoint} is not a whole checkpoint. Give --resume_from_checkpoint alone for the last one."
        )
    if checkpoint.resolve().parent != output_dir.resolve():
        require_unused(output_dir)
    return checkpoint


def run_identity(config: Any, options: FinetuneOptions, arguments: Any, examples: Sequence[Example]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(repr(example["labels"]).encode())
        for window in windows_of(example):
            digest.update(window["input_ids"].tobytes())
    sources = (config, _OF_CONFIG), (options, _OF_OPTIONS), (arguments, _OF_ARGUMENTS)
    settings = {name: getattr(source, name) for source, names in sources for name in names}
    return {**settings, "training set": digest.hexdigest()}


def require_same_run(checkpoint: Path, identity: dict[str, Any]) -> None:
    stored = json.loads((checkpoint / IDENTITY_FILE).read_bytes())
    for name, value in identity.items():
        if stored.get(name, value) != value:
            raise InputError(f"{checkpoint} has another {name} than this run. Resume with the options that began it.")


def _is_whole(checkpoint: Path) -> bool:
    try:  # Trainer writes this file last
        return bool(json.loads((checkpoint / "trainer_state.json").read_bytes()))
    except (OSError, ValueError):
        return False
