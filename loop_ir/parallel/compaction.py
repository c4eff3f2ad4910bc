"""Runs each outermost filter in chunks, side by side on the threads.

One pass notes which elements pass the test, and counts them. Each chunk then knows its place, and
a second pass pushes its elements there: into the caller's memory, if the filter is a result. The
test runs once, so the two passes agree even if another thread is changing the argument.

If the elements share expensive work with the test, there is one pass. Each chunk pushes into its
own part of the buffer, and the gaps are then closed.

Both need memory for each element that is offered, so a long filter runs in rounds, and its buffer
grows between them (`buffers.py`). The rounds depend on the data alone.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ...lang.operands import Size, Var, as_size
from ..analysis.divergence import vector_obstacle
from ..analysis.queries import contains, defined_in, every, needed_for, outer_blocks, read_in, reads
from ..builder import Builder, scratch, zero
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Code,
    CompressStore,
    Compute,
    DoWhile,
    Function,
    If,
    Load,
    Local,
    Loop,
    Reduction,
    Release,
    Runtime,
    Store,
)
from ..rewriting import fresh_copy, splice
from ..schedule.destination_passing import ResultCopy, allocation_of, borrowing, result_copies
from ..target import Tuning
from ..transform.strip_mine import reduction_by, strip
from .buffers import Buffer

_MAX_CHUNKS = 64
_CHEAP_TO_REPEAT = 8  # statements


def compact_streams(function: Function, tuning: Tuning) -> Function:
    for code in outer_blocks(function.body):
        for loop in [s for s in code if isinstance(s, Loop) and contains([s], CompressStore)]:
            pushes = every(CompressStore, loop.body)
            buffers = {
                p: Buffer(p, a, tuning) for p in pushes if (a := allocation_of(p.base, code))
            }
            if len(buffers) < len(pushes):
                continue  # the filter is an inner loop
            if why := vector_obstacle(loop) or (loop.reductions and "a reduction shares its loop"):
                remarks.missed(loop.origin, f"it filters on one thread: {why}")
            else:
                remarks.applied(loop.origin, "it filters in chunks")
                splice(code, [loop], _Filter(loop, buffers, code, tuning).split())
    return function


class _Filter(Builder):
    """For each push, `places` has where a chunk keeps its count. `done` elements have had their
    round."""

    def __init__(
        self, loop: Loop, buffers: dict[CompressStore, Buffer], block: Code, tuning: Tuning
    ) -> None:
        super().__init__()
        self.tuning = tuning
        self.whole, self.buffers, self.block = loop, buffers, block
        self.chunk = Var("chunk", INT)
        self.places = {push: Address(Var("counts", None), as_size(self.chunk)) for push in buffers}
        self.emit(*(Local(place.base, INT, _MAX_CHUNKS) for place in self.places.values()))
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
        if (
            is_plain
            and len(shared) <= _CHEAP_TO_REPEAT
            and every(CompressStore, arms) == [*self.buffers]
        ):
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
            parts = self.parts(taken, _MAX_CHUNKS * self.tuning.filter_chunk)
            each = self.size("max", parts, 1) * self.tuning.filter_chunk
            part = replace(self.whole, start=start, stop=start + taken)
            yield part, each, self.parts(taken, each)
            self.count_up(self.done, taken)
            again = self.compute("lt", self.done, self.whole.stop)
        self.emit(DoWhile(body, again))

    def chunks(self, count: Size, length: Size, before: Code, loop: Loop, after: Code) -> Loop:
        """A map over the chunks of `loop`, with variables of its own."""
        out = Builder()
        part = strip(out, loop, as_size(self.chunk), length)
        out.emit(
            *before, replace(part, reductions=loop.reductions, source=None, covers=length), *after
        )
        return fresh_copy(Loop(self.chunk, as_size(0), count, out.code, [], False, loop.source))

    def count_first(self, keeps: list[If], shared: Code) -> None:
        """The last round knows the whole count, so only the earlier ones' elements are moved. It
        starts once its flags would take little memory, or no more than twice what is kept."""

        def length(left: Size) -> Size:
            kept = sum((b.count * b.bytes for b in self.buffers.values()), start=as_size(0))
            is_last = self.compute(
                "le", left, self.size("max", kept * 2, self.tuning.first_buffer_bytes)
            )
            return as_size(
                self.compute("select", is_last, left, self.tuning.first_buffer_bytes // 8)
            )

        with self.rounds(length) as (loop, each, count):
            flags = {keep: Var("flags", None) for keep in keeps}
            index = as_size(loop.index) - loop.start
            self.emit(
                *(scratch(f, BOOL, [loop.length], "the tests of a filter") for f in flags.values())
            )
            counting: list[Reduction] = []
            stores: Code = []
            with self.nested() as tests:
                self.emit(*(statement for statement in loop.body if statement not in keeps))
                for keep, memory in flags.items():
                    self.emit(Store(Address(memory, index), keep.condition))
                    one = self.compute("select", keep.condition, 1, 0)
                    counting.append(reduction_by("add", one, zero(INT)))
                    (total,) = counting[-1].results
                    stores += [
                        Store(self.places[push], total) for push in every(CompressStore, [keep])
                    ]
            testing = replace(loop, body=tests, reductions=counting, is_sequential=False)
            self.emit(self.chunks(count, each, [], testing, stores))
            for push, place in self.places.items():
                used = as_size(self.mutable("used", push.count))
                with self.loop("chunk", 0, count) as k:
                    added = as_size(self.load(place.base, k, INT))
                    self.emit(Store(Address(place.base, k), push.count))
                    self.count_up(push.count, added)
                self.make_room(push, used, self.whole.stop - loop.stop)
            with self.nested() as starts:
                for push, place in self.places.items():
                    start = self.load(place.base, as_size(self.chunk), INT)
                    self.emit(Assign(push.count, start, is_first=True))
            with self.nested() as fill:
                self.emit(*shared)
                for keep, memory in flags.items():
                    self.emit(replace(keep, condition=self.load(memory, index, BOOL)))
            self.emit(self.chunks(count, each, starts, replace(loop, body=fill), []))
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
        longest = self.tuning.first_buffer_bytes // sum(
            buffer.bytes for buffer in self.buffers.values()
        )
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
