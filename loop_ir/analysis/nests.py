"""What kind of loop a loop is, how two nest or become one, and where its vectors start."""

from collections.abc import Iterable
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, as_size
from ...lang.origin import Role
from ...lang.poly import Poly
from ...tensor_ir.nodes import Each
from ..builder import Builder
from ..nodes import Code, Load, Loop, Statement, Store
from .divergence import stride
from .queries import defined_in, not_simple, reads, walk


def is_map(loop: Loop) -> bool:
    return not loop.is_sequential and not loop.reductions


def scans_in(loop: Loop) -> int:
    """How many `scan`s were fused into it. Unlike a fold's, their steps may be regrouped."""
    origins = loop.source.origins if isinstance(loop.source, Each) else []
    return sum(origin.role is Role.Scan for origin in origins)


def is_perfect(outer: Loop, inner: Loop) -> bool:
    """Whether `outer` does nothing else that would matter if it were done twice, or in parts."""
    return is_map(inner) and all(s is inner for s in not_simple(outer.body))


def can_join(outer: Loop, inner: Loop, statements: Iterable[Statement]) -> bool:
    """Whether the two indices appear only in addresses, and there as the digits of one index."""
    for statement in statements:
        if {outer.index, inner.index}.isdisjoint(reads(statement)):
            continue
        if not isinstance(statement, Load | Store):
            return False
        across, along = (stride(statement.address, loop.index, set()) for loop in (outer, inner))
        if isinstance(statement, Store) and statement.value in (outer.index, inner.index):
            return False
        if along is None or outer.index in along.atoms or across != along * inner.stop:
            return False
    return True


def joined(outer: Loop, inner: Loop, code: Code) -> Loop:
    """`inner`, over both loops' iterations. The addresses in `code` lose the outer index."""
    for access in walk(code):
        if isinstance(access, Load | Store) and isinstance(access.address.offset, Poly):
            line = access.address.offset.linear_in(outer.index)
            if line:
                access.address = replace(access.address, offset=line[1])
    return replace(inner, stop=outer.stop * inner.stop)


def is_sum_of_sums(outer: Loop, inner: Loop) -> bool:
    totals = [r.values for r in outer.reductions if r.is_sum and outer.lanes == inner.lanes == 1]
    sums = [r.is_sum and r.results in totals for r in inner.reductions]
    return bool(sums) and all(sums)


def aligned(out: Builder, loop: Loop, low: Size) -> Size:
    """The first index from `low` whose store starts a vector in memory."""
    store = next((s for s in loop.body if isinstance(s, Store)), None)
    differing = defined_in(loop.body)
    if not store or stride(store.address, loop.index, differing) != as_size(1):
        return low
    assert isinstance(store.address.offset, Poly)
    size, first = (store.value.dtype or INT).bytes, store.address.offset - as_size(loop.index)
    if store.address.base in differing:
        return low
    element = out.size("quot", as_size(out.compute("bits", store.address.base, dtype=INT)), size)
    return low + out.size("and", as_size(0) - element - first - low, loop.lanes - 1)
