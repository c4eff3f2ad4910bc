"""The built-in functions of `Arr.Rank` and `Arr.Axes`, which work on arrays of any rank."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from ....frontend import types
from ....lang.diagnostics import compile_error
from ....lang.dtypes import INT
from ...nodes import Node, Nodes, constant
from ...simplify import arrays, build, rectangles
from ..base import combinators
from ..base.boundary import unwrap
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.shaping import settle
from ..base.values import (
    Product,
    Value,
    apply,
    element,
    guard,
    leaves,
    length,
    refill,
    scalar,
    strict,
)
from .array_literals import literal

builtin = Table()

_MISFIT = "ShapeMismatch: the block has an axis of length {}, where the slice has one of {}"


def entries(site: CallSite, vector: Value) -> list[Node]:
    """The items of a shape or an index."""
    count = constant(length(vector, site.span))
    if count is None:
        message = f"`{site.mention.name}` needs a list literal here, because its length is a rank"
        raise compile_error("TypeMismatch", message, site.span)
    return [arrays.index(scalar(vector, site.span), build.const(k)) for k in range(int(count))]


def _vector(site: CallSite, items: Sequence[Value]) -> Value:
    return literal(site, items, types.Scalar(INT))


def _sizes(site: CallSite, array: Value, rank: int) -> list[Node]:
    return [size_of(site, array, axis) for axis in range(rank)]


def size_of(site: CallSite, array: Value, axis: int) -> Node:
    return rectangles.checked_size(leaves(array, site.span)[0], axis, site.origin())


def _tabulate(site: CallSite, sizes: Sequence[Node], item: Callable[[list[Node]], Value]) -> Value:
    def from_axis(index: list[Node]) -> Value:
        if len(index) == len(sizes):
            return item(index)
        return combinators.generate(site, sizes[len(index)], lambda i: from_axis([*index, i]))

    return from_axis([])


def _element_at(site: CallSite, array: Value, index: Sequence[Node]) -> Value:
    return reduce(lambda part, i: element(part, i, site.span), index, array)


def _permuted(site: CallSite, array: Value, order: Sequence[int]) -> Value:
    if list(order) == sorted(order):
        return array
    sizes = _sizes(site, array, len(order))

    def source(index: list[Node]) -> Value:
        return _element_at(site, array, [index[order.index(axis)] for axis in range(len(order))])

    return _tabulate(site, [sizes[axis] for axis in order], source)


def _axis(site: CallSite, axis: Value, rank: int) -> int:
    known = constant(scalar(axis, site.span))
    if known is None:
        message = f"the axis of `{site.mention.name}` must be a constant"
        raise compile_error("InvalidAxis", message, site.span)
    if not -rank <= known < rank:
        message = f"an array of rank {rank} has no axis {known}"
        hint = f"its axes are 0 to {rank - 1}, or -1 to -{rank} from the end" if rank else None
        raise compile_error("InvalidAxis", message, site.span, hint)
    return int(known) % rank


def _rank(site: CallSite) -> int:
    """The rank of the last argument."""
    return unwrap(site.arguments[-1])[0]


# The built-in functions


@builtin("sizesOf")
def _sizes_of(site: CallSite, array: Value) -> Value:
    return _vector(site, _sizes(site, array, _rank(site)))


@builtin("elementAt", 2)
def _element_at_vector(site: CallSite, array: Value, index: Value) -> Value:
    return _element_at(site, array, entries(site, index))


@builtin("axisOf")
def _axis_of(site: CallSite, axis: Value, _: Value) -> Value:
    return build.const(_axis(site, axis, _rank(site)))


@builtin("permute")
def _permute(site: CallSite, permutation: Value, array: Value) -> Value:
    order = [_axis(site, axis, _rank(site)) for axis in entries(site, permutation)]
    if sorted(order) != list(range(_rank(site))):
        message = f"{order} does not name each axis of an array of rank {_rank(site)} once"
        raise compile_error("InvalidAxis", message, site.span)
    return _permuted(site, array, order)


@builtin("moveAxis")
def _move_axis(site: CallSite, source: Value, target: Value, array: Value) -> Value:
    order = list(range(_rank(site)))
    order.insert(_axis(site, target, len(order)), order.pop(_axis(site, source, len(order))))
    return _permuted(site, array, order)


@builtin("foldAxes", 3)
def _fold_axes(site: CallSite, step: Value, state: Value, vector: Value) -> Value:
    for k, entry in enumerate(entries(site, vector)):
        state = apply(step, state, build.const(k), entry)
    return state


@builtin("eachAxis")
def _each_axis(site: CallSite, function: Value, vector: Value) -> Value:
    items = [apply(function, build.const(k), x) for k, x in enumerate(entries(site, vector))]
    return _vector(site, items)


@builtin("tabulate")
def _tabulate_by(site: CallSite, shape: Value, item: Value) -> Value:
    return _tabulate(site, entries(site, shape), lambda index: apply(item, _vector(site, index)))


@builtin("lift")
def _lift(site: CallSite, function: Value, array: Value) -> Value:
    inner = site.arguments[0]
    assert isinstance(inner, types.Function)
    return combinators.lift(site, _rank(site) - unwrap(inner.argument)[0], function, [array])


# Tuples of indices


@builtin("indexEach")
def _index_each(site: CallSite, index: Value, array: Value, place: Value) -> Value:
    return reduce(partial(apply, index), leaves(place, site.span), array)


@builtin("updateEach")
def _update_each(
    site: CallSite, index: Value, update: Value, place: Value, new: Value, array: Value
) -> Value:
    def updated(part: Value, indices: Sequence[Node]) -> Value:
        i, *others = indices
        return apply(update, i, updated(apply(index, part, i), others) if others else new, part)

    return updated(array, leaves(place, site.span))


@builtin("generateEach")
def _generate_each(site: CallSite, generate: Value, shape: Value, item: Value) -> Value:
    sizes = leaves(shape, site.span)

    def part(*index: Value) -> Value:
        if len(index) == len(sizes):
            return apply(item, Product(index))
        return apply(generate, sizes[len(index)], strict(1, partial(part, *index)))

    return part()


def _extents(site: CallSite, extent: Value, array: Value, *bounds: Value) -> Sequence[Nodes]:
    """For each axis of a slice: its first index, its length and its step."""
    axes = list(zip(*(leaves(bound, site.span) for bound in bounds), strict=True))
    sizes = [length(array, site.span), *(size_of(site, array, k) for k in range(1, len(axes)))]
    pairs = zip(sizes, axes, strict=True)
    return [(*leaves(apply(extent, n, *own), site.span), own[-1]) for n, own in pairs]


def _sliced(site: CallSite, array: Value, extents: Sequence[Nodes]) -> Value:
    def source(index: list[Node]) -> Value:
        pairs = zip(extents, index, strict=True)
        place = [build.op("add", first, build.op("mul", i, step)) for (first, _, step), i in pairs]
        return _element_at(site, array, place)

    return _tabulate(site, [size for _, size, _ in extents], source)


@builtin("sliceEach")
def _slice_each(
    site: CallSite, extent: Value, start: Value, stop: Value, step: Value, array: Value
) -> Value:
    return _sliced(site, array, _extents(site, extent, array, start, stop, step))


@builtin("spliceEach")
def _splice_each(
    site: CallSite, extent: Value, start: Value, stop: Value, step: Value, new: Value, array: Value
) -> Value:
    extents = _extents(site, extent, array, start, stop, step)
    block = settle(new, _sliced(site, array, extents))
    starts, sizes, steps = zip(*extents, strict=True)
    checks: list[Node] = []
    matters: Node = build.TRUE
    for axis, wanted in enumerate(sizes):
        given = size_of(site, block, axis)
        fits = build.select(matters, build.op("eq", given, wanted), build.TRUE)
        checks.append(build.check(fits, site.failure(_MISFIT), given, wanted))
        matters = build.both(matters, build.positive(wanted))
    pairs = zip(leaves(array, site.span), leaves(guard(checks, block), site.span), strict=True)
    spliced = [arrays.splice(old, starts, steps, x, site.origin()) for old, x in pairs]
    return guard(checks, refill(array, spliced))
