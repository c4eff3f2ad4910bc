"""Inlines the calls that stand between a `map` and its consumer, so that the laws hold."""

from ...lang.origin import Role
from ...lang.source import Span
from ..nodes import (
    After,
    Counted,
    Index,
    Invoke,
    Node,
    Nodes,
    Procedure,
    Project,
    Size,
    bare,
    reachable,
    users,
)
from ..procedures import Inlining
from ..rewrite import Bindings
from .limits import too_large

_CONSUMERS = Role.Map, Role.ZipWith, Role.Sum, Role.Fold
_MOST_NODES = 100_000


def with_laws_kept(results: Nodes, span: Span) -> Nodes:
    while calls := _Graph(results).joined_calls():
        results = Inlining(calls).all(results, Bindings({}))
        if len(reachable(results)) > _MOST_NODES:
            raise too_large(span)
    return results


class _Graph:
    def __init__(self, results: Nodes) -> None:
        self.results, self.nodes = results, reachable(results)
        self.users = users(self.nodes)
        loops = (node for node in self.nodes if isinstance(node, Counted))
        self.consumers = {loop.index for loop in loops if loop.origin.role in _CONSUMERS}

    def _callee(self, node: Node) -> Procedure | None:
        callee = node.callee if isinstance(node, Invoke) else None
        return callee if isinstance(callee, Procedure) and not callee.is_recursive else None

    def joined_calls(self) -> set[Node]:
        found: set[Node] = set()
        for array in (node for node in self.nodes if isinstance(node, Project) and node.rank):
            if self._is_map(array) and self.has_one_consumer(array):
                found.update(filter(self._callee, [array.loop, *self._readers(array)]))
        return found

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

    def has_one_consumer(self, array: Node) -> bool:
        readers = self._readers(array)
        if len(readers) == 1 and (callee := self._callee(readers[0])):
            pairs = zip(callee.parameters, readers[0].operands, strict=True)
            own = [param for param, x in pairs if bare(x) is array]
            return len(own) == 1 and _Graph(callee.results).has_one_consumer(own[0])
        indices = {bare(x.index) if isinstance(x, Index) else None for x in readers}
        return len(indices) == 1 and indices <= self.consumers
