"""Takes the costly numbers out of the rows of a reduction, so that its columns can run apart.

    reduce k: build j: f m[k] * m[k, j]         w = build k: f m[k]
                                                reduce k: build j: w[k] * m[k, j]

Those of a long reduction are stored for one block of rows at a time.
"""

from collections.abc import Callable
from dataclasses import replace

from ...lang.origin import Origin, Scope
from ..nodes import Build, Call, Fold, ForeignCall, Loop, Node, Nodes, Reduce, Select, reachable
from ..rewrite import combine, state_like, substitute, transplanted
from ..simplify import arrays
from ..simplify.build import const, nonnegative, op
from .columns import column_of

_BLOCK = 1 << 15  # rows


def with_weights_apart(loop: Reduce, origin: Origin) -> Reduce | None:
    if not (weights := _weights(loop)):
        return None
    k, apart = arrays.loop_index(loop.size), replace(origin, scope=Scope(origin.scope))
    tables = arrays.results(Build(loop.size, k, substitute(weights, {loop.index: k}), apart))
    stored = {x: arrays.index(table, loop.index) for x, table in zip(weights, tables, strict=True)}
    return replace(loop, values=transplanted(loop.values, stored))


def _weights(loop: Reduce) -> Nodes:
    """The costly numbers that every element of a row needs, whichever branches it takes."""
    place = [*map(arrays.loop_index, arrays.shape(loop.monoid.units[0]))]
    pending = [column_of(row, place, loop.index) for row in loop.values]
    seen: set[Node] = set()
    found: list[Node] = []
    while pending:
        if (node := pending.pop()) in seen or loop.index not in node.free:
            continue
        seen.add(node)
        if node.rank or isinstance(node, Loop) or not node.free.isdisjoint(place):
            pending += [node.condition] if isinstance(node, Select) else node.operands
        elif any(
            isinstance(x, Loop | Call | ForeignCall) and loop.index in x.free
            for x in reachable((node,))
        ):
            found.append(node)
    return tuple(found)


def in_blocks(loop: Reduce, origin: Origin, each: Callable[[Reduce], Nodes]) -> Nodes:
    """A fold over blocks of the rows. `each` gives the results of one block's reduction."""
    length = const(_BLOCK)
    count = op("add", op("quot", loop.size, length), const(1))
    block = arrays.loop_index(count)
    first = op("mul", block, length)
    size = nonnegative(op("min", length, op("sub", loop.size, first)))
    k = arrays.loop_index(size)
    rows = substitute(loop.values, {loop.index: op("add", first, k)})
    state = tuple(map(state_like, loop.monoid.lefts, loop.monoid.units))
    nexts = combine(loop.monoid, state, each(replace(loop, size=size, index=k, values=rows)))
    return arrays.results(Fold(count, block, state, loop.monoid.units, nexts, (), origin))
