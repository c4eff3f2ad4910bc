"""A reduction of all of an argument's elements, in any order, takes them in the order of memory.

`sum (flatten image)` is written in row-major order, which on a channels-last image would jump
about and divide for every element. `sum (sum m)` is written column by column, which would turn a
product in `m` on its side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from ...lang import remarks
from ..fusion.contractions import is_contraction
from ..fusion.uses import Uses
from ..nodes import (
    Function,
    Index,
    Loop,
    Node,
    Project,
    Reduce,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution, substitute
from ..simplify import arrays, build
from ..simplify.monoids import primitives_of

_times = partial(build.op, "mul")


def follow_memory(function: Function) -> Function:
    orders = {p: a.layout.axes for a in function.arguments for p in a.parts if a.layout.axes}
    uses, results = Uses(function), dict[Loop, Mapping[int, Node]]()
    for loop in uses.loops:
        if new := orders and _reordered(loop, orders, uses):
            results[loop] = dict(enumerate(arrays.results(new)))
        elif total := _by_rows(loop):
            results[loop] = {0: total}
    return Replace(results).function(function) if results else function


def _by_rows(outer: Loop) -> Node | None:
    """The total of the totals of a product's columns, as that of its rows."""
    if not (isinstance(outer, Reduce) and len(outer.values) == 1):
        return None
    (value,), operator = outer.values, primitives_of(outer.monoid)
    inner = total.loop if isinstance(total := bare(value), Project) else None
    if not (
        isinstance(inner, Reduce) and all(operator) and primitives_of(inner.monoid) == operator
    ):
        return None
    if any(outer.index in node.free for node in (inner.size, *effects_of(value))):
        return None
    work = [node for node in reachable(inner.values) if not node.free <= outer.free]
    loads = [node for node in work if isinstance(node, Index) and not node.rank]
    along = {param for load in loads for param in bare(load.index).free}
    if inner.index in along or outer.index not in along or not any(map(is_contraction, work)):
        return None
    if all(inner.index in load.free for load in loads if outer.index in load.free):
        return None  # both loops are part of the product's own sum, as in a convolution
    remarks.applied(outer.origin, "it takes the elements row by row")
    size = build.after(effects_of(value), inner.size)
    i, j = arrays.loop_index(size), arrays.loop_index(outer.size)
    values = substitute(inner.values, {inner.index: i, outer.index: j})
    row = arrays.results(replace(outer, index=j, values=values))
    (whole,) = arrays.results(replace(inner, size=size, index=i, values=row))
    return build.select(build.positive(outer.size), whole, outer.monoid.units[0])


def _reordered(loop: Loop, orders: Mapping[Any, Sequence[int]], uses: Uses) -> Loop | None:
    if not (isinstance(loop, Reduce) and loop.monoid.commutes):
        return None
    varying = (node for node in reachable(loop.values) if loop.index in node.free)
    loads = [node for node in varying if isinstance(node, Index) and not node.rank]
    if len(loads) != 1 or loads[0].free != {loop.index}:
        return None
    array, index = as_element(loads[0])
    if array not in orders or bare(loop.size) is not reduce(_times, arrays.shape(array)):
        return None
    if loop.free or not uses.reads_once(array, index):
        return None
    position = arrays.loop_index(loop.size)
    moved = Substitution({loop.index: loop.index})
    in_memory = _unravel(position, array, orders[array])
    moved.scope.copies[loads[0]] = reduce(arrays.index, in_memory, array)
    values = tuple(map(moved, loop.values))
    if any(loop.index in value.free for value in values):
        return None  # the position counts too, and not only the element
    remarks.applied(loop.origin, "it takes the elements in their order in memory")
    return replace(loop, index=position, values=values)


def _unravel(position: Node, array: Node, order: Sequence[int]) -> list[Node]:
    """The index of the element at a position in memory."""
    index: dict[int, Node] = {}
    for axis in reversed(order[1:]):
        outer = build.op("quot", position, arrays.size(array, axis))
        index[axis] = build.op("sub", position, _times(outer, arrays.size(array, axis)))
        position = outer
    index[order[0]] = position
    return [index[axis] for axis in range(array.rank)]
