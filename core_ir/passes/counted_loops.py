"""A `While` that counts to a fixed limit, or walks a list, becomes a `Fold`.

    while i < n, with (i, s) from (a, z): next (i + 1, f s i)       fold k < n - a: f s (a + k)

So a loop that is written as a tail call gets all that a fold gets: vectors and threads if it is a
reduction, and bounds checks that are proved away. Its induction variables are the `Int`s that move
by a fixed step, and the lists that lose their first element.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.poly import Poly
from ..nodes import (
    Build,
    Function,
    Invoke,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Select,
    While,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite, Substitution
from ..simplify import arrays, loops
from ..simplify.bounds import exactly, is_exact, poly
from ..simplify.build import FALSE, ONE, ZERO, after, const, from_poly, nonnegative, op, select
from ..simplify.counting import MOST_STEPS


def count_loops(function: Function) -> Function:
    has_any = any(isinstance(node, While) and _plan(node) for node in reachable(function.roots))
    return _Count().function(function) if has_any else function


@dataclass(frozen=True)
class _Induction:
    """`measure`, the variable or its length, moves by `step`. A step also has these `effects`."""

    first: Node
    measure: Node
    step: Poly[Node]
    effects: Nodes

    def at(self, k: Node, origin: Origin) -> Node:
        """The variable, after `k` steps."""
        if not self.first.rank:
            return op("add", self.first, op("mul", from_poly(self.step), k))
        size = nonnegative(op("sub", arrays.size(self.first), k))
        return arrays.generate(size, lambda j: arrays.index(self.first, op("add", k, j)), origin)


class _Count(Rewrite):
    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if isinstance(loop, While) and (plan := _plan(loop)):
            remarks.applied(loop.origin, "it counts its steps, and so is a fold")
            return dict(enumerate(self.all(_as_fold(loop, *plan), scope)))
        return super().loop(loop, scope)


def _plan(loop: While) -> tuple[dict[Param, _Induction], Node] | None:
    """The induction variables and the number of steps, if the loop computes anything else."""
    steps = zip(loop.state, loop.firsts, loop.nexts, strict=True)
    inductions = {p: found for p, *ends in steps if (found := _induction(loop, p, *ends))}
    others = [step for p, step in zip(loop.state, loop.nexts, strict=True) if p not in inductions]
    if all(step.free.isdisjoint(loop.state) for step in others):
        return None
    # No step of a call runs in vectors, and the count would only take registers.
    if any(isinstance(node, Invoke) for node in reachable(loop.nexts, loop.state[0].id)):
        return None
    trips = _trips(loop, loop.condition, inductions)
    return (inductions, trips) if trips else None


def _induction(loop: While, param: Param, first: Node, following: Node) -> _Induction | None:
    match bare(following):
        case _ if not param.rank and param.dtype is INT:
            step = poly(following) - poly(param)
            if all(atom.is_total and atom.free.isdisjoint(loop.state) for atom in step.atoms):
                return _Induction(first, param, step, effects_of(following))
        case Project(Build(size, j, values), position):
            length, item = arrays.size(param), values[position]
            if poly(size) == poly(length) - 1 and item is arrays.index(param, op("add", j, ONE)):
                effects = effects_of(following) + effects_of(size)
                return _Induction(first, length, Poly.constant(-1), effects)
    return None


def _trips(loop: While, test: Node, inductions: Mapping[Param, _Induction]) -> Node | None:
    """For how many steps a test of the state holds."""
    holds = True
    match test:
        case Select(a, then, otherwise) if FALSE in (then, otherwise):
            a, b = (a, then) if otherwise is FALSE else (op("not", a), otherwise)
            first, second = _trips(loop, a, inductions), _trips(loop, b, inductions)
            return op("min", first, second) if first and second and b.is_total else None
        case Op(primitive, (opposite,)) if primitive.name == "not":
            test, holds = opposite, False
    if not (isinstance(test, Op) and test.primitive.name in ("lt", "le", "eq")):
        return None
    name, sides = test.primitive.name, test.operands
    if sides[0].dtype is not INT or (name == "eq" and holds):
        return None
    for moving, limit in sides, sides[::-1]:
        for own in inductions.values():
            rest, step = poly(moving) - poly(own.measure), own.step.value
            if step not in (1, -1) or any(x.free & {*loop.state} for x in [limit, *rest.atoms]):
                continue
            if name != "eq" and ((moving is sides[0]) == holds) != (step == 1):
                return None  # it moves away from its limit
            start = arrays.size(own.first) if own.first.rank else own.first
            start = op("add", start, from_poly(rest))
            low, high = (start, limit)[::step]
            return _distance(low, high, is_inclusive=name == ("le" if holds else "lt"), name=name)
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


def _as_fold(loop: While, inductions: Mapping[Param, _Induction], trips: Node) -> Nodes:
    k, origin = arrays.loop_index(trips), loop.origin
    in_step = Substitution({p: own.at(k, origin) for p, own in inductions.items()})
    effects = [in_step(effect) for own in inductions.values() for effect in own.effects]
    kept = [j for j, param in enumerate(loop.state) if param not in inductions]
    state, firsts = [loop.state[j] for j in kept], tuple(loop.firsts[j] for j in kept)
    nexts = tuple(after(effects, in_step(loop.nexts[j])) for j in kept)
    lasts = iter(loops.fold(trips, k, state, firsts, nexts, (), origin))
    return tuple(
        inductions[p].at(trips, origin) if p in inductions else next(lasts) for p in loop.state
    )
