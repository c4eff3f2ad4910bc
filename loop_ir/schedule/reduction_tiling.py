"""Reductions down the columns of a matrix, which would otherwise touch a new page at every step.

A tall matrix is reduced in bands of rows, side by side on the threads, and then the bands' results
are reduced. A band is read a few rows at a time, from left to right, which the hardware can follow.
The bands depend on the number of rows alone.
"""

from dataclasses import replace
from functools import partial

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.divergence import stride
from ..analysis.nests import is_map
from ..analysis.queries import contains, defined_in, not_simple
from ..builder import Builder, scratch
from ..nodes import Code, Force, Function, If, Load, Loop, Release, Store
from ..rewriting import deep_copy, fresh_copy, replace_loops
from ..target import Tuning
from ..transform.strip_mine import Partials, combine_into, strip

_BANDS = 64  # or more, if they would be higher than the tuning allows
_LEAST_BAND = 32
_ROWS_AT_A_TIME = 8


def tile_reductions(function: Function, tuning: Tuning) -> Function:
    replace_loops(function.body, partial(_band, tuning.tall_columns))
    return function


def _walks_down(load: Load, columns: Loop, rows: Loop) -> bool:
    step = stride(load.address, rows.index, defined_in([columns]) - {columns.index})
    across = stride(load.address, columns.index, set())
    return bool(step and step.value is None) and across == as_size(1)


def _down_columns(columns: Loop, tall: int) -> Loop | None:
    """The one reduction in a map that walks down columns, if it depends on nothing but loads."""
    rows = next(iter(not_simple(columns.body)), None)
    if (
        not (is_map(columns) and isinstance(rows, Loop))
        or not rows.reductions
        or rows.is_sequential
    ):
        return None
    is_plain = not contains(rows.body, Store, Force, Loop)
    is_even = defined_in([columns]).isdisjoint(rows.stop.atoms)
    may_be_tall = (rows.stop.value or tall) >= tall
    walks = any(isinstance(s, Load) and _walks_down(s, columns, rows) for s in rows.body)
    return rows if is_plain and is_even and may_be_tall and walks else None


def _reduce_band(out: Builder, columns: Loop, band: Loop, partials: Partials, offset: Size) -> None:
    rows, step = partials.loop, Var("step", INT)
    with out.nested() as body:
        few = strip(out, band, as_size(step), _ROWS_AT_A_TIME)
        few = replace(few, reductions=rows.reductions, is_partial=True, is_block=True)
        is_later = out.compute("lt", 0, step)
        with out.nested() as column:
            out.emit(*columns.body[: columns.body.index(rows)], few)
            with out.when(is_later):
                combine_into(out, rows, partials.load(out, offset), rows.results)
            out.emit(*partials.store(rows.results, offset))
        out.emit(replace(columns, body=column, source=None))
    steps = out.parts(band.length, _ROWS_AT_A_TIME)
    out.emit(Loop(step, as_size(0), steps, body, [], is_sequential=True, covers=band.covers))


def _band(tall: int, columns: Loop) -> Code:
    if columns.lanes == 1:
        if columns.is_sequential:
            replace_loops(columns.body, partial(_band, tall))
        return [columns]
    rows = _down_columns(columns, tall)
    if rows is None:
        return [columns]
    remarks.applied(columns.origin, "a tall matrix is reduced in bands of rows")
    out, band, column = Builder(), Var("band", INT), as_size(columns.index)
    with out.nested() as banded:
        height = out.size("min", out.size("max", out.parts(rows.stop, _BANDS), _LEAST_BAND), tall)
        bands = out.parts(rows.stop, height)
        partials = Partials(rows, [Var("bands", None) for _ in rows.results])
        for array, result in zip(partials.arrays, rows.results, strict=True):
            out.emit(
                scratch(
                    array, result.dtype, [bands, columns.stop], "the partial results of columns"
                )
            )
        with out.nested() as body:
            own = replace(strip(out, rows, as_size(band), height), covers=height)
            _reduce_band(out, columns, own, partials, as_size(band) * columns.stop + column)
        out.emit(fresh_copy(Loop(band, as_size(0), bands, body, [], False, columns.source)))
        across = partials.combination(bands, column, columns.stop)
        out.emit(
            deep_copy(replace(columns, body=[across if s is rows else s for s in columns.body]))
        )
        out.emit(*map(Release, partials.arrays))
    is_tall = out.compute("le", tall, rows.stop)
    return [*out.code, If(is_tall, banded, [columns])]
