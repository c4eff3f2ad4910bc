import numpy as np

RTOL = 1e-9


def inputs():
    return 20, np.random.default_rng(0).normal(size=(400, 250))


def numpy(k, a):
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    return u[:, :k] * s[:k] @ vt[:k]
