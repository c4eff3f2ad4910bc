"""A check that the branches around it have already settled is dropped.

    for j < n:                                for j < n:
      if j == 0 || j == n - 1: a[j]             if j == 0 || j == n - 1: a[j]
      else: check 1 <= j; a[j - 1]              else: a[j - 1]

Core proves what holds wherever a node may run. Only here does a check have a place, inside the arms
that tell more. What is known is a range for each loop's index, between sizes and constants.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ..analysis.queries import bodies, every, is_check, walk
from ..nodes import Arithmetic, Assign, Code, Compute, Function, If, Loop

_SMALL = 1 << 16


class _Range(NamedTuple):
    """The index is at least each of `lows`, and at most each of `highs`."""

    lows: tuple[Size, ...]
    highs: tuple[Size, ...]


_Ranges: TypeAlias = Mapping[Var, _Range]


def drop_implied_checks(function: Function) -> Function:
    _Prover(function).block(function.body, {}, None)
    return function


class _Prover:
    def __init__(self, function: Function) -> None:
        self.changing = {s.target for s in every(Assign, function.body)}
        pure = (s for s in walk(function.body) if isinstance(s, Compute | Arithmetic))
        self.definitions: dict[Atom, Compute | Arithmetic | None] = {}
        for s in pure:
            is_sole = s.target not in self.definitions and s.target not in self.changing
            self.definitions[s.target] = s if is_sole else None

    def block(self, code: Code, ranges: _Ranges, loop: Loop | None) -> None:
        for s in [*code]:
            if isinstance(s, Loop):
                own = _Range((s.start,), (self._size(s.stop) - 1,))
                is_plain = not s.start.terms and self._is_exact(own.highs[0] + 1, {})
                self.block(s.body, {**ranges, s.index: own} if is_plain else ranges, s)
            elif isinstance(s, If) and is_check(s):
                if loop and self._is_sure(s.condition, False, ranges):
                    remarks.applied(loop.origin, "its branches make a check needless")
                    code.remove(s)
            elif isinstance(s, If):
                for arm, holds in (s.then, True), (s.otherwise, False):
                    self.block(arm, self._assuming(s.condition, holds, ranges), loop)
            else:
                for body in bodies(s):
                    self.block(body, {}, None)

    def _size(self, size: Size) -> Size:
        def spelled(var: Var) -> Size:
            made = self.definitions.get(var)
            if isinstance(made, Arithmetic) and self.changing.isdisjoint(made.value.atoms):
                return made.value
            return as_size(var)

        return size.substitute(spelled)

    def _parts(self, test: Atom, holds: bool) -> list[tuple[Atom, bool]] | None:
        """Tests whose answers together come to the same as this one's."""
        match self.definitions.get(test):
            case Compute(_, "not", (a,)):
                return [(a, not holds)]
            case Compute(_, "and" | "or" as name, (a, b)) if holds == (name == "and"):
                return [(a, holds), (b, holds)]
            case Compute(_, "select", (a, b, Const(value))) if holds != value:
                return [(a, True), (b, holds)]
            case Compute(_, "select", (a, Const(value), b)) if holds != value:
                return [(a, False), (b, holds)]
        return None

    def _comparisons(
        self, test: Atom, holds: bool, ranges: _Ranges
    ) -> Iterator[tuple[Var, str, Size]]:
        """The test as `index <= limit`, `>=` or `/=`, if neither of its sides can wrap."""
        made = self.definitions.get(test)
        if not (isinstance(made, Compute) and made.operation in ("lt", "le", "eq")):
            return
        if made.operands[0].dtype is not INT:
            return
        a, b = (self._size(as_size(x)) for x in made.operands)
        for moving, limit, is_left in (a, b, True), (b, a, False):
            for index in moving.atoms & ranges.keys():
                offset = (moving - as_size(index)).value
                if offset is None or abs(offset) > _SMALL or not self._is_exact(limit, ranges):
                    continue
                if made.operation == "eq":
                    yield from [] if holds else [(index, "/=", limit - offset)]
                    continue
                is_below, is_strict = is_left == holds, (made.operation == "lt") == holds
                gap = -is_strict if is_below else is_strict
                yield index, "<=" if is_below else ">=", limit - offset + gap

    def _is_exact(self, limit: Size, ranges: _Ranges) -> bool:
        if not self.changing.isdisjoint(limit.atoms):
            return False
        if limit.value is not None or limit.only_atom:
            return True
        ends = (own.highs[0] for own in ranges.values())  # a loop that is running has reached 0
        gaps = ((limit - end).value for end in ends)
        return any(gap is not None and -_SMALL < gap <= 1 for gap in gaps)

    def _assuming(self, test: Atom, holds: bool, ranges: _Ranges) -> _Ranges:
        for part in self._parts(test, holds) or ():
            ranges = self._assuming(*part, ranges)
        for index, relation, limit in self._comparisons(test, holds, ranges):
            lows, highs = ranges[index]
            if relation == ">=" or (relation == "/=" and limit in lows):
                lows += (limit + (relation == "/="),)
            if relation == "<=" or (relation == "/=" and limit in highs):
                highs += (limit - (relation == "/="),)
            ranges = {**ranges, index: _Range(lows, highs)}
        return ranges

    def _is_sure(self, test: Atom, holds: bool, ranges: _Ranges) -> bool:
        if parts := self._parts(test, holds):
            return all(self._is_sure(*part, ranges) for part in parts)
        for index, relation, limit in self._comparisons(test, holds, ranges):
            lows, highs = ranges[index]
            gaps = {"<=": [limit - x for x in highs], ">=": [x - limit for x in lows], "/=": []}
            if any(gap.value is not None and gap.value >= 0 for gap in gaps[relation]):
                return True
        return False
