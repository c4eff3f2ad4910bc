"""How many steps a loop takes, if its test is of induction variables.

Those are the `Int`s that move by a fixed step, the lists that lose their first few elements, and
whatever stays as it is. Each is then a function of the step's number.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from ...lang.dtypes import BOOL, INT
from ...lang.origin import Origin
from ...lang.poly import Poly
from ..nodes import (
    After,
    Node,
    Nodes,
    Op,
    Param,
    Select,
    While,
    bare,
    constant,
    effects_of,
)
from ..patching import Exchange
from ..rewrite import Substitution
from ..risks import risks
from . import arrays, loops
from .bounds import exactly, is_exact, poly
from .build import FALSE, TRUE, ZERO, after, const, from_poly, nonnegative, op, positive, select
from .counting import MOST_STEPS
from .suffixes import dropped, suffix

_LARGEST_TEST = 32  # nodes


@dataclass(frozen=True)
class _Induction:
    """`measure`, the variable or its length, moves by `step`. A step also has these `effects`."""

    first: Node
    measure: Node
    step: Poly[Node]
    effects: Nodes

    def at(self, k: Node, origin: Origin) -> Node:
        """The variable, after `k` steps."""
        if not self.step.terms:
            return self.first
        moved = op("mul", from_poly(self.step), k)
        if self.first.rank:
            return suffix(self.first, op("neg", moved), origin)
        return op("add", self.first, moved)


@dataclass(frozen=True)
class Count:
    """The loop takes `trips` steps, each of which also has the `effects` of its test.

    The next `arguments_may_fail` where those do not, as the `tail` of a second list may. A call
    that does not need them would then have to leave them out.
    """

    inductions: Mapping[Param, _Induction]
    trips: Node
    effects: Nodes
    arguments_may_fail: bool = False

    def at(self, k: Node, origin: Origin) -> Substitution:
        """The induction variables, after `k` steps."""
        return Substitution({p: own.at(k, origin) for p, own in self.inductions.items()})

    def checks(self, in_step: Substitution) -> list[Node]:
        """What a step must still run."""
        moves = (effect for own in self.inductions.values() for effect in own.effects)
        return [*map(in_step, (*self.effects, *moves))]


def inductions_of(
    state: Sequence[Param], firsts: Sequence[Node], nexts: Sequence[Node]
) -> dict[Param, _Induction]:
    fixed = _passed_on(state, firsts, nexts)
    steps = zip(state, firsts, nexts, strict=True)
    moves = ((p, first, x if x is p else fixed(x)) for p, first, x in steps)
    return {p: found for p, *ends in moves if (found := _induction(state, p, *ends))}


def _passed_on(
    state: Sequence[Param], firsts: Sequence[Node], nexts: Sequence[Node]
) -> Substitution:
    """A limit or a stride may be an argument that a recursion never changes."""
    steps = zip(state, firsts, nexts, strict=True)
    return Substitution({p: first for p, first, following in steps if following is p})


def as_fold(loop: While, count: Count) -> Nodes:
    """The same results, from a fold that carries only the other variables."""
    k, origin = arrays.loop_index(count.trips), loop.origin
    in_step, at_end = count.at(k, origin), count.at(count.trips, origin)
    kept = [j for j, param in enumerate(loop.state) if param not in count.inductions]
    state, firsts = [loop.state[j] for j in kept], tuple(loop.firsts[j] for j in kept)
    nexts = tuple(after(count.checks(in_step), in_step(loop.nexts[j])) for j in kept)
    lasts = iter(loops.fold(count.trips, k, state, firsts, nexts, (), origin))
    return tuple(at_end(p) if p in count.inductions else next(lasts) for p in loop.state)


def count_of(
    state: Sequence[Param], firsts: Sequence[Node], test: Node, nexts: Sequence[Node]
) -> Count | None:
    inductions, limits = inductions_of(state, firsts, nexts), list[Node]()
    test = _passed_on(state, firsts, nexts)(test)
    moves = [effect for own in inductions.values() for effect in own.effects]
    while limit := _limit_in(test, state, inductions):
        trips, within = limit
        limits.append(trips)
        test, moves = within(test), [*map(within, moves)]
    if not limits or bare(test) is not TRUE:
        return None
    may_fail = not risks(moves) <= risks([test])
    return Count(inductions, reduce(_fewer, limits), effects_of(test), may_fail)


def _fewer(trips: Node, later: Node) -> Node:
    """A later limit is looked at only if the earlier ones allow a step."""
    least = op("min", trips, later)
    return least if later.is_total else nonnegative(select(positive(trips), least, ZERO))


def _limit_in(
    test: Node, state: Sequence[Param], inductions: Mapping[Param, _Induction]
) -> tuple[Node, Exchange] | None:
    """The steps that one comparison allows, and what gives it its answer during those.

    Only the comparison that comes first may have a limit that is not safe anywhere.
    """
    pending, seen, first = [test], set[Node](), test
    while isinstance(first, Select) or (isinstance(first, Op) and first.primitive.name == "not"):
        first = first.operands[0]
    while pending and len(seen) < _LARGEST_TEST:
        if (node := pending.pop()) in seen or node.dtype is not BOOL or node.rank:
            continue
        seen.add(node)
        pending += node.operands if isinstance(node, Select | After | Op) else ()
        for holds in (True, False) if node.is_total or node is first else ():
            if trips := _trips(state, node, holds, inductions):
                past, before = (
                    Exchange({}, {node: const(x, BOOL)}, state) for x in (not holds, holds)
                )
                if past(test) is FALSE:
                    return trips, before
    return None


def _induction(
    state: Collection[Param], param: Param, first: Node, following: Node
) -> _Induction | None:
    own, effects = bare(following), effects_of(following)
    if own is param:
        return _Induction(first, param, Poly({}), effects)
    if not param.rank and param.dtype is INT:
        step = poly(own) - poly(param)
        is_fixed = all(atom.is_total and atom.free.isdisjoint(state) for atom in step.atoms)
        return _Induction(first, param, step, effects) if is_fixed else None
    count = dropped(following, param) if param.rank else None
    if not count or (constant(count) or 0) <= 0:
        return None
    return _Induction(first, arrays.size(param), poly(count) * -1, effects_of(count))


def _trips(
    state: Collection[Param], test: Node, holds: bool, inductions: Mapping[Param, _Induction]
) -> Node | None:
    """For how many steps a comparison `holds`, or does not."""
    if not (isinstance(test, Op) and test.primitive.compares):
        return None
    name, sides = test.primitive.name, test.operands
    if sides[0].dtype is not INT or (name == "eq" and holds):
        return None
    for moving, limit in sides, sides[::-1]:
        for own in inductions.values():
            rest, step = poly(moving) - poly(own.measure), own.step.value or 0
            is_even = abs(step) == 1 or (step and own.first.rank and name != "eq")  # none wraps
            if not is_even or any(x.free & {*state} for x in [limit, *rest.atoms]):
                continue
            if name != "eq" and ((moving is sides[0]) == holds) != (step > 0):
                return None  # it moves away from its limit
            start = arrays.size(own.first) if own.first.rank else own.first
            start = op("add", start, from_poly(rest))
            low, high = (start, limit) if step > 0 else (limit, start)
            gap = _distance(low, high, is_inclusive=name == ("le" if holds else "lt"), name=name)
            return op("quot", op("add", gap, const(abs(step) - 1)), const(abs(step)))
    return None


def _distance(low: Node, high: Node, is_inclusive: bool, name: str) -> Node:
    """A loop that has to wrap round to its limit gets more steps than it could ever take."""
    most, gap = const(MOST_STEPS), op("add", op("sub", high, low), const(int(is_inclusive)))
    if name != "eq" and is_exact(exactly(high) - exactly(low) + 1):
        return op("min", nonnegative(gap), most)
    if name == "eq":
        return select(op("le", ZERO, gap), op("min", gap, most), most)
    runs = op("le" if is_inclusive else "lt", low, high)
    return nonnegative(select(runs, select(op("lt", ZERO, gap), op("min", gap, most), most), ZERO))
