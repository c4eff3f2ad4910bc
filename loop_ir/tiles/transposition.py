"""A map that reads a matrix down its columns does so in blocks, which are turned in registers.

    for i: for j: .. a[j, i] ..          for each block: t[i, j] := a[j, i], by square tiles
                                                         for i: for j: .. t[i, j] ..

Every load is then a whole vector, and each cache line is used at once. Otherwise rows that are a
power of two apart would push each other out of the cache.
"""

from collections.abc import Callable
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import as_size
from ..analysis.contractions import Panel
from ..analysis.divergence import stride
from ..analysis.nests import is_map, is_perfect
from ..analysis.queries import (
    PLAIN,
    consists_of,
    contains,
    defined_in,
    every,
    exposed_in,
    not_simple,
    reads,
)
from ..builder import Builder
from ..nodes import Code, Fail, If, Load, Loop, Store
from ..rewriting import deep_copy
from ..transform.pack import UNIT_STRIDES, Packer

_HEIGHT, _WIDTH_BYTES = 64, 512  # of a block
_MOST_LOADS = 2
_COLLIDING_BYTES = 2048


def turned(rows: Loop, otherwise: Callable[[Loop], Code]) -> Code | None:
    """Blocks interrupt the streams of other operands, which wide elements seldom make up for."""
    match not_simple(rows.body):
        case [Loop() as columns] if loads := _loads_across(rows, columns):
            remarks.applied(rows.origin, "what it reads down columns is turned in blocks")
            size = (loads[0].target.dtype or INT).bytes
            others = (s for s in every(Load, columns.body) if columns.index in reads(s))
            if size < INT.bytes or all(load in loads for load in others):
                return _in_blocks(rows, columns, loads)
            out, plain = Builder(), otherwise(deep_copy(rows))
            step = stride(loads[0].address, columns.index, set()) or as_size(0)
            collides = out.compute("eq", out.size("and", step * size, _COLLIDING_BYTES - 1), 0)
            return [*out.code, If(collides, _in_blocks(rows, columns, loads), plain)]
    return None


def _loads_across(rows: Loop, columns: Loop) -> list[Load]:
    is_nest = is_map(rows) and rows.lanes == 1 < columns.lanes and is_perfect(rows, columns)
    if not is_nest or rows.start.terms or columns.start.terms:
        return []
    own, written = defined_in(rows.body) - {columns.index}, exposed_in([rows])
    is_plain = consists_of(columns.body, *PLAIN, Store) and not contains(columns.body, Fail)
    is_large = all((loop.stop.value or columns.lanes) >= columns.lanes for loop in (rows, columns))
    if not (is_plain and is_large and defined_in([rows]).isdisjoint(columns.limits)):
        return []

    def is_across(load: Load) -> bool:
        down, along = (stride(load.address, loop.index, own) for loop in (rows, columns))
        is_far = along is not None and (along.value is None or abs(along.value) >= columns.lanes)
        return is_far and down in UNIT_STRIDES and load.address.base not in own | written

    loads = [s for s in columns.body if isinstance(s, Load) and is_across(s)]
    return loads if len(loads) <= _MOST_LOADS else []


def _in_blocks(rows: Loop, columns: Loop, loads: list[Load]) -> Code:
    out, values = Builder(), [load.target for load in loads]
    size = max(4, *((value.dtype or INT).bytes for value in values))
    height, width = _HEIGHT, _WIDTH_BYTES // size
    for load in loads:  # the next block goes on along the same rows
        load.prefetch = height * (load.target.dtype or INT).bytes
    bands = out.parts(rows.stop, height)
    with out.each("block", bands * out.parts(columns.stop, width), source=rows.source) as block:
        top, left = out.size("rem", block, bands) * height, out.size("quot", block, bands) * width
        right = out.size("min", left + width, columns.stop)
        strip = replace(columns, start=left, stop=right, body=[*columns.body])
        band = replace(rows, start=top, stop=out.size("min", top + height, rows.stop))
        band.body = [strip if s is columns else s for s in rows.body]
        panel = Panel(values, band, [strip], [band], {strip: [*loads]}, {*loads}, (), True)
        packer = Packer(panel, left, right, as_size(width))
        frees = packer.pack(1, has_cheap_masks=False, reader=strip)
        out.emit(*packer.code, band, *frees)
    return out.code
