"""The commands that a study can run: how to check their options, and how to call them."""

import argparse
import json
import os
from collections.abc import Collection
from dataclasses import fields
from functools import cache
from importlib import import_module
from typing import Any

from graftbert.data_scripts.errors import InputError

from ..core.command_line import switch
from ..knowledge.options import BuildOptions
from .study_file import Section

KNOWLEDGE = "knowledge build"
STEPS = (KNOWLEDGE, "graft", "pretrain", "fasttext")
RESUMABLE = ("pretrain", "finetune")
_FUNCTIONS = {
    KNOWLEDGE: ("knowledge.build", "build_knowledge"),
    "graft": ("grafting.run", "graft"),
    "pretrain": ("pretraining.run", "pretrain"),
    "fasttext": ("grafting.static.fasttext", "train_fasttext"),
    "finetune": ("finetuning.run", "finetune"),
}
_NOT_FOR_STUDIES = {
    "output_dir": "each run gets its own folder",
    "resume_from_checkpoint": "a study always resumes",
    "push_to_hub": "use --keep_models, then `graftbert push`",
}
_NOT_FOR_RUNS = {"seed": "give `seeds`", "do_predict": "every run is scored on the test set"}


def call(command: str, options: dict[str, Any]) -> Any:
    return getattr(_module(command), _FUNCTIONS[command][1])(**options)


def checked(command: str, section: Section, own_keys: Collection[str] = ()) -> dict[str, Any]:
    """The section's options with their types, so that `5e-4` and `0.0005` are one setting."""
    actions, options = _actions(command), {}
    refused = _NOT_FOR_STUDIES | (_NOT_FOR_RUNS if command == "finetune" else {})
    for key, value in section.items():
        if (name := key.replace("-", "_")) in own_keys:
            continue
        if name in refused:
            raise section.error(key, f"a study cannot set `{name}`: {refused[name]}.")
        if name in options:
            raise section.error(key, f"`{name}` is given twice, with dashes and with underscores. Keep one.")
        section.require_known(key, name, [*actions, *own_keys], "key")
        try:
            options[name] = None if value is None else _typed(actions[name], value)
        except (ValueError, TypeError, argparse.ArgumentTypeError) as error:
            hint = error if isinstance(error, InputError) else f"See `graftbert {command} --help`."
            raise section.error(key, f"`{name}` cannot be {value!r}. {hint}") from error
    return options


def _typed(action: argparse.Action, value: Any) -> Any:
    if action.nargs in ("+", "*"):
        return [_scalar(action, item) for item in (value if isinstance(value, list | tuple) else [value])]
    return _scalar(action, json.dumps(_plain(value)) if isinstance(value, dict) else value)


def _scalar(action: argparse.Action, value: Any) -> Any:
    if not isinstance(value, str | int | float | os.PathLike):
        raise InputError("Give one plain value.")
    convert: Any = action.type or str
    typed = convert(str(value))
    if action.choices and typed not in action.choices:
        raise InputError(f"Choose from: {', '.join(map(str, action.choices))}.")
    return typed


def _plain(value: Any) -> Any:
    """The values of an option that is itself a mapping, such as `lr_scheduler_kwargs`, have no declared type."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    try:
        return json.loads(value)
    except (ValueError, TypeError):
        return value


@cache
def _actions(command: str) -> dict[str, argparse.Action]:
    from ..core.dataclass_parser import DataclassParser

    groups = getattr(_module(command), "OPTION_GROUPS", [])
    parser = DataclassParser(groups, prog=command, description="", usage="")
    if command == KNOWLEDGE:
        parser.add_argument("--sources", nargs="+")
        for option in fields(BuildOptions):
            kind, nargs = option.metadata["type"], "+" if option.metadata["many"] else None
            parser.add_argument(f"--{option.name}", type=switch if kind is bool else kind, nargs=nargs)
    return {action.dest: action for action in reversed(parser._actions) if action.dest != "help"}  # noqa: SLF001


def _module(command: str) -> Any:
    return import_module(f"graftbert.training.{_FUNCTIONS[command][0]}")
