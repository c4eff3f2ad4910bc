"""A fold that keeps the best element so far becomes a reduction, which finds that element's index.

    fold i < n with s from z: if key s < key x[i] then x[i] else s
    k = the first index of the largest key x[i];  one step of the fold, from z, at k

The test may be spelled in any way, as with `max` or `comparing`. It is tried for a key that is
less, equal and greater, which shows the order and how ties are broken. NaN has no place in that
order, so if a key is NaN the fold runs as it was written. The result is thus always the fold's own.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ..nodes import (
    Check,
    Fold,
    Function,
    Index,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Select,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite, substitute, transplanted
from ..simplify import arrays
from ..simplify.build import FALSE, ONE, TRUE, ZERO, after, const, op, rarely, select
from ..simplify.monoids import side_by_side
from ..simplify.recognition import as_reduction, with_operator

_SHORT = 16  # steps
_LARGEST_STEP = 120  # nodes, since the code has it three times
_NONE = const(INT.bounds[1])


def reduce_selections(function: Function) -> Function:
    """It comes after any derivative, whose ties follow the fold as it was written."""

    class Change(Rewrite):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            results = super().loop(loop, scope)
            if loop in chosen and isinstance(last := results[0], Project):
                return dict(enumerate(_regrouped(last.loop) or arrays.results(last.loop)))
            return results

    chosen = {node for node in reachable(function.roots) if _is_worth_it(node) and _regrouped(node)}
    for loop in sorted(chosen, key=lambda loop: loop.id):
        assert isinstance(loop, Fold)
        remarks.applied(loop.origin, "no grouping of its steps changes the result")
    return Change().function(function) if chosen else function


def _is_worth_it(loop: Node) -> bool:
    """Rows that share an operand, or that lie across memory, run side by side as they are."""
    if type(loop) is not Fold or not loop.state or any(param.rank for param in loop.state):
        return False
    own = [x for x in reachable(loop.nexts, loop.index.id) if not x.free.isdisjoint(loop.binders)]
    loads = (x for x in own if isinstance(x, Index) and not x.rank)
    is_along_a_row = all(loop.free <= x.free and loop.index in x.index.free for x in loads)
    is_long = (constant(loop.size) or inf) > _SHORT
    return is_long and len(own) <= _LARGEST_STEP and (is_along_a_row or not loop.free)


def _regrouped(loop: Node) -> Nodes | None:
    if type(loop) is not Fold:
        return None
    return (not loop.outputs and _selected(loop)) or with_operator(loop)


@dataclass(frozen=True)
class _Selection:
    """Of the elements that `compete`, the one with the best `key` gives its `candidates`.

    If the fold `starts_anew`, as `foldl1` does, its first state takes no part.
    """

    candidates: Mapping[Param, Node]
    key: Node
    competes: Node
    wants_largest: bool
    wants_last: bool
    starts_anew: bool


def _selected(loop: Fold) -> Nodes | None:
    groups: dict[Node, dict[Param, Node]] = defaultdict(dict)
    others: list[int] = []
    for k, (param, step) in enumerate(zip(loop.state, loop.nexts, strict=True)):
        match _choice(step, param, loop.state):
            case (takes, Node() as candidate) if not takes.free.isdisjoint(loop.state):
                groups[takes][param] = candidate
            case _:
                others.append(k)
    selections = [found for group in groups.items() if (found := _selection(loop, *group))]
    if not selections or len(selections) < len(groups):
        return None
    lasts: dict[Param, Node] = {}
    if others:
        i, state = arrays.loop_index(loop.size), [loop.state[k] for k in others]
        nexts = substitute([loop.nexts[k] for k in others], {loop.index: i})
        if any(not step.free.isdisjoint({*loop.state} - {*state}) for step in nexts):
            return None
        firsts = tuple(loop.firsts[k] for k in others)
        if not (totals := as_reduction(loop.size, i, state, firsts, nexts, loop.origin)):
            return None
        lasts.update(zip(state, totals, strict=True))
    i = arrays.loop_index(loop.size)
    entries = substitute([x for s in selections for x in _entry(loop, s)], {loop.index: i})
    monoid = side_by_side([*map(_best, selections)])
    ranks = arrays.results(Reduce(loop.size, i, entries, monoid, loop.origin))[::2]
    has_order: Node = TRUE
    for selection, rank in zip(selections, ranks, strict=True):
        lasts |= _winners(loop, selection, rank)
        if selection.key.dtype.is_float:
            has_order = op("and", has_order, op("le", ZERO, rank))
    written = zip(loop.state, arrays.results(loop), strict=True)
    return tuple(select(has_order, lasts[param], rarely(last)) for param, last in written)


def _choice(step: Node, param: Param, state: Sequence[Param]) -> tuple[Node, Node | None] | None:
    """The test under which a step gives something other than `param`, and what it gives then."""
    match bare(step):
        case value if value is param:
            return after(effects_of(step), FALSE), None
        case value if value.free.isdisjoint(state):
            return after(effects_of(step), TRUE), value
        case Op(primitive, (a, b)) if primitive.name in ("min", "max"):
            test, arms = op("lt", b, a), ((a, b) if primitive.name == "max" else (b, a))
        case Select(test, a, b):
            arms = a, b
        case _:
            return None
    then, otherwise = (_choice(arm, param, state) for arm in arms)
    if not (then and otherwise) or len({then[1], otherwise[1]} - {None}) > 1:
        return None
    return after(effects_of(step), select(test, then[0], otherwise[0])), then[1] or otherwise[1]


def _selection(loop: Fold, takes: Node, candidates: Mapping[Param, Node]) -> _Selection | None:
    def has_state(node: Node) -> bool:
        return not node.free.isdisjoint(loop.state)

    tests = [
        node
        for node in reachable((takes,), loop.index.id)
        if isinstance(node, Op) and node.primitive.compares and has_state(node)
        if any(loop.index in x.free and not has_state(x) for x in node.operands)
    ]
    if len({frozenset(test.operands) for test in tests}) != 1:
        return None
    key, old = sorted(tests[0].operands, key=has_state)
    if loop.index in old.free or bare(substitute([old], candidates)[0]) is not key:
        return None
    if key.dtype is BOOL or key.dtype.is_narrow_float:
        return None
    if _checks(loop, [*candidates.values()]) - _checks(loop, [key]):
        return None  # the fold would make them for each element that leads for a while

    def answer(order: int) -> Node:
        """Where the new key is less than the old one, equal or greater, for -1, 0 or 1."""
        known: dict[Node, Node] = {}
        for test in tests:
            gap = order if test.operands[0] is key else -order
            holds = {"lt": gap < 0, "le": gap <= 0, "eq": gap == 0}[test.primitive.name]
            known[test] = const(holds, BOOL)
        return transplanted([takes], known)[0]

    less, equal, greater = map(answer, (-1, 0, 1))
    is_first = op("eq", loop.index, ZERO)
    for worse, better in (less, greater), (greater, less):
        is_fit = bare(worse) is FALSE or (bare(worse) is is_first and bare(better) is TRUE)
        if is_fit and equal in (worse, better) and not any(map(has_state, (worse, better))):
            order = better is greater, equal is better, bare(worse) is is_first
            return _Selection(candidates, key, better, *order)
    return None


def _checks(loop: Fold, nodes: Sequence[Node]) -> set[Node]:
    found = reachable(tuple(nodes), loop.index.id)
    return {node for node in found if isinstance(node, Check) and loop.index in node.free}


def _limits(selection: _Selection) -> tuple[Node, Node]:
    """The worst key, and the best."""
    dtype = selection.key.dtype
    low, high = (const(x, dtype) for x in ((-inf, inf) if dtype.is_float else dtype.bounds))
    return (low, high) if selection.wants_largest else (high, low)


def _rank(loop: Fold, selection: _Selection, index: Node) -> Node:
    """Of equal keys, that with the lowest rank wins. It also turns a rank back into an index."""
    return op("sub", op("sub", loop.size, ONE), index) if selection.wants_last else index


def _entry(loop: Fold, selection: _Selection) -> Nodes:
    """A NaN stands in as the best key there is, with a negative rank."""
    key, (worst, best) = selection.key, _limits(selection)
    rank = _rank(loop, selection, loop.index)
    if key.dtype.is_float:
        is_number = op("eq", key, key)
        rank, key = select(is_number, rank, const(-1)), select(is_number, key, best)
    return select(selection.competes, rank, _NONE), select(selection.competes, key, worst)


def _best(selection: _Selection) -> Monoid:
    (i, a), (j, b) = ((Param(INT), Param(selection.key.dtype)) for _ in range(2))
    beats = op("lt", a, b) if selection.wants_largest else op("lt", b, a)
    wins = op("or", beats, op("and", op("eq", a, b), op("lt", j, i)))
    combined = select(wins, j, i), select(wins, b, a)
    return Monoid((_NONE, _limits(selection)[0]), (i, a), (j, b), combined, commutes=True)


def _winners(loop: Fold, selection: _Selection, rank: Node) -> dict[Param, Node]:
    firsts = dict(zip(loop.state, loop.firsts, strict=True))
    steps = dict(zip(loop.state, loop.nexts, strict=True))
    given = firsts | {loop.index: _rank(loop, selection, rank)}
    found = {}
    for param, candidate in selection.candidates.items():
        (last,) = substitute([candidate if selection.starts_anew else steps[param]], given)
        found[param] = select(op("lt", rank, _NONE), last, firsts[param])
    return found
