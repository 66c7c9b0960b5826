"""Find where an interrupted run left off."""

import json
import re
from pathlib import Path
from typing import Any

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused

IDENTITY_FILE = "run.json"
_CHECKPOINT = re.compile(r"checkpoint-\d+")


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if _CHECKPOINT.fullmatch(path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def starting_point(output_dir: Path, resume: str | Path | bool | None, beside: Path | None = None) -> Path | None:
    """The checkpoint to resume from, if any, once `output_dir` is known to be this run's to write in.

    `beside` is a folder in there that this command has written.
    """
    if str(resume).lower() in ("none", "false"):
        hint = ", add --resume_from_checkpoint to continue its run" if checkpoints_in(output_dir) else ""
        require_unused(output_dir, hint)
        return None
    if str(resume).lower() == "true":
        whole = [path for path in checkpoints_in(output_dir) if is_whole(path)]
        if not checkpoints_in(output_dir) and not _holds_only_logs(output_dir, beside):
            require_unused(output_dir, " (it has no checkpoint to resume from)")
        return whole[-1] if whole else None
    checkpoint = Path(str(resume)).expanduser()
    if not is_whole(checkpoint):
        raise InputError(
            f"{checkpoint} is not a whole checkpoint. Give --resume_from_checkpoint alone for the last one."
        )
    if checkpoint.resolve().parent != output_dir.resolve():
        require_unused(output_dir)
    return checkpoint


def require_same_run(checkpoint: Path, identity: dict[str, Any]) -> None:
    stored = json.loads((checkpoint / IDENTITY_FILE).read_bytes())
    for name, value in identity.items():
        if stored.get(name, value) != value:
            raise InputError(f"{checkpoint} has another {name} than this run. Resume with the options that began it.")


def _holds_only_logs(output_dir: Path, beside: Path | None) -> bool:
    """TensorBoard's folder is all that a run killed before its first checkpoint leaves."""
    return output_dir.is_dir() and {*output_dir.iterdir()} - {beside} <= {output_dir / "runs"}


def is_whole(checkpoint: Path) -> bool:
    try:  # Trainer writes this file last
        return bool(json.loads((checkpoint / "trainer_state.json").read_bytes()))
    except (OSError, ValueError):
        return False
