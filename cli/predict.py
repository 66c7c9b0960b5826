"""`graftbert predict`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.formats.text import read_lines, read_standard_input
from graftbert.data_scripts.unlabelled import read_unlabelled
from graftbert.training.command_line import Parser

from .shared_options import add_model_options


def main(arguments: Sequence[str]) -> None:
    parser = Parser(
        prog="graftbert predict", description="Run a fine-tuned model, and write a line of JSON for each input."
    )
    add_model_options(parser)
    parser.add_argument(
        "path", metavar="PATH", nargs="?", default="-", help="text or JSON Lines (default: standard input)"
    )
    parser.add_argument("--format", choices=["text", "jsonl"], help="default: told from the first line")
    options = parser.parse(arguments)
    is_piped = options.path == "-"
    if not is_piped and not Path(options.path).expanduser().exists():
        raise InputError(
            f"{options.path} does not exist. Give a file, or pipe text in: `echo TEXT | graftbert predict MODEL`."
        )

    from tqdm.auto import tqdm

    from graftbert.training.checkpoints import load_finetuned
    from graftbert.training.prediction import output_record, predict_stream
    from graftbert.training.results import log_notes
    from graftbert.training.tasks import TASK_KINDS

    model, tokenizer = load_finetuned(options.model, device=options.device, dtype=options.dtype)
    task = TASK_KINDS[model.config.task_kind](model, tokenizer)
    lines, name = (read_standard_input(), "standard input") if is_piped else (read_lines(options.path), options.path)
    records = read_unlabelled(lines, name, model.config.task_kind, options.format)
    is_typed = is_piped and sys.stdin.isatty()
    results = predict_stream(task, records, options.batch_size, one_by_one=is_typed)
    for record, prediction in tqdm(results, "Predicting", unit="record", delay=5, disable=sys.stdout.isatty()):
        print(json.dumps(output_record(record, prediction), ensure_ascii=False), flush=True)
    log_notes(task, name)
