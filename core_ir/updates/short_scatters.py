"""A scatter of a few values, such as the `xs // [(i, a), (j, b)]` of a swap, becomes updates."""

from functools import reduce

from ...lang import remarks
from ..nodes import Function, Histogram, Loop, Node, Update, constant, effects_of, reachable
from ..queries import inner_histogram
from ..rewrite import Replace, Substitution, combine
from ..simplify import arrays
from ..simplify.build import TRUE, after, const

_FEW = 4


def unroll_scatters(function: Function) -> Function:
    nodes = reachable(function.roots)
    nested = set(map(inner_histogram, nodes))  # whose operator lets the loop around them split
    loops = (node for node in nodes if isinstance(node, Histogram) and node not in nested)
    found: dict[Loop, dict[int, Node]] = {
        loop: _unrolled(loop) for loop in filter(_is_short, loops)
    }
    return Replace(found).function(function) if found else function


def _is_short(loop: Histogram) -> bool:
    """Only in a loop does it matter."""
    is_plain = loop.keep is TRUE and not any(value.rank for value in loop.values)
    return is_plain and bool(loop.free) and 0 < (constant(loop.size) or 0) <= _FEW


def _unrolled(loop: Histogram) -> dict[int, Node]:
    remarks.applied(loop.origin, "its few updates are written out")
    bins = [after(effects_of(loop.size), first) for first in loop.firsts]
    for k in range(int(constant(loop.size) or 0)):
        at = Substitution({loop.index: after(effects_of(loop.size), const(k))})
        place = tuple(map(at, loop.indices))
        olds = [reduce(arrays.index, place, array) for array in bins]
        news = map(at, combine(loop.monoid, olds, loop.values))
        bins = [
            Update(array, place, new, loop.origin) for array, new in zip(bins, news, strict=True)
        ]
    return dict(enumerate(bins))
