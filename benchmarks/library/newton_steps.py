import numpy as np

RTOL = 1e-9


def inputs():
    rng = np.random.default_rng(0)
    return rng.random((10_000, 10, 10)), rng.normal(size=(10_000, 10))


def numpy(hessians, gradients):
    return -np.linalg.solve(hessians + 5 * np.eye(10), gradients[..., None])[..., 0]
