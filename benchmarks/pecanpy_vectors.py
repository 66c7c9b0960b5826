"""PecanPy's side of mesh_vectors.py, which runs it in PecanPy's own environment.

python pecanpy_vectors.py EDGES OUTPUT.npz WORKERS
"""

import sys
import time

import numpy as np
from pecanpy.pecanpy import FirstOrderUnweighted


def main(edges: str, output: str, workers: str) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    graph = FirstOrderUnweighted(workers=int(workers), random_state=42)
    graph.read_edg(edges, weighted=False, directed=False)
    vectors = graph.embed(dim=256, num_walks=10, walk_length=80, window_size=10, epochs=1)
    np.savez(output, ids=graph.nodes, vectors=vectors, seconds=[time.perf_counter() - wall, time.process_time() - cpu])


if __name__ == "__main__":
    main(*sys.argv[1:])
