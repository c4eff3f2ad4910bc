"""Keeps a running sum of floats from falling where one chunk of it ends and the next begins.

A chunk's total is added in another order than its running sums are, so the last of those may round
to more than the next chunk starts from. If none of the chunk's terms is negative, that start is a
ceiling on its sums. The CPU's chunks, and the GPU's blocks and threads, all use this.

    s := s + x; out[i] := s        =>        s := s + x; out[i] := min s ceiling
"""

import math
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Var
from ..analysis.queries import every
from ..builder import Builder, zero
from ..nodes import Assign, Code, Compute, Loop, Reduction, Statement
from ..rewriting import rewritten
from .strip_mine import reduction_by


def needs_ceiling(operation: str, state: Var) -> bool:
    return operation == "add" and bool(state.dtype and state.dtype.is_float)


def any_negative(body: Code, term: Atom) -> Reduction:
    """Whether a chunk has a negative term. The test is added to `body`."""
    out = Builder()
    is_negative = out.compute("lt", term, zero(term.dtype or INT))
    body += out.code
    return reduction_by("or", is_negative)


def ceiling(out: Builder, is_unbounded: Atom, next_start: Var) -> Var:
    return out.compute("select", is_unbounded, Const(math.inf, next_start.dtype or INT), next_start)


def capped(loop: Loop, state: Var, most: Var, *, stays_a_scan: bool) -> Loop:
    """The loop with a ceiling on its sums, and on its state too unless it `stays_a_scan`."""
    (update,) = (s for s in every(Assign, loop.body) if s.target is state)
    raw = Var("sum", state.dtype)

    def change(statement: Statement) -> Code | None:
        if statement is update and stays_a_scan:
            return [replace(update, value=raw)]
        if not (isinstance(statement, Compute) and statement.target is update.value):
            return None
        out = Builder()
        out.emit(replace(statement, target=raw))
        out.emit(Compute(statement.target, "select", (out.compute("lt", most, raw), most, raw)))
        return out.code

    return replace(loop, body=rewritten(loop.body, change))
