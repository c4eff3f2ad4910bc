"""Which arrays may lie in the memory of which, and which nodes would take that memory over."""

from collections.abc import Collection, Sequence

from .nodes import (
    Build,
    Change,
    Fold,
    Histogram,
    Index,
    Invoke,
    Mark,
    Node,
    Procedure,
    Project,
    Select,
    While,
    bare,
    by_id,
)
from .views import as_views


def memory_of(array: Node) -> set[Node]:
    """The array, and those that it may be a part of or the same as."""
    found: set[Node] = set()
    pending = [array]
    while pending:
        if (node := bare(pending.pop())) not in found and node.rank:
            found.add(node)
            pending += _passed_on(node)
    return found


def _passed_on(array: Node) -> Sequence[Node]:
    match array:
        case Select(_, then, otherwise):
            return then, otherwise
        case Index(whole) | Mark(value=whole):
            return [whole]
        case Project(Fold(firsts=firsts) | While(firsts=firsts), k):
            return firsts[k : k + 1]
        case Project(Invoke(callee=Procedure(), operands=operands)):
            return [x for x in operands if x.dtype is array.dtype and x.rank >= array.rank]
        case Project(Build() as loop, k) if views := as_views(loop):
            return [views[k].base]
    return []


def forebears(array: Node) -> set[Node]:
    """`memory_of` the array, and of all that it was changed from."""
    found: set[Node] = set()
    pending = [array]
    while pending:
        for node in memory_of(pending.pop()) - found:
            found.add(node)
            pending += changed_by(node)
    return found


def changed_by(node: Node) -> Sequence[Node]:
    """The array whose memory the node takes over if it can."""
    if isinstance(node, Project) and isinstance(node.loop, Histogram):
        return [node.loop.firsts[node.position]]
    return [node.array] if isinstance(node, Change) else []


def taken_by(nodes: Collection[Node]) -> set[Node]:
    """The arrays whose memory these nodes, and the loops among them, would like to write to."""
    targets = [node.array for node in nodes if isinstance(node, Change)]
    targets += [first for node in nodes if isinstance(node, Histogram) for first in node.firsts]
    taken = set[Node]().union(*map(memory_of, targets))
    for loop in sorted(nodes, key=by_id) if taken else ():  # inner loops first
        if isinstance(loop, Fold | While):
            for state, first in zip(loop.state, loop.firsts, strict=True):
                taken |= memory_of(first) if state in taken else set()
    return taken
