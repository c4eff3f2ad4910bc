"""The built-in functions of `Arr.Rank`, which work on arrays of any rank."""

from collections.abc import Callable, Sequence
from functools import reduce

from ...frontend import types
from ...lang.diagnostics import compile_error
from ...lang.dtypes import INT
from ..nodes import Node, constant
from ..simplify import arrays, build, rectangles
from . import combinators
from .boundary import unwrap
from .builtin_table import Table
from .context import Use
from .values import Value, apply, element, leaves, length, scalar

builtin = Table()


def entries(use: Use, vector: Value) -> list[Node]:
    """The items of a shape or an index."""
    count = constant(length(vector, use.span))
    if count is None:
        message = f"`{use.site.name}` needs a list literal here, because its length is a rank"
        raise compile_error("TypeMismatch", message, use.span)
    return [arrays.index(scalar(vector, use.span), build.const(k)) for k in range(int(count))]


def _vector(use: Use, items: Sequence[Value]) -> Value:
    return combinators.literal(use, items, types.Scalar(INT))


def _sizes(use: Use, array: Value, rank: int) -> list[Node]:
    return [size_of(use, array, axis) for axis in range(rank)]


def size_of(use: Use, array: Value, axis: int) -> Node:
    return rectangles.checked_size(leaves(array, use.span)[0], axis, use.origin())


def _tabulate(use: Use, sizes: Sequence[Node], item: Callable[[list[Node]], Value]) -> Value:
    def from_axis(index: list[Node]) -> Value:
        if len(index) == len(sizes):
            return item(index)
        return combinators.generate(use, sizes[len(index)], lambda i: from_axis([*index, i]))

    return from_axis([])


def _element_at(use: Use, array: Value, index: Sequence[Node]) -> Value:
    return reduce(lambda part, i: element(part, i, use.span), index, array)


def _permuted(use: Use, array: Value, order: Sequence[int]) -> Value:
    if list(order) == sorted(order):
        return array
    sizes = _sizes(use, array, len(order))

    def source(index: list[Node]) -> Value:
        return _element_at(use, array, [index[order.index(axis)] for axis in range(len(order))])

    return _tabulate(use, [sizes[axis] for axis in order], source)


def _axis(use: Use, axis: Value, rank: int) -> int:
    known = constant(scalar(axis, use.span))
    if known is None:
        message = f"the axis of `{use.site.name}` must be a constant"
        raise compile_error("InvalidAxis", message, use.span)
    if not -rank <= known < rank:
        message = f"an array of rank {rank} has no axis {known}"
        hint = f"its axes are 0 to {rank - 1}, or -1 to -{rank} from the end" if rank else None
        raise compile_error("InvalidAxis", message, use.span, hint)
    return int(known) % rank


def _rank(use: Use) -> int:
    """The rank of the last argument."""
    return unwrap(use.arguments[-1])[0]


# The built-in functions


@builtin("sizesOf")
def _sizes_of(use: Use, array: Value) -> Value:
    return _vector(use, _sizes(use, array, _rank(use)))


@builtin("elementAt", 2)
def _element_at_vector(use: Use, array: Value, index: Value) -> Value:
    return _element_at(use, array, entries(use, index))


@builtin("axisOf")
def _axis_of(use: Use, axis: Value, _: Value) -> Value:
    return build.const(_axis(use, axis, _rank(use)))


@builtin("permute")
def _permute(use: Use, permutation: Value, array: Value) -> Value:
    order = [_axis(use, axis, _rank(use)) for axis in entries(use, permutation)]
    if sorted(order) != list(range(_rank(use))):
        message = f"{order} does not name each axis of an array of rank {_rank(use)} once"
        raise compile_error("InvalidAxis", message, use.span)
    return _permuted(use, array, order)


@builtin("moveAxis")
def _move_axis(use: Use, source: Value, target: Value, array: Value) -> Value:
    order = list(range(_rank(use)))
    order.insert(_axis(use, target, len(order)), order.pop(_axis(use, source, len(order))))
    return _permuted(use, array, order)


@builtin("foldAxes", 3)
def _fold_axes(use: Use, step: Value, state: Value, vector: Value) -> Value:
    for k, entry in enumerate(entries(use, vector)):
        state = apply(step, state, build.const(k), entry)
    return state


@builtin("eachAxis")
def _each_axis(use: Use, function: Value, vector: Value) -> Value:
    items = [apply(function, build.const(k), x) for k, x in enumerate(entries(use, vector))]
    return _vector(use, items)


@builtin("tabulate")
def _tabulate_by(use: Use, shape: Value, item: Value) -> Value:
    return _tabulate(use, entries(use, shape), lambda index: apply(item, _vector(use, index)))


@builtin("lift")
def _lift(use: Use, function: Value, array: Value) -> Value:
    inner = use.arguments[0]
    assert isinstance(inner, types.Function)
    return combinators.lift(use, _rank(use) - unwrap(inner.argument)[0], function, [array])
