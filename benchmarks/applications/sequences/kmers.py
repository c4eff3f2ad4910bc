import numpy as np
from numba import config, njit, prange

RTOL = 0
THREADS = config.NUMBA_NUM_THREADS


def inputs():
    return 8, np.random.default_rng(1).integers(0, 4, 4_000_000, dtype=np.uint8)


def numpy(k, genome):
    n, bases = len(genome) - k + 1, genome.astype(np.int32)
    forward, backward = np.zeros((2, n), np.int32)
    for j in range(k):
        forward |= bases[j : j + n] << 2 * (k - 1 - j)
        backward |= (3 - bases[j : j + n]) << 2 * j
    return np.bincount(np.minimum(forward, backward), minlength=4**k).astype(np.int32)


@njit(parallel=True)
def loops(k, genome):
    """Rolls both codes along, a base at a time."""
    n, mask, high = len(genome) - k + 1, 4**k - 1, 2 * (k - 1)
    parts = np.zeros((THREADS, 4**k), np.int32)
    for part in prange(THREADS):
        lo, hi = np.int64(part) * n // THREADS, (np.int64(part) + 1) * n // THREADS
        own, counts, forward, backward = genome[lo : hi + k - 1], parts[part], 0, 0
        for i in range(len(own)):
            base = np.int64(own[i])
            forward, backward = (forward << 2 | base) & mask, backward >> 2 | (3 - base) << high
            if i >= k - 1:
                counts[np.uint64(min(forward, backward))] += 1
    for part in range(1, THREADS):
        for j in range(4**k):
            parts[0, j] += parts[part, j]
    return parts[0]


PEERS = {"Numba": loops}
