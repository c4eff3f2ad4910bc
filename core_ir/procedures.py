"""The procedures that a graph calls, and each of them as a function for the passes."""

from collections.abc import Container, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from ..lang.signature import FlatType, Layout
from .nodes import Argument, ForeignCall, Function, Invoke, Loop, Node, Nodes, Procedure, reachable
from .rewrite import Bindings, Rewrite, substitute

CallGraph = dict[Procedure, list[Procedure]]


def callees(roots: Nodes) -> list[Procedure]:
    calls = (node.callee for node in reachable(roots) if isinstance(node, Invoke))
    return [callee for callee in dict.fromkeys(calls) if isinstance(callee, Procedure)]


def call_graph(roots: Nodes) -> CallGraph:
    """Each procedure that the roots may come to, with those that it calls."""
    graph: CallGraph = {}
    for procedure in (pending := callees(roots)):
        if procedure not in graph:
            graph[procedure] = callees(procedure.results)
            pending += graph[procedure]
    return graph


def callers_first(graph: CallGraph) -> list[Procedure]:
    """Those that no recursion leads to, each after all that call it."""
    sorter = TopologicalSorter[Procedure](dict.fromkeys(graph, ()))
    for caller, called in graph.items():
        for callee in called:
            sorter.add(callee, caller)
    with suppress(CycleError):  # it still gives all that the cycles do not hold up
        sorter.prepare()
    found: list[Procedure] = []
    while ready := sorter.get_ready():
        found += ready
        sorter.done(*ready)
    return found


def mark_calls_of_c(graph: CallGraph) -> None:
    def calls_c(node: Node) -> bool:
        return isinstance(node, ForeignCall) or (isinstance(node, Invoke) and node.callee.calls_c)

    for procedure in graph:
        procedure.calls_c = any(map(calls_c, reachable(procedure.results)))
    while more := [p for p in graph if not p.calls_c and any(q.calls_c for q in graph[p])]:
        for procedure in more:
            procedure.calls_c = True


def as_function(procedure: Procedure) -> Function:
    """Its arrays are dense, and each has sizes of its own."""
    arguments = tuple(
        Argument.of(f"x{k}", FlatType(param.dtype, param.rank), Layout())
        for k, param in enumerate(procedure.parameters)
    )
    inputs = zip(procedure.parameters, (a.parts[0] for a in arguments), strict=True)
    results = substitute(procedure.results, dict(inputs))
    kinds = tuple(FlatType(*kind) for kind in procedure.kinds)
    return Function(procedure.name, procedure.span, arguments, (), kinds, results, procedure)


class Inlining(Rewrite):
    """Puts the bodies of their procedures in the place of these calls."""

    def __init__(self, calls: Container[Node]) -> None:
        self.calls = calls

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not (isinstance(loop, Invoke) and loop in self.calls):
            return super().loop(loop, scope)
        assert isinstance(loop.callee, Procedure)
        given = zip(loop.callee.parameters, self.all(loop.operands, scope), strict=True)
        return dict(enumerate(substitute(loop.callee.results, dict(given))))
