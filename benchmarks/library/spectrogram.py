import numpy as np
import scipy.fft
import torch

RTOL = 1e-4
HANN = (np.sin(np.pi * np.arange(256) / 256) ** 2).astype(np.float32)


def inputs():
    return (np.random.default_rng(0).standard_normal(480_000, np.float32),)


def numpy(signal):
    frames = np.lib.stride_tricks.sliding_window_view(signal, 256)[::128]
    spectra = scipy.fft.rfft(frames * HANN, workers=-1)
    return spectra.real**2 + spectra.imag**2


def in_torch(signal):
    spectra = torch.fft.rfft(torch.from_numpy(signal).unfold(0, 256, 128) * torch.from_numpy(HANN))
    return spectra.real**2 + spectra.imag**2


PEERS = {"PyTorch": in_torch}
