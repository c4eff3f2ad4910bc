"""Strongly connected components, by Tarjan's algorithm."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def components(nodes: Sequence[N], successors: Callable[[N], Iterable[N]]) -> list[list[N]]:
    """The cycles among `nodes`, each after those that it reaches. Other successors are ignored."""
    position = {node: k for k, node in enumerate(nodes)}
    unfinished = set(nodes)
    depth: dict[N, int] = {}
    stack: list[N] = []
    found: list[list[N]] = []

    def visit(node: N) -> int:
        """The depth of the lowest node on the stack that `node` reaches."""
        lowest = depth[node] = len(stack)
        stack.append(node)
        for successor in successors(node):
            if successor in unfinished:
                lowest = min(lowest, depth[successor] if successor in depth else visit(successor))
        if lowest == depth[node]:
            found.append(sorted(stack[lowest:], key=position.__getitem__))
            unfinished.difference_update(stack[lowest:])
            del stack[lowest:]
        return lowest

    for node in nodes:
        if node in unfinished:
            visit(node)
    return found
