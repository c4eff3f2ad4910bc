"""Runs several rows side by side, so that one load feeds the accumulators of them all.

The same makes a loop that strides across memory use the whole of each cache line.

    for i: sum k: a[i, k] * b[k]        for i by 2: sums k: x = b[k]; a[i, k] * x, a[i + 1, k] * x
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ..analysis.divergence import stride, varying
from ..analysis.nests import is_map, is_sum_of_sums
from ..analysis.queries import bodies, contains, defined_in, every, reads, targets, walk, walk_usual
from ..builder import Builder
from ..nodes import AddressOf, Call, Code, Compute, Delay, DoWhile, If, Load, Loop, Statement, Store
from ..rewriting import fresh, renamed
from ..target import Target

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


def jam(rows: Loop, registers: Registers, own: Collection[Var]) -> Code | None:
    """`own` is memory that each row loads before it stores, and that no other row touches."""
    if rows.typical_trips == 1 or not _can_jam(rows, own):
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
    return _jam(rows, count) if count > 1 else None


def _unroll(vector: Loop, differing: set[Var], registers: Registers) -> int:
    """Only a plain sum of products leaves all the registers to its accumulators."""
    depths = [s for s in walk_usual(vector.body) if isinstance(s, Loop) and _is_innermost(s)]
    totals = [reduction for depth in depths for reduction in depth.reductions]
    steps = [s for depth in depths for s in walk(depth.body) if isinstance(s, Compute | Call)]
    if len(totals) != 1:
        return 1
    is_product = bool(totals[0].factors) and sum(s.target in differing for s in steps) == 1
    return registers.unroll if is_product else registers.unroll // 2


def _can_jam(rows: Loop, own: Collection[Var]) -> bool:
    """Running a row twice must do no harm, so it may not read back what it has stored."""
    loaded = {load.address.base for load in every(Load, rows.body)}
    stored = {store.address.base for store in every(Store, rows.body)}
    return (
        is_map(rows)
        and len(list(walk_usual(rows.body))) <= _LARGEST_JAM
        and not contains(rows.body, Delay, DoWhile, AddressOf)
        and loaded & stored <= defined_in([rows]) | set(own)
    )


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


def _jam(rows: Loop, count: int) -> Code:
    """Past the last row, the copies repeat it: they store the same values to the same places."""
    out, group = Builder(), Var(rows.index.name, INT)
    differing = varying(rows.body, [rows.index])
    names = [fresh(differing) for _ in range(count)]

    def interleave(code: Sequence[Statement]) -> Code:
        result: Code = []
        for statement in code:
            if isinstance(statement, Loop) and differing.isdisjoint(statement.limits):
                _mark_partial_sums(statement)
                reductions = [renamed(r, own) for own in names for r in statement.reductions]
                states = dict.fromkeys(own.get(s, s) for own in names for s in statement.scanned)
                loop = replace(statement, reductions=reductions, scanned=(*states,), is_jammed=True)
                result.append(replace(loop, body=interleave(statement.body)))
            elif isinstance(statement, If) and differing.isdisjoint(reads(statement)):
                then, otherwise = map(interleave, bodies(statement))
                result.append(replace(statement, then=then, otherwise=otherwise))
            elif differing.isdisjoint([*reads(statement), *targets(statement)]):
                result.append(statement)
            else:
                result += [renamed(statement, own) for own in names]
        return result

    groups = out.parts(rows.length, count)
    with out.nested() as body:
        for k, own in enumerate(names):
            row = rows.start + as_size(group) * count + k
            out.emit(Compute(own[rows.index], "min", (out.atom(row), out.atom(rows.stop - 1))))
        out.emit(*interleave(rows.body))
    trips = max(1, rows.typical_trips // count)
    return [*out.code, Loop(group, as_size(0), groups, body, [], False, typical_trips=trips)]
