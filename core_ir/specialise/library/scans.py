"""`scan` and `scatterWith`, whose operators the user declares to be associative.

Each becomes a `Scan` or a `Histogram` that holds the operator. Where that cannot be, the library's
own fold runs in order: if a scan's rows may change shape, or a bin's elements depend on each other.
"""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from ....lang.origin import Role
from ...nodes import (
    Histogram,
    Monoid,
    Node,
    Nodes,
    Param,
    Scan,
    bare,
    constant,
    effects_of,
    reachable,
)
from ...rewrite import element_at
from ...simplify import arrays, build, counting
from ...simplify.monoids import bare_shape, monoid_of, on_elements, with_unit
from ..base import combinators
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.shaping import has_repeated
from ..base.values import Value, apply, fields, leaves, length, refill, scalar

builtin = Table()

_SMALL_ARRAY = 16  # elements, which then stay in registers
_MISFIT = (
    "ShapeMismatch: the operator gives an axis of length {}, where the elements have one of {}"
    " | `scanl1` allows a result of another shape"
)


def _applied(site: CallSite, operator: Value, like: Value, *sides: Sequence[Node]) -> Nodes | None:
    """The operator's result on two values like `like`, unless a part of it has no shape."""
    both = site.evaluator.in_loop(lambda: apply(operator, *[refill(like, side) for side in sides]))
    return None if has_repeated(both) else leaves(both, site.span)


def _variables(likes: Sequence[Node]) -> tuple[Param, ...]:
    return tuple(Param(like.dtype, tuple(arrays.shape(like))) for like in likes)


def running(
    site: CallSite,
    i: Param,
    values: Nodes,
    monoid: Monoid,
    blanks: Nodes = (),
    outputs: Callable[[Nodes], Nodes] = lambda totals: totals,
) -> Nodes:
    """Arrays of the `outputs` of each running total. Without units, `blanks` give the shapes."""
    assert i.bound
    count = len(values)
    if not monoid.units:
        monoid, values = with_unit(monoid, blanks), (build.TRUE, *values)
    state, totals = _variables(monoid.units), _variables(monoid.units)
    head = i.bound, i, state, monoid.units, totals
    loop = Scan(*head, outputs(totals[-count:]), site.origin(), monoid=monoid, values=values)
    return arrays.results(loop)[len(state) :]


@builtin("scan")
def _scan(site: CallSite, operator: Value, xs: Value, in_order: Value) -> Value:
    if has_repeated(xs):
        return apply(in_order, xs)
    columns = leaves(xs, site.span)
    if not all(arrays.known_size(x, axis) for x in columns for axis in range(1, x.rank)):
        return apply(in_order, xs)
    size = length(combinators.visited(site, xs), site.span)
    blanks = leaves(combinators.blank_row(site, xs), site.span)
    lefts, rights = _variables(blanks), _variables(blanks)
    if not (combined := _applied(site, operator, xs, lefts, rights)):
        return apply(in_order, xs)
    shapes = [*map(bare_shape, combined)]
    if any(shapes) and (small := _scan_of_small_arrays(site, operator, xs, size, shapes)):
        return refill(xs, small)
    if shapes != [*map(bare_shape, blanks)]:
        return apply(in_order, xs)
    i = arrays.loop_index(size)
    values = tuple(arrays.index(column, i) for column in columns)
    return refill(xs, running(site, i, values, monoid_of(lefts, rights, combined), blanks))


def _scan_of_small_arrays(
    site: CallSite, operator: Value, xs: Value, count: Node, shapes: Sequence[Nodes]
) -> Nodes | None:
    """A scan of their elements, if the operator gives constant `shapes` and needs no memory."""
    sizes = [[int(constant(size) or 0) for size in shape] for shape in shapes]
    if not all(map(all, sizes)) or sum(map(prod, sizes)) > _SMALL_ARRAY:
        return None
    origin, columns, failure = (
        site.origin(Role.Partial),
        leaves(xs, site.span),
        site.failure(_MISFIT),
    )
    for column, shape in zip(columns, shapes, strict=True):
        for given, size in zip(arrays.shape(column)[1:], shape, strict=True):
            fits = build.select(
                build.positive(bare(count)), build.op("eq", given, size), build.TRUE
            )
            count = build.after([build.check(fits, failure, size, given)], count)
    i = arrays.loop_index(count)

    def elements(rows: Sequence[Node]) -> Nodes:
        places = (product(*[map(build.const, range(n)) for n in own]) for own in sizes)
        pairs = zip(rows, places, strict=True)
        return tuple(element_at(row, place, i) for row, own in pairs for place in own)

    def rows(scalars: Sequence[Node]) -> Nodes:
        supply = iter(scalars)

        def row(shape: Sequence[int]) -> Node:
            if not shape:
                return next(supply)
            return arrays.stack([row(shape[1:]) for _ in range(shape[0])], origin)

        return tuple(map(row, sizes))

    values = elements([arrays.index(column, i) for column in columns])
    lefts, rights = _variables(values), _variables(values)
    both = _applied(site, operator, xs, rows(lefts), rows(rights))
    if not both or [*map(bare_shape, both)] != shapes:
        return None
    combined = elements(both)
    if any(n.rank and not n.free.isdisjoint(lefts + rights) for n in reachable(combined)):
        return None
    blanks = tuple(arrays.empty(value.dtype, 0) for value in values)
    return running(site, i, values, monoid_of(lefts, rights, combined), blanks, rows)


@builtin("histogram", 5)
def _histogram(
    site: CallSite, operator: Value, bins: Value, size: Value, item: Value, in_order: Value
) -> Value:
    count = scalar(size, site.span)
    i = arrays.loop_index(build.after(counting.walkable(count, site.span), count))
    key, row = fields(site.evaluator.in_loop(lambda: apply(item, i)), site.span)
    if has_repeated(bins) or has_repeated(row):
        return apply(in_order, bins)
    firsts, values = leaves(bins, site.span), leaves(row, site.span)
    lefts = tuple(Param(first.dtype, tuple(arrays.shape(first)[1:])) for first in firsts)
    rights = _variables(values)
    combined = _applied(site, operator, bins, lefts, rights)
    monoid = combined and on_elements(Monoid((), lefts, rights, combined, commutes=False))
    if not (combined and monoid):
        return apply(in_order, bins)
    checks = [
        c for sides in zip(lefts, rights, combined, strict=True) for c in _checks(site, *sides)
    ]
    is_closed = all(
        check.free <= i.free.union(*[v.free for v in values + firsts]) for check in checks
    )
    if not is_closed or any(i in node.free for node in monoid.combined):
        return apply(in_order, bins)
    assert i.bound
    place = (build.after(checks, scalar(key, site.span)),)
    loop = Histogram(i.bound, i, build.TRUE, place, values, firsts, monoid, site.origin())
    return refill(bins, arrays.results(loop))


def _checks(site: CallSite, left: Param, right: Param, both: Node) -> list[Node]:
    """Those that the operator makes of the shapes of two rows; and that they are all one shape."""
    checks: list[Node] = []
    matters: Node = build.TRUE
    sizes: list[Node] = []
    for size in arrays.shape(left):
        sizes.append(own := arrays.size(both))
        checks.append(build.select(matters, build.after(effects_of(own), build.TRUE), build.TRUE))
        both = element_at(both, [arrays.loop_index(size)])
        matters = build.both(matters, build.positive(size))
    others = [*map(bare, sizes)], arrays.shape(right)
    shape, origin = arrays.shape(left), site.origin()
    return checks + [c for other in others for c in arrays.same_shape(shape, other, origin)]
