"""Cuts a deep contraction into slabs of its depth, between which a block's totals wait in memory.

A small result has too few blocks for the threads, as `matmul (transpose x) x` has for a tall `x`.
Its slabs are then blocks of their own, and a last pass combines their totals. That depends on the
sizes alone, so the threads change no result.

So it is with a few rows and a large operand, which then is nearly all that there is to do. Thin
slabs, each taken from left to right, read it in the order of its memory, unless it is transposed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...lang.operands import Size, Var, as_size
from ..analysis.contractions import Panel
from ..builder import Builder
from ..nodes import Code, If, Loop, Release
from ..rewriting import fresh_copy
from ..transform.pack import contiguous_depth
from ..transform.strip_mine import Partials, combine_into

_MOST_SLABS = 64  # their totals are added in order, so more would cost accuracy
_SMALL_RESULT = 1 << 12  # elements
_SHARED_SLABS = 4  # at least
_FEW_ROWS = 32
_STREAMED_COLUMNS = 512
_DEPTH_FOR_A_ROW, _THINNEST = 8, 32


class Slabs:
    """The slabs are dealt into `shares`: all in one, or else one in each."""

    def __init__(self, out: Builder, rows: Loop, panel: Panel, deepest: int) -> None:
        (columns,), (depth,) = panel.columns, panel.depth
        self.rows, self.columns, self.depth = rows, columns, depth
        whole, cells = depth.stop, rows.stop * columns.stop
        is_large = out.compute("le", deepest * _STREAMED_COLUMNS, whole * columns.stop)
        few_rows = 0 if contiguous_depth(panel) else _FEW_ROWS
        is_streamed = out.compute("and", is_large, out.compute("le", rows.stop, few_rows))
        thin = out.size("min", out.size("max", rows.stop * _DEPTH_FOR_A_ROW, _THINNEST), deepest)
        wanted = out.parts(whole, as_size(out.compute("select", is_streamed, thin, deepest)))
        self.thickness = out.parts(whole, out.clamp(wanted, 1, _MOST_SLABS))
        self.count = out.size(
            "max", out.parts(whole, self.thickness), 1
        )  # none starts past the end
        is_small = out.compute("or", is_streamed, out.compute("le", cells, _SMALL_RESULT))
        self.is_shared = out.compute("and", is_small, out.compute("le", _SHARED_SLABS, self.count))
        self.shares = as_size(out.compute("select", self.is_shared, self.count, 1))
        room = as_size(out.compute("select", self.is_shared, self.count * cells, 0))
        self.totals = [out.array(v.dtype, [room], "the slabs of a product") for v in depth.results]
        self.cells, self.cell = cells, as_size(rows.index) * columns.stop + as_size(columns.index)

        across = Partials(depth, self.totals).combination(self.count, self.cell, cells)
        body = [across if s is depth else s for s in columns.body]
        few = replace(columns, body=body, unroll=1, masks_main_loop=True, source=None)
        nest = replace(
            rows, body=[few if s is columns else s for s in rows.body], is_sequential=True
        )
        across.is_partial = True
        last = fresh_copy(replace(nest, source=None, typical_trips=1))
        self.last_pass: Code = [If(self.is_shared, [last]), *map(Release, self.totals)]

    @contextmanager
    def each(self, out: Builder, share: Size, left: Size, width: int) -> Iterator[list[Var]]:
        """The loop over one block's slabs. It gives the memory in which the totals wait."""
        rows, columns, depth, whole = self.rows, self.columns, self.depth, self.depth.stop
        count = as_size(out.compute("select", self.is_shared, 1, self.count))
        lines = as_size(out.compute("select", out.compute("eq", count, 1), 0, rows.length))
        waiting = [out.array(v.dtype, [lines, width], "a block of a matrix") for v in depth.results]
        memory = [
            out.compute("select", self.is_shared, *two)
            for two in zip(self.totals, waiting, strict=True)
        ]
        pitch = as_size(out.compute("select", self.is_shared, columns.stop, width))
        corner = as_size(
            out.compute("select", self.is_shared, share * self.cells, rows.start * -width - left)
        )
        offset = corner + as_size(rows.index) * pitch + as_size(columns.index)
        partials, position = Partials(depth, memory), columns.body.index(depth) + 1
        with out.each("slab", count, is_sequential=True, typical_trips=1) as slab:
            depth.start, depth.covers = (share + slab) * self.thickness, self.thickness
            depth.stop = out.size("min", depth.start + self.thickness, whole)
            is_later, is_last = out.compute("lt", 0, slab), out.compute("eq", slab, self.count - 1)
            with out.nested() as rest:
                with out.when(is_later):
                    combine_into(out, depth, partials.load(out, offset), depth.results)
                out.emit(
                    If(is_last, columns.body[position:], partials.store(depth.results, offset))
                )
            columns.body[position:] = rest
            yield memory
        out.emit(*map(Release, waiting))
