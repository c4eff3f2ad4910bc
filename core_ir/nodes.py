"""Core: a first-order, monomorphic, lazy graph of scalars and arrays.

A node has no position in a program. It runs if a result needs it, and at most once for each value
of the `Param`s that it depends on. That is Haskell's evaluation order, so inlining and sharing
are always right here, and `tensor_ir.lower` alone decides what runs where.

Safety is in the data flow too: an `Index` is unchecked, and whatever makes it safe is among its
operands, as an `After`, as the bound of a loop index, or as a `Select` that it is an arm of.

Build nodes with `simplify.build`, which simplifies and shares them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeAlias, dataclass_transform

import numpy as np

from ..lang.dtypes import BOOL, INT, DType
from ..lang.numbers import Number
from ..lang.origin import Origin
from ..lang.poly import Poly
from ..lang.primitives import Primitive
from ..lang.signature import Callee, CFunction, Donation, Failure, FlatType, Layout
from ..lang.source import Span

_ids = itertools.count()
_NOTHING: frozenset[Param] = frozenset()


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def node(cls: type) -> type:
    return dataclass(eq=False, repr=False)(cls)


class Node:
    id: int  # greater than that of any operand
    dtype: DType
    rank: int
    operands: tuple[Node, ...]  # outside the node's own binders
    body: tuple[Node, ...] = ()  # under them
    binders: tuple[Param, ...] = ()
    free: frozenset[Param]  # the binders of enclosing loops that it depends on
    is_total: bool  # arithmetic alone: it can run anywhere, needed or not
    may_fail: bool  # there is a check somewhere under it
    interval: tuple[int, int] | None = None  # remembered by `simplify.bounds`
    limits: Any = None  # likewise
    sizes: dict[tuple[int, int], Node | None] | None = None  # remembered by `simplify.arrays`

    def define(self, dtype: DType, rank: int, *operands: Node, total: bool = False) -> None:
        self.id, self.dtype, self.rank, self.operands = next(_ids), dtype, rank, operands
        self.is_total = total and all(operand.is_total for operand in operands)
        self.may_fail = isinstance(self, Check) or any(n.may_fail for n in operands + self.body)
        free = _NOTHING.union(*[n.free for n in self.body]).difference(self.binders)
        for operand in operands:
            if not operand.free <= free:
                free = free | operand.free if free else operand.free
        self.free = free


Nodes: TypeAlias = tuple[Node, ...]

# Leaves


@node
class Const(Node):
    value: Number
    dtype: DType

    def __post_init__(self) -> None:
        self.define(self.dtype, 0, total=True)


@node
class Table(Node):
    """A constant array, as the bits of its elements."""

    bits: np.ndarray
    dtype: DType

    def __post_init__(self) -> None:
        self.define(self.dtype, self.bits.ndim, total=True)


@node
class Input(Node):
    """An argument of the function, or a size: that of these `axes` of the arguments."""

    name: str
    dtype: DType
    shape: Nodes = ()
    axes: set[tuple[Node, int]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.define(self.dtype, len(self.shape), total=True)


@node
class Param(Node):
    """A loop's index, which stays below `bound`, or its state, with the sizes that never change."""

    dtype: DType
    shape: tuple[Node | None, ...] = ()
    bound: Node | None = None

    def __post_init__(self) -> None:
        self.define(self.dtype, len(self.shape), total=True)
        self.free = frozenset([self])


# Scalars


@node
class Op(Node):
    primitive: Primitive
    operands: Nodes
    dtype: DType

    def __post_init__(self) -> None:
        self.define(self.dtype, 0, *self.operands, total=True)


@node
class Polynomial(Node):
    """`Int` arithmetic in normal form, so that equal sizes are one node."""

    poly: Poly[Node]

    def __post_init__(self) -> None:
        self.define(INT, 0, *sorted(self.poly.atoms, key=by_id), total=True)


@dataclass(frozen=True, eq=False)
class Routine:
    """A total function of scalars, which stays a call until LLVM inlines it."""

    name: str
    inputs: tuple[Input, ...]
    result: Node


@node
class Call(Node):
    routine: Routine
    operands: Nodes

    def __post_init__(self) -> None:
        self.define(self.routine.result.dtype, 0, *self.operands, total=True)


@node
class ForeignCall(Node):
    symbol: str
    operands: Nodes
    dtype: DType

    def __post_init__(self) -> None:
        self.define(self.dtype, 0, *self.operands)


# Control


@node
class Select(Node):
    """Needs only the arm that `condition` picks."""

    condition: Node
    then: Node
    otherwise: Node

    def __post_init__(self) -> None:
        operands = self.condition, self.then, self.otherwise
        self.define(self.then.dtype, self.then.rank, *operands, total=not self.then.rank)


@node
class Check(Node):
    """Fails unless `condition` holds. Only then does it need `values`."""

    condition: Node
    failure: Failure
    values: Nodes

    def __post_init__(self) -> None:
        self.define(BOOL, 0, self.condition, *self.values)


@node
class After(Node):
    """`value`, once `effects` have run: checks, and the first arguments of `seq`."""

    effects: Nodes
    value: Node

    def __post_init__(self) -> None:
        self.define(self.value.dtype, self.value.rank, *self.effects, self.value)


# Arrays


@node
class Size(Node):
    """Along an inner axis, that of the first row. Fusion does not count it as a reader."""

    array: Node
    axis: int

    def __post_init__(self) -> None:
        self.define(INT, 0, self.array, total=True)


@node
class Regular(Size):
    """An effect: it finds the size of every part of the array, and fails if they differ."""

    origin: Origin


@node
class Index(Node):
    """An element, or a row."""

    array: Node
    index: Node

    def __post_init__(self) -> None:
        self.define(self.array.dtype, self.array.rank - 1, self.array, self.index)


@node
class ArrayLiteral(Node):
    """An array literal. Its items have one shape."""

    items: Nodes
    origin: Origin

    def __post_init__(self) -> None:
        self.define(self.items[0].dtype, self.items[0].rank + 1, *self.items)


class Change(Node):
    """An array that is mostly another, and takes over its memory if nothing else needs that."""

    array: Node
    value: Node
    origin: Origin


@node
class Update(Change):
    """`array`, with `value` at `indices`."""

    array: Node
    indices: Nodes
    value: Node
    origin: Origin

    def __post_init__(self) -> None:
        self.define(self.array.dtype, self.array.rank, self.array, *self.indices, self.value)


@node
class Splice(Change):
    """`array`, with the block `value` in it, from `starts` on by `steps` along its leading axes."""

    array: Node
    starts: Nodes
    steps: Nodes
    value: Node
    origin: Origin

    def __post_init__(self) -> None:
        operands = self.array, *self.starts, *self.steps, self.value
        self.define(self.array.dtype, self.array.rank, *operands)


@node
class Append(Change):
    """The rows of `array` and those of `value`, which come last unless they go `at_front`."""

    array: Node
    value: Node
    at_front: bool
    origin: Origin

    def __post_init__(self) -> None:
        self.define(self.array.dtype, self.array.rank, self.array, self.value)


# Loops. Each has several results, of the types `kinds`, which `Project` picks from.


class Loop(Node):
    origin: Origin
    kinds: list[tuple[DType, int]]

    def define_loop(
        self, binders: tuple[Param, ...], body: Nodes, *operands: Node, monoid: Monoid | None = None
    ) -> None:
        if monoid:
            binders, body = binders + monoid.lefts + monoid.rights, body + monoid.combined
            operands += monoid.units
        self.binders, self.body = binders, body
        self.define(BOOL, 0, *operands)


class Counted(Loop):
    """A loop whose `index` runs from 0 up to `size`."""

    size: Node
    index: Param


def _kinds(values: Nodes, added_axes: int = 0) -> list[tuple[DType, int]]:
    return [(value.dtype, value.rank + added_axes) for value in values]


@node
class Build(Counted):
    """An array of each of `values`. It stays inside the loops whose indices are its `anchors`."""

    size: Node
    index: Param
    values: Nodes
    origin: Origin
    anchors: Nodes = ()
    is_column_major: bool = False  # in memory of its own, its first axis is innermost
    is_symmetric: bool = False  # it is a matrix, and equal to its transpose

    def __post_init__(self) -> None:
        self.kinds = _kinds(self.values, 1)
        self.define_loop((self.index,), self.values, self.size, *self.anchors)


@node
class FlatMap(Counted):
    """An array of each of `values` where `keep` holds. If `spread`, of their elements."""

    size: Node
    index: Param
    keep: Node
    values: Nodes
    spread: bool
    origin: Origin

    def __post_init__(self) -> None:
        self.kinds = [*_kinds(self.values, not self.spread), (INT, 0)]  # the last is their length
        self.define_loop((self.index,), (self.keep, *self.values), self.size)


@node
class Search(Counted):
    """Whether `test` holds at some index; and the first such index, or else `size`.

    It does not need the test at any later index.
    """

    size: Node
    index: Param
    test: Node
    origin: Origin

    def __post_init__(self) -> None:
        self.kinds = [(BOOL, 0), (INT, 0)]
        self.define_loop((self.index,), (self.test,), self.size)


@dataclass(frozen=True, eq=False)
class Monoid:
    """The associative operator `lefts, rights -> combined`. On arrays it keeps the left's shape.

    Only a `Histogram`'s may lack `units`, since its bins never start empty.
    """

    units: Nodes
    lefts: tuple[Param, ...]
    rights: tuple[Param, ...]
    combined: Nodes
    commutes: bool


@node
class Reduce(Counted):
    """`values`, combined in any grouping."""

    size: Node
    index: Param
    values: Nodes
    monoid: Monoid
    origin: Origin

    def __post_init__(self) -> None:
        self.kinds = _kinds(self.values)
        self.define_loop((self.index,), self.values, self.size, monoid=self.monoid)


@node
class Histogram(Counted):
    """The arrays `firsts`, with `values` combined into their bins at `indices` where `keep` holds.

    A bin may be a row. The monoid then applies to each element, and the values have its shape.
    """

    size: Node
    index: Param
    keep: Node
    indices: Nodes
    values: Nodes
    firsts: Nodes
    monoid: Monoid
    origin: Origin

    def __post_init__(self) -> None:
        self.kinds = _kinds(self.firsts)
        body = self.keep, *self.indices, *self.values
        self.define_loop((self.index,), body, self.size, *self.firsts, monoid=self.monoid)


@node
class Fold(Counted):
    """The last `state`, stepped in order from `firsts` by `nexts`; then an array of each output.

    Of an output whose position is in `spread`, the array has the rows, as a `FlatMap`'s does.
    With a `monoid` it is a reduction of rows, into whose steps the operator has been fused. It
    starts from the units, and the monoid joins two such states element by element.
    """

    size: Node
    index: Param
    state: tuple[Param, ...]
    firsts: Nodes
    nexts: Nodes
    outputs: Nodes
    origin: Origin
    spread: frozenset[int] = frozenset()
    monoid: Monoid | None = None

    def __post_init__(self) -> None:
        outputs = enumerate(self.outputs, len(self.state))
        self.kinds = _kinds(self.firsts)
        self.kinds += [(row.dtype, row.rank + (k not in self.spread)) for k, row in outputs]
        binders, body = self.step()
        self.define_loop(binders, body + self.outputs, self.size, *self.firsts, monoid=self.monoid)

    def step(self) -> tuple[tuple[Param, ...], Nodes]:
        """The variables of one step, and what it computes for the next."""
        return (self.index, *self.state), self.nexts


@node
class Scan(Fold):
    """A fold whose step combines `values` into its state, in any grouping.

    The values do not depend on the state. `nexts` are variables, which hold the running totals.
    """

    nexts: tuple[Param, ...]
    monoid: Monoid = field(kw_only=True)
    values: Nodes = field(kw_only=True)

    def step(self) -> tuple[tuple[Param, ...], Nodes]:
        return (self.index, *self.state, *self.nexts), self.values


@node
class While(Loop):
    """The first `state` of which `condition` does not hold."""

    state: tuple[Param, ...]
    firsts: Nodes
    condition: Node
    nexts: Nodes
    origin: Origin

    def __post_init__(self) -> None:
        self.kinds = _kinds(self.firsts)
        self.define_loop(self.state, (self.condition, *self.nexts), *self.firsts)


@dataclass(eq=False)
class Procedure(Callee):
    """A function that is compiled once, and called. Its `results` depend on its `parameters` alone.

    They may call it again, so they are set after it has been made. Unless it `is_recursive`, it
    is called only to save compile time.
    """

    kinds: list[tuple[DType, int]] = field(default_factory=list)
    parameters: tuple[Param, ...] = ()
    results: Nodes = ()
    may_fail: bool = True
    derivatives: dict[object, Procedure] = field(default_factory=dict)  # remembered by `autodiff`
    # From a call's operands, a result's position and an axis: that size, if they show it.
    size_of: Callable[[Nodes, int, int], Node | None] | None = None
    is_self_adjoint: bool = False  # it is linear, and its matrix is symmetric
    # From its operands and its results' adjoints, those of its operands that are floats.
    pullback: Procedure | None = None
    is_inlined: bool = False  # once the derivatives have been taken


@node
class Invoke(Loop):
    """A call, which needs all its operands. Like a loop it has several results, and may not end."""

    callee: Procedure | CFunction
    operands: Nodes
    origin: Origin

    def __post_init__(self) -> None:
        if isinstance(callee := self.callee, Procedure):
            self.kinds = callee.kinds
        else:
            self.kinds = [(callee.returns, 0)] if callee.returns else []
            self.kinds += _kinds(tuple(self.operands[k] for k in callee.written))
        self.define_loop((), (), *self.operands)
        self.may_fail |= not isinstance(callee, Procedure) or callee.may_fail


@node
class Project(Node):
    loop: Loop
    position: int

    def __post_init__(self) -> None:
        self.define(*self.loop.kinds[self.position], self.loop)


# Marks for `autodiff`. They exist only while a derivative is being specialised.


class Mark(Node):
    """`value`, with something to say about its derivative."""

    value: Node


@node
class Stop(Mark):
    """It has none."""

    value: Node

    def __post_init__(self) -> None:
        self.define(self.value.dtype, self.value.rank, self.value, total=True)


@node
class Custom(Mark):
    """A change of the `inputs` by `steps` changes it by `tangent`, which is linear in them."""

    value: Node
    inputs: Nodes
    steps: tuple[Param, ...]
    tangent: Node

    def __post_init__(self) -> None:
        self.binders, self.body = self.steps, (self.tangent,)
        self.define(self.value.dtype, self.value.rank, self.value, *self.inputs, total=True)


@node
class Proxy(Mark):
    """For the one derivative that is being taken, it changes as the sum of its `likes` does."""

    value: Node
    likes: Nodes = ()

    def __post_init__(self) -> None:
        self.define(self.value.dtype, self.value.rank, self.value, *self.likes, total=True)


# Functions


@dataclass(frozen=True)
class Argument:
    """A flattened parameter. `parts` is its value, or a complex value's two halves."""

    flat_type: FlatType
    layout: Layout
    parts: tuple[Input, ...]
    sizes: tuple[Input, ...]

    @staticmethod
    def of(name: str, flat_type: FlatType, layout: Layout) -> Argument:
        sizes = tuple(Input(f"{name}.size{axis}", INT) for axis in range(flat_type.rank))
        parts = tuple(Input(name, flat_type.dtype, sizes) for _ in range(1 + flat_type.is_complex))
        for axis, size in enumerate(sizes):
            size.axes.add((parts[0], axis))
        return Argument(flat_type, layout, parts, sizes)


@dataclass(frozen=True)
class Function:
    """`preconditions` run first. They justify the shapes that the signature gives the inputs.

    If it is the code of a `procedure`, its caller is compiled code too.
    """

    name: str
    span: Span
    arguments: tuple[Argument, ...]
    preconditions: Nodes
    flat_types: tuple[FlatType, ...]
    results: Nodes  # one for each flattened parameter, and two for a complex one
    procedure: Procedure | None = None
    donations: tuple[Donation, ...] = ()

    @property
    def roots(self) -> Nodes:
        return self.preconditions + self.results

    def ends_of(self, donation: Donation) -> tuple[Input, Node]:
        """The donated argument, and the result that is wanted in its memory."""
        position = sum(1 + t.is_complex for t in self.flat_types[: donation.result])
        return self.arguments[donation.argument].parts[0], self.results[position]


by_id: Callable[[Node], int] = attrgetter("id")


def bare(node: Node) -> Node:
    """The node without the effects that come before it."""
    return node.value if isinstance(node, After) else node


def effects_of(node: Node) -> Nodes:
    return node.effects if isinstance(node, After) else ()


def constant(node: Node) -> Number | None:
    value = bare(node)
    return value.value if isinstance(value, Const) else None


def reachable(roots: Nodes, since: int = 0) -> list[Node]:
    """The nodes under `roots` from some `id` on, each after its operands and its body."""
    seen: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in seen and node.id >= since:
            seen.add(node)
            pending += node.operands
            pending += node.body
    return sorted(seen, key=by_id)


def users(nodes: list[Node]) -> dict[Node, list[Node]]:
    found: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for operand in dict.fromkeys(node.operands + node.body):
            found[operand].append(node)
    return found


def as_element(node: Node) -> tuple[Node, list[Node]]:
    """`m[i][j]` as `m` and `[i, j]`."""
    indices: list[Node] = []
    while isinstance(node, Index):
        indices.insert(0, node.index)
        node = node.array
    return node, indices
