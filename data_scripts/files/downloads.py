"""The cache, and downloads that enter it whole or not at all."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from ..errors import InputError

logger = logging.getLogger(__name__)

MAX_DOWNLOAD_BYTES = 4 * 2**30
TIMEOUT_SECONDS = 30


def cache_dir() -> Path:
    return Path(os.environ.get("GRAFTBERT_CACHE") or "~/.cache/graftbert").expanduser().absolute()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(parts: Iterable[str]) -> str:
    """A short name for a cache entry that depends on `parts`."""
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:24]


def download(url: str, *, sha256: str | None = None) -> Path:
    """Return the cached copy of `url`, fetching it first if need be. The file keeps its name."""
    from http.client import HTTPException

    target = cache_dir() / "downloads" / digest_of([url]) / (Path(urlsplit(url).path).name or "download")
    if target.is_file() and (sha256 is None or file_digest(target) == sha256):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    logger.info("Downloading %s", url)
    with tempfile.TemporaryDirectory(dir=target.parent, suffix=".partial") as scratch:
        partial = Path(scratch) / target.name
        try:
            with partial.open("wb") as file:
                _fetch(url, file)
            _verify(partial)
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"could not download {url}: {getattr(error, 'reason', error)}. "
                "Try again, or fetch it another way and give its path."
            ) from error
        if sha256 is not None and (found := file_digest(partial)) != sha256:
            raise InputError(
                f"could not download {url} as expected: its SHA-256 is {found}, not {sha256}. A third party recorded "
                "that checksum, so it may be wrong, or the publisher may have changed the file. If you trust the "
                "address, fetch the file yourself and give its path: a file that you give is not checked."
            )
        partial.replace(target)
    return target


def _fetch(url: str, file: IO[bytes]) -> None:
    from urllib.request import Request, urlopen

    from tqdm.auto import tqdm

    with urlopen(Request(url, headers={"User-Agent": "graftbert"}), timeout=TIMEOUT_SECONDS) as response:
        expected = int(response.headers.get("Content-Length", 0))
        with tqdm(total=expected or None, unit="B", unit_scale=True, delay=1) as progress:
            while chunk := response.read(2**20):
                if max(expected, file.tell()) > MAX_DOWNLOAD_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_DOWNLOAD_BYTES / 2**30:g} GiB")
                progress.update(file.write(chunk))
    if file.tell() < expected:
        raise ValueError(f"the connection closed after {file.tell():,} of {expected:,} bytes")


def _verify(path: Path) -> None:
    """Catch an error page, and a stream that was cut though it announced no length."""
    import gzip
    import zipfile
    import zlib

    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path):
                pass
        elif path.suffix in (".gz", ".tgz"):
            with gzip.open(path) as stream:
                stream.seek(0, os.SEEK_END)
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"what arrived is not a whole {path.suffix} file") from error
    if path.stat().st_size == 0:
        raise ValueError("what arrived is empty")
