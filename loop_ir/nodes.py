"""Loop IR: structured, imperative code over scalars, vectors and addresses.

Lowering writes each loop over data as a `Loop`. The later passes turn loops into tasks, reduction
trees and vector loops, or into launches on a GPU, and only `For` loops are left for the back end.

A variable is either computed, by one statement, or `Assign`, any number of times. A scalar operand
of a vector statement stands for that value in every lane.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from ..lang.dtypes import INT, DType
from ..lang.numbers import Number
from ..lang.operands import Atom, Size, Var
from ..lang.origin import Origin
from ..lang.poly import Poly
from ..lang.signature import Callee, Failure
from ..tensor_ir.nodes import Each


@dataclass(eq=False, slots=True)
class Vector(Var):
    lanes: int = 1


def lanes_of(atom: Atom | Size) -> int:
    return atom.lanes if isinstance(atom, Vector) else 1


NULL = Var("null", None)
Code: TypeAlias = list["Statement"]

# Values


@dataclass(eq=False)
class Compute:
    """`operation` is a primitive's name, or one of these:

    select c a b; lanes (0, 1, 2, ..); any mask; first mask (the first lane that is set); lane v k;
    low v and high v (halves); largest v; product (of sizes: -1 if it overflows);
    below n (the mask of the first n lanes, for n > 0); shuffle v w k.. (lanes k.. of v ++ w);
    realign v w places (for each register of w, those lanes of it and of the one before it, or v);
    bits address (as an `Int`); anything (a value that must never be used);
    opaque n (the same `Int`, of which LLVM then knows nothing).
    """

    target: Var
    operation: str
    operands: tuple[Atom, ...]


ACROSS_LANES = "any", "first", "lane", "low", "high", "largest"  # these take a vector apart


@dataclass(eq=False)
class Arithmetic:
    target: Var
    value: Size


@dataclass(eq=False)
class Assign:
    """`is_first` marks where the variable's life begins: no earlier value matters after it."""

    target: Var
    value: Atom
    is_first: bool = False


@dataclass(eq=False)
class Call:
    """Of a routine, or of the C function with that name."""

    target: Var
    callee: Routine | str
    operands: tuple[Atom, ...]


# Memory


@dataclass(frozen=True)
class Address:
    """Lane `k` is `offset + k * stride` elements past `base`, or `offset[k]` if it is a vector."""

    base: Var
    offset: Size | Vector
    stride: int | Var = 1

    @property
    def affine(self) -> Size:
        """The offset, which is never a vector before the vectors are made."""
        assert isinstance(self.offset, Poly)
        return self.offset


@dataclass(eq=False)
class Load:
    target: Var
    address: Address
    mask: Var | None = None
    prefetch: int = 0  # it also asks for the cache line so many bytes further on


@dataclass(eq=False)
class Store:
    address: Address
    value: Atom
    lanes: int = 1
    mask: Var | None = None
    streams: Var | None = None  # only runs where this holds: an aligned vector, past the cache


@dataclass(eq=False)
class CompressStore:
    """Stores `value` at `base[count]` and adds to `count`: of a vector, the lanes under `mask`.

    A buffer has room for all that it is offered, up to any `stop`. So a vector whose lanes are all
    on offer `may_overrun` those that it keeps.
    """

    base: Var
    count: Var
    value: Atom
    mask: Var | None = None
    stop: Var | None = None
    may_overrun: bool = False


@dataclass(eq=False)
class AddressOf:
    target: Var
    address: Address
    dtype: DType


@dataclass(eq=False)
class Local:
    """Room in the function's frame, whose contents last until this statement runs again."""

    target: Var
    dtype: DType
    count: int


@dataclass(eq=False)
class Table:
    target: Var
    bits: np.ndarray


# Calls of the runtime. Arrays are objects until `arrays.py` makes plain services of them.


class Service:
    """A lane of a vector cannot do these."""


@dataclass(eq=False)
class Allocate(Service):
    """A dense array in the arena: the address of its elements, and its share in a `block`.

    `origin` is None if a pass wants the memory for its own use.
    """

    pointer: Var
    block: Var
    dtype: DType
    shape: tuple[Size, ...]
    failure: Failure
    origin: Origin | None = None


@dataclass(eq=False)
class Release(Service):
    block: Var


@dataclass(eq=False)
class Result(Service):
    """The caller's `memory` for a result. A complex one's halves share it, as `part` 0 and 1."""

    pointer: Var
    memory: Var
    position: int
    part: int
    dtype: DType
    shape: tuple[Size, ...]
    axes: tuple[int, ...]  # in memory, outermost first
    failure: Failure


@dataclass(eq=False)
class Runtime(Service):
    """One of: allocate bytes; result position sizes; retain block; release block; is_unique block;
    capacity block; copy to from bytes; clock; threads; resize block used bytes (a new block);
    prefetch from bytes.
    For a profile there are also: own_slot; slot spare; mark slot word number; marked slot.

    Without memory, those that give some fail with `failure`, of `shown`. A GPU's host has more.
    """

    target: Var | None
    service: str
    operands: tuple[Atom, ...]
    failure: Failure | None = None
    shown: tuple[Atom, ...] = ()


@dataclass(eq=False)
class Invoke(Service):
    """A call that may use memory. A procedure may also fail, or never end.

    One that several places share does not know who called it. The `origin` then joins its failure.
    """

    targets: list[Var]
    callee: Callee
    operands: list[Atom]
    origin: Origin | None = None


@dataclass(eq=False)
class Return(Service):
    """A procedure's last statement."""

    values: list[Atom]


# Operators that may be regrouped


@dataclass(eq=False)
class Monoid:
    """As in Tensor IR, but on scalars: `combine` sets `combined` from `lefts` and `rights`."""

    units: list[Atom]
    lefts: list[Var]
    rights: list[Var]
    combine: Code
    combined: list[Atom]
    commutes: bool
    primitives: list[str | None]


@dataclass(eq=False)
class Reduction:
    """It starts from `firsts`. A sum of products keeps the `factors` apart, for `mulAdd`."""

    results: list[Var]
    values: list[Atom]
    monoid: Monoid
    firsts: list[Atom]
    factors: tuple[Atom, ...] = ()

    @property
    def is_sum(self) -> bool:
        """Of floating-point numbers."""
        return self.monoid.primitives == ["add"] and (self.results[0].dtype or INT).is_float


@dataclass(eq=False)
class Scan:
    """Combines `values` into `state`, which was `befores` and is now `afters`.

    It stands directly in the body of a `Loop`, and nothing else there reads or sets the state.
    """

    state: list[Var]
    values: list[Atom]
    monoid: Monoid
    befores: list[Var]
    afters: list[Var]


@dataclass(eq=False)
class Histogram:
    """Combines `values` into the elements at `places`, which belong to bin number `key`."""

    places: list[Address]
    key: Size
    values: list[Atom]
    monoid: Monoid


# Control


@dataclass(eq=False)
class If:
    condition: Atom
    then: Code
    otherwise: Code = field(default_factory=list)
    mostly_holds: bool = False


@dataclass(eq=False)
class For:
    index: Var
    start: Size
    stop: Size
    body: Code
    step: int = 1


@dataclass(eq=False)
class DoWhile:
    """`body`, until `again` does not hold after it. A further round would then change nothing.

    If it has a `source` in the program, the last round changes nothing either.
    """

    body: Code
    again: Atom
    source: Origin | None = None


@dataclass(eq=False)
class Loop:
    """A loop over data. Unless it `is_sequential`, its iterations may run in any order, or at once.

    `lanes` iterations make one vector, and the main loop does `unroll` vectors at a time.
    `source` is the loop of Tensor IR that it comes from.
    """

    index: Var
    start: Size
    stop: Size
    body: Code
    reductions: list[Reduction]
    is_sequential: bool
    source: Each | None = None
    lanes: int = 1
    unroll: int = 1
    masks_main_loop: bool = False  # it then also takes a last part that is nearly full
    has_scalar_tail: bool = False  # in place of one under a mask
    overlaps: bool = False  # its last vector starts early, so that it lies inside the range
    is_jammed: bool = False  # its body is that of several rows, side by side
    is_block: bool = False  # one short block of a loop, whose whole length the loop around `covers`
    covers: Size | None = None  # the trips that the cost model counts, in place of its length
    is_coarse: bool = False  # it has few iterations, so the threads share the loops inside it
    is_strip: bool = False  # one of many strips of columns, which the threads share
    is_partial: bool = False  # a short part of a longer reduction, which needs no tree
    typical_trips: int = 64  # for the cost model, where the length is not known

    @property
    def origin(self) -> Origin | None:
        """The user's operation, for a remark."""
        return self.source.origins[0] if self.source else None

    @property
    def length(self) -> Size:
        return self.stop - self.start

    @property
    def limits(self) -> frozenset[Var]:
        """The variables that say where it starts and stops."""
        return self.start.atoms | self.stop.atoms

    @property
    def results(self) -> list[Var]:
        return [result for reduction in self.reductions for result in reduction.results]


@dataclass(eq=False)
class Parallel:
    """Runs `task` for ranges `[first, last)` that cover `chunks`. It sets no outer variable."""

    first: Var
    last: Var
    chunks: Atom
    nanoseconds: Atom
    task: Code


@dataclass(eq=False)
class Delay:
    """`body` runs at the first `Force`, which sets `done`."""

    done: Var
    body: Code


@dataclass(eq=False)
class Force:
    """In a task, of a delay outside it: the task stops, and is run again once the delay has.

    It `gives` the delay's variables their values.
    """

    done: Var
    gives: tuple[Var, ...] = ()


@dataclass(eq=False)
class Fail:
    """In code that several places share, the `number` of the place's own failure is reported."""

    failure: Failure
    values: tuple[Atom, ...]
    number: Var | None = None


@dataclass(eq=False)
class NumberOf:
    target: Var
    failure: Failure


@dataclass(eq=False)
class Safepoint:
    """Counts `work`, and after enough of it asks whether to stop."""

    work: Size


# The grid of a GPU


@dataclass(eq=False)
class Launch:
    """Runs `body` on every thread of a grid of blocks, along x, y and z, after earlier launches.

    It sets no outer variable. If a thread fails, the rest of its block stops at the next barrier,
    later launches do nothing, and the host hears of it when it next waits for the device.
    """

    blocks: tuple[Atom, ...]
    threads: tuple[Atom, ...]
    shared_bytes: Atom
    body: Code
    sources: frozenset[object] = frozenset()  # the identities of the Tensor IR loops that it serves


@dataclass(eq=False)
class Coordinate:
    """The index of this "thread" or "block" on an axis, or the number of "threads" or "blocks"."""

    target: Var
    kind: str
    axis: int


@dataclass(eq=False)
class Shared:
    """The address of the block's shared memory."""

    target: Var


@dataclass(eq=False)
class Barrier:
    """Every thread of the block comes here, and then sees what the others have stored.

    If it `is_for_warp`, only the warp's threads meet, and only to learn that none has failed.
    """

    is_for_warp: bool = False


@dataclass(eq=False)
class Exchange:
    """Every thread of the warp comes here, and gets the `value` of the one in that `lane`.

    A warp is 32 neighbours, and lanes count modulo 32. None may have failed since a barrier.
    """

    target: Var
    value: Atom
    lane: Atom


@dataclass(eq=False)
class Peers:
    """As an `Exchange`, but it gives a bit for each lane whose `value`, of 32 bits, is the same."""

    target: Var
    value: Atom


@dataclass(eq=False)
class Atomic:
    """Combines an integer in memory with `value`, in one step.

    If it `is_shared`, that is the block's shared memory, and it is whole only after a barrier.
    """

    operation: str
    address: Address
    value: Atom
    is_shared: bool = False


Statement: TypeAlias = (
    Compute | Arithmetic | Assign | Call | Load | Store | CompressStore | AddressOf | Local | Table
    | Allocate | Release | Result | Runtime | Scan | Histogram | If | For | DoWhile | Loop
    | Parallel | Delay | Force | Fail | Safepoint | Launch | Coordinate | Shared | Barrier | Atomic
    | Exchange | Peers | Invoke | Return | NumberOf
)  # fmt: skip


@dataclass(eq=False)
class Routine:
    name: str
    parameters: tuple[Var, ...]
    body: Code
    result: Atom


@dataclass(frozen=True)
class Extent:
    """Of a dense array that is no view: how many elements it has, and the block that holds it."""

    count: Size
    dtype: DType
    block: Var


class Range(NamedTuple):
    low: int
    high: int


Known: TypeAlias = Number | Range


@dataclass(eq=False)
class Function:
    """`arguments` and `results` are the addresses of the slots that `backend.abi` describes.

    `extents` knows some of the addresses that are loaded from. A `procedure` has no slots, but
    `parameters` and a `Return`.
    """

    name: str
    arguments: Var
    results: Var
    body: Code
    extents: dict[Var, Extent] = field(default_factory=dict)
    procedure: Callee | None = None
    parameters: Sequence[Var] = ()
    kernels: list[Function] = field(default_factory=list)  # procedures that were taken out of it
    # The sizes that it is about to be called with, and the operands that it then gives its callees.
    examples: Sequence[Mapping[Var, Known]] = ()
    calls: Mapping[Callee, Sequence[Mapping[int, Known]]] | None = None
