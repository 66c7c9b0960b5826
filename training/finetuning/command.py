"""The command line of fine-tuning, shared by `graftbert finetune` and `accelerate launch`."""

from collections.abc import Sequence

from ..core.dataclass_parser import DataclassParser
from .run import OPTION_GROUPS, finetune


def main(arguments: Sequence[str]) -> None:
    DataclassParser(
        OPTION_GROUPS,
        prog="graftbert finetune",
        description="Fine-tune a model on a task, grafting it first if need be. Every TrainingArguments option works.",
        usage="%(prog)s [SETTINGS.yaml] --model_name_or_path M --task TASK --output_dir OUT [options]",
    ).run(finetune, arguments)
