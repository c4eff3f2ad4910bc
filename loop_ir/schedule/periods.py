"""A map that divides its index by a small constant takes that many elements in each iteration.

    for i < n: y[i] := x[i / 2] * w[i % 2]        for q < n / 2: y[2q] := x[q] * w[0]
                                                                 y[2q + 1] := x[q] * w[1]

Its loads are then contiguous, and its tests of the remainder are constants. That is the shape of
upsampling, of interleaving, and of the way back through a stride.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import lcm

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ..analysis.interiors import gathers
from ..analysis.nests import is_map
from ..analysis.queries import PLAIN, bodies, consists_of, defined_in, has_loops, walk
from ..builder import Builder
from ..nodes import Arithmetic, Code, Compute, Load, Loop, Store
from ..rewriting import deep_copy, fresh, renamed, replace_inner_loops, substituted
from ..transform.code_motion import move_invariants

_LONGEST = 4  # period, up to which stores are woven together
_SHORTEST_LOOP = 32
_LARGEST = 300  # statements, once written out
_FARTHEST = 64  # of an offset from the index


def unroll_periods(loop: Loop) -> Code:
    if has_loops(loop.body):
        replace_inner_loops(loop, unroll_periods)
        return [loop]
    is_long = not loop.start.terms and (loop.stop.value or _SHORTEST_LOOP) >= _SHORTEST_LOOP
    if not (is_map(loop) and is_long and consists_of(loop.body, *PLAIN, Store)):
        return [loop]
    found = [*_divisions(loop)]
    period = lcm(*(divisor for _, _, divisor in found))
    if (
        not 1 < period <= _LONGEST
        or period * len([*walk(loop.body)]) > _LARGEST
        or not gathers(loop)
    ):
        return [loop]
    remarks.applied(loop.origin, f"it takes {period} elements at a time, and so need not divide")
    # Division rounds towards 0, so the pattern holds only where no dividend is negative.
    lead = period * max(0, *(-(offset // period) for _, offset, _ in found))
    out, turn = Builder(), Var(loop.index.name, INT)
    first = out.size("min", lead, loop.stop) if lead else as_size(0)
    turns = out.size("quot", loop.stop - first, period)
    body = [s for k in range(period) for s in _step(loop, as_size(turn), period, lead + k)]
    out.emit(*[_edge(loop, as_size(0), first)] * bool(lead))
    out.emit(*move_invariants(replace(loop, index=turn, stop=turns, body=body)))
    return [*out.code, _edge(loop, first + turns * period, loop.stop)]


def _divisions(loop: Loop) -> Iterator[tuple[Compute, int, int]]:
    """Those of the index and an offset by a constant, each with those two numbers."""
    offsets = {loop.index: 0}
    for s in walk(loop.body):
        match s:
            case Arithmetic(target, value) if (
                k := (value - as_size(loop.index)).value
            ) is not None:
                offsets |= {target: k} if abs(k) <= _FARTHEST else {}
            case Compute(_, "quot" | "rem", (Var() as x, Const(int(k)))) if x in offsets and k > 1:
                yield s, offsets[x], k


def _step(loop: Loop, turn: Size, period: int, phase: int) -> Code:
    """The body, for the index `period * turn + phase`."""
    copy = renamed(loop, fresh(defined_in([loop])))
    known, parts = {copy.index: turn * period + phase}, dict[object, Size]()
    for s, offset, divisor in _divisions(copy):
        whole, rest = divmod(phase + offset, divisor)
        parts[s] = turn * (period // divisor) + whole if s.operation == "quot" else as_size(rest)

    def visit(code: Code) -> None:
        for k, s in enumerate(code):
            if isinstance(s, Compute) and s in parts:
                code[k], known[s.target] = Arithmetic(s.target, parts[s]), parts[s]
            elif isinstance(s, Arithmetic):
                s.value = substituted(s.value, known)
            elif isinstance(s, Load | Store):
                s.address = replace(s.address, offset=substituted(s.address.affine, known))
            for body in bodies(s):
                visit(body)

    visit(copy.body)
    return [Arithmetic(copy.index, known[copy.index]), *copy.body]


def _edge(loop: Loop, start: Size, stop: Size) -> Loop:
    few = deep_copy(loop)
    return replace(few, start=start, stop=stop, is_sequential=True, typical_trips=1, source=None)
