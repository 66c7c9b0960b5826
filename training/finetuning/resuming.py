"""Find where an interrupted run left off."""

import json
import re
from pathlib import Path

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused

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


def _is_whole(checkpoint: Path) -> bool:
    try:  # Trainer writes this file last
        return bool(json.loads((checkpoint / "trainer_state.json").read_bytes()))
    except (OSError, ValueError):
        return False
