import numpy as np
import scipy.fft

RTOL = 1e-10


def inputs():
    return (np.random.default_rng(0).standard_normal(150_000),)


def numpy(xs):
    spectrum = scipy.fft.rfft(xs, 2 * len(xs))
    return scipy.fft.irfft(spectrum * spectrum.conj())[: len(xs)]
