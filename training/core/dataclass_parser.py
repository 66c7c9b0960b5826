"""The command line of a function that takes the options of several dataclasses."""

import argparse
import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from transformers import HfArgumentParser
from transformers.hf_argparser import string_to_bool

from .command_line import Parser


class DataclassParser(Parser, HfArgumentParser):
    """Options from dataclasses. Only those that the user gave come back, so that the defaults stay in one place."""

    def __init__(
        self, kinds: Sequence[type], *, prog: str = "", description: str = "", usage: str | None = None
    ) -> None:
        about = {"prog": prog, "description": description, "usage": usage}
        super().__init__(kinds, formatter_class=argparse.HelpFormatter, **about)
        # By name. Reversed, since an option comes before its `--no_…` twin.
        self.declared = {action.dest: action for action in reversed(self._actions) if action.dest != "help"}
        for action in self._actions:
            action.default = argparse.SUPPRESS
            if action.type is string_to_bool:  # transformers takes the bare flag only where the default is not None
                action.nargs, action.const = "?", True
            if action.dest == "resume_from_checkpoint":
                action.nargs, action.const = "?", True
                action.help = "A checkpoint to continue from or, given alone, the last whole one in --output_dir."

    def add_argument(self, *names: str, among: object = None, within: object = None, **options: Any) -> argparse.Action:
        """transformers passes on all of a field's metadata, but `Options` checks these two."""
        return super().add_argument(*names, **options)

    def run(self, train: Callable[..., object], arguments: Sequence[str]) -> None:
        scores = train(**vars(self.parse(arguments, settings_file=True)))
        if os.environ.get("RANK", "0") == "0":
            print(json.dumps(scores))
