"""A partitioned function: stages, what each reads and writes, and the steps that run them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeAlias

from ...lang.operands import Atom, Size, Var
from ...lang.origin import Origin
from ...lang.signature import FlatType
from ..nodes import Argument, Check, Function, Load, Tensor, View
from .indices import Facts, Indices

DEFERRED = "Deferred"  # the code of a failure that stands for an earlier stage's, see `Intact`


class Kind(Enum):
    """How an argument is given."""

    AtHand = "at hand"
    Later = "later"  # small, and not yet computed
    Counted = "counted"  # in chunks of known lengths
    Uncounted = "uncounted"

    @property
    def is_chunked(self) -> bool:
        return self in (Kind.Counted, Kind.Uncounted)


# Values


@dataclass(eq=False)
class Slot:
    """A small value, which a stage takes whole as `argument`."""

    name: str
    argument: Argument

    @property
    def flat_type(self) -> FlatType:
        return self.argument.flat_type


@dataclass(eq=False)
class Chunked:
    """An array in chunks of rows. `parts` has its tensor, or those of a complex one's halves."""

    name: str
    flat_type: FlatType
    parts: dict[int, Tensor]
    shape: tuple[Size, ...]
    stride: Size  # of a row
    is_counted: bool


@dataclass(eq=False)
class Access:
    """A read of the elements at `offset`, where `facts` hold. A view's has an index per axis."""

    statement: Load | View
    array: Chunked
    offset: Size
    facts: Facts
    origin: Origin


@dataclass(eq=False)
class Window:
    """The run of an array's rows that some accesses need, which a stage takes as one argument."""

    array: Chunked
    accesses: list[Access]
    index: Var | None  # of the loop that it moves with, if any
    slope: Size | None  # the elements by which each iteration moves it, if they are the same
    wraps: bool  # it may go on from the last row to the first

    @property
    def is_aligned(self) -> bool:
        return self.slope == self.array.stride


# A stage's inputs, beside slots and windows


@dataclass(frozen=True)
class Start:
    """The window's first row. If it is aligned, this counts from the task's first iteration."""

    window: Window


@dataclass(frozen=True)
class Length:
    array: Chunked


@dataclass(frozen=True)
class Known:
    """An inner size of a chunked argument, or the index of a `Repetition`."""

    var: Var


@dataclass(frozen=True)
class Partials:
    """The values that some tasks gave a slot, in order, along a new first axis."""

    slot: Slot


@dataclass(frozen=True)
class Intact:
    """Whether no input is the failure of a stage with this `delay`.

    Work that the program delays until it is needed cannot wait for that on another machine. It
    runs regardless, and its failure counts only in a stage that does turn out to need it.
    """

    delay: int


class Share(Enum):
    """A task's iterations."""

    First = "first"
    Count = "count"


Input: TypeAlias = Slot | Window | Start | Length | Known | Partials | Intact | Share
Guards: TypeAlias = tuple[tuple[Atom, bool], ...]  # conditions, each with the value it must have


@dataclass(eq=False)
class Stage:
    """`function` has an argument for each of `inputs`, and a result for each of `outputs`."""

    number: int
    purpose: str
    origins: Sequence[Origin]
    function: Function
    inputs: list[Input]
    outputs: list[Slot | Chunked]
    delay: int | None  # the delayed work that it is part of, see `Intact`


# Steps


@dataclass(eq=False)
class Traversal:
    """A loop along chunked arrays, of which `stage` runs one range of iterations in each task.

    Each task hands the next its `carried` slots, which `start` gives to the first. A scan's tasks
    need not wait for that: `totals` gives each one's own contribution, and `advance` joins it to
    what came before.
    """

    index: Var
    size: Size
    windows: list[Window]
    covers: Window | None  # the loop goes over exactly the whole of its array
    like: Chunked | None  # if it reads no chunked array, the one whose length it takes
    stage: Stage
    groups: list[list[Chunked]]  # what it filters; the chunks of a group have equal lengths
    carried: list[Slot] = field(default_factory=list)
    start: Stage | None = None
    totals: Stage | None = None
    advance: Stage | None = None


@dataclass(eq=False)
class Combination:
    """`stage` joins the values that any run of neighbouring tasks gave to its outputs."""

    stage: Stage


@dataclass(eq=False)
class Choice:
    """`result` is the array of whichever arm ran. The others' chunks have a shape of zeros."""

    result: Chunked
    arms: list[tuple[Guards, Chunked]]


@dataclass(eq=False)
class Join:
    """A complex array whose halves two loops wrote."""

    result: Chunked
    real: Chunked
    imaginary: Chunked
    origin: Origin


@dataclass(eq=False)
class Repetition:
    """A loop around other steps. `start` and `step` give its small state, if it has any."""

    index: Var
    size: Size
    origin: Origin
    arrays: list[tuple[Chunked, Chunked, Chunked]]  # the state, its first value and its next
    numbers: list[tuple[Var, Atom, Atom]]  # likewise, since sizes may depend on them
    start: Stage | None
    body: list[Step]
    step: Stage | None


Step: TypeAlias = Traversal | Combination | Choice | Join | Repetition


@dataclass(eq=False)
class Plan:
    """`finish` gives the small results. It also makes the checks that no other stage does."""

    name: str
    arguments: list[tuple[Argument, Slot | Chunked]]
    steps: list[Step]
    finish: Stage
    results: list[Slot | Chunked]
    axes: dict[int, int]  # of a result that is chunked along another, which it then has first
    stages: list[Stage]
    indices: Indices
    lengths: dict[Var, Chunked]
    shapes: dict[Slot, list[tuple[Guards, tuple[Size, ...]]]]  # that a small result may have
    checks: list[Check]  # those that every call makes
    last_checks: list[Check]  # those that only `finish` makes


def all_steps(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Repetition):
            yield from all_steps(step.body)
