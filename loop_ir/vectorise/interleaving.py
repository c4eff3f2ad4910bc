"""Vectors that take turns in memory, as the channels of pixels do, are loaded and stored together.

    r = p[3i by 3];  g = p[3i + 1 by 3];  ..        all = p[3i ..];  r = lanes 0, 3, .. of all;  ..

A vector loop's short inner maps are written out first, so that their accesses stand side by side.
"""

from collections import Counter
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.nests import is_map
from ..analysis.queries import (
    Simple,
    bodies,
    contains,
    defined_in,
    every,
    has_loops,
    reads,
    targets,
    walk,
)
from ..builder import Builder, variable
from ..nodes import (
    AddressOf,
    Code,
    Compute,
    Force,
    Function,
    Load,
    Loop,
    Result,
    Service,
    Statement,
    Store,
    lanes_of,
)
from ..rewriting import replace_loops, splice
from ..transform.unroll import can_unroll, unrolled

_WIDEST = 4
_LARGEST = 200  # statements, once written out


def unroll_short_rows(loop: Loop) -> Code:
    if loop.lanes == 1:
        replace_loops(loop.body, unroll_short_rows)
        return [loop]
    for row in [s for s in loop.body if isinstance(s, Loop) and is_map(s)]:
        width = row.stop.value or 0
        is_short = 1 < width <= _WIDEST and width * len(list(walk([row]))) <= _LARGEST
        if is_short and can_unroll([row]) and not has_loops(row.body):
            remarks.applied(loop.origin, "its short rows are loaded and stored together")
            splice(loop.body, [row], unrolled([row], {}, {}))
            loop.unroll = 1
    return [loop]


def interleave(function: Function) -> Function:
    places = _Places(function)
    for code in [body for statement in walk(function.body) for body in bodies(statement)]:
        for first in [*code]:
            if isinstance(first, Load | Store) and first in code:
                _join(places.group(first, code), code)
    return function


class _Places:
    """Knows that the imaginary halves of complex numbers lie one element past the real ones."""

    def __init__(self, function: Function) -> None:
        counts = Counter(var for s in walk(function.body) for var in targets(s))
        self.starts = {s.pointer: (s.memory, as_size(s.part)) for s in every(Result, function.body)}
        for s in every(AddressOf, function.body):
            if counts[s.address.base] == 1 and s.address.affine.value is not None:
                self.starts[s.target] = s.address.base, s.address.affine
        self.starts = {var: start for var, start in self.starts.items() if counts[var] == 1}

    def __call__(self, access: Load | Store) -> tuple[Var, Size]:
        base, start = self.starts.get(access.address.base, (access.address.base, as_size(0)))
        return base, start + access.address.affine

    def group(self, first: Load | Store, code: Code) -> list[Load | Store]:
        """Accesses, in the order of memory, that leave no gap and can all be made at one time."""
        stride = first.address.stride
        if isinstance(stride, Var) or not 1 < stride <= _WIDEST or not _is_whole(first):
            return []
        base, offset = self(first)
        found: dict[int, Load | Store] = {}
        for s in code[code.index(first) :]:
            is_alike = type(s) is type(first) and isinstance(s, Load | Store) and _is_whole(s)
            if is_alike and isinstance(s, Load | Store) and self(s)[0] is base:
                distance = (self(s)[1] - offset).value
                if distance is None or distance in found or s.address.stride != stride:
                    break
                found[distance] = s
                if len(found) == stride:
                    is_run = max(found) - min(found) < stride
                    return [found[k] for k in sorted(found)] if is_run else []
            elif not all(self._can_pass(access, s) for access in found.values()):
                break
        return []

    def _can_pass(self, access: Load | Store, other: Statement) -> bool:
        """A load moves up, and so must stay behind any check. A store moves down."""
        if isinstance(access, Load) and not isinstance(other, Simple | Store):
            return False
        inside = list(walk([other]))
        bases = {self.starts.get(var, (var,))[0] for s in inside for var in reads(s)}
        is_apart = self(access)[0] not in bases and defined_in([other]).isdisjoint(reads(access))
        return is_apart and not contains([other], Service, Force)


def _is_whole(access: Load | Store) -> bool:
    lanes = access.lanes if isinstance(access, Store) else lanes_of(access.target)
    return lanes > 1 and not access.mask and isinstance(access.address.offset, Poly)


def _join(group: list[Load | Store], code: Code) -> None:
    if not group:
        return
    out, count, lowest = Builder(), len(group), group[0]
    run, in_order = replace(lowest.address, stride=1), sorted(group, key=code.index)
    if isinstance(lowest, Load):
        lanes = lanes_of(lowest.target)
        out.emit(Load(whole := variable("run", lowest.target.dtype, lanes * count), run))
        for k, load in enumerate(group):
            own = (Const(n, INT) for n in range(k, lanes * count, count))
            out.emit(Compute(targets(load)[0], "shuffle", (whole, whole, *own)))
    else:
        lanes, values = lowest.lanes, [s.value for s in group if isinstance(s, Store)]
        vectors = [out.mutable("x", value, lanes) for value in values]
        halves = [
            out.compute("shuffle", *pair, *range(2 * lanes), dtype=pair[0].dtype, lanes=2 * lanes)
            for pair in (vectors[:2], vectors[-2:] if count > 3 else vectors[-1:] * 2)
        ]
        order = [k * lanes + lane for lane in range(lanes) for k in range(count)]
        woven = out.compute("shuffle", *halves, *order, dtype=values[0].dtype, lanes=len(order))
        out.emit(Store(run, woven, len(order)))
    place = in_order[0 if isinstance(lowest, Load) else -1]
    code[:] = [new for s in code for new in (out.code if s is place else [s] * (s not in group))]
