"""Takes the costly numbers out of the rows of a reduction, so that its columns can run apart.

    reduce k: build j: f m[k] * m[k, j]         w = build k: f m[k]
                                                reduce k: build j: w[k] * m[k, j]

The weights of a sum of matrices may be a row, and the sum is then a matrix product. A row that is a
recurrence is taken out whole, so that several run side by side. What is taken out of a long
reduction is stored for one block of rows at a time.
"""

from collections.abc import Callable
from dataclasses import replace

from ...lang.origin import Origin, Scope
from ..nodes import (
    Build,
    Fold,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Select,
    bare,
)
from ..queries import stored_shape
from ..rewrite import combine, state_like, substitute, transplanted
from ..simplify import arrays
from ..simplify.build import ONE, after, const, nonnegative, op
from .columns import column_of, columns_of, factors, is_costly, row_checks

_BLOCK = 1 << 15  # elements
_FEWEST_ROWS = 16


def with_weights_apart(loop: Reduce, origin: Origin) -> Reduce | None:
    apart, shape = replace(origin, scope=Scope(origin.scope)), arrays.shape(loop.monoid.units[0])
    place = [*map(arrays.loop_index, shape)]
    items = columns_of(loop, loop.values, place)
    if whole := _later_factors(loop, items, place):
        tabled = _with_tables(loop, whole, apart)
        return with_weights_apart(tabled, origin) or tabled
    if weights := _weights(loop, items, place, along=place[0]):
        if (checks := row_checks(loop, loop.values, shape)) is None:
            return None
        j = arrays.loop_index(shape[0])
        rows = Build(shape[0], j, substitute(weights, {place[0]: j}), apart)
        tables = _tables(loop, arrays.results(rows), apart)
        items = transplanted(
            items, {x: arrays.index(t, place[0]) for x, t in zip(weights, tables, strict=True)}
        )
        for size, index in zip(shape[::-1], place[::-1], strict=True):
            items = arrays.results(Build(size, index, items, origin))
        return replace(loop, size=after(checks, loop.size), values=items)
    as_written = tuple(column_of(row, place, loop.index) for row in loop.values)
    weights = _weights(loop, as_written, place)
    return _with_tables(loop, weights, apart) if weights else None


def _later_factors(loop: Reduce, items: Nodes, place: list[Param]) -> Nodes:
    """The rows that a matrix reads along another axis than its first."""
    rows = (row for x, row in factors(loop, items, place).items() if x.free & {*place[1:]})
    return tuple(row for row in dict.fromkeys(rows) if stored_shape(loop, row) is not None)


def _with_tables(loop: Reduce, weights: Nodes, origin: Origin) -> Reduce:
    stored = dict(zip(weights, _tables(loop, weights, origin), strict=True))
    return replace(loop, values=transplanted(loop.values, stored))


def _tables(loop: Reduce, weights: Nodes, origin: Origin) -> list[Node]:
    """The weights, as loads from arrays."""
    k = arrays.loop_index(loop.size)
    tables = Build(loop.size, k, substitute(weights, {loop.index: k}), origin)
    return [arrays.index(table, loop.index) for table in arrays.results(tables)]


def has_rows_of_weights(loop: Reduce) -> bool:
    place = [*map(arrays.loop_index, arrays.shape(loop.monoid.units[0]))]
    items = columns_of(loop, loop.values, place)
    is_along = bool(_later_factors(loop, items, place) or _weights(loop, items, place, place[0]))
    return is_along or any(weight.rank for weight in _weights(loop, items, place))


def _weights(loop: Reduce, items: Nodes, place: list[Param], along: Param | None = None) -> Nodes:
    """The costly values that every element of a row needs, whichever branches it takes.

    Or those that differ `along` one of several axes, and so are an operand of a matrix product.
    """
    pending, seen = [*items], set[Node]()
    found: list[Node] = []
    while pending and not (along and len(place) == 1):
        if (node := pending.pop()) in seen or loop.index not in node.free:
            continue
        seen.add(node)
        is_shared = node.free.intersection(place) == {along} - {None} and not isinstance(node, Loop)
        if is_shared and node.rank == 1 and not along and _is_recurrence(node, loop):
            found.append(node)
        elif node.rank or not is_shared:
            pending += [node.condition] if isinstance(node, Select) else node.operands
        elif along and isinstance(node, Op) and node.primitive.compares:
            pending += node.operands  # as in the test for a change of 0
        elif is_costly(node, loop):
            found.append(node)
    return tuple(found)


def _is_recurrence(row: Node, loop: Reduce) -> bool:
    if not (isinstance(row, Project) and type(row.loop) is Fold):
        return False
    return row.position >= len(row.loop.state) and stored_shape(loop, row) is not None


def in_blocks(loop: Reduce, origin: Origin, each: Callable[[Reduce], Nodes]) -> Nodes:
    """A fold over blocks of the rows. `each` gives the results of one block's reduction."""
    width = bare(arrays.size(loop.monoid.units[0])) if has_rows_of_weights(loop) else ONE
    length = op("max", op("quot", const(_BLOCK), op("max", width, ONE)), const(_FEWEST_ROWS))
    count = op("add", op("quot", loop.size, length), const(1))
    block = arrays.loop_index(count)
    first = op("mul", block, length)
    size = nonnegative(op("min", length, op("sub", loop.size, first)))
    k = arrays.loop_index(size)
    rows = substitute(loop.values, {loop.index: op("add", first, k)})
    state = tuple(map(state_like, loop.monoid.lefts, loop.monoid.units))
    nexts = combine(loop.monoid, state, each(replace(loop, size=size, index=k, values=rows)))
    return arrays.results(Fold(count, block, state, loop.monoid.units, nexts, (), origin))
