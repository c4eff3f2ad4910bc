import numpy as np
import scipy.fft
import torch

RTOL = 1e-10


def inputs():
    return (np.exp(1j * np.random.default_rng(0).standard_normal((480, 640))),)


def numpy(field):
    far = scipy.fft.fft2(field, workers=-1)
    return far.real**2 + far.imag**2


def in_torch(field):
    far = torch.fft.fft2(torch.from_numpy(field))
    return far.real**2 + far.imag**2


PEERS = {"PyTorch": in_torch}
