"""One launch under construction: the device's code, its grid, and what the host does around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import contains, defined_in, every, free_in, outer_delays
from ..builder import Builder
from ..nodes import (
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Barrier,
    Code,
    Coordinate,
    For,
    Launch,
    Load,
    Local,
    Loop,
    Runtime,
    Shared,
    Statement,
    Store,
)
from ..rewriting import deep_copy, fresh, renamed
from .host import Host
from .workspace import SHARED_BYTES, Workspace, attempts

THREADS = 256  # in a block, at most
WARP = 32
_MOST_BLOCKS = 2**31 - 1, 65535, 65535
_WORKSPACE_BYTES = 1 << 28  # fewer threads run at once, rather than take more
_BLOCKS_WITH_WORKSPACE = 1 << 15
_ENOUGH_BLOCKS = 1 << 13  # to keep a card evenly busy. Starting a block takes time too.
_MOST_TURNS = 16


@dataclass(frozen=True)
class _Division:
    """`count` iterations among the blocks, each taking a `length` that is a multiple of `grain`."""

    count: Size
    grain: Size
    length: Var


class Kernel(Builder):
    """`threads` are powers of two. `loop` is what the kernel is made from; if it allocates, its
    blocks must `share` the iterations. One that works `in_place` cannot simply run twice.
    """

    def __init__(
        self, host: Host, loop: Statement | None, threads: Sequence[Size], in_place: bool = False
    ) -> None:
        super().__init__()
        self.host, self.threads, self.in_place = host, list(threads), in_place
        made_from = [loop] if loop else []
        self.unknown = host.unknown_before(loop) if loop else set[Var]()
        self.host_delays = outer_delays(made_from)
        self.shared_bytes = as_size(0)
        self._allocates = contains(made_from, Runtime)
        loops = every(Loop, made_from)
        sources = [host.source, *(inner.source for inner in loops)]
        self._sources = frozenset(source.identity for source in sources if source)
        self._start = Builder()  # what comes before the code, and is written later
        self._coordinates: dict[tuple[str, int], Var] = {}
        self._division: _Division | None = None
        self._pieces: dict[int, tuple[Size, Var]] = {}  # how many, and the first of this launch
        self._shared = Var("shared", None)
        self._given: dict[Var, Var] = {}

    # The grid

    def _coordinate(self, kind: str, axis: int) -> Size:
        if (kind, axis) not in self._coordinates:
            self._coordinates[kind, axis] = Var(kind, INT)
            self._start.emit(Coordinate(self._coordinates[kind, axis], kind, axis))
        return as_size(self._coordinates[kind, axis])

    def thread(self, axis: int = 0) -> Size:
        return self._coordinate("thread", axis)

    def width(self, axis: int = 0) -> Size:
        is_fixed = self.threads[axis].value and not self._allocates
        return self.threads[axis] if is_fixed else self._coordinate("threads", axis)

    def piece(self, count: Size, length: Size | int, axis: int) -> Size:
        """Gives each block along an axis one piece of the iterations, and says where it starts."""
        first = Var("first", INT)
        self._pieces[axis] = self.host.parts(count, length), first
        return (as_size(first) + self._coordinate("block", axis)) * length

    def share(self, count: Size, grain: Size) -> tuple[Size, Size]:
        """Instead, divides them among fewer blocks, along x. Gives this block's start and stop."""
        self._division = _Division(count, grain, Var("length", INT))
        length = as_size(self._division.length)
        start = self._coordinate("block", 0) * length
        return start, self.size("min", start + length, count)

    def shared_arrays(self, dtypes: Sequence[DType], count: int) -> list[Var]:
        """Their `count` is a multiple of 4. Each call's arrays overlap those of the others."""
        arrays, offset = [Var("slots", None) for _ in dtypes], 0
        for array, dtype in zip(arrays, dtypes, strict=True):
            self.emit(AddressOf(array, Address(self._shared, as_size(offset)), DType.Word8))
            offset += count * slot_bytes(dtype)
        self.shared_bytes = self.host.size("max", self.shared_bytes, offset)
        return arrays

    def give(self, outer: Var, inner: Var) -> None:
        """Sets a variable of the host's to one of the kernel's, which has a single block."""
        self._given[outer] = inner

    # The host's part

    def launch(self) -> None:
        host, code, is_alone = self.host, deep_copy(self.code), not (self._division or self._pieces)
        host.aliases.add(code)
        with attempts(host, code, self.host_delays, self._changed(code), self.unknown) as attempt:
            workspace = Workspace(host, code, self.unknown, attempt.room)
            owners = workspace.adopt(self._start) if is_alone else {}
            has_workspace = bool(workspace.reservations)
            blocks = (
                self._blocks_with(workspace) if has_workspace else self._blocks(_MOST_BLOCKS[0])
            )
            outputs = _Outputs(host, self._given | owners)
            self._emit(blocks, [*attempt.asking(workspace.resolved()), *outputs.storing(self)])
            attempt.blocks += [*workspace.memory.values(), *outputs.blocks]
        outputs.receive()
        if is_alone:
            workspace.hand_back(list(owners))
        else:
            workspace.release()

    def _changed(self, code: Code) -> list[Var]:
        """The host's arrays that the code both reads and writes."""
        if not self.in_place:
            return []
        aliases = self.host.aliases
        both = {*aliases.read(code)} & {*aliases.written(code)}
        outer = (var for var in free_in(code) if var.dtype is None and var is not self._shared)
        return [var for var in outer if aliases(var) in both]

    def _blocks(self, most: Size | int) -> Size:
        """How many share the iterations. Where there would be very many, each takes more grains."""
        host, d = self.host, self._division
        if not d:
            return as_size(1)
        grains = host.parts(d.count, d.grain)
        turns = host.clamp(host.size("quot", grains, _ENOUGH_BLOCKS), 1, _MOST_TURNS)
        turns = host.size("max", host.parts(grains, as_size(0) + most), turns)
        host.emit(Arithmetic(d.length, turns * d.grain))
        return host.size("max", host.parts(d.count, as_size(d.length)), 1)

    def _blocks_with(self, workspace: Workspace) -> Size:
        """As many threads and blocks as the workspace allows, each with its part of it."""
        host = self.host
        for_block, for_thread = workspace.bytes_for(block=True), workspace.bytes_for(block=False)

        def affordable(each: Size, most: Size | int) -> Size:
            return host.clamp(host.size("quot", _WORKSPACE_BYTES, each), 1, most)

        if for_thread.terms:
            fewer = host.power_below(affordable(for_thread, self.threads[0]))
            self.threads[0] = (
                host.size("max", fewer, WARP) if contains(self.code, Barrier) else fewer
            )
        each = for_block + for_thread * self.threads[0]
        blocks = self._blocks(affordable(each, _BLOCKS_WITH_WORKSPACE))
        block = self._coordinate("block", 0)
        threads = block * self.width() + self.thread(), blocks * self.threads[0]
        if for_block.terms and self._division:  # the host may keep a lone block's arrays
            before = self.shared_bytes
            fits = host.at_most(before + for_block, SHARED_BYTES)
            self.shared_bytes = as_size(host.compute("select", fits, before + for_block, before))
            outside = as_size(host.compute("select", fits, 0, blocks))
            workspace.reserve(self._start, (block, outside), threads)
            workspace.move_to_shared(self._start, self._shared, before, fits)
        else:
            workspace.reserve(self._start, (block, blocks), threads)
        return blocks

    def _emit(self, along_x: Size, body: Code) -> None:
        """Pieces that are too many for one grid take several launches."""
        host, threads = self.host, [*self.threads, as_size(1), as_size(1)][:3]
        shared = [Shared(self._shared)] if self.shared_bytes.terms else []
        code, blocks = [*shared, *self._start.code, *body], [along_x, as_size(1), as_size(1)]
        with host.nested() as launches:
            for axis, (count, first) in self._pieces.items():
                blocks[axis] = host.size("min", count - as_size(first), _MOST_BLOCKS[axis])
            grid = tuple(map(host.atom, blocks)), tuple(map(host.atom, threads))
            own = renamed(code, fresh(defined_in(code)))
            host.emit(Launch(*grid, host.atom(self.shared_bytes), own, self._sources))
        for axis, (count, first) in sorted(self._pieces.items()):
            launches = [For(first, as_size(0), count, launches, _MOST_BLOCKS[axis])]
        host.emit(*launches)


class _Outputs:
    """Variables of the host's, and the kernel's that set them by way of the device's memory."""

    def __init__(self, host: Host, values: dict[Var, Var]) -> None:
        self.host, self.values = host, values
        self.blocks = [host.allocate("outputs", len(values), INT.bytes)] if values else []

    def storing(self, out: Kernel) -> Code:
        with out.nested() as code:
            for block in self.blocks:
                with out.when(out.compute("eq", out.thread(), 0)):
                    for k, value in enumerate(self.values.values()):
                        out.emit(Store(_slot(block, k, value), value))
        return code

    def receive(self) -> None:
        if not self.values:
            return
        host, slots, (block,) = self.host, Var("slots", None), self.blocks
        host.emit(Local(slots, INT, len(self.values)))
        host.do("fetch", slots, block, len(self.values) * INT.bytes)
        host.do("release", block)
        for k, outer in enumerate(self.values):
            value = Var(outer.name, outer.dtype)
            host.emit(Load(value, _slot(slots, k, value)), Assign(outer, value))


def slot_bytes(dtype: DType) -> int:
    """Of an element of shared memory's arrays, so that each array starts aligned."""
    return max(4, dtype.bytes)


def _slot(base: Var, number: int, like: Var) -> Address:
    return Address(base, as_size(number * INT.bytes // (like.dtype or INT).bytes))
