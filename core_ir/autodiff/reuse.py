"""What the way back through a map loads from the way there, and does not compute again.

That is the map's own elements. If the map must run anyway, because its adjoint depends on it, it is
also the sums and the products of matrices on the way to them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..nodes import (
    After,
    Build,
    Call,
    Check,
    Custom,
    Mark,
    Node,
    Nodes,
    Project,
    Proxy,
    Reduce,
    Select,
    by_id,
    reachable,
)
from ..patching import Exchange
from ..simplify import arrays
from ..simplify.monoids import bare_shape
from .failures import Risk
from .tapes import Entry


def from_results(
    loop: Build, entries: list[Entry], seeds: Sequence[Entry], risk: Callable[[Node], Risk]
) -> tuple[list[Entry], Nodes]:
    """Also gives the results of the map that stores more, if there is one."""
    read = reachable(_parts(entries), loop.index.id)
    is_run = loop in reachable(_parts(seeds), loop.id)
    values = {_core(value): k for k, value in enumerate(loop.values)}
    more = [x for x in _contractions(loop, risk) if is_run and x in read and x not in values]
    results = arrays.results(replace(loop, values=(*loop.values, *more)) if more else loop)
    loads = dict(zip(more, results[len(loop.values) :], strict=True))
    for node in read:
        own = _core(node)
        # Under a rule the value itself is constant, and must not take the rule's derivative.
        is_same = node is not own or not _has_rule(loop.values[values.get(own, 0)])
        if isinstance(own, Call | Project) and own in values and loop.index in own.free and is_same:
            loads[node] = results[values[own]]
    if not loads:
        return entries, ()
    exchange = Exchange({}, keeps=[loop.index])
    exchange.put((x, arrays.index(array, loop.index)) for x, array in loads.items())
    return [(x, part.changed(exchange)) for x, part in entries], results * bool(more)


def _parts(entries: Sequence[Entry]) -> Nodes:
    return tuple(node for _, part in entries for node in part.parts)


def _core(node: Node) -> Node:
    return _core(node.value) if isinstance(node, After | Proxy | Custom) else node


def _has_rule(node: Node) -> bool:
    return isinstance(node, Custom) or (isinstance(node, After | Proxy) and _has_rule(node.value))


def _contractions(loop: Build, risk: Callable[[Node], Risk]) -> list[Node]:
    """The arrays of sums that every iteration makes, all of one shape."""
    seen, pending = set[Node](), list(loop.values)
    while pending:
        if (node := pending.pop()) not in seen and loop.index in node.free:
            seen.add(node)
            if isinstance(node, Select | Mark | Check):
                pending += node.operands[:1]
            else:
                pending += node.operands + node.body * isinstance(node, Build | Reduce)
    found = [
        node
        for node in sorted(seen, key=by_id)
        if isinstance(node, Project)
        and isinstance(node.loop, Build)
        and node.free <= {*loop.free, loop.index}
        if any(
            isinstance(x, Reduce) and node.loop.index in x.free
            for x in reachable(node.loop.values, node.loop.index.id)
        )
    ]
    return [
        x for x in found if not risk(x) and all(loop.index not in n.free for n in bare_shape(x))
    ]
