"""The one error that a user's mistake raises."""

from os import PathLike

StrPath = PathLike[str] | str


class InputError(ValueError):
    """A file, option or name that the user must correct. The command line prints it without a traceback."""

    @classmethod
    def at(cls, file: StrPath, line: int | None, problem: str) -> "InputError":
        """Build `FILE, line N: PROBLEM`. `problem` says what was found, what was wanted and how to fix it."""
        return cls(f"{file}: {problem}" if line is None else f"{file}, line {line}: {problem}")
