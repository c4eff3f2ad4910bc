import numpy as np
from numba import njit, prange

RTOL = 1e-8
BLOCK = 250


def inputs():
    r = np.random.default_rng(1)
    centres = r.normal(0, 1.5, (8, 10))
    points = centres[r.integers(0, 8, 20_000)] + r.standard_normal((20_000, 10))
    return 5, points, np.full(8, 1 / 8), points[:8].copy(), np.ones((8, 10))


def numpy(rounds, points, weights, means, variances):
    features = np.hstack([points, points**2])
    for _ in range(rounds):
        offset = np.log(weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        shares = np.hstack([means / variances, -0.5 / variances]) @ features.T + offset[:, None]
        shares = np.exp(shares - shares.max(axis=0))
        shares /= shares.sum(axis=0)
        totals = shares.sum(axis=1)
        means, squares = np.hsplit(shares @ features / totals[:, None], 2)
        weights, variances = totals / len(points), squares - means**2
    return weights, means, variances


@njit(fastmath=True, inline="always")
def exp(x):
    """For x <= 0. Unlike the C library's, it vectorises."""
    x = max(x, -700.0)
    k = np.rint(x / np.log(2))
    r, total = x - k * np.log(2), 1.0
    for term in range(10, 0, -1):
        total = 1 + total * r * (1 / term)
    return total * np.int64((np.int64(k) + 1023) << 52).view(np.float64)


@njit(fastmath=True, parallel=True, error_model="numpy")
def moments(points, slopes):
    n, d = points.shape
    parts = np.empty(((n + BLOCK - 1) // BLOCK, len(slopes), 2 * d + 1))
    for block in prange(len(parts)):
        own = points[np.int64(block) * BLOCK :][:BLOCK]
        m = len(own)
        features, top, total = np.empty((m, 2 * d + 1)), np.full(m, -1e300), np.zeros(m)
        for i in range(m):
            features[i, 2 * d] = 1
            for j in range(d):
                features[i, j], features[i, d + j] = own[i, j], own[i, j] * own[i, j]
        shares = slopes @ features.T
        for c in range(len(shares)):
            for i in range(m):
                top[i] = max(top[i], shares[c, i])
        for c in range(len(shares)):
            for i in range(m):
                shares[c, i] = exp(shares[c, i] - top[i])
                total[i] += shares[c, i]
        for c in range(len(shares)):
            for i in range(m):
                shares[c, i] /= total[i]
        np.dot(shares, features, parts[block])
    return parts


def loops(rounds, points, weights, means, variances):
    for _ in range(rounds):
        offset = np.log(weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        slopes = np.column_stack([means / variances, -0.5 / variances, offset])
        sums = moments(points, slopes).sum(axis=0)
        means, squares = np.hsplit(sums[:, :-1] / sums[:, -1:], 2)
        weights, variances = sums[:, -1] / len(points), squares - means**2
    return weights, means, variances


PEERS = {"Numba": loops}
