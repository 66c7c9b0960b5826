"""Look at the public interface, in the same way for a release's list and for today's code."""

import argparse
import inspect
from unittest import mock

from graftbert.cli.main import main


def parameters(function):
    """Their names, in order. `*name` is keyword-only, `name=` has a default, and `*` and `**` take the rest."""
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    found = inspect.signature(function).parameters.values()
    return [
        marks.get(own.kind) or "*" * (own.kind is own.KEYWORD_ONLY) + own.name + "=" * (own.default is not own.empty)
        for own in found
    ]


def constructor_keywords(kind):
    """The keywords that a class's own constructors name, through those of its bases that are ours."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("graftbert.") and "__init__" in vars(base))
    return {name.strip("*=") for base in ours for name in parameters(base.__init__)} - {"", "self"}


def parser_of(command):
    """The parser that answers `graftbert COMMAND --help`."""
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        try:
            main([*command.split(), "--help"])
        except SystemExit:
            return print_help.call_args.args[0]
    raise LookupError(f"There is no command `{command}`.")
