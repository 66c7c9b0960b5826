from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from graftbert.training.knowledge.vectors.walks import Graph, random_walks

# A hub, two triangles, a square, a leaf, and one edge given twice.
EDGES = [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (2, 3), (4, 5), (5, 3), (5, 6), (1, 0)]


def neighbours_in(edges):
    neighbours = defaultdict(set)
    for a, b in edges:
        neighbours[a].add(b)
        neighbours[b].add(a)
    return neighbours


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (2, 3), (0.5, 0.2), (1, 2)])
def test_steps_follow_node2vecs_transition_weights(p, q):
    copies = np.concatenate([np.array(EDGES) + 7 * copy for copy in range(100)])  # whose walkers step at once
    batches = random_walks(Graph(copies), p=p, q=q, num_walks=1, walk_length=62, seed=0)
    walks = (np.concatenate(list(batches)) % 7).tolist()
    steps = Counter(step for walk in walks for step in zip(walk, walk[1:], walk[2:], strict=False))
    neighbours = neighbours_in(EDGES)
    observed, expected, pairs = [], [], 0
    for previous, adjacent in neighbours.items():
        for current in adjacent:
            following = sorted(neighbours[current])
            weights = np.array([1 / p if n == previous else 1 if n in adjacent else 1 / q for n in following])
            counts = [steps[previous, current, n] for n in following]
            observed += counts
            expected += list(sum(counts) * weights / weights.sum())
            pairs += 1
    assert sum(observed) == steps.total() == 7 * 100 * 60
    assert chisquare(observed, expected, ddof=pairs - 1).pvalue > 0.001


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda edge: edge[0] != edge[1]), min_size=1),
    st.sampled_from([0.01, 1, 100]),
    st.sampled_from([0.01, 1, 100]),
)
def test_walks_start_from_every_node_and_keep_to_edges(pairs, p, q):
    edges = np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)
    neighbours = neighbours_in(edges.tolist())
    walks = np.concatenate(list(random_walks(Graph(edges), p=p, q=q, num_walks=2, walk_length=5, seed=0)))
    assert walks.shape == (2 * len(neighbours), 5)
    assert sorted(walks[:, 0]) == sorted(2 * list(neighbours))
    assert all(b in neighbours[a] for a, b in zip(walks[:, :-1].ravel(), walks[:, 1:].ravel(), strict=True))
