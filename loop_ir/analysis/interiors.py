"""What a loop's body comes to on a range where its tests of the index have one answer each.

There a bounds check holds, a guard is settled, and an index that is clamped or wrapped round moves
in step with the loop's own, so its loads are contiguous again.

Most tests have a usual answer, and `margins` say where they all have it. A test such as `i < k`
has none, and neither has `i / n`. Those are `turns`, which cut the loop into segments. They are
computed once for a segment, and are then the same in all its iterations.

An offset that an inner loop loads, as in `a[i + d[k]]`, lies between the least and the greatest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Atom, Const, Size, Var, as_atom, as_size, spelled_out
from ...lang.poly import Poly
from ...lang.primitives import DIVISIONS
from ..builder import Builder
from ..nodes import (
    Arithmetic,
    Assign,
    Code,
    Compute,
    Delay,
    If,
    Load,
    Loop,
    Statement,
    Store,
)
from ..rewriting import deep_copy, substituted
from .divergence import stride, varying
from .offsets import offset_ranges
from .queries import changed_in, contains, every, is_check, reads, walk
from .usual_answers import usual_answers

NEAR = 1 << 48  # no sum of a few numbers that are this near to 0 can wrap, nor a small multiple
_STEEPEST = 1 << 10
_SMALL = 1024  # a constant limit below this is a border at the start
_SHORTEST_SEGMENT = 16
_MOST_TURNS = 32


@dataclass(frozen=True)
class Margin:
    """`slope * index + base` must not be negative, if the `branches` are taken that way."""

    slope: int
    base: Size
    branches: tuple[tuple[Atom, bool], ...]


class Interior:
    """`loop` is a copy that is right within the `margins`, if all the sizes in `near` are `NEAR`.

    It needs `prelude` to run first. With `turns`, it is right only from `first` up to each of them
    that comes later, and only if each of `periods` is long. A test has its answer for every
    iteration of the inner loops, and of any loops that are `around` this one. Of the two sides of
    an index that is left out, it takes the first unless it `is_later`.
    """

    def __init__(self, loop: Loop, around: Sequence[Loop] = (), is_later: bool = False) -> None:
        self._is_later, self.leaves_one_out = is_later, False
        self.index, self.first = loop.index, Var("first", INT)
        self.prelude, self.can_turn = Builder(), not around
        self.margins: list[Margin] = []
        self.turns: list[Size] = []
        self.periods: list[Size] = []
        self.near: dict[Size, None] = {}
        self.only_checks = True  # outside the interior, the loop fails

        self._changing = changed_in([*around, loop])
        self.length = loop.source.size if loop.source else loop.stop
        self._lengths = {as_atom(inner.stop) for inner in every(Loop, loop.body)}
        self._windows = {outer.index: (outer.start, outer.stop) for outer in around}
        self._values: dict[Atom, Size | Atom] = {}
        self._narrow: dict[Atom, list[Size]] = {}  # a value, and those on the way to it
        self._branches: tuple[tuple[Atom, bool], ...] = ()
        self._usual = usual_answers(loop)
        self._windows |= {} if around else offset_ranges(self.prelude, loop)
        copy = deep_copy(loop)
        self.loop = copy if contains([copy], Delay) else replace(copy, body=self._block(copy.body))
        self.is_simpler = _obstacles(self.loop) < _obstacles(loop)

    # What is known

    def _size(self, value: Size | Atom) -> Size:
        def known(var: Var) -> Size:
            found = self._values.get(var, var)
            return found if isinstance(found, Poly) else as_size(found)

        return (value if isinstance(value, Poly) else as_size(value)).substitute(known)

    def _is_fixed(self, value: Size | Atom) -> bool:
        return self._changing.isdisjoint(value.atoms if isinstance(value, Poly) else [value])

    def _line(self, size: Size) -> tuple[dict[Var, int], Size] | None:
        """The slope along each index, and the rest, if no iteration changes that."""
        slopes: dict[Var, int] = {}
        for var in sorted(size.atoms & self._changing, key=lambda var: var.id):
            line = size.linear_in(var) if var is self.index or var in self._windows else None
            if line is None or not 0 < abs(line[0].value or 0) <= _STEEPEST:
                return None
            slopes[var], size = line[0].value or 0, line[1]
        return (slopes, size) if abs(_constant(size)) < NEAR else None

    def _least(self, size: Size) -> Margin:
        """Of a line, over all the windows."""
        slopes, base = self._line(size) or ({}, size)
        for var in slopes.keys() - {self.index}:
            start, stop = self._windows[var]
            base += (start if slopes[var] > 0 else stop - 1) * slopes[var]
        return Margin(slopes.get(self.index, 0), base, self._branches)

    def _keep_exact(self, *lines: Size) -> None:
        for slopes, base in filter(None, map(self._line, lines)):
            limits = (limit for var in slopes for limit in self._windows.get(var, ()))
            self.near |= {x - _constant(x): None for x in (base, *limits) if x.atoms}

    def _slack(self, margin: Margin, other: Margin) -> int | None:
        """By how much `margin` is wider than the other, where that applies."""
        applies = other.branches == margin.branches[: len(other.branches)]
        return (margin.base - other.base).value if applies and margin.slope == other.slope else None

    def _is_sure(self, size: Size) -> bool:
        margin = self._least(size)
        floor = Margin(max(0, margin.slope), as_size(0), ())  # no index is negative
        slacks = (self._slack(margin, other) for other in [floor, *self.margins])
        return any(slack is not None and slack >= 0 for slack in slacks)

    def _require(self, size: Size) -> None:
        if not self._is_sure(size):
            margin = self._least(size)
            self.margins = [m for m in self.margins if (self._slack(m, margin) or 0) <= 0]
            self.margins.append(margin)

    # Statements

    def _block(self, code: Code) -> Code:
        return [new for statement in code for new in self._statement(statement)]

    def _forget(self, statement: Statement) -> None:
        for assignment in every(Assign, [statement]):
            self._values.pop(assignment.target, None)

    def _statement(self, s: Statement) -> Code:
        match s:
            case Arithmetic(target, value):
                return self._define(target, self._size(value))
            case Compute(target):
                found = self._compute(s)
                return [s] if found is None else self._define(target, found)
            case Assign(target, value):
                self._values.pop(target, None)
                if self._is_known(known := self._operand(value)):
                    self._values[target] = known
            case Load(_, address) | Store(address):
                s.address = replace(address, offset=self._size(address.affine))
            case If(condition, then, otherwise):
                s.condition = self.prelude.atom(self._operand(condition))
                if isinstance(s.condition, Const):
                    return self._block(then if s.condition.value else otherwise)
                if is_check(s) and self._is_fixed(s.condition):
                    self._require(self._size(self._once("convert", s.condition, dtype=INT)) * -1)
                    return []
                outer = self._branches
                for arm, is_taken in (then, True), (otherwise, False):
                    self._branches = outer + ((s.condition, is_taken),) * self._is_fixed(
                        s.condition
                    )
                    arm[:] = self._block(arm)
                    self._forget(s)
                self._branches = outer
            case Loop(index, start, stop, body):
                s.start, s.stop = self._size(start), self._size(stop)
                if all(self._line(x) == ({}, x) for x in (s.start, s.stop)):
                    self._windows[index] = s.start, s.stop
                self._forget(s)
                s.body = self._block(body)
                self._forget(s)
            case _:
                self._forget(s)
        return [s]

    def _operand(self, atom: Atom) -> Size | Atom:
        return self._size(atom) if atom.dtype is INT else self._values.get(atom, atom)

    def _is_known(self, value: Size | Atom) -> bool:
        if not isinstance(value, Poly):
            return self._is_fixed(value)
        return value.atoms & self._changing <= {self.index, *self._windows}

    def _define(self, target: Var, value: Size | Atom) -> Code:
        if self._is_known(value):
            self._values[target] = value
        is_size = isinstance(value, Poly)
        return [Arithmetic(target, self._size(value)) if is_size else _copy(target, value)]

    def _once(self, operation: str, *operands: Size | Atom, dtype: DType | None) -> Size | Atom:
        result = self.prelude.compute(operation, *operands, dtype=dtype)
        return as_size(result) if dtype is INT else result

    def _compute(self, s: Compute) -> Size | Atom | None:
        """Its value in the interior, if that is simpler."""
        operands, dtype = [*map(self._operand, s.operands)], s.target.dtype
        match s.operation, operands:
            case "not", [Const(value)]:
                return Const(not value, BOOL)
            case "select", [Const(value), a, b]:
                return a if value else b
            case (("and" | "or"), ([Const(value) as a, b] | [b, Const(value) as a])) if (
                dtype is BOOL
            ):
                return b if value == (s.operation == "and") else a
            case _ if all(map(self._is_fixed, operands)):
                return self._once(s.operation, *operands, dtype=dtype)
            case "select", [Var() as c, Poly() as a, Poly() as b] if self._is_fixed(c):
                if self._is_fixed(a - b):
                    return b + self._size(self._once("select", c, a - b, Const(0, INT), dtype=INT))
            case "abs", [Poly() as a] if self.index in a.atoms and self._line(a):
                return self._magnitude(s.target, a)
            case "convert" | "add" | "sub", _:
                return self._narrow_arithmetic(s)
            case _, [Poly() as a, Poly() as b] if self._line(a) and self._line(b):
                found = self._of_lines(s, a, b)
                if found is not None:
                    self._keep_exact(a, b)
                return found
        return None

    def _magnitude(self, answer: Var, line: Size) -> Size | None:
        """Of an index that is reflected at a border."""
        rising = line if self._least(line).slope > 0 else line * -1
        if not (self._is_at_start(rising) or self._is_at_end(rising)):
            return None
        magnitude = rising if self._is_at_start(rising) else rising * -1
        self._assume(answer, magnitude)
        self._keep_exact(line)
        return magnitude

    def _narrow_arithmetic(self, s: Compute) -> Size | None:
        """An `Int32` index is its `Int` again, if nothing wrapped on the way."""
        if s.target.dtype is INT and (steps := self._narrow.get(s.operands[0])):
            for step in steps:
                self._keep_exact(step)
                self._require(step - DType.Int32.bounds[0])
                self._require(step * -1 + DType.Int32.bounds[1])
            return steps[-1]
        if s.target.dtype is not DType.Int32:
            return None
        sides: list[list[Size]] = []
        for x in s.operands:
            if x.dtype is INT or x in self._narrow:
                sides.append(self._narrow.get(x) or [self._size(x)])
            elif x.dtype is DType.Int32 and self._is_fixed(x):
                sides.append([self._size(self._once("convert", x, dtype=INT))])
            else:
                return None
        value = sides[0][-1] + sum(sides[1:], [as_size(0)])[-1] * (
            1 if s.operation == "add" else -1
        )
        if self._line(value):
            earlier = (step for side in sides for step in side if not self._is_fixed(step))
            self._narrow[s.target] = [*earlier, value]
        return None

    def _of_lines(self, s: Compute, a: Size, b: Size) -> Size | Atom | None:
        match s.operation:
            case "lt" | "le" | "eq" if self._is_fixed(a - b):
                return self._once(s.operation, a - b, Const(0, INT), dtype=BOOL)
            case "lt" | "le":
                return self._test(s.target, b - a - (s.operation == "lt"))
            case "eq" if self.index in (a - b).atoms:
                rising = a - b if self._least(a - b).slope > 0 else b - a
                is_at_start = self._is_at_start(rising)
                is_inside = not (is_at_start or self._is_at_end(rising))
                is_checked = s.target in self._usual and self._usual[s.target].is_check
                if is_inside and not is_checked and self._may_turn(rising):
                    return self.prelude.compute("eq", 0, self._turn_at(rising, rising - 1))
                self.leaves_one_out |= is_inside
                is_past = is_at_start or (is_inside and self._is_later)
                self._assume(s.target, rising - 1 if is_past else rising * -1 - 1)
                return Const(False, BOOL)
            case "min" | "max" if self._is_fixed(a - b):
                return b + self._size(self._once(s.operation, a - b, Const(0, INT), dtype=INT))
            case "min" | "max" if self._is_fixed(a) or self._is_fixed(b):
                moving, limit = (b, a) if self._is_fixed(a) else (a, b)
                room = limit - moving if s.operation == "min" else moving - limit
                if s.operation == "min" and self._is_window(s.target, moving, limit):
                    self._assume(s.target, room * -1)
                    return limit
                if not self._ends_soon(room):
                    self._assume(s.target, room)
                    return moving
            case "quot" | "rem" if self._is_fixed(b) and self.index in a.atoms:
                return self._divided(s, a, b)
        return None

    # The answers

    def _assume(self, answer: Var, size: Size) -> None:
        self.only_checks &= self._is_sure(size) or (
            answer in self._usual and self._usual[answer].is_check
        )
        self._require(size)

    def _is_at_start(self, size: Size) -> bool:
        """Whether a line crosses 0 near the start of the loop."""
        base = self._least(size).base
        return base.value is not None and abs(base.value) < _SMALL

    def _ends_soon(self, size: Size) -> bool:
        return self._least(size).slope < 0 and self._is_at_start(size)

    def _is_brief(self, size: Size) -> bool:
        """Whether a line is negative everywhere but near one end of the loop."""
        margin = self._least(size)
        last = spelled_out(margin.base + self.length * margin.slope).value
        return self._ends_soon(size) or (margin.slope > 0 and last is not None and last < _SMALL)

    def _is_at_end(self, size: Size) -> bool:
        margin = self._least(size)
        return spelled_out(margin.base + self.length * margin.slope).value is not None

    def _is_window(self, length: Var, distance: Size, width: Size) -> bool:
        """Whether an inner loop has this `width`, but within that `distance` of an end."""
        if length not in self._lengths or spelled_out(width - self.length).value is not None:
            return False
        slope = self._least(distance).slope
        return self._is_at_start(distance) if slope > 0 else slope < 0

    def _may_turn(self, size: Size) -> bool:
        has_room = self.can_turn and len(self.turns) < _MOST_TURNS
        is_plain = size.atoms & self._changing == {self.index}
        return has_room and is_plain and abs(self._least(size).slope) == 1

    def _turn_at(self, *rising: Size) -> Size:
        """Segments start where these lines reach 0. Gives the first line at a segment's start."""
        self.only_checks = False
        self.turns += [self._least(line).base * -1 for line in rising]
        return substituted(rising[0], {self.index: as_size(self.first)})

    def _test(self, answer: Var, gap: Size) -> Size | Atom | None:
        """Whether `gap` is not negative."""
        sides = {True: gap, False: gap * -1 - 1}
        usual, slope = self._usual.get(answer), self._least(gap).slope
        if sure := [holds for holds, size in sides.items() if self._is_sure(size)]:
            return Const(sure[0], BOOL)
        moves = slope or not self.can_turn  # with the index, or with a loop around
        if usual and (usual.is_check or (moves and not self._is_brief(sides[usual.holds]))):
            holds = usual.holds
        elif not slope:
            return None
        elif self._is_at_start(gap):
            holds = slope > 0
        elif self._may_turn(gap) and not self._is_at_end(gap):
            rising = self._turn_at(sides[slope > 0])
            return self.prelude.compute("le", 0, rising if slope > 0 else rising * -1 - 1)
        else:  # a window mostly lies inside its array
            is_window = self.can_turn and not gap.atoms.isdisjoint(self._windows)
            holds = slope < 0 or (is_window and not self._is_at_end(gap))
        self._assume(answer, sides[holds])
        return Const(holds, BOOL)

    def _divided(self, s: Compute, x: Size, divisor: Size) -> Size | None:
        """An index that wraps round at the loop's own length does so only near the ends."""
        if (divisor.value or _SHORTEST_SEGMENT) < _SHORTEST_SEGMENT:
            return None
        line, quotient = self._least(x), as_size(0)
        is_ring = (
            spelled_out(divisor - self.length).value is not None and line.base.value is not None
        )
        if self._may_turn(x) and line.slope == 1 and not is_ring:
            quotient = self.prelude.size("quot", as_size(self.first) + line.base, divisor)
            # Rounding is towards 0, so a negative quotient lasts until just past its multiple.
            is_negative = self.prelude.compute("lt", quotient, 0)
            beyond = as_size(self.prelude.compute("select", is_negative, 1, divisor))
            self.turns.append(quotient * divisor + beyond - line.base)
            self.periods.append(divisor - _SHORTEST_SEGMENT)
        elif s.operation == "rem" and (divisor.value or _SMALL) >= _SMALL:
            self._require(divisor - 1 - x)
            self._require(x)
        else:
            return None
        self.only_checks = False
        if s.operation == "quot":
            return quotient
        return x - quotient * divisor


def _constant(size: Size) -> int:
    return size.terms.get(frozenset(), 0)


def _copy(target: Var, value: Size | Atom) -> Assign:
    assert not isinstance(value, Poly)
    return Assign(target, value, is_first=True)


def gathers(loop: Loop) -> int:
    """The loads and stores that its vectors would make lane by lane."""
    differing = varying(loop.body, [loop.index])
    accesses = (s for s in walk(loop.body) if isinstance(s, Load | Store))
    return sum(stride(s.address, loop.index, differing) is None for s in accesses)


def _obstacles(loop: Loop) -> int:
    """The branches, gathers and divisions that its vectors would have."""
    differing = varying(loop.body, [loop.index])
    divisions = [s for s in every(Compute, loop.body) if s.operation in DIVISIONS]
    slow: Code = [*divisions, *every(If, loop.body)]
    return gathers(loop) + sum(not differing.isdisjoint(reads(s)) for s in slow)


def vector_interior(loop: Loop) -> Interior | None:
    """If it pays. A tile is kept whole, and so are the loops that pack its operands."""
    inner = every(Loop, loop.body)
    is_tile = loop.is_jammed or bool(inner and not loop.source)
    is_short = (loop.length.value or _SHORTEST_SEGMENT) < _SHORTEST_SEGMENT // 2
    if loop.is_sequential or is_tile or is_short or not _obstacles(loop):
        return None
    found = Interior(loop)
    return found if found.is_simpler else None
