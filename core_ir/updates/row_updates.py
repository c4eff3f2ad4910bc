"""A row that is taken out, changed and put back is changed where it lies.

    r = fold j from m[i]: r with [j] = x          becomes      fold j from m: m with [i, j] = x
    m with [i] = r

The row may pass through updates, histograms, branches and loops. Whatever else reads it on the
way reads that row of the changed array instead.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce

from ...lang import remarks
from ..aliases import changed_by
from ..nodes import (
    After,
    Build,
    Fold,
    Function,
    Histogram,
    Index,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Select,
    Size,
    Splice,
    Update,
    While,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution
from ..simplify import arrays
from ..simplify.build import ONE, after, select

_MOST_ROUNDS = 64


def update_rows_in_place(function: Function) -> Function:
    """Each round takes the updates of one place, which are several for an array of tuples."""
    for _ in range(_MOST_ROUNDS):
        nodes = reachable(function.roots)
        groups: dict[Nodes, list[Update]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, Update) and node.value.rank:
                groups[tuple(map(bare, node.indices))].append(node)
        liftings = (_Lifting(group, nodes, function) for group in groups.values())
        if not (found := next((lifting for lifting in liftings if lifting.plan()), None)):
            break
        function = Replace(nodes=found.replaced).function(function)
    return function


def _earlier(row: Node) -> Sequence[Node]:
    """The rows of the same shape from which one is made in place."""
    match row:
        case Update(array) | Splice(array):
            return [array]
        case Select(_, then, otherwise):
            return then, otherwise
        case Project(Histogram(firsts=firsts), k):
            return [firsts[k]]
        case Project(Fold(state=state, monoid=None) | While(state) as loop, k) if k < len(state):
            steps = _chain(loop.nexts[k], lambda node: node is state[k])
            is_changed = any(map(changed_by, steps)) or any(isinstance(n, Project) for n in steps)
            return [loop.firsts[k]] if is_changed and all(state[k].shape) else []
    return []


def _chain(row: Node, is_first: Callable[[Node], bool]) -> set[Node]:
    """The rows between a first one and this."""

    @cache
    def leads_back(node: Node) -> bool:
        leading = [earlier for earlier in map(bare, _earlier(node)) if leads_back(earlier)]
        if leading or is_first(node):
            found.add(node)
        return node in found

    found: set[Node] = set()
    leads_back(bare(row))
    return found


class _Lifting:
    def __init__(self, updates: list[Update], nodes: list[Node], function: Function) -> None:
        self.updates, self.nodes, self.roots = updates, nodes, function.roots
        self.update_of: dict[Node, Update] = {}  # for each row on the way
        self.replaced: dict[Node, Node] = {}
        self.lifted: dict[Node, Node] = {}
        self.loops: dict[Loop, Nodes] = {}

    def plan(self) -> bool:
        chosen = []
        for update in self.updates:
            rows = _chain(update.value, partial(_is_taken_from, update))
            changed = {row for row in rows if not _is_taken_from(update, row)}
            if changed and changed.isdisjoint(self.update_of) and self._is_linear(update, changed):
                self.update_of.update(dict.fromkeys(rows, update))
                chosen.append(update)
        histograms = {row.loop for row in self.update_of if isinstance(row, Project)}
        results = (
            r for loop in histograms if isinstance(loop, Histogram) for r in arrays.results(loop)
        )
        if not all(result in self.update_of for result in results):
            return False
        for update in chosen:
            effects = [effect for operand in update.operands for effect in effects_of(operand)]
            self.replaced[update] = after(effects, self._lift(update.value, update))
            remarks.applied(update.origin, "its row is changed where it lies")
        return bool(chosen)

    def _is_linear(self, update: Update, changed: set[Node]) -> bool:
        """Whether the whole array would be free to change, so that nothing copies all of it."""
        whole, depth = bare(update.array), len(update.indices)
        place = update.array, *update.indices
        if any(not part.free <= row.free for part in place for row in changed):
            return False
        if not changed.isdisjoint(reachable(place)):
            return False
        for node in reachable((update.value,)):
            array, indices = as_element(node)
            if array is whole and any(not i.free <= update.free for i in indices[:depth]):
                return False  # an inner loop reads rows from all over the old array
            if isinstance(node, Select) and node in changed:
                tested = changed.intersection(reachable((node.condition,)))
                if any(not tested <= {*reachable((arm,))} for arm in node.operands[1:]):
                    return False  # it tries a change, and may go back on it
        others = [node for node in self.nodes if node is not update and _passes_on(node, whole)]
        return not others or changed.isdisjoint(_reachable_past(self.roots, update))

    def _lift(self, row: Node, update: Update) -> Node:
        """The whole array, with this row in the place of the update."""
        if isinstance(row, After) and bare(row) in self.update_of:
            return after(row.effects, self._lift(row.value, update))
        if row not in self.update_of:
            return arrays.update(update.array, update.indices, row, update.origin)
        if _is_taken_from(update, row):
            return update.array
        if row not in self.lifted:
            self.lifted[row] = self._whole(row, update)
            self.replaced[row] = reduce(arrays.index, update.indices, self.lifted[row])
        return self.lifted[row]

    def _whole(self, row: Node, update: Update) -> Node:
        place = update.indices
        match row:
            case Update(array, indices, value, origin):
                return Update(self._lift(array, update), place + indices, value, origin)
            case Splice(array, starts, steps, block, origin):
                for _ in place:
                    block = arrays.project(Build(ONE, arrays.loop_index(ONE), (block,), origin), 0)
                steps = (ONE,) * len(place) + steps
                return Splice(self._lift(array, update), place + starts, steps, block, origin)
            case Select(condition, then, otherwise):
                return select(condition, self._lift(then, update), self._lift(otherwise, update))
        assert isinstance(row, Project)
        if row.loop not in self.loops:
            self.loops[row.loop] = arrays.results(self._loop(row.loop, place))
            for old, new in zip(arrays.results(row.loop), self.loops[row.loop], strict=True):
                self.replaced.setdefault(old, new)
        return self.loops[row.loop][row.position]

    def _loop(self, loop: Loop, place: Nodes) -> Loop:
        """Its steps put their rows back each time, and the next round sees to those updates."""
        assert isinstance(loop, Histogram | Fold | While)
        updates = [self.update_of.get(result) for result in arrays.results(loop)]
        pairs = zip(loop.firsts, updates, strict=False)
        firsts = tuple(self._lift(first, update) if update else first for first, update in pairs)
        if isinstance(loop, Histogram):
            return replace(loop, indices=place + loop.indices, firsts=firsts)
        state = list(loop.state)
        for k, first in enumerate(firsts):
            state[k] = Param(first.dtype, (*arrays.shape(first),)) if updates[k] else state[k]
        changes: list[tuple[Param, Node]] = [
            (old, new) for old, new in zip(loop.state, state, strict=True) if old is not new
        ]
        on_rows = Substitution({old: reduce(arrays.index, place, new) for old, new in changes})
        nexts = tuple(
            arrays.update(param, place, on_rows(step), update.origin) if update else on_rows(step)
            for param, step, update in zip(state, loop.nexts, updates, strict=False)
        )
        if isinstance(loop, While):
            return While((*state,), firsts, on_rows(loop.condition), nexts, loop.origin)
        outputs = tuple(map(on_rows, loop.outputs))
        return replace(loop, state=(*state,), firsts=firsts, nexts=nexts, outputs=outputs)


def _is_taken_from(update: Update, row: Node) -> bool:
    return isinstance(row, Index) and arrays.is_at(row, update.array, update.indices)


def _passes_on(node: Node, array: Node) -> bool:
    is_whole = not isinstance(node, Index | Size | After)
    return is_whole and any(bare(operand) is array for operand in node.operands + node.body)


def _reachable_past(roots: Nodes, barrier: Node) -> set[Node]:
    seen, pending = {barrier}, [*roots]
    while pending:
        if (node := pending.pop()) not in seen and not isinstance(node, Size):
            seen.add(node)
            pending += node.operands + node.body
    return seen
