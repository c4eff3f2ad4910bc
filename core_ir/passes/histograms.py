"""Histograms on the same keys become one, such as the totals and the counts for a mean of each bin.

The keys are then read once, and fusion can compute them where they are used.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations

from ...lang import remarks
from ..nodes import (
    Function,
    Histogram,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, substitute
from ..risks import risks
from ..simplify import arrays, build
from ..simplify.monoids import bare_shape, side_by_side

_CANDIDATES = 8


def merge_histograms(function: Function) -> Function:
    while True:
        groups: dict[Hashable, list[Histogram]] = defaultdict(list)
        for loop in reachable(function.roots):
            if isinstance(loop, Histogram):
                kind = bool(loop.monoid.units), loop.monoid.commutes, len(loop.indices)
                groups[bare(loop.size), loop.free, bare_shape(loop.firsts[0]), kind].append(loop)
        pairs = (pair for own in groups.values() for pair in combinations(own[:_CANDIDATES], 2))
        merges = ((pair, _merged(*pair)) for pair in pairs)
        if not (found := next(((pair, both) for pair, both in merges if both), None)):
            return function
        (first, second), both = found
        remarks.applied(second.origin, "it shares one pass over its keys with another")
        results, count = arrays.results(both), len(first.firsts)
        parts = {first: results[:count], second: results[count:]}
        function = Replace({k: dict(enumerate(x)) for k, x in parts.items()}).function(function)


def _merged(first: Histogram, second: Histogram) -> Histogram | None:
    """Whichever is needed, both will run. So each must fail exactly when the other does."""
    step = second.keep, *second.indices, *second.values
    keep, *rest = substitute(step, {second.index: first.index})
    indices, values = rest[: len(second.indices)], rest[len(second.indices) :]
    if keep is not first.keep or [*map(bare, indices)] != [*map(bare, first.indices)]:
        return None
    own = first.keep, *first.indices, *first.values, *first.monoid.combined, *first.operands
    others = keep, *rest, *second.monoid.combined, *second.operands
    if risks(own) != risks(others) or first in reachable(others):
        return None
    return replace(
        first,
        size=build.after(effects_of(second.size), first.size),
        values=(*first.values, *values),
        firsts=(*first.firsts, *second.firsts),
        monoid=side_by_side([first.monoid, second.monoid]),
    )
