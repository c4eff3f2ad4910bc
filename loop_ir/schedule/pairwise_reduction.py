"""Gives each floating-point reduction a tree that depends on its length alone.

Blocks of a fixed length are summed in order, in each lane, and the blocks' sums are paired like
the carries of a binary counter. The error grows with the logarithm of the length.
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Const, Var, as_size
from ..analysis.queries import every
from ..builder import Builder
from ..nodes import Address, Code, Compute, Function, Local, Loop, Reduction, Store
from ..rewriting import replace_inner_loops, replace_loops
from ..transform.strip_mine import for_a_part, results_of

_STEPS_IN_A_BLOCK = 32
# As in BLAS. A contraction's accumulators fill the registers, and are expensive to save.
_STEPS_IN_A_CONTRACTION = 256
_MAX_DEPTH = 60


def reduce_pairwise(function: Function) -> Function:
    replace_loops(function.body, _tree)
    return function


def block_length(loop: Loop) -> int:
    if loop.is_jammed and loop.lanes == 1:
        return _STEPS_IN_A_CONTRACTION
    return _STEPS_IN_A_BLOCK * loop.lanes * loop.unroll


def _rounds(reduction: Reduction) -> bool:
    steps = (s for s in every(Compute, reduction.combine) if s.operation in ("add", "mul"))
    return any((s.target.dtype or INT).is_float for s in steps)


def _tree(loop: Loop) -> Code:
    replace_inner_loops(loop, _tree)
    count, length = loop.length, block_length(loop)
    is_short = count.value is not None and count.value <= length
    if loop.is_partial or is_short or not any(map(_rounds, loop.reductions)):
        return [loop]
    out = Builder()
    stacks = {result: Var("stack", None) for result in loop.results}
    out.emit(*(Local(stack, result.dtype or INT, _MAX_DEPTH) for result, stack in stacks.items()))
    top = out.mutable("top", Const(0, INT))

    def absorb_top() -> None:
        out.count_up(top, -1)
        for r in loop.reductions:
            earlier = [out.load(stacks[result], as_size(top), result.dtype) for result in r.results]
            out.combine(r, r.results, earlier, r.results)

    # The last block stays out of the stack, so a short reduction never touches it.
    blocks = out.size("max", out.parts(count, length), 1)
    for r in loop.reductions:
        out.assign(r.results, r.units, is_first=True)
    with out.loop("block", 0, blocks) as block:
        start = loop.start + block * length
        parts = for_a_part(loop.reductions)
        stop = out.size("min", start + length, loop.stop)
        out.emit(replace(loop, start=start, stop=stop, reductions=parts))
        out.assign(loop.results, results_of(parts))
        with out.when(out.compute("lt", 1, blocks)):
            is_last = out.compute("eq", block + 1, blocks)
            carries = out.compute("select", is_last, top, out.compute("trailingZeros", block + 1))
            with out.loop("carry", 0, out.size("min", as_size(carries), _MAX_DEPTH)):
                absorb_top()
            with out.when(out.compute("not", is_last)):
                for result, stack in stacks.items():
                    out.emit(Store(Address(stack, as_size(top)), result))
                out.count_up(top, 1)
    return out.code
