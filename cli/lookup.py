"""`graftbert knowledge lookup`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import fields

from graftbert.data_scripts.corpora.inputs import STANDARD_INPUT, check_input, read_records
from graftbert.data_scripts.corpora.options import InputOptions
from graftbert.data_scripts.outputs.results import opened_output
from graftbert.data_scripts.outputs.shapes import kept_cells, kept_names
from graftbert.data_scripts.records import TERMS
from graftbert.training.core.command_line import Parser

from .shared_options import KB_HELP, add_concept_options

_READING = [option for option in fields(InputOptions) if option.name not in ("text_pair_column", "sections")]


def lookup(parser: Parser, arguments: Sequence[str]) -> None:
    """say which concept each term is, with no model"""
    parser.add_argument("knowledge", metavar="KB", help=KB_HELP)
    purpose = "a term a line, or a table with a column of them (default: standard input)"
    parser.add_argument("path", metavar="FILE", nargs="?", default=STANDARD_INPUT, help=purpose)
    for option in _READING:
        parser.add_argument(f"--{option.name}", **option.metadata)
    add_concept_options(parser, candidates=5)
    purpose = "look only in these branches, such as C F03 (see `graftbert knowledge types`)"
    parser.add_argument("--under", nargs="+", metavar="BRANCH", help=purpose)
    parser.add_argument("--output", metavar="FILE", help="JSON Lines (default: standard output)")
    options = parser.parse(arguments)
    reading = InputOptions(**{option.name: getattr(options, option.name) for option in _READING})
    check_input(options.path, reading)

    with opened_output(options.output, input_path=options.path) as stream:
        from tqdm.auto import tqdm

        from graftbert.training.knowledge.terms import TERMS_AT_ONCE, looked_up, open_normaliser

        results = looked_up(
            open_normaliser(options.knowledge, options.under and {"Wanted": options.under}),
            read_records(options.path, TERMS, reading, output=options.output),
            candidates=options.candidates,
            min_score=options.min_concept_score,
            at_once=1 if options.path == STANDARD_INPUT and sys.stdin.isatty() else TERMS_AT_ONCE,
        )
        for record, identity in tqdm(results, "Looking up", unit="term", delay=5, disable=stream.isatty()):
            line = {name: record.get(name) for name in ("id", "text") if name in record} | {"concept": None, **identity}
            kept = kept_cells(record)
            line |= zip(kept_names(kept, [*line, "concepts"]), kept.values(), strict=True)
            print(json.dumps(line, ensure_ascii=False, default=str), file=stream)
