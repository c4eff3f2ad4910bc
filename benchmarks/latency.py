"""The cost of one small call, and of a new process's first result."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from race import ROUNDS, duration, print_cells, print_header

import arrlang

CALLS = 50_000
STARTS = 5

SOURCE = """
monomorphicSum :: [Double] -> Double
monomorphicSum = sum . map (^ 2)

polymorphicSum :: Num a => [a] -> a
polymorphicSum = sum . map (^ 2)

monomorphicMap :: [Double] -> [Double]
monomorphicMap = map (^ 2)

polymorphicMap :: Num a => [a] -> [a]
polymorphicMap = map (^ 2)
"""

# Each program has a constant of its own, so that no cache has seen it.
PROGRAMS = {
    "Arr": r"""
import arrlang
f = arrlang.function(r"\xs -> sum (map (\x -> (x - {centre}) ^ 2) xs)")
""",
    "Numba": """
import numba
@numba.njit
def f(xs):
    total = 0.0
    for x in xs:
        total += (x - {centre}) ** 2
    return total
""",
    "JAX": """
import jax
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
f = jax.jit(lambda xs: ((xs - {centre}) ** 2).sum())
""",
}
FIRST_CALL = "import numpy\nprint(float(f(numpy.arange(1000.0))), flush=True)"


def sum_loop(xs: np.ndarray) -> float:
    total = xs.dtype.type(0)
    for x in xs:
        total += x * x
    return total


def map_loop(xs: np.ndarray) -> np.ndarray:
    out = np.empty_like(xs)
    for i in range(len(xs)):
        out[i] = xs[i] * xs[i]
    return out


def small_functions() -> Iterator[tuple[str, Callable[..., Any], Callable[..., Any]]]:
    """Each row's name, Arr's function and Numba's."""
    module = arrlang.compile(SOURCE)
    for kind, loop, result in ("Sum", sum_loop, "a number"), ("Map", map_loop, "an array"):
        typed = numba.njit((numba.float64[::1],))(loop)
        yield f"monomorphic, to {result}", module[f"monomorphic{kind}"], typed
        generic = module[f"polymorphic{kind}"], numba.njit(loop)
        for function in generic:
            for dtype in np.float32, np.float64, np.int64:
                function(np.ones(16, dtype))
        yield f"polymorphic, to {result}", *generic


def small_calls() -> None:
    print_header("A call on 16 elements", "Arr", "Numba", "Ratio")
    xs = np.arange(16.0)
    for name, *functions in small_functions():
        np.testing.assert_array_equal(*(function(xs) for function in functions))
        timers = [timeit.Timer("f(xs)", globals={"f": f, "xs": xs}) for f in functions]
        rounds = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(ROUNDS)]
        own, peer = np.median(rounds, axis=0)
        print_cells(name, duration(own), duration(peer), f"**{peer / own:.2f}**")
    print("\nEach polymorphic function has been compiled for three element types.")


def first_result(name: str, centre: float, cache: str) -> float:
    """The seconds from starting a process until it prints its answer."""
    program = PROGRAMS[name].format(centre=centre) + FIRST_CALL
    environment = {**os.environ, "ARR_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # pip has compiled the peers' modules
    command = [sys.executable, "-P", "-c", program]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout is not None
        answer = process.stdout.readline()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"The program in {name} failed.")
    np.testing.assert_allclose(float(answer), np.sum((np.arange(1000.0) - centre) ** 2), 1e-12)
    return seconds


def first_results() -> None:
    with tempfile.TemporaryDirectory() as cache:
        cold, *rounds = (
            {name: first_result(name, start + 0.25, cache) for name in PROGRAMS}
            for start in range(1 + STARTS)
        )
    own, *peers = (statistics.median(times[name] for times in rounds) for name in PROGRAMS)
    print_header("From process start", *PROGRAMS, "Fastest peer")
    print_cells("first result", *map(duration, [own, *peers]), f"**{min(peers) / own:.2f}**")
    print(
        "\nEach time is a fresh process, and a program that is new to Arr's code cache. Arr's"
        " one-time caches of its grammar, library and runtime are warm, as the peers' installed"
        f" code is. The one run that fills those caches took {duration(cold['Arr'])}."
    )


def main() -> None:
    small_calls()
    print()
    first_results()


if __name__ == "__main__":
    main()
