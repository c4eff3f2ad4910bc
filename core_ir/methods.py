"""Recognises a choice between two methods, which is made once for a whole call by its sizes."""

from .nodes import Fold, Loop, Node, Select, While, bare, reachable


def is_choice_of_method(node: Node, within: Node | None = None) -> bool:
    """Whether it is such a test, and an arm first runs a nest of recurrences that the other lacks.

    If there is the index of a loop that it lies `within`, only the nests in that loop count.
    """
    if not isinstance(node, Select) or (test := bare(node.condition)).free or not test.is_total:
        return False

    def nests(arm: Node) -> set[Loop]:
        found = [n for n in reachable((arm,)) if isinstance(n, Fold | While)]
        inside = (loop for loop in found if within is None or within in loop.free)
        outermost = (loop for loop in inside if loop.free <= node.free)
        return {a for a in outermost if any(not b.free.isdisjoint(a.binders) for b in found)}

    return nests(node.then) != nests(node.otherwise)
