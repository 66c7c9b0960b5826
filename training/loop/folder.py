"""A training run's folder: its checkpoints, its result, and which of the things in it are ours."""

import json
import re
from pathlib import Path

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.files.output import staged_file
from graftbert.data_scripts.files.ownership import LEDGER, adopt, contents, recorded, remove
from graftbert.model_cards.card import CARD_FILE
from graftbert.modeling.configuration import Json

from ..grafting import architectures
from ..grafting.contents import CONFIG_FILE, is_ours
from ..tasks.results import write_json

IDENTITY_FILE, STATE_FILE, LOGS = "run.json", "trainer_state.json", "runs"
_CHECKPOINT = re.compile(r"checkpoint-\d+")
_OF_TRAINING = re.compile(
    r"(run|trainer_state|eval_results|test_results)\.json|test_predictions\.jsonl|training_args\.bin"
    r"|(optimizer|scheduler|scaler)\.pt|rng_state(_\d+)?\.pth"
    r"|(optimizer|pytorch_model_fsdp)(_\d+)?(\.bin)?|global_step\d+|latest|zero_to_fp32\.py"  # FSDP's and DeepSpeed's
)


def is_written(name: str) -> bool:
    """Whether training writes a file of this name, in a checkpoint or in its result."""
    return is_ours(name) or bool(_OF_TRAINING.fullmatch(name))


def checkpoints_in(folder: Path) -> list[Path]:
    """Ours alone, oldest first."""
    found = [path for path in contents(folder) if _CHECKPOINT.fullmatch(path.name) and _is_our_checkpoint(path)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def is_whole(checkpoint: Path) -> bool:
    return bool(_json_in(checkpoint / STATE_FILE))  # Trainer writes this file last


def begin_checkpoint(checkpoint: Path, identity: Json) -> None:
    """Its mark is written first, so that even a part of it is known to be ours."""
    if checkpoint.exists() and not _is_our_checkpoint(checkpoint):
        raise _in_the_way([checkpoint])
    remove_checkpoint(checkpoint)
    with staged_file(checkpoint / IDENTITY_FILE) as scratch:
        write_json(scratch, identity)


def remove_checkpoint(checkpoint: Path) -> None:
    (checkpoint / STATE_FILE).unlink(missing_ok=True)  # first, so that what a kill leaves is not taken for whole
    remove(checkpoint, is_written, mark=IDENTITY_FILE)


def remove_run(folder: Path, *other_files: str) -> None:
    """Remove all that a command wrote in its output folder."""
    for checkpoint in checkpoints_in(folder):
        remove_checkpoint(checkpoint)
    remove(folder, lambda name: is_written(name) or name in (CARD_FILE, LEDGER, LOGS, *other_files))


def require_only_ours(folder: Path) -> None:
    """Refuse, before any work, a folder in which a run would have to remove or replace another's file."""
    ours = {*checkpoints_in(folder), *recorded(folder), *_earlier_result(folder)}
    wanted = (p for p in contents(folder) if _CHECKPOINT.fullmatch(p.name) or is_written(p.name) or p.name == CARD_FILE)
    if others := [path for path in wanted if path not in ours]:
        raise _in_the_way(others)


def adopt_earlier_result(folder: Path) -> None:
    """Its card is left out, since there is no telling whether it has been edited."""
    if files := _earlier_result(folder):
        adopt(folder, [file for file in files if file.name != CARD_FILE])


def _earlier_result(folder: Path) -> list[Path]:
    """The model that a release before ledgers has left beside its checkpoints."""
    is_result = is_whole(folder) and architectures.of(_json_in(folder / CONFIG_FILE)) and not (folder / LEDGER).exists()
    return [path for path in contents(folder) if is_written(path.name) or path.name == CARD_FILE] if is_result else []


def _is_our_checkpoint(path: Path) -> bool:
    is_folder = path.is_dir() and not path.is_symlink()
    return is_folder and ("knowledge_fingerprint" in _json_in(path / IDENTITY_FILE) or not contents(path))


def _json_in(file: Path) -> Json:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}


def _in_the_way(paths: list[Path]) -> InputError:
    names = ", ".join(path.name for path in paths[:5]) + (f" and {len(paths) - 5} more" if paths[5:] else "")
    return InputError(
        f"{paths[0].parent} holds what GraftBERT did not write, or what has changed since, and this run would replace "
        f"it: {names}. Move that elsewhere, or choose another --output_dir."
    )
