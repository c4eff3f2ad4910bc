"""Races implementations of one computation against each other, fairly.

Every answer is checked before anything is timed. The runners then take turns, so that a noisy
machine slows them all alike, and each is given its median over the rounds. Each runner has a
process of its own (`runner.py`), and ends its turn only when all its threads have gone to sleep.
"""

import atexit
import os
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

ROUNDS = 7
FEWEST_ROUNDS = 3
SECONDS_FOR_A_SLOW_RUNNER = 0.4

# Linux may wake an OpenMP worker on its caller's core. The two then spin at each barrier until the
# scheduler's next tick, and a call of 20 µs takes 10 ms. Binding gives each thread its own core.
OPENMP = {"OMP_PROC_BIND": "true"}
# Numba's threads divide a product among themselves, and each calls the BLAS on its part.
NUMBA = {**OPENMP, "OPENBLAS_NUM_THREADS": "1"}
# Left to itself, glibc returns freed memory to the system or not according to what ran before, and
# a peer would pay for page faults on its temporaries that Arr's warm arena avoids.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}

# Each runner's function in `peers/`, and its environment.
RUNNERS = {
    "Arr": ("in_arr:calls", {}),
    "NumPy": ("in_numpy:calls", {}),
    "Numba": ("in_numba:serial_calls", NUMBA),
    "Numba parallel": ("in_numba:parallel_calls", NUMBA),
    "JAX": ("in_jax:calls", {}),
    "PyTorch": ("in_torch:calls", OPENMP),
    "Futhark": ("in_futhark:calls", {}),
    "numexpr": ("in_numexpr:calls", {}),
    "read": ("bandwidth:reads", OPENMP),
    "copy": ("bandwidth:copies", OPENMP),
}
PROBES = ["read", "copy"]


@dataclass(frozen=True)
class Row:
    """One computation. Each runner knows it as `kernel`, and draws `arguments` from one seed."""

    name: str
    kernel: str
    arguments: Sequence[Any]  # numbers, and descriptions from `inputs.py`
    tolerance: float = 1e-9  # relative to the answer's largest element
    outliers: float = 0  # the share of elements that may differ by more
    passes: int = 0  # of a memory-bound row, over its arguments and result


@dataclass(frozen=True)
class Source:
    """A row that is a file of Arr."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def kernel(self) -> str:
        return f"{self.path.parent.name}/{self.name}"


AnyRow = TypeVar("AnyRow", Row, Source)


def sources(folder: str) -> list[Source]:
    return [Source(path) for path in sorted(Path(__file__).with_name(folder).rglob("*.arr"))]


@dataclass(frozen=True)
class Result:
    name: str
    seconds: dict[str, float]  # for one call, of Arr and each peer
    rates: dict[str, float]  # of a memory-bound row: bytes a second, of Arr and the probes

    @property
    def fastest_peer(self) -> str:
        return min((name for name in self.seconds if name != "Arr"), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.fastest_peer] / self.seconds["Arr"]

    def cells(self, peers: Sequence[str]) -> list[str]:
        """Each peer's time over Arr's, and then the fastest one's."""
        ratios = {name: f"{time / self.seconds['Arr']:.2f}" for name, time in self.seconds.items()}
        return [*(ratios.get(peer, "") for peer in peers), f"**{self.ratio:.2f}**"]


class Runner:
    """The process of one runner. Its requests are the methods of `runner.Server`."""

    def __init__(self, name: str) -> None:
        self.name = name
        function, environment = RUNNERS[name]
        self.pipe, far_end = Pipe()
        script = Path(__file__).with_name("runner.py")
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, script, function, str(far_end.fileno())],
                env={**MALLOC, **os.environ, **environment},
                pass_fds=[far_end.fileno()],
            )
        atexit.register(self.close)

    def ask(self, *request: Any) -> Any:
        try:
            self.pipe.send(request)
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            raise SystemExit(f"The runner of {self.name} failed.") from None

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


@cache
def runner(name: str) -> Runner:
    return Runner(name)


def race(row: Row, peers: Sequence[str]) -> Result:
    """The first peer's answer is the reference. A peer that lacks the kernel sits out."""
    entrants, reference = [], None
    for name in [*peers, "Arr"]:
        ways = runner(name).ask("prepare", row.kernel, row.arguments)
        for way in range(ways):
            answer = runner(name).ask("answer", way)
            reference = answer if reference is None else reference
            check(f"{row.name}: {name}", answer, reference, row)
        entrants += [name] if ways else []
    footprint = runner("Arr").ask("footprint")
    probes = PROBES if row.passes else []
    for name in probes:
        runner(name).ask("prepare", row.kernel, [footprint])
    seconds = take_turns([*entrants, *probes])
    rates = {name: footprint / seconds.pop(name) for name in probes}
    if probes:
        rates["Arr"] = row.passes * footprint / seconds["Arr"]
    return Result(row.name, seconds, rates)


def take_turns(names: Sequence[str]) -> dict[str, float]:
    """Each prepared runner's seconds for one call."""
    estimates = {name: runner(name).ask("choose") for name in names}
    samples: dict[str, list[float]] = {name: [] for name in names}
    for done in range(ROUNDS):
        for name in names:
            if done < FEWEST_ROUNDS or done * estimates[name] < SECONDS_FOR_A_SLOW_RUNNER:
                samples[name].append(runner(name).ask("sample"))
    for name in names:
        runner(name).ask("release")
    return {name: statistics.median(times) for name, times in samples.items()}


def check(label: str, answer: list[np.ndarray], reference: list[np.ndarray], row: Row) -> None:
    for part, expected in zip(answer, reference, strict=True):
        if (part.dtype, part.shape) != (expected.dtype, expected.shape):
            found, wanted = (f"{x.dtype}{list(x.shape)}" for x in (part, expected))
            raise SystemExit(f"{label} gives {found}, not {wanted}.")
        margin = row.tolerance * np.max(np.abs(expected)) if expected.dtype.kind == "f" else 0
        wrong = part.size - np.count_nonzero(np.abs(part - expected) <= margin)
        if wrong > row.outliers * part.size:
            raise SystemExit(f"{label} is wrong in {wrong} of {part.size} elements.")


def select(rows: Iterable[AnyRow], names: Sequence[str]) -> list[AnyRow]:
    """The rows whose name or kernel contains one of `names`, or all if there are none."""
    return [
        row
        for row in rows
        if not names or any(name.lower() in f"{row.name}\n{row.kernel}".lower() for name in names)
    ]


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def print_header(first: str, *others: str) -> None:
    print_cells(first, *others)
    print("|---" + "|--:" * len(others) + "|")


def print_cells(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def table(rows: Iterable[Row], peers: Sequence[str]) -> list[Result]:
    """Races the rows, and prints them as Markdown."""
    print_header("Kernel", "Arr", *peers, "Fastest peer", "GB/s", *PROBES)
    results = []
    for row in rows:
        results.append(result := race(row, peers))
        seconds, rates = result.seconds, result.rates
        print_cells(
            row.name,
            duration(seconds["Arr"]),
            *result.cells(peers),
            *(f"{rates[name] / 1e9:.0f}" if rates else "" for name in ["Arr", *PROBES]),
        )
    ratios = [result.ratio for result in results]
    mean = statistics.geometric_mean(ratios)
    print(f"\nAgainst each row's fastest peer: geometric mean {mean:.2f}, worst {min(ratios):.2f}.")
    return results
