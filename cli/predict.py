"""`graftbert predict`."""

import sys
from collections.abc import Sequence
from dataclasses import fields

from graftbert.data_scripts.corpora.inputs import STANDARD_INPUT, check_input, read_records
from graftbert.data_scripts.corpora.options import InputOptions
from graftbert.data_scripts.outputs.results import WRITERS, opened_output, output_format, write_results
from graftbert.training.core.command_line import Parser

from .shared_options import add_model_options


def _parser() -> Parser:
    parser = Parser(prog="graftbert predict", description="Run a fine-tuned model, and write a result for each input.")
    add_model_options(parser)
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        default=STANDARD_INPUT,
        help="a file in any --format, or a folder or an archive of them (default: standard input)",
    )
    for option in fields(InputOptions):
        parser.add_argument(f"--{option.name}", **option.metadata)
    parser.add_argument("--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--output_format", choices=WRITERS, help="default: told from FILE's name, or else jsonl")
    return parser


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse(arguments)
    reading = InputOptions(**{option.name: getattr(options, option.name) for option in fields(InputOptions)})
    check_input(options.path, reading)
    form = output_format(options.output, options.output_format)
    is_piped = options.path == STANDARD_INPUT
    where = "standard input" if is_piped else options.path

    with opened_output(options.output, input_path=options.path) as stream:
        from tqdm.auto import tqdm

        from graftbert.pipelines.pipeline_base import RECORDS_AT_ONCE, answer
        from graftbert.training.grafting.checkpoints import load_finetuned
        from graftbert.training.tasks import TASK_KINDS
        from graftbert.training.tasks.limits import within_limits
        from graftbert.training.tasks.prediction import output_record, predicted
        from graftbert.training.tasks.results import log_notes

        model, tokenizer = load_finetuned(options.model, device=options.device, dtype=options.dtype)
        kind = model.config.task_kind
        task = TASK_KINDS[kind](model, tokenizer)
        records = within_limits(read_records(options.path, kind, reading), where, tokenizer)
        pairs = predicted(task, records, options.batch_size, 1 if is_piped and sys.stdin.isatty() else RECORDS_AT_ONCE)
        with tqdm(pairs, "Predicting", unit="record", delay=5, disable=stream.isatty()) as progress:
            results = ((record, output_record(record, answer(record, found))) for record, found in progress)
            write_results(results, stream, form, kind)
    log_notes(task, where)
