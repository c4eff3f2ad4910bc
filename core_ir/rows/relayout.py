"""An argument that is not row-major is copied, if its rows are read often and against its grain.

    table ! k ! j, for many k             if there are that many: (copy of table) ! k ! j

Most loops can be turned to suit an argument's layout. That cannot be done for rows that are looked
up, for a stencil, or beside a row-major state. The copy is made only if the reads outnumber its
elements several times, so it never changes the order of a program's cost.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial, reduce

from ...lang import remarks
from ...lang.origin import Origin, Role
from ...lang.signature import Layout, Order
from ..fusion.contractions import is_contraction
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Counted,
    Fold,
    Function,
    Index,
    Loop,
    Node,
    Param,
    While,
    as_element,
    bare,
    by_id,
    reachable,
)
from ..rewrite import substitute, transplanted
from ..simplify import arrays, build

_PASSES = 4  # over the array, which pay for the copy

_times, _plus = partial(build.op, "mul"), partial(build.op, "add")


def copy_misread_arguments(function: Function) -> Function:
    fastest = {
        part: axis
        for argument in function.arguments
        for part in argument.parts
        if (axis := _fastest_axis(argument.layout, part.rank)) is not None
    }
    if not fastest or function.donations:
        return function
    uses, reads = Uses(function), defaultdict[Node, dict[Node, set[Loop]]](dict)
    for load in (node for node in uses.nodes if isinstance(node, Index) and not node.rank):
        array, indices = as_element(load)
        loops = uses.enclosing(load.free)
        if array in fastest and _is_against(indices[fastest[array]], indices[-1], loops):
            reads[array][load] = loops
    if not reads:
        return function
    nests = [loops for own in reads.values() for loops in own.values()]
    origin = min(nests[0], key=by_id).origin
    remarks.applied(origin, "an argument that it reads often is first copied row by row")
    work = reduce(_plus, (reduce(_times, map(_trips, sorted(x, key=by_id))) for x in nests))
    size = reduce(_plus, (reduce(_times, arrays.shape(array)) for array in reads))
    pays = build.op("le", _times(size, build.const(_PASSES)), work)
    loads = {load for own in reads.values() for load in own}
    slow = [x for x in function.results if not loads.isdisjoint(reachable((x,)))]
    scratch = replace(origin, role=Role.Copy, demand=None)
    copies = {array: _copy(array, scratch) for array in reads}
    chosen = map(partial(build.select, pays), transplanted(slow, copies), slow)
    new = dict(zip(slow, chosen, strict=True))
    return replace(function, results=tuple(new.get(x, x) for x in function.results))


def _fastest_axis(layout: Layout, rank: int) -> int | None:
    """Unless it is the last."""
    axis = layout.axes[-1] if layout.axes else 0 if layout.order is Order.ColumnMajor else None
    return axis if rank > 1 and axis != rank - 1 else None


def _is_against(fastest: Node, last: Node, loops: set[Loop]) -> bool:
    if last.free <= fastest.free:
        return False
    if not (isinstance(bare(fastest), Param) and bare(last).is_total):
        return True
    states = (p for loop in loops if isinstance(loop, Fold | While) for p in loop.state)
    return any(param.rank > 1 for param in states) and not any(map(is_contraction, loops))


def _trips(loop: Loop) -> Node:
    """Half way through the loops around it. Where data decide, it is a guess."""
    if not isinstance(loop, Counted):
        return build.const(_PASSES)
    return _typical(loop.size)


def _typical(size: Node) -> Node:
    size = bare(size)
    if not (size.is_total and all(index.bound for index in size.free)):
        return build.ONE
    halves = {i: build.op("shr", _typical(arrays.size_of(i)), build.ONE) for i in size.free}
    return substitute([size], halves)[0]


def _copy(array: Node, origin: Origin) -> Node:
    if not array.rank:
        return array
    i = arrays.loop_index(size := arrays.size(array))
    return arrays.project(Build(size, i, (_copy(arrays.index(array, i), origin),), origin), 0)
