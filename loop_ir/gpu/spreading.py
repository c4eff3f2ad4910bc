"""One thread's share of a loop. Neighbouring threads take neighbouring iterations, so that their
loads coalesce.

Memory is far away, and to use its bandwidth each thread must wait for several loads at once. So a
turn of a light loop takes four iterations, statement by statement.

    for i < n: b[i] := f a[i]           for each turn: i = turn * 1024 + thread
                                          x, y, .. = a[i], a[i + 256], ..
                                          b[i], b[i + 256], .. := f x, f y, ..
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ..analysis.queries import carried, contains, defined_in, walk
from ..nodes import Arithmetic, Call, Code, Delay, DoWhile, Force, Loop, Reduction, Runtime
from ..rewriting import fresh, renamed
from .kernel import Kernel
from .nests import is_scalar

_IN_FLIGHT = 4
_LIGHT = 64  # statements


def in_flight(loop: Loop) -> int:
    """The iterations of a turn."""
    weight = sum(1 + 15 * isinstance(s, Call) for s in walk([loop]))
    is_plain = not contains(loop.body, Loop, DoWhile, Runtime, Force, Delay)
    return _IN_FLIGHT if is_plain and weight <= _LIGHT else 1


def parts_by_shifting(out: Kernel, count: Size, power: Size) -> Size:
    return out.size("shr", count + power - 1, out.size("trailingZeros", power))


def spread(out: Kernel, loop: Loop) -> None:
    """The reductions' results are the thread's own."""
    if not all(r.monoid.commutes for r in loop.reductions):
        return out.emit(_own_run(out, loop))
    width, first = out.width(), loop.start + out.thread()
    copies, turn = in_flight(loop), Var("turn", INT)
    if copies == 1:
        body = [Arithmetic(loop.index, first + as_size(turn) * width), *loop.body]
        count = parts_by_shifting(out, loop.stop - first, width)
        return out.emit(Loop(turn, as_size(0), count, body, loop.reductions, True))
    length = out.size("max", loop.length, 0)
    turns = out.size("shr", length, out.size("trailingZeros", width) + copies.bit_length() - 1)
    with out.nested() as body:
        start = first + as_size(turn) * width * copies
        full = _full_turn(out, loop, [start + width * k for k in range(copies)])
    out.emit(Loop(turn, as_size(0), turns, body, full, is_sequential=True))
    for r, early in zip(loop.reductions, full, strict=True):
        out.assign(r.results, early.results, is_first=True)
    last_turn(out, loop, first + turns * width * copies)


def last_turn(out: Kernel, loop: Loop, first: Size) -> None:
    """One turn, of which any iteration may be out of range. It adds to the reductions' results."""
    with out.when(out.compute("lt", first, loop.stop)):
        for is_on, names, rest in started(out, loop, first, in_flight(loop)):
            with out.when(is_on):
                out.emit(*rest)
                for r in loop.reductions:
                    out.combine(r.monoid, r.results, r.results, renamed(r.values, names))


def _own_run(out: Kernel, loop: Loop) -> Loop:
    """Where order matters, each thread takes consecutive iterations."""
    length = parts_by_shifting(out, loop.length, out.width())
    start = loop.start + out.thread() * length
    return replace(loop, start=start, stop=out.size("min", start + length, loop.stop))


def _jam(out: Kernel, loop: Loop, code: Code, indices: Sequence[Size]) -> list[dict[Var, Var]]:
    """Some of the loop's `code` for several iterations. Gives each one's variables."""
    copies = [fresh(defined_in(loop.body) - {*carried(loop)} | {loop.index}) for _ in indices]
    for names, index in zip(copies, indices, strict=True):
        out.emit(Arithmetic(names[loop.index], index))
    out.emit(*(renamed(statement, names) for statement in code for names in copies))
    return copies


def _full_turn(out: Kernel, loop: Loop, indices: Sequence[Size]) -> list[Reduction]:
    """Gives the reductions of what the turns yield."""
    copies, reductions = _jam(out, loop, loop.body, indices), []
    for r in loop.reductions:
        totals = [out.mutable("total", value) for value in renamed(r.values, copies[0])]
        for names in copies[1:]:
            out.combine(r.monoid, totals, totals, renamed(r.values, names))
        results = [Var("part", var.dtype) for var in r.results]
        reductions.append(replace(r, results=results, values=[*totals], factors=()))
    return reductions


def started(
    out: Kernel, loop: Loop, first: Size, copies: int
) -> list[tuple[Atom, dict[Var, Var], Code]]:
    """A turn whose `first` iteration is in range, and whose others may not be.

    Each runs as far as its first effect, and one that is out of range repeats the first. For each,
    this gives whether it is in range, its variables, and the rest of its code.
    """
    others = [first + out.width() * k for k in range(1, copies)]
    are_on = [out.compute("lt", index, loop.stop) for index in others]
    indices = [out.compute("select", on, i, first) for on, i in zip(are_on, others, strict=True)]
    front = list(takewhile(lambda s: is_scalar([s]), loop.body))
    names = _jam(out, loop, front, [first, *map(as_size, indices)])
    rests = (renamed(loop.body[len(front) :], own) for own in names)
    return list(zip([Const(True, BOOL), *are_on], names, rests, strict=True))
