"""Interval arithmetic on Tensor IR's scalars, once the sizes of the arguments are known.

A range is a few intervals, so that `(i + 1) mod n` on the last chunk is its own rows and row 0. It
always holds every value that the code can compute: stages read memory on the strength of it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import inf, isnan
from typing import Any, TypeAlias

from ...lang.dtypes import BOOL, INT, DType
from ...lang.numbers import Number, extremes
from ...lang.operands import Atom, Const, Size, Var
from ...lang.poly import Poly
from ..nodes import Compute
from . import refusals
from .indices import NO_FACTS, Below, Between, Either, Facts, Indices, Outside
from .plan import Access, Chunked, Traversal, Window

Interval: TypeAlias = tuple[Any, Any]  # both ends belong to it
Range: TypeAlias = list[Interval]  # rising, and apart

LONGEST = 1 << 48  # no array has more rows
_MOST_INTERVALS = 8


def united(intervals: Iterable[Interval]) -> Range:
    found: Range = []
    for low, high in sorted(interval for interval in intervals if interval[0] <= interval[1]):
        if found and (low <= found[-1][1] + 1 or len(found) == _MOST_INTERVALS):
            found[-1] = found[-1][0], max(high, found[-1][1])
        else:
            found.append((low, high))
    return found


def clipped(intervals: Range, low: Any, high: Any) -> Range:
    return united((max(a, low), min(b, high)) for a, b in intervals)


def _anything(dtype: DType) -> Range:
    return [(0, 1) if dtype is BOOL else extremes(dtype)]


def _fitted(intervals: Range, dtype: DType) -> Range:
    """Arithmetic wraps, so what overflows may be anything."""
    whole = _anything(dtype)
    return intervals if clipped(intervals, *whole[0]) == intervals else whole


def _corners(operation: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    values = [operation(x, y) for x, y in product(a, b)]
    return min(values), max(values)


def _pairwise(operation: Callable[[int, int], int], left: Range, right: Range) -> Range:
    return united(_corners(operation, a, b) for a, b in product(left, right))


def _quot(x: int, y: int) -> int:
    return x // y if x >= 0 else -(-x // y)


def _rem(a: Interval, divisor: Interval) -> Range:
    (low, high), (least, most) = a, divisor
    if least != most or high - low >= most:
        return [(max(min(low, 0), 1 - most), min(max(high, 0), most - 1))]
    if low < 0:
        below = _rem((max(-high, 0), -low), divisor)
        return [*((-y, -x) for x, y in below), *(_rem((0, high), divisor) if high > 0 else ())]
    first, last = low % most, high % most
    return [(first, last)] if first <= last else [(0, last), (first, most - 1)]


class Ranges:
    """`known` variables have one value, and `given` ones a range, such as a task's iterations."""

    def __init__(
        self,
        indices: Indices,
        known: Mapping[Var, Number],
        facts: Facts = NO_FACTS,
        given: Mapping[Var, Range] | None = None,
    ) -> None:
        self.indices, self.known, self.facts = indices, known, facts
        self._found: dict[Var, Range] = dict(given or {})

    def value(self, size: Size | Atom) -> Any:
        """Its one value, or None."""
        found = self.of(size)
        return found[0][0] if len(found) == 1 and found[0][0] == found[0][1] else None

    def of(self, size: Size | Atom) -> Range:
        if isinstance(size, Const):
            return _point(size.value, size.dtype)
        if isinstance(size, Var):
            return self._variable(size)
        found, *ceilings = map(self._polynomial, self.indices.ceilings(size))
        if found != _fitted(found, INT):
            return _anything(INT)
        return clipped(found, -inf, min((c[-1][1] for c in ceilings if c), default=inf))

    def _polynomial(self, size: Size) -> Range:
        total = [(0, 0)]
        for term, k in size.terms.items():
            part = [(k, k)]
            for var in (var for var, power in term for _ in range(power)):
                part = _pairwise(int.__mul__, part, self._variable(var))
            total = _pairwise(int.__add__, total, part)
        return total

    def _variable(self, var: Var) -> Range:
        if var not in self._found:
            found = self._found[var] = self._defined(var)
            if found and found[0][0] != found[-1][1]:
                lows, highs = (
                    [r for limit in self.facts.limits(var, upper) if (r := self.of(limit))]
                    for upper in (False, True)
                )
                low = max((limit[0][0] for limit in lows), default=-inf)
                high = min((limit[-1][1] for limit in highs), default=inf)
                self._found[var] = clipped(found, low, high)
        return self._found[var]

    def _defined(self, var: Var) -> Range:
        assert var.dtype
        if var in self.known:
            return _point(self.known[var], var.dtype)
        match self.indices.definitions.get(var):
            case Outside(is_size=True):
                return [(0, LONGEST)]
            case Below(size):
                return united((0, high - 1) for _, high in self.of(size))
            case Between(low, high):
                return [(low, high)]
            case Either(condition, then, otherwise):
                if (holds := self.value(condition)) is not None:
                    return self.of(then if holds else otherwise)
                if not var.dtype.is_float:
                    return united(self.of(then) + self.of(otherwise))
            case Compute() as statement:
                if (found := self._computed(statement)) is not None:
                    return _fitted(found, var.dtype)
            case Poly() as size:
                return self.of(size)
        return _anything(var.dtype)

    def _computed(self, statement: Compute) -> Range | None:
        operands, source = statement.operands, statement.operands[0].dtype
        target, values = statement.result.dtype, [*map(self.value, operands)]
        assert source and target
        if None not in values:
            return _point(statement.primitive.evaluate(values, source, target), target)
        a, *others = ranges = [*map(self.of, operands)]
        if source.is_float or target.is_float or not all(ranges):
            return None
        b = others[0] if others else a
        match statement.primitive.name:
            case "convert" if target is not BOOL:
                return a
            case "min" | "max" as name:
                return _pairwise(min if name == "min" else max, a, b)
            case "abs":
                return united((max(low, -high, 0), max(-low, high)) for low, high in a)
            case "quot" if b[0][0] > 0:
                return _pairwise(_quot, a, b)
            case "div" if b[0][0] > 0:
                return _pairwise(int.__floordiv__, a, b)
            case "rem" if b[0][0] > 0:
                return united(part for x, y in product(a, b) for part in _rem(x, y))
            case "shr" if 0 <= b[0][0] <= b[-1][1] < source.bits:
                return _pairwise(int.__rshift__, a, b)
            case "and" if a[0][0] >= 0 or b[0][0] >= 0:
                return [(0, min(x[-1][1] for x in (a, b) if x[0][0] >= 0))]
            case "lt" | "le" as name:
                gap = name == "lt"
                return [(int(a[-1][1] + gap <= b[0][0]), int(a[0][0] + gap <= b[-1][1]))]
            case "eq" if a[-1][1] < b[0][0] or b[-1][1] < a[0][0]:
                return [(0, 0)]
        return None


def _point(value: Number, dtype: DType) -> Range:
    if dtype.is_float:
        return _anything(dtype) if isnan(value) else [(value, value)]
    return [(int(value), int(value))]


# Once the sizes are known: the iterations that each task runs, and the rows that it must have.
#
# An array's `bounds` are the rows at which its chunks start, and then its length.


Bounds = Mapping[Chunked, Sequence[int]]

_SLACK = 1.5  # chunks of an array that one task may cross, so that shifted arrays make no slivers


@dataclass(frozen=True)
class Halo:
    """A task runs `per_row` iterations for each row of its chunk, and reads some rows beside it."""

    per_row: int
    before: int
    after: int


class TaskRanges:
    """`spare_bytes` is how much a task may read of an array, beyond two chunks of it."""

    def __init__(self, indices: Indices, known: Mapping[Var, Number], spare_bytes: int) -> None:
        self.indices, self.known, self.spare_bytes = indices, known, spare_bytes
        self.ranges = Ranges(indices, known)
        self._rests: dict[Window, Range] = {}

    def _number(self, size: Size, window: Window) -> int:
        if (value := self.ranges.value(size)) is None:
            raise refusals.ragged_rows(window.accesses[0].origin)
        return int(value)

    def _offsets(self, window: Window, iterations: Range) -> Range:
        given = {window.index: iterations} if window.index else {}

        def of(access: Access) -> Range:
            return Ranges(self.indices, self.known, access.facts, given).of(access.offset)

        return united(part for access in window.accesses for part in of(access))

    def _rest(self, window: Window) -> Range:
        """Of a window with a slope: what is added to the slope's multiple."""
        if window not in self._rests:
            assert window.index
            parts: Range = []
            for access in window.accesses:
                line = access.offset.linear_in(window.index)
                assert line
                parts += Ranges(self.indices, self.known, access.facts).of(line[1])
            self._rests[window] = united(parts)
        return self._rests[window]

    def cuts(self, step: Traversal, bounds: Bounds) -> list[int]:
        """The iterations at which the tasks start, and then the end of the last one.

        They follow the array with the most chunks, and another's where its chunks are much shorter.
        """
        size = self._most_iterations(step, bounds)
        moving = [window for window in step.windows if window.index]
        options = [self._cuts(window, bounds[window.array], size) for window in moving]
        if not options:
            is_exact = self.ranges.value(step.size) is not None
            options = [_scaled(bounds[step.like], size) if step.like and is_exact else [0, size]]
        best = list(max(options, key=lambda cuts: len(set(cuts))))
        is_inherited = any(best == list(given) for given in bounds.values())
        for window, other in zip(moving, options, strict=False):
            longest = self._per_chunk(window, bounds[window.array], size)
            for cut in other:
                k = bisect_left(best, cut)
                if best[k] != cut and best[k] - best[k - 1] > _SLACK * longest:
                    best.insert(k, cut)
        if is_inherited:  # empty chunks stay, so that the result is chunked as the argument is
            return best
        return sorted({0, *best}) if size else [0, 0]

    def _per_chunk(self, window: Window, bounds: Sequence[int], size: int) -> float:
        """The iterations that take the window over its array's longest chunk."""
        rows, slope = max(b - a for a, b in pairwise(bounds)), self._slope(window)
        if slope:
            return rows * self._number(window.array.stride, window) / abs(slope)
        return rows * size / max(1, bounds[-1])

    def _slope(self, window: Window) -> int | None:
        return None if window.slope is None else self.ranges.value(window.slope)

    def _most_iterations(self, step: Traversal, bounds: Bounds) -> int:
        if (window := step.covers) and self.ranges.value(step.size) is None:
            return bounds[window.array][-1] * self.per_row(window)
        return max(0, min(LONGEST, max((high for _, high in self.ranges.of(step.size)), default=0)))

    def _cuts(self, window: Window, bounds: Sequence[int], size: int) -> list[int]:
        """The iterations at which one window enters each chunk of its array."""
        slope = self._slope(window)
        if not slope or not (rest := self._rest(window)):
            return _scaled(bounds, size) if size < LONGEST else [*bounds[:-1], size]
        stride = self._number(window.array.stride, window)
        low, high = rest[0][0], rest[-1][1]
        if window.is_aligned and size == bounds[-1] and low < stride and high >= 0:
            return list(bounds)
        if slope > 0:
            inner = [-((low - bound * stride) // slope) for bound in bounds[1:-1]]
        else:
            inner = [(low - bound * stride) // -slope + 1 for bound in reversed(bounds[1:-1])]
        return [0, *(min(max(cut, 0), size) for cut in inner), size]

    def rows(self, window: Window, bounds: Sequence[int], first: int, stop: int) -> tuple[int, int]:
        """The first row that these iterations need, and how many: it may run past the last row."""
        stride, length = self._number(window.array.stride, window), bounds[-1]
        slope = self._slope(window)
        if window.index and first >= stop:
            offsets = []
        elif slope is None:
            offsets = self._offsets(window, [(first, stop - 1)])
        else:
            low, high = sorted((first * slope, (stop - 1) * slope))
            offsets = [(low + a, high + b) for a, b in self._rest(window)]
        found = clipped([(a // stride, b // stride) for a, b in offsets if stride], 0, length - 1)
        if not found:
            return 0, 0
        start, count = found[0][0], found[-1][1] + 1 - found[0][0]
        # Going round the end, it can leave out the longest gap.
        for (_, end), (resume, _) in pairwise(found if window.wraps else ()):
            if length - (resume - end - 1) < count:
                start, count = resume, length - (resume - end - 1)
        if self._is_too_much(window, count):
            self._limit(window, count - 2 * max(b - a for a, b in pairwise(bounds)), count)
        return start, count

    def _is_too_much(self, window: Window, rows: int) -> bool:
        row_bytes = self._number(window.array.stride, window) * window.array.flat_type.dtype.bytes
        return rows * row_bytes > self.spare_bytes

    def _limit(self, window: Window, spare_rows: int, rows: int) -> None:
        if self._is_too_much(window, spare_rows):
            raise refusals.reads_too_much(window.accesses[0].origin, window.array.name, rows)

    def per_row(self, window: Window) -> int:
        if window.is_aligned:
            return 1
        slope = self._slope(window)
        stride = self._number(window.array.stride, window)
        if not slope or slope < 0 or stride % slope:
            raise refusals.needs_lengths(window.accesses[0].origin, window.array.name)
        return int(stride // slope)

    def halo(self, window: Window) -> Halo:
        """For an array whose chunks have lengths that are not yet known."""
        per_row, stride = self.per_row(window), self._number(window.array.stride, window)
        if not (stride and (rest := self._rest(window))):
            return Halo(per_row, 0, 0)
        before = max(0, -(rest[0][0] // stride))
        after = max(0, (stride - stride // per_row + rest[-1][1]) // stride)
        if before + after >= LONGEST // 2:
            raise refusals.needs_lengths(window.accesses[0].origin, window.array.name)
        self._limit(window, before + after, before + after)
        return Halo(per_row, before, after)


def _scaled(bounds: Sequence[int], size: int) -> list[int]:
    return [bound * size // max(1, bounds[-1]) for bound in bounds[:-1]] + [size]
