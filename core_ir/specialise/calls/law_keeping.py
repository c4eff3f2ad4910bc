"""Inlines the calls that stand between a `map` and its consumer, so that the laws hold.

Only the first and last loops of a function can be joined to its caller's. So the rest of a long one
becomes a worker, which is called, and what is inlined is a short wrapper.
"""

from collections.abc import Callable, Sequence

from ....lang.origin import Role
from ....lang.source import Span
from ...nodes import (
    After,
    Counted,
    Index,
    Invoke,
    Loop,
    Node,
    Nodes,
    Param,
    Procedure,
    Project,
    Size,
    bare,
    by_id,
    reachable,
    users,
)
from ...procedures import Inlining
from ...rewrite import Bindings
from ...risks import fail_together
from ...simplify.rectangles import may_be_ragged
from ..base.limits import too_large

_CONSUMERS = Role.Map, Role.ZipWith, Role.Sum, Role.Fold
_MOST_NODES = 100_000
_WORTH_A_WORKER = 40  # nodes
_MOST_SHIFTS = 8  # of a loop from the worker to the wrapper


def with_laws_kept(results: Nodes, span: Span) -> Nodes:
    while calls := _Graph(results).joined_calls():
        results = Inlining(calls).all(results, Bindings({}))
        if len(reachable(results)) > _MOST_NODES:
            raise too_large(span)
    return results


def worker_of(procedure: Procedure) -> tuple[Nodes, Nodes] | None:
    """What the worker would take from the wrapper, and what it would give back."""
    graph, own = _Graph(procedure.results), set(procedure.parameters)
    first, last = graph.consumers_of(procedure.parameters), graph.last_maps()
    before = set(reachable(tuple(first)))
    middle = {x for x in graph.nodes if isinstance(x, Loop) and x.free <= own} - before - last

    def is_given(node: Node) -> bool:
        if isinstance(node, Size):
            return is_given(bare(node.array))
        return node in own or (
            isinstance(node, Project) and node.free <= own and node.loop in before
        )

    for _ in range(_MOST_SHIFTS if first or last else 0):
        outputs = _frontier(
            procedure.results, lambda x: isinstance(x, Project) and x.loop in middle
        )
        if fail_together(outputs) and not any(map(graph.is_joined, outputs)):
            break
        middle.remove(max((x.loop for x in outputs if isinstance(x, Project)), key=by_id))
    else:
        return None
    if len(reachable(outputs)) < _WORTH_A_WORKER:
        return None
    inputs = _frontier(outputs, is_given)
    return None if any(map(may_be_ragged, inputs + outputs)) else (inputs, outputs)


def _frontier(roots: Nodes, stops: Callable[[Node], bool]) -> Nodes:
    """The nodes that stop a walk down from the roots."""
    seen, pending = set[Node](), list(roots)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += () if stops(node) else node.operands + node.body
    return tuple(sorted(filter(stops, seen), key=by_id))


class _Graph:
    def __init__(self, results: Nodes) -> None:
        self.results, self.nodes = results, reachable(results)
        self.users = users(self.nodes)
        loops = (node for node in self.nodes if isinstance(node, Counted))
        self.consumers: dict[Node | None, Node] = {
            x.index: x for x in loops if x.origin.role in _CONSUMERS
        }

    def _callee(self, node: Node) -> Procedure | None:
        callee = node.callee if isinstance(node, Invoke) else None
        return callee if isinstance(callee, Procedure) and not callee.is_recursive else None

    def joined_calls(self) -> set[Node]:
        found: set[Node] = set()
        for array in (node for node in self.nodes if isinstance(node, Project) and node.rank):
            if self.is_joined(array):
                found.update(filter(self._callee, [array.loop, *self._readers(array)]))
        return found

    def is_joined(self, array: Node) -> bool:
        return self._is_map(array) and bool(self.consumer(array))

    def _is_map(self, array: Node) -> bool:
        if not isinstance(array := bare(array), Project):
            return False
        if callee := self._callee(array.loop):
            return self._is_map(callee.results[array.position])
        return array.loop.origin.role is Role.Map

    def _readers(self, array: Node) -> list[Node]:
        """A root is a reader of its own."""
        found = [array] * (array in self.results)
        for user in self.users.get(array, ()):
            if isinstance(user, After) and user.value is array:
                found += self._readers(user)
            elif not isinstance(user, Size):
                found.append(user)
        return found

    def consumer(self, array: Node) -> Node | None:
        """The loop or the call that alone reads it, if a law would join the two."""
        readers = self._readers(array)
        if len(readers) == 1 and (callee := self._callee(readers[0])):
            pairs = zip(callee.parameters, readers[0].operands, strict=True)
            own = [param for param, x in pairs if bare(x) is array]
            return readers[0] if len(own) == 1 and _Graph(callee.results).consumer(own[0]) else None
        indices = {bare(x.index) if isinstance(x, Index) else None for x in readers}
        return self.consumers.get(indices.pop()) if len(indices) == 1 else None

    def consumers_of(self, parameters: Sequence[Param]) -> set[Node]:
        """Those that laws would join to the parameters, if they were maps."""
        found: set[Node] = set()
        pending: list[Node] = [*parameters]
        for array in pending:
            if (loop := self.consumer(array)) and loop.free <= {*parameters}:
                found.add(loop)
                pending += filter(self._is_map, self.users[loop])
        return found

    def last_maps(self) -> set[Node]:
        """The maps among the results, and those that laws join to them."""
        found: set[Node] = set()
        for array in reversed(self.nodes):
            if isinstance(array, Project) and array.rank and self._is_map(array):
                is_result = [*map(bare, self._readers(array))] == [array]
                if is_result or self.consumer(array) in found:
                    found.add(array.loop)
        return found
