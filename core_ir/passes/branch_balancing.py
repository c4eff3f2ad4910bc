"""Long chains of branches become trees, because the later passes pay for each level of nesting.

The tests still run in order, and stop at the first that holds. They now give that arm's number, and
a search by halves finds the arm:

    if a then w else if b then x else if c then y else z

    k = (if a then 0 else if b then 1 else none) or else (if c then 2 else none)
    if k < 2 then (if k < 1 then w else x) else (if k < 3 then y else z)
"""

from collections.abc import Sequence

from ...lang import remarks
from ...lang.origin import Origin, Role, Scope
from ..nodes import Function, Node, Select, bare, effects_of, reachable, users
from ..rewrite import Bindings, Rewrite
from ..simplify import build

_LONG = 24  # branches in a row
_SHORT = 4


def balance_branches(function: Function) -> Function:
    nodes = reachable(function.results)
    if sum(isinstance(node, Select) for node in nodes) < _LONG:
        return function
    used = users(nodes)
    lengths: dict[Node, int] = {}  # of the chain that starts at a node, which may be an `After`
    rests: dict[Node, Node] = {}
    for node in nodes:
        if isinstance(branch := bare(node), Select):
            arms = branch.otherwise, branch.then
            own = [arm for arm in arms if len(used[arm]) == len(used[bare(arm)]) == 1]
            rest = max(own, key=lambda arm: lengths.get(arm, 0), default=None)
            lengths[node] = 1 + (lengths.get(rest, 0) if rest else 0)
            if rest and rest in lengths:
                rests[node] = rest
    if max(lengths.values()) < _LONG:
        return function
    whole = Origin(function.name, function.span, Role.Other, Scope(), None)
    remarks.applied(whole, f"its chain of {max(lengths.values())} branches becomes a tree")
    return _Balance(lengths, rests).function(function)


class _Balance(Rewrite):
    def __init__(self, lengths: dict[Node, int], rests: dict[Node, Node]) -> None:
        self.lengths, self.rests = lengths, rests

    def visit(self, node: Node, scope: Bindings) -> Node:
        if not isinstance(node, Select) or self.lengths[node] < _LONG:
            return super().visit(node, scope)
        tests: list[Node] = []
        arms: list[Node] = []
        link: Node = node
        for _ in range(self.lengths[node]):
            branch = bare(link)
            assert isinstance(branch, Select)
            test = build.after(self.all(effects_of(link), scope), self(branch.condition, scope))
            goes_on_if_true = self.rests.get(link) is branch.then
            tests.append(build.op("not", test) if goes_on_if_true else test)
            arms.append(self(branch.otherwise if goes_on_if_true else branch.then, scope))
            link = branch.then if goes_on_if_true else branch.otherwise
        arms.append(self(link, scope))
        return _search(_first(tests, range(len(tests))), arms, range(len(arms)))


def _first(tests: Sequence[Node], among: range) -> Node:
    """The number of the first of these tests that holds, or else that of the last arm."""
    found: Node = build.const(len(tests))
    if len(among) <= _SHORT:
        for k in reversed(among):
            found = build.select(tests[k], build.const(k), found)
        return found
    early, late = _first(tests, among[: len(among) // 2]), _first(tests, among[len(among) // 2 :])
    return build.select(build.op("eq", early, found), late, early)


def _search(number: Node, arms: Sequence[Node], among: range) -> Node:
    if len(among) == 1:
        return arms[among.start]
    low, high = among[: len(among) // 2], among[len(among) // 2 :]
    is_low = build.op("lt", number, build.const(high.start))
    return build.select(is_low, _search(number, arms, low), _search(number, arms, high))
