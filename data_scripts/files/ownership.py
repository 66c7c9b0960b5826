"""The one guard through which a path is removed or replaced. What GraftBERT did not write stays.

A file is ours if it lies in a scratch folder, or if a folder's ledger has its digest, or if it has the name of one of
our files in a folder that bears our mark.
"""

import hashlib
import json
import logging
import platform
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from .downloads import file_digest

logger = logging.getLogger(__name__)

LEDGER = ".graftbert-files.json"
_SCRATCH = re.compile(r"\..*\.[0-9a-f]{8}\.partial")
_THIS_MACHINE = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_A_DAY = 24 * 60 * 60


def contents(folder: Path) -> list[Path]:
    """What a folder holds, without our scratch folders."""
    return sorted(path for path in folder.iterdir() if not _SCRATCH.fullmatch(path.name)) if folder.is_dir() else []


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """An empty folder within `home` that nobody else can read. Those that killed runs left there are removed."""
    from filelock import FileLock

    home.mkdir(parents=True, exist_ok=True)
    remove_abandoned(home)
    outer = home / f".graftbert.{secrets.token_hex(4)}.partial"
    try:
        outer.mkdir(mode=0o700)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(home)) from error
    lock = FileLock(outer / "lock")
    try:
        with suppress(NotImplementedError):  # some file systems have no locks
            lock.acquire()
        (outer / _THIS_MACHINE).mkdir()
        yield outer / _THIS_MACHINE
    finally:
        lock.release()
        shutil.rmtree(outer, ignore_errors=True)


def remove_abandoned(home: Path) -> None:
    """The system frees a dead process's lock. Another machine's lock may not show, so its folder gets a day."""
    from filelock import FileLock

    for outer in home.glob(".*.partial"):
        with suppress(OSError, NotImplementedError):  # in use, another user's, or just gone
            is_scratch = _SCRATCH.fullmatch(outer.name) and outer.is_dir() and not outer.is_symlink()
            if is_scratch and ((outer / _THIS_MACHINE).is_dir() or _idle_seconds(outer) > _A_DAY):
                with FileLock(outer / "lock", timeout=0):
                    pass
                shutil.rmtree(outer)


def remove(folder: Path, is_ours: Callable[[str], object], mark: str | None = None) -> None:
    """Remove the entries whose names are ours, and then the folder, with its `mark`, if that is all it holds."""
    if folder.is_symlink() or not folder.is_dir():
        return
    remove_abandoned(folder)
    for path in contents(folder):
        if path.name != mark and is_ours(path.name) and not path.is_symlink():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    if others := [path for path in folder.iterdir() if path.name != mark]:
        logger.warning("%s stays, since GraftBERT did not write it.", others[0])
        return
    if mark:
        (folder / mark).unlink(missing_ok=True)
    folder.rmdir()


def recorded(folder: Path) -> set[Path]:
    """The files that are still as the folder's ledger says that we wrote them."""
    ledger = _ledger(folder)
    return {file for file in _files_in(folder, ledger) if file_digest(file) in ledger[_name(file, folder)]}


def adopt(folder: Path, files: Iterable[Path]) -> None:
    """Begin a ledger, if there is none, with the files that a release before ledgers wrote."""
    if not (folder / LEDGER).exists():
        _write_ledger(folder, {_name(file, folder): [file_digest(file)] for file in files if file.is_file()})


def renew(folder: Path, scratch: Path, last: str | None = None) -> None:
    """Put the files of `scratch` in place of those in the ledger. Another's file that is in the way gets a new name."""
    ours, ledger = recorded(folder), _ledger(folder)
    new = {_name(file, scratch): [file_digest(file)] for file in sorted(scratch.rglob("*")) if file.is_file()}
    old = {name: digests for name, digests in ledger.items() if folder / name in ours}
    _write_ledger(folder, old | {name: [*old.get(name, []), *new[name]] for name in new})  # a kill leaves either one
    for name in sorted(new, key=lambda name: name == last):
        target = folder / name
        target.parent.mkdir(exist_ok=True)
        if target not in ours and (target.exists() or target.is_symlink()):
            _set_aside(target)
        replace(target, scratch / name)
    for stale in ours - {folder / name for name in new}:
        stale.unlink()
    _write_ledger(folder, new)


def replace(target: Path, new: Path) -> None:
    """For a file that is ours, or that the user has named as the output. It keeps its mode and, if allowed, owner."""
    with suppress(FileNotFoundError):
        before = target.stat()
        with suppress(OSError, AttributeError):  # Windows has no owners
            shutil.chown(new, group=before.st_gid)
            shutil.chown(new, user=before.st_uid)
        new.chmod(before.st_mode & 0o777)
    new.replace(target)


def _set_aside(path: Path) -> None:
    names = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
    kept = path.rename(next(name for name in names if not (name.exists() or name.is_symlink())))
    logger.warning("%s is not as GraftBERT wrote it, so it is kept as %s.", path, kept.name)


def _ledger(folder: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # then nothing is known to be ours
        return {}


def _write_ledger(folder: Path, digests: dict[str, list[str]]) -> None:
    with scratch_folder(folder) as scratch:
        (scratch / LEDGER).write_text(json.dumps(digests), encoding="utf-8")
        replace(folder / LEDGER, scratch / LEDGER)


def _files_in(folder: Path, names: Iterable[str]) -> list[Path]:
    inside = (folder / name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts)
    return [file for file in inside if file.is_file() and not file.is_symlink()]


def _name(file: Path, folder: Path) -> str:
    return file.relative_to(folder).as_posix()


def _idle_seconds(folder: Path) -> float:
    return time.time() - max(path.lstat().st_mtime for path in [folder, *folder.rglob("*")])
