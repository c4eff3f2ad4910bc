"""Chooses how many rows run side by side, so that one load feeds the accumulators of them all.

The same makes a loop that strides across memory use the whole of each cache line.
"""

from collections.abc import Collection

from ...lang import remarks
from ...lang.operands import Var, as_size
from ..analysis.divergence import stride, varying
from ..analysis.nests import is_sum_of_sums
from ..analysis.queries import contains, every, reads, walk, walk_usual
from ..nodes import Call, Code, Compute, Load, Loop
from ..target import Target
from ..transform.unroll_and_jam import can_jam, jammed

ROWS_IN_REGISTERS = 6  # of accumulators, which leaves a few registers for the operands
_ROWS_IN_FEWER_REGISTERS = 4
_ROWS_IN_A_CACHE_LINE = 4
_LONG_SUM = 16
_LARGEST_JAM = 150  # statements


class Registers:
    def __init__(self, target: Target) -> None:
        self.has_cheap_masks = target.vector_bytes == 64
        self.are_many = self.has_cheap_masks or not target.triple.startswith("x86")
        self.unroll = 4 if self.are_many else 2  # vectors in a row of accumulators


def tile_registers(rows: Loop, registers: Registers, own: Collection[Var]) -> Code | None:
    is_small = len(list(walk_usual(rows.body))) <= _LARGEST_JAM
    if rows.typical_trips == 1 or not (is_small and can_jam(rows, own)):
        return None
    loops, differing = every(Loop, rows.body), varying(rows.body, [rows.index])
    count = 1
    if sharing := [s for s in loops if s.lanes > 1 and _shares_loads(s, differing)]:
        # Reductions across the columns need registers too.
        is_crowded = registers.are_many and any(loop.reductions for loop in sharing)
        count = _ROWS_IN_FEWER_REGISTERS if is_crowded else ROWS_IN_REGISTERS
        for loop in sharing:
            loop.unroll = _unroll(loop, differing, registers)
            loop.masks_main_loop = registers.has_cheap_masks
    elif any(_strides_across(loop, rows.index) for loop in loops):
        count = _ROWS_IN_A_CACHE_LINE
    count = min(count, rows.length.value or count)
    if count <= 1:
        return None
    for loop in loops:
        _mark_partial_sums(loop)
    remarks.applied(rows.origin, f"{count} of its rows run side by side in registers")
    return jammed(rows, count)


def _unroll(vector: Loop, differing: set[Var], registers: Registers) -> int:
    """Only a plain sum of products leaves all the registers to its accumulators."""
    depths = [s for s in walk_usual(vector.body) if isinstance(s, Loop) and _is_innermost(s)]
    totals = [reduction for depth in depths for reduction in depth.reductions]
    steps = [s for depth in depths for s in walk(depth.body) if isinstance(s, Compute | Call)]
    if len(totals) != 1:
        return 1
    is_product = bool(totals[0].factors) and sum(s.target in differing for s in steps) == 1
    return registers.unroll if is_product else registers.unroll // 2


def _is_innermost(loop: Loop) -> bool:
    return not contains(loop.body, Loop)


def _shares_loads(vector: Loop, differing: set[Var]) -> bool:
    """Whether a reduction inside the vector loop loads vectors that are the same for every row."""
    inner = (s for s in every(Loop, vector.body) if s.reductions)
    loads = (s for loop in inner for s in every(Load, loop.body))
    return any(vector.index in reads(load) and load.target not in differing for load in loads)


def _strides_across(loop: Loop, row: Var) -> bool:
    """Whether an innermost loop jumps through memory that is contiguous from row to row."""
    loads = [s.address for s in loop.body if isinstance(s, Load)] if _is_innermost(loop) else []
    steps = ((stride(address, loop.index, set()), stride(address, row, set())) for address in loads)
    return any(along and along.value is None and across == as_size(1) for along, across in steps)


def _mark_partial_sums(outer: Loop) -> None:
    """Short inner sums are part of the outer one's tree."""
    for inner in outer.body:
        if isinstance(inner, Loop) and (inner.stop.value or _LONG_SUM) < _LONG_SUM:
            inner.is_partial = is_sum_of_sums(outer, inner)
