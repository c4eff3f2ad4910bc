"""Some loops run before a branch on data that may not need them.

Tiles and vectors need all rows to take the same steps, and gain more than such a test saves.

    if m[i][j] > 0 then product[i][j] else 0          the element is computed either way
    for j: if x[j] > 0 then x[j] / sum x else 0       so is a sum that takes one pass over the row

Only a product that the program asks for whole counts. One that is written under a test stays there,
unless the test leaves out only the diagonal.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import TypeAlias

from ...lang import remarks
from ...lang.origin import Origin
from ...lang.primitives import RARELY
from ..facts import Facts, is_equality, is_on_data
from ..fusion.contractions import is_contraction
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Call,
    FlatMap,
    Function,
    Loop,
    Node,
    Op,
    Param,
    Reduce,
    Search,
    Select,
    bare,
    by_id,
    reachable,
)
from ..rewrite import Bindings, Rewrite
from ..simplify import build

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


def run_loops_early(function: Function, wanted: Wanted) -> Function:
    uses, demand, early = Uses(function), _Demand(), dict[Node, list[Node]]()
    facts = cache(partial(Facts, function))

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
        is_likely = is_on_data(choice) or not choice.condition.free <= loop.free
        if (whole := is_whole(loop, choice)) is not None:
            is_shared = loop in demand.possible(choice.then) & demand.possible(choice.otherwise)
            return (whole and (is_likely or is_shared)) or _is_off_diagonal(choice, loop, demand)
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


def _is_off_diagonal(choice: Select, loop: Loop, demand: "_Demand") -> bool:
    """Whether it is needed wherever two indices differ."""
    test = bare(choice.condition)
    is_diagonal = is_equality(test) and all(isinstance(x, Param) and x.bound for x in test.operands)
    return is_diagonal and loop in demand.sure(choice.otherwise)


def _may_guard(choice: Select, loop: Loop, demand: "_Demand") -> bool:
    """Whether its test may be what keeps an index of the loop in range."""
    is_in_both = loop in demand.sure(choice.then) & demand.sure(choice.otherwise)
    test = bare(choice.condition)
    return not (is_in_both or (isinstance(test, Op) and test.operands[0].dtype.is_float))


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
