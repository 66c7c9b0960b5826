"""Count which words and pieces occur together, in two passes over a stream of text."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from tqdm.auto import tqdm

from graftbert.modeling.graph_vocabulary import spelling_keys
from graftbert.modeling.tokenization_documents import DocumentTokenizer

PAIRS_AT_ONCE = 8_000_000
CHARACTERS_AT_ONCE = 200_000


class Cooccurrences(NamedTuple):
    word_keys: np.ndarray  # of the frequent words that have several pieces, sorted
    spellings: list[np.ndarray]  # their pieces
    is_frequent: np.ndarray  # [nodes]
    counts: sparse.csr_array  # [nodes, nodes], symmetric, with an empty diagonal


class _Chunk:
    """Piece ids with a separator after each text, as a sequence of word types. Inside a word, an id is inverted."""

    def __init__(self, marked: np.ndarray, separator: int) -> None:
        starts = marked >= 0
        ids = np.where(starts, marked, ~marked)
        word_of, firsts = starts.cumsum() - 1, np.flatnonzero(starts)
        keys = spelling_keys(*map(torch.from_numpy, (ids.astype(np.int64), word_of, firsts))).numpy()
        self.keys, examples, types, self.counts = np.unique(keys, True, True, True)
        self.ids, self.types, self.text_of = ids, types.astype(np.int32), (ids[firsts] == separator).cumsum()
        self.firsts, self.sizes = firsts[examples], np.diff(firsts, append=len(ids))[examples]

    def spelling(self, word_type: int) -> np.ndarray:
        return self.ids[self.firsts[word_type] :][: self.sizes[word_type]].copy()

    def pairs(self, window: int) -> sparse.csr_array:
        """[types, types]: how often the column follows the row in one text and one window. A word is half its own."""
        total = sparse.diags_array(self.counts / 2, format="csr", dtype=np.float32)
        together = [(gap, self.text_of[:-gap] == self.text_of[gap:]) for gap in range(1, window)]
        rows = np.concatenate([self.types[:-gap][kept] for gap, kept in together])
        columns = np.concatenate([self.types[gap:][kept] for gap, kept in together])
        return total + sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), total.shape)

    def nodes(self, word_keys: np.ndarray, is_frequent: np.ndarray) -> sparse.csr_array:
        """[types, nodes]: a word stands for its own node and for those of its pieces, as far as they are frequent."""
        owners = np.repeat(np.arange(len(self.keys)), self.sizes)
        pieces = self.ids[np.arange(len(owners)) + (self.firsts - self.sizes.cumsum() + self.sizes)[owners]]
        _, known, words = np.intersect1d(self.keys, word_keys, assume_unique=True, return_indices=True)
        rows, nodes = np.r_[owners, known], np.r_[pieces, words + len(is_frequent) - len(word_keys)]
        entries = is_frequent[nodes].astype(np.float32), (rows.astype(np.int32), nodes.astype(np.int32))
        return sparse.csr_array(entries, (len(self.keys), len(is_frequent)))


def count(
    texts: Iterable[str], tokenizer: DocumentTokenizer, vocab_size: int, *, window: int, min_count: int
) -> Cooccurrences:
    """The first pass tokenises the text into a temporary file and finds the frequent words. The second counts pairs."""
    piece_counts, word_counts = np.zeros(vocab_size, np.int64), Counter[int]()
    spellings: dict[int, np.ndarray] = {}
    sizes = []
    with tempfile.TemporaryFile() as spool:
        for ids in _tokenised(texts, tokenizer, PAIRS_AT_ONCE // window):
            spool.write(ids.tobytes())
            sizes.append(ids.nbytes)
            chunk = _Chunk(ids, tokenizer.sep_token_id)
            piece_counts += np.bincount(chunk.ids, minlength=vocab_size)
            long = np.flatnonzero(chunk.sizes > 1)
            for word, key, seen in zip(long, chunk.keys[long].tolist(), chunk.counts[long].tolist(), strict=True):
                word_counts[key] += seen
                if word_counts[key] >= min_count and key not in spellings:
                    spellings[key] = chunk.spelling(int(word))

        piece_counts[tokenizer.all_special_ids] = 0
        word_keys = np.array(sorted(spellings), np.int64)
        is_frequent = np.r_[piece_counts >= min_count, np.ones(len(word_keys), bool)]
        counts = sparse.csr_array((len(is_frequent),) * 2, dtype=np.float64)
        spool.seek(0)
        for size in tqdm(sizes, "Counting pairs", unit="chunk", delay=2, leave=False):
            chunk = _Chunk(np.frombuffer(spool.read(size), np.int32), tokenizer.sep_token_id)
            nodes = chunk.nodes(word_keys, is_frequent)
            counts += nodes.T.tocsr() @ (chunk.pairs(window) @ nodes)
    counts += counts.T
    counts -= sparse.diags_array(counts.diagonal(), format="csr")
    return Cooccurrences(word_keys, [spellings[key] for key in word_keys.tolist()], is_frequent, counts)


def _tokenised(texts: Iterable[str], tokenizer: DocumentTokenizer, chunk_size: int) -> Iterator[np.ndarray]:
    chunk: list[int] = []
    separator = tokenizer.sep_token_id
    with tqdm(desc="Reading words", unit=" pieces", unit_scale=True, delay=2, leave=False) as progress:
        for batch in _batches(texts):
            for ids, _, opens_word in tokenizer.split(batch):
                chunk += (*np.where(opens_word, ids, ~ids).tolist(), separator)
                progress.update(len(ids))
                if len(chunk) >= chunk_size:
                    yield np.array(chunk, np.int32)
                    chunk = []
    if chunk:
        yield np.array(chunk, np.int32)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
