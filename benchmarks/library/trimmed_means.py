import numpy as np

RTOL = 1e-12


def inputs():
    return (np.random.default_rng(1).normal(size=(50_000, 24)),)


def numpy(readings):
    return np.sort(readings)[:, 3:-3].mean(axis=1)
