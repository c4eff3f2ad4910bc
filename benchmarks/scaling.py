"""How compile time grows with a program, and run time with the data. Linear is a ratio of 10."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from unittest import mock

import kernels
import numpy as np
from race import Row, duration, print_cells, print_header, runner, take_turns

import arrlang

FACTOR = 10
STAGES = 10
COMPILES = 3

# The kernels, each with the position of the argument whose first axis grows.
GROWING = {"logSumExps": 0, "rowSoftmax": 0, "jacobi": 1, "nearest": 1, "upperHalf": 0}

Program = Callable[[int, float], str]


def fused_maps(stages: int, salt: float) -> str:
    maps = " . ".join(f"map (\\x -> x * 0.5 + {i + salt})" for i in range(stages))
    return f"run :: [Double] -> Double\nrun = sum . {maps}\n"


def dependent_loops(stages: int, salt: float) -> str:
    """Each stage needs the sum of the one before, so the loops cannot fuse into one."""
    steps = "".join(
        f"    x{i + 1} = map (\\x -> x / s{i} + {i + salt}) x{i}\n    s{i} = sum x{i}\n"
        for i in range(stages)
    )
    return f"run :: [Double] -> Double\nrun x0 = sum x{stages}\n  where\n{steps}"


def definitions(stages: int, salt: float) -> str:
    """Polymorphic functions without signatures, each of which calls the one before."""
    chain = "".join(
        f"f{i + 1} x = let y = f{i} x in if y > {i + salt} then y / 2 else y + x\n"
        for i in range(stages)
    )
    return f"f0 x = x\n{chain}run :: [Double] -> Double\nrun = sum . map f{stages}\n"


PROGRAMS: dict[str, Program] = {
    "maps that fuse": fused_maps,
    "loops that do not": dependent_loops,
    "definitions": definitions,
}


def compile_time(source: str) -> float:
    start = time.perf_counter()
    arrlang.compile(source).run(np.ones(16))
    return time.perf_counter() - start


def compile_times() -> None:
    """From source to first result. A different constant makes each program new to the cache."""
    sizes = STAGES, FACTOR * STAGES
    print_header("Compile time", *map(str, sizes), "Ratio")
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, ARR_CACHE_DIR=cache):
        for name, program in PROGRAMS.items():
            compile_time(program(1, 0.5))
            rounds = [
                [compile_time(program(size, 1.5 + i)) for size in sizes] for i in range(COMPILES)
            ]
            print_growth(name, *map(statistics.median, zip(*rounds, strict=True)))


def run_time(row: Row) -> float:
    runner("Arr").ask("prepare", row.kernel, row.arguments)
    runner("Arr").ask("footprint")  # the first call compiles
    return take_turns(["Arr"])["Arr"]


def run_times() -> None:
    print_header("Run time", "The table's size", f"{FACTOR} times that", "Ratio")
    for row in kernels.ROWS:
        if row.kernel in GROWING:
            arguments, position = list(row.arguments), GROWING[row.kernel]
            arguments[position] = arguments[position].longer(FACTOR)
            print_growth(row.name, run_time(row), run_time(replace(row, arguments=arguments)))
    print(
        f"\nLinear growth is a ratio of {FACTOR}. A kernel exceeds it where the larger data no"
        " longer fit in the processor's cache, or the larger result needs fresh pages."
    )


def print_growth(name: str, small: float, large: float) -> None:
    print_cells(name, duration(small), duration(large), f"**{large / small:.1f}**")


def main() -> None:
    compile_times()
    print()
    run_times()


if __name__ == "__main__":
    main()
