"""Copies of a part of a graph. The rest stays shared with the program around it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from .nodes import Loop, Node, Nodes, Param, Project, reachable
from .rewrite import Bindings, Rewrite, Substitution


class Patch(Rewrite):
    """Copies the nodes that lead to one that `is_changed`. None of those is older than `since`.

    Given a loop's `binders`, it changes one iteration, and not the loop, which that may read.
    """

    def __init__(
        self,
        roots: Sequence[Node],
        is_changed: Callable[[Node], bool],
        since: int,
        binders: Collection[Param] = (),
    ) -> None:
        self.scope, self.stale = Bindings({}), set[Node]()
        for node in reachable(tuple(roots), since):
            if binders and node.free.isdisjoint(binders):
                continue
            if is_changed(node) or not self.stale.isdisjoint(node.operands + node.body):
                self.stale.add(node)

    def __call__(self, node: Node, scope: Bindings | None = None) -> Node:
        scope = (scope or self.scope).home(node)
        return super().__call__(node, scope) if scope.parent or node in self.stale else node


class Redirection(Patch):
    """Takes the results of some loops from other nodes, such as loops that give more."""

    def __init__(
        self, roots: Sequence[Node], others: Mapping[Loop, Nodes], binders: Collection[Param] = ()
    ) -> None:
        self.others = others
        new = [result for results in others.values() for result in results]
        since = min((loop.id for loop in others), default=1 << 62)
        super().__init__([*roots, *new], others.__contains__, since, binders)

    def visit(self, node: Node, scope: Bindings) -> Node:
        if isinstance(node, Project) and node.loop in self.others:
            return self(self.others[node.loop][node.position], scope)
        return super().visit(node, scope)


class Exchange(Substitution):
    """Replaces `Param`s, and `nodes` that depend on them. Those that it `keeps` stay the same."""

    def __init__(
        self,
        values: Mapping[Param, Node],
        nodes: Mapping[Node, Node] | None = None,
        keeps: Iterable[Param] = (),
    ) -> None:
        self.values: dict[Param, Node] = {param: param for param in keeps} | dict(values)
        self.nodes = nodes or {}
        super().__init__(self.values)
        for param in self.values.keys() & self.nodes.keys():
            del self.scope.copies[param]

    def put(self, replacements: Iterable[tuple[Node, Node]]) -> None:
        """Of nodes by others that stay as they are."""
        self.scope.copies.update(replacements)

    def bind(self, param: Param, value: Node) -> None:
        self.values[param] = self.scope.copies[param] = value

    def visit(self, node: Node, scope: Bindings) -> Node:
        return self(self.nodes[node], scope) if node in self.nodes else super().visit(node, scope)
