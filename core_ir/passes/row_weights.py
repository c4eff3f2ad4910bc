"""Takes the costly numbers out of the rows of a reduction, so that its columns can run apart.

    reduce k: build j: f m[k] * m[k, j]         w = build k: f m[k]
                                                reduce k: build j: w[k] * m[k, j]

A row that is a recurrence is taken out whole, so that several run side by side. What is taken out
of a long reduction is stored for one block of rows at a time.
"""

from collections.abc import Callable
from dataclasses import replace

from ...lang.origin import Origin, Scope
from ..nodes import (
    Build,
    Call,
    Fold,
    ForeignCall,
    Loop,
    Node,
    Nodes,
    Project,
    Reduce,
    Select,
    bare,
    reachable,
)
from ..queries import stored_shape
from ..rewrite import combine, state_like, substitute, transplanted
from ..simplify import arrays
from ..simplify.build import ONE, const, nonnegative, op
from .columns import column_of

_BLOCK = 1 << 15  # elements
_FEWEST_ROWS = 16


def with_weights_apart(loop: Reduce, origin: Origin) -> Reduce | None:
    if not (weights := _weights(loop)):
        return None
    k, apart = arrays.loop_index(loop.size), replace(origin, scope=Scope(origin.scope))
    tables = arrays.results(Build(loop.size, k, substitute(weights, {loop.index: k}), apart))
    stored = {x: arrays.index(table, loop.index) for x, table in zip(weights, tables, strict=True)}
    return replace(loop, values=transplanted(loop.values, stored))


def has_recurrences(loop: Reduce) -> bool:
    return any(weight.rank for weight in _weights(loop))


def _weights(loop: Reduce) -> Nodes:
    """The costly values that every element of a row needs, whichever branches it takes."""
    place = [*map(arrays.loop_index, arrays.shape(loop.monoid.units[0]))]
    pending = [column_of(row, place, loop.index) for row in loop.values]
    seen: set[Node] = set()
    found: list[Node] = []
    while pending:
        if (node := pending.pop()) in seen or loop.index not in node.free:
            continue
        seen.add(node)
        is_shared = node.free.isdisjoint(place) and not isinstance(node, Loop)
        if is_shared and node.rank == 1 and _is_recurrence(node, loop):
            found.append(node)
        elif node.rank or not is_shared:
            pending += [node.condition] if isinstance(node, Select) else node.operands
        elif _is_costly(node, loop):
            found.append(node)
    return tuple(found)


def _is_recurrence(row: Node, loop: Reduce) -> bool:
    if not (isinstance(row, Project) and type(row.loop) is Fold):
        return False
    return row.position >= len(row.loop.state) and stored_shape(loop, row) is not None


def _is_costly(number: Node, loop: Reduce) -> bool:
    own = (node for node in reachable((number,)) if loop.index in node.free)
    return any(isinstance(node, Loop | Call | ForeignCall) for node in own)


def in_blocks(loop: Reduce, origin: Origin, each: Callable[[Reduce], Nodes]) -> Nodes:
    """A fold over blocks of the rows. `each` gives the results of one block's reduction."""
    width = bare(arrays.size(loop.monoid.units[0])) if has_recurrences(loop) else ONE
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
