import numpy as np
import scipy.signal

RTOL = 1e-10


def inputs():
    rng = np.random.default_rng(0)
    return rng.standard_normal(400_000), rng.standard_normal(900) * 0.995 ** np.arange(900)


numpy = scipy.signal.convolve
PEERS = {"SciPy, overlap-add": scipy.signal.oaconvolve}
