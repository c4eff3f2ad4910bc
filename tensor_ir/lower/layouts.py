"""Chooses the order of each result's axes in memory.

An elementwise result lies as its inputs do, as in NumPy, so that one walk through memory serves
them all. `loop_ir.interchange` then orders the loops to make that walk. The others are
row-major.
"""

from collections.abc import Sequence

from ...core_ir.nodes import Build, Function, Loop, Node, Project, as_element, bare, reachable
from ...lang.operands import Size
from ..nodes import row_major

Axes = tuple[int, ...]


def dense_strides(shape: Sequence[Size], axes: Sequence[int]) -> list[Size]:
    """The strides of a contiguous array whose axes lie in memory in this order, outermost first."""
    strides = dict(zip(axes, row_major([shape[axis] for axis in axes]), strict=True))
    return [strides[axis] for axis in range(len(shape))]


def result_axes(function: Function) -> tuple[Axes | None, ...]:
    """For each flattened parameter, the order of its axes, or None for row-major."""
    orders: dict[Node, Axes | None] = {
        part: a.layout.axes for a in function.arguments for part in a.parts
    }
    results = iter(function.results)
    chosen = []
    for flat_type in function.flat_types:
        found = {_followed(next(results), orders) for _ in range(1 + flat_type.is_complex)}
        chosen.append(found.pop() if len(found) == 1 else None)
    return tuple(chosen)


def _followed(result: Node, orders: dict[Node, Axes | None]) -> Axes | None:
    """The one order of the arguments that a nest of maps reads at its own indices."""
    if result.rank < 2 or not any(orders.values()):
        return None
    index: list[Node] = []
    while isinstance(level := bare(result), Project) and isinstance(level.loop, Build):
        index.append(level.loop.index)
        result = level.loop.values[level.position]
    varying = [node for node in reachable((result,)) if not node.free.isdisjoint(index)]
    if result.rank or any(isinstance(node, Loop) for node in varying):
        return None
    found = set()
    for load in varying:
        array, used = as_element(load)
        if not load.rank and len(used) == len(index):
            found.add(orders.get(array) if [*map(bare, used)] == index else None)
    return found.pop() if len(found) == 1 else None
