"""Reductions that compute the same become one, as equal scalars already are.

A helper such as `edge i = maximum xs * i` has a loop of its own at each use. It comes after fusion,
so that no law's producer gains a reader by it.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from ...lang import remarks
from ..nodes import Function, Loop, Node, Reduce, reachable
from ..rewrite import Replace, substitute
from ..simplify import arrays

_CANDIDATES = 8  # how far back a loop looks, which keeps the search linear


def share_reductions(function: Function) -> Function:
    while True:
        groups: dict[Hashable, list[Reduce]] = defaultdict(list)
        found: dict[Loop, Mapping[int, Node]] = {}
        for loop in reachable(function.roots):
            if isinstance(loop, Reduce):
                earlier = groups[loop.size, loop.monoid.units, loop.monoid.commutes, loop.free]
                if first := next((x for x in earlier[-_CANDIDATES:] if _is_same(x, loop)), None):
                    remarks.applied(loop.origin, "the same was computed before")
                    found[loop] = dict(enumerate(arrays.results(first)))
                else:
                    earlier.append(loop)
        if not found:
            return function
        function = Replace(found).function(function)


def _is_same(first: Reduce, second: Reduce) -> bool:
    """A call of C is made anew by every copy, so it is never the same."""
    return (
        substitute(second.body, dict(zip(second.binders, first.binders, strict=True))) == first.body
    )
