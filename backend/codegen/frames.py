"""Where a function's `Local`s lie in one piece of memory. Those that are not live at once share.

A `Local` is live from its statement to the end of the last statement that uses it, a loop counting
as one. One whose address is copied, or that a delay touches, may be used at any time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from ...lang.operands import Var
from ...loop_ir.analysis.queries import bodies, contains, read_in, reads, walk
from ...loop_ir.nodes import Delay, Load, Local, Parallel, Runtime, Statement, Store
from ..abi import ALIGNMENT


@dataclass(frozen=True, slots=True)
class Frame:
    offsets: dict[Var, int]
    bytes: int


@dataclass(slots=True)
class _Life:
    first: float
    last: float
    bytes: int = 0


def frame_of(code: Sequence[Statement]) -> Frame:
    """The tasks in `code` are functions with frames of their own."""
    if not contains(code, Local):
        return Frame({}, 0)
    offsets: dict[Var, int] = {}
    live: list[tuple[int, int, float]] = []  # each one's offset, its end, and its last use
    total = 0
    for var, life in sorted(_lives(code).items(), key=lambda item: item[1].first):
        live, offset = sorted(other for other in live if other[2] >= life.first), 0
        for start, end, _ in live:
            if offset + life.bytes <= start:
                break
            offset = end
        live.append((offset, offset + life.bytes, life.last))
        offsets[var], total = offset, max(total, offset + life.bytes)
    return Frame(offsets, total)


def _lives(code: Sequence[Statement]) -> dict[Var, _Life]:
    lives: dict[Var, _Life] = {}
    lasting: set[Var] = set()
    clock = count()

    def visit(statement: Statement) -> set[Var]:
        """Gives the `Local`s from before the statement that it uses."""
        start = next(clock)
        if isinstance(statement, Local):
            life = lives.setdefault(statement.target, _Life(start, start))
            size = -(-statement.count * statement.dtype.bytes // ALIGNMENT) * ALIGNMENT
            life.bytes = max(life.bytes, size)
        used = read_in([statement]) if isinstance(statement, Parallel) else set(reads(statement))
        if not isinstance(statement, Parallel):
            used.update(*(visit(inner) for body in bodies(statement) for inner in body))
        end = next(clock)
        used = {var for var in used if var in lives and lives[var].first < start}
        for var in used:
            lives[var].last = end
        return used

    for statement in code:
        visit(statement)
    for statement in walk(code):
        match statement:
            case Delay(_, body):
                lasting |= read_in(body)
            case Store(value=Var() as value):
                lasting.add(value)
            case Load() | Store() | Runtime():
                pass
            case _:
                lasting.update(reads(statement))
    return {
        var: _Life(-math.inf, math.inf, life.bytes) if var in lasting else life
        for var, life in lives.items()
    }
