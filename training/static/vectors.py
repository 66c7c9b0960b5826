"""A static model's starting point: random vectors, or fastText's from a `.bin` or a `.vec` file."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.formats.text import open_binary
from graftbert.modeling import StaticEmbeddingConfig, StaticEmbeddingTokenizer
from graftbert.modeling.word_tokenizer import SPECIAL_TOKENS

from ..base_bert import Parts, word_settings
from ..knowledge.importing import read_vectors
from .fasttext import MODEL_FILE

RANDOM = "random"
RANDOM_DIM, RANDOM_SCALE = 256, 0.1
LONGEST_TEXT = 512
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)


def names_vectors(source: str) -> bool:
    path = Path(source)
    return (
        source == RANDOM
        or (path / MODEL_FILE).is_file()
        or (path.is_file() and bool({".bin", ".vec"} & set(path.suffixes)))
    )


def word_tokenizer(words: Iterable[str], *, cased: bool = False) -> StaticEmbeddingTokenizer:
    return StaticEmbeddingTokenizer._from_words(
        words, do_lower_case=not cased, strip_accents=False, model_max_length=LONGEST_TEXT
    )


def load_vectors(source: str, texts: Iterable[str]) -> Parts:
    """The file's words, and those of `texts`. One that the file lacks starts from its n-grams, or else at random."""
    path = Path(source) / MODEL_FILE if Path(source).is_dir() else Path(source)
    known, table, fasttext = ([], np.zeros((0, RANDOM_DIM)), None) if source == RANDOM else _read(path)
    cased = sum(word != word.lower() for word in known) > len(known) / 20
    cut = word_tokenizer([], cased=cased)._words
    tokenizer = word_tokenizer([*known, *dict.fromkeys(word for text in texts for word in cut(text))], cased=cased)
    if len(tokenizer) == len(SPECIAL_TOKENS):
        raise InputError("Random vectors need a text to take their words from. Give --corpus.")

    rows = {word: row for row, word in enumerate(known)}
    vectors = (torch.randn(len(tokenizer), table.shape[1]) * (table[:10_000].std() if known else RANDOM_SCALE)).numpy()
    vectors[tokenizer.pad_token_id] = 0
    for word, index in tokenizer.get_vocab().items():
        if word in rows:
            vectors[index] = table[rows[word]]
        elif fasttext and word not in SPECIAL_TOKENS:
            vectors[index] = fasttext.get_vector(word)

    weights = {"words.vectors": torch.from_numpy(vectors), "words.rows": torch.arange(len(vectors))}
    config = StaticEmbeddingConfig(**word_settings(tokenizer), word_block={"rows": len(vectors), "dim": table.shape[1]})
    if fasttext:
        config.update({"num_ngram_buckets": fasttext.bucket, "min_n": fasttext.min_n, "max_n": fasttext.max_n})
        weights["ngrams.vectors"] = torch.from_numpy(fasttext.vectors_ngrams)
    return Parts(config, weights, tokenizer)


def _read(path: Path) -> tuple[Sequence[str], np.ndarray, Any]:
    """The words, their vectors and, if the file has n-grams, gensim's view of it."""
    with open_binary(path) as stream:
        is_fasttext = stream.read(4) == _FASTTEXT_MAGIC
    if not is_fasttext and ".bin" in path.suffixes:
        raise InputError.at(path, None, "is not in fastText's binary format. Give its .bin, or vectors as text (.vec).")
    if not is_fasttext:
        embedding = read_vectors(path)
        return embedding.ids, embedding.vectors, None

    from gensim.models.fasttext import load_facebook_vectors

    try:
        vectors = load_facebook_vectors(str(path))
    except (AssertionError, ValueError, EOFError, struct.error, NotImplementedError) as error:
        raise InputError.at(path, None, f"is cut short, or is not a model of word vectors ({error}).") from error
    return vectors.index_to_key, vectors.vectors, vectors if vectors.bucket and vectors.max_n else None
