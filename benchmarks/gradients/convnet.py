import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch.nn import functional

RTOL = 2e-3  # a near tie in a pool, or a sum near 0 under `relu`, may fall either way


def inputs():
    rng = np.random.default_rng(0)
    shapes = (32, 3, 3, 3), (64, 32, 3, 3), (10, 64 * 8 * 8), (64, 3, 32, 32)
    return *(0.1 * rng.standard_normal(s, np.float32) for s in shapes), rng.integers(0, 10, 64)


def primal(w1, w2, w3, x, labels):
    window = 1, 1, 2, 2
    for w in w1, w2:
        x = jax.nn.relu(jax.lax.conv(x, w, (1, 1), "SAME"))
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")
    z = x.reshape(len(x), -1) @ w3.T
    return (jax.nn.logsumexp(z, 1) - z[jnp.arange(len(z)), labels]).mean()


def in_torch(*args):
    *net, x, labels = map(torch.from_numpy, args)
    w1, w2, w3 = (p.requires_grad_() for p in net)
    for w in w1, w2:
        x = functional.max_pool2d(functional.conv2d(x, w, padding=1).relu(), 2)
    return torch.autograd.grad(functional.cross_entropy(x.flatten(1) @ w3.T, labels), net)


JAX = jax.grad(primal, (0, 1, 2))
PEERS = {"PyTorch": in_torch}
