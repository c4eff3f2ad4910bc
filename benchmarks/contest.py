"""Races one program against its peers in this process, and prints the outcome as JSON.

A program is NAME.arr, which exports `run`, beside NAME.py, which has:

- `inputs()`, the arguments;
- `numpy`, the reference. It races too, unless `REFERENCE_ONLY` is set;
- or else `JAX`, which is then the reference. It races compiled, on arrays that JAX already holds;
- `PEERS`, if there are any, more functions by name. In "Numba, serial" the part before the comma is
  the column;
- `RTOL`, the error allowed, relative to the largest element of each part of the answer.

NAME.fut, if there is one, has Futhark's entry `run`. Every answer is checked, and then the
contenders take turns. Each is given its least time. If NAME.arr exports `primal`, the function of
which `run` is the gradient, that takes turns too.
"""

import importlib.util
import json
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from peers import Call, futhark

import arrlang

ROUNDS = 5
FEWEST_ROUNDS = 2
SECONDS_FOR_A_TURN = 0.04
SECONDS_OF_PAUSE = 0.03  # in which the last contender's idle threads stop spinning
HOPELESS = 4  # a peer this many times slower than the best gets only the fewest rounds
OURS = ("Arr", "primal")


def parts(answer: Any) -> list[np.ndarray]:
    if isinstance(answer, tuple | list):
        return [array for part in answer for array in parts(part)]
    return [np.asarray(answer)]


def mistake(answer: Any, reference: Any, tolerance: float) -> str | None:
    found, wanted = parts(answer), parts(reference)
    shapes = [[part.shape for part in side] for side in (found, wanted)]
    if shapes[0] != shapes[1]:
        return f"has shapes {shapes[0]}, not {shapes[1]}"
    for part, expected in zip(found, wanted, strict=True):
        scale = np.max(np.abs(expected), where=np.isfinite(expected), initial=0)
        close = np.isclose(part, expected, rtol=0, atol=tolerance * scale, equal_nan=True)
        if not close.all():
            return f"is wrong in {np.count_nonzero(~close)} of {close.size} elements"
    return None


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("problem", path)
    module = sys.modules["problem"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def in_jax(function: Callable[..., Any], arguments: Sequence[Any]) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled, placed = jax.jit(function), jax.device_put(arguments)
    return lambda: jax.block_until_ready(compiled(*placed))


def least_times(calls: dict[str, Call]) -> dict[str, float]:
    least = dict.fromkeys(calls, np.inf)
    for done in range(ROUNDS):
        limit = HOPELESS * min(seconds for name, seconds in least.items() if name not in OURS)
        for name, call in calls.items():
            if done >= FEWEST_ROUNDS and name not in OURS and least[name] > limit:
                continue
            time.sleep(SECONDS_OF_PAUSE)
            end = time.perf_counter() + SECONDS_FOR_A_TURN
            while (start := time.perf_counter()) < end:
                call()
                least[name] = min(least[name], time.perf_counter() - start)
    return least


def contest(path: Path, timed: bool) -> dict[str, Any]:
    problem = load(path.with_suffix(".py"))
    arguments = problem.inputs()
    if hasattr(problem, "numpy"):
        judge, standard = "NumPy", partial(problem.numpy, *arguments)
    else:
        judge, standard = "JAX", in_jax(problem.JAX, arguments)
    reference = standard()
    others = getattr(problem, "PEERS", {})
    peers = {name: partial(peer, *arguments) for name, peer in others.items()}
    if futhark.COMMAND and (source := path.with_suffix(".fut")).exists():
        peers["Futhark"] = futhark.Entry(futhark.Library(source), "run", arguments)
    for name, call in peers.items():
        if why := mistake(call(), reference, problem.RTOL):
            return {"fault": f"{name}'s answer {why}"}
    if not getattr(problem, "REFERENCE_ONLY", False):
        peers = {judge: standard, **peers}
    try:
        start = time.perf_counter()
        module = arrlang.load(path)
        answer = module.run(*arguments)
        first = time.perf_counter() - start
        ours = {"Arr": partial(module.run, *arguments)}
        if "primal" in list(module):
            ours["primal"] = partial(module.primal, *arguments)
            ours["primal"]()
    except arrlang.ArrError as error:
        return {"fault": str(error).splitlines()[0].removeprefix(f"{path.parent}/")}
    if why := mistake(answer, reference, problem.RTOL):
        return {"fault": f"Arr's answer {why}"}
    if not timed:
        return {}
    seconds = least_times(ours | peers)
    primal = seconds.pop("primal", None)
    return {"first": first, "seconds": seconds, "primal": primal}


if __name__ == "__main__":
    warnings.filterwarnings("ignore")
    print(json.dumps(contest(Path(sys.argv[1]), timed="--check" not in sys.argv[2:])))
