"""Tensor IR: strict, flat lists of statements over scalars and strided tensors.

There is one loop over data, `Each`. With `Store`s it builds or scatters, with `reductions` it
reduces, with `state` it folds, and with `Append`s it filters. A `Scan` or a `Histogram` in its body
holds that loop's operator. A fused kernel does several of these at once. An outermost `Each` is a
kernel. Views are index arithmetic.

A variable has one definition. The exceptions are a loop's state, which still holds its last value
after the loop, and the sizes of a `Buffer`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias, TypeVar

import numpy as np

from ..lang.dtypes import DType
from ..lang.operands import Atom, Size, Var, as_size
from ..lang.origin import Origin
from ..lang.primitives import Primitive
from ..lang.signature import Callee, Failure, FlatType, Layout
from ..lang.source import Span


@dataclass(eq=False)
class Tensor:
    """Element `i` is `sum(i * strides)` elements past the first. A view has an `alias`."""

    name: str
    dtype: DType
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    alias: Tensor | None = None
    id: int = field(default_factory=itertools.count().__next__)

    @property
    def root(self) -> Tensor:
        """The tensor whose memory this one uses."""
        return self.alias or self

    @property
    def is_dense(self) -> bool:
        return self.strides == row_major(self.shape)


def row_major(shape: Sequence[Size]) -> tuple[Size, ...]:
    return tuple(elements(shape[axis + 1 :]) for axis in range(len(shape)))


def elements(shape: Sequence[Size]) -> Size:
    count = as_size(1)
    for size in shape:
        count *= size
    return count


class Transfer(Enum):
    """How a tensor becomes a branch's result or a loop's state. The memory plan decides."""

    Move = "move"  # its last use: the ownership goes with it
    Share = "share"  # the memory gains an owner
    Lend = "lend"  # something else keeps the memory alive for long enough


@dataclass(eq=False)
class Given:
    tensor: Tensor
    how: Transfer = Transfer.Share


Variable: TypeAlias = Var | Tensor
Value: TypeAlias = Atom | Tensor
Operand: TypeAlias = Atom | Given


@dataclass(eq=False)
class Block:
    statements: list[Statement] = field(default_factory=list)
    results: list[Operand] = field(default_factory=list)


# Scalars


@dataclass(eq=False)
class Compute:
    result: Var
    primitive: Primitive
    operands: tuple[Atom, ...]


@dataclass(eq=False)
class Select:
    """A choice between two scalars that are both at hand."""

    result: Var
    condition: Atom
    then: Atom
    otherwise: Atom


@dataclass(eq=False)
class Arithmetic:
    result: Var
    value: Size


@dataclass(eq=False)
class Routine:
    name: str
    parameters: tuple[Var, ...]
    body: Block


@dataclass(eq=False)
class Call:
    """Of a routine, or of the C function with that name."""

    result: Var
    callee: Routine | str
    operands: tuple[Atom, ...]


@dataclass(eq=False)
class Invoke:
    """A call with dense arrays. A procedure takes them as a loop takes its first state.

    The sizes of each array come before it. A C function has none, and only borrows its arrays.
    """

    results: list[Variable]
    callee: Callee
    operands: list[Operand | Tensor]
    origin: Origin


@dataclass(eq=False)
class Check:
    """Unless `condition` holds, runs `report` and fails with its results."""

    condition: Atom
    failure: Failure
    report: Block


# Memory


@dataclass(eq=False)
class Load:
    result: Var
    tensor: Tensor
    offset: Size


@dataclass(eq=False)
class Store:
    tensor: Tensor
    offset: Size
    value: Atom


@dataclass(eq=False)
class View:
    result: Tensor
    base: Tensor
    offset: Size


@dataclass(eq=False)
class Constant:
    result: Tensor
    bits: np.ndarray


@dataclass(eq=False)
class Allocate:
    """A dense tensor in the hot arena."""

    result: Tensor
    origin: Origin


@dataclass(eq=False)
class Result:
    """The caller's memory for a result; `part` is 1 for the imaginary half of a complex one."""

    result: Tensor
    position: int
    part: int
    span: Span
    axes: tuple[int, ...]  # in memory, outermost first


@dataclass(eq=False)
class Buffer:
    """A dense tensor that starts with no rows, with rows of shape `inner` until it has one."""

    result: Tensor
    capacity: Size
    inner: tuple[Size, ...]
    origin: Origin


@dataclass(eq=False)
class Append:
    """Adds a scalar to a buffer that is known to have room."""

    buffer: Tensor
    value: Atom


@dataclass(eq=False)
class Extend:
    """Adds `result.shape[0]` rows to a buffer, which grows if it must; `result` views them."""

    result: Tensor
    buffer: Tensor
    ragged: Failure
    is_one_each: bool = False  # every iteration of its loop adds just one row


@dataclass(eq=False)
class CopyOnWrite:
    """A dense tensor that may be written: `source` if nothing else can see it, or else `copy`.

    With `before`, it has more rows than `source`, so many of them in front. Its memory must then
    have room for them too.
    """

    result: Tensor
    source: Given
    copy: Block
    origin: Origin
    before: Size | None = None
    is_sole: bool = False  # the source is known to have no other owner


@dataclass(eq=False)
class Same:
    """Whether two tensors start at one address."""

    result: Var
    left: Tensor
    right: Tensor


@dataclass(eq=False)
class Release:
    tensor: Tensor


# Operators that may be regrouped


@dataclass(eq=False)
class Monoid:
    """The associative operator `lefts, rights -> combine`. Its arrays are dense.

    `primitives` names it for each component that needs no more. As in Core, a histogram's may lack
    `units`.
    """

    units: list[Value]
    lefts: list[Variable]
    rights: list[Variable]
    combine: Block
    commutes: bool
    primitives: list[str | None]


@dataclass(eq=False)
class Reduction:
    """`results` combine every iteration's `values`, in a grouping that the loop passes choose."""

    results: list[Var]
    values: list[Atom]
    monoid: Monoid


@dataclass(eq=False)
class Scan:
    """Combines `values` into some of its loop's `state`, which was `befores` and will be `afters`.

    It stands directly in the loop's body. If the state has arrays, there are no `befores` or
    `afters`: it only marks the place, and the statements that follow apply the operator.
    """

    state: list[Variable]
    values: list[Value]
    monoid: Monoid
    befores: list[Var] = field(default_factory=list)
    afters: list[Var] = field(default_factory=list)


@dataclass(eq=False)
class Histogram:
    """Combines `values` into one element of each of `bins`. Its key is `depth` indices long."""

    bins: list[Tensor]
    index: tuple[Size, ...]
    depth: int
    values: list[Atom]
    monoid: Monoid


# Control


@dataclass(eq=False)
class If:
    results: list[Variable]
    condition: Atom
    then: Block
    otherwise: Block


@dataclass(eq=False)
class When:
    """Work taken out of loops, which runs if they do. What it defines stays in scope."""

    condition: Atom
    body: Block
    otherwise: Block = field(default_factory=Block)  # only releases what `body` would have used up


@dataclass(eq=False)
class Delay:
    """Work that runs at the first `Force`, if any. What it defines stays in scope."""

    body: Block


@dataclass(eq=False)
class Force:
    delay: Delay


@dataclass(eq=False)
class Each:
    """`body` for each `index` below `size`. Its results are the next `state`.

    With a `monoid` it reduces rows: `firsts` are units, and the monoid joins two states element by
    element. Copies and parts of a loop keep its `identity`.
    """

    index: Var
    size: Size
    body: Block
    origins: list[Origin]
    reductions: list[Reduction] = field(default_factory=list)
    state: list[Variable] = field(default_factory=list)
    firsts: list[Operand] = field(default_factory=list)
    scatters: bool = False  # it stores where its data says, so its order matters
    monoid: Monoid | None = None
    is_copy: bool = False  # of one whole dense array to another
    is_symmetric: bool = False  # it makes matrices that are equal to their transposes
    is_over_chunks: bool = False  # of a loop that has been split, so it is short
    identity: object = field(default_factory=object)


@dataclass(eq=False)
class DoWhile:
    """`body`, until `again` does not hold after it. Its results are the next `state`."""

    state: list[Variable]
    firsts: list[Operand]
    body: Block
    again: Atom
    origin: Origin


Statement: TypeAlias = (
    Compute | Select | Arithmetic | Call | Check | Load | Store | View | Constant | Allocate
    | Result | Buffer | Append | Extend | CopyOnWrite | Release | If | When | Delay | Force | Each
    | DoWhile | Scan | Histogram | Invoke | Same
)  # fmt: skip
S = TypeVar("S", bound=Statement)


@dataclass(eq=False)
class Argument:
    """A flattened parameter. `parts` is its value, or a complex value's two halves.

    The function is the one owner of an argument that `is_donated`, as if it had allocated it.
    """

    flat_type: FlatType
    layout: Layout
    parts: list[Variable]
    sizes: list[Var]
    strides: list[Var]
    is_donated: bool = False


@dataclass(eq=False)
class Function:
    """The body's results are the scalar results. It stores the others in `Result` tensors.

    A `procedure` owns its arguments, and gives all its results as a branch does.
    """

    name: str
    arguments: list[Argument]
    flat_types: tuple[FlatType, ...]
    result_axes: tuple[tuple[int, ...] | None, ...]
    body: Block
    procedure: Callee | None = None

    @property
    def donated(self) -> list[Tensor]:
        parts = (part for a in self.arguments if a.is_donated for part in a.parts)
        return [part for part in parts if isinstance(part, Tensor)]


def monoids(statement: Statement) -> list[Monoid]:
    if isinstance(statement, Each):
        return [*(r.monoid for r in statement.reductions), *filter(None, [statement.monoid])]
    return [statement.monoid] if isinstance(statement, Scan | Histogram) else []


def blocks(statement: Statement) -> list[Block]:
    match statement:
        case If(then=then, otherwise=otherwise) | When(body=then, otherwise=otherwise):
            return [then, otherwise]
        case Each(body=body):
            return [body, *(monoid.combine for monoid in monoids(statement))]
        case Scan(monoid=monoid) | Histogram(monoid=monoid):
            return [monoid.combine]
        case Delay(body=body) | DoWhile(body=body) | CopyOnWrite(copy=body) | Check(report=body):
            return [body]
    return []


def walk(block: Block) -> Iterator[Statement]:
    """Every statement at any depth, each before those inside it."""
    for statement in block.statements:
        yield statement
        for inner in blocks(statement):
            yield from walk(inner)


def every(kind: type[S], block: Block) -> list[S]:
    """The statements of one kind, at any depth."""
    return [statement for statement in walk(block) if isinstance(statement, kind)]


def all_blocks(block: Block) -> list[Block]:
    """The block, and those inside it at any depth."""
    return [block, *(inner for statement in walk(block) for inner in blocks(statement))]


def definitions(statement: Statement) -> list[Variable]:
    """What a statement leaves in scope."""
    match statement:
        case Each(reductions=reductions, state=state):
            return [*(var for reduction in reductions for var in reduction.results), *state]
        case If(results=variables) | DoWhile(state=variables) | Invoke(results=variables):
            return variables
        case When(body=body) | Delay(body=body):
            return [variable for inner in body.statements for variable in definitions(inner)]
        case Buffer(result):
            return [result, *(var for size in result.shape for var in size.atoms)]
        case Scan(befores=befores, afters=afters):
            return [*befores, *afters]
        case Check() | Store() | Append() | Release() | Force() | Histogram():
            return []
    return [statement.result]


def operands(statement: Statement) -> list[Operand | Tensor | Size]:
    """What a statement reads before it runs its blocks."""
    match statement:
        case Compute(operands=atoms) | Call(operands=atoms):
            return [*atoms]
        case Invoke(operands=given):
            return [*given]
        case Select(_, condition, then, otherwise):
            return [condition, then, otherwise]
        case Arithmetic(value=value):
            return [value]
        case Check(condition=condition) | If(condition=condition) | When(condition=condition):
            return [condition]
        case Load(_, tensor, offset):
            return [tensor, offset]
        case Store(tensor, offset, value):
            return [tensor, offset, value]
        case View(result, base, offset):
            return [base, offset, *result.shape, *result.strides]
        case Allocate(result) | Result(result):
            return [*result.shape]
        case Buffer(_, capacity, inner):
            return [capacity, *inner]
        case Append(buffer, value):
            return [buffer, value]
        case Extend(result, buffer):
            return [buffer, *result.shape]
        case CopyOnWrite(result, source, before=before):
            return [source] if before is None else [source, before, *result.shape]
        case Release(tensor):
            return [tensor]
        case Same(_, left, right):
            return [left, right]
        case Each(size=size, firsts=firsts):
            return [size, *firsts, *(unit for m in monoids(statement) for unit in m.units)]
        case Scan(state, values, monoid):
            return [*state, *values, *monoid.units]
        case Histogram(bins, index, _, values, monoid):
            return [*bins, *index, *values, *monoid.units, *(x for b in bins for x in b.strides)]
        case DoWhile(firsts=firsts):
            return [*firsts]
    return []


def calls_c(statement: Statement) -> bool:
    if isinstance(statement, Invoke):
        return statement.callee.calls_c
    return isinstance(statement, Call) and isinstance(statement.callee, str)


def value_of(operand: Operand | Tensor) -> Value:
    return operand.tensor if isinstance(operand, Given) else operand


def operand_of(value: Value) -> Operand:
    return Given(value) if isinstance(value, Tensor) else value


def shape_of(value: Value) -> tuple[Size, ...]:
    return value.shape if isinstance(value, Tensor) else ()


def put(block: Block, old: Statement, new: Sequence[Statement]) -> None:
    position = block.statements.index(old)
    block.statements[position : position + 1] = new


def atom_of(value: Value) -> Atom:
    assert not isinstance(value, Tensor)
    return value
