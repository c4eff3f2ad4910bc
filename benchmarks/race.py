"""Races implementations of one computation against each other, fairly.

Every answer is checked before anything is timed. The runners then take turns, so that a noisy
machine slows them all alike, and each is given its median over the rounds.
"""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

ROUNDS = 9
SECONDS_TO_SETTLE = 0.03  # for the last runner's threads to stop spinning
SECONDS_TO_WARM = 0.02
SECONDS_TO_TIME = 0.04


@dataclass(frozen=True)
class Row:
    """`runners` has "Arr" and its peers. The first peer's answer is the reference."""

    name: str
    runners: Mapping[str, Callable[[], Any]]
    tolerance: float = 1e-9
    bytes_moved: int | None = None


def race(row: Row) -> dict[str, float]:
    """Each runner's seconds for one call."""
    reference = next(run for name, run in row.runners.items() if name != "Arr")()
    for name, run in row.runners.items():
        check(f"{row.name}: {name}", run(), reference, row.tolerance)
    samples: dict[str, list[float]] = {name: [] for name in row.runners}
    for _ in range(ROUNDS):
        for name, run in row.runners.items():
            time.sleep(SECONDS_TO_SETTLE)
            repeat(run, SECONDS_TO_WARM)
            samples[name].append(repeat(run, SECONDS_TO_TIME))
    return {name: statistics.median(times) for name, times in samples.items()}


def check(label: str, answer: Any, reference: Any, tolerance: float) -> None:
    if isinstance(reference, tuple):
        for part, expected in zip(answer, reference, strict=True):
            check(label, part, expected, tolerance)
        return
    scale = tolerance * float(np.max(np.abs(reference)))
    np.testing.assert_allclose(np.asarray(answer), reference, rtol=0, atol=scale, err_msg=label)


def repeat(run: Callable[[], Any], seconds: float) -> float:
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        run()
        calls += 1
    return elapsed / calls


def duration(seconds: float) -> str:
    unit, scale = (
        ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6) if seconds >= 1e-6 else ("ns", 1e9)
    )
    return f"{seconds * scale:.3g} {unit}"


def table(rows: Iterable[Row], peers: list[str]) -> None:
    """Prints Markdown. A ratio is the peer's time over Arr's, so above 1 Arr is faster."""
    print("| " + " | ".join(["Kernel", "Arr", "GB/s", *peers, "Fastest peer"]) + " |")
    print("|---" + "|--:" * (len(peers) + 3) + "|")
    ratios = []
    for row in rows:
        times = race(row)
        own = times.pop("Arr")
        ratios.append(min(times.values()) / own)
        rate = f"{row.bytes_moved / own / 1e9:.0f}" if row.bytes_moved else ""
        cells = [f"{times[peer] / own:.2f}" if peer in times else "" for peer in peers]
        print(
            "| "
            + " | ".join([row.name, duration(own), rate, *cells, f"**{ratios[-1]:.2f}**"])
            + " |",
            flush=True,
        )
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    print(f"\nAgainst each row's fastest peer: geometric mean {mean:.2f}, worst {min(ratios):.2f}.")
