"""`graftbert evaluate`."""

import json
from collections.abc import Sequence
from dataclasses import fields

from graftbert import training
from graftbert.data_scripts.options import DataOptions
from graftbert.training.command_line import Parser

from .model_options import add_model_options


def main(arguments: Sequence[str]) -> None:
    parser = Parser(
        prog="graftbert evaluate", description="Score a fine-tuned model on a task's test set, or on a file."
    )
    add_model_options(parser)
    for option in fields(DataOptions):
        if option.name not in ("train_file", "validation_file", "group_column"):
            parser.add_argument(f"--{option.name}", help=option.metadata["help"])
    parser.add_argument("--output_dir", help="also write the scores and the predictions there")
    print(json.dumps(training.evaluate(**vars(parser.parse(arguments)))))
