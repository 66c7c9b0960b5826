"""Output folders that are either whole or absent."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .downloads import cache_dir, digest_of
from .errors import InputError


def require_unused(output_dir: str | os.PathLike[str], alternative: str = "") -> Path:
    """Refuse a folder that holds anything or cannot be written. Call this before any long work."""
    folder = Path(output_dir).expanduser()
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is already in use. Choose another --output_dir{alternative}, or remove it.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so {folder} cannot be a folder. Choose another --output_dir.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not writable. Choose another --output_dir.")
    return folder


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep this machine's other commands out of a folder that long work will write in, even while it is empty."""
    from filelock import FileLock, Timeout

    if os.environ.get("RANK", "0") != "0":  # the first process claims it for all
        yield
        return
    locks = cache_dir() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(locks / digest_of([str(folder.resolve())])).acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{folder} is already in use by a running command. Choose another --output_dir.") from error
    with lock:
        yield


@contextmanager
def staged(output_dir: str | os.PathLike[str], last: str | None = None, *, ours: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose content moves to `output_dir` if the block succeeds.

    A new folder appears in one rename. One that exists may be a mount point or the working directory, so its files
    are moved in one by one; `last` names the file that marks the result as whole. Unless the folder is `ours`,
    it must still be empty by then.
    """
    folder = Path(output_dir).expanduser().resolve()
    home = folder if folder.is_dir() else folder.parent
    scratch = home / f".{folder.name}.{secrets.token_hex(4)}.partial"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for path in scratch.glob("*.safetensors"):  # written for their owner alone, whatever the umask
            path.chmod(scratch.stat().st_mode & 0o666)
        if not ours and folder.exists() and any(path != scratch for path in folder.iterdir()):
            raise InputError(f"{folder} was filled by another command meanwhile. Choose another --output_dir.")
        if home == folder:
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == last):
                path.replace(folder / path.name)
        else:
            scratch.replace(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
