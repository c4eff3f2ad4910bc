"""A list of at most one element is a test and that element. So a join of such lists is a filter.

concatMap (\\x -> if p x then [f x] else []) xs        becomes        [f x | x <- xs, p x]
"""

from dataclasses import replace

from ..nodes import After, ArrayLiteral, Build, FlatMap, Node, Project, Select, Table, bare
from . import arrays
from .build import FALSE, ONE, TRUE, ZERO, after, both, select


def only_element(array: Node) -> tuple[Node, Node] | None:
    """For a choice among lists of no more than one element: whether it has one, and which."""
    match array:
        case After(effects, inner) if found := only_element(inner):
            return after(effects, found[0]), after(effects, found[1])
        case Select(test, then, otherwise) if (a := only_element(then)) and (
            b := only_element(otherwise)
        ):
            item = a[1] if b[0] is FALSE else b[1] if a[0] is FALSE else select(test, a[1], b[1])
            return select(test, a[0], b[0]), item
        case Table(bits) if not len(bits):
            return FALSE, arrays.empty(array.dtype, array.rank - 1)
        case Table() | ArrayLiteral() if arrays.size(array) is ONE:
            return TRUE, arrays.index(array, ZERO)
        case Project(Build() | FlatMap(spread=False) as loop, position) if loop.size is ONE:
            is_kept, item = getattr(loop, "keep", TRUE), loop.values[position]
            return None if loop.index in is_kept.free | item.free else (is_kept, item)
    return None


def as_filter(loop: FlatMap) -> FlatMap:
    """The same results, with no lists to join if each would have one number or none."""
    if not (loop.spread and loop.values and all(row.rank == 1 for row in loop.values)):
        return loop
    singles = [found for row in loop.values if (found := only_element(row))]
    if len(singles) < len(loop.values) or bare(is_kept := singles[0][0]) is TRUE:
        return loop
    items = tuple(item for _, item in singles)
    return replace(loop, keep=both(loop.keep, is_kept), values=items, spread=False)
