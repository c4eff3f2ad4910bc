"""A fold that only adds to a list, and never reads it, is a map or a filter.

    foldr (\\x ys -> if p x then f x : ys else ys) [] xs        becomes        [f x | x <- xs, p x]

Its steps then run in vectors and on threads, and fuse with what reads the list.
"""

from collections import defaultdict

from ...lang import remarks
from ..nodes import (
    After,
    Append,
    Build,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Invoke,
    Loop,
    Node,
    Nodes,
    Param,
    Select,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, substitute
from ..simplify import arrays
from ..simplify.build import ONE, TRUE, ZERO, after, op, select
from ..simplify.singletons import as_filter, only_element


def collect_in_parallel(function: Function) -> Function:
    found: dict[Loop, dict[int, Node]] = {}
    for loop in reachable(function.roots):
        if type(loop) is Fold and (lists := _collected(loop)):
            remarks.applied(loop.origin, "its steps only add to a list, so they need no order")
            found[loop] = lists
    return Replace(found).function(function) if found else function


def _collected(loop: Fold) -> dict[int, Node] | None:
    """The fields of a list of tuples grow together, and so share a loop."""
    if loop.outputs or loop.monoid or any(param.rank != 1 for param in loop.state):
        return None
    groups: dict[tuple[Node, bool], dict[int, Node]] = defaultdict(dict)
    for k, (param, step) in enumerate(zip(loop.state, loop.nexts, strict=True)):
        ends: set[bool] = set()
        added = _added(param, step, ends)
        if not added or len(ends) != 1 or not added.free.isdisjoint(loop.state):
            return None
        if any(isinstance(x, ForeignCall | Invoke) for x in reachable((added,), loop.index.id)):
            return None  # whose order may show
        groups[bare(arrays.size(added)), ends.pop()][k] = added
    lists: dict[int, Node] = {}
    for (_, at_front), rows in groups.items():
        for k, made in zip(rows, _joined(loop, tuple(rows.values()), at_front), strict=False):
            first, size = loop.firsts[k], arrays.size(loop.firsts[k])
            is_empty = bare(size) is ZERO
            if first.free and not is_empty:
                return None  # it goes on with an outer loop's list, perhaps by only a step or two
            longer = made if is_empty else arrays.append(first, made, at_front, loop.origin)
            lists[k] = after(effects_of(size), longer)
    return lists


def _added(state: Param, step: Node, ends: set[bool]) -> Node | None:
    """The elements that a step adds. `ends` gains whether they go in front."""
    match step:
        case After(effects, inner) if found := _added(state, inner, ends):
            return after(effects, found)
        case Select(test, then, otherwise):
            a, b = _added(state, then, ends), _added(state, otherwise, ends)
            return a and b and select(test, a, b)
        case Append(array, rows, at_front) if bare(array) is state:
            ends.add(at_front)
            return after(effects_of(array), rows)
    return arrays.empty(state.dtype, 1) if step is state else None


def _joined(loop: Fold, rows: Nodes, is_reversed: bool) -> Nodes:
    i = arrays.loop_index(loop.size)
    rows = substitute(
        rows, {loop.index: op("sub", op("sub", loop.size, ONE), i) if is_reversed else i}
    )
    singles = [found[1] for row in rows if (found := only_element(row)) and found[0] is TRUE]
    if len(singles) == len(rows):
        return arrays.results(Build(loop.size, i, tuple(singles), loop.origin))
    return arrays.results(as_filter(FlatMap(loop.size, i, TRUE, rows, True, loop.origin)))
