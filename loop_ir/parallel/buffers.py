"""Makes a filter's memory follow what it keeps, and not what it is offered.

Lowering gives a filter's buffer room for every element. That stays while it is little. A larger one
starts with `FIRST_BYTES`, and is asked for room before each stretch of the loop that pushes to it.
This pass comes after the vectors are made, so the loops and their reductions stay as they are.

    b = allocate n                      b = allocate (min n first)
    for i < n: push x to b              for s < n by stretch:
                                          if count + stretch > room: b = resize b
                                          for i in s: push x to b

`filters.py` sizes the buffers of the filters that run on threads, with the same `Buffer`.
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Atom, Size, Var, as_size
from ..analysis.queries import bodies, every
from ..builder import Builder, zero
from ..nodes import NULL, Assign, Code, CompressStore, For, Function, Runtime, Statement, lanes_of
from ..rewriting import splice
from ..schedule.destination_passing import Allocation, allocation_of

FIRST_BYTES = 32 << 20  # what a filter may set aside before it has kept anything
_STRETCH = 1 << 16
_SLACK_BYTES = 1 << 20  # unused room that is not worth a copy


class Buffer:
    """What a `CompressStore` fills. `room` counts the elements that it can hold."""

    def __init__(self, push: CompressStore, allocation: Allocation) -> None:
        self.allocation, self.room = allocation, Var("room", INT)
        self.count, self.bytes = as_size(push.count), (push.value.dtype or INT).bytes
        (self.request,) = every(Runtime, allocation.code)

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
        enough = self.count * 8 + _SLACK_BYTES // self.bytes
        with out.when(out.compute("lt", enough, self.room)):
            self.resize(out, self.count, self.count)

    def resize(self, out: Builder, used: Size, room: Size) -> None:
        old, new, length = self.allocation.block, Var("block", None), out.atom(room)
        operands = old, out.atom(used * self.bytes), out.compute("product", length, self.bytes)
        out.emit(Runtime(new, "resize", operands, self.request.failure, (length,)))
        out.assign([self.allocation.pointer, old, self.room], [new, new, length])


def grow_buffers(function: Function) -> Function:
    _grow_in(function.body)
    return function


def _grow_in(code: Code) -> None:
    for statement in code:
        for body in bodies(statement):
            _grow_in(body)
    if not any(isinstance(s, Runtime) and s.service == "allocate" for s in code):
        return
    for base, push in {push.base: push for push in every(CompressStore, code)}.items():
        if allocation := allocation_of(base, code):
            _grow(Buffer(push, allocation), code)


def _grow(buffer: Buffer, code: Code) -> None:
    (offered,), out = buffer.request.shown, Builder()
    first = FIRST_BYTES // buffer.bytes
    if (as_size(offered).value or first + 1) <= first:
        return
    out.emit(Assign(buffer.room, out.atom(out.size("min", as_size(offered), first)), is_first=True))
    size = out.compute("product", buffer.room, buffer.bytes)
    out.emit(replace(buffer.request, service="resize", operands=(NULL, zero(INT), size)))
    splice(code, [buffer.request], out.code)
    last, out = [s for s in code if _pushes(buffer, [s])][-1], Builder()
    buffer.fit(out)
    splice(code, [last], [last, *out.code])
    _reserve_in(code, buffer, offered)


def _reserve_in(code: Code, buffer: Buffer, offered: Atom) -> None:
    """An element is pushed once at most, so a stretch needs no more room than its length."""
    for statement in [s for s in code if _pushes(buffer, [s])]:
        out, inner = Builder(), [s for body in bodies(statement) for s in body]
        if isinstance(statement, For) and not _pushes(buffer, list(every(For, inner))):
            with out.loop("stretch", statement.start, statement.stop, _STRETCH) as start:
                stop = out.size("min", start + _STRETCH, statement.stop)
                needed = buffer.count + stop - start
                later = out.size("max", as_size(offered) - stop, 0)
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
