import numpy as np
from scipy.sparse import csr_array


def inputs():
    r = np.random.default_rng(1)
    counts = r.geometric(0.05, 100_000)
    size = counts.sum()
    return counts, r.integers(0, 50_000, size), r.random(size), r.random(50_000)


def numpy(counts, columns, entries, xs):
    return np.add.reduceat(entries * xs[columns], np.cumsum(counts) - counts)


def scipy(counts, columns, entries, xs):
    starts = np.concatenate([[0], np.cumsum(counts)])
    return csr_array((entries, columns, starts), (len(counts), len(xs))) @ xs


RTOL = 1e-12
PEERS = {"SciPy": scipy}
