"""The checks of a graph without its arithmetic: an error in a function is one in its derivative."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TypeAlias

from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ...lang.signature import Assumption
from ..assumptions.checks import OF_SHAPES
from ..facts import is_equality
from ..nodes import (
    Check,
    Counted,
    Custom,
    FlatMap,
    Histogram,
    Invoke,
    Loop,
    Node,
    Nodes,
    Procedure,
    Project,
    Proxy,
    Reduce,
    Search,
    Select,
    Size,
    bare,
    effects_of,
)
from ..simplify import arrays
from ..simplify.arrays import size_of
from ..simplify.build import TRUE, after, op, positive, select
from ..simplify.monoids import by_primitives
from .steps import either, exists, is_index

Guarded: TypeAlias = tuple[Nodes, Node]  # an effect, inside loops' indices and tests

# No program that makes sense relies on an empty loop to pass these by.


_FEW_PLACES = 3


class Risk(IntEnum):
    """Where a node can be computed without an error, once the function's checks have passed."""

    Anywhere = 0
    WhereLoopsRun = 1
    WhereNeeded = 2


class Failures:
    """Of these roots. What is older than `since` is the caller's, and runs as it is.

    The `assumed` checks have passed before any of them runs.
    """

    def __init__(
        self, roots: Nodes, since: int, origin: Origin, assumed: Sequence[Check] = ()
    ) -> None:
        self.since, self.origin, self.assumed = since, origin, set[Node](assumed)
        self.found: dict[Node, list[Guarded]] = {}
        self.risks: dict[Node, Risk] = {}
        self.runs: set[Node] = set()  # the tests that say only that a loop runs
        self.states: set[Node] = set()
        self.in_folds: list[Guarded] = []  # which need those states, and so run with their folds
        self.checks = self._all(roots)
        self.occurrences: dict[object, list[Nodes]] = defaultdict(list)
        for steps, effect in self.checks + self.in_folds:
            for key in {effect, _kind(effect)}:
                self.occurrences[key].append(steps)
        self.equalities = [
            effect
            for steps, effect in self.checks
            if isinstance(effect, Check) and self.runs.issuperset(steps)
            if _is_equality(effect)
            and effect.failure.code in OF_SHAPES
            and effect.condition.is_total
        ]
        self.equalities[:0] = filter(_is_equality, assumed)

    @property
    def effect(self) -> Node:
        return self._effect(self.checks)

    def equality(self, a: Node, b: Node) -> list[Node] | None:
        """The checks of shapes by which two sizes are equal, if the function has such."""
        paths: dict[Node, list[Node]] = {bare(a): []}
        for size in (pending := [bare(a)]):
            for check in self.equalities:
                assert isinstance(check, Check)
                sides = check.condition.operands
                for other in {*sides} - paths.keys() if size in sides else ():
                    paths[other] = [*paths[size], *{check} - self.assumed]
                    pending.append(other)
        return paths.get(bare(b))

    def risk(self, node: Node) -> Risk:
        if node not in self.risks:
            risks = (self._risk(node, *check) for check in self._all([node]))
            self.risks[node] = max(risks, default=Risk.Anywhere)
        return self.risks[node]

    def _risk(self, node: Node, own: Nodes, effect: Node) -> Risk:
        """By what stands between the function's result and the node. An array's elements may be
        computed although no loop reads them, but a number such as `maximum xs` may not."""
        is_of_shapes = isinstance(effect, Check) and effect.failure.code in OF_SHAPES
        is_lenient = is_of_shapes or any(is_index(step) for step in own)

        def at(steps: Nodes) -> Risk:
            between = [step for step in steps if step not in own and not is_index(step)]
            inner = self.states.union(filter(is_index, steps)) - node.free
            if any(
                not (test.is_total and test.free.isdisjoint(inner))
                for test in {*between} - self.runs
            ):
                return Risk.WhereNeeded
            return Risk.WhereLoopsRun if between and not is_lenient else Risk.Anywhere

        if effect in self.occurrences:
            return min(map(at, self.occurrences[effect]))
        if is_lenient and effect.free - node.free:  # a copy, which the way back has made
            return Risk.Anywhere
        return max(map(at, self.occurrences.get(_kind(effect), ())), default=Risk.Anywhere)

    def _effect(self, checks: Iterable[Guarded]) -> Node:
        groups: dict[Node, list[Guarded]] = defaultdict(list)
        effects = []
        for steps, effect in checks:
            if steps:
                groups[steps[0]].append((steps[1:], effect))
            else:
                effects.append(effect)
        for step, own in groups.items():
            inner = self._effect(own)
            if is_index(step):
                every = by_primitives([PRIMITIVES["and"]], [TRUE])
                effects += arrays.results(Reduce(size_of(step), step, (inner,), every, self.origin))
            else:
                effects.append(select(step, inner, TRUE))
        return after(effects, TRUE)

    def _all(self, nodes: Iterable[Node]) -> list[Guarded]:
        for node in (nodes := [node for node in nodes if node.may_fail]):
            if node not in self.found:
                self.found[node] = self._of(node)
        return _distinct((check for node in nodes for check in self.found[node]), self.origin)

    def _under(self, test: Node, nodes: Iterable[Node]) -> list[Guarded]:
        test = bare(test)
        return [
            ((test, *steps) if test is not TRUE and test not in steps else steps, effect)
            for steps, effect in self._all(nodes)
        ]

    def _of(self, node: Node) -> list[Guarded]:
        match node:
            case Check(condition):
                return [*self._all([condition]), ((), node)]
            case Size():
                return [((), node)]
            case _ if node.id < self.since:
                effects = effects_of(after([arrays.size(node) if node.rank else node], TRUE))
                return [((), effect) for effect in effects if effect.may_fail]
            case Select(test, then, otherwise):
                arms = self._under(test, [then]), self._under(op("not", test), [otherwise])
                others = set(self._all([otherwise]))
                common = [check for check in self._all([then]) if check in others]
                return _distinct([*self._all([test]), *common, *arms[0], *arms[1]], self.origin)
            case Custom(value):
                return self._all([value])
            case Proxy(value, (like,)) if any(map(_is_of_a_winner, effects_of(like))):
                return self._all([value])  # which has the checks of every element
            case Project(loop):
                return self._loop(node, loop)
        return self._all(node.operands)

    def _loop(self, result: Node, loop: Loop) -> list[Guarded]:
        """A check that needs the loop's state needs the loop."""
        before = self._all(loop.operands)
        if isinstance(loop, Invoke):
            is_safe = isinstance(loop.callee, Procedure) and not loop.callee.may_fail
            return before if is_safe else [*before, ((), result)]
        if not isinstance(loop, Counted) or isinstance(loop, Search):
            return [*before, ((), result)] if self._all(loop.body) else before
        inside = self._all(loop.body)
        if isinstance(loop, FlatMap | Histogram):
            inside = [*self._all([loop.keep]), *self._under(loop.keep, loop.body)]
        runs = tuple({positive(bare(loop.size))} - {TRUE})
        self.runs.update(runs)
        state, found = {*loop.binders} - {loop.index}, [*before]
        self.states.update(state)
        for steps, effect in _distinct(inside, self.origin):
            sizes = (size_of(step) if is_index(step) else step for step in steps)
            free = effect.free.union(*(size.free for size in sizes))
            loops = (loop.index,) * (loop.index in free)
            check = tuple(dict.fromkeys([*runs, *loops, *steps])), effect
            if free.isdisjoint(state):
                found.append(check)
            else:
                found.append(((), result))
                self.in_folds.append(check)
        return _distinct(found, self.origin)


def _is_of_a_winner(effect: Node) -> bool:
    return isinstance(effect, Check) and effect.failure == Assumption.NoTies.failure


def _kind(effect: Node) -> object:
    """The same for a check and its copies."""
    return effect.failure if isinstance(effect, Check) else effect


def _is_equality(check: Check) -> bool:
    return is_equality(check.condition)


def _distinct(checks: Iterable[Guarded], origin: Origin) -> list[Guarded]:
    """Without those that run only where the same check runs anyway."""
    kept: dict[Node, list[Nodes]] = defaultdict(list)
    for steps, effect in checks:
        if not any({*other} <= {*steps} for other in kept[effect]):
            kept[effect] = [*(other for other in kept[effect] if not {*steps} <= {*other}), steps]
    return [(steps, e) for e, own in kept.items() for steps in _joined(own, e, origin)]


def _joined(places: list[Nodes], effect: Node, origin: Origin) -> list[Nodes]:
    """A chain of branches would have a place for each of its paths. They become one test."""
    if len(places) <= _FEW_PLACES:
        return places
    tests: dict[Nodes, list[Nodes]] = defaultdict(list)
    for steps in places:
        needed, end = set(effect.free), len(steps)
        for k in reversed(range(len(steps))):
            if steps[k] in needed and is_index(steps[k]):
                needed.update(*((size_of(s) if is_index(s) else s).free for s in steps[k:end]))
                end = k
        tests[steps[end:]].append((exists(steps[:end], origin),))
    return [(*either(own), *loops) for loops, own in tests.items()]
