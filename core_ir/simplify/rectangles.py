"""Arrays that are used as rectangles: by the functions of axes, as a result or as a loop's state.

What such a use sees is settled here, before fusion, so that it cannot depend on what is stored:
whether the rows agree, whether their checks hold, and the inner sizes if there is no row.
"""

from collections.abc import Callable

from ...lang.dtypes import BOOL
from ...lang.origin import Origin
from ..nodes import (
    After,
    Monoid,
    Node,
    Param,
    Reduce,
    Regular,
    Select,
    Size,
    Splice,
    Update,
    bare,
    effects_of,
)
from . import arrays
from .build import TRUE, ZERO, after, op, positive, select, share


def checked_size(array: Node, axis: int, origin: Origin) -> Node:
    """The size along an axis, for a function that visits an array's elements and not its rows."""
    size = arrays.size(array, axis)
    if not axis:
        return size
    rows = shapes_agree(array, axis, origin)
    if rows is not TRUE and not _is_per_row(array, axis):
        rows = select(positive(bare(size)), TRUE, rows)  # or else the elements run the checks
    return after([*effects_of(arrays.size(array)), rows], size)


def shapes_agree(array: Node, axis: int, origin: Origin) -> Node:
    """An effect that runs the checks of the parts down to this depth, and compares their sizes."""
    if isinstance(array, After):
        return after(array.effects, shapes_agree(array.value, axis, origin))
    if not _is_per_row(array, axis):
        checks = after(effects_of(arrays.known_size(array, axis, existing=axis) or TRUE), TRUE)
        return TRUE if checks is TRUE else select(arrays.has_parts(array, axis), checks, TRUE)
    if isinstance(array, Select):
        arms = (shapes_agree(arm, axis, origin) for arm in (array.then, array.otherwise))
        return select(array.condition, *arms)
    return after([share(Regular, array, axis, origin)], TRUE)


def may_be_ragged(array: Node) -> bool:
    return any(arrays.known_size(array, k, existing=k) is None for k in range(1, array.rank))


def _is_per_row(array: Node, axis: int) -> bool:
    """Whether the parts at a depth may differ in size, or have checks of their own."""
    known = arrays.known_size(array, axis, existing=axis)
    return known is None or arrays.ROW_CHECKS in effects_of(known)


def row_by_row(
    regular: Regular, count: Node, width: Node | None, row: Callable[[Node], Node]
) -> Node:
    """What a `Regular` comes to for an array that is not stored, from its length and its rows.

    If the parts are known to have one `width`, reading an element runs their checks, and so this
    loop runs only if there is no element.
    """
    if width:
        count = select(positive(bare(width)), ZERO, count)
    i, left, right = arrays.loop_index(count), Param(BOOL), Param(BOOL)
    depth, origin = regular.axis, regular.origin
    own = [arrays.size(row(i), axis) for axis in range(depth)]
    checks = [effect for effect in effects_of(own[0]) if effect.may_fail]
    if not width:
        checks = arrays.same_shape([arrays.size(row(ZERO), k) for k in range(depth)], own, origin)
    if depth > 1:
        checks.append(shapes_agree(row(i), depth - 1, origin))
    both = Monoid((TRUE,), (left,), (right,), (op("and", left, right),), commutes=True)
    loop = Reduce(count, i, (after(checks, TRUE),), both, origin)
    return after([arrays.project(loop, 0)], ZERO)


def with_inner_sizes(array: Node, origin: Origin) -> Node:
    """The array, with the inner sizes that it has now even if it is empty.

    Fusion may learn a size that is not known yet, and would then give it to an array without rows.
    """
    sizes = arrays.shape(array)
    open_ = [axis for axis in range(1, array.rank) if not _is_settled(bare(sizes[axis]), array)]
    if not open_:
        return array
    if isinstance(choice := bare(array), Select):
        arms = (with_inner_sizes(arm, origin) for arm in (choice.then, choice.otherwise))
        return after(effects_of(array), select(choice.condition, *arms))

    def blank(axis: int) -> Node:
        if axis == array.rank:
            return arrays.empty(array.dtype, 0)
        return arrays.generate(sizes[axis], lambda _: blank(axis + 1), origin)

    # An array with no parts at that depth may still have rows, which have checks and must agree.
    outer = [checked_size(array, axis, origin) for axis in range(open_[-1])]
    return select(arrays.has_parts(array, open_[-1]), array, after(outer, blank(0)))


def _is_settled(size: Node, array: Node) -> bool:
    """Whether the size is plain arithmetic, or the one that the array has in memory."""
    while isinstance(array := bare(array), Update | Splice):
        array = array.array
    return size.is_total or (isinstance(size, Size) and size.array is array)
