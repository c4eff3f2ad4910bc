"""Takes several steps of a large stencil on a band of rows, while it is in the core's cache.

A step that reads only within `reach` rows of the row that it writes needs little of the step
before. So a band starts from a wider one and narrows with each step, in two buffers of its own.
Neighbouring bands compute their overlap twice, and no result changes by it.

    for t < n: new = build rows from state           for each group of steps, and each band:
                                                       state -> buffer -> buffer -> new
"""

from dataclasses import replace

from ...core_ir.simplify.bounds import MAX_ELEMENTS
from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.divergence import stride
from ..analysis.nests import is_map
from ..analysis.queries import Simple, contains, defined_in, every, not_simple, read_in, reads, walk
from ..builder import Builder
from ..nodes import (
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Code,
    Delay,
    Force,
    Load,
    Loop,
    Release,
    Store,
)
from ..rewriting import renamed, substituted
from ..target import Tuning

_LINE = 64
_BANDS = 32
_ROWS_FOR_A_STEP = 6  # in a band, for each row of reach: a sixth of the work is done twice
_MOST_STEPS = 16
_WIDEST_WINDOW = 16


def tile_time(loop: Loop, tuning: Tuning) -> Code:
    """It takes a loop whose one state is an array, which each step makes anew with one map."""
    plain: Code = [s for s in loop.body if isinstance(s, Simple)]
    work = [s for s in not_simple(loop.body) if not isinstance(s, Release | Assign)]
    steps = {s.value: s.target for s in loop.body if isinstance(s, Assign)}
    match work:
        case [Allocate(new, block) as array, Loop() as rows] if {*steps} == {new, block}:
            out, state, changing = Builder(), steps[new], defined_in([loop])
        case _:
            if any(array.pointer in steps for array in work if isinstance(array, Allocate)):
                remarks.missed(loop.origin, "a step does more than make one array from the last")
            return [loop]
    stores = every(Store, rows.body)
    if is_map(rows) and len(stores) == 1 and not loop.reductions and state not in read_in(plain):
        row = stride(stores[0].address, rows.index, set())
        reach = _reach(out, loop, state, stores[0])
        if row and reach and changing.isdisjoint([*row.atoms, *rows.stop.atoms, *reads(array)]):
            remarks.applied(loop.origin, "on a large array, several steps run on each band of rows")
            return [*out.code, *_in_bands(tuning, loop, plain, rows, state, row, reach)]
    remarks.missed(loop.origin, "a step does not read at fixed distances from what it writes")
    return [loop]


def _reach(out: Builder, loop: Loop, state: Var, store: Store) -> Size | None:
    """A bound on how many elements from the one that it writes a step reads its state."""
    inside, changing, reach = list(walk(loop.body)), defined_in([loop]), as_size(0)
    windows = [s for s in inside if isinstance(s, Loop) and s.reductions]
    if contains(loop.body, Force, Delay, AddressOf):
        return None
    for load in (statement for statement in inside if state in reads(statement)):
        if not isinstance(load, Load):
            return None
        distance = load.address.affine - store.address.affine
        ends = [distance]
        for window in windows:
            if window.index in distance.atoms:
                line = distance.linear_in(window.index)
                if line is None or (window.stop.value or _WIDEST_WINDOW + 1) > _WIDEST_WINDOW:
                    return None
                distance = line[1]
                edges = as_size(0), window.stop - 1
                ends = [substituted(end, {window.index: k}) for end in ends for k in edges]
        if any(not changing.isdisjoint(end.atoms) for end in ends):
            return None
        for end in ends:
            # A guarded read may be any `Int` away, but no array reaches that far.
            near = out.clamp(end, -MAX_ELEMENTS, MAX_ELEMENTS)
            reach = out.size("max", reach, out.size("abs", near))
    return reach


def _in_bands(
    tuning: Tuning,
    loop: Loop,
    plain: Code,
    rows: Loop,
    state: Var,
    row: Size,
    reach: Size,
) -> Code:
    """`row` and `reach` count elements; `margin` is the rows that a band loses in each step."""
    (store,), out = every(Store, rows.body), Builder()
    new, dtype = store.address.base, store.value.dtype or INT
    length = out.size("max", row, 1)
    least, most = (out.parts(as_size(size // dtype.bytes), length) for size in tuning.band_bytes)
    height = out.clamp(out.parts(rows.stop, _BANDS), least, most)
    margin = out.parts(reach, length)
    affordable = out.size("quot", height, out.size("max", margin * _ROWS_FOR_A_STEP, 1)) + 1
    is_large = out.compute("le", tuning.large_stencil_bytes // dtype.bytes, rows.stop * row)
    steps = out.size("min", affordable, as_size(out.compute("select", is_large, _MOST_STEPS, 1)))
    group, band = Var("group", INT), Var("band", INT)
    with out.nested() as one_band:
        count = out.size("min", steps, loop.stop - as_size(group) * steps)
        top = as_size(band) * height
        highest = out.size("max", top - margin * (count - 1), 0)
        lowest = out.size("min", top + height + margin * (count - 1), rows.stop)
        # Each element keeps its place in a cache line.
        origin = out.size("and", highest * row, -_LINE)
        room = out.parts(lowest * row - origin, _LINE) * _LINE
        memory = out.array(dtype, [out.size("min", count - 1, 2), room], "a band of a stencil")
        source, buffers = out.mutable("source", state), [Var("band", None) for _ in range(2)]
        for k, buffer in enumerate(buffers):
            out.emit(AddressOf(buffer, Address(memory, room * k - origin), dtype))
        with out.each("step", count, is_sequential=True, covers=steps) as step:
            left = count - step - 1
            is_even = out.compute("eq", out.compute("and", step, 1), 0)
            is_last = out.compute("eq", left, 0)
            target = out.compute("select", is_last, new, out.compute("select", is_even, *buffers))
            start = out.size("max", top - margin * left, 0)
            stop = out.size("min", top + height + margin * left, rows.stop)
            part = replace(rows, start=start, stop=stop, source=None, covers=height)
            out.emit(Arithmetic(loop.index, as_size(group) * steps + step), *plain)
            out.emit(renamed(part, {state: source, new: target}), Assign(source, target))
        out.emit(Release(memory))
    bands = Loop(band, as_size(0), out.parts(rows.stop, height), one_band, [], False, rows.source)
    body = [bands if s is rows else s for s in loop.body if s not in plain]
    groups = out.parts(loop.stop, steps)
    return [*out.code, replace(loop, index=group, stop=groups, body=body)]
