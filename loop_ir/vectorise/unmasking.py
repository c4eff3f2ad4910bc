"""A vector that lies wholly inside its array is loaded without a mask, where masks are slow.

Before AVX-512, x86 loads bytes and 16-bit numbers under a mask one lane at a time, and ARM loads
all types so. The lanes that are off then hold other elements, on which nothing depends.

    y = ys[i ..] where m          if 0 <= i <= n - 16: y = ys[i ..]   else: y = ys[i ..] where m
"""

from dataclasses import replace

from ...lang.operands import Var
from ...lang.poly import Poly
from ..analysis.queries import bodies, every, walk
from ..builder import Builder
from ..nodes import Address, Code, Compute, Function, If, Load, Statement, lanes_of
from ..target import Target


def unmask_loads(function: Function, target: Target) -> Function:
    def unmasked(load: Statement) -> Code:
        match load:
            case Load(value, Address(base, Poly() as first, 1), Var() as mask) if mask not in tails:
                extent, out = function.extents.get(base), Builder()
                if extent and not target.has_masked_loads(extent.dtype):
                    is_before_end = out.compute("le", first, extent.count - lanes_of(value))
                    fits = out.compute("and", out.compute("le", 0, first), is_before_end)
                    return [*out.code, If(fits, [replace(load, mask=None)], [load], True)]
        return [load]

    tails = {s.target for s in every(Compute, function.body) if s.operation == "below"}
    for code in [body for statement in walk(function.body) for body in bodies(statement)]:
        code[:] = [new for statement in code for new in unmasked(statement)]
    return function
