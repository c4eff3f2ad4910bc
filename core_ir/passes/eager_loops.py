"""Some loops run before a branch on data that may not need them.

Tiles and vectors need all rows to take the same steps, and gain more than such a test saves.

    if m[i][j] > 0 then product[i][j] else 0          the element is computed either way
    for j: if x[j] > 0 then x[j] / sum x else 0       so is a sum that takes one pass over the row
    if norm r > 1 then map f r else r                 one row beside a product, chosen by elements

Only a product that the program asks for whole counts. One that is written under a test stays there.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from math import inf
from typing import TypeAlias

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.primitives import RARELY
from ..fusion.contractions import is_contraction
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Call,
    Check,
    ForeignCall,
    Function,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Project,
    Reduce,
    Regular,
    Select,
    bare,
    by_id,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite
from ..simplify import arrays, build
from ..simplify.bounds import at_most

Wanted: TypeAlias = dict[Origin, int]  # for each reduction, the loops that always run it


def note_wanted(function: Function, wanted: Wanted) -> Function:
    """It comes before fusion moves reductions into their readers' branches."""
    demand = _Demand()
    for loop in reachable(function.roots):
        if isinstance(loop, Build):
            for x in demand.sure(loop.values[0]):
                if isinstance(x, Reduce) and loop.index in x.free:
                    wanted[x.origin] = max(wanted.get(x.origin, 0), len(x.free - loop.free))
    return function


def choose_by_elements(function: Function) -> Function:
    """A block of rows has room for each row, but not for a choice between two."""
    nodes = reachable(function.roots)
    choices = [x for x in nodes if isinstance(x, Select) and x.rank == 1 and _is_on_data(x)]
    products = [x for x in nodes if choices and is_contraction(x)]
    found: dict[Node, Origin] = {}
    for choice in choices:
        arms = bare(choice.then), bare(choice.otherwise)
        maps = [x.loop for x in arms if isinstance(x, Project) and isinstance(x.loop, Build)]
        if maps and len({*maps}) + sum(isinstance(x, Index) for x in arms) == 2:
            is_near = any(choice.free < product.free for product in products)
            if is_near and _Facts(function, choice).are_equal(*map(arrays.size, arms)):
                found[choice] = maps[0].origin

    class ByElements(Rewrite):
        def visit(self, node: Node, scope: Bindings) -> Node:
            if node not in found:
                return super().visit(node, scope)
            test, *arms = self.all(node.operands, scope)
            sizes = [*map(arrays.size, arms)]
            return arrays.generate(
                build.after([build.select(test, *sizes)], bare(sizes[0])),
                lambda i: build.select(test, *(arrays.index(arm, i) for arm in arms)),
                found[node],
            )

    return ByElements().function(function) if found else function


def run_loops_early(function: Function, wanted: Wanted) -> Function:
    uses, demand, early = Uses(function), _Demand(), dict[Node, list[Node]]()
    facts = cache(partial(_Facts, function))

    def depth(product: Loop) -> float:
        """A derivative's tests come from the function's, and its products are as whole."""
        return inf if product.origin.is_derived else wanted.get(product.origin, 0)

    def pays(loop: Loop, choice: Select) -> bool:
        is_likely = _is_on_data(choice) or not choice.condition.free <= loop.free
        products = (x for x in demand.sure(loop) if x.free >= loop.free and is_contraction(x))
        if wholes := [depth(x) > len(x.free - choice.free) for x in products]:
            is_shared = loop in demand.possible(choice.then) & demand.possible(choice.otherwise)
            return all(wholes) and (is_likely or is_shared)
        passes = [uses.owner[i] for i in choice.free - loop.free]
        rows = demand.possible(loop) - {loop}
        return is_likely and any(
            isinstance(loop, Reduce)
            and isinstance(other, Build | Reduce)
            and facts(choice).are_equal(other.size, loop.size)
            and rows <= demand.sure(other)
            for other in passes
        )

    for choice in (x for x in uses.nodes if isinstance(x, Select) and x.free and not x.rank):
        loops = (demand.sure(choice.then) | demand.sure(choice.otherwise)) - demand.sure(choice)
        for loop in sorted((x for x in loops if x.free <= choice.free), key=by_id):
            if pays(loop, choice) and facts(choice).is_safe(loop):
                remarks.applied(loop.origin, "it runs before a branch that may not need it")
                early.setdefault(choice, []).append(uses.users[loop][0])
                demand.add(choice, loop)

    class Early(Rewrite):
        def visit(self, node: Node, scope: Bindings) -> Node:
            return build.after(self.all(early.get(node, ()), scope), super().visit(node, scope))

    return Early().function(function) if early else function


def _is_on_data(choice: Select) -> bool:
    test = choice.condition
    return bool(test.free) and not test.is_total


class _Demand:
    """The inner loops that a node is `sure` to need if all loops run, and those that it may."""

    def __init__(self) -> None:
        self._sure: dict[Node, frozenset[Loop]] = {}
        self.possible = cache(self._possible)

    def sure(self, node: Node) -> frozenset[Loop]:
        if node not in self._sure:
            if isinstance(node, Select) and node.free:
                test, then, otherwise = map(self.sure, node.operands)
                self._sure[node] = test | then & otherwise
            else:
                self._sure[node] = _itself(node).union(*map(self.sure, _usual_parts(node)))
        return self._sure[node]

    def add(self, node: Node, loop: Loop) -> None:
        self._sure[node] |= self.sure(loop)

    def _possible(self, node: Node) -> frozenset[Loop]:
        return _itself(node).union(*map(self.possible, _usual_parts(node)))


def _itself(node: Node) -> frozenset[Loop]:
    return frozenset([node] if isinstance(node, Loop) and node.free else [])


def _usual_parts(node: Node) -> Sequence[Node]:
    is_rare = isinstance(node, Call) and node.routine.name == RARELY
    return () if is_rare or not node.free else node.operands + node.body


class _Facts:
    """What the loops around a node have checked before it runs."""

    def __init__(self, function: Function, node: Node) -> None:
        effects = [*function.preconditions, *_effects_around(node)]
        self.holds = {x.condition for x in effects if isinstance(x, Check)}
        self.done = {*effects}
        self.equals = [x.operands for x in self.holds if _is_equality(x)]

    def are_equal(self, a: Node, b: Node) -> bool:
        known = {bare(a)}
        while more := {x for pair in self.equals if known & {*pair} for x in pair} - known:
            known |= more
        return bare(b) in known

    def is_safe(self, loop: Loop) -> bool:
        """Whether it cannot fail, and needs no test to keep its loads in range."""
        seen, pending = set[Node](self.done), list[Node]([loop])
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                if not self._is_safe(node):
                    return False
                pending += node.operands + node.body
        return True

    def _is_safe(self, node: Node) -> bool:
        match node:
            case Check(condition):
                return condition in self.holds or (
                    _is_equality(condition) and self.are_equal(*condition.operands)
                )
            case Index(array, index) if index.free:
                bound = own.bound if isinstance(own := bare(index), Param) else None
                size = arrays.size(array)
                return bool(bound and (at_most(bound, size) or self.are_equal(bound, size)))
            case Loop():
                return isinstance(node, Build | Reduce)
        return not isinstance(node, ForeignCall | Regular)


def _effects_around(node: Node) -> Iterator[Node]:
    for param in node.free:
        if param.bound:
            yield from effects_of(param.bound)


def _is_equality(test: Node) -> bool:
    return isinstance(test, Op) and test.primitive.name == "eq" and test.operands[0].dtype is INT
