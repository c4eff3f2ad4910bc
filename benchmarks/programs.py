"""Whole programs against their peers, each in a process of its own: see `contest.py`.

Those of `problems/` compute what NPBench's kernels of the same names do. Those of `applications/`
come from other fields. Arr's side of both is a first draft, and is never respelled for speed.
Those of `gradients/` differentiate a function, which they also export as `primal`.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from race import Result, Source, duration, print_cells, print_header

SECONDS_ALLOWED = 180
RATIO_OF_A_FAULT = 0.01
# OpenBLAS's idle threads spin for 2^22 cycles, not 2^28, and so leave the cores to the next turn.
OPENBLAS = {"OPENBLAS_THREAD_TIMEOUT": "22"}
LEGEND = """\
Each time is the least of many calls. A peer's column is its time over Arr's, so above 1 Arr is
faster. The first call includes compiling, unless the program is in Arr's cache."""
PRIMALS = "The column Primals is the time of Arr's gradient over that of the function itself."


def outcome(row: Source, *options: str) -> dict[str, Any]:
    script = Path(__file__).with_name("contest.py")
    others = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    try:
        done = subprocess.run(
            [sys.executable, "-B", script, row.path, *options],
            env=others | OPENBLAS,
            stdout=subprocess.PIPE,
            text=True,
            timeout=SECONDS_ALLOWED,
        )
    except subprocess.TimeoutExpired:
        return {"fault": f"no result in {SECONDS_ALLOWED} s"}
    if done.returncode:
        return {"fault": f"its process ended with status {done.returncode}"}
    return json.loads(done.stdout.splitlines()[-1])


def fault(row: Source) -> str | None:
    """Checks every contender's answer, and times nothing."""
    return outcome(row, "--check").get("fault")


def by_library(times: dict[str, float]) -> dict[str, float]:
    """Keeps the fastest of each library's ways."""
    return {name.partition(",")[0]: times[name] for name in sorted(times, key=times.get)[::-1]}


def table(rows: Sequence[Source]) -> tuple[list[Result], list[str]]:
    """Races the rows, and prints them as Markdown. Gives the results and the faults."""
    are_gradients = all(row.path.parent.name == "gradients" for row in rows)
    peers = ["JAX", "PyTorch"] if are_gradients else ["NumPy", "Numba"]
    if any(row.path.with_suffix(".fut").exists() for row in rows):
        peers.append("Futhark")
    last = ["Primals", "First call"] if are_gradients else ["First call"]
    print(f"{LEGEND}\n{PRIMALS}" if are_gradients else LEGEND, end="\n\n")
    print_header("Program", "Arr", *peers, "Fastest peer", *last)
    results, faults, ratios = [], [], {}
    for row in rows:
        found = outcome(row)
        if "fault" in found:
            faults.append(f"{row.name}: {found['fault']}")
            ratios[row.name] = RATIO_OF_A_FAULT
            ratio = f"**{RATIO_OF_A_FAULT}**"
            print_cells(row.name, "failed", *[""] * len(peers), ratio, *[""] * len(last))
            continue
        seconds = by_library(found["seconds"])
        results.append(result := Result(row.name, seconds, {}))
        ratios[row.name] = result.ratio
        print_cells(
            row.name,
            duration(seconds["Arr"]),
            *result.cells(peers),
            *([f"{seconds['Arr'] / found['primal']:.1f}"] if are_gradients else []),
            duration(found["first"]),
        )
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
    print(
        f"\nAgainst each row's fastest peer: geometric mean {mean:.2f}, "
        f"worst {ratios[worst]:.2f} ({worst})."
    )
    return results, faults
