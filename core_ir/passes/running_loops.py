"""Inside a loop over an array, that array is not empty. So a check that it is not can go.

    build i < n: build j < m: after (check 0 < n) min j (m - 1)         as `length (head a)` gives

A size without checks is plain arithmetic, which need not wait until it is needed. A size
that differs by row, but is checked against one that does not, becomes that one.
"""

from functools import cache

from ..facts import is_equality
from ..fusion.uses import Uses
from ..nodes import After, Check, Function, Node, Param, bare
from ..rewrite import Replace
from ..simplify import build


def drop_known_checks(function: Function) -> Function:
    uses = Uses(function)

    @cache
    def facts(param: Param) -> frozenset[Node]:
        own = [build.positive(bare(param.bound))] if param.bound else []
        return frozenset(own).union(*map(facts, uses.owner[param].free))

    found: dict[Node, Node] = {}
    for node in uses.nodes:
        if isinstance(node, After) and node.free:
            known = frozenset[Node]().union(*map(facts, node.free))
            left = [e for e in node.effects if not (isinstance(e, Check) and e.condition in known)]
            value = _steadiest(node)
            if len(left) < len(node.effects) or value is not node.value:
                found[node] = build.after(left, value)
    return Replace(nodes=found).function(function) if found else function


def _steadiest(node: After) -> Node:
    """Of two sizes that are checked to be equal, one that no loop changes."""
    for test in (e.condition for e in node.effects if isinstance(e, Check) and node.value.free):
        if is_equality(test) and node.value in test.operands:
            for size in test.operands:
                if size.is_total and not size.free:
                    return size
    return node.value
