"""Makes a filter's memory follow what it keeps, and not what it is offered.

Lowering gives a filter's buffer room for every element. That stays while it is little. A larger one
starts small, and is asked for room before each stretch of the loop that pushes to it.
This pass comes after the vectors are made, so the loops and their reductions stay as they are.

    b = allocate n                      b = allocate (min n first)
    for i < n: push x to b              for s < n by stretch:
                                          if count + stretch > room: b = resize b
                                          for i in s: push x to b

`compaction.py` sizes the buffers of the filters that run on threads, with the same `Buffer`.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import bodies, every
from ..builder import Builder, zero
from ..nodes import (
    NULL,
    Allocate,
    Assign,
    Code,
    CompressStore,
    For,
    Function,
    Runtime,
    Statement,
    lanes_of,
)
from ..rewriting import splice
from ..schedule.destination_passing import allocation_of, borrowing
from ..target import Tuning


class Buffer:
    """What a `CompressStore` fills. `room` counts the elements that it can hold."""

    def __init__(self, push: CompressStore, allocation: Allocate, tuning: Tuning) -> None:
        self.allocation, self.room = allocation, Var("room", INT)
        self.count, self.bytes = as_size(push.count), (push.value.dtype or INT).bytes
        self.tuning = tuning

    def reserve(self, out: Builder, used: Size, needed: Size, later: Size) -> None:
        """Makes room for `needed` elements, of which the first `used` are there.

        It grows by as many again as are used, or at once to all that `later` ones could need, if
        that is not much more.
        """
        with out.when(out.compute("lt", self.room, needed)):
            more = out.compute("select", out.compute("le", later, used * 2), later, used)
            self.resize(out, used, needed + as_size(more))

    def fit(self, out: Builder) -> None:
        """Gives back a buffer's room if nearly all of it is unused."""
        enough = self.count * 8 + self.tuning.buffer_slack_bytes // self.bytes
        with out.when(out.compute("lt", enough, self.room)):
            self.resize(out, self.count, self.count)

    def resize(self, out: Builder, used: Size, room: Size) -> None:
        old, new, length = self.allocation.block, Var("block", None), out.atom(room)
        operands = old, out.atom(used * self.bytes), out.compute("product", length, self.bytes)
        out.emit(Runtime(new, "resize", operands, self.allocation.failure, (length,)))
        out.assign([self.allocation.pointer, old, self.room], [new, new, length])


def grow_buffers(function: Function, tuning: Tuning) -> Function:
    _grow_in(function.body, tuning)
    return function


def _grow_in(code: Code, tuning: Tuning) -> None:
    for statement in code:
        for body in bodies(statement):
            _grow_in(body, tuning)
    if not any(isinstance(s, Allocate) for s in code):
        return
    for base, push in {push.base: push for push in every(CompressStore, code)}.items():
        if allocation := allocation_of(base, code):
            _grow(Buffer(push, allocation, tuning), code)


def _grow(buffer: Buffer, code: Code) -> None:
    array, out = buffer.allocation, Builder()
    (offered,), first = array.shape, buffer.tuning.first_buffer_bytes // buffer.bytes
    if (offered.value or first + 1) <= first:
        return
    remarks.applied(array.origin, "its memory grows with what it keeps")
    out.emit(*borrowing(array, NULL), Assign(buffer.room, zero(INT), is_first=True))
    buffer.resize(out, as_size(0), out.size("min", offered, first))
    splice(code, [array], out.code)
    last, out = [s for s in code if _pushes(buffer, [s])][-1], Builder()
    buffer.fit(out)
    splice(code, [last], [last, *out.code])
    _reserve_in(code, buffer, offered)


def _reserve_in(code: Code, buffer: Buffer, offered: Size) -> None:
    """An element is pushed once at most, so a stretch needs no more room than its length."""
    for statement in [s for s in code if _pushes(buffer, [s])]:
        out, inner = Builder(), [s for body in bodies(statement) for s in body]
        if isinstance(statement, For) and not _pushes(buffer, list(every(For, inner))):
            with out.loop(
                "stretch", statement.start, statement.stop, buffer.tuning.buffer_stretch
            ) as start:
                stop = out.size("min", start + buffer.tuning.buffer_stretch, statement.stop)
                needed = buffer.count + stop - start
                later = out.size("max", offered - stop, 0)
                buffer.reserve(out, buffer.count, needed, later)
                out.emit(replace(statement, start=start, stop=stop))
            splice(code, [statement], out.code)
        elif isinstance(statement, CompressStore):  # of a loop that has been written out
            buffer.reserve(out, buffer.count, buffer.count + lanes_of(statement.value), as_size(0))
            splice(code, [statement], [*out.code, statement])
        else:
            for body in bodies(statement):
                _reserve_in(body, buffer, offered)


def _pushes(buffer: Buffer, code: list[Statement]) -> bool:
    return any(push.base is buffer.allocation.pointer for push in every(CompressStore, code))
