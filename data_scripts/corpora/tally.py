"""What one pass over a corpus left out or changed."""

import logging
from collections import Counter
from os import PathLike

from ..errors import InputError

logger = logging.getLogger(__name__)

NAMED_CASES = 3


class Tally:
    """Counts every case, and warns of the first few of each kind with their place."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.skipped: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        self.quiet = quiet
        self.first_fault: InputError | None = None

    def skip(self, kind: str, fault: InputError) -> None:
        self.skipped[kind] += 1
        self.first_fault = self.first_fault or fault
        if self.skipped[kind] <= NAMED_CASES and not self.quiet:
            logger.warning("Skipped %s", fault)

    def change(self, kind: str, file: str | PathLike[str], line: int | None) -> None:
        self.changed[kind] += 1
        if self.changed[kind] == 1 and not self.quiet:
            logger.warning("%s", InputError.at(file, line, f"the first of the {kind}."))

    def log(self) -> None:
        for kind, count in self.changed.items():
            logger.info("Corpus: %s: %s", kind, f"{count:,}")
        for kind, count in self.skipped.items():
            logger.warning("Corpus: skipped %s: %s", kind, f"{count:,}")
