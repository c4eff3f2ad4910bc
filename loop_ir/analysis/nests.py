"""What kind of loop a loop is, how loops nest, and where their vectors start."""

from collections.abc import Iterable

from ...lang.dtypes import INT
from ...lang.operands import Size, as_size
from ...lang.poly import Poly
from ..builder import Builder
from ..nodes import Load, Loop, Statement, Store
from .divergence import stride
from .queries import PLAIN, calls_c, carried, consists_of, defined_in, not_simple, reads


def is_map(loop: Loop) -> bool:
    return not loop.is_sequential and not loop.reductions


def is_depth(loop: Loop) -> bool:
    """Whether it only reduces or folds numbers, as the innermost loop of a contraction does."""
    if not loop.is_sequential:
        return bool(loop.reductions)
    is_plain = consists_of(loop.body, *PLAIN)
    return is_plain and not calls_c(loop.body) and all(var.dtype for var in carried(loop))


def is_perfect(outer: Loop, inner: Loop) -> bool:
    """Whether `outer` does nothing else that would matter if it were done twice, or in parts."""
    return is_map(inner) and all(s is inner for s in not_simple(outer.body))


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
    size, first = (store.value.dtype or INT).bytes, store.address.affine - as_size(loop.index)
    if store.address.base in differing:
        return low
    element = out.size("quot", as_size(out.compute("bits", store.address.base, dtype=INT)), size)
    return low + out.size("and", as_size(0) - element - first - low, loop.lanes - 1)


def can_collapse(outer: Loop, inner: Loop, statements: Iterable[Statement]) -> bool:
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


def weight(step: Size) -> int:
    """Sizes are not known yet, but a stride with more of them is the longer."""
    return step.substitute(lambda _: Poly[str].constant(1000)).value or 0
