"""Finds the folds that only update their one array: scatters, however they are written.

Such a loop owns its array from the start and stores into it, with no state to carry.
"""

from .nodes import After, Fold, Histogram, Node, Project, Select, Update, bare, reachable


def is_scatter(loop: Node) -> bool:
    if not isinstance(loop, Fold) or len(loop.state) != 1 or loop.outputs:
        return False
    (state,), (step,) = loop.state, loop.nexts
    updates = [n for n in reachable((step,)) if isinstance(n, Update) and bare(n.array) is state]
    return len(updates) == 1 and _ends_in(step, {state, *updates})


def updated_array(node: Node) -> Node | None:
    """The array that an update, a scatter or a histogram changes."""
    if isinstance(node, Project) and isinstance(node.loop, Fold) and is_scatter(node.loop):
        return bare(node.loop.firsts[0])
    if isinstance(node, Project) and isinstance(node.loop, Histogram):
        return bare(node.loop.firsts[node.position])
    return bare(node.array) if isinstance(node, Update) else None


def _ends_in(step: Node, ends: set[Node]) -> bool:
    """The update must be the last thing that a step does, so that all its reads come first."""
    match step:
        case After(effects, value):
            is_after = any(isinstance(n, Update) and n in ends for n in reachable(effects))
            return not is_after and _ends_in(value, ends)
        case Select(condition, then, otherwise):
            is_after = any(isinstance(n, Update) and n in ends for n in reachable((condition,)))
            return not is_after and _ends_in(then, ends) and _ends_in(otherwise, ends)
    return step in ends
