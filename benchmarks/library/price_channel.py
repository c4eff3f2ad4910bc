import numpy as np
from scipy import ndimage

RTOL = 1e-8
WIDTH = 250


def inputs():
    return (100 + np.random.default_rng(1).normal(0, 0.1, 1_000_000).cumsum(),)


def numpy(prices):
    filters = ndimage.uniform_filter1d, ndimage.minimum_filter1d, ndimage.maximum_filter1d
    mean, low, high = (f(prices, WIDTH)[WIDTH // 2 : 1 - WIDTH // 2] for f in filters)
    return (mean - low) / (high - low)
