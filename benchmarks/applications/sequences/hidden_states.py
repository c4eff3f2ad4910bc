import numpy as np
from numba import njit, prange

RTOL = 1e-9
READS = 25


def inputs():
    r, n = np.random.default_rng(1), 12
    start, moves = r.dirichlet(np.ones(n)), r.dirichlet(np.ones(n), n)
    emissions = r.dirichlet(np.ones(4), n).T.copy()
    return start, moves, emissions, r.integers(0, 4, (200, 300), dtype=np.uint8)


def normalise(ps):
    return ps / ps.sum(axis=-1, keepdims=True)


def numpy(start, moves, emissions, reads):
    seen = emissions[reads.T]
    out, b = np.empty_like(seen), 1
    out[0] = normalise(start * seen[0])
    for t in range(1, len(seen)):
        out[t] = normalise(out[t - 1] @ moves * seen[t])
    for t in range(len(seen) - 1, 0, -1):
        b = normalise((seen[t] * b) @ moves.T)
        out[t - 1] *= b
    return normalise(out).transpose(1, 0, 2)


@njit(fastmath=True, error_model="numpy")
def observe(ps, emissions, reads, t):
    """Weighs each read's column by its symbol, and scales it to sum to 1."""
    for r in range(ps.shape[1]):
        row, total = emissions[reads[r, t]], 0.0
        for s in range(len(ps)):
            ps[s, r] *= row[s]
            total += ps[s, r]
        for s in range(len(ps)):
            ps[s, r] *= 1 / total


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(start, moves, emissions, reads):
    """Takes a group of reads through each step as one product."""
    (count, places), n = reads.shape, len(start)
    out = np.empty((count, places, n))
    for group in prange((count + READS - 1) // READS):
        first = np.int64(group) * READS
        own = reads[first : first + READS]
        m = len(own)
        forwards, b, spare = np.empty((places, n, m)), np.ones((n, m)), np.empty((n, m))
        for s in range(n):
            forwards[0, s] = start[s]
        for t in range(places):
            if t:
                np.dot(moves.T, forwards[t - 1], forwards[t])
            observe(forwards[t], emissions, own, t)
        for t in range(places - 1, -1, -1):
            for r in range(m):
                row, total = out[first + r, t], 0.0
                for s in range(n):
                    row[s] = forwards[t, s, r] * b[s, r]
                    total += row[s]
                for s in range(n):
                    row[s] *= 1 / total
            observe(b, emissions, own, t)
            b, spare = np.dot(moves, b, spare), b
    return out


PEERS = {"Numba": loops}
