"""Finds the loops with state whose chunks need not run one after another.

Both kinds only ever join something to their state by one associative primitive. In floating point
that may be regrouped only where the language allows it, so never in a `foldl'`. Any other loop with
state hands it from chunk to chunk, and gives exactly what it gives on one machine.
"""

from collections import Counter
from dataclasses import dataclass, replace

from ...core_ir.updates import may_regroup_floats
from ...lang.dtypes import DType
from ...lang.numbers import convert
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.origin import Role
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES, Primitive
from ..dataflow import free_in, reads, variables_in, written_by
from ..nodes import (
    Arithmetic,
    Block,
    Compute,
    Each,
    Load,
    Reduction,
    Statement,
    Store,
    Tensor,
    blocks,
    definitions,
    walk,
)


@dataclass(frozen=True)
class Scan:
    """Each step joins `term` to the state. `front` computes it, and reads no state."""

    operator: Primitive
    term: Atom | Size
    front: list[Statement]

    @property
    def rounds(self) -> bool:
        """Whether it is a sum of floats, which must not fall from one chunk to the next.

        So a chunk's sums start from 0 and are then added to its start, and its total is the last
        of them, to the bit.
        """
        dtype = None if isinstance(self.term, Poly) else self.term.dtype
        return self.operator.name == "add" and bool(dtype and dtype.is_float)


def unit_of(operator: Primitive, dtype: DType) -> Const:
    assert operator.unit
    return Const(convert(operator.unit(dtype), dtype), dtype)


def reduction_by(operator: Primitive, value: Atom) -> Reduction:
    assert value.dtype
    total, left, right, both = (Var(name, value.dtype) for name in ("total", "a", "b", "t"))
    combine = Block([Compute(both, operator, (left, right))], [both])
    unit = unit_of(operator, value.dtype)
    return Reduction([total], [value], [unit], [left], [right], combine, operator.commutes)


def in_order(loop: Each, operator: Primitive) -> Each:
    """A loop with one reduction, as a fold whose state is that reduction's result."""
    (reduction,) = loop.reductions
    (state,), (value,) = reduction.results, reduction.values
    following = Var("t", state.dtype)
    body = Block([*loop.body.statements, Compute(following, operator, (state, value))], [following])
    return replace(loop, body=body, reductions=[], state=[state], firsts=[*reduction.units])


def from_unit(loop: Each, scan: Scan) -> Each:
    """The scan with its first state moved out of the state, and into each running total."""
    (start,), (total,) = loop.firsts, loop.body.results
    assert isinstance(start, Var | Const) and isinstance(total, Var) and total.dtype
    own, statements = Var("t", total.dtype), list[Statement]()
    for statement in loop.body.statements:
        if isinstance(statement, Compute) and statement.result is total:
            statements.append(replace(statement, result=own))
            statement = Compute(total, scan.operator, (start, own))
        statements.append(statement)
    return replace(
        loop, body=Block(statements, [own]), firsts=[unit_of(scan.operator, total.dtype)]
    )


def _joining(loop: Each, old: Var, new: object) -> tuple[Primitive, Atom | Size] | None:
    """`(op, x)` such that `new` is `op old x`."""
    match next((s for s in walk(loop.body) if new in definitions(s)), None):
        case Arithmetic(_, value) if (line := value.linear_in(old)) and line[0].value == 1:
            return PRIMITIVES["add"], line[1]
        case Compute(_, operator, (a, b)) if operator.unit and (a is old) != (b is old):
            return operator, (b if a is old else a)
    return None


def as_scan(loop: Each) -> Scan | None:
    match loop.state, loop.body.results:
        case [Var(dtype=DType() as dtype) as state], [following] if not loop.scatters:
            found = _joining(loop, state, following)
        case _:
            return None
    roles = [origin.role for origin in loop.origins]
    if not found or (dtype.is_float and (roles[0] is not Role.Scan or Role.Fold in roles)):
        return None
    later: set[object] = {state, *written_by(loop)}  # what depends on the earlier iterations
    front = []
    for statement in loop.body.statements:
        if later.isdisjoint(free_in(Block([statement]))):
            front.append(statement)
        else:
            later.update([statement, *definitions(statement), *written_by(statement)])
    return Scan(*found, front) if later.isdisjoint(variables_in(found[1:])) else None


def bin_operator(loop: Each, bins: Tensor) -> Primitive | None:
    """`op`, if all that a scatter does with its array is `bins[k] = op bins[k] x`."""
    if bins.dtype.is_float and not all(map(may_regroup_floats, loop.origins)):
        return None
    body = _Body(loop)
    if not (bins.is_dense and (found := body.only_accesses(bins))):
        return None
    load, store = found
    making = body.making(store, load)
    if not making or making.offset != load.offset or body.uses[making.value] != 1:
        return None
    joining = _joining(loop, load.result, making.value)
    return joining[0] if joining else None


class _Body:
    def __init__(self, loop: Each) -> None:
        self.uses = Counter[object](thing for s in walk(loop.body) for thing in reads(s))
        self.nests = _nests(loop.body, ())

    def only_accesses(self, tensor: Tensor) -> tuple[Load, Store] | None:
        """Its one load, which has one use, and its one store."""
        loads = [s for s in self.nests if isinstance(s, Load) and s.tensor is tensor]
        stores = [s for s in self.nests if isinstance(s, Store) and s.tensor is tensor]
        is_all = len(loads) == len(stores) == 1 and self.uses[tensor] == 2
        return (loads[0], stores[0]) if is_all and self.uses[loads[0].result] == 1 else None

    def making(self, store: Store, old: Load) -> Store | None:
        """The store, as if it stood where its value is made.

        A bin that is a row is first made whole, and then copied to its place by other loops.
        """
        loads = (s for s in self.nests if isinstance(s, Load) and s is not old)
        source = next((load for load in loads if load.result is store.value), None)
        if source is None:
            return store
        if not (accesses := self.only_accesses(source.tensor)):
            return None
        _, made = accesses
        makers, copiers = self.nests[made], self.nests[store]
        if [each.size for each in makers] != [each.size for each in copiers]:
            return None
        same = {b.index: a.index for a, b in zip(makers, copiers, strict=True)}

        def moved(offset: Size) -> Size:
            return offset.substitute(lambda var: as_size(same.get(var, var)))

        is_copy = moved(source.offset) == made.offset
        return Store(store.tensor, moved(store.offset), made.value) if is_copy else None


def _nests(block: Block, around: tuple[Each, ...]) -> dict[Statement, tuple[Each, ...]]:
    """The loops around each statement."""
    found = {}
    for statement in block.statements:
        found[statement] = around
        inner = (*around, statement) if isinstance(statement, Each) else around
        for part in blocks(statement):
            found.update(_nests(part, inner))
    return found
