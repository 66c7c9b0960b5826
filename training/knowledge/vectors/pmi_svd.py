"""node2vec's objective at p = q = 1, approximated by factorising a sparse matrix: no walks, and no training.

Skip-gram with b negative samples is at its optimum when the product of node i's and context j's vectors is their
pointwise mutual information, less log b. Over long uniform walks that has a closed form (Qiu et al. 2018):

    PMI[i, j] − log b = log(C[i, j] · Σ degree / (degree[j] · b)),   C = Σᵣ wᵣ Pʳ,   r = 1 … window

P is one step of a walk, and wᵣ ∝ window + 1 − r, since skip-gram shortens its window at random. Here log(1 + x) stands
for log x, so that nodes which never meet have a zero.
"""

import logging
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..options import BuildOptions

CONTEXTS_PER_NODE = 250  # at most, on average
EDGES_AT_ONCE = 2**15
POWER_ITERATIONS = 2

logger = logging.getLogger(__name__)


def pmi_svd(edges: np.ndarray, options: BuildOptions) -> np.ndarray:
    """Vectors [nodes, dim] of length 1 for the undirected graph with these edges [edges, 2]."""
    random = np.random.default_rng(options.seed)
    pmi = shifted_pmi(edges, window=options.window, negatives=options.negatives, random=random)
    rank = min(options.dim, pmi.shape[0])
    logger.info(f"factorising {pmi.nnz:,} pairs of a node and a context")
    with threadpool_limits(1 if options.deterministic else None):
        left, strengths, _ = randomized_svd(pmi, rank, n_iter=POWER_ITERATIONS, random_state=options.seed)
        # Squared strengths give the graph's broad divisions about the weight that skip-gram gives them.
        # One length for all keeps a small or remote branch from vanishing.
        vectors = normalize(left * strengths**2)
        # A rotation spreads the variance over all `dim` columns, even where the nodes are fewer.
        rotation, _ = np.linalg.qr(random.normal(size=(options.dim, rank)))
        return vectors @ rotation.T.astype(np.float32)


def shifted_pmi(edges: np.ndarray, *, window: int, negatives: int, random: np.random.Generator) -> sparse.csr_array:
    """The matrix [nodes, nodes] to factorise. Repeated edges count once."""
    size = int(edges.max()) + 1
    heads, tails = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32).T
    step = sparse.csr_array((np.ones(len(heads), np.float32), (heads, tails)), shape=(size, size))
    degree = np.diff(step.indptr)
    step.data[:] = np.repeat(1 / degree, degree)
    pmi = _context_probabilities(step, window, random)
    pmi.data *= (degree.sum() / degree / negatives).astype(np.float32)[pmi.indices]
    np.log1p(pmi.data, out=pmi.data)
    return pmi


def _context_probabilities(step: sparse.csr_array, window: int, random: np.random.Generator) -> sparse.csr_array:
    """C, by Horner's rule: P(w₁ + P(w₂ + …)).

    With P on the left, each edge copies one thinned row. So a round is linear in the edges, whatever the hubs.
    """
    cuts = np.unique(np.searchsorted(step.indptr, [*range(0, step.nnz, EDGES_AT_ONCE), step.nnz]))
    blocks = [step[first:last] for first, last in pairwise(cuts)]
    weights = np.arange(1, window + 1) / (window * (window + 1) / 2)
    contexts = sparse.csr_array(step.shape, dtype=np.float32)
    for weight in tqdm(weights.tolist(), desc="finding contexts", unit=" steps", delay=3):
        thinned = [_thin(block @ contexts + block * weight, random) for block in blocks]
        del contexts
        contexts = sparse.vstack(thinned, format="csr")
        del thinned
    return contexts


def _thin(rows: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """Round each small probability to zero or up to a floor, at random, so that its expectation stays the same.

    A row sums to about 1 at most, so about CONTEXTS_PER_NODE entries are left at most.
    """
    floor = 1 / CONTEXTS_PER_NODE
    rows.data = np.maximum(rows.data, floor) * (rows.data > floor * random.random(rows.nnz, np.float32))
    rows.eliminate_zeros()
    return rows.copy()  # lets go of the space that the zeros took
