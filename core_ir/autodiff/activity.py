"""Activity analysis: the floats that depend on the variables, and on which a result depends."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...lang.dtypes import BOOL
from ..nodes import (
    After,
    ArrayLiteral,
    Build,
    Call,
    Change,
    Custom,
    FlatMap,
    Fold,
    ForeignCall,
    Histogram,
    Index,
    Loop,
    Monoid,
    Node,
    Op,
    Polynomial,
    Project,
    Proxy,
    Reduce,
    Scan,
    Search,
    Select,
    While,
    by_id,
    reachable,
)
from ..simplify import arrays
from ..simplify.monoids import on_elements_of_equal_rows, primitives_of

_FLAT = "ffloor", "fceil", "fround", "bitcast"


def active_nodes(variables: Collection[Node], results: Sequence[Node]) -> set[Node]:
    return _between(variables, results, lambda node: _sources(node) if node.dtype.is_float else ())


def goes_through_bits(variables: Collection[Node], results: Sequence[Node]) -> bool:
    """Whether a result depends on a variable by way of an integer that has its bits."""

    def sources(node: Node) -> Sequence[Node]:
        if node.dtype is BOOL or not isinstance(node, Op | Polynomial):
            return () if node.dtype is BOOL else _sources(node)
        if isinstance(node, Polynomial) or node.primitive.name == "bitcast":
            return node.operands
        return [x for x in _sources(node) if x.dtype.is_float == node.dtype.is_float]

    return any(not node.dtype.is_float for node in _between(variables, results, sources))


def _between(
    variables: Collection[Node], results: Sequence[Node], edges: Callable[[Node], Sequence[Node]]
) -> set[Node]:
    sources: dict[Node, list[Node]] = defaultdict(list)
    for node in reachable(tuple(results), min(map(by_id, variables))):
        sources[node] += edges(node)
        for param, values in _bound(node):
            sources[param] += values
    users: dict[Node, list[Node]] = defaultdict(list)
    for node, own in sources.items():
        for source in own:
            users[source].append(node)
    return _closure(variables, users) & _closure((x for x in results if x.dtype.is_float), sources)


def _closure(starts: Iterable[Node], edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    found, pending = set[Node](), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += edges.get(node, ())
    return found


def _sources(node: Node) -> Sequence[Node]:
    match node:
        case Op(primitive, operands):
            return () if primitive.name in _FLAT else operands
        case Call() | ForeignCall() | ArrayLiteral() | Custom():
            return node.operands
        case Select(_, then, otherwise):
            return then, otherwise
        case After(value=one) | Index(array=one):
            return (one,)
        case Change(array=array, value=value):
            return array, value
        case Proxy(_, likes):
            return likes
        case Project(loop, k):
            return _of_result(loop, k)
    return ()


def _of_result(loop: Loop, k: int) -> Sequence[Node]:
    match loop:
        case Build(values=values) | FlatMap(values=values):
            return values[k : k + 1]
        case Search():
            return ()
        case Reduce(values=values, monoid=monoid):
            return values[k], monoid.combined[k], monoid.units[k]
        case Histogram(values=values, monoid=monoid, firsts=firsts):
            return values[k], monoid.combined[k], firsts[k]
        case Fold(state=state, outputs=outputs) if k >= len(state):
            return (outputs[k - len(state)],)
    assert isinstance(loop, Fold | While)
    return (loop.state[k],)


def _bound(loop: Node) -> Iterable[tuple[Node, Sequence[Node]]]:
    """A loop's variables, and what they may hold."""
    if isinstance(loop, Fold | While):
        yield from zip(loop.state, zip(loop.firsts, loop.nexts, strict=True), strict=True)
    if isinstance(loop, Reduce | Histogram | Scan):
        for k, sides in enumerate(zip(loop.monoid.lefts, loop.monoid.rights, strict=True)):
            held = [*_of_result(loop, k), loop.values[k], loop.monoid.combined[k]]
            totals = [loop.nexts[k]] if isinstance(loop, Scan) else []
            yield from ((param, held) for param in [*sides, *totals])


def active_results(loop: Loop, active: Collection[Node]) -> list[int]:
    """With the state that only a later step or an output needs."""
    state = loop.state if isinstance(loop, Fold | While) else ()
    return [
        k
        for k, result in enumerate(arrays.results(loop))
        if (state[k] if k < len(state) else result) in active
    ]


def operators(loop: Reduce | Histogram) -> list[str | None]:
    """The primitive that is all there is to each component, on each element."""
    monoid: Monoid | None = loop.monoid
    if any(left.rank for left in loop.monoid.lefts):
        monoid = on_elements_of_equal_rows(loop.monoid)
    found = primitives_of(monoid) if monoid else [None] * len(loop.values)
    return [primitive.name if primitive else None for primitive in found]
