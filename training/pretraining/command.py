"""The command line of pretraining, shared by `graftbert pretrain` and `accelerate launch`."""

from collections.abc import Sequence

from ..core.dataclass_parser import DataclassParser
from .run import OPTION_GROUPS, pretrain


def main(arguments: Sequence[str]) -> None:
    DataclassParser(
        OPTION_GROUPS,
        prog="graftbert pretrain",
        description="Pretrain a model further on a corpus, grafting it first if need be. "
        "Every TrainingArguments option works.",
        usage="%(prog)s [SETTINGS.yaml] --model_name_or_path M --corpus PATH... --output_dir OUT [options]",
    ).run(pretrain, arguments)
