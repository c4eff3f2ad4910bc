import jax
import jax.numpy as jnp
import numpy as np

RTOL = 1e-9


def inputs():
    rng, k, d = np.random.default_rng(0), 25, 20
    shapes = k, (k, d), (k, d), (k, d, d)
    return *(0.3 * rng.normal(size=s) for s in shapes), rng.normal(size=(2000, d))


def primal(alphas, mus, qs, ls, xs):
    factors = jnp.tril(ls, -1) + jax.vmap(jnp.diag)(jnp.exp(qs))
    squares = (jnp.einsum("kij,nkj->nki", factors, xs[:, None] - mus) ** 2).sum(2)
    total = jax.nn.logsumexp(alphas + qs.sum(1) - 0.5 * squares, 1).sum()
    return total - len(xs) * jax.nn.logsumexp(alphas)


JAX = jax.grad(primal, (0, 1, 2, 3))
