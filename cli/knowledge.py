"""`graftbert knowledge build`, `link`, `plot` and `attach`."""

import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from graftbert.data_scripts.options import DataOptions
from graftbert.training.command_line import Parser, switch
from graftbert.training.knowledge.options import METHOD_DEFAULTS, BuildOptions

from .shared_options import add_data_options

KB_HELP = "a knowledge base's folder, or its repo on the Hub"


def build(parser: Parser, arguments: Sequence[str]) -> None:
    """read ontologies, learn concept vectors and index the terms"""
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file, a folder, or `mesh` to download it")
    parser.add_argument("--output_dir", required=True, metavar="KB", help="a new or empty folder")
    for option in fields(BuildOptions):
        shape: dict[str, Any] = {"type": option.metadata["type"], "nargs": "+" if option.metadata["many"] else None}
        if shape["type"] is bool:
            shape = {"type": switch, "nargs": "?", "const": True, "metavar": "BOOL"}
        defaults = [f"{family}: {d[option.name]}" for family, d in METHOD_DEFAULTS.items() if option.name in d]
        note = f" ({', '.join(defaults)})" if defaults and not option.metadata["many"] else ""
        parser.add_argument(f"--{option.name}", help=option.metadata["help"] + note, **shape)
    options = vars(parser.parse(arguments, settings_file=True))

    from graftbert.training.knowledge.base import read_record
    from graftbert.training.knowledge.build import build_knowledge
    from graftbert.training.knowledge.summary import summarise

    print(summarise(read_record(build_knowledge(**options))))


def link(parser: Parser, arguments: Sequence[str]) -> None:
    """show the mentions in a text, or how much of a task's gold entities the linker covers"""
    parser.add_argument("knowledge", metavar="KB", help=KB_HELP)
    parser.add_argument("text", nargs="?", help="prints start, end, words, id and name for each mention")
    on_off: dict[str, Any] = {"type": switch, "nargs": "?", "const": True, "default": True, "metavar": "BOOL"}
    parser.add_argument("--abbreviations", help="link a short form as the text defines it (default: true)", **on_off)
    add_data_options(parser)
    options = vars(parser.parse(arguments))
    path, text, abbreviations = map(options.pop, ("knowledge", "text", "abbreviations"))
    if (text is not None) == any(options.values()):
        parser.error("give either a text in quotes or --task")

    from graftbert.data_scripts.loading import read_data
    from graftbert.training.knowledge.base import KnowledgeBase
    from graftbert.training.knowledge.coverage import coverage_report, mention_lines

    lexicon = KnowledgeBase.load(path).lexicon
    if text is None:
        print(coverage_report(lexicon, read_data(DataOptions(**options)), abbreviations=abbreviations))
    elif lines := mention_lines(lexicon, text, abbreviations=abbreviations):
        print(*lines, sep="\n")
    else:
        print("The text holds no term of this knowledge base.", file=sys.stderr)


def plot(parser: Parser, arguments: Sequence[str]) -> None:
    """draw a PCA of the concept vectors, coloured by category"""
    parser.add_argument("path", metavar="KB", help=KB_HELP)
    parser.add_argument("--output", required=True, metavar="FILE", help="a .png, .svg or .pdf file")
    parser.add_argument("--categories", nargs="+", help="up to eight (default: each source's four largest)")
    options = vars(parser.parse(arguments))

    from graftbert.training.knowledge.base import locate_knowledge
    from graftbert.training.knowledge.plot import plot_knowledge

    print(plot_knowledge(locate_knowledge(options.pop("path")), **options))


def attach(parser: Parser, arguments: Sequence[str]) -> None:
    """give a model that was published with --without_knowledge its knowledge base again"""
    parser.add_argument("model", metavar="MODEL", help="a model's folder, or its repo on the Hub")
    parser.add_argument("knowledge", metavar="KB", help=KB_HELP)
    parser.add_argument("--output_dir", required=True, metavar="OUT", help="a new or empty folder")
    options = vars(parser.parse(arguments))

    from graftbert.training.publishing.withholding import attach_knowledge

    print(attach_knowledge(**options))


ACTIONS = {action.__name__: action for action in (build, link, plot, attach)}


def main(arguments: Sequence[str]) -> None:
    parser = Parser(
        prog="graftbert knowledge",
        epilog="actions:\n" + "\n".join(f"  {name:<8}{action.__doc__}" for name, action in ACTIONS.items()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help="see `graftbert knowledge ACTION --help`")
    name = parser.parse(arguments[:1] or ["--help"]).action
    ACTIONS[name](Parser(prog=f"graftbert knowledge {name}", description=ACTIONS[name].__doc__), arguments[1:])
