"""Core's invariants: every variable is bound by one loop around it, and the types agree."""

from collections.abc import Sequence

from ..lang.diagnostics import CompilerBug
from ..lang.dtypes import BOOL, INT
from .nodes import (
    After,
    Append,
    Check,
    Counted,
    FlatMap,
    Fold,
    Function,
    Histogram,
    Index,
    Invoke,
    Loop,
    Monoid,
    Node,
    Op,
    Polynomial,
    Procedure,
    Reduce,
    Scan,
    Search,
    Select,
    Size,
    Splice,
    Update,
    While,
    reachable,
)


def verify(function: Function) -> None:
    if any(root.free for root in function.roots):
        raise CompilerBug("a loop's variable is used outside the loop")
    parts = [
        (flat_type.dtype, flat_type.rank)
        for flat_type in function.flat_types
        for _ in range(1 + flat_type.is_complex)
    ]
    if _kinds(function.results) != parts:
        raise CompilerBug("the results do not have the function's type")
    for node in reachable(function.roots):
        if not _is_well_typed(node):
            raise CompilerBug(f"a {type(node).__name__} has operands of the wrong types")


def _kinds(nodes: Sequence[Node]) -> list[tuple[object, int]]:
    return [(node.dtype, node.rank) for node in nodes]


def _are(dtype: object, *nodes: Node) -> bool:
    return all(kind == (dtype, 0) for kind in _kinds(nodes))


def _operates_on(monoid: Monoid, kinds: Sequence[tuple[object, int]]) -> bool:
    sides = monoid.units or monoid.lefts, monoid.lefts, monoid.rights, monoid.combined
    return all(_kinds(side) == kinds for side in sides)


def _is_well_typed(node: Node) -> bool:
    if isinstance(node, Counted) and not _are(INT, node.size, node.index):
        return False
    match node:
        case Op(primitive, operands):
            return len(operands) == primitive.arity and _are(operands[0].dtype, *operands)
        case Polynomial():
            return _are(INT, *node.operands)
        case Select(condition, then, otherwise):
            return _are(BOOL, condition) and _kinds([then]) == _kinds([otherwise])
        case Check(condition, _, values):
            return _are(BOOL, condition) and _are(INT, *values)
        case After(_, value):
            return not isinstance(value, After | Loop)
        case Size(array, axis):
            return axis < array.rank
        case Index(array, index):
            return array.rank > 0 and _are(INT, index)
        case Update(array, indices, value):
            part = array.dtype, array.rank - len(indices)
            return _are(INT, *indices) and _kinds([value]) == [part]
        case Splice(array, starts, steps, block):
            is_placed = len(starts) == len(steps) <= array.rank and _are(INT, *starts, *steps)
            return is_placed and _kinds([block]) == _kinds([array])
        case Append(array, rows):
            return array.rank > 0 and _kinds([rows]) == _kinds([array])
        case Invoke(Procedure(parameters=parameters), operands):
            return _kinds(parameters) == _kinds(operands)
        case Search(test=test):
            return _are(BOOL, test)
        case FlatMap(keep=keep, values=values, spread=spread):
            has_rows = bool(values) and all(value.rank for value in values)
            return _are(BOOL, keep) and (has_rows or not spread)
        case Reduce(values=values, monoid=monoid):
            return _operates_on(monoid, _kinds(values))
        case Histogram(keep=keep, indices=indices, values=values, firsts=firsts, monoid=monoid):
            bins = [(first.dtype, first.rank - len(indices)) for first in firsts]
            is_scalar = _operates_on(monoid, [(value.dtype, 0) for value in values])
            return _are(BOOL, keep) and _are(INT, *indices) and _kinds(values) == bins and is_scalar
        case Scan(state=state, firsts=firsts, nexts=totals, values=values, monoid=monoid):
            is_even = _kinds(state) == _kinds(firsts) == _kinds(totals) == _kinds(values)
            is_free = all(value.free.isdisjoint(state + totals) for value in values)
            return is_even and is_free and _operates_on(monoid, _kinds(values))
        case Fold(state=state, firsts=firsts, nexts=nexts) | While(state, firsts, _, nexts):
            return _kinds(state) == _kinds(firsts) == _kinds(nexts)
    return True
