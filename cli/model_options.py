"""The options of the commands that run a fine-tuned model."""

from argparse import ArgumentTypeError

from graftbert.training.command_line import Parser


def add_model_options(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a fine-tuned model's folder or Hub id")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: the accelerator, if there is one)")
    parser.add_argument("--batch_size", type=_positive, default=32, help="windows run at once (default: 32)")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")


def _positive(value: str) -> int:
    if not value.isdigit() or int(value) < 1:
        raise ArgumentTypeError(f"expected a whole number above 0, found {value!r}")
    return int(value)
