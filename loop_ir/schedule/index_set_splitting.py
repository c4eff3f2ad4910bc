"""Takes border guards, bounds checks and wrapped indices out of the interior of a vector loop.

A comparison of the index with something that the loop does not change has one answer on a whole
range. The loop is split where the answers change, and the interior runs with them as constants:

    for i < n: if i == 0 || i == n - 1 then a else b

    for i < 1: (as before);  for 1 <= i < n - 1: b;  for n - 1 <= i < n: (as before)

`analysis/interiors.py` finds the answers. If they change on the way, as in `roll`, the same code
runs for one segment after another.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Const, Size, as_size, spelled_out
from ..analysis.interiors import Interior, Margin, gathers, vector_interior
from ..analysis.nests import aligned, is_map
from ..analysis.queries import bodies, contains, every, has_loops, walk
from ..builder import Builder
from ..nodes import Assign, Code, Compute, Delay, DoWhile, If, Loop, Parallel, Statement, Store
from ..rewriting import deep_copy, replace_loops
from ..target import Target
from ..transform.split_range import interior_range, peeled, scalar_border, split_range
from ..transform.version import unswitched
from ..vectorise.plan import plan_vectors_in

_SHORT_STEP, _LIGHT = 16, 100  # statements
_VECTORS_TO_ALIGN = 16
_NARROW = 3  # elements of a border
_FEWEST_VECTORS, _FEWEST_GATHERS = 3, 8  # less than that is quicker than finding an interior


def split_index_sets(loop: Loop, target: Target) -> Code:
    if loop.lanes == 1:
        replace_loops(loop.body, split_index_sets, target)
        return _peel(loop)
    replace_loops(loop.body, _peel)
    if not (found := vector_interior(loop)):
        return [loop]
    for store in every(Store, loop.body):
        store.streams = None  # only the interior is long enough to write past the cache
    out = Builder()
    remarks.applied(loop.origin, "its interior runs without the tests for the borders")
    if found.only_checks and loop.reductions:
        low, high, _ = interior_range(out, found, loop.start, loop.stop)
        failing = replace(loop, lanes=1, unroll=1, is_partial=True)
        out.emit(If(out.compute("eq", high - low, loop.length), [found.loop], [failing], True))
        return out.code
    for r in loop.reductions:
        out.assign(r.results, r.firsts, is_first=True)
    if not found.turns:
        if gathers(loop) and any(s.length.value is None for s in every(Loop, loop.body)):
            _with_vectors_inside(out, loop, found, target)
        elif is_map(loop) and _is_light(loop) and _has_narrow_borders(loop, found):
            _with_scalar_borders(out, loop, found)
        else:
            _segment(out, loop, found, loop.start)
        return out.code
    position = out.mutable("position", out.atom(loop.start))
    with out.nested() as segment:
        end = _segment(out, loop, found, as_size(position))
        again = out.compute("lt", end, loop.stop)
        out.emit(Assign(position, out.atom(end)))
    return [*out.code, DoWhile(segment, again)]


def _with_vectors_inside(out: Builder, loop: Loop, found: Interior, target: Target) -> None:
    """Near the ends, windows differ in length and may be long. There each runs in vectors itself.

    That groups a sum differently, so the interior's limits depend on no thread and no address.
    """
    low, high, _ = interior_range(out, found, loop.start, loop.stop)
    ends = replace(loop, lanes=1, unroll=1)
    plan_vectors_in(ends.body, target)
    split_range(out, ends, replace(found.loop, start=low, stop=high))


def _is_light(loop: Loop) -> bool:
    return len(list(walk(loop.body))) <= _LIGHT


def _has_narrow_borders(loop: Loop, found: Interior) -> bool:
    """Another array's size is taken for this loop's length, unless a mistake would cost gathers."""

    def width(margin: Margin) -> int | None:
        if margin.slope >= 0:
            return (margin.base * -margin.slope).value if margin.slope else 0
        others = margin.base.atoms - spelled_out(found.length).atoms
        sizes = [as_size(var) for var in others if var.is_natural and not gathers(loop)]
        gaps = (spelled_out(n * -margin.slope - 1 - margin.base) for n in [found.length, *sizes])
        return next((gap.value for gap in gaps if gap.value is not None), None)

    widths = map(width, found.margins)
    return not has_loops(loop.body) and all(k is not None and k <= _NARROW for k in widths)


def _with_scalar_borders(out: Builder, loop: Loop, found: Interior) -> None:
    """A row of a stencil. Its few elements at each end cost less one by one than under a mask."""
    widest = _NARROW + loop.lanes
    low, high, _ = interior_range(out, found, loop.start, loop.stop)
    is_narrow = out.compute("le", out.size("max", low - loop.start, loop.stop - high), _NARROW)
    with out.nested() as in_parts:
        low = _aligned_if_long(out, loop, low, high, _VECTORS_TO_ALIGN * loop.lanes)
        out.emit(scalar_border(out, loop, loop.start, low, widest))
        out.emit(*unswitched(replace(found.loop, start=low, stop=high)))
        out.emit(scalar_border(out, loop, high, loop.stop, widest))
    whole = replace(loop, unroll=1, masks_main_loop=True, lanes=1 if gathers(loop) else loop.lanes)
    out.emit(If(is_narrow, in_parts, [whole], mostly_holds=True))


def _aligned_if_long(out: Builder, loop: Loop, low: Size, high: Size, vectors: int) -> Size:
    is_long = out.compute("le", vectors * loop.lanes, high - low)
    return as_size(out.compute("select", is_long, aligned(out, loop, low), low))


def _segment(out: Builder, loop: Loop, found: Interior, start: Size) -> Size:
    """Gives where it stops."""
    limits = [out.mutable("limit", out.atom(x)) for x in (start, start, loop.stop)]
    shortest = _FEWEST_GATHERS if gathers(loop) else _FEWEST_VECTORS * loop.lanes
    with out.when(out.compute("le", shortest, loop.stop - start)):
        low, high, end = interior_range(out, found, start, loop.stop)
        # A sum's grouping may not depend on an address, and narrow lanes make a long border.
        if is_map(loop) and not (found.turns or loop.overlaps):
            low = _aligned_if_long(out, loop, low, high, _VECTORS_TO_ALIGN)
        out.assign(limits, [out.atom(x) for x in (low, high, end)])
    low, high, end = (as_size(out.mutable("limit", x)) for x in limits)
    ends = replace(loop, start=start, stop=end, unroll=1, masks_main_loop=True)
    split_range(out, ends, replace(found.loop, start=low, stop=high))
    if _is_light(found.loop):  # such as a test for the first row
        replace_loops(out.code[-1:], lambda s: unswitched(s) if s.body is found.loop.body else [s])
    if gathers(loop):
        replace_loops(bodies(out.code[-1])[0], _scalar_if_short, ends.body)
    return end


def _scalar_if_short(loop: Loop, body: Code) -> Code:
    """A gather costs as much for one lane as for all."""
    if loop.body is not body:
        return [loop]
    out, scalar = Builder(), replace(deep_copy(loop), lanes=1, is_partial=True)
    scalar.stop = out.size("min", loop.stop, loop.start + 2 * loop.lanes)
    out.emit(If(out.compute("eq", scalar.stop, loop.stop), [scalar], [loop]))
    return out.code


def _peel(loop: Loop) -> Code:
    """Peels the first step of a short sequential loop, if the others would each test for it."""

    def is_test(statement: Statement) -> bool:
        match statement:
            case Compute(_, "eq", (index, Const(0))):
                return index is loop.index
        return False

    inside = list(walk(loop.body))
    is_flat = not contains(loop.body, Loop, DoWhile, Delay, Parallel)
    is_plain = is_flat and (loop.is_jammed or len(inside) <= _SHORT_STEP) and not loop.reductions
    if not (loop.is_sequential and is_plain and not loop.start.terms and any(map(is_test, inside))):
        return [loop]
    out = Builder()
    for test in filter(is_test, every(Compute, peeled(out, loop).body)):
        test.operation, test.operands = "or", (Const(False, BOOL),) * 2
    return out.code
