import numpy as np

RTOL = 0


def inputs():
    return (np.random.default_rng(1).lognormal(size=500_000),)


def numpy(scores):
    ranks = np.empty(len(scores), np.int64)
    ranks[np.argsort(scores, kind="stable")] = np.arange(len(scores))
    return ranks
