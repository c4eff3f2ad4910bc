import jax
import jax.numpy as jnp
import numpy as np

RTOL = 1e-9


def inputs():
    return 100.0, 0.03, 0.25, np.random.default_rng(0).normal(size=(20_000, 64))


def primal(spot, rate, vol, paths):
    steps = paths.shape[1]
    prices = spot * jnp.exp(
        jnp.cumsum((rate - vol * vol / 2) / steps + vol * paths / steps**0.5, 1)
    )
    return jnp.exp(-rate) * jnp.maximum(0, prices.mean(1) - 100).mean()


JAX = jax.grad(primal, (0, 1, 2))
