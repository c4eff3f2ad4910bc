import numpy as np


def inputs():
    return 4000, np.random.default_rng(1).exponential(size=1000)


def numpy(rounds, xs):
    means = np.random.default_rng(1).choice(xs, (rounds, len(xs))).mean(1)
    return np.sqrt(np.mean((means - xs.mean()) ** 2))


RTOL = 0.06  # the generators differ, and each estimate has a standard deviation of 1.1%
