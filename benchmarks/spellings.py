"""Times the ways of writing one computation against each other.

Every export of a file in `spellings/` computes the same thing, with about the same arithmetic,
from the arguments in the file's `-- inputs:` line.
"""

import re
import statistics
import timeit
from collections.abc import Sequence
from functools import partial

import numpy as np
from contest import mistake
from peers import Call
from race import Source, duration, print_cells, print_header

import arrlang

ROUNDS = 3
CALLS_IN_A_TURN = 4
TOLERANCE = 1e-4
CLOSE = 2.5
LEGEND = "A figure is a spelling's least time over that of the fastest in its row."


def calls(row: Source) -> dict[str, Call]:
    line = re.search(r"^-- inputs: (.*)", row.path.read_text(), re.MULTILINE)[1]
    arguments = eval(f"({line},)", {"np": np, "rng": np.random.default_rng(0)})
    module = arrlang.load(row.path)
    return {name: partial(module[name], *arguments) for name in module}


def disagreement(ways: dict[str, Call]) -> str | None:
    reference = None
    for name, call in ways.items():
        answer = call()
        reference = answer if reference is None else reference
        if why := mistake(answer, reference, TOLERANCE):
            return f"the answer of `{name}` {why}"
    return None


def fault(row: Source) -> str | None:
    """Checks that the spellings agree, and times nothing."""
    return disagreement(calls(row))


def least_times(ways: dict[str, Call]) -> dict[str, float]:
    least = dict.fromkeys(ways, np.inf)
    for _ in range(ROUNDS):
        for name, call in ways.items():
            least[name] = min(least[name], *timeit.repeat(call, number=1, repeat=CALLS_IN_A_TURN))
    return least


def table(rows: Sequence[Source]) -> None:
    print(LEGEND, end="\n\n")
    print_header("Computation", "Fastest", "Spellings", "Worst")
    figures = {}
    for row in rows:
        if why := disagreement(ways := calls(row)):
            raise SystemExit(f"{row.name}: {why}.")
        seconds = least_times(ways)
        best = min(seconds.values())
        figures |= {f"{row.name}, `{name}`": seconds[name] / best for name in ways}
        print_cells(
            row.name,
            duration(best),
            ", ".join(f"`{name}` {seconds[name] / best:.1f}" for name in ways),
            f"**{max(seconds.values()) / best:.1f}**",
        )
    mean, worst = statistics.geometric_mean(figures.values()), max(figures, key=figures.get)
    close = sum(figure <= CLOSE for figure in figures.values())
    print(
        f"\n{close} of {len(figures)} spellings are within {CLOSE} times their row's fastest: "
        f"geometric mean {mean:.2f}, worst {figures[worst]:.1f} ({worst})."
    )
