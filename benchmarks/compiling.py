"""How long a first call waits for the compiler, beside Numba's and JAX's, and what that follows.

Each figure comes from a new process, whose compiler has first compiled something small. Arr's
cache holds only the standard library.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from contest import in_jax, load
from race import duration, print_cells, print_header, sources

import arrlang

FOLDER = Path(__file__).parent
RNG = np.random.default_rng(0)
LAYERS = """module Main (run) where
import NN
layer :: [[Float]] -> [Float] -> [[Float]] -> [[Float]]
layer w b x = relu (matmul x w + b)
run :: [[[Float]]] -> [[Float]] -> [[Float]] -> [[Float]]
run ws bs = """
CONVOLUTIONS = """module Main (run) where
import NN
type Images = [[[[Float]]]]
layer :: Images -> Images -> Images
layer w = relu . conv2d conv2dDefaults {padding = ((1, 1), (1, 1))} w
run :: [Images] -> Images -> Images
run ws = """


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def first_call(path: str) -> dict[str, float]:
    """Less the time of a second call. Of several ways to write it in Numba, the quickest counts."""
    problem = load(Path(path).with_suffix(".py"))
    arguments, found = problem.inputs(), {}
    peers = getattr(problem, "PEERS", {})
    calls = {name: partial(peer, *arguments) for name, peer in peers.items() if "Numba" in name}
    if calls:
        import numba

        numba.njit(lambda xs: xs.sum())(np.ones(1))
        found["Numba"] = min(seconds(call) - seconds(call) for call in calls.values())
    if hasattr(problem, "JAX"):
        in_jax(lambda x: x + 1, [1.0])()
        call = in_jax(problem.JAX, arguments)
        found["JAX"] = seconds(call) - seconds(call)
    modules = []
    loading = seconds(lambda: modules.append(arrlang.load(path)))
    call = partial(modules[0].run, *arguments)
    return {"Arr": loading + seconds(call) - seconds(call), **found}


def repeated(kind: str, count: int) -> float:
    if kind == "layers":
        text = LAYERS + " . ".join(f"layer (ws ! {k}) (bs ! {k})" for k in range(count))
        shapes = [(count, 64, 64), (count, 64), (256, 64)]
    elif kind == "padded convolutions":
        text = CONVOLUTIONS + " . ".join(f"layer (ws ! {k})" for k in range(count))
        shapes = [(count, 8, 8, 3, 3), (2, 8, 32, 32)]
    else:
        lines = [f"h{k + 1} xs = h{k} (h{k} xs)" for k in range(count)]
        first = "module Main (run) where\nh0 :: [Float] -> [Float]\nh0 xs = map (/ sum xs) xs"
        text, shapes = "\n".join([first, *lines, f"run = h{count}"]), [(4,)]
    arguments = [RNG.random(shape, np.float32) / shape[-1] for shape in shapes]
    return seconds(lambda: arrlang.compile(text).run(*arguments))


def building(path: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            Path(sys.executable).with_name("arr"),
            "build",
            path,
            "-o",
            f"{folder}/libone.so",
        ]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def loading(path: str) -> float:
    return seconds(lambda: arrlang.load(path))


def measured(cache: str, function: Callable[..., object], *arguments: object) -> object:
    command = [sys.executable, __file__, function.__name__, json.dumps(arguments)]
    environment = {**os.environ, "ARR_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return json.loads(subprocess.check_output(command, env=environment))


def tables(library: str) -> None:
    def anew(function: Callable[..., object], *arguments: object, is_warm: bool = False):
        with tempfile.TemporaryDirectory() as cache:
            shutil.copytree(library, cache, dirs_exist_ok=True)
            return [measured(cache, function, *arguments) for _ in range(1 + is_warm)][-1]

    for folder, peer in ("problems", "Numba"), ("gradients", "JAX"):
        print_header(f"First call, {folder}", "Arr", peer, f"{peer}'s over Arr's")
        ratios = []
        for row in sources(folder):
            found = anew(first_call, str(row.path))
            if peer in found:
                ratios.append(found[peer] / found["Arr"])
                times = map(duration, [found["Arr"], found[peer]])
                print_cells(row.path.stem, *times, f"{ratios[-1]:.2f}")
        print_cells("geometric mean", "", "", f"**{statistics.geometric_mean(ratios):.2f}**")
        print()
    print_header("First call", "Few", "Many", "Ratio")
    for kind, *counts in ("layers", 1, 40), ("padded convolutions", 2, 20), ("doublings", 4, 16):
        few, many = (anew(repeated, kind, count) for count in counts)
        name = f"{counts[0]} and {counts[1]} {kind}"
        print_cells(name, duration(few), duration(many), f"{many / few:.1f}")
    built = anew(building, str(FOLDER / "problems/stencils/cavity_flow.arr"))
    loaded = anew(loading, str(FOLDER.parent / "examples/gpt2/GPT2.arr"), is_warm=True)
    print(f"\n`arr build` of `cavity_flow`, for three kinds of CPU, takes {duration(built)}.")
    print(f"`load` of GPT2.arr, with a warm cache, takes {duration(loaded)}.")


def warm_up() -> None:
    arrlang.compile("import NN\nimport Diff\nimport Math\nimport Random\nf x = x + 1").f(1)


if __name__ == "__main__":
    warnings.filterwarnings("ignore")
    if sys.argv[1:]:
        warm_up()
        print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
    else:
        with tempfile.TemporaryDirectory() as library:
            measured(library, warm_up)
            tables(library)
