"""Some loops run before a branch on data that may not need them.

Tiles and vectors need all rows to take the same steps, and gain more than such a test saves.

    if m[i][j] > 0 then product[i][j] else 0          the element is computed either way
    for j: if x[j] > 0 then x[j] / sum x else 0       so is a sum that takes one pass over the row
    if norm r > 1 then map f r else r                 one row beside a product, chosen by elements

Only a product that the program asks for whole counts. One that is written under a test stays there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Origin, Role
from ...lang.primitives import RARELY
from ..fusion.contractions import is_contraction, is_operand
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Call,
    Change,
    Check,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Histogram,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Project,
    Reduce,
    Regular,
    Search,
    Select,
    bare,
    by_id,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite
from ..simplify import arrays, build
from ..simplify.bounds import at_most, difference, is_nonnegative, poly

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


def make_rows_plain(function: Function) -> Function:
    """A block of rows has room for each row that a map makes, and for no other kind."""
    uses = Uses(function)
    rows = [x for x in uses.nodes if x.rank == 1 and x.free and _is_irregular(x)]
    products = [x for x in uses.loops if rows and is_contraction(x)]
    found: dict[Node, Origin] = {}
    for row in rows:
        near = [x for x in products if row.free < x.free]
        is_state = any(isinstance(x, Fold) for x in uses.enclosing(row.free))
        if near and is_operand(row, uses) and (isinstance(row, Select) or not is_state):
            found[row] = replace(near[0].origin, role=Role.Materialize, demand=None)
        elif near and isinstance(row, Select) and _is_on_data(row):
            arms = bare(row.then), bare(row.otherwise)
            maps = [x.loop for x in arms if isinstance(x, Project) and isinstance(x.loop, Build)]
            is_plain = maps and len(maps) + sum(isinstance(x, Index) for x in arms) == 2
            if is_plain and _Facts(function, row).are_equal(*map(arrays.size, arms)):
                found[row] = maps[0].origin

    class ByElements(Rewrite):
        def visit(self, node: Node, scope: Bindings) -> Node:
            row = super().visit(node, scope)
            if node not in found:
                return row
            # A product's own length is the same for all rows, and is checked against theirs.
            index = uses.readers([node]).only_index
            bound = index.bound if isinstance(index, Param) else None
            is_whole = bound and bound.free <= node.free and _is_checked(bound, arrays.size(node))
            size = self(bound, scope) if bound and is_whole else arrays.size(row)
            return arrays.generate(size, partial(arrays.index, row), found[node])

    return ByElements().function(function) if found else function


def _is_checked(bound: Node, size: Node) -> bool:
    tests = (x.condition for x in effects_of(bound) if isinstance(x, Check))
    return any(_is_equality(x) and {*x.operands} == {bare(bound), bare(size)} for x in tests)


def _is_irregular(row: Node) -> bool:
    is_scatter = isinstance(row, Project) and isinstance(row.loop, Histogram)
    return is_scatter or isinstance(row, Select | Change)


def run_loops_early(function: Function, wanted: Wanted) -> Function:
    uses, demand, early = Uses(function), _Demand(), dict[Node, list[Node]]()
    facts = cache(partial(_Facts, function))

    def run_before(node: Node, loop: Loop) -> None:
        remarks.applied(loop.origin, "it runs before a branch that may not need it")
        for result in uses.users[node] if isinstance(node, Loop) else [node]:
            early.setdefault(result, []).append(uses.users[loop][0])

    def is_whole(loop: Loop, place: Node) -> bool | None:
        """Whether its products are wanted in loops around the place, if it has any.

        A derivative's tests come from its function's, so its products count as whole.
        """
        products = (x for x in demand.sure(loop) if x.free >= loop.free and is_contraction(x))
        tests = [
            x.origin.is_derived or wanted.get(x.origin, 0) > len(x.free - place.free)
            for x in products
        ]
        return all(tests) if tests else None

    def pays(loop: Loop, choice: Select) -> bool:
        is_likely = _is_on_data(choice) or not choice.condition.free <= loop.free
        if (whole := is_whole(loop, choice)) is not None:
            is_shared = loop in demand.possible(choice.then) & demand.possible(choice.otherwise)
            return whole and (is_likely or is_shared)
        passes = [uses.owner[i] for i in choice.free - loop.free]
        rows = demand.possible(loop) - {loop}
        return is_likely and any(
            isinstance(loop, Reduce)
            and isinstance(other, Build | Reduce)
            and facts(choice).are_equal(other.size, loop.size)
            and rows <= demand.sure(other)
            for other in passes
        )

    for choice in (x for x in uses.nodes if isinstance(x, Select) and x.free):
        loops = demand.sure(choice.then) | demand.sure(choice.otherwise)
        # Both arms may need a row, but only in loops that could be empty.
        loops -= {x for x in demand.sure(choice) if not isinstance(x, Build)}
        for loop in sorted((x for x in loops if x.free <= choice.free), key=by_id):
            if pays(loop, choice) and facts(choice).is_safe(loop, _may_guard(choice, loop, demand)):
                run_before(choice, loop)
                demand.add(choice, loop)

    for reader in (x for x in uses.loops if isinstance(x, FlatMap | Search) and x.free):
        rows = (x for x in demand.sure(reader) if isinstance(x, Build) and x.free <= reader.free)
        for row in sorted(rows, key=by_id):
            if is_whole(row, reader) and facts(reader).is_safe(row, is_guarded=True):
                run_before(reader, row)

    class Early(Rewrite):
        def visit(self, node: Node, scope: Bindings) -> Node:
            return build.after(self.all(early.get(node, ()), scope), super().visit(node, scope))

    return Early().function(function) if early else function


def _may_guard(choice: Select, loop: Loop, demand: "_Demand") -> bool:
    """Whether its test may be what keeps an index of the loop in range."""
    is_in_both = loop in demand.sure(choice.then) & demand.sure(choice.otherwise)
    test = bare(choice.condition)
    return not (is_in_both or (isinstance(test, Op) and test.operands[0].dtype.is_float))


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

    def is_safe(self, loop: Loop, is_guarded: bool) -> bool:
        """Whether it cannot fail, and needs no guard to keep its loads in range."""
        seen, pending = set[Node](self.done), list[Node]([loop])
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                is_affine = isinstance(node, Index) and all(
                    isinstance(x, Param) or not x.free for x in poly(node.index).atoms
                )
                if not (self._is_safe(node) or (is_affine and not is_guarded)):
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
                own, size = bare(index), arrays.size(array)
                if isinstance(own, Param) and own.bound and self.are_equal(own.bound, size):
                    return True
                return at_most(build.ZERO, own) and is_nonnegative(difference(size, own) - 1)
            case Loop():
                return isinstance(node, Build | Reduce)
        return not isinstance(node, ForeignCall | Regular)


def _effects_around(node: Node) -> Iterator[Node]:
    for param in node.free:
        if param.bound:
            yield from effects_of(param.bound)


def _is_equality(test: Node) -> bool:
    return isinstance(test, Op) and test.primitive.name == "eq" and test.operands[0].dtype is INT
