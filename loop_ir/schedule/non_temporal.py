"""Writes arrays that are far larger than the cache past it, where the machine can.

An ordinary store first reads the line that it is about to overwrite, and pushes out one that may
still be wanted. `mark_non_temporal` marks the stores before the loops are cut up for threads, and
`align_non_temporal` then finds the whole vectors in each piece.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ...lang.origin import Role
from ..analysis.divergence import stride, varying
from ..analysis.nests import aligned, is_map, is_perfect
from ..analysis.queries import defined_in, every, not_simple
from ..builder import Builder
from ..nodes import Code, If, Load, Loop, Store
from ..rewriting import deep_copy, replace_loops
from ..target import Target
from ..transform.split_range import scalar_border

_LONG_ROW = 256
_LIGHT_LOOP = 24  # statements: a heavier one does not wait for memory


def mark_non_temporal(nest: Loop, target: Target) -> Code:
    return _marked(nest, target, set()) if target.triple.startswith("x86") else [nest]


def _marked(nest: Loop, target: Target, changing: set[Var]) -> Code:
    """A part whose size is `changing` from step to step is seldom worth the code."""
    if nest.origin and nest.origin.role is Role.Apart:  # each step reads what it writes
        return [nest]
    if nest.is_sequential:
        replace_loops(nest.body, _marked, target, changing | varying(nest.body, [nest.index]))
        return [nest]
    out, inside = Builder(), defined_in([nest])
    unfit = inside | {s.address.base for s in every(Load, [nest])}

    def visit(loop: Loop, rows: Size) -> None:
        length = loop.length
        if not (is_map(loop) and (inside | changing).isdisjoint(length.atoms)):
            return
        for inner in loop.body if loop.lanes == 1 else []:
            if isinstance(inner, Loop) and is_perfect(loop, inner):
                visit(inner, rows * length)
        store = _only_store(loop)
        if store and store.address.base not in unfit and (length.value or _LONG_ROW) >= _LONG_ROW:
            least = target.tuning.non_temporal_bytes // (store.value.dtype or INT).bytes
            if ((rows * length).value or least) < least:
                return
            is_large = out.compute("le", least, rows * length)
            remarks.applied(nest.origin, "a very large result is written past the cache")
            store.streams = out.compute("and", is_large, out.compute("le", _LONG_ROW, length))

    visit(nest, as_size(1))
    return [*out.code, nest]


def _only_store(loop: Loop) -> Store | None:
    """That of a light vector loop, if it fills a register's width of memory at a time."""
    if loop.lanes == 1 or len(loop.body) > _LIGHT_LOOP:
        return None
    match not_simple(loop.body):
        case [Store(address, value) as store]:
            is_run = stride(address, loop.index, defined_in(loop.body)) == as_size(1)
            return store if is_run and loop.lanes * (value.dtype or INT).bytes >= 32 else None
    return None


def align_non_temporal(loop: Loop) -> Code:
    """The whole vectors of such a store get a loop of their own, between two scalar ones."""
    store = next((s for s in loop.body if isinstance(s, Store)), None)
    if not (store and store.streams):
        replace_loops(loop.body, align_non_temporal)
        return [loop]
    out, middle, is_large = Builder(), deep_copy(loop), store.streams
    store.streams = None
    with out.nested() as in_parts:
        low = out.size("min", aligned(out, loop, loop.start), loop.stop)
        high = low + out.size("quot", loop.stop - low, loop.lanes) * loop.lanes
        out.emit(scalar_border(out, loop, loop.start, low, loop.lanes))
        out.emit(replace(middle, start=low, stop=high, unroll=1, masks_main_loop=False))
        out.emit(scalar_border(out, loop, high, loop.stop, loop.lanes))
    return [If(is_large, in_parts, [loop])]
