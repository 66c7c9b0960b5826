"""Train fastText vectors (Bojanowski et al. 2017) on a corpus, with gensim."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from graftbert.data_scripts.corpora.corpus import Corpus, Paths
from graftbert.data_scripts.corpora.options import CorpusOptions
from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.output import require_unused, staged

from ..extras import require_gensim

MODEL_FILE = "fasttext.bin"
LONGEST_LINE = 10_000  # gensim ignores whatever follows


def train_fasttext(
    corpus: Paths,
    *,
    output_dir: str | os.PathLike[str],
    dim: int = 256,
    epochs: int = 5,
    window: int = 5,
    min_count: int = 5,
    buckets: int = 200_000,
    seed: int = 42,
    workers: int | None = None,
    **reading: Any,
) -> Path:
    """Train skip-gram on lower-cased words, and write `fasttext.bin` in Facebook's format. Return the folder."""
    sizes = {
        "dim": dim,
        "epochs": epochs,
        "window": window,
        "min_count": min_count,
        "buckets": buckets,
        "workers": workers,
    }
    for name, size in sizes.items():
        if size is not None and size < 1:
            raise InputError(f"--{name} must be above 0, not {size}.")
    require_trainer()
    folder, paragraphs = require_unused(output_dir), Corpus(corpus, CorpusOptions(**reading))

    from gensim.models.fasttext import FastText, save_facebook_model

    with staged(folder) as scratch:
        # Cut into words once. gensim then reads the file with all its threads.
        words = scratch / "words.txt"
        with words.open("w", encoding="utf-8") as lines:
            lines.writelines(_lines(paragraphs))
        model = FastText(
            sg=1,
            alpha=0.05,
            sample=1e-4,
            vector_size=dim,
            window=window,
            min_count=min_count,
            bucket=buckets,
            seed=seed,
            workers=workers or os.cpu_count() or 1,
        )
        model.build_vocab(corpus_file=str(words))
        if not len(model.wv):
            raise InputError(f"No word occurs {min_count} times in the corpus. Give more text, or lower --min_count.")
        with tqdm(desc="Training fastText", total=epochs, unit="epoch") as progress:
            model.train(
                corpus_file=str(words),
                total_words=model.corpus_total_words,
                epochs=epochs,
                callbacks=[_advancing(progress)],
            )
        words.unlink()
        save_facebook_model(model, str(scratch / MODEL_FILE))
    return folder


def require_trainer() -> None:
    require_gensim("Training fastText", "start the static model from a .vec file or from `random`")


def _lines(corpus: Corpus) -> Iterator[str]:
    from .vectors import word_tokenizer

    tokenizer = word_tokenizer([])
    for paragraph in tqdm(corpus, desc="Reading the corpus", unit=" paragraphs", delay=2):
        words = tokenizer._words(paragraph)
        for start in range(0, len(words), LONGEST_LINE):
            yield " ".join(words[start : start + LONGEST_LINE]) + "\n"


def _advancing(progress: tqdm) -> object:
    from gensim.models.callbacks import CallbackAny2Vec

    callback = CallbackAny2Vec()
    callback.on_epoch_end = lambda model: progress.update()
    return callback
