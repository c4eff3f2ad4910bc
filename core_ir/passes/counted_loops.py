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
    While,
    reachable,
)
from ..rewrite import Bindings, Rewrite
from ..simplify.inductions import Count, as_fold, count_of


def count_loops(function: Function) -> Function:
    has_any = any(isinstance(node, While) and _plan(node) for node in reachable(function.roots))
    return _Count().function(function) if has_any else function


class _Count(Rewrite):
    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if isinstance(loop, While) and (plan := _plan(loop)):
            remarks.applied(loop.origin, "it counts its steps, and so is a fold")
            return dict(enumerate(self.all(as_fold(loop, plan), scope)))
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
