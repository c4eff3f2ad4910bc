"""A map that reads a matrix down its columns does so in blocks, which are turned in registers.

    for i: for j: .. a[j, i] ..          for each block: t[i, j] := a[j, i], by square tiles
                                                         for i: for j: .. t[i, j] ..

Every load is then a whole vector, and each cache line is used at once. Otherwise rows that are a
power of two apart would push each other out of the cache. Where they are, any other loop over the
columns has a band of them turned for it.
"""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from functools import partial, reduce

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.contractions import Panel
from ..analysis.divergence import stride
from ..analysis.nests import is_map, is_perfect
from ..analysis.queries import (
    PLAIN,
    changed_in,
    consists_of,
    contains,
    every,
    exposed_in,
    has_loops,
    reads,
    scanned,
    walk,
)
from ..builder import Builder
from ..nodes import Address, Code, Delay, Extent, Fail, Force, If, Invoke, Load, Loop, Store
from ..rewriting import deep_copy, substituted
from ..target import Target
from ..transform.pack import UNIT_STRIDES, Packer
from ..transform.strip_mine import of_parts, strip
from ..vectorise.plan import plan_vectors_in

_HEIGHT, _WIDTH_BYTES = 64, 512  # of a block
_BAND = 16  # columns
_SHORTEST, _LONGEST = 16, 1 << 15  # elements of a column
_MOST_LOADS = 2
_NEAR = 1 << 30
_COLLIDING_BYTES = 2048


def turned(
    rows: Loop, target: Target, extents: Mapping[Var, Extent], otherwise: Callable[[Loop], Code]
) -> Code | None:
    """Blocks interrupt the streams of other operands, which wide elements seldom make up for."""
    if not (found := _loads_across(rows, extents)):
        return None
    has_recurrence = any(inner.is_sequential and not scanned(inner) for inner in found)
    if has_recurrence or (rows.lanes > 1 and not _jumps(rows)):
        return None
    remarks.applied(rows.origin, "what it reads down columns is turned in blocks")
    columns, loads = next(iter(found.items()))
    size, sure = (loads[0].target.dtype or INT).bytes, _sure_loads(rows)
    is_nest = is_map(rows) and rows.lanes == 1 < columns.lanes and is_perfect(rows, columns)
    is_nest &= consists_of(columns.body, *PLAIN, Store) and not contains(columns.body, Fail)
    is_nest &= sure.issuperset(loads)
    others = (s for s in every(Load, columns.body) if columns.index in reads(s))
    if is_nest and (size < INT.bytes or all(load in loads for load in others)):
        return _in_blocks(rows, columns, loads)
    out, plain = Builder(), otherwise(deep_copy(rows))
    step = stride(loads[0].address, columns.index, set()) or as_size(0)
    tests = [out.compute("eq", out.size("and", step * size, _COLLIDING_BYTES - 1), 0)]
    for inner, own in () if is_nest else found.items():
        tests.append(out.compute("le", inner.stop, _LONGEST))
        for load in (load for load in own if load not in sure):
            tests += _within(out, load.address, [rows, inner], extents[load.address.base].count)
    pays = reduce(partial(out.compute, "and"), tests)
    code = _in_blocks(rows, columns, loads) if is_nest else _in_bands(rows, found, target)
    return [*out.code, If(pays, code, plain)]


def _within(out: Builder, address: Address, loops: list[Loop], count: Size) -> list[Var]:
    """Whether the corners of a rectangle lie in an array. None is far enough away to wrap."""
    first = substituted(address.affine, {loop.index: as_size(0) for loop in loops})
    steps = [stride(address, loop.index, set()) or as_size(0) for loop in loops]
    parts = [*steps, *(loop.stop for loop in loops)]
    tests = [
        out.compute("le", out.size("abs", out.size("max", x, -_NEAR - 1)), _NEAR) for x in parts
    ]
    across, down = (step * (loop.stop - 1) for step, loop in zip(steps, loops, strict=True))
    for corner in first, first + across, first + down, first + across + down:
        tests += out.compute("le", 0, corner), out.compute("lt", corner, count)
    return tests


def _sure_loads(rows: Loop) -> set[Load]:
    """Those of its inner loops that run in every step, with no check before them."""

    def opening(code: Code) -> Code:
        stops = (k for k, s in enumerate(code) if contains([s], Fail, Force, Invoke))
        return code[: next(stops, len(code)) + 1]

    loops = (s for s in opening(rows.body) if isinstance(s, Loop))
    return {s for inner in loops for s in opening(inner.body) if isinstance(s, Load)}


def _loads_across(rows: Loop, extents: Container[Var]) -> dict[Loop, list[Load]]:
    """By inner loop. Each is sure to run, or is of an array whose extent is known."""
    if rows.is_sequential or rows.start.terms or not _is_long(rows) or not has_loops(rows.body):
        return {}
    changing, found = changed_in([rows]) | exposed_in([rows]), dict[Loop, list[Load]]()
    sure = _sure_loads(rows)

    def is_across(load: Load, inner: Loop) -> bool:
        own = changing - {rows.index, inner.index}
        down, along = (stride(load.address, loop.index, own) for loop in (rows, inner))
        is_far = along is not None and (along.value is None or abs(along.value) >= _SHORTEST)
        return is_far and down in UNIT_STRIDES and load.address.base not in own

    for inner in rows.body:
        if isinstance(inner, Loop) and changing.isdisjoint(inner.limits) and _is_long(inner):
            safe = (s for s in every(Load, inner.body) if s in sure or s.address.base in extents)
            loads = [load for load in safe if is_across(load, inner)]
            if 0 < len(loads) <= _MOST_LOADS and not (inner.start.terms or has_loops(inner.body)):
                found[inner] = loads
    return {} if contains(rows.body, Delay) else found


def _is_long(loop: Loop) -> bool:
    return (loop.stop.value or loop.typical_trips) >= _SHORTEST


def _jumps(rows: Loop) -> bool:
    """Whether its lanes are far apart in some array."""
    accesses = (s for s in walk(every(Loop, rows.body)) if isinstance(s, Load | Store))
    steps = (stride(s.address, rows.index, set()) for s in accesses)
    return any(step is not None and step.value is None for step in steps)


def _in_bands(rows: Loop, found: dict[Loop, list[Load]], target: Target) -> Code:
    """Its vectors are planned anew, since its loops now read along rows."""
    out, number, column = Builder(), Var("band", INT), Var("column", INT)
    frees, packed = Code(), dict[tuple[Var, Size, Size], Address]()
    with out.nested() as body:
        band = replace(strip(out, rows, as_size(number), _BAND), is_partial=True)
        for inner, load in ((inner, load) for inner, loads in found.items() for load in loads):
            place = substituted(load.address.affine, {inner.index: as_size(column)})
            if (key := (load.address.base, place, inner.stop)) not in packed:
                copy = Load(Var("x", load.target.dtype), Address(load.address.base, place))
                side = min(_BAND, target.vector_bytes // (copy.target.dtype or INT).bytes)
                whole = Loop(column, as_size(0), inner.stop, [copy], [], False, lanes=side)
                # An odd number of vectors spreads the lines over the cache's sets.
                width = out.size("or", out.parts(inner.stop, side), 1) * side
                frees += _pack(out, band, whole, [copy], width)
                packed[key] = every(Load, whole.body)[0].address
            offset = substituted(packed[key].affine, {column: as_size(inner.index)})
            load.address = Address(packed[key].base, offset)
        for loop in every(Loop, [band]):
            loop.lanes, loop.unroll, loop.overlaps, loop.has_scalar_tail = 1, 1, False, False
        plan_vectors_in([band], target)
        out.emit(band, *frees)
    totals, count = of_parts(rows.reductions, band.results), out.parts(rows.stop, _BAND)
    return [*out.code, Loop(number, as_size(0), count, body, totals, False, rows.source)]


def _pack(out: Builder, band: Loop, columns: Loop, loads: list[Load], width: Size) -> Code:
    """Emits the turning, and gives what frees its memory."""
    values = [load.target for load in loads]
    panel = Panel(values, band, [columns], [band], {columns: [*loads]}, {*loads}, (), True)
    packer = Packer(panel, columns.start, columns.stop, width)
    frees = packer.pack(1, has_cheap_masks=False, reader=columns)
    out.emit(*packer.code)
    return frees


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
        part = replace(columns, start=left, stop=right, body=[*columns.body])
        band = replace(rows, start=top, stop=out.size("min", top + height, rows.stop))
        band.body = [part if s is columns else s for s in rows.body]
        frees = _pack(out, band, part, loads, as_size(width))
        out.emit(band, *frees)
    return out.code
