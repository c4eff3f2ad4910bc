"""A reduction of a join with a filter becomes one of each part, so that the filter can fuse.

maximum (0 : filter p xs)       becomes       max (maximum [0]) (maximum (filter p xs))
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ..nodes import (
    FlatMap,
    Function,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Select,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, combine, substitute
from ..simplify import arrays
from ..simplify.bounds import at_most, poly
from ..simplify.build import ONE, ZERO, after, from_poly, op


def split_reductions(function: Function) -> Function:
    loops = (node for node in reachable(function.roots) if isinstance(node, Reduce))
    found: dict[Loop, dict[int, Node]] = {
        loop: parts for loop in loops if (parts := _in_parts(loop))
    }
    return Replace(found).function(function) if found else function


def _in_parts(loop: Reduce) -> dict[int, Node] | None:
    if any(value.rank for value in loop.values):
        return None
    choices = (node for node in reachable(loop.values) if isinstance(node, Select))
    for choice in (node for node in choices if loop.index in node.condition.free):
        arrays_ = (as_element(bare(arm))[0] for arm in (choice.then, choice.otherwise))
        if not any(
            isinstance(a, Project) and isinstance(a.loop, FlatMap) and a.rank for a in arrays_
        ):
            continue
        middle = turning_point(choice.condition, loop.index)
        if middle and at_most(ZERO, middle) and at_most(middle, loop.size):
            remarks.applied(loop.origin, "it reduces each part of its array by itself")
            first, second = _part(loop, ZERO, middle), _part(loop, middle, bare(loop.size))
            return dict(enumerate(combine(loop.monoid, first, second)))
    return None


def _part(loop: Reduce, start: Node, stop: Node) -> Nodes:
    size = after(effects_of(loop.size), from_poly(poly(stop) - poly(start)))
    i = arrays.loop_index(size)
    values = substitute(loop.values, {loop.index: op("add", start, i)})
    return arrays.results(replace(loop, size=size, index=i, values=values))


def turning_point(test: Node, index: Param) -> Node | None:
    """`n`, if the test or its opposite is `index < n`, as in `++` and `:`."""
    if test is op("eq", index, ZERO):
        return ONE
    sides = [poly(side) for side in test.operands if side.dtype is INT]
    if not (isinstance(test, Op) and len(sides) == 2):
        return None
    gap = sides[1] - sides[0]
    for limit in map(from_poly, (gap + poly(index) + 1, gap + poly(index), poly(index) - gap)):
        if index not in limit.free and op("lt", index, limit) in (test, op("not", test)):
            return limit
    return None
