"""Lowering of buffers: arrays whose length, or whose rows' shape, only their own loop finds out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..lang.dtypes import BOOL, INT
from ..lang.operands import Atom, Const, Size, Var, as_size
from ..lang.source import Span
from ..tensor_ir import nodes as tensor
from ..tensor_ir.nodes import Tensor
from .arrays import no_memory
from .builder import Builder
from .nodes import NULL, Address, AddressOf, Assign, Fail, If, Local, Loop, Release, Runtime, Store

_MANY_ROWS = 8


@dataclass(frozen=True)
class _Filling:
    """Where row number `index` goes: to its place if `is_filling`, and else to `scratch`."""

    is_filling: Var
    index: Var
    shape: Var
    scratch: Var


class BufferLowering(Builder):
    def __init__(self, can_resize: bool) -> None:
        super().__init__()
        self.can_resize = can_resize
        self.pointers: dict[Tensor, Var] = {}
        self.blocks: dict[Tensor, Var] = {}
        self.capacities: dict[Tensor, Var] = {}
        self.fillings: dict[tensor.Extend, _Filling] = {}

    def pointer(self, array: Tensor) -> Var:
        return self.pointers.setdefault(array, Var(array.name, None))

    def block(self, array: Tensor) -> Var:
        return self.blocks.setdefault(array, Var(f"{array.name}.block", None))

    def locate(self, array: Tensor, base: Var, offset: Size) -> None:
        self.emit(AddressOf(self.pointer(array), Address(base, offset), array.dtype))

    def extend(self, statement: tensor.Extend) -> None:
        """The first rows set the buffer's width, and later ones must match. A full one grows."""
        array, (added, *inner) = statement.buffer, statement.result.shape
        count, *widths = counters(array)
        matters = self.compute("lt", 0, added)
        with self.when(self.compute("and", matters, self.compute("eq", count, 0))):
            self.assign(widths, [self.atom(size) for size in inner])
        self.compare_widths(statement, matters)
        used, capacity = tensor.elements(array.shape), self.capacities[array]
        needed = self.compute("product", as_size(count) + added, *widths)
        is_full, overflows = self.compute("lt", capacity, needed), self.compute("lt", needed, 0)
        with self.when(self.compute("or", is_full, overflows)):
            grown = self.compute("max", needed, used * 2)
            self.emit(Assign(capacity, self.compute("select", overflows, needed, grown)))
            self.resize(array, used, as_size(capacity), statement.ragged.span)
        self.locate(statement.result, self.pointer(array), used)
        self.count_up(count, added)

    def compare_widths(self, rows: tensor.Extend, matters: Atom) -> None:
        for width, size in zip(counters(rows.buffer)[1:], rows.result.shape[1:], strict=True):
            differs = self.compute("not", self.compute("eq", width, size))
            with self.when(self.compute("and", matters, differs)):
                self.emit(Fail(rows.ragged, (width, self.atom(size))))
            matters = self.compute("and", matters, self.compute("lt", 0, size))

    def resize(self, array: Tensor, used: Size, capacity: Size, span: Span | None) -> None:
        old, kept = self.mutable("old", self.block(array)), self.atom(used * array.dtype.bytes)
        block, size = Var("block", None), self.compute("product", capacity, array.dtype.bytes)
        failure = no_memory(1, span), (self.atom(capacity),)
        if self.can_resize:
            self.emit(Runtime(block, "resize", (old, kept, size), *failure))
        else:
            self.emit(Runtime(block, "allocate", (size,), *failure))
            self.emit(Runtime(None, "copy", (block, old, kept)), Release(old))
        self.assign([self.pointer(array), self.block(array)], [block, block])

    def measure_then_fill(
        self,
        loop: tensor.Each,
        rows: Sequence[tensor.Extend],
        lowered: Callable[[tensor.Each], Loop],
    ) -> None:
        """The first row of a map shows the shape of all, so that they can then be made at once.

        The same code runs twice: on that row alone, in scratch, and then on every row in place.
        """
        buffers = {row.buffer: row.ragged.span for row in rows}
        shapes = {buffer: Var("shape", None) for buffer in buffers}
        self.emit(*(Local(cell, INT, len(buffer.shape)) for buffer, cell in shapes.items()))
        rounds = self.size("min", loop.size, 1) * 2
        with self.each("round", rounds, is_sequential=True, typical_trips=1) as round_:
            is_filling = self.compute("eq", round_, 1)
            with self.when(is_filling):
                for buffer, span in buffers.items():
                    count, *widths = counters(buffer)
                    found = [self.load(shapes[buffer], as_size(k), INT) for k in range(len(widths))]
                    self.assign([count, *widths], [self.atom(loop.size), *found])
                    room = as_size(self.compute("product", count, *widths))
                    self.resize(buffer, as_size(0), room, span)
            stop = as_size(self.compute("select", is_filling, loop.size, 1))
            scratch = {buffer: Var("scratch", None) for buffer in buffers}
            for row in rows:
                self.fillings[row] = _Filling(
                    is_filling, loop.index, shapes[row.buffer], scratch[row.buffer]
                )
            rest = lowered(loop)
            rest.body[:0] = [Assign(block, NULL, is_first=True) for block in scratch.values()]
            rest.body += map(Release, scratch.values())
            self.emit(replace(rest, stop=stop, is_sequential=False))

    def place_row(self, row: tensor.Extend, filling: _Filling) -> None:
        (_, *inner), (_, *widths) = row.result.shape, counters(row.buffer)
        with self.nested() as in_place:
            self.compare_widths(row, Const(True, BOOL))
            offset = tensor.elements([*map(as_size, (filling.index, *widths))])
            self.locate(row.result, self.pointer(row.buffer), offset)
        with self.nested() as in_scratch:
            for k, size in enumerate(inner):
                self.emit(Store(Address(filling.shape, as_size(k)), self.atom(size)))
            memory = self.array(row.result.dtype, inner, "the first row of an array")
            self.emit(Assign(filling.scratch, memory))
            self.locate(row.result, memory, as_size(0))
        self.emit(If(filling.is_filling, in_place, in_scratch))


def counters(buffer: Tensor) -> list[Var]:
    return [var for size in buffer.shape for var in size.atoms]


def rows_of_one_shape(loop: tensor.Each) -> list[tensor.Extend]:
    """The rows that a map adds to buffers, if nothing else keeps its iterations in order."""
    inside = list(tensor.walk(loop.body))
    own = {s.result for s in inside if isinstance(s, tensor.Buffer)}
    added = [
        s for s in inside if isinstance(s, tensor.Append | tensor.Extend) and s.buffer not in own
    ]
    rows = [s for s in added if isinstance(s, tensor.Extend) and s.is_one_each]
    # The first row is made twice, which a recursion would compound.
    calls_out = any(tensor.calls_c(s) or isinstance(s, tensor.Invoke) for s in inside)
    is_map = not (loop.state or loop.scatters or loop.reductions or calls_out)
    is_long = (loop.size.value or _MANY_ROWS) >= _MANY_ROWS
    return rows if is_map and is_long and len(rows) == len(added) else []
