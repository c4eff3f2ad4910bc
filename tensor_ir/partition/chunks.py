"""Once the sizes are known: the iterations that each task runs, and the rows that it must have.

An array's `bounds` are the rows at which its chunks start, and then its length.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...lang.numbers import Number
from ...lang.operands import Size, Var
from . import refusals
from .indices import Indices
from .plan import Access, Chunked, Traversal, Window
from .ranges import LONGEST, Range, Ranges, clipped, united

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
