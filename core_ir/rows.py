"""The rows that a Core loop yields, and what is known of their shape before it runs."""

from .nodes import Build, Counted, Fold, Node, Project
from .simplify import arrays
from .simplify.build import ZERO


def row_of(array: Project) -> Node | None:
    """What one iteration of its loop contributes to an array that has a row for each."""
    loop, k = array.loop, array.position
    is_output = isinstance(loop, Fold) and k >= len(loop.state) and k not in loop.spread
    return arrays.yield_of(array)[0] if is_output or isinstance(loop, Build) else None


def stored_shape(loop: Counted, row: Node) -> list[Node] | None:
    """The shape that every iteration's `row` has, if that is known before the loop."""
    sizes = [arrays.row_size(loop, row, axis) for axis in range(row.rank)]
    known = [size for size in sizes if size]
    return known if len(known) == len(sizes) else None


def shape_without_rows(loop: Counted, row: Node) -> list[Node]:
    """The inner sizes of an array that gets no row: 0 for each that might fail to compute."""
    sizes = (arrays.row_size(loop, row, axis) or ZERO for axis in range(row.rank))
    return [arrays.if_safe(loop, size) for size in sizes]
