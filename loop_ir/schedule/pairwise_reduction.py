"""Gives each floating-point reduction a tree that depends on its length alone.

Blocks of a fixed length are summed in order, in each lane, and the blocks' sums are paired like
the carries of a binary counter. The error grows with the logarithm of the length.
"""

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Const, Var, as_size
from ..analysis.queries import every
from ..builder import Builder
from ..nodes import Code, Compute, If, Local, Loop, Reduction
from ..rewriting import replace_inner_loops
from ..target import Tuning
from ..transform.strip_mine import Partials, combine_into, strip

_MAX_DEPTH = 60


def block_length(loop: Loop, tuning: Tuning) -> int:
    if loop.is_jammed and loop.lanes == 1:
        return tuning.steps_in_a_contraction
    return tuning.steps_in_a_block * loop.lanes * loop.unroll


def _rounds(reduction: Reduction) -> bool:
    steps = (s for s in every(Compute, reduction.monoid.combine) if s.operation in ("add", "mul"))
    return any((s.target.dtype or INT).is_float for s in steps)


def reduce_pairwise(loop: Loop, tuning: Tuning) -> Code:
    replace_inner_loops(loop, reduce_pairwise, tuning)
    count, length = loop.length, block_length(loop, tuning)
    is_short = count.value is not None and count.value <= length
    if loop.is_partial or is_short or not any(map(_rounds, loop.reductions)):
        return [loop]
    remarks.applied(loop.origin, "it adds in a tree, which keeps the error small")
    out, stack = Builder(), Partials(loop, [Var("stack", None) for _ in loop.results])
    for array, result in zip(stack.arrays, loop.results, strict=True):
        out.emit(Local(array, result.dtype or INT, _MAX_DEPTH))
    top = out.mutable("top", Const(0, INT))

    # The last block stays out of the stack, so a short reduction never touches it.
    blocks = out.size("shr", out.size("max", count - 1, 0), length.bit_length() - 1) + 1
    for r in loop.reductions:
        out.assign(r.results, r.firsts, is_first=True)
    with out.loop("block", 0, blocks) as block:
        out.emit(part := strip(out, loop, block, length))
        out.assign(loop.results, part.results)
        with out.nested() as pairing:
            is_last = out.compute("eq", block + 1, blocks)
            carries = out.compute("select", is_last, top, out.compute("trailingZeros", block + 1))
            with out.loop("carry", 0, out.size("min", as_size(carries), _MAX_DEPTH)):
                out.count_up(top, -1)
                combine_into(out, loop, stack.load(out, as_size(top)), loop.results)
            with out.when(out.compute("not", is_last)):
                out.emit(*stack.store(loop.results, as_size(top)))
                out.count_up(top, 1)
        out.emit(If(out.compute("le", count, length), [], pairing, mostly_holds=True))
    return out.code
