"""Runs each outermost filter in chunks, side by side on the threads.

One pass notes which elements pass the test, and counts them. Each chunk then knows its place, and
a second pass pushes its elements there: into the caller's memory, if the filter is a result. The
test runs once, so the two passes agree even if another thread is changing the argument.

If the elements share expensive work with the test, there is one pass. Each chunk pushes into its
own part of the buffer, and the gaps are then closed.

Both need memory for each element that is offered, so a long filter runs in rounds, and its buffer
grows between them. The rounds depend on the data alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.divergence import vector_obstacle
from ..analysis.queries import (
    bodies,
    contains,
    defined_in,
    every,
    needed_for,
    outer_blocks,
    read_in,
    reads,
    walk,
)
from ..builder import Builder, zero
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Code,
    CompressStore,
    Compute,
    DoWhile,
    For,
    Function,
    If,
    Load,
    Local,
    Loop,
    Reduction,
    Release,
    Runtime,
    Statement,
    Store,
    lanes_of,
)
from ..rewriting import fresh_copy, splice
from ..schedule.destination_passing import ResultCopy, allocation_of, borrowing, result_copies
from ..target import Tuning
from ..transform.strip_mine import reduction_by, strip

_MAX_CHUNKS = 64
_CHEAP_TO_REPEAT = 8  # statements


def compact_streams(function: Function, tuning: Tuning) -> Function:
    """One that is repeated is often short, and would spend its time on the rounds."""
    repeated = {*walk([s for loop in every(DoWhile, function.body) for s in loop.body])}
    for code in outer_blocks(function.body):
        loops = (s for s in code if isinstance(s, Loop) and s not in repeated)
        for loop in [s for s in loops if contains([s], CompressStore)]:
            pushes = every(CompressStore, loop.body)
            arrays = {push: allocation_of(push.base, code) for push in pushes}
            buffers = {push: Buffer(push, a, tuning) for push, a in arrays.items() if a}
            if len(buffers) < len(pushes):
                continue  # the filter is an inner loop
            if why := vector_obstacle(loop) or (loop.reductions and "a reduction shares its loop"):
                remarks.missed(loop.origin, f"it filters on one thread: {why}")
            else:
                remarks.applied(loop.origin, "it filters in chunks")
                splice(code, [loop], _Filter(loop, buffers, code, tuning).split())
    return function


def _unless_nothing_is_kept(chunk: Statement) -> Code:
    out, pushes = Builder(), every(CompressStore, [chunk])
    kept = Poly.total(as_size(p.stop or p.count) - as_size(p.count) for p in pushes)
    out.emit(If(out.compute("lt", 0, kept), [chunk]))
    return out.code


class _Filter(Builder):
    """For each push, `places` has where a chunk keeps its count. `done` elements have had their
    round."""

    def __init__(
        self, loop: Loop, buffers: dict[CompressStore, Buffer], block: Code, tuning: Tuning
    ) -> None:
        super().__init__()
        self.first_bytes, self.least = tuning.first_buffer_bytes, tuning.filter_chunk
        self.whole, self.buffers, self.block = loop, buffers, block
        self.chunk = Var("chunk", INT)
        self.places = {push: Address(Var("counts", None), as_size(self.chunk)) for push in buffers}
        self.emit(*(Local(place.base, INT, _MAX_CHUNKS + 1) for place in self.places.values()))
        self.copies = {push: self.result_copy(push) for push in buffers}
        for buffer in buffers.values():
            splice(block, [buffer.allocation], borrowing(buffer.allocation, NULL))
            self.emit(Assign(buffer.room, zero(INT), is_first=True))
        self.done = self.mutable("done", zero(INT))

    def split(self) -> Code:
        body = self.whole.body
        keeps = [s for s in body if isinstance(s, If) and every(CompressStore, [s])]
        arms = [statement for keep in keeps for statement in keep.then]
        shared = needed_for([s for s in body if s not in keeps], read_in(arms))
        # An address that comes from data relies on a check, which is not repeated.
        is_plain = all(
            isinstance(s, Compute | Arithmetic)
            or (isinstance(s, Load) and defined_in(body).isdisjoint(reads(s)))
            for s in shared
        )
        is_cheap = is_plain and len(shared) <= _CHEAP_TO_REPEAT
        if is_cheap and every(CompressStore, arms) == [*self.buffers]:
            self.count_first(keeps, shared)
        else:
            self.close_gaps()
        return self.code

    @contextmanager
    def rounds(self, length: Callable[[Size], Size]) -> Iterator[tuple[Loop, Size, Size]]:
        """Gives a round's part of the loop, the length of its chunks and their number. `length`
        says how many of the elements that are left it takes.
        """
        with self.nested() as body:
            start = as_size(self.mutable("start", self.done))
            taken = length(self.whole.stop - start)
            parts = self.parts(taken, _MAX_CHUNKS * self.least)
            each = self.size("max", parts, 1) * self.least
            part = replace(self.whole, start=start, stop=start + taken)
            yield part, each, self.parts(taken, each)
            self.count_up(self.done, taken)
            again = self.compute("lt", self.done, self.whole.stop)
        self.emit(DoWhile(body, again))

    def chunks(self, count: Size, length: Size, before: Code, loop: Loop, after: Code) -> Loop:
        """A map over the chunks of `loop`, with variables of its own."""
        out = Builder()
        part = replace(strip(out, loop, as_size(self.chunk), length), source=None, covers=length)
        out.emit(*before, replace(part, reductions=loop.reductions), *after)
        return fresh_copy(Loop(self.chunk, as_size(0), count, out.code, [], False, loop.source))

    def count_first(self, keeps: list[If], shared: Code) -> None:
        """The last round knows the whole count, so only the earlier ones' elements are moved. It
        starts once its flags would take little memory, or no more than twice what is kept."""

        def length(left: Size) -> Size:
            kept = sum((b.count * b.bytes for b in self.buffers.values()), start=as_size(0))
            is_last = self.compute("le", left, self.size("max", kept * 2, self.first_bytes))
            return as_size(self.compute("select", is_last, left, self.first_bytes // 8))

        with self.rounds(length) as (loop, each, count):
            flags = {
                keep: self.array(BOOL, [loop.length], "the tests of a filter") for keep in keeps
            }
            index = as_size(loop.index) - loop.start
            counting: list[Reduction] = []
            stores: Code = []
            with self.nested() as tests:
                self.emit(*(statement for statement in loop.body if statement not in keeps))
                for keep, memory in flags.items():
                    self.emit(Store(Address(memory, index), keep.condition))
                    one = self.compute("select", keep.condition, 1, 0)
                    counting.append(reduction_by("add", one, zero(INT)))
                    places = (self.places[push] for push in every(CompressStore, [keep]))
                    stores += [Store(place, counting[-1].results[0]) for place in places]
            testing = replace(loop, body=tests, reductions=counting, is_sequential=False)
            self.emit(self.chunks(count, each, [], testing, stores))
            for push, place in self.places.items():
                used = as_size(self.mutable("used", push.count))
                with self.loop("chunk", 0, count) as k:
                    added = as_size(self.load(place.base, k, INT))
                    self.emit(Store(Address(place.base, k), push.count))
                    self.count_up(push.count, added)
                self.emit(Store(Address(place.base, count), push.count))
                self.make_room(push, used, self.whole.stop - loop.stop)
            with self.nested() as starts:
                for push, place in self.places.items():
                    start = self.load(place.base, as_size(self.chunk), INT)
                    self.emit(Assign(push.count, start, is_first=True))
                    push.stop = self.load(place.base, as_size(self.chunk) + 1, INT)
            with self.nested() as fill:
                self.emit(*shared)
                for keep, memory in flags.items():
                    self.emit(replace(keep, condition=self.load(memory, index, BOOL)))
            self.emit(filling := self.chunks(count, each, starts, replace(loop, body=fill), []))
            filling.body[-1:] = _unless_nothing_is_kept(filling.body[-1])
            self.emit(*(Release(memory) for memory in flags.values()))

    def make_room(self, push: CompressStore, used: Size, later: Size) -> None:
        """A buffer that would only be copied whole to a result becomes that result in the end."""
        buffer, found = self.buffers[push], self.copies[push]
        with self.nested() as growing:
            buffer.reserve(self, used, buffer.count, later)
        with self.nested() as last:
            if found:
                found.skip_if_made(self.block)
                self.emit(found.result)
                with self.when(self.compute("lt", 0, buffer.room)):
                    old, moved = buffer.allocation.block, self.atom(used * buffer.bytes)
                    self.emit(Runtime(None, "copy", (found.result.pointer, old, moved)))
                    self.emit(Release(old), Assign(old, NULL))
                self.emit(Assign(push.base, found.result.pointer))
            else:
                buffer.resize(self, used, buffer.count)
        self.emit(If(self.compute("lt", 0, later), growing, last))

    def result_copy(self, push: CompressStore) -> ResultCopy | None:
        since = self.block[self.block.index(self.whole) :]
        for found in result_copies(since):
            later = defined_in(since[: since.index(found.copy)])
            is_whole = found.source is push.base and found.copy.stop == as_size(push.count)
            if is_whole and found.needs & later == {push.count}:
                return found
        return None

    def close_gaps(self) -> None:
        longest = self.first_bytes // sum(buffer.bytes for buffer in self.buffers.values())
        with self.rounds(lambda left: self.size("min", left, longest)) as (loop, each, count):
            firsts: dict[CompressStore, Size] = {}
            for push, buffer in self.buffers.items():
                used = firsts[push] = as_size(self.mutable("used", push.count))
                buffer.reserve(self, used, used + loop.length, self.whole.stop - loop.stop)
            with self.nested() as starts:
                for push, first in firsts.items():
                    start = self.atom(first + as_size(self.chunk) * each)
                    self.emit(Assign(push.count, start, is_first=True))
            ends: Code = [Store(place, push.count) for push, place in self.places.items()]
            self.emit(self.chunks(count, each, starts, loop, ends))
            with self.loop("chunk", 0, count) as k:
                for push, first in firsts.items():
                    self.close_gap(push, k, first + k * each)
        for push, buffer in self.buffers.items():
            if not self.copies[push]:
                buffer.fit(self)

    def close_gap(self, push: CompressStore, chunk: Size, start: Size) -> None:
        dtype, source, target = push.value.dtype or INT, Var("from", None), Var("to", None)
        kept = as_size(self.load(self.places[push].base, chunk, INT)) - start
        self.emit(AddressOf(source, Address(push.base, start), dtype))
        self.emit(AddressOf(target, Address(push.base, as_size(push.count)), dtype))
        self.emit(Runtime(None, "copy", (target, source, self.atom(kept * dtype.bytes))))
        self.count_up(push.count, kept)


# The memory of any other filter also follows what it keeps, and not what it is offered.
#
# Lowering gives a filter's buffer room for every element. That stays while it is little. A larger
# one starts small, and is asked for room before each stretch of the loop that pushes to it. This
# pass comes after the vectors are made, so the loops and their reductions stay as they are.
#
#     b = allocate n                      b = allocate (min n first)
#     for i < n: push x to b              for s < n by stretch:
#                                           if count + stretch > room: b = resize b
#                                           for i in s: push x to b


class Buffer:
    """What a `CompressStore` fills. `room` counts the elements that it can hold."""

    def __init__(self, push: CompressStore, allocation: Allocate, tuning: Tuning) -> None:
        self.allocation, self.room, self.tuning = allocation, Var("room", INT), tuning
        self.count, self.bytes = as_size(push.count), (push.value.dtype or INT).bytes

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
    stretch = buffer.tuning.buffer_stretch
    for statement in [s for s in code if _pushes(buffer, [s])]:
        out, inner = Builder(), [s for body in bodies(statement) for s in body]
        if isinstance(statement, For) and not _pushes(buffer, list(every(For, inner))):
            with out.loop("stretch", statement.start, statement.stop, stretch) as start:
                stop = out.size("min", start + stretch, statement.stop)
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
