import numpy as np
import torch
from scipy.special import gammaln


def inputs():
    return 3.5, 0.2, np.random.default_rng(1).negative_binomial(3.5, 0.2, 1_000_000).astype(float)


def likelihood(lgamma, r, p, ks):
    rest = float(r * np.log(p) - gammaln(r))
    return float((lgamma(ks + r) - lgamma(ks + 1) + ks * float(np.log1p(-p)) + rest).sum())


def numpy(r, p, ks):
    return likelihood(gammaln, r, p, ks)


RTOL = 1e-11
PEERS = {"PyTorch": lambda r, p, ks: likelihood(torch.lgamma, r, p, torch.from_numpy(ks))}
