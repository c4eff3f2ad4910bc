"""The arrays that a kernel allocates. A device has no `malloc` worth calling, so the host sets
memory aside for each place in the code that allocates: one copy for each thread or block, or a
few if the array goes round a loop. The copies' owners are counted in registers.

The host knows most sizes. Where it guessed too little, the kernel stops and asks for more.
A block's copies lie in its shared memory if they all fit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Poly
from ...lang.signature import Failure
from ..analysis.queries import bodies, carried, every, free_in
from ..builder import Builder
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Assign,
    Code,
    DoWhile,
    Fail,
    Force,
    Loop,
    Runtime,
    Statement,
)
from ..rewriting import rewritten
from .host import Host

# Not an error: a kernel needs so many bytes for one array, or if negative, a delay of the host's.
REQUEST = Failure("Request", ("", ""), None)
FOR_BLOCK = "allocate_for_block"  # one array for all the threads that come to it together
SHARED_BYTES = 48 << 10  # what every card gives a block without being asked

_MOST_UNASKED = 1 << 20  # a size that the host knows may be of a branch that is never taken
_FIRST_GUESS = 1 << 10
_ABSURD = 1 << 40
_ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class _Counted:
    """A block of memory, and the kernel's variable for the number of its owners."""

    address: Var
    owners: Var
    class_: Var


@dataclass(frozen=True, eq=False)
class _Reservation:
    statement: Runtime
    capacity: Size
    copies: list[_Counted]

    @property
    def is_for_block(self) -> bool:
        return self.statement.service == FOR_BLOCK


class Workspace:
    """Its methods are called in their order here. `room` grows when the kernel asks for more."""

    def __init__(self, host: Host, code: Code, unknown: set[Var], room: Size) -> None:
        self.host, self.code, self.unknown, self.room = host, code, unknown, room
        self.reservations = [self._reservation(*found) for found in _allocations(code, [])]
        self.counted = [copy for reservation in self.reservations for copy in reservation.copies]
        self.memory: dict[_Counted, Var] = {}

    def _reservation(self, statement: Runtime, state: list[Var]) -> _Reservation:
        host, (size,) = self.host, statement.operands
        assert statement.target
        if size in self.unknown:
            wanted = host.size("max", self.room, _FIRST_GUESS)
        else:
            wanted = host.clamp(as_size(size), 1, host.size("max", self.room, _MOST_UNASKED))
        capacity = host.size("and", wanted + _ALIGNMENT - 1, -_ALIGNMENT)
        class_ = host.aliases(statement.target)
        # Each array of a loop's state is two addresses, and may hold a copy from an earlier round.
        held = (1 + sum(host.aliases(var) is class_ for var in state)) // 2
        copies = [_Counted(Var("copy", None), Var("owners", INT), class_) for _ in range(1 + held)]
        return _Reservation(statement, capacity, copies)

    def bytes_for(self, block: bool) -> Size:
        """What each block needs, or each thread."""
        return Poly.total(
            s.capacity * len(s.copies) for s in self.reservations if s.is_for_block == block
        )

    def adopt(self, out: Builder) -> dict[Var, Var]:
        """For a kernel of one block, which may keep the host's arrays and give it its own.

        Counts the owners of those too. Gives a variable of the host's for each of the counts.
        """
        for block in _outer_blocks(self.code):
            before = self.host.mutable("block", block)  # the kernel may give the variable another
            counted = _Counted(before, Var("owners", INT), self.host.aliases(block))
            out.emit(Assign(counted.owners, self.host.ask(INT, "owners", block), is_first=True))
            self.counted.append(counted)
        return {Var("owners", INT): counted.owners for counted in self.counted}

    def reserve(self, out: Builder, blocks: tuple[Size, Size], threads: tuple[Size, Size]) -> None:
        """Allocates on the host, and finds its copies in `out`. The pairs are (index, count)."""
        for reservation in self.reservations:
            index, count = blocks if reservation.is_for_block else threads
            for copy in reservation.copies:
                memory = self.memory[copy] = self.host.allocate(
                    "workspace", count, reservation.capacity
                )
                place = Address(memory, index * reservation.capacity)
                out.emit(AddressOf(copy.address, place, DType.Word8))
                out.emit(Assign(copy.owners, Const(0, INT), is_first=True))

    def move_to_shared(self, out: Builder, shared: Var, offset: Size, fits: Atom) -> None:
        for reservation in self.reservations:
            for copy in reservation.copies * reservation.is_for_block:
                place = Var("copy", None)
                out.emit(AddressOf(place, Address(shared, offset), DType.Word8))
                out.emit(Assign(copy.address, out.compute("select", fits, place, copy.address)))
                offset += reservation.capacity

    def resolved(self) -> Code:
        """The kernel's code without the runtime's services."""
        reservations = {reservation.statement: reservation for reservation in self.reservations}

        def resolve(statement: Statement) -> Code | None:
            out = Builder()
            match statement:
                case Runtime() if statement in reservations:
                    _allocate(out, reservations[statement])
                case Runtime(None, "retain" | "release" as service, (Var() as block,)):
                    step = 1 if service == "retain" else -1
                    for copy, is_it in self._candidates(out, block):
                        change = as_size(out.compute("select", is_it, step, 0))
                        out.emit(Assign(copy.owners, out.atom(as_size(copy.owners) + change)))
                case Runtime(Var() as answer, "is_unique", (Var() as block,)):
                    found: Atom = Const(False, BOOL)
                    for copy, is_it in self._candidates(out, block):
                        found = out.compute(
                            "select", is_it, out.compute("eq", copy.owners, 1), found
                        )
                    out.emit(Assign(answer, found, is_first=True))
                case _:
                    return None
            return out.code

        return rewritten(self.code, resolve)

    def _candidates(self, out: Builder, block: Var) -> list[tuple[_Counted, Var]]:
        class_ = self.host.aliases(block)
        same = (copy for copy in self.counted if copy.class_ is class_)
        return [(copy, out.compute("eq", block, copy.address)) for copy in same]

    def release(self) -> None:
        for memory in self.memory.values():
            self.host.do("release", memory)

    def hand_back(self, owners: Sequence[Var]) -> None:
        """Instead of `release`: the host takes over the counts with which the kernel ended."""
        for copy, count in zip(self.counted, owners, strict=True):
            self.host.do("set_owners", self.memory.get(copy, copy.address), count)


def _allocations(code: Code, state: list[Var]) -> Iterator[tuple[Runtime, list[Var]]]:
    """Each with the state of the loops around it."""
    for statement in code:
        if isinstance(statement, Runtime) and statement.service in ("allocate", FOR_BLOCK):
            yield statement, state
        own = carried(statement) if isinstance(statement, Loop | DoWhile) else []
        for body in bodies(statement):
            yield from _allocations(body, list(dict.fromkeys(state + own)))


def _outer_blocks(code: Code) -> list[Var]:
    services = "retain", "release", "is_unique"
    blocks = {s.operands[0] for s in every(Runtime, code) if s.service in services}
    sets = every(Assign, code)
    while sources := {s.value for s in sets if s.target in blocks} - blocks:
        blocks |= sources
    return [var for var in free_in(code) if var in blocks]


def _allocate(out: Builder, reservation: _Reservation) -> None:
    call, (*spares, last) = reservation.statement, reservation.copies
    assert call.target and call.failure
    size = out.compute("convert", *call.operands, dtype=DType.Word64)  # so that -1 is too large

    def exceeds(limit: Size | int) -> Var:
        return out.compute("lt", out.compute("convert", limit, dtype=DType.Word64), size)

    with out.when(exceeds(reservation.capacity)):
        with out.when(exceeds(_ABSURD)):
            out.emit(Fail(call.failure, call.shown))
        out.emit(Fail(REQUEST, call.operands))
    chosen = last.address
    for copy in spares:
        chosen = out.compute("select", out.compute("eq", copy.owners, 0), copy.address, chosen)
    for copy in reservation.copies:
        is_it = out.compute("eq", chosen, copy.address)
        out.emit(Assign(copy.owners, out.compute("select", is_it, 1, copy.owners)))
    out.emit(Assign(call.target, chosen, is_first=True))


# A kernel that allocates, or forces a delay of the host's, may stop and ask. The host then undoes
# what the kernel changed in place, supplies what it lacked, and launches it again.
#
#     repeat:
#       saved = save xs
#       launch: ..  if size > room: request size  ..  if not done: request -1  ..
#       if the kernel asked: restore xs from saved; widen room, or force done
#     while it asked


@dataclass
class Attempt:
    """`room` is what each of the kernel's arrays gets, where the host must guess its size.
    `blocks` are those that were allocated for this attempt, and are released if it fails.
    """

    room: Size
    delays: Sequence[Var]
    blocks: list[Var] = field(default_factory=list)

    def asking(self, code: Code) -> Code:
        """The kernel's code, with a request wherever it would force a delay of the host's."""

        def ask(statement: Statement) -> Code | None:
            if not (isinstance(statement, Force) and statement.done in self.delays):
                return None
            out, number = Builder(), -1 - self.delays.index(statement.done)
            with out.when(out.compute("not", statement.done)):
                out.emit(Fail(REQUEST, (Const(number, INT),)))
            return out.code

        return rewritten(code, ask)


@contextmanager
def attempts(
    host: Host, code: Code, delays: Sequence[Var], changed: Sequence[Var], unknown: set[Var]
) -> Iterator[Attempt]:
    """Repeats the launch that is written inside, whose `code` has `changed` arrays in place.

    The host neither saves nor waits where it can tell that the kernel will not ask.
    """
    sizes = [call.operands[0] for call, _ in _allocations(code, [])]
    if not (delays or sizes):
        yield Attempt(as_size(0), delays)
        return
    room = host.mutable("room", Const(0, INT))
    with host.nested() as body:
        may_ask: Atom = Const(not unknown.isdisjoint(sizes), BOOL)
        for size in (size for size in sizes if size not in unknown):
            may_ask = host.compute("or", may_ask, host.compute("lt", _MOST_UNASKED, size))
        for done in delays:
            may_ask = host.compute("or", may_ask, host.compute("not", done))
        saved = {base: host.mutable("saved", NULL) for base in changed}
        with host.when(may_ask):
            host.assign([*saved.values()], [host.memory("saved", "save", base) for base in saved])
        attempt, again = Attempt(as_size(room), delays), host.mutable("again", Const(False, BOOL))
        yield attempt
        with host.when(may_ask):
            request = host.ask(INT, "request")
            host.emit(Assign(again, host.compute("not", host.compute("eq", request, 0))))
            with host.when(again):
                for base, copy in saved.items():
                    host.do("restore", base, copy)
                for block in attempt.blocks:
                    host.do("release", block)
                host.emit(Assign(room, host.compute("max", room, as_size(request) * 2)))
                for k, done in enumerate(delays):
                    with host.when(host.compute("eq", request, -1 - k)):
                        host.emit(Force(done))
            for copy in saved.values():
                host.do("release", copy)
    host.emit(DoWhile(body, again))
