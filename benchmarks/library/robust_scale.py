import numpy as np

RTOL = 1e-12


def inputs():
    return (np.random.default_rng(1).standard_t(3, 1_000_000),)


def numpy(xs):
    low, middle, high = np.quantile(xs, [0.25, 0.5, 0.75])
    return np.median(np.abs(xs - middle)), high - low
