"""The four fusion laws and a dot product, against NumPy, Numba, JAX and numexpr."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numba
import numexpr
import numpy as np
from race import Row, table

import arrlang

jax.config.update("jax_enable_x64", True)

ARR = arrlang.compile(r"""
    law1 xs = map (\y -> y * y + 1) (map (\x -> 2 * x - 1) xs)
    law2 xs ys = zipWith (*) (map (+ 1) xs) (map (subtract 0.5) ys)
    law3 xs = sum (map (\x -> (x - 0.5) ^ 2) xs)
    law4 xs = foldl' (+) 0 (map (\x -> x * x + 1) xs)
    inner xs ys = sum (zipWith (*) xs ys)
""")


def law1_loop(xs: Any) -> Any:
    out = np.empty_like(xs)
    for i in numba.prange(len(xs)):
        y = 2 * xs[i] - 1
        out[i] = y * y + 1
    return out


def law2_loop(xs: Any, ys: Any) -> Any:
    out = np.empty_like(xs)
    for i in numba.prange(len(xs)):
        out[i] = (xs[i] + 1) * (ys[i] - 0.5)
    return out


def law3_loop(xs: Any) -> Any:
    total = 0.0
    for i in numba.prange(len(xs)):
        total += (xs[i] - 0.5) ** 2
    return total


def law4_loop(xs: Any) -> Any:
    total = 0
    for i in numba.prange(len(xs)):
        total += xs[i] * xs[i] + 1
    return total


def dot_loop(xs: Any, ys: Any) -> Any:
    total = 0.0
    for i in numba.prange(len(xs)):
        total += xs[i] * ys[i]
    return total


# The name, Arr's function, the loop for Numba, the expression for NumPy and JAX, and numexpr's.
# Law 4 is on integers: a fold of floats must keep its order, which none of the array peers can do.
KERNELS = [
    ("1 map . map", ARR.law1, law1_loop, lambda _, x: (2 * x - 1) ** 2 + 1, "(2 * x - 1) ** 2 + 1"),
    (
        "2 zipWith of maps",
        ARR.law2,
        law2_loop,
        lambda _, x, y: (x + 1) * (y - 0.5),
        "(x + 1) * (y - 0.5)",
    ),
    ("3 sum . map", ARR.law3, law3_loop, lambda m, x: m.sum((x - 0.5) ** 2), "sum((x - 0.5) ** 2)"),
    ("4 foldl' . map, Int", ARR.law4, law4_loop, lambda m, x: m.sum(x * x + 1), "sum(x * x + 1)"),
    ("dot", ARR.inner, dot_loop, lambda m, x, y: m.dot(x, y), "sum(x * y)"),
]


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for size, label in (100_000, "1e5"), (20_000_000, "2e7"):
        for name, function, loop, expression, text in KERNELS:
            draw = partial(rng.integers, 0, 1000) if loop is law4_loop else rng.random
            inputs = [draw(size) for _ in range(loop.__code__.co_argcount)]
            on_device, jitted = [jnp.asarray(x) for x in inputs], jax.jit(partial(expression, jnp))
            runners = {
                "Arr": partial(function, *inputs),
                "NumPy": partial(expression, np, *inputs),
                "Numba": partial(numba.njit(loop), *inputs),
                "Numba parallel": partial(numba.njit(loop, parallel=True, fastmath=True), *inputs),
                "JAX": lambda f=jitted, xs=on_device: f(*xs).block_until_ready(),
                "numexpr": partial(numexpr.evaluate, text, dict(zip("xy", inputs, strict=False))),
            }
            moved = sum(x.nbytes for x in inputs) + np.asarray(function(*inputs)).nbytes
            yield Row(f"{name}, {label}", runners, bytes_moved=moved)


def main() -> None:
    table(rows(), ["NumPy", "Numba", "Numba parallel", "JAX", "numexpr"])
    print(flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name("memory.py")], check=True)


if __name__ == "__main__":
    main()
