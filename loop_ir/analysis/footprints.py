"""Bounds on the places that a loop loads, as code that runs before it: interval arithmetic.

    for a <= i <= b: for k < 3: x[n * max 0 i + k]        from n * max 0 a to n * max 0 b + 2

It follows sums of multiples, `min`, `max` and the indices of loops. The bounds are right if all the
`factors` are `SMALL`, since then nothing wraps. A part of the loop's range has narrower ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from ...lang.operands import Size, Var, as_size
from ..builder import Builder
from ..nodes import Arithmetic, Compute, Loop
from .queries import defined_in, targets, walk

SMALL = 1 << 29
_MOST_TERMS = 16


class Bounds(NamedTuple):
    """The least value, and the greatest."""

    low: Size
    high: Size


class Footprint:
    """Of the iterations of `loop` in `part`."""

    def __init__(self, out: Builder, loop: Loop, part: Bounds) -> None:
        self.out, self._inside = out, defined_in([loop])
        self._definitions = {var: s for s in walk(loop.body) for var in targets(s)}
        self._known: dict[Var, Bounds | None] = {loop.index: part}
        self.factors: dict[Size, None] = {}

    def around(self, places: Sequence[Size]) -> Bounds | None:
        """Places that differ only by constants are bounded together."""
        offsets: dict[Size, list[int]] = defaultdict(list)
        for place in places:
            constant = place.terms.get(frozenset(), 0)
            offsets[place - constant].append(constant)
        found: list[Bounds] = []
        for place, constants in offsets.items():
            if not (own := self._of(place)) or max(map(abs, constants)) >= SMALL:
                return None
            found.append(Bounds(own.low + min(constants), own.high + max(constants)))
        return union(self.out, found)

    def _of(self, size: Size) -> Bounds | None:
        low = high = as_size(0)
        moving = sorted(size.atoms & self._inside, key=lambda var: var.id)
        for var in moving:
            line, own = size.linear_in(var), self._of_variable(var)
            if not (line and own) or line[0].atoms & self._inside or len(moving) > _MOST_TERMS:
                return None
            slope, size = line
            self.factors |= dict.fromkeys([slope, *own])
            ends = [slope * end for end in own]
            if slope.value is None:
                ends = [self.out.size(name, *ends) for name in ("min", "max")]
            low, high = (low + ends[(slope.value or 0) < 0], high + ends[(slope.value or 0) >= 0])
        self.factors[size] = None
        return Bounds(low + size, high + size)

    def _of_variable(self, var: Var) -> Bounds | None:
        if var not in self._known:
            self._known[var] = self._from_definition(var)
        return self._known[var]

    def _from_definition(self, var: Var) -> Bounds | None:
        match self._definitions[var]:
            case Arithmetic(_, value):
                return self._of(value)
            case Loop(index, start, stop) if index is var:
                first, last = self._of(start), self._of(stop - 1)
                return first and last and Bounds(first.low, last.high)
            case Compute(_, "min" | "max" as name, operands):
                a, b = (self._of(as_size(x)) for x in operands)
                return a and b and Bounds(*map(partial(self.out.size, name), a, b))
        return None


def union(out: Builder, parts: Sequence[Bounds]) -> Bounds:
    low = reduce(partial(out.size, "min"), dict.fromkeys(part.low for part in parts))
    return Bounds(low, reduce(partial(out.size, "max"), dict.fromkeys(part.high for part in parts)))
