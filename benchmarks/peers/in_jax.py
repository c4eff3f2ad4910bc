"""The kernels in JAX: jitted, on arrays that are already on its device, and waited for."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, jit, lax

from peers import BINS, EPSILON, SOFTENING, Call, Kernels

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
# Each call is waited for, so handing it to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)


@jit
def black_scholes(rate: Array, vol: Array, spot: Array, strike: Array, years: Array) -> Array:
    def cdf(x: Array) -> Array:
        return 0.5 * (1 + lax.erf(x * math.sqrt(0.5)))

    spread = vol * jnp.sqrt(years)
    d = (jnp.log(spot / strike) + (rate + vol**2 / 2) * years) / spread
    return spot * cdf(d) - strike * jnp.exp(-rate * years) * cdf(d - spread)


@jit
def layer_norm(gain: Array, bias: Array, xs: Array) -> Array:
    centred = xs - xs.mean(axis=1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(axis=1, keepdims=True) + EPSILON) * gain + bias


def pulls(body: tuple[Array, ...], xs: Array, ys: Array, zs: Array) -> tuple[Array, ...]:
    x, y, z, mass = body
    dx, dy, dz = x - xs, y - ys, z - zs
    r2 = dx * dx + dy * dy + dz * dz + SOFTENING
    s = mass / (r2 * jnp.sqrt(r2))
    return s * dx, s * dy, s * dz


@jit
def forces_at_once(*bodies: Array) -> tuple[Array, ...]:
    pairs = pulls(bodies, *(axis[:, None] for axis in bodies[:3]))
    return tuple(axis.sum(axis=1) for axis in pairs)


@jit
def forces_in_turn(*bodies: Array) -> tuple[Array, ...]:
    def add(totals: tuple[Array, ...], body: tuple[Array, ...]) -> tuple[tuple[Array, ...], None]:
        return tuple(map(jnp.add, totals, pulls(body, *bodies[:3]))), None

    return lax.scan(add, (jnp.zeros_like(bodies[0]),) * 3, bodies)[0]


@partial(jit, static_argnums=0)
def mandelbrot(limit: int, res: Array, ims: Array) -> Array:
    """A row at a time, which stays in the cache and stops when its last point has escaped."""

    def escape(re: Array, im: Array) -> Array:
        def live(state: tuple[Array, ...]) -> Array:
            i, x, y = state
            return (i < limit) & (x * x + y * y <= 4)

        def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
            i, x, y = state
            return i + 1, x * x - y * y + re, 2 * x * y + im

        return lax.while_loop(live, step, (0, 0.0, 0.0))[0]

    return lax.map(partial(jax.vmap(escape, (0, None)), res), ims)


def interior(u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


@partial(jit, static_argnums=0)
def jacobi_by_update(steps: int, grid: Array) -> Array:
    return lax.fori_loop(0, steps, lambda _, u: u.at[1:-1, 1:-1].set(interior(u)), grid)


@partial(jit, static_argnums=0)
def jacobi_by_mask(steps: int, grid: Array) -> Array:
    inside = np.pad(np.ones(np.subtract(grid.shape, 2), bool), 1)
    return lax.fori_loop(0, steps, lambda _, u: jnp.where(inside, jnp.pad(interior(u), 1), u), grid)


@jit
def nearest_by_distance(centres: Array, points: Array) -> Array:
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


@jit
def nearest_by_product(centres: Array, points: Array) -> Array:
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


@jit
def compact(xs: Array) -> tuple[Array, Array]:
    kept = xs > 0.5
    ends = jnp.cumsum(kept, dtype=jnp.int32)
    places = jnp.where(kept, ends - 1, len(xs))
    return jnp.empty_like(xs).at[places].set(xs, mode="drop"), ends[-1]


def upper_half(xs: Array) -> Array:
    """A jitted function's shapes are static, so the result is cut to length outside it."""
    padded, count = compact(xs)
    return padded[: int(count)]


@jit
def attend(q: Array, k: Array, v: Array) -> Array:
    scores = (q / math.sqrt(q.shape[-1])) @ k.mT
    weights = jnp.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights @ v / weights.sum(axis=-1, keepdims=True)


@jit
def conv_block(
    weights: Array, centre: Array, variance: Array, gain: Array, bias: Array, images: Array
) -> Array:
    scale = gain * lax.rsqrt(variance + EPSILON)
    planes = lax.conv(images, weights, (1, 1), "VALID")
    return jax.nn.relu(planes * scale[:, None, None] + (bias - centre * scale)[:, None, None])


KERNELS: Kernels = {
    "logSumExps": [jit(jax.nn.logsumexp)],
    "blackScholes": [black_scholes],
    "rowSoftmax": [jit(jax.nn.softmax)],
    "rowLayerNorm": [layer_norm],
    "forces": [forces_at_once, forces_in_turn],
    "mandelbrot": [mandelbrot],
    "jacobi": [jacobi_by_update, jacobi_by_mask],
    "nearest": [nearest_by_distance, nearest_by_product],
    "columnSquares": [jit(lambda xs: (xs * xs).sum(axis=0))],
    "runningSquares": [jit(lambda xs: jnp.cumsum(xs * xs))],
    "upperHalf": [upper_half],
    "histogram": [jit(lambda xs: jnp.bincount((xs * BINS).astype(jnp.int32), length=BINS))],
    "product32": [jit(jnp.matmul)],
    "attention": [attend, jit(lambda *heads: lax.map(lambda head: attend(*head), heads))],
    "convBlock": [conv_block],
    "law1": [jit(lambda xs: (2 * xs - 1) ** 2 + 1)],
    "law2": [jit(lambda xs, ys: (xs + 1) * (ys - 0.5))],
    "law3": [jit(lambda xs: jnp.sum((xs - 0.5) ** 2))],
    "law4": [jit(lambda xs: jnp.sum(xs * xs + 1))],
    "inner": [jit(jnp.dot), jit(lambda xs, ys: jnp.sum(xs * ys))],
}


def finish(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    (result[-1] if isinstance(result, tuple) else result).block_until_ready()
    return result


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    """An integer argument is a count of steps, which is compiled in."""
    on_device = [x if isinstance(x, int) else jax.device_put(x) for x in arguments]
    return [partial(finish, way, *on_device) for way in KERNELS[kernel]]
