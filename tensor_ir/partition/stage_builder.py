"""What crosses a stage's boundary: where its free variables come from, and what it gives.

Small values go from stage to stage in slots. A scalar's slot is a table, with an entry for each
iteration of the loops around the place where the scalar is made.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ...lang.origin import Origin
from ...lang.poly import Poly
from ...lang.signature import FlatType, Layout
from ..builder import Builder
from ..nodes import (
    Argument,
    Arithmetic,
    Each,
    Load,
    Result,
    Statement,
    Store,
    Tensor,
    Value,
    Variable,
    View,
    elements,
    row_major,
)
from .plan import Chunked, Input, Slot

Slots: TypeAlias = Mapping[Variable, Slot]


class Sources:
    """For each variable that a stage may find free: the input that gives it, and as what."""

    def __init__(self) -> None:
        self.given: dict[object, tuple[Input, Argument]] = {}

    def add(self, source: Input, argument: Argument) -> None:
        self.given.update(dict.fromkeys([*argument.parts, *argument.sizes], (source, argument)))

    def number(self, source: Input, name: str | Var, dtype: DType = INT) -> Var:
        var = name if isinstance(name, Var) else Var(name, dtype)
        self.add(source, Argument(FlatType(dtype, 0), Layout(), [var], [], []))
        return var

    def array(self, source: Input, name: str, flat_type: FlatType) -> list[Tensor]:
        argument = argument_for(name, flat_type)
        self.add(source, argument)
        return [part for part in argument.parts if isinstance(part, Tensor)]

    def slot(self, like: Variable) -> Slot:
        assert like.dtype
        rank = len(like.shape) if isinstance(like, Tensor) else 1
        slot = Slot(like.name, argument_for(like.name, FlatType(like.dtype, rank)))
        self.add(slot, slot.argument)
        return slot


def argument_for(name: str, flat_type: FlatType) -> Argument:
    sizes, strides = (
        [Var(f"{name}.{kind}{axis}", INT) for axis in range(flat_type.rank)]
        for kind in ("size", "stride")
    )
    shape, count = tuple(map(as_size, sizes)), 1 + flat_type.is_complex
    steps = tuple(stride * count for stride in row_major(shape))
    parts: list[Variable] = [
        Tensor(name, flat_type.dtype, shape, steps) if shape else Var(name, flat_type.dtype)
        for _ in range(count)
    ]
    return Argument(flat_type, Layout(), parts, sizes, strides)


def tensor_of(slot: Slot) -> Tensor:
    tensor = slot.argument.parts[0]
    assert isinstance(tensor, Tensor)
    return tensor


def _geometry(tensor: Tensor) -> tuple[Size, ...]:
    return *tensor.shape, *tensor.strides


class StageBuilder(Builder):
    """Statements that stand inside the loops `tables`. Those of `head` go before these loops."""

    def __init__(self, tables: Sequence[Each], origin: Origin) -> None:
        super().__init__()
        self.origin = origin
        sizes = [loop.size for loop in tables]
        self.entries = elements(sizes)
        pairs = zip(tables, row_major(sizes), strict=True)
        self.entry = Poly.total(as_size(loop.index) * stride for loop, stride in pairs)
        self.head: list[Statement] = []
        self.outputs: list[Slot | Chunked] = []
        self.wanted: list[Tensor] = []  # results that earlier statements write

    @property
    def statements(self) -> list[Statement]:
        return self.block.statements

    def result(self, output: Slot | Chunked, tensor: Tensor, part: int = 0) -> Result:
        if output not in self.outputs:
            self.outputs.append(output)
        position, axes = self.outputs.index(output), tuple(range(len(tensor.shape)))
        return Result(tensor, position, part, self.origin.span, axes)

    def memory(self, output: Slot | Chunked, dtype: DType, shape: Sequence[Size]) -> Tensor:
        tensor = Tensor(output.name, dtype, tuple(shape), row_major(shape))
        self.emit(self.result(output, tensor))
        return tensor

    def save(self, output: Slot | Chunked, value: Value) -> None:
        if isinstance(value, Tensor):
            self.write(self.memory(output, value.dtype, value.shape), [], value, self.origin)
            return
        assert value.dtype
        table = Tensor(output.name, value.dtype, (self.entries,), (as_size(1),))
        self.head.append(self.result(output, table))
        self.emit(Store(table, self.entry, value))

    def save_all(self, slots: Slots, values: Mapping[Variable, Value]) -> None:
        for variable, slot in slots.items():
            self.save(slot, values[variable])

    def values(self, slots: Slots) -> dict[Variable, Value]:
        pairs = ((v, tensor_of(slot)) for v, slot in slots.items())
        return {v: self.load(t, [self.entry]) if isinstance(v, Var) else t for v, t in pairs}

    def restore(self, slots: Slots, state: Sequence[Variable]) -> None:
        """Defines a loop's state from its slots. An array's slot gives its sizes and strides."""
        for variable, slot in slots.items():
            if isinstance(variable, Var):
                self.emit(Load(variable, tensor_of(slot), self.entry))
        for variable, slot in slots.items():
            if isinstance(variable, Tensor):
                self._measure(variable, tensor_of(slot), state)
                self.emit(View(variable, tensor_of(slot), as_size(0)))

    def _measure(self, tensor: Tensor, saved: Tensor, state: Sequence[Variable]) -> None:
        values = (*saved.shape, *row_major(tensor.shape))
        for size, value in zip(_geometry(tensor), values, strict=True):
            if (var := size.only_atom) in state and var and size != value:
                self.emit(Arithmetic(var, value))

    def firsts(self, slots: Slots, state: Sequence[Variable]) -> dict[Variable, Value]:
        """What starts a loop from the state in its slots."""
        found = self.values(slots)
        for variable, saved in [*found.items()]:
            if isinstance(variable, Tensor) and isinstance(saved, Tensor):
                for size, value in zip(_geometry(variable), _geometry(saved), strict=True):
                    if (var := size.only_atom) and var in state and var not in found:
                        found[var] = self.atom(value)
        return found
