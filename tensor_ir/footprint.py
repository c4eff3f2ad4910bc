"""Follows a function's sizes and its memory plan for given arguments, without running it.

Sizes are polynomials of named unknowns: the sizes of arguments that were not given, and values
that depend on the data. Unknown sizes compare as if they were large, a branch that cannot be
decided counts as its more expensive arm, and a loop as its first few rounds. What changes from
round to round is `VARYING`, and no figure can be made of it.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ..lang.dtypes import BOOL, INT
from ..lang.numbers import Number
from ..lang.operands import Atom, Const, Names, Size, Var
from ..lang.origin import Origin, Role
from ..lang.poly import Poly
from .dataflow import carriers
from .kernel_graph import is_kernel
from .nodes import (
    Allocate,
    Arithmetic,
    Block,
    Buffer,
    Compute,
    CopyOnWrite,
    Delay,
    DoWhile,
    Each,
    Function,
    Given,
    If,
    Invoke,
    Operand,
    Release,
    Result,
    Select,
    Statement,
    Tensor,
    Transfer,
    Variable,
    When,
    elements,
)

Amount: TypeAlias = Poly[str]

VARYING = "varying"
_LARGE = 1000


def magnitude(amount: Amount) -> int:
    """What varies may be larger than anything else."""
    size = amount.substitute(lambda _: Poly[str].constant(_LARGE)).value or 0
    return abs(size) << 64 if VARYING in amount.atoms else size


@dataclass(eq=False)
class Allocation:
    """`origin` is None for a result. Scratch is a row, or a partial result, inside a kernel."""

    tensor: Tensor
    origin: Origin | None
    bytes: Amount
    is_scratch: bool


@dataclass
class Held:
    """A block of the arena."""

    allocation: Allocation
    owners: int = 1


@dataclass
class Footprint:
    """`observed` gives values to variables that would otherwise be among the `unknowns`."""

    observed: Mapping[Var, int] = field(default_factory=dict)
    undecided: Container[Var] = ()  # conditions that the largest values do not settle
    counts: Mapping[Statement, int] = field(default_factory=dict)  # the most that each allocated
    unknowns: dict[Var, None] = field(default_factory=dict)
    allocations: dict[Statement, Allocation] = field(default_factory=dict)
    temp_bytes: Amount = field(default_factory=lambda: Poly({}))
    scratch_bytes: Amount = field(default_factory=lambda: Poly({}))
    runs: dict[Each, Amount] = field(default_factory=dict)  # how often each kernel that runs does

    def __post_init__(self) -> None:
        self._values: dict[Var, Amount] = {}
        self.held: dict[Tensor, Held] = {}
        self._names = Names()
        self._in_kernel = False
        self.rounds: list[int] = []  # of the loops with state around what is being followed
        self._times: Amount = Poly.constant(1)

    def follow(self, function: Function, known: Mapping[Var, int]) -> Footprint:
        self._values.update({var: Poly.constant(value) for var, value in known.items()})
        self._block(function.body)
        return self

    def amount(self, size: Size | Atom) -> Amount:
        if isinstance(size, Poly):
            return size.substitute(self.amount)
        if isinstance(size, Const) and not size.dtype.is_float:
            return Poly.constant(int(size.value))
        if isinstance(size, Const):
            return Poly.atom(str(size.value))
        if size in self._values:
            return self._values[size]
        if size in self.observed:
            return Poly.constant(self.observed[size])
        self.unknowns[size] = None
        return Poly.atom(self._names(size))

    def _block(self, block: Block) -> None:
        for statement in block.statements:
            self.visit(statement)

    def visit(self, statement: Statement) -> None:
        match statement:
            case Arithmetic(result, value):
                self._values[result] = self.amount(value)
            case Compute():
                self._compute(statement)
            case Select(result, condition, then, otherwise):
                if (holds := self.amount(condition).value) is not None:
                    self._values[result] = self.amount(then if holds else otherwise)
                elif any(VARYING in self.amount(x).atoms for x in (condition, then, otherwise)):
                    self._values[result] = Poly.atom(VARYING)
            case Allocate(tensor, origin):
                self._allocate(
                    statement, tensor, origin, self._count(statement, elements(tensor.shape))
                )
            case Buffer(tensor, capacity, _, origin):
                room = capacity if capacity.terms else elements(tensor.shape)
                self._allocate(statement, tensor, origin, self._count(statement, room))
            case Result(tensor, part=0, axes=[*_, last]):
                step = tensor.strides[last] * tensor.dtype.bytes
                size = self._count(statement, elements(tensor.shape)) * self.amount(step)
                self.allocations[statement] = Allocation(tensor, None, size, is_scratch=False)
            case Release(tensor):
                self._release(tensor)
            case CopyOnWrite(result, source, copy):
                held = self.held.get(source.tensor.root)
                is_last = statement.is_sole or (held and held.owners == 1)
                is_free = source.how is Transfer.Move and is_last
                if is_free and statement.before is None:
                    self._hand_over([result], [source])
                    return
                if not is_free:
                    self.copies(statement, held)
                outside = self._in_kernel
                self._in_kernel &= statement.before is None  # an array that grows is no scratch
                self._block(copy)
                self._in_kernel = outside
                self._hand_over([result], copy.results)
                if source.how is Transfer.Move:
                    self._release(source.tensor.root)
            case When(condition, body, otherwise):
                self._block(otherwise if self.amount(condition).value == 0 else body)
            case Delay(body):
                self._block(body)
            case Invoke(operands=given):
                for x in given:
                    if isinstance(x, Given) and x.how is Transfer.Move:
                        self._release(x.tensor.root)
            case If():
                self._branch(statement)
            case Each() | DoWhile():
                self._loop(statement)

    def copies(self, update: CopyOnWrite, held: Held | None) -> None:
        """Is told of an update that cannot take over the memory that is `held`."""

    def _count(self, statement: Statement, size: Size) -> Amount:
        return (
            Poly.constant(self.counts[statement]) if statement in self.counts else self.amount(size)
        )

    def _compute(self, compute: Compute) -> None:
        source, result = compute.operands[0].dtype, compute.result.dtype
        if not source or not result or source.is_float or result.is_float:
            return
        if result is BOOL and compute.result in self.undecided:
            return
        amounts = [self.amount(operand) for operand in compute.operands]
        values: list[Number] = [amount.value for amount in amounts if amount.value is not None]
        name = compute.primitive.name
        if any(VARYING in amount.atoms for amount in amounts):
            self._values[compute.result] = Poly.atom(VARYING)
        elif len(values) == len(amounts):
            value = compute.primitive.evaluate(values, source, result)
            self._values[compute.result] = Poly.constant(int(value))
        elif name == "max" and values == [0] and not self.observed:
            self._values[compute.result] = amounts[0]  # a size reads better without its clamp
        elif result is INT and sum(len(amount.show()) for amount in amounts) < 40:
            self._names.of(compute.result, f"{name}({', '.join(a.show() for a in amounts)})")

    def _allocate(
        self, statement: Statement, tensor: Tensor, origin: Origin, count: Amount
    ) -> None:
        is_scratch = self._in_kernel or origin.role is Role.Partial
        allocation = Allocation(tensor, origin, count * tensor.dtype.bytes, is_scratch)
        if statement not in self.allocations or VARYING in count.atoms:
            self.allocations[statement] = allocation
        self.held[tensor] = Held(allocation)
        live = {id(held): held.allocation for held in self.held.values()}.values()
        total = Poly.total(a.bytes for a in live if a.is_scratch == is_scratch)
        if is_scratch:
            self.scratch_bytes = max(self.scratch_bytes, total, key=magnitude)
        else:
            self.temp_bytes = max(self.temp_bytes, total, key=magnitude)

    def _release(self, tensor: Tensor) -> None:
        if held := self.held.pop(tensor, None):
            held.owners -= 1

    def _hand_over(self, variables: Sequence[Variable], operands: Sequence[Operand]) -> None:
        values: dict[Var, Amount] = {}
        passed: dict[Tensor, Given] = {}
        for variable, operand in zip(variables, operands, strict=True):
            if isinstance(variable, Tensor) and isinstance(operand, Given):
                passed[variable] = operand
            elif isinstance(variable, Var) and not isinstance(operand, Given):
                values[variable] = self.amount(operand)
        blocks = {
            v: held
            for v, x in passed.items()
            if x.how is not Transfer.Lend and (held := self.held.get(x.tensor.root))
        }
        for variable, held in blocks.items():
            held.owners += passed[variable].how is Transfer.Share
        for given in passed.values():
            if given.how is Transfer.Move:
                self.held.pop(given.tensor.root, None)
        self.held.update(blocks)
        self._values.update(values)

    def _branch(self, branch: If) -> None:
        known = self.amount(branch.condition).value
        arms = [branch.otherwise, branch.then]
        if known is not None:
            arms = [branch.then if known else branch.otherwise]
        before, outcomes = self.held, []
        for arm in arms:
            copies = {id(held): Held(held.allocation, held.owners) for held in before.values()}
            self.held = {tensor: copies[id(held)] for tensor, held in before.items()}
            self._block(arm)
            self._hand_over(branch.results, arm.results)
            outcomes.append(
                (self.held, {v: self._values[v] for v in branch.results if isinstance(v, Var)})
            )
        self.held, values = max(
            outcomes,
            key=lambda outcome: sum(magnitude(h.allocation.bytes) for h in outcome[0].values()),
        )
        self._values.update(values)
        if known is None:
            self._forget(branch.results)
            uneven = (v for v in carriers(branch.results) if outcomes[0][1][v] != outcomes[1][1][v])
            self._values.update(dict.fromkeys(uneven if self.rounds else (), Poly.atom(VARYING)))

    def _loop(self, loop: Each | DoWhile) -> None:
        outside = self._in_kernel, self._times
        if isinstance(loop, Each) and is_kernel(loop) and not self._in_kernel:
            self.runs[loop], self._in_kernel = self._times, True
        self._times *= (
            self.amount(loop.size)
            if isinstance(loop, Each)
            else Poly.atom(f"rounds({loop.origin.name})")
        )
        self._hand_over(loop.state, loop.firsts)
        rounds = self.amount(loop.size).value if isinstance(loop, Each) else None
        # By then each array of the state has been replaced, and the peak has been seen.
        enough = 1 + (sum(isinstance(v, Tensor) for v in loop.state) or bool(loop.state))
        sizes = {var: self.amount(var) for var in carriers(loop.state)}
        numbers = [var for var in loop.state if isinstance(var, Var) and var not in sizes]
        for k in range(enough if rounds is None else min(enough, rounds)):
            self._values.update(dict.fromkeys(numbers, Poly.atom(VARYING)))
            self.rounds += [k] * bool(loop.state)
            self._block(loop.body)
            self._hand_over(loop.state, loop.body.results)
            del self.rounds[len(self.rounds) - bool(loop.state) :]
            changed = (var for var, first in sizes.items() if self.amount(var) != first)
            self._values.update(dict.fromkeys(changed, Poly.atom(VARYING)))
        self._forget(loop.state)
        self._in_kernel, self._times = outside

    def _forget(self, variables: Sequence[Variable]) -> None:
        """Their values are no longer known. The sizes of arrays stay, as an estimate."""
        for variable in set(variables) - carriers(variables):
            if isinstance(variable, Var):
                self._values.pop(variable, None)
