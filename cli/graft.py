"""`graftbert graft`."""

from collections.abc import Sequence

from graftbert import training
from graftbert.training.architectures import NAMES
from graftbert.training.command_line import Parser


def main(arguments: Sequence[str]) -> None:
    parser = Parser(
        prog="graftbert graft", description="Graft a knowledge base onto a BERT. Its outputs do not change."
    )
    parser.add_argument("--model_name_or_path", required=True, help="a BERT's folder or Hub id")
    parser.add_argument("--architecture", choices=NAMES, help="default: enhanced-bert, with --knowledge")
    parser.add_argument("--knowledge", help="a knowledge base, from `graftbert knowledge build`")
    parser.add_argument("--output_dir", required=True)
    print(training.graft(**vars(parser.parse(arguments, settings_file=True))))
