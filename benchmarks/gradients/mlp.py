import jax
import jax.numpy as jnp
import numpy as np
import torch

RTOL = 1e-4


def inputs():
    rng = np.random.default_rng(0)
    shapes = (784, 256), 256, (256, 10), 10, (512, 784)
    return *(0.1 * rng.standard_normal(s, np.float32) for s in shapes), rng.integers(0, 10, 512)


def primal(w1, b1, w2, b2, xs, labels):
    z = jax.nn.relu(xs @ w1 + b1) @ w2 + b2
    return (jax.nn.logsumexp(z, 1) - z[jnp.arange(len(z)), labels]).mean()


def in_torch(*args):
    *net, xs, labels = map(torch.from_numpy, args)
    w1, b1, w2, b2 = (p.requires_grad_() for p in net)
    z = torch.addmm(b2, torch.addmm(b1, xs, w1).relu(), w2)
    return torch.autograd.grad(torch.nn.functional.cross_entropy(z, labels), net)


JAX = jax.grad(primal, (0, 1, 2, 3))
PEERS = {"PyTorch": in_torch}
