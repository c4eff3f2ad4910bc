"""A reduction of whole rows becomes reductions of scalars, or else a fold that keeps its monoid.

If each column can be reduced by itself with little work repeated, the two loops are interchanged,
and the loop passes see an ordinary contraction. A last axis of a few columns shares one loop,
however much work they have in common. The rows may have any rank.

    reduce k: build j: x[k] * b[k, j]        becomes        build j: reduce k: x[k] * b[k, j]

A GPU needs thousands of independent iterations, so there an outermost reduction is interchanged
even if work is repeated. An outermost filter of rows only collects their indices, which it can do
in vectors and on threads.

    flatmap i if keep i: row i       kept = flatmap i if keep i: i;  build k: row kept[k]
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...lang import remarks
from ...lang.origin import Origin, Role, Scope
from ...lang.primitives import PRIMITIVES
from ..fusion.producer_consumer import Absorbed
from ..nodes import (
    Build,
    Call,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Loop,
    Monoid,
    Node,
    Nodes,
    Project,
    Reduce,
    bare,
    effects_of,
    reachable,
)
from ..queries import stored_shape
from ..rewrite import Bindings, Rewrite, combine, state_like, substitute
from ..simplify import arrays, build
from ..simplify.bounds import MAX_ELEMENTS, interval
from ..simplify.monoids import bare_shape, by_primitives, on_elements_of_equal_rows, side_by_side
from .columns import (
    FEW_COLUMNS,
    MOST_COLUMNS,
    by_columns,
    column_of,
    columns_of,
    fits_in_registers,
    is_worth_parting,
    repeated_work,
    row_checks,
)
from .row_weights import has_rows_of_weights, in_blocks, with_weights_apart

_DEEPEST = 6  # nested reductions


def interchange_rows(function: Function, absorbed: Absorbed) -> Function:
    """A reduction of reductions has its turn once they have become builds."""
    for _ in range(_DEEPEST):
        is_nested = any(map(_reduces_reductions, reachable(function.roots)))
        matches = _reduces_innermost_rows if is_nested else _reduces_rows
        function = _replaced(function, absorbed, matches, _if_cheap)
        if not is_nested:
            break
    return function


def interchange_weighted_rows(function: Function, absorbed: Absorbed) -> Function:
    """Of those that are left, the ones that `row_weights.py` makes cheap enough."""
    return _replaced(function, absorbed, _reduces_rows, _if_cheap_without_weights)


def interchange_outer_rows(function: Function, absorbed: Absorbed) -> Function:
    return _replaced(function, absorbed, _reduces_outer_rows, _unless_loops_repeat)


def fold_rows(function: Function, absorbed: Absorbed) -> Function:
    """Applies each remaining operator in a fold's step, where it can fuse with the rows."""
    return _replaced(function, absorbed, _reduces_rows, _as_fold)


def filter_indices(function: Function, absorbed: Absorbed) -> Function:
    """It comes after fusion, which would undo it."""
    return _replaced(function, absorbed, _filters_rows, _by_indices)


def filter_light_rows(function: Function, absorbed: Absorbed) -> Function:
    """On a CPU, only if the rows share no costly work with their test, which would be repeated."""
    return _replaced(function, absorbed, _filters_light_rows, _by_indices)


def _replaced(
    function: Function,
    absorbed: Absorbed,
    matches: Callable[[Node], bool],
    change: Callable[[Any, Origin, Absorbed], Nodes | None],
) -> Function:
    """`change` gets an origin for its new loops, whose arrays the laws count as scratch."""

    class Change(Rewrite):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            origin = replace(loop.origin, role=Role.Partial)
            if not (matches(loop) and (results := change(loop, origin, absorbed))):
                return super().loop(loop, scope)
            absorbed[origin] = {loop.origin: None, **absorbed.get(origin, {})}
            return dict(enumerate(self.all(results, scope)))

    is_needed = any(map(matches, reachable(function.roots)))
    return Change().function(function) if is_needed else function


def _reduces_rows(node: Node) -> bool:
    return isinstance(node, Reduce) and any(value.rank for value in node.values)


def _reduces_reductions(node: Node) -> bool:
    rows = map(bare, node.values) if isinstance(node, Reduce) else ()
    return any(isinstance(row, Project) and _reduces_rows(row.loop) for row in rows)


def _reduces_innermost_rows(node: Node) -> bool:
    return _reduces_rows(node) and not _reduces_reductions(node)


def _reduces_outer_rows(node: Node) -> bool:
    return _reduces_rows(node) and _is_outermost(node)


def _filters_rows(node: Node) -> bool:
    is_filter = isinstance(node, FlatMap) and not node.spread
    return is_filter and any(value.rank for value in node.body) and _is_outermost(node)


def _filters_light_rows(node: Node) -> bool:
    if not (isinstance(node, FlatMap) and _filters_rows(node)) or node.origin.demand:
        return False
    shared = set(reachable((node.keep,))).intersection(reachable(node.values))
    is_light = not any(
        isinstance(x, Loop | Call | ForeignCall) and node.index in x.free for x in shared
    )
    return is_light and all(stored_shape(node, row) is not None for row in node.values)


def _is_outermost(loop: Node) -> bool:
    """Any other runs for each row of some array, which is then parallel enough."""
    assert isinstance(loop, Loop)
    scope: Scope | None = loop.origin.scope
    while scope and not scope.traverses:
        scope = scope.parent
    return not (loop.free and scope)


def _on_elements(loop: Reduce) -> Monoid:
    """The specialiser reduces rows only by operators that go element by element."""
    found = on_elements_of_equal_rows(loop.monoid)
    assert found
    return found


# The interchange


def _can_interchange(loop: Reduce) -> bool:
    return all(bare_shape(row) == bare_shape(loop.monoid.units[0]) for row in loop.values)


def _with_one_shape(loop: Reduce, origin: Origin) -> Reduce:
    """Rows that each compute their sizes, as slices do, are first checked to have the units'."""
    if _can_interchange(loop) or len(loop.values) > 1:
        return loop
    (row,), (unit,) = loop.values, loop.monoid.units
    (total,), levels = combine(loop.monoid, (unit,), (row,)), list[Nodes]()
    if not all(arrays.known_size(row, axis) for axis in range(row.rank)):
        return loop
    while total.rank:  # the operator has the checks
        if not (isinstance(made := bare(total), Project) and isinstance(made.loop, Build)):
            return loop
        levels.append((*effects_of(total), *effects_of(made.loop.size)))
        total = made.loop.values[made.position]
    fits: Node = build.TRUE
    for size, effects in zip(bare_shape(unit)[::-1], levels[::-1], strict=True):
        fits = build.after(effects, build.select(build.positive(size), fits, build.TRUE))
    if not fits.free <= loop.free | {loop.index}:
        return loop
    i, every = arrays.loop_index(loop.size), by_primitives([PRIMITIVES["and"]], [fits])
    all_fit = arrays.results(
        Reduce(loop.size, i, substitute([fits], {loop.index: i}), every, origin)
    )
    k = arrays.loop_index(size := build.after(all_fit, loop.size))
    place = [*map(arrays.loop_index, bare_shape(unit))]
    rows = substitute([column_of(row, place, loop.index)], {loop.index: k})
    for j in place[::-1]:
        rows = arrays.results(Build(arrays.size_of(j), j, rows, origin))
    return replace(loop, size=size, index=k, values=rows)


def _columns(loop: Reduce, places: Sequence[Sequence[Node]], origin: Origin) -> Nodes:
    """One loop that reduces the rows' elements at each of these places."""
    k, monoids = arrays.loop_index(loop.size), [_on_elements(loop) for _ in places]
    items = [item for place in places for item in columns_of(loop, loop.values, place)]
    monoid = side_by_side(monoids)
    return arrays.results(Reduce(loop.size, k, substitute(items, {loop.index: k}), monoid, origin))


def _interchanged(
    loop: Reduce,
    origin: Origin,
    absorbed: Absorbed,
    shares_last: bool = False,
    most: int = FEW_COLUMNS,
) -> Nodes:
    shape = arrays.shape(loop.monoid.units[0])
    results = by_columns(shape, partial(_columns, loop, origin=origin), origin, shares_last, most)
    if isinstance(built := bare(loop.values[0]), Project) and isinstance(built.loop, Build):
        absorbed[origin] = {built.loop.origin: None}
    remarks.applied(loop.origin, "each column is reduced by itself")
    # With no column there is no reduction to run the checks on the rows, or on their number.
    checks = [*effects_of(loop.size), *(row_checks(loop, loop.values, shape) or ())]
    return tuple(build.after(checks, array) for array in results)


# When to do it


def _repeated(loop: Reduce) -> list[Node]:
    return repeated_work(loop, loop.values, arrays.shape(loop.monoid.units[0]))


def _if_cheap(loop: Reduce, origin: Origin, absorbed: Absorbed) -> Nodes | None:
    loop, shape = _with_one_shape(loop, origin), arrays.shape(loop.monoid.units[0])
    if not _can_interchange(loop) or row_checks(loop, loop.values, shape) is None:
        remarks.missed(loop.origin, "its rows are not plain arrays of one shape")
        return None
    for shares_last in False, True:
        if is_worth_parting(loop, loop.values, shape, shares_last):
            return _interchanged(loop, origin, absorbed, shares_last)
    if fits_in_registers(loop, loop.values, shape):
        return _interchanged(loop, origin, absorbed, most=MOST_COLUMNS)
    remarks.missed(loop.origin, "each column would repeat much of its row's work")
    return None


def _if_cheap_without_weights(loop: Reduce, origin: Origin, absorbed: Absorbed) -> Nodes | None:
    shape = arrays.shape(loop.monoid.units[0])
    weighted = with_weights_apart(loop, origin) if _can_interchange(loop) else None
    if not weighted or row_checks(weighted, weighted.values, shape) is None:
        return None
    if not is_worth_parting(weighted, weighted.values, shape):
        return None

    def parted(rows: Reduce) -> Nodes:
        return _interchanged(with_weights_apart(rows, origin) or rows, origin, absorbed)

    is_row_scratch = not _is_outermost(loop) and interval(loop.size)[1] <= MAX_ELEMENTS
    is_row_scratch &= not has_rows_of_weights(loop)
    return parted(loop) if is_row_scratch else in_blocks(loop, origin, parted)


def _unless_loops_repeat(loop: Reduce, origin: Origin, absorbed: Absorbed) -> Nodes | None:
    if _can_interchange(loop) and not any(isinstance(node, Loop) for node in _repeated(loop)):
        return _interchanged(loop, origin, absorbed)
    return None


# The other rewrites


def _as_fold(loop: Reduce, origin: Origin, _: Absorbed) -> Nodes:
    units = loop.monoid.units
    state = tuple(map(state_like, loop.monoid.lefts, units))
    nexts = combine(loop.monoid, state, loop.values)
    head = loop.size, loop.index, state, units
    return arrays.results(Fold(*head, nexts, (), origin, monoid=_on_elements(loop)))


def _by_indices(loop: FlatMap, origin: Origin, _: Absorbed) -> Nodes:
    kept, count = arrays.results(replace(loop, values=(loop.index,), origin=origin))
    k = arrays.loop_index(count)
    rows = substitute(loop.values, {loop.index: arrays.index(kept, k)})
    remarks.applied(loop.origin, "it collects its rows' indices, and then copies them at once")
    return *arrays.results(Build(count, k, rows, loop.origin)), count
