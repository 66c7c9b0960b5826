"""`graftbert fasttext`."""

from collections.abc import Sequence

from graftbert.data_scripts.corpora.options import CorpusOptions
from graftbert.training.loop.command import DataclassParser
from graftbert.training.static.fasttext import train_fasttext

OPTIONS = {
    "dim": "columns of a vector",
    "epochs": "passes over the corpus",
    "window": "words of context on each side",
    "min_count": "rarer words get no vector of their own",
    "buckets": "vectors kept for character n-grams",
    "seed": "repeats a run only with --workers 1",
    "workers": "threads",
}


def main(arguments: Sequence[str]) -> None:
    parser = DataclassParser(
        [CorpusOptions],
        prog="graftbert fasttext",
        description="Train fastText word vectors, for the static architectures.",
        usage="%(prog)s [SETTINGS.yaml] --corpus PATH... --output_dir OUT [options]",
    )
    parser.add_argument("--corpus", nargs="+", required=True, metavar="PATH", help="text, tables, PubMed XML or JATS")
    parser.add_argument("--output_dir", required=True)
    for name, purpose in OPTIONS.items():
        default = (train_fasttext.__kwdefaults__ or {})[name]
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{purpose} (default: {default or 'all'})")
    print(train_fasttext(**vars(parser.parse(arguments, settings_file=True))))
