"""`graftbert graft`."""

from argparse import SUPPRESS
from collections.abc import Sequence

from graftbert import training
from graftbert.training.architectures import NAMES
from graftbert.training.command_line import Parser


def main(arguments: Sequence[str]) -> None:
    parser = Parser(
        prog="graftbert graft", description="Graft a knowledge base onto a model, or make a CharacterBERT of a BERT."
    )
    parser.add_argument(
        "--model_name_or_path", required=True, help="a model's folder or Hub id; for static models, `random` or vectors"
    )
    parser.add_argument("--architecture", choices=NAMES, help="default: enhanced-bert, with --knowledge")
    parser.add_argument("--knowledge", help="a knowledge base, from `graftbert knowledge build`")
    parser.add_argument(
        "--corpus",
        nargs="+",
        metavar="PATH",
        help="text to make a CharacterBERT with, or to take a static model's words from",
    )
    parser.add_argument(
        "--conversion_steps", type=int, default=SUPPRESS, help="how long to train a new Character-CNN (default: 2000)"
    )
    parser.add_argument("--output_dir", required=True)
    print(training.graft(**vars(parser.parse(arguments, settings_file=True))))
