import numpy as np

RTOL = 1e-10


def inputs():
    r = np.random.default_rng(1)
    return r.choice(r.integers(0, 10**12, 20_000), 1_500_000), r.exponential(40, 1_500_000)


def numpy(customers, amounts):
    keys, groups = np.unique(customers, return_inverse=True)
    return keys, np.bincount(groups, amounts) / np.bincount(groups)
