"""Reductions down the columns of a matrix, which would otherwise touch a new page at every step.

A tall matrix is reduced in bands of rows, side by side on the threads, and then the bands' results
are reduced. A band is read a few rows at a time, from left to right, which the hardware can follow.
The bands depend on the number of rows alone.
"""

from collections.abc import Callable
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.divergence import stride
from ..analysis.nests import is_map
from ..analysis.queries import contains, defined_in, not_simple
from ..builder import Builder, allocate, release
from ..nodes import Address, Code, Force, Function, If, Load, Loop, Store
from ..rewriting import deep_copy, fresh_copy, replace_loops
from ..transform.strip_mine import of_parts

_TALL = 256
_BANDS = 64  # or more, if they would be higher than `_TALL`
_LEAST_BAND = 32
_ROWS_AT_A_TIME = 8


def tile_reductions(function: Function) -> Function:
    replace_loops(function.body, _band)
    return function


def band_bytes(columns: Loop, value: Callable[[Size], int]) -> Size:
    """The most scratch memory that the bands' results take, given the `value` of a size."""
    rows = _down_columns(columns) if columns.lanes > 1 else None
    if rows is None or value(rows.stop) < _TALL:
        return as_size(0)
    sizes = [result.dtype.bytes for result in rows.results if result.dtype]
    height = min(max(-(-value(rows.stop) // _BANDS), _LEAST_BAND), _TALL)
    return columns.stop * (-(-value(rows.stop) // height) * sum(sizes))


def _walks_down(load: Load, columns: Loop, rows: Loop) -> bool:
    step = stride(load.address, rows.index, defined_in([columns]) - {columns.index})
    across = stride(load.address, columns.index, set())
    return bool(step and step.value is None) and across == as_size(1)


def _down_columns(columns: Loop) -> Loop | None:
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
    may_be_tall = (rows.stop.value or _TALL) >= _TALL
    walks = any(isinstance(s, Load) and _walks_down(s, columns, rows) for s in rows.body)
    return rows if is_plain and is_even and may_be_tall and walks else None


def _reduce_band(
    out: Builder, columns: Loop, rows: Loop, top: Size, height: Size, places: dict[Var, Address]
) -> None:
    before, step = columns.body[: columns.body.index(rows)], Var("step", INT)
    bottom = out.size("min", top + height, rows.stop)
    with out.nested() as body:
        start = top + as_size(step) * _ROWS_AT_A_TIME
        stop = out.size("min", start + _ROWS_AT_A_TIME, bottom)
        is_first = out.compute("eq", step, 0)
        with out.nested() as column:
            out.emit(*before, replace(rows, start=start, stop=stop, is_partial=True, is_block=True))
            for r in rows.reductions:
                with out.when(out.compute("not", is_first)):
                    earlier = [Var("part", result.dtype) for result in r.results]
                    for part, result in zip(earlier, r.results, strict=True):
                        out.emit(Load(part, places[result]))
                    out.combine(r, r.results, earlier, r.results)
            out.emit(*(Store(place, result) for result, place in places.items()))
        out.emit(replace(columns, body=column, source=None))
    steps = out.parts(bottom - top, _ROWS_AT_A_TIME)
    out.emit(Loop(step, as_size(0), steps, body, [], is_sequential=True, covers=height))


def _band(columns: Loop) -> Code:
    if columns.lanes == 1:
        if columns.is_sequential:
            replace_loops(columns.body, _band)
        return [columns]
    rows = _down_columns(columns)
    if rows is None:
        return [columns]
    out, band, position = Builder(), Var("band", INT), columns.body.index(rows)
    before, after = columns.body[:position], columns.body[position + 1 :]
    with out.nested() as tall:
        height = out.size("min", out.size("max", out.parts(rows.stop, _BANDS), _LEAST_BAND), _TALL)
        bands = out.parts(rows.stop, height)
        places = {}
        for result in rows.results:
            memory = Var("bands", None)
            size = out.compute("product", bands, columns.stop, (result.dtype or INT).bytes)
            out.emit(allocate(memory, size, "the partial results of columns"))
            places[result] = Address(memory, as_size(band) * columns.stop + as_size(columns.index))
        with out.nested() as body:
            _reduce_band(out, columns, rows, as_size(band) * height, height, places)
        whole = Loop(band, as_size(0), bands, body, [], False, columns.source)
        out.emit(fresh_copy(whole))
        loaded = {result: Var("part", result.dtype) for result in places}
        loads: Code = [Load(loaded[result], place) for result, place in places.items()]
        across = Loop(band, as_size(0), bands, loads, of_parts(rows.reductions, loaded), False)
        out.emit(deep_copy(replace(columns, body=[*before, across, *after])))
        out.emit(*(release(place.base) for place in places.values()))
    is_tall = out.compute("le", _TALL, rows.stop)
    return [*out.code, If(is_tall, tall, [columns])]
