"""The command line of fine-tuning, shared by `graftbert finetune` and `accelerate launch`."""

import argparse
import json
import os
from collections.abc import Sequence

from transformers import HfArgumentParser, TrainingArguments

from graftbert.data_scripts.options import DataOptions

from ..command_line import Parser
from .options import FinetuneOptions
from .run import finetune


class DataclassParser(Parser, HfArgumentParser):
    """Options from dataclasses. Only those that the user gave come back, so that the defaults stay in one place."""

    def __init__(self, *kinds: type, prog: str, description: str, usage: str) -> None:
        super().__init__(kinds, prog=prog, description=description, usage=usage, formatter_class=argparse.HelpFormatter)
        for action in self._actions:
            action.default = argparse.SUPPRESS
            if action.dest == "resume_from_checkpoint":
                action.nargs, action.const = "?", True
                action.help = "A checkpoint to continue from or, given alone, the last whole one in --output_dir."


def main(arguments: Sequence[str]) -> None:
    parser = DataclassParser(
        FinetuneOptions,
        DataOptions,
        TrainingArguments,
        prog="graftbert finetune",
        description="Fine-tune a model on a task, grafting it first if need be. Every TrainingArguments option works.",
        usage="%(prog)s [SETTINGS.yaml] --model_name_or_path M --task TASK --output_dir OUT [options]",
    )
    scores = finetune(**vars(parser.parse(arguments, settings_file=True)))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(scores))
