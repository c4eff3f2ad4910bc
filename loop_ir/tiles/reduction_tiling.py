"""Reductions down the columns of a matrix, which would otherwise touch a new page at every step.

A tall matrix is reduced in bands of rows, side by side on the threads, and then the bands' results
are reduced. A band is read a few rows at a time, from left to right, which the hardware can follow.
The grouping depends on the shape alone.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from ...lang import remarks
from ...lang.operands import Size, as_size
from ..analysis.divergence import stride
from ..analysis.nests import is_map
from ..analysis.queries import contains, defined_in, not_simple
from ..builder import Builder
from ..nodes import Code, Force, If, Load, Loop, Release, Store
from ..rewriting import deep_copy, fresh_copy, replace_loops
from ..target import Tuning
from ..transform.strip_mine import Partials, combine_into, strip

_BANDS = 64  # or more, if they would be higher than the tuning allows
_LEAST_BAND = 32
_ROWS_AT_A_TIME, _SHORT_ROWS_AT_A_TIME = 8, 32
_ELEMENTS_AT_A_TIME = 512

Along: TypeAlias = Callable[[Size, Size], Code]  # other work on the rows from a start to a stop


def _walks_down(load: Load, columns: Loop, rows: Loop) -> bool:
    step = stride(load.address, rows.index, defined_in([columns]) - {columns.index})
    across = stride(load.address, columns.index, set())
    return bool(step and step.value is None) and across == as_size(1)


def down_columns(columns: Loop, tall: int) -> Loop | None:
    """The one reduction in a map that walks down columns, if it depends on nothing but loads."""
    rows = next(iter(not_simple(columns.body)), None)
    if not (is_map(columns) and isinstance(rows, Loop) and rows.reductions) or rows.is_sequential:
        return None
    is_plain = not contains(rows.body, Store, Force, Loop)
    is_even = defined_in([columns]).isdisjoint(rows.stop.atoms)
    may_be_tall = (rows.stop.value or tall) >= tall
    walks = any(isinstance(s, Load) and _walks_down(s, columns, rows) for s in rows.body)
    return rows if is_plain and is_even and may_be_tall and walks else None


def _reduce_band(
    out: Builder, columns: Loop, band: Loop, partials: Partials, offset: Size, along: Along
) -> None:
    fitting = out.size("quot", _ELEMENTS_AT_A_TIME, out.size("max", columns.stop, 1))
    height = out.clamp(fitting, _ROWS_AT_A_TIME, _SHORT_ROWS_AT_A_TIME)
    rows, steps = partials.loop, out.parts(band.length, height)
    with out.each("step", steps, is_sequential=True, covers=band.covers) as step:
        few = strip(out, band, step, height)
        out.emit(*along(few.start, few.stop))
        few = replace(
            few,
            reductions=rows.reductions,
            is_partial=True,
            is_block=True,
            typical_trips=_ROWS_AT_A_TIME,
        )
        is_later = out.compute("lt", 0, step)
        with out.nested() as column:
            out.emit(*columns.body[: columns.body.index(rows)], few)
            with out.when(is_later):
                combine_into(out, rows, partials.load(out, offset), rows.results)
            out.emit(*partials.store(rows.results, offset))
        out.emit(replace(columns, body=column, source=None))


def tile_reductions(columns: Loop, tuning: Tuning) -> Code:
    tall = tuning.tall_columns
    if columns.lanes == 1:
        if columns.is_sequential:
            replace_loops(columns.body, tile_reductions, tuning)
        return [columns]
    rows = down_columns(columns, tall)
    if rows is None:
        return [columns]
    remarks.applied(columns.origin, "a tall matrix is reduced in bands of rows")
    out = Builder()
    is_tall = out.compute("le", tall, rows.stop)
    return [*out.code, If(is_tall, in_bands(columns, rows, tall), [columns])]


def in_bands(columns: Loop, rows: Loop, tall: int, along: Along = lambda *_: []) -> Code:
    out, column = Builder(), as_size(columns.index)
    height = out.clamp(out.parts(rows.stop, _BANDS), _LEAST_BAND, tall)
    bands, purpose = out.parts(rows.stop, height), "the partial results of columns"
    arrays = [out.array(v.dtype, [bands, columns.stop], purpose) for v in rows.results]
    partials = Partials(rows, arrays)
    with out.each("band", bands, source=columns.source, typical_trips=1) as band:
        own = replace(strip(out, rows, band, height), covers=height)
        _reduce_band(out, columns, own, partials, band * columns.stop + column, along)
    out.code[-1] = fresh_copy(out.code[-1])
    across = partials.combination(bands, column, columns.stop)
    body = [across if s is rows else s for s in columns.body]
    out.emit(deep_copy(replace(columns, body=body)), *map(Release, arrays))
    return out.code
