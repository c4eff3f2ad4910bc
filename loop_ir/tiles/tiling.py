"""Cuts contractions to fit the caches.

A contraction runs as blocks of rows by strips of columns, each strip a few vectors wide. A block
first packs the operand that its rows share (`transform/pack.py`), and then runs them a few at a
time (unroll-and-jam). A very deep one does so for one slab of the depth after another (`slabs.py`).
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import TypeAlias

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.contractions import Panel, own_panels, panels
from ..analysis.divergence import stride, varying
from ..analysis.nests import can_collapse, is_depth, is_perfect, is_sum_of_sums, weight
from ..analysis.queries import (
    carried,
    contains,
    defined_in,
    every,
    not_simple,
    read_in,
    reads,
    targets,
    walk,
    walk_usual,
)
from ..builder import Builder
from ..nodes import (
    Call,
    Code,
    CompressStore,
    Compute,
    Extent,
    Function,
    Load,
    Loop,
    Reduction,
    Runtime,
    Store,
)
from ..rewriting import replace_loops
from ..target import Target
from ..transform.code_motion import move_invariants
from ..transform.collapse import collapsed, collapsed_by_division
from ..transform.interchange import perfect_nest
from ..transform.pack import Packer, is_in_order
from ..transform.strip_mine import of_parts, strip
from ..transform.unroll_and_jam import can_jam, jammed
from .mirroring import Mirror
from .slabs import Slabs
from .transposition import turned

Columns: TypeAlias = tuple[Size, Size]  # the columns at which it starts and stops
_BLOCKS_FOR_A_THREAD = 16
_VECTORS_OF_ROWS = 4  # each has one sum, whose steps wait for each other


def tile(function: Function, target: Target) -> Function:
    made = {var for statement in function.body for var in targets(statement)}  # under no condition
    tiler = _Tiler(target, {array: x for array, x in function.extents.items() if array in made})
    replace_loops(function.body, tiler.nest)
    if tiler.threads in read_in(function.body):
        function.body.insert(0, Runtime(tiler.threads, "threads", ()))
    return function


def _packable(rows: Loop) -> list[Panel]:
    if rows.lanes > 1:
        return own_panels(rows)
    found = [panel for panel in panels(rows) if panel.lanes > 1]
    if found and is_perfect(rows, found[0].columns[0]):
        # Columns that are joined for one panel could not keep their own indices for another.
        return found if len(found) == 1 else [p for p in found if len(p.columns) == 1]
    return [panel for panel in found if not is_in_order(panel)]


class _Tiler:
    def __init__(self, target: Target, extents: Mapping[Var, Extent]) -> None:
        self.extents = extents
        self.registers, self.tuning = Registers(target), target.tuning
        self.target, self.unroll = target, self.registers.unroll
        self.threads = Var("threads", INT)

    def nest(self, rows: Loop) -> Code:
        """A nest that does more than contract packs its operands whole, before its first row."""
        found, out = _packable(rows), Builder()
        if not found and (blocks := turned(rows, self.target, self.extents, self.as_planned)):
            return blocks
        if not found and (joined := _joined_rows(out, rows)):
            return [*out.code, *self.nest(joined)]
        if found:
            remarks.applied(rows.origin, "the operand that its rows share is packed in blocks")
        if rows.lanes > 1:
            return self.strips(rows, found) if found else [rows]
        if found and is_perfect(rows, found[0].columns[0]):
            if found[0].is_flat:
                return self.blocks(rows, found)
            lines = found[0].columns[0]  # these go outside the rows, which leaves one loop fewer
            rows.body[:] = [*(s for s in rows.body if s is not lines), *lines.body]
            return move_invariants(replace(lines, body=self.nest(rows)))
        if not found and any(s.lanes == 1 and _packable(s) for s in every(Loop, rows.body)):
            replace_loops(rows.body, self.nest)  # they reuse more than rows side by side would
            return [rows]
        frees: Code = []
        for panel in found:
            (columns,) = panel.columns
            # An odd number of vectors spreads the lines over the cache's sets.
            width = out.size("or", out.parts(columns.stop, panel.lanes), 1) * panel.lanes
            frees += self.pack(out, panel, as_size(0), columns.stop, width)
        return [*out.code, *self.jammed(rows), *frees]

    def as_planned(self, rows: Loop) -> Code:
        return [rows] if rows.lanes > 1 else self.jammed(rows)

    def jammed(self, rows: Loop, own: Collection[Var] = ()) -> Code:
        if code := tile_registers(rows, self.registers, own):
            return code
        replace_loops(rows.body, self.nest)
        return [rows]

    def pack(self, out: Builder, panel: Panel, left: Size, right: Size, width: Size) -> Code:
        _order_depth(panel)
        packer = Packer(panel, left, right, width)
        frees = packer.pack(self.unroll, self.registers.has_cheap_masks, panel.depth[-1])
        out.emit(*packer.code)
        _join_depth(panel.depth)
        return frees

    def blocks(self, rows: Loop, found: list[Panel]) -> Code:
        """A perfect nest becomes one map, over every band of rows by every strip of columns."""
        out, levels = Builder(), found[0].columns
        width = found[0].lanes * self.unroll
        length = prod((level.stop for level in levels), start=as_size(1))
        strips = out.parts(length, width)
        # Each block packs its strip, so blocks are as tall as leaves every thread enough of them.
        wanted = out.parts(as_size(self.threads) * _BLOCKS_FOR_A_THREAD, strips)
        wanted = as_size(1) if levels[0].is_strip else wanted
        bands = out.size("min", wanted, out.size("quot", rows.stop, self.tuning.lowest_block))
        bands = out.size("max", bands, out.parts(rows.stop, self.tuning.tallest_block))
        height = out.parts(rows.stop, bands * ROWS_IN_REGISTERS) * ROWS_IN_REGISTERS
        depth = _slab_loop(found, self.tuning.deepest_panel)
        slabs = depth and Slabs(out, rows, found[0], self.tuning.deepest_panel)
        tiles = out.parts(rows.stop, height) * strips
        is_symmetric = len(found) == 1 and Mirror.suits(rows, found[0])
        mirror = is_symmetric and Mirror(out, rows, found[0], slabs.is_shared if slabs else None)
        with out.each("block", tiles * (slabs.shares if slabs else 1)) as block:
            tile = out.size("rem", block, tiles) if slabs else block
            top = out.size("quot", tile, strips) * height
            left = out.size("rem", tile, strips) * width
            span = left, out.size("min", left + width, length)
            rows.start, rows.stop = top, out.size("min", top + height, rows.stop)
            if mirror:
                rows.start = mirror.first_row(out, top, rows.stop, left)
            band = rows.start, rows.stop
            if slabs:
                with slabs.each(out, out.size("quot", block, tiles), left, width) as memory:
                    self.block(out, rows, found, span, memory)
            else:
                self.block(out, rows, found, span)
            if mirror:
                mirror.copy(out, *band, *span)
        return [*out.code, *(slabs.last_pass if slabs else ())]

    def block(
        self,
        out: Builder,
        rows: Loop,
        found: list[Panel],
        span: Columns,
        own: Sequence[Var] = (),
    ) -> None:
        """Packs a strip of the columns, and runs the rows on them."""
        levels, width = found[0].columns, found[0].lanes * self.unroll
        frees = [s for p in found for s in self.pack(out, p, *span, as_size(width))]
        columns = levels[-1]
        for outer in levels[-2::-1]:
            between = [s for s in outer.body if not isinstance(s, Loop)]
            columns = collapsed(outer, columns, outer.body)
            columns.body[:0] = between
        columns = replace(columns, start=span[0], stop=span[1], typical_trips=width)
        rows.body[rows.body.index(levels[0])] = columns
        out.emit(*self.jammed(rows, own), *frees)

    def strips(self, rows: Loop, found: list[Panel]) -> Code:
        """The rows are in the lanes, and each few vectors of them pack their own operands."""
        out, block, width = Builder(), Var("strip", INT), rows.lanes * _VECTORS_OF_ROWS
        with out.nested() as body:
            part = replace(strip(out, rows, as_size(block), width), is_partial=True)
            bounds = part.start, part.stop, as_size(width)
            frees = [s for p in found for s in self.pack(out, p, *bounds)]
            out.emit(replace(part, unroll=_VECTORS_OF_ROWS, typical_trips=width), *frees)
        totals, count = of_parts(rows.reductions, part.results), out.parts(rows.stop, width)
        return [*out.code, Loop(block, as_size(0), count, body, totals, is_sequential=False)]


def _joined_rows(out: Builder, outer: Loop) -> Loop | None:
    """Nested maps that share one operand are one long loop of rows, which packs it less often."""
    loops, _ = perfect_nest(outer)
    for count, rows in enumerate(loops[1:], 1):
        if any(loop.lanes > 1 for loop in loops[: count + 1]):
            break
        if found := _packable(rows):
            work = [s for panel in found for s in panel.all_work]
            if defined_in([outer]) & read_in(work) <= defined_in([rows]) and not outer.start.terms:
                return _collapsed_rows(out, loops[: count + 1])
            break
    return None


def _collapsed_rows(out: Builder, loops: list[Loop]) -> Loop:
    rows = loops[0]
    for _ in loops[1:]:
        (inner,) = not_simple(rows.body)
        assert isinstance(inner, Loop)
        rows = collapsed_by_division(out, rows, inner)
    return rows


def _order_depth(panel: Panel) -> None:
    """A sum over several axes follows the rows' own operand through memory."""
    depth, innermost = panel.depth, panel.depth[-1]
    loads = [s for s in innermost.body if isinstance(s, Load) and s not in panel.loads]
    if loads and all(a.body == [b] and is_sum_of_sums(a, b) for a, b in pairwise(depth)):
        ranges = [(loop.index, loop.start, loop.stop) for loop in depth]
        steps = {index: stride(loads[0].address, index, set()) for index, _, _ in ranges}
        ranges.sort(key=lambda own: -weight(steps[own[0]] or as_size(0)))
        for loop, own in zip(depth, ranges, strict=True):
            loop.index, loop.start, loop.stop = own


def _slab_loop(found: list[Panel], deepest: int) -> Loop | None:
    """The one loop of the depth, if it may be too deep, and what precedes it can be repeated."""
    match found:
        case [Panel(columns=[columns], depth=[depth])] if depth in columns.body:
            before = columns.body[: columns.body.index(depth)]
            has_stores = contains(depth.body, Store)
            is_shallow = (depth.stop.value or deepest + 1) <= deepest
            is_fit = not (not_simple(before) or has_stores or is_shallow or depth.is_sequential)
            return depth if is_fit else None
    return None


def _join_depth(depth: list[Loop]) -> None:
    """A contraction over several axes is one sum, and if it can be, one loop."""
    for outer, inner in reversed(list(pairwise(depth))):
        is_whole = outer.body == [inner] and len(outer.reductions) == len(inner.reductions)
        if is_whole and is_sum_of_sums(outer, inner) and can_collapse(outer, inner, walk([inner])):
            both = collapsed(outer, inner, inner.body)
            outer.index, outer.stop, outer.body = both.index, both.stop, both.body
            outer.reductions = [replace(r, results=_total_of(r, outer)) for r in both.reductions]


def _total_of(inner: Reduction, outer: Loop) -> list[Var]:
    return next(r.results for r in outer.reductions if r.values == inner.results)


# Chooses how many rows run side by side, so that one load feeds the accumulators of them all.
#
# The same makes a loop that strides across memory use the whole of each cache line, and lets one
# row's recurrence take a step while those of the others wait for theirs.


ROWS_IN_REGISTERS = 6  # of accumulators, which leaves a few registers for the operands
_ROWS_IN_FEWER_REGISTERS = 4
_ROWS_IN_A_CACHE_LINE = 4
_RECURRENCES = 4
_LONG_SUM = 16
_LARGEST_JAM = 150  # statements


class Registers:
    def __init__(self, target: Target) -> None:
        self.has_cheap_masks = target.has_cheap_masks
        self.are_many = self.has_cheap_masks or not target.triple.startswith("x86")
        self.unroll = 4 if self.are_many else 2  # vectors in a row of accumulators


def tile_registers(rows: Loop, registers: Registers, own: Collection[Var]) -> Code | None:
    is_small = len(list(walk_usual(rows.body))) <= _LARGEST_JAM
    if rows.typical_trips == 1 or not (is_small and can_jam(rows, own)):
        return None
    loops, differing = every(Loop, rows.body), varying(rows.body, [rows.index])
    count = 1
    if sharing := [s for s in loops if s.lanes > 1 and _shares_loads(s, differing)]:
        # Reductions across the columns need registers too.
        is_crowded = registers.are_many and any(loop.reductions for loop in sharing)
        count = _ROWS_IN_FEWER_REGISTERS if is_crowded else ROWS_IN_REGISTERS
        if not registers.are_many and any(len(s.results) > 1 for s in loops if s.lanes == 1):
            count //= 2  # each row has several totals, as one of complex numbers has
        for loop in sharing:
            loop.unroll = _unroll(loop, differing, registers)
            loop.masks_main_loop = registers.has_cheap_masks
    elif any(_strides_across(loop, rows.index) for loop in loops):
        count = _ROWS_IN_A_CACHE_LINE
    elif any(map(_is_recurrence, loops)) and not contains(rows.body, Runtime, CompressStore):
        count = _RECURRENCES if all(differing.isdisjoint(loop.limits) for loop in loops) else 1
    count = min(count, rows.length.value or count)
    if count <= 1:
        return None
    for loop in loops:
        _mark_partial_sums(loop)
    remarks.applied(rows.origin, f"{count} of its rows run side by side in registers")
    return jammed(rows, count)


def _unroll(vector: Loop, differing: set[Var], registers: Registers) -> int:
    """Only a plain sum of products leaves all the registers to its accumulators."""

    def vectors(depth: Loop) -> int:
        if len(depth.reductions) + len(carried(depth)) != 1:
            return 1
        steps = [s for s in walk(depth.body) if isinstance(s, Compute | Call)]
        is_product = any(total.factors for total in depth.reductions)
        is_plain = is_product and sum(s.target in differing for s in steps) == 1
        return registers.unroll if is_plain else registers.unroll // 2

    depths = [s for s in walk_usual(vector.body) if isinstance(s, Loop) and _is_innermost(s)]
    return min((vectors(s) for s in depths if differing.isdisjoint(s.limits)), default=1)


def _is_innermost(loop: Loop) -> bool:
    return not contains(loop.body, Loop)


def _shares_loads(vector: Loop, differing: set[Var]) -> bool:
    """Whether a reduction inside the vector loop loads vectors that are the same for every row."""
    inner = (s for s in every(Loop, vector.body) if is_depth(s))
    loads = (s for loop in inner for s in every(Load, loop.body))
    return any(vector.index in reads(load) and load.target not in differing for load in loads)


def _is_recurrence(loop: Loop) -> bool:
    """Whether each step waits for floating-point arithmetic of the step before."""
    is_scalar = loop.is_sequential and loop.lanes == 1 and _is_innermost(loop)
    return is_scalar and any((var.dtype or INT).is_float for var in carried(loop))


def _strides_across(loop: Loop, row: Var) -> bool:
    """Whether an innermost loop jumps through memory that is contiguous from row to row."""
    loads = [s.address for s in loop.body if isinstance(s, Load)] if _is_innermost(loop) else []
    steps = ((stride(address, loop.index, set()), stride(address, row, set())) for address in loads)
    return any(along and along.value is None and across == as_size(1) for along, across in steps)


def _mark_partial_sums(outer: Loop) -> None:
    """Short inner sums are part of the outer one's tree."""
    for inner in outer.body:
        if isinstance(inner, Loop) and (inner.stop.value or _LONG_SUM) < _LONG_SUM:
            inner.is_partial = is_sum_of_sums(outer, inner)
