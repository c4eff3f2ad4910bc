import numpy as np
from scipy.linalg import cho_solve, cholesky

RTOL = 1e-9


def inputs():
    rng = np.random.default_rng(0)
    xs = rng.uniform(0, 10, 900)
    return xs, np.sin(xs) + 0.3 * rng.normal(size=900), np.linspace(0, 10, 200)


def kernel(ps, qs):
    return np.exp(-0.5 * (ps[:, None] - qs) ** 2)


def numpy(xs, ys, points):
    lower = cholesky(kernel(xs, xs) + 0.1 * np.eye(len(xs)), lower=True, check_finite=False)
    weights = cho_solve((lower, True), ys, check_finite=False)
    return kernel(points, xs) @ weights, -0.5 * ys @ weights - np.log(np.diag(lower)).sum()
