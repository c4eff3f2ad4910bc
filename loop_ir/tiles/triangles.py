"""Finds the rectangles in a contraction whose shape depends on its row, so that they can be tiled.

It takes two nested maps around a reduction. In a strip of columns, or a block of rows, most cells
are an ordinary contraction. Only the rest, along the diagonal, runs as it was written.

    for i: for j: if j <= i: sum k          for each strip: for i >= right: for j: sum k
                                                            for i < right: for j: (as before)

    for i: for j: sum k <= i                for each block: for i: for j: (sum k <= top) + the rest
"""

from dataclasses import replace
from typing import cast

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Const, Size, as_atom, as_size
from ..analysis.contractions import panels
from ..analysis.interiors import Interior
from ..analysis.nests import is_map
from ..analysis.queries import defined_in, every, not_simple, targets, walk
from ..builder import Builder
from ..nodes import Arithmetic, Code, Compute, Loop
from ..rewriting import deep_copy, fresh_copy, replace_loops, splice, substituted
from ..transform.code_motion import move_invariant_checks, move_invariants
from ..transform.split_range import interior_range
from ..transform.strip_mine import combine_into, from_zero, with_own_results

_BLOCKS = 16
_LOWEST, _TALLEST = 12, 96  # rows in a block: whole tiles of registers
_TILE = 6
_STRIP_BYTES = 256


def cut_triangles(rows: Loop) -> Code:
    match not_simple(rows.body):
        case [Loop() as columns] if _is_untiled_rectangle(rows, columns):
            if code := _in_blocks(rows) or _in_strips(rows, columns):
                remarks.applied(rows.origin, "the rectangles in its triangle are tiled")
                return code
    replace_loops(rows.body, cut_triangles)
    return [rows]


def _in_blocks(rows: Loop) -> Code | None:
    out = Builder()
    height = out.clamp(out.parts(rows.stop, _BLOCKS * _TILE) * _TILE, _LOWEST, _TALLEST)
    blocks = out.parts(rows.stop, height)
    with out.each("block", blocks, source=rows.source, typical_trips=1) as block:
        top = block * height
        is_cut = _cut_depth(out, from_zero(rows, top, out.size("min", height, rows.stop - top)))
    return out.code if is_cut else None


def _in_strips(rows: Loop, columns: Loop) -> Code | None:
    """Each strip packs its operand once, for all its rows."""
    totals = (total for loop in every(Loop, columns.body) for total in loop.results)
    out, width = Builder(), _STRIP_BYTES // max((x.dtype or INT).bytes for x in totals)
    strips = out.parts(columns.stop, width)
    with out.each("strip", strips, source=rows.source, typical_trips=1) as strip:
        left, cell = strip * width, [s for s in rows.body if s is not columns] + columns.body
        count = out.size("min", width, columns.stop - left)
        part = from_zero(replace(columns, body=cell), left, count)
        is_cut = _cut_rows(
            out, replace(rows, body=part.body), replace(part, body=[], is_strip=True)
        )
    return out.code if is_cut else None


def _is_untiled_rectangle(rows: Loop, columns: Loop) -> bool:
    is_even = defined_in([rows]).isdisjoint(columns.limits) and not rows.start.terms
    is_deep = any(s.reductions and s.stop.value is None for s in every(Loop, columns.body))
    return is_map(rows) and is_map(columns) and is_even and is_deep and not panels(rows)


def _columns_of(rows: Loop) -> Loop:
    return next(s for s in rows.body if isinstance(s, Loop))


def _cut_rows(out: Builder, cells: Loop, strip: Loop) -> bool:
    """At the guards and the checks that depend on the column. `cells` has both loops' bodies."""

    def nest(rows: Loop) -> Loop:
        return replace(rows, body=[replace(strip, body=rows.body)])

    sides = [Interior(cells, [strip], is_later) for is_later in (False, True)]
    limits = [as_size(0)]
    for side in sides if sides[1].leaves_one_out else sides[:1]:
        if panels(cast(Loop, _without_invariants(nest(deep_copy(side.loop)))[-1])):
            low, high, _ = interior_range(out, side, limits[-1], cells.stop)
            out.emit(*_without_invariants(nest(from_zero(side.loop, low, high - low))))
            limits += low, high
    if len(limits) == 1:
        return False
    limits.append(cells.stop)
    with out.loop("side", 0, as_size(len(limits) // 2)) as number:
        start, stop = limits[:2]
        for k in range(1, len(limits) // 2):
            is_this = out.compute("eq", number, k)
            start = as_size(out.compute("select", is_this, limits[2 * k], start))
            stop = as_size(out.compute("select", is_this, limits[2 * k + 1], stop))
        rest = nest(from_zero(cells, start, stop - start))
        out.emit(*move_invariants(replace(rest, typical_trips=1)))
    return True


def _without_invariants(rows: Loop) -> Code:
    """What the guard left lazy, the interior is sure to need."""
    *before, rest = move_invariants(rows)
    with remarks.collected("", []):  # it may be only a trial
        return [*before, *move_invariant_checks(cast(Loop, rest))]


def _cut_depth(out: Builder, rows: Loop) -> bool:
    """Where the reduction's range moves with the row."""
    columns = _columns_of(rows)
    loops = [s for s in columns.body if isinstance(s, Loop) and not s.is_sequential]
    sums = (s for s in loops if s.reductions and all(r.monoid.commutes for r in s.reductions))
    return any(_cut_range(out, rows, columns, depth) for depth in sums)


def _cut_range(out: Builder, rows: Loop, columns: Loop, depth: Loop) -> bool:
    length, row = _unclamped(depth.stop, rows), as_size(rows.index)
    line = length.linear_in(rows.index)
    if not line or line[0].value not in (1, -1) or line[1].atoms & defined_in([rows]):
        return False
    # A range that shrinks loses its start, as a rule, and one that grows keeps it.
    start = row if line[0].value == -1 else as_size(0)
    stop = start + length
    with out.nested() as limits:
        first = substituted(start, {rows.index: rows.stop - 1})
        count = out.size("max", substituted(stop, {rows.index: as_size(0)}) - first, 0)
    common = fresh_copy(from_zero(with_own_results(depth), first - start, count))
    rest = with_own_results(depth)
    with out.nested() as parts:
        out.emit(common)
        left = out.size("max", length - count, 0)
        rest = from_zero(rest, as_size(0) if start.terms else count, left)
        out.emit(replace(rest, is_partial=True))
        out.assign(depth.results, common.results, is_first=True)
        combine_into(out, depth, depth.results, rest.results)
    splice(columns.body, [depth], parts)
    if panels(rows):
        out.emit(*limits, *move_invariants(rows))
        return True
    splice(columns.body, parts, [depth])
    return False


def _unclamped(size: Size, rows: Loop) -> Size:
    """A loop's length, without what only keeps it from being negative."""
    match next((s for s in walk(rows.body) if as_atom(size) in targets(s)), None):
        case Arithmetic(_, value):
            return _unclamped(value, rows)
        case Compute(_, "max", (value, Const(0))):
            return _unclamped(as_size(value), rows)
    return size
