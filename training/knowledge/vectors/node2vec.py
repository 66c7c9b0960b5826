"""node2vec (Grover and Leskovec 2016): skip-gram with negative sampling, over random walks."""

import os
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from ..options import BuildOptions
from .walks import Graph, random_walks

# gensim drops visits to frequent nodes. In a small graph all are frequent, and too few would be left to learn from.
SMALL_GRAPH = 1000
MOST_THREADS = 12  # one thread feeds them all, and cannot keep more busy


class _Walks:
    """The walks as gensim's sentences. Each pass draws the same ones again, which costs less than keeping them."""

    def __init__(self, graph: Graph, options: BuildOptions, progress: tqdm) -> None:
        self.graph, self.options, self.progress = graph, options, progress

    def batches(self) -> Iterator[np.ndarray]:
        o = self.options
        return random_walks(self.graph, p=o.p, q=o.q, num_walks=o.num_walks, walk_length=o.walk_length, seed=o.seed)

    def __iter__(self) -> Iterator[list[int]]:
        for batch in self.batches():
            for walk in batch:
                yield walk.tolist()
                self.progress.update()


def node2vec(edges: np.ndarray, options: BuildOptions) -> np.ndarray:
    """Vectors [nodes, dim] for the undirected graph with these edges [edges, 2]."""
    from gensim.models import Word2Vec

    graph = Graph(edges)
    total = graph.size * options.num_walks
    model = Word2Vec(
        sg=1,
        vector_size=options.dim,
        window=options.window,
        negative=options.negatives,
        alpha=options.learning_rate,
        min_alpha=options.learning_rate / 250,  # gensim's own ratio
        min_count=0,
        sample=1e-3 if graph.size >= SMALL_GRAPH else 0,
        seed=options.seed,
        workers=1 if options.deterministic else min(_cores(), MOST_THREADS),  # threads update without locks
    )
    with tqdm(total=total * options.epochs, desc="node2vec", unit=" walks", unit_scale=True, mininterval=1) as progress:
        walks = _Walks(graph, options, progress)
        visits = np.zeros(graph.size, np.int64)
        for batch in walks.batches():
            visits += np.bincount(batch.ravel(), minlength=graph.size)
        model.build_vocab_from_freq(dict(enumerate(visits.tolist())))
        model.train(walks, total_examples=total, epochs=options.epochs)
    return model.wv.vectors[[model.wv.key_to_index[node] for node in range(graph.size)]]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
