"""The checks of a graph without its arithmetic: an error in a function is one in its derivative."""

from collections.abc import Iterable
from dataclasses import replace

from ...lang.origin import Role
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    Check,
    Counted,
    Custom,
    FlatMap,
    Histogram,
    Node,
    Project,
    Reduce,
    Search,
    Select,
    Size,
    effects_of,
)
from ..simplify import arrays
from ..simplify.build import TRUE, after, positive, select
from ..simplify.monoids import by_primitives


class Failures:
    """Gives an effect for a node. What is older than `since` is the caller's, and runs as it is."""

    def __init__(self, since: int) -> None:
        self.since = since
        self.found: dict[Node, Node] = {}

    def __call__(self, node: Node) -> Node:
        if node not in self.found:
            self.found[node] = self._of(node) if node.may_fail else TRUE
        return self.found[node]

    def all(self, nodes: Iterable[Node]) -> Node:
        return after(map(self, nodes), TRUE)

    def _of(self, node: Node) -> Node:
        match node:
            case Check() | Size():
                return after([node], TRUE)
            case _ if node.id < self.since:
                return after([arrays.size(node) if node.rank else node], TRUE)
            case Select(condition, then, otherwise):
                return self._either(condition, self(then), self(otherwise))
            case Custom(value):
                return self(value)
            case Project(Counted() as loop) if not isinstance(loop, Search):
                checks = self(loop)
                return after([node], TRUE) if checks is loop else checks
            case Project():
                return after([node], TRUE)
            case Counted():
                return self._loop(node)
        return self.all(node.operands)

    def _either(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if then is otherwise:
            return after([self(condition), then], TRUE)
        return after([select(condition, then, otherwise)], TRUE)

    def _loop(self, loop: Counted) -> Node:
        """The loop itself, if the checks need its state."""
        step = self.all(loop.body)
        if isinstance(loop, FlatMap | Histogram):
            step = self._either(loop.keep, step, TRUE)
        if step.free & {*loop.binders} - {loop.index}:
            return loop
        shared = [effect for effect in effects_of(step) if loop.index not in effect.free]
        checks = [self.all(loop.operands)]
        if shared:
            checks.append(select(positive(loop.size), after(shared, TRUE), TRUE))
        if own := [effect for effect in effects_of(step) if effect not in shared]:
            every = by_primitives([PRIMITIVES["and"]], [TRUE])
            origin = replace(loop.origin, role=Role.Other)
            checks += arrays.results(
                Reduce(loop.size, loop.index, (after(own, TRUE),), every, origin)
            )
        return after(checks, TRUE)
