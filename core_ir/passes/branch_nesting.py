"""A branch on `a && b` becomes a branch inside a branch, if its arm needs what `b` computes.

    if (if a then b else False) then x else 0        if a then (if b then x else 0) else 0

What the test and the arm share then has one place, inside the first arm, and needs no delay. That
is the shape of `[f d | p, let d = .., q d]`.
"""

from ..nodes import Function, Node, Select, reachable
from ..rewrite import Bindings, Repair
from ..simplify import build


def nest_branches(function: Function) -> Function:
    nodes = reachable(function.roots)
    choices = [node for node in nodes if isinstance(node, Select)]
    # The other results of the same branch go along, or the test would be left twice.
    tests = {choice.condition for choice in choices if _shares_with_test(choice)}
    tests -= {x.condition for x in choices if x.rank or not x.otherwise.is_total}
    chosen: set[Node] = {choice for choice in choices if choice.condition in tests}

    class Nest(Repair):
        def visit(self, node: Node, scope: Bindings) -> Node:
            if node in chosen:
                return _nested(*self.all(node.operands, scope))
            return super().visit(node, scope)

    return Nest(nodes, chosen).function(function) if chosen else function


def _nested(test: Node, then: Node, otherwise: Node) -> Node:
    if not _is_conjunction(test):
        return build.select(test, then, otherwise)
    first, second, _ = test.operands
    return _nested(first, _nested(second, then, otherwise), otherwise)


def _is_conjunction(test: Node) -> bool:
    return isinstance(test, Select) and test.otherwise is build.FALSE and not test.then.is_total


def _shares_with_test(node: Select) -> bool:
    if not (node.free and _is_conjunction(node.condition)):
        return False
    first, second, _ = node.condition.operands
    since = max(param.id for param in node.free)
    shared = {*reachable((second,), since)}.intersection(reachable((node.then,), since))
    return any(not x.is_total for x in shared.difference(reachable((first,), since)))
