"""A vector that lies wholly inside its array is loaded without a mask, where masks are slow.

Before AVX-512, x86 loads bytes and 16-bit numbers under a mask one lane at a time, and ARM loads
all types so. The lanes that are off then hold other elements, on which nothing depends. Under
the mask of a loop's end, a vector that is still full is loaded and stored without it too.

    y = ys[i ..] where m          if 0 <= i <= n - 16: y = ys[i ..]   else: y = ys[i ..] where m
"""

from dataclasses import replace

from ...lang.dtypes import INT, DType
from ...lang.operands import Var
from ...lang.poly import Poly
from ..analysis.queries import bodies, every, walk
from ..builder import Builder
from ..nodes import Address, Code, Compute, Function, If, Load, Statement, Store, lanes_of
from ..target import Target


def unmask_loads(function: Function, target: Target) -> Function:
    def is_slow(access: Statement, dtype: DType) -> bool:
        is_store = isinstance(access, Store)
        return not (target.has_cheap_masks if is_store else target.has_masked_loads(dtype))

    def unmasked(access: Statement) -> Code:
        out, fits = Builder(), None
        match access:
            case Load(value, Address(_, Poly(), 1), mask) | Store(
                Address(_, Poly(), 1), value, _, mask
            ) if mask in tails and is_slow(access, value.dtype or INT):
                fits = out.compute("le", lanes_of(mask), tails[mask])
            case Load(value, Address(base, Poly() as first, 1), Var() as mask):
                extent = function.extents.get(base)
                if extent and not target.has_masked_loads(extent.dtype):
                    is_before_end = out.compute("le", first, extent.count - lanes_of(value))
                    fits = out.compute("and", out.compute("le", 0, first), is_before_end)
        if fits and isinstance(access, Load | Store):
            return [*out.code, If(fits, [replace(access, mask=None)], [access], True)]
        return [access]

    counts = (s for s in every(Compute, function.body) if s.operation == "below")
    tails = {s.target: s.operands[0] for s in counts}
    for code in [body for statement in walk(function.body) for body in bodies(statement)]:
        code[:] = [new for statement in code for new in unmasked(statement)]
    return function
