"""Loop collapsing: two nested maps become one.

    for i < m: for j < n: a[i * n + j]          for k < m * n: a[k]

Its legality test is `nests.can_collapse`. Where that fails, the indices are found by division.
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ..analysis.queries import contains, walk
from ..builder import Builder
from ..nodes import Arithmetic, Code, Fail, If, Load, Loop, Store


def collapsed(outer: Loop, inner: Loop, code: Code) -> Loop:
    """`inner`, over both loops' iterations. The addresses in `code` lose the outer index."""
    for access in walk(code):
        if isinstance(access, Load | Store):
            line = access.address.affine.linear_in(outer.index)
            if line:
                access.address = replace(access.address, offset=line[1])
    return replace(inner, stop=outer.stop * inner.stop)


def collapsed_by_division(out: Builder, outer: Loop, inner: Loop) -> Loop:
    """For a rectangle, whose outer loop does nothing else that every iteration may not repeat."""
    beside, body, both = [s for s in outer.body if s is not inner], inner.body, Var("pair", INT)
    has_checks = contains(beside, Fail)  # which must run even if the inner loop is empty
    length = out.size("max", inner.stop, int(has_checks))
    with out.nested() as code:
        out.emit(Arithmetic(outer.index, outer.start + out.size("quot", as_size(both), length)))
        out.emit(Arithmetic(inner.index, out.size("rem", as_size(both), length)), *beside)
        out.emit(*[If(out.compute("lt", inner.index, inner.stop), body)] if has_checks else body)
    count = out.size("max", outer.length, 0) * length
    return replace(outer, index=both, start=as_size(0), stop=count, body=code)
