"""How the time of classic algorithms grows with their input, in Arr and in Numba."""

import argparse
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from algorithms import ALGORITHMS, check, compare
from common import Algorithm

import arrlang

FACTOR = 10
ROUNDS = 7
ENOUGH = 1  # seconds of Arr's time, after which no further round starts
LIMIT = 5  # seconds, after which a call of Arr is given up
FAILURES = (arrlang.ArrError, AssertionError, TimeoutError)
HEADER = f"""\
Growth is the time on an input {FACTOR} times as large, over the time on the base input. The last
two columns are for the larger input. Arr and Numba both have one thread.

| Algorithm | Bound | Arr's growth | Predicted | Arr's time over Numba's | Numba, ms |
|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Result:
    growth: float
    peer_growth: float
    predicted: float
    ratio: float
    peer_seconds: float

    @property
    def steep(self) -> bool:
        """The peer's growth excuses what comes of outgrowing a cache."""
        return self.growth > 2 * max(self.predicted, self.peer_growth)

    @property
    def slow(self) -> bool:
        return self.ratio > 2


@contextmanager
def time_limit(size: int) -> Iterator[None]:
    """A program that is quadratic by mistake would take hours at these sizes."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"over {LIMIT} s at size {size:,}")

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(LIMIT)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def least_times(algorithm: Algorithm, function: arrlang.Function, size: int) -> tuple[float, float]:
    """Of Arr and of the peer, which take turns. The calls that check the answer warm them up."""
    arguments = algorithm.arguments(size)
    with time_limit(size):
        answer = function(*arguments)
    compare(answer, algorithm.peer(*arguments))
    ours: list[float] = []
    theirs: list[float] = []
    while len(ours) < ROUNDS and sum(ours) < ENOUGH:
        for call, times in (function, ours), (algorithm.peer, theirs):
            start = time.perf_counter()
            call(*arguments)
            times.append(time.perf_counter() - start)
    return min(ours), min(theirs)


def measure(algorithm: Algorithm) -> Result:
    function = check(algorithm)
    base, large = algorithm.size // FACTOR, algorithm.size
    ours_base, theirs_base = least_times(algorithm, function, base)
    ours, theirs = least_times(algorithm, function, large)
    predicted = algorithm.bound.steps(large) / algorithm.bound.steps(base)
    return Result(ours / ours_base, theirs / theirs_base, predicted, ours / theirs, theirs)


def explain(algorithm: Algorithm, error: Exception) -> str:
    """Writes the whole error to stderr, and gives a few words for the table."""
    print(f"{algorithm.name} in {algorithm.path.name}: {error}", file=sys.stderr, flush=True)
    if isinstance(error, arrlang.ArrError):
        return f"failed: {error.code}"
    return "failed: wrong answer" if isinstance(error, AssertionError) else f"failed: {error}"


def listing(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"


def check_answers(algorithms: Sequence[Algorithm]) -> list[str]:
    """Prints the table of `--small`, and gives the names that failed."""
    failed = []
    print("| Algorithm | Answer |\n|---|---|")
    for algorithm in algorithms:
        try:
            check(algorithm)
            outcome = "agrees"
        except FAILURES as error:
            failed.append(algorithm.name)
            outcome = explain(algorithm, error)
        print(f"| `{algorithm.name}` | {outcome} |", flush=True)
    print(f"\nOf {len(algorithms)}, failed: {listing(failed)}.")
    return failed


def measure_growth(algorithms: Sequence[Algorithm]) -> list[str]:
    """Prints the table of times, and gives the names that failed."""
    results, failed = {}, []
    print(HEADER)
    for algorithm in algorithms:
        try:
            results[algorithm.name] = result = measure(algorithm)
            cells = f"{result.growth:.1f} | {result.predicted:.1f} | {result.ratio:.2f}"
            cells += f" | {result.peer_seconds * 1000:.1f}"
        except FAILURES as error:
            failed.append(algorithm.name)
            cells = f"{explain(algorithm, error)} | | |"
        print(f"| `{algorithm.name}` | {algorithm.bound.text} | {cells} |", flush=True)
    steep = [name for name, result in results.items() if result.steep]
    slow = [name for name, result in results.items() if result.slow]
    print(
        f"\nOf {len(algorithms)}, growing over twice as much as both the bound and Numba:"
        f" {listing(steep)}. Over twice Numba's time: {listing(slow)}. Failed: {listing(failed)}."
    )
    return failed


def select(name: str) -> list[Algorithm]:
    return [a for a in ALGORITHMS if name == a.path.stem or name.lower() in a.name.lower()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="a theme, such as graphs, or part of an algorithm's name; by default, everything",
    )
    parser.add_argument("--small", action="store_true", help="only check answers, at tiny sizes")
    options = parser.parse_args()
    for name in options.names:
        if not select(name):
            parser.error(f"no theme or algorithm is named {name!r}")
    chosen = [a for a in ALGORITHMS if any(a in select(name) for name in options.names)]
    arrlang.set_threads(1)
    run = check_answers if options.small else measure_growth
    if run(chosen or ALGORITHMS):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
