"""Activity analysis: the floats that depend on the variables, and on which a result depends."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...lang.diagnostics import compile_error
from ...lang.dtypes import BOOL
from ...lang.signature import CFunction
from ...lang.source import Span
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
    Invoke,
    Loop,
    Monoid,
    Node,
    Op,
    Polynomial,
    Procedure,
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


def sources_of(results: Sequence[Node], since: int, stops: Collection[Node]) -> set[Node]:
    """The floats with which the results change, other than by way of the `stops`."""
    edges = _graph(
        results, since, lambda x: _sources(x) if x.dtype.is_float and x not in stops else ()
    )
    return _closure(results, edges)


def _goes_through_bits(variables: Collection[Node], results: Sequence[Node]) -> bool:
    """Whether a result depends on a variable by way of an integer that has its bits."""

    def sources(node: Node) -> Sequence[Node]:
        if node.dtype is BOOL or not isinstance(node, Op | Polynomial):
            return () if node.dtype is BOOL else _sources(node)
        if isinstance(node, Polynomial) or node.primitive.name == "bitcast":
            return node.operands
        return [x for x in _sources(node) if x.dtype.is_float == node.dtype.is_float]

    return any(not node.dtype.is_float for node in _between(variables, results, sources))


def refuse_what_has_no_derivative(
    variables: Collection[Node], results: Sequence[Node], active: Collection[Node], span: Span
) -> None:
    hint = "give it one with `customJvp`, or say that it has none with `stopGradient`"
    for node in sorted(active, key=by_id):
        call = node.loop if isinstance(node, Project) else node
        callee = call.callee if isinstance(call, Invoke) else None
        name = call.symbol if isinstance(call, ForeignCall) else None
        if name := callee.name if isinstance(callee, CFunction) else name:
            message = f"the C function `{name}` has no derivative"
            raise compile_error("NoDerivative", message, span, hint)
        if isinstance(callee, Procedure) and not callee.results:
            message = f"`{callee.name}` cannot take a derivative of its own recursive call"
            raise compile_error("NoDerivative", message, span, hint)
    if _goes_through_bits(variables, results):
        message = "a number that is made from the bits of another has no derivative"
        raise compile_error("NoDerivative", message, span, hint)


def _between(
    variables: Collection[Node], results: Sequence[Node], edges: Callable[[Node], Sequence[Node]]
) -> set[Node]:
    sources = _graph(results, min(map(by_id, variables)), edges)
    users: dict[Node, list[Node]] = defaultdict(list)
    for node, own in sources.items():
        for source in own:
            users[source].append(node)
    return _closure(variables, users) & _closure((x for x in results if x.dtype.is_float), sources)


def _graph(
    results: Sequence[Node], since: int, edges: Callable[[Node], Sequence[Node]]
) -> dict[Node, list[Node]]:
    sources: dict[Node, list[Node]] = defaultdict(list)
    for node in reachable(tuple(results), since):
        sources[node] += edges(node)
        for param, values in _bound(node):
            sources[param] += values
    return sources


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
        case Invoke():
            return loop.operands if loop.kinds[k][0].is_float else ()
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
