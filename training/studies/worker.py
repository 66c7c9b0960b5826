"""The process that does a study's jobs, one for each line of standard input, so that torch is imported once."""

import json
import math
import os
import queue
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from graftbert.data_scripts.errors import InputError

from ..command_line import run
from .commands import RESUMABLE, call
from .folder import ERROR_FILE, LOG_FILE, OUTPUT, RESULT_FILE, write_whole

DONE, BUSY, FAILED = "done", "busy", "failed"


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        print(_attempt(json.loads(requests.get())), file=answers)


def _listen(requests: "queue.Queue[str]") -> None:
    # Not `sys.stdin`, which a forked data loader closes, and would wait for this thread to let go of.
    for line in os.fdopen(os.dup(sys.stdin.fileno())):
        requests.put(line)
    os._exit(0)  # the study has ended or was killed, and must leave nothing running


def _attempt(request: dict[str, Any]) -> str:
    """The lock is the system's, so a killed job is free at once, also for other machines."""
    folder = Path(request["folder"])
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        return BUSY
    with lock, (folder / LOG_FILE).open("a") as log:
        if (folder / RESULT_FILE).exists():
            return DONE
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log.fileno(), stream.fileno())
        (folder / ERROR_FILE).unlink(missing_ok=True)

        def work(_: Sequence[str]) -> None:
            try:
                _work(request, folder)
            except Exception as error:
                if not (is_mistake := isinstance(error, InputError)):
                    traceback.print_exc()
                write_whole(folder / ERROR_FILE, str(error) if is_mistake else f"{type(error).__name__}: {error}")
                raise InputError(str(error)) from error

        return FAILED if run(work, ()) else DONE


def _work(request: dict[str, Any], folder: Path) -> None:
    from ..loop.resuming import checkpoints_in, is_whole
    from ..pretraining.options import FIRST_PHASE_FOLDER
    from .measures import hardware, keep_run

    command, options, output, start = request["command"], request["options"], folder / OUTPUT, time.monotonic()
    phase = output / FIRST_PHASE_FOLDER
    has_progress = (phase / "config.json").exists() or any(
        map(is_whole, checkpoints_in(output) + checkpoints_in(phase))
    )
    resumes = command in RESUMABLE and has_progress
    if not resumes:
        shutil.rmtree(output, ignore_errors=True)
    scores = call(
        command, options | {"output_dir": str(output)} | ({"resume_from_checkpoint": True} if resumes else {})
    )
    result = {"command": command, "options": options, "graftbert": version("graftbert"), "hardware": hardware()}
    if command == "finetune":
        if any(isinstance(score, float) and math.isnan(score) for score in scores.values()):
            raise InputError("Training diverged, and its scores are not numbers. Lower `learning_rate`.")
        result |= {"scores": scores, **keep_run(folder, options, Path(request["study_folder"]))}
    write_whole(folder / RESULT_FILE, json.dumps(result | {"seconds": round(time.monotonic() - start)}) + "\n")
    if command == "finetune" and not request["keep_models"]:
        shutil.rmtree(output)


if __name__ == "__main__":
    serve()
