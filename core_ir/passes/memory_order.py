"""A reduction of all of an argument's elements, in any order, takes them in the order of memory.

`sum (flatten image)` is written in row-major order, which on a channels-last image would jump
about and divide for every element.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from ...lang import remarks
from ..fusion.uses import Uses
from ..nodes import Function, Index, Loop, Node, Reduce, as_element, bare, reachable
from ..rewrite import Replace, Substitution
from ..simplify import arrays, build

_times = partial(build.op, "mul")


def follow_memory(function: Function) -> Function:
    orders = {p: a.layout.axes for a in function.arguments for p in a.parts if a.layout.axes}
    if not orders:
        return function
    uses = Uses(function)
    found = ((loop, _reordered(loop, orders, uses)) for loop in uses.loops)
    results = {old: dict(enumerate(arrays.results(new))) for old, new in found if new}
    return Replace(results).function(function)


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
