"""Forward mode: beside each active node, one for its tangent.

A map or a sum gets a loop of its own for the tangents, which fuses as any other. A fold or a filter
carries them along.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Call,
    FlatMap,
    Fold,
    Histogram,
    Index,
    Invoke,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Proxy,
    Reduce,
    Select,
    Splice,
    Update,
)
from ..patching import Redirection
from ..simplify import arrays, build
from ..simplify.monoids import by_primitives
from .activity import active_results, operators
from .calls import Trace, change_kinds, changing, derived, is_self_adjoint
from .slopes import as_change_of, plus, scale, slopes, ties, total, zero, zeros


def tangents(
    seeds: Mapping[Node, Node], results: Nodes, active: set[Node], origin: Origin
) -> tuple[Nodes, Nodes]:
    """The results, and how they change when each variable changes by its seed."""
    forward = _Forward(seeds, active, origin)
    changes = tuple(map(forward.tangent, results))
    shared = Redirection(results + changes, forward.joint)
    return tuple(map(shared, results)), tuple(map(shared, changes))


def pushed_forward(
    call: Invoke, positions: tuple[int, ...], steps: Sequence[Node], origin: Origin
) -> tuple[Nodes, dict[int, Node]]:
    """A call's results, and the changes of its floats when some operands change by `steps`."""

    def forwards(trace: Trace) -> Nodes:
        seeds = dict(zip(trace.variables, trace.seeds, strict=True))
        results, changes = tangents(seeds, trace.results, trace.active, origin)
        return *results, *(changes[k] for k in floats)

    floats = [k for k, (dtype, _) in enumerate(call.kinds) if dtype.is_float]
    kinds = call.kinds + change_kinds(arrays.results(call))
    callee = derived(call, positions, change_kinds(steps), kinds, forwards, origin)
    both, count = arrays.invoke(callee, (*call.operands, *steps), call.origin), len(call.kinds)
    return both[:count], dict(zip(floats, both[count:], strict=True))


class _Forward:
    def __init__(self, seeds: Mapping[Node, Node], active: set[Node], origin: Origin) -> None:
        self.found, self.active, self.origin = dict(seeds), active, origin
        self.loops: dict[Loop, dict[int, Node]] = {}
        self.joint: dict[Loop, Nodes] = {}

    def tangent(self, node: Node) -> Node:
        if node not in self.found:
            self.found[node] = self._of(node) if node in self.active else zeros(node, self.origin)
        return self.found[node]

    def _sum(self, terms: Sequence[Node]) -> Node:
        return reduce(partial(plus, origin=self.origin), terms)

    def _of(self, node: Node) -> Node:
        d = self.tangent
        match node:
            case Op(operands=operands) | Call(operands=operands):
                pairs = zip(operands, slopes(node), strict=True)
                terms = [slope(d(x)) for x, slope in pairs if x in self.active]
                return as_change_of(node, self._sum(terms))
            case Proxy(_, likes):
                return self._sum([d(like) for like in likes if like in self.active])
            case Select(condition, then, otherwise):
                return build.select(condition, d(then), d(otherwise))
            case After(effects, value):
                return build.after(effects, d(value))
            case Index(array, index):
                return arrays.index(d(array), index)
            case ArrayLiteral(items, origin):
                return ArrayLiteral(tuple(map(d, items)), origin)
            case Update() | Splice() | Append():
                return replace(node, array=d(node.array), value=d(node.value))
        assert isinstance(node, Project)
        if node.loop not in self.loops:
            live = active_results(node.loop, self.active)
            self.loops[node.loop] = dict(zip(live, self._loop(node.loop, live), strict=True))
        return self.loops[node.loop][node.position]

    def _loop(self, loop: Loop, live: list[int]) -> Nodes:
        if isinstance(loop, Fold):
            return self._fold(loop, live)
        if isinstance(loop, Invoke) and is_self_adjoint(loop):
            whole = arrays.invoke(loop.callee, tuple(map(self.tangent, loop.operands)), loop.origin)
            return tuple(whole[k] for k in live)
        if isinstance(loop, Invoke):
            positions = changing(loop, self.active)
            steps = [self.tangent(loop.operands[k]) for k in positions]
            self.joint[loop], changes = pushed_forward(loop, positions, steps, self.origin)
            return tuple(changes[k] for k in live)
        assert isinstance(loop, Build | FlatMap | Reduce | Histogram)
        values = tuple(self.tangent(loop.values[k]) for k in live)
        match loop:
            case Build():
                return arrays.results(replace(loop, values=values, origin=self.origin))
            case FlatMap():
                *both, count = arrays.results(replace(loop, values=loop.values + values))
                self.joint[loop] = *both[: len(loop.values)], count
                return tuple(both[len(loop.values) :])
            case Histogram():
                firsts = tuple(self.tangent(loop.firsts[k]) for k in live)
                monoid = by_primitives([PRIMITIVES["add"]] * len(live), values)
                return arrays.results(replace(loop, values=values, firsts=firsts, monoid=monoid))
        return tuple(self._reduced(loop, k, x) for k, x in zip(live, values, strict=True))

    def _reduced(self, loop: Reduce, k: int, value: Node) -> Node:
        if operators(loop)[k] == "add":
            return total(loop.index, (value,), self.origin, loop.monoid.units[k : k + 1])[0]
        is_it, share = ties(loop, k, self.origin)
        (whole,) = total(loop.index, (build.select(is_it, value, zero(value)),), self.origin)
        return scale(whole, share)

    def _fold(self, loop: Fold, live: list[int]) -> Nodes:
        count = len(loop.state)
        kept = [k for k in live if k < count]
        state = tuple(Param(zero(loop.state[k]).dtype, loop.state[k].shape) for k in kept)
        self.found.update(zip((loop.state[k] for k in kept), state, strict=True))
        both = replace(
            loop,
            state=loop.state + state,
            firsts=loop.firsts + tuple(self.tangent(loop.firsts[k]) for k in kept),
            nexts=loop.nexts + tuple(self.tangent(loop.nexts[k]) for k in kept),
            outputs=loop.outputs
            + tuple(self.tangent(loop.outputs[k - count]) for k in live[len(kept) :]),
        )
        results, first = arrays.results(both), len(both.state)
        last = first + len(loop.outputs)
        self.joint[loop] = results[:count] + results[first:last]
        return results[count:first] + results[last:]
