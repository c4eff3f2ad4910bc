"""The ways in which nodes may fail or not end, so that a pass can tell if running more adds any."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

from .nodes import Check, ForeignCall, Invoke, Loop, Node, Select, While

_MOST_VISITS = 4000

Path: TypeAlias = frozenset[tuple[Node, bool]]  # the conditions of branches, and the arms taken


def risks(nodes: Sequence[Node]) -> set[tuple[object, Path]]:
    """Each is a check's condition or a whole loop, with the path on which it runs.

    What cannot be compared, such as a call of C, is a risk that no other nodes have.
    """

    @cache
    def is_risky(node: Node) -> bool:
        is_wild = node.may_fail or isinstance(node, While | ForeignCall)
        return is_wild or any(map(is_risky, node.operands + node.body))

    found: set[tuple[object, Path]] = set()
    seen: set[tuple[Node, Path]] = set()
    pending = [(node, Path()) for node in nodes]
    while pending:
        node, path = visit = pending.pop()
        if visit in seen or not is_risky(node):
            continue
        seen.add(visit)
        match node:
            case _ if isinstance(node, ForeignCall) or len(seen) > _MOST_VISITS:
                return {(object(), path)}
            case Select(condition, then, otherwise):
                arms = (then, path | {(condition, True)}), (otherwise, path | {(condition, False)})
                pending += [(condition, path), *arms]
            case Check(condition):
                found.add((condition, path))
                pending.append((condition, path))
            case Loop() if isinstance(node, While | Invoke) or any(map(is_risky, node.body)):
                found.add(visit)
            case _:
                pending += [(operand, path) for operand in node.operands]
    return found


def fail_together(nodes: Sequence[Node]) -> bool:
    """Whether all may be made where only one is needed, as a call makes its results."""
    return all(risks([x]) == risks(nodes[:1]) for x in nodes[1:])
