"""Recognises scans and filters: sequential loops whose state is a running total.

The state at any iteration is then a reduction of the earlier ones, so a run of iterations can
start anywhere once that reduction is known. A filter's state is the number of rows kept so far.

    for i: s := s + x[i]; out[i] := f s          totals:   reduce over i: x[i]
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...lang.dtypes import INT
from ...lang.operands import Const, Var, as_size
from ...lang.primitives import PRIMITIVES
from ...tensor_ir.nodes import Each
from ..analysis.nests import scans_in
from ..analysis.queries import carried, targets, walk
from ..nodes import Arithmetic, Assign, Code, CompressStore, Compute, Loop, Reduction, Statement
from ..rewriting import fresh_copy, rewritten
from ..transform.monotone import any_negative, needs_ceiling
from ..transform.strip_mine import reduction_by
from .aliases import Dependences


@dataclass(frozen=True)
class Prefix:
    """`totals` has the loop's bounds, and a reduction for each variable of `state`.

    After those it has one for each sum of floats in `sums`: whether any term is negative.
    """

    state: list[Var]
    sums: list[Var]
    totals: Loop

    @property
    def reductions(self) -> dict[Var, Reduction]:
        return dict(zip(self.state, self.totals.reductions, strict=False))

    @property
    def has_negative(self) -> dict[Var, Var]:
        return dict(zip(self.sums, self.totals.results[len(self.state) :], strict=True))


def contribution(
    code: Sequence[Statement], old: Var, new: object, part: Var
) -> tuple[str, Statement] | None:
    """If `new` is `op old x` for an associative `op`: its name, and what sets `part` to `x`."""
    for statement in walk(code):
        match statement:
            case Compute(target, name, (a, b)) if target is new and old in (a, b):
                if name in PRIMITIVES and PRIMITIVES[name].unit:
                    return name, Assign(part, b if a is old else a, is_first=True)
            case Arithmetic(target, value) if target is new and (line := value.linear_in(old)):
                if line[0].value == 1:
                    return "add", Arithmetic(part, line[1])
    return None


def prefix_of(loop: Loop) -> Prefix | None:
    state = carried(loop)
    if not state or (isinstance(loop.source, Each) and loop.source.scatters):
        return None
    parts = {var: Var("part", var.dtype) for var in state}
    operations, changes, counts = [], dict[Statement, Code](), []
    for var, part in parts.items():
        match [s for s in walk(loop.body) if var in targets(s)]:
            case pushes if all(isinstance(s, CompressStore) for s in pushes):
                more = Var("more", INT)
                step: Code = [Arithmetic(more, as_size(part) + 1), Assign(part, more)]
                changes.update(dict.fromkeys(pushes, step))
                operations.append("add")
                counts.append(Assign(part, Const(0, INT), is_first=True))
            case [Assign(_, new) as update] if update in loop.body and (
                found := contribution(loop.body, var, new, part)
            ):
                changes[update] = [found[1]]
                operations.append(found[0])
            case _:
                return None
    if not _may_regroup(loop, state, len(state) - len(counts)):
        return None
    counting = Dependences([*counts, *rewritten(loop.body, changes.get)])
    body = counting.slice(parts.values(), without=state)
    if body is None:
        return None
    reductions = list(map(reduction_by, operations, parts.values()))
    sums = [var for var, name in zip(state, operations, strict=True) if needs_ceiling(name, var)]
    reductions += [any_negative(body, parts[var]) for var in sums]
    totals = replace(loop, body=body, reductions=reductions, is_sequential=False)
    return Prefix(state, sums, fresh_copy(totals))


def _may_regroup(loop: Loop, state: list[Var], running: int) -> bool:
    """Integers always. Floats only if each running total is a `scan`'s, which has just one."""
    if not any(var.dtype and var.dtype.is_float for var in state):
        return True
    return isinstance(loop.source, Each) and running == scans_in(loop)
