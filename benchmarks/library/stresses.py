import numpy as np

RTOL = 1e-9


def inputs():
    m = np.random.default_rng(0).normal(size=(30_000, 3, 3))
    return (m + m.swapaxes(1, 2),)


def numpy(tensors):
    w, v = np.linalg.eigh(tensors)
    return w, abs(v[:, :, -1])
