"""The way back through an extreme of computed elements visits only the one that wins.

    minimum k: distance p c[k]        changes as        distance p c[the k of that minimum]

That assumes that nothing ties with it, and that it is no NaN. Otherwise the call starts again, on
code that shares the slope among the elements. So elements that often tie are left as they are.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeGuard

from ...lang.dtypes import INT
from ...lang.signature import Assumption
from ..nodes import (
    Build,
    Custom,
    Index,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Proxy,
    Reduce,
    Select,
    as_element,
    bare,
    constant,
    reachable,
)
from ..patching import Exchange, Patch
from ..rewrite import Bindings, element_at
from ..simplify import arrays, build
from ..simplify.build import op, select
from .activity import active_nodes, operators, sources_of

_FEW = 4  # elements, whose way back costs less than a scatter
_NO_WINNER = build.const(-1)


class _Element(NamedTuple):
    """With the work that maps did for it, and the results of those maps."""

    value: Node
    maps: set[Node]


def with_winners_only(variables: Sequence[Node], results: Nodes) -> Nodes:
    """The outermost extremes come first, since their winners have copies of the others."""
    while True:
        active = active_nodes(variables, results)
        results_of_loops = (x for x in active if isinstance(x, Project))
        elements = {x: _element(x.loop, active) for x in results_of_loops if _is_extreme(x.loop)}
        found = {x: own for x, own in elements.items() if _is_worth_it(x, own.value)}
        while found:  # A map that something else needs has its whole way back anyway.
            needed = sources_of(results, variables[0].id, stops=found)
            if not (shared := [x for x, own in found.items() if not needed.isdisjoint(own.maps)]):
                break
            found = {x: own for x, own in found.items() if x not in shared}
        if not found:
            return results
        outermost = {x: own.value for x, own in found.items() if x in needed}
        results = tuple(map(_Winners(results, outermost, variables[0].id), results))


def _is_extreme(loop: Loop) -> TypeGuard[Reduce]:
    if not isinstance(loop, Reduce) or loop.values[0].rank:
        return False
    return operators(loop) in (["min"], ["max"]) and (constant(loop.size) or _FEW + 1) > _FEW


def _element(loop: Reduce, active: Collection[Node]) -> _Element:
    value, maps, since = loop.values[0], set[Node](), Param(INT).id
    while True:
        inlined: dict[Node, Node] = {}
        for read in (x for x in _steps(value, loop.index) if isinstance(x, Index)):
            array, place = as_element(read)
            is_own = isinstance(array, Project) and (array in active or array.id > since)
            if is_own and _is_made_for(loop, array, place):
                maps.add(array)
                inlined[read] = element_at(array, place)
        if not inlined:
            return _Element(value, maps)
        value = Exchange({}, inlined, [loop.index, *loop.free])(value)


def _steps(value: Node, index: Param) -> Iterator[Node]:
    """The floats of an element, down to its loads and its inner loops."""
    seen, pending = set[Node](), [value]
    while pending:
        if (node := bare(pending.pop())) not in seen and index in node.free and node.dtype.is_float:
            seen.add(node)
            yield node
            if isinstance(node, Custom):
                pending += node.inputs
            elif not (node.rank or isinstance(node, Index | Project)):
                pending += node.operands


def _is_made_for(loop: Reduce, array: Node, place: Sequence[Node]) -> bool:
    """Whether it is a map, and to compute its elements for the winners repeats little work."""
    if not (isinstance(array, Project) and isinstance(made := array.loop, Build)):
        return False
    indices = [*map(bare, place)]
    if not ({*indices} <= {loop.index, *loop.free} and loop.free <= array.free.union(indices)):
        return False
    work = (x for x in reachable(made.values, made.index.id) if isinstance(x, Loop))
    of_rows = [x for x in work if made.index in x.free and x.free <= {made.index, *made.free}]
    return indices[-1] is loop.index or all(isinstance(x, Build) for x in of_rows)


def _is_worth_it(extreme: Node, element: Node) -> bool:
    assert isinstance(extreme, Project) and isinstance(extreme.loop, Reduce)
    steps = [x for x in _steps(element, extreme.loop.index) if not isinstance(x, Index)]
    is_dear = any(isinstance(x, Project) for x in steps) or bool(steps and extreme.free)
    return is_dear and not any(map(_often_ties, steps))


def _often_ties(step: Node) -> bool:
    if isinstance(step, Select):
        return any(x.dtype.is_float for x in bare(step.condition).operands)
    return isinstance(step, Op) and step.primitive.name in ("min", "max")


class _Winners(Patch):
    def __init__(self, roots: Nodes, elements: Mapping[Project, Node], since: int) -> None:
        super().__init__((*roots, *elements.values()), elements.__contains__, since)
        self.elements = elements

    def visit(self, node: Node, scope: Bindings) -> Node:
        copy = super().visit(node, scope)
        if not (isinstance(node, Project) and node in self.elements):
            return copy
        assert isinstance(copy, Project)
        assert isinstance(node.loop, Reduce) and isinstance(copy.loop, Reduce)
        best, winner = _with_winner(copy.loop)
        check = build.check(is_alone := op("le", build.ZERO, winner), Assumption.NoTies.failure)
        # The way back drops the checks of its places, so this one is a part of the arithmetic.
        mask = select(is_alone, build.const(-1), build.after([check], build.ZERO))
        at_winner = scope.at(node.loop.index, op("and", winner, mask))
        return Proxy(best, (build.after([check], self(self.elements[node], at_winner)),))


def _with_winner(loop: Reduce) -> Nodes:
    """The extreme, and its index if only one element has it."""
    old, i, j = loop.monoid, Param(INT), Param(INT)
    (a,), (b,) = old.lefts, old.rights
    of_less, of_greater = (i, j) if operators(loop) == ["min"] else (j, i)
    winner = select(op("lt", a, b), of_less, select(op("lt", b, a), of_greater, _NO_WINNER))
    monoid = Monoid((*old.units, _NO_WINNER), (a, i), (b, j), (*old.combined, winner), True)
    return arrays.results(replace(loop, values=(*loop.values, loop.index), monoid=monoid))
