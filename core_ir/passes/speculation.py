"""Code that may run before it is known to be needed: it says if it would fail, and does not.

For each node it gives a test, `is_safe`, which can neither fail nor run for ever, and a `value`
without checks, which is the node's wherever that test holds.

    after (check i < n) a[i] > 0           is_safe = i < n;  value = a[i] > 0

A loop that may not end, or whose length the data gives, is safe for as long as its `fuel` lasts.
What cannot be judged is never safe: a call, or the making of an array that may fail.
"""

from collections.abc import Container, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ...lang.dtypes import BOOL, INT
from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    After,
    ArrayLiteral,
    Build,
    Call,
    Change,
    Check,
    Counted,
    FlatMap,
    Fold,
    ForeignCall,
    Histogram,
    Index,
    Invoke,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Reduce,
    Regular,
    Scan,
    Select,
    Size,
    While,
)
from ..rewrite import rebuilt, substitute
from ..simplify import arrays
from ..simplify.build import FALSE, ONE, TRUE, ZERO, after, both, const, op, select
from ..simplify.monoids import by_primitives

_STEPS_FOR_FUEL = 64  # of a counted loop


class Attempt(NamedTuple):
    is_safe: Node
    value: Node


class Speculation:
    """The `needed` nodes run anyway. Without `fuel`, what cannot be judged is left as it is."""

    def __init__(self, needed: Container[Node], fuel: Node | None, outer: frozenset[Param]) -> None:
        self.needed, self.fuel, self.outer = needed, fuel, outer
        self.attempt, self.loop = cache(self._attempt), cache(self._loop)
        self.is_risky = cache(self._is_risky)

    def _is_risky(self, node: Node) -> bool:
        if node.is_total or node in self.needed:
            return False
        is_long = isinstance(node, Counted) and not node.size.free <= self.outer
        is_slow = bool(self.fuel) and (is_long or isinstance(node, While | ForeignCall))
        can_fail = isinstance(node, Check | Invoke)
        return is_slow or can_fail or any(map(self.is_risky, node.operands + node.body))

    def _all(self, nodes: Sequence[Node]) -> tuple[Node, Nodes]:
        attempts = [*map(self.attempt, nodes)]
        return _every(a.is_safe for a in attempts), tuple(a.value for a in attempts)

    def _attempt(self, node: Node) -> Attempt:
        match node:
            case _ if not self.is_risky(node):
                return Attempt(TRUE, node)
            case Check(condition):
                return Attempt(_every(self.attempt(condition)), TRUE)
            case After(effects, inner):
                is_safe, (*_, value) = self._all([*effects, inner])
                return Attempt(is_safe, after([e for e in effects if e in self.needed], value))
            case Select():
                test, a, b = map(self.attempt, node.operands)
                arms = (
                    TRUE
                    if a.is_safe is b.is_safe is TRUE
                    else select(test.value, a.is_safe, b.is_safe)
                )
                return Attempt(_every([test.is_safe, arms]), select(test.value, a.value, b.value))
            case Op() | Polynomial() | Call() | Index() | Size() if not isinstance(node, Regular):
                is_safe, values = self._all(node.operands)
                return Attempt(
                    is_safe, rebuilt(node, dict(zip(node.operands, values, strict=True)))
                )
            case Project(loop, position) if found := self.loop(loop):
                return Attempt(found[0], found[1][position])
        return Attempt(FALSE if self.fuel else TRUE, node)

    def _loop(self, loop: Loop) -> tuple[Node, Nodes] | None:
        if any(rank for _, rank in loop.kinds):
            return None
        if isinstance(loop, While):
            return self._while(loop)
        if not isinstance(loop, Reduce | Fold) or isinstance(loop, Scan):
            return None
        starts, size = self.attempt(loop.size)
        if self.fuel and not size.free <= self.outer:
            starts = _every([starts, op("le", size, op("mul", self.fuel, const(_STEPS_FOR_FUEL)))])
        found = self._fold(loop, size) if isinstance(loop, Fold) else self._reduce(loop, size)
        return found and (_every([starts, found[0]]), found[1])

    def _reduce(self, loop: Reduce, size: Node) -> tuple[Node, Nodes] | None:
        monoid = loop.monoid
        if any(map(self.is_risky, monoid.units + monoid.combined)):
            return None
        is_safe, values = self._all(loop.values)
        values = tuple(select(is_safe, *arms) for arms in zip(values, monoid.units, strict=True))
        totals = _reduction(size, loop.index, values, monoid, loop.origin)
        if is_safe is not TRUE:
            every = by_primitives([PRIMITIVES["and"]], [is_safe])
            (is_safe,) = _reduction(size, loop.index, (is_safe,), every, loop.origin)
        return is_safe, totals

    def _fold(self, loop: Fold, size: Node) -> tuple[Node, Nodes]:
        starts, firsts = self._all(loop.firsts)
        steps, nexts = self._all(loop.nexts)
        so_far, i = Param(BOOL), arrays.loop_index(size)
        is_safe = _every([so_far, steps])
        nexts = tuple(select(is_safe, *arms) for arms in zip(nexts, loop.state, strict=True))
        nexts = substitute([is_safe, *nexts], {loop.index: i})
        is_safe, *lasts = arrays.results(
            Fold(size, i, (so_far, *loop.state), (TRUE, *firsts), nexts, (), loop.origin)
        )
        return _every([starts, is_safe]), tuple(lasts)

    def _while(self, loop: While) -> tuple[Node, Nodes]:
        """Its rounds are counted, and become negative once one is not safe."""
        starts, firsts = self._all(loop.firsts)
        (tests, holds), (steps, nexts) = self.attempt(loop.condition), self._all(loop.nexts)
        rounds = Param(INT)
        has_fuel = op("lt", rounds, self.fuel) if self.fuel else TRUE
        is_safe = _every([tests, has_fuel, steps])
        goes_on = _every([op("le", ZERO, rounds), select(tests, holds, TRUE)])
        nexts = tuple(select(is_safe, *arms) for arms in zip(nexts, loop.state, strict=True))
        counted = select(is_safe, op("add", rounds, ONE), const(-1))
        state, nexts = (rounds, *loop.state), (counted, *nexts)
        count, *lasts = arrays.results(While(state, (ZERO, *firsts), goes_on, nexts, loop.origin))
        return _every([starts, op("le", ZERO, count)]), tuple(lasts)


class WholeSpeculation(Speculation):
    """It also judges the making of an array, with all its elements.

    Of a call, or a loop with arrays in its state, it judges only what that starts from.
    """

    def __init__(self) -> None:
        super().__init__((), None, frozenset())

    def _attempt(self, node: Node) -> Attempt:
        if isinstance(node, Change | ArrayLiteral) and self.is_risky(node):
            return Attempt(self._all(node.operands)[0], node)
        return super()._attempt(node)

    def _loop(self, loop: Loop) -> tuple[Node, Nodes]:
        if found := super()._loop(loop):
            return found
        is_safe, _ = self._all(loop.operands)
        if isinstance(loop, Build | FlatMap | Reduce | Scan | Histogram):
            is_safe = _every([is_safe, self._iterations(loop)])
        return is_safe, arrays.results(loop)

    def _iterations(self, loop: Build | FlatMap | Reduce | Scan | Histogram) -> Node:
        is_safe, _ = self._all(loop.values + (loop.indices if isinstance(loop, Histogram) else ()))
        if isinstance(loop, FlatMap | Histogram):
            tests, keep = self.attempt(loop.keep)
            is_safe = _every([tests, TRUE if is_safe is TRUE else select(keep, is_safe, TRUE)])
        if is_safe is TRUE:
            return TRUE
        every, size = by_primitives([PRIMITIVES["and"]], [is_safe]), self.attempt(loop.size).value
        return _reduction(size, loop.index, (is_safe,), every, loop.origin)[0]


def _every(tests: Iterable[Node]) -> Node:
    """Each is tried only if those before it hold."""
    found: Node = TRUE
    for test in dict.fromkeys(tests):
        found = op("and", found, test) if found.is_total and test.is_total else both(found, test)
    return found


def _reduction(size: Node, index: Param, values: Nodes, monoid: Monoid, origin: Origin) -> Nodes:
    i = arrays.loop_index(size)
    return arrays.results(Reduce(size, i, substitute(values, {index: i}), monoid, origin))
