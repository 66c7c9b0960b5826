"""What every command shares: option spelling, settings files and the way errors are shown.

It lives here, not in `cli`, because `accelerate launch -m graftbert.training.finetune` needs it too.
"""

import argparse
import difflib
import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from graftbert.data_scripts.errors import InputError

SETTINGS_SUFFIXES = (".yaml", ".yml", ".json")


class Parser(argparse.ArgumentParser):
    """Options are declared with underscores and accepted with dashes too. A mistake raises `InputError`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "allow_abbrev": False})

    def parse(self, arguments: Sequence[str], settings_file: bool = False) -> argparse.Namespace:
        """With `settings_file`, a leading YAML or JSON file stands in for options, and later options override it."""
        if settings_file and arguments and arguments[0].endswith(SETTINGS_SUFFIXES):
            arguments = [*_options_in(Path(arguments[0])), *arguments[1:]]
        spelled = [re.sub(r"(?<=^--)[a-z][\w-]*(?==|$)", lambda name: name[0].replace("-", "_"), a) for a in arguments]
        known = self._option_string_actions
        for name in (argument.partition("=")[0] for argument in spelled):
            if re.fullmatch(r"--\w+", name) and name not in known:
                nearest = difflib.get_close_matches(name, known, n=1)
                self.error(f"unknown option {name}" + (f" (did you mean {nearest[0]}?)" if nearest else ""))
        return self.parse_intermixed_args(spelled)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def read_settings(path: Path) -> bytes:
    """Text pasted from a web page has no-break spaces, which look like YAML's layout and are read as part of a name."""
    content = path.read_bytes()
    for number, line in enumerate(content.splitlines(), 1):
        if re.match(rb"[ -]*(?:\w[\w.+-]*: *)?\xc2\xa0", line):
            raise InputError.at(path, number, "has a no-break space. Type a plain one in its place.")
    return content


def _options_in(path: Path) -> list[str]:
    import yaml

    content = read_settings(path)
    try:
        settings = json.loads(content) if path.suffix == ".json" else yaml.safe_load(content)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError.at(path, None, f"cannot be parsed: {error}") from error
    if not isinstance(settings, dict):
        raise InputError.at(path, None, "must map option names to values, as in `learning_rate: 5e-4`.")
    options: list[str] = []
    for name, value in settings.items():
        if isinstance(value, list):
            options += [f"--{name}", *map(str, value)]
        elif isinstance(value, dict):
            options.append(f"--{name}={json.dumps(value)}")
        elif value is False and str(name).endswith("strategy"):  # YAML reads a bare `no` as false
            options.append(f"--{name}=no")
        elif value is not None:
            options.append(f"--{name}={value}")
    return options


def switch(value: str) -> bool:
    """The type of an on/off option, declared with `nargs="?", const=True` so that the bare flag means on."""
    if value.lower() not in ("true", "yes", "1", "false", "no", "0"):
        raise argparse.ArgumentTypeError(f"expected true or false, found {value!r}")
    return value.lower() in ("true", "yes", "1")


def run(command: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> int:
    """Run a command with logs on standard error, turning a user's mistake into one message and a status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("graftbert")
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        command(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        names_file = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and names_file else error
        print(f"error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
    return 0
