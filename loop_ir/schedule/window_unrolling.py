"""Writes out the loops over a small window, where the window must be kept inside an array.

    for j: sum k < 3: u[(j + d[k]) mod n]    becomes    for j: u[(j - 1) mod n] + u[j mod n] + ..

Each index is then a constant away from the loop's own, so index-set splitting can find the
interior. A scatter of a few values in each step is written out too, so that those can be computed
ahead, in vectors.
"""

from ...lang import remarks
from ..analysis.nests import is_map
from ..analysis.queries import bodies, every, reads
from ..nodes import (
    Arithmetic,
    Code,
    Compute,
    Function,
    Loop,
    Table,
)
from ..rewriting import replace_loops
from ..transform.code_motion import move_invariants
from ..transform.unroll import can_unroll, unrolled

_LARGEST = 400  # statements, once written out
_WIDEST = 5


def unroll_windows(function: Function) -> Function:
    tables = {s.target: s for s in every(Table, function.body)}

    def visit(loop: Loop) -> Code:
        if (is_map(loop) and _has_windows(loop)) or _scatters_a_few(loop):
            remarks.applied(loop.origin, "its small windows are written out")
            loop.body = unrolled(loop.body, {}, tables)
            return move_invariants(loop)
        replace_loops(loop.body, visit)
        return [loop]

    replace_loops(function.body, visit)
    return function


def _has_windows(loop: Loop) -> bool:
    """Whether its inner loops are all short reductions, and one computes on a shifted index."""
    loops = every(Loop, loop.body)
    if not (
        loops
        and can_unroll(loop.body)
        and all(s.reductions and 0 < (s.stop.value or 0) <= _WIDEST for s in loops)
    ):
        return False
    shifted = {s.target for s in every(Arithmetic, loop.body) if loop.index in reads(s)}
    is_bounded = any(not shifted.isdisjoint(s.operands) for s in every(Compute, loops))
    return is_bounded and _size(loop.body) <= _LARGEST


def _scatters_a_few(loop: Loop) -> bool:
    loops = every(Loop, [loop])
    is_nest = len(loops) > 1 and all(s.source and s.source.scatters for s in loops)
    is_short = loop.stop.value is not None and loop.stop.value <= _WIDEST
    return is_nest and not is_short and can_unroll(loop.body) and _size(loop.body) <= _LARGEST


def _size(code: Code) -> int:
    return sum(
        1 + sum(map(_size, bodies(s))) * ((s.stop.value or 1) if isinstance(s, Loop) else 1)
        for s in code
    )
