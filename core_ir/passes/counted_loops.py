"""A `While` that counts to a fixed limit, or walks a list, becomes a `Fold`.

    while i < n, with (i, s) from (a, z): next (i + 1, f s i)       fold k < n - a: f s (a + k)

So a loop that is written as a tail call gets all that a fold gets: vectors and threads if it is a
reduction, and bounds checks that are proved away.
"""

from collections.abc import Mapping

from ...lang import remarks
from ..nodes import (
    Function,
    Invoke,
    Loop,
    Node,
    Nodes,
    While,
    reachable,
)
from ..rewrite import Bindings, Rewrite
from ..simplify import arrays, loops
from ..simplify.build import after
from ..simplify.inductions import Count, count_of


def count_loops(function: Function) -> Function:
    has_any = any(isinstance(node, While) and _plan(node) for node in reachable(function.roots))
    return _Count().function(function) if has_any else function


class _Count(Rewrite):
    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if isinstance(loop, While) and (plan := _plan(loop)):
            remarks.applied(loop.origin, "it counts its steps, and so is a fold")
            return dict(enumerate(self.all(_as_fold(loop, plan), scope)))
        return super().loop(loop, scope)


def _plan(loop: While) -> Count | None:
    """Its count, if the loop computes anything else."""
    if not (count := count_of(loop.state, loop.firsts, loop.condition, loop.nexts)):
        return None
    others = (x for p, x in zip(loop.state, loop.nexts, strict=True) if p not in count.inductions)
    if all(step.free.isdisjoint(loop.state) for step in others):
        return None
    # No step of a call runs in vectors, and the count would only take registers.
    has_calls = any(isinstance(node, Invoke) for node in reachable(loop.nexts, loop.state[0].id))
    return None if has_calls else count


def _as_fold(loop: While, count: Count) -> Nodes:
    k, origin = arrays.loop_index(count.trips), loop.origin
    in_step, at_end = count.at(k, origin), count.at(count.trips, origin)
    kept = [j for j, param in enumerate(loop.state) if param not in count.inductions]
    state, firsts = [loop.state[j] for j in kept], tuple(loop.firsts[j] for j in kept)
    nexts = tuple(after(count.checks(in_step), in_step(loop.nexts[j])) for j in kept)
    lasts = iter(loops.fold(count.trips, k, state, firsts, nexts, (), origin))
    return tuple(at_end(p) if p in count.inductions else next(lasts) for p in loop.state)
