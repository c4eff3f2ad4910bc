"""Loops and updates on single entries, which are written out for a matrix of a small, known size.

So the library has one text for an algorithm. On such a matrix it becomes plain arithmetic, and on
any other it is loops that update in place. A short list's `rounds` are written out too.
"""

from functools import partial, reduce

from ....lang.dtypes import BOOL
from ....lang.origin import Origin
from ...nodes import Node, constant, effects_of
from ...simplify import arrays, build
from ..base import combinators
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.values import (
    Product,
    Value,
    apply,
    array_of,
    element,
    guard,
    leaves,
    length,
    refill,
    scalar,
)

builtin = Table()

_FEW = 4
_SHORT = 25  # elements of a list, as in a window of 5 by 5


def _few(size: Node) -> int | None:
    known = constant(size)
    return int(known) if known is not None and 0 <= known <= _FEW else None


def _is_small(array: Node) -> bool:
    sizes = (arrays.known_size(array, axis) for axis in range(array.rank))
    return all(size and _few(size) for size in sizes)


def _indices(size: Node) -> list[Node]:
    """Each carries the checks on the size, which are what makes a load at it safe."""
    return [build.after(effects_of(size), build.const(k)) for k in range(_few(size) or 0)]


def _parts(array: Node) -> list[Node]:
    count = _few(arrays.size(array)) or 0
    return [arrays.index(array, build.const(k)) for k in range(count)]


def _stacked(items: list[Value], site: CallSite) -> Value:
    columns = zip(*(leaves(item, site.span) for item in items), strict=True)
    return array_of(items[0], [arrays.stack(column, site.origin()) for column in columns])


@builtin("isFew", 1)
def _is_few(site: CallSite, size: Value) -> Value:
    return build.const(bool(_few(scalar(size, site.span))), BOOL)


@builtin("stepwise", 3)
def _stepwise(site: CallSite, size: Value, first: Value, step: Value) -> Value:
    count = scalar(size, site.span)
    if _few(count) is None or not all(map(_is_small, leaves(first, site.span))):
        return combinators.steps(site, count, first, lambda i, s: [apply(step, i, s)]).fields[0]
    return guard([count], reduce(lambda state, i: apply(step, i, state), _indices(count), first))


@builtin("spread", 1)
def _spread(site: CallSite, state: Value) -> Value:
    """The state of a loop, with single numbers in the place of its small arrays."""

    def numbers(node: Node) -> list[Node]:
        is_whole = not node.rank or not _is_small(node)
        return [node] if is_whole else [x for part in _parts(node) for x in numbers(part)]

    return Product(tuple(x for leaf in leaves(state, site.span) for x in numbers(leaf)))


@builtin("gathered", 2)
def _gathered(site: CallSite, like: Value, state: Value) -> Value:
    supply = iter(leaves(state, site.span))

    def whole(node: Node) -> Node:
        if not node.rank or not _is_small(node):
            return next(supply)
        return arrays.stack([whole(part) for part in _parts(node)], site.origin())

    return refill(like, map(whole, leaves(like, site.span)))


@builtin("matrix", 3)
def _matrix(site: CallSite, height: Value, width: Value, item: Value) -> Value:
    rows, columns = scalar(height, site.span), scalar(width, site.span)
    if _few(rows) and _few(columns):
        items = [[apply(item, i, j) for j in _indices(columns)] for i in _indices(rows)]
        return _stacked([_stacked(row, site) for row in items], site)
    return combinators.generate(
        site, rows, lambda i: combinators.generate(site, columns, partial(apply, item, i))
    )


@builtin("entry", 3)
def _entry(site: CallSite, matrix: Value, i: Value, j: Value) -> Value:
    row, column = scalar(i, site.span), scalar(j, site.span)

    def read(array: Node) -> Node:
        if constant(row) is None and _is_small(array):
            items = [arrays.index(part, column) for part in _parts(array)]
            return arrays.index(arrays.stack(items, site.origin()), row)
        return arrays.index(arrays.index(array, row), column)

    like = element(element(matrix, row, site.span), column, site.span)
    return refill(like, map(read, leaves(matrix, site.span)))


@builtin("withEntry", 4)
def _with_entry(site: CallSite, i: Value, j: Value, new: Value, matrix: Value) -> Value:
    place = scalar(i, site.span), scalar(j, site.span)
    pairs = zip(leaves(matrix, site.span), leaves(new, site.span), strict=True)
    return refill(matrix, [_updated(array, place, x, site.origin()) for array, x in pairs])


def _updated(array: Node, place: tuple[Node, ...], new: Node, origin: Origin) -> Node:
    if not _is_small(array):
        return arrays.update(array, place, new, origin)

    def part(old: Node, rest: tuple[Node, ...], is_hit: Node) -> Node:
        if constant(is_hit) == 0:
            return old
        if not rest:
            return build.select(is_hit, new, old)
        hits = (build.op("eq", rest[0], build.const(k)) for k in range(_FEW))
        pairs = zip(_parts(old), hits, strict=False)
        return arrays.stack(
            [part(x, rest[1:], build.both(is_hit, hit)) for x, hit in pairs], origin
        )

    return part(array, place, build.TRUE)


@builtin("isShort", 1)
def _is_short(site: CallSite, xs: Value) -> Value:
    parts = leaves(xs, site.span)
    known = constant(arrays.size(parts[0])) if parts and parts[0].rank == 1 else None
    return build.const(0 < (known or 0) <= _SHORT and all(x.rank == 1 for x in parts), BOOL)


@builtin("rounds", 2)
def _rounds(site: CallSite, step: Value, xs: Value) -> Value:
    size = length(xs, site.span)
    places = [build.const(k) for k in range(int(constant(size) or 0))]
    items = [element(xs, build.after(effects_of(size), k), site.span) for k in places]
    for number in places:
        before = _stacked(items, site)
        items = [apply(step, number, before, k) for k in places]
    return guard(effects_of(size), _stacked(items, site))
