"""A reduction of whole rows becomes reductions of scalars, or else folds.

If each column can be reduced by itself with little work repeated, it is, and the loop passes see an
ordinary contraction. A few columns share one loop, however much work they have in common.

    reduce k: build j: x[k] * b[k, j]        becomes        build j: reduce k: x[k] * b[k, j]

Other rows are added in a tree of nested folds, each of at most `_FAN_IN` steps but the outermost,
so that the error stays that of pairwise summation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...lang.origin import Origin
from ..fusion.producer_consumer import Absorbed
from ..nodes import (
    Build,
    Call,
    Check,
    Const,
    Fold,
    ForeignCall,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite, Substitution, state_like, substitute
from ..simplify import arrays, build
from ..simplify.bounds import interval
from .regrouping import combine, element, partial_origin, reduces_rows

_FAN_IN = 32
_LEVELS = 4
_FEW_COLUMNS = 4
_CHEAP_TO_REPEAT = 4  # operations


def fold_rows(function: Function, absorbed: Absorbed) -> Function | None:
    """The function without reductions of rows, or None if it has none."""
    if not any(map(reduces_rows, reachable(function.roots))):
        return None
    return _FoldRows(absorbed).function(function)


class _FoldRows(Rewrite):
    def __init__(self, absorbed: Absorbed) -> None:
        self.absorbed = absorbed

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not reduces_rows(loop):
            return super().loop(loop, scope)
        origin = partial_origin(loop, self.absorbed)
        if columns := _by_columns(loop, origin):
            built = bare(loop.values[0])
            if isinstance(built, Project) and isinstance(built.loop, Build):
                self.absorbed[origin][built.loop.origin] = None
            # With no column there is no reduction to run the checks on the number of rows.
            checked = [build.after(effects_of(loop.size), array) for array in columns]
            return dict(enumerate(self.all(checked, scope)))
        loop = replace(loop, origin=origin)
        level = _LEVELS - 1 if loop.values[0].dtype.is_float else 0
        while level and interval(loop.size)[1] <= _FAN_IN**level:
            level -= 1
        return dict(enumerate(self.all(_tree(loop, build.ZERO, loop.size, level), scope)))


def _by_columns(loop: Reduce, origin: Origin) -> Nodes | None:
    """Unlike `wide_rows`, it gives up if each column would repeat much of its row's work."""
    if any(row.rank != 1 for row in loop.values):
        return None
    width, positions = arrays.size(loop.units[0]), range(len(loop.values))
    is_even = all(arrays.size(row) is width and not effects_of(row) for row in loop.values)
    if not is_even or not all(map(_is_delayed, loop.values + loop.units)):
        return None

    def reduction(columns: Sequence[Node]) -> Nodes:
        k = arrays.loop_index(loop.size)
        items = [element(row, [j]) for j in columns for row in loop.values]
        values = substitute(items, {loop.index: k})
        lefts, rights = (
            [tuple(Param(row.dtype) for row in loop.values) for _ in columns] for _ in "lr"
        )
        combined = sum(map(partial(_combined, loop), lefts, rights), ())
        units = tuple(element(unit, [j]) for j in columns for unit in loop.units)
        sides = sum(lefts, ()), sum(rights, ())
        return arrays.results(Reduce(loop.size, k, values, units, *sides, combined, True, origin))

    match bare(width):
        case Const(count) if 0 < count <= _FEW_COLUMNS:
            totals = reduction([build.const(j) for j in range(int(count))])
            rows = (arrays.stack(totals[k :: len(positions)], origin) for k in positions)
            return tuple(build.after(effects_of(width), row) for row in rows)
    j = arrays.loop_index(width)
    items = tuple(element(row, [j]) for row in loop.values)
    of_row = [n for n in reachable(items) if loop.index in n.free and j not in n.free]
    is_light = not any(isinstance(node, Loop | Call | ForeignCall | Check) for node in of_row)
    if not is_light or sum(isinstance(node, Op) for node in of_row) > _CHEAP_TO_REPEAT:
        return None
    return arrays.results(Build(width, j, reduction([j]), origin))


def _is_delayed(row: Node) -> bool:
    """Whether one element of the row can be had without the others."""
    row = bare(row)
    return isinstance(row, Index) or (isinstance(row, Project) and isinstance(row.loop, Build))


def _combined(loop: Reduce, lefts: Nodes, rights: Nodes) -> Nodes:
    """The operator on elements. Only sums and products reduce rows, and theirs go by columns."""
    j = arrays.loop_index(arrays.size(loop.units[0]))
    items = tuple(element(row, [j]) for row in loop.combined)
    sides = dict(zip(loop.lefts + loop.rights, lefts + rights, strict=True))
    on_elements = Substitution({j: j})
    for node in reachable(items):
        if isinstance(node, Index) and isinstance(row := bare(node.array), Param):
            on_elements.scope.copies[node] = sides[row]
    return tuple(map(on_elements, items))


def _tree(loop: Reduce, start: Node, count: Node, level: int) -> Nodes:
    """The reduction of `count` rows from `start`, by a fold over parts of `_FAN_IN ** level`."""
    part = build.const(_FAN_IN**level)
    steps = build.op("quot", build.op("add", count, build.const(_FAN_IN**level - 1)), part)
    i = arrays.loop_index(steps)
    done = build.op("mul", i, part)
    if level:
        first = build.op("add", start, done)
        rest = build.op("min", part, build.op("sub", count, done))
        rows = _tree(loop, first, rest, level - 1)
    else:
        rows = substitute(loop.values, {loop.index: build.op("add", start, i)})
    state = tuple(map(state_like, loop.lefts, loop.units))
    nexts = combine(loop, state, rows)
    if level:  # The parts check their rows' lengths, even if there is no element to add.
        nexts = tuple(build.after(rows, node) for node in nexts)
    return arrays.results(Fold(steps, i, state, loop.units, nexts, (), loop.origin))
