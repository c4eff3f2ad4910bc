"""Code that a block's threads run together, as one iteration of the loops around it.

All of them run its scalar code, and so agree on every branch and reach the same barriers. They
share out each inner loop, and join their partial results through shared memory.

    m = reduce j < n: x[j]          m = reduce j = thread, thread + 256, ..: x[j]
    out[i] := m                     m = the threads' m, joined in a tree
                                    if thread == 0: out[i] := m
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import bodies, contains, defined_in, outer_delays, scanned, walk
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Atomic,
    Barrier,
    Call,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Force,
    If,
    Loop,
    Reduction,
    Runtime,
    Scan,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed
from .aliases import outcomes
from .kernel import THREADS, Kernel, slot_bytes
from .nests import Nest
from .workspace import FOR_BLOCK

_SHORT = 8  # iterations, too few to share out
_IN_FLIGHT = 4  # iterations of a light loop whose loads a thread starts together
_LIGHT = 48  # statements
_TREE_BYTES = 32 << 10


def in_flight(loop: Loop) -> int:
    """Memory is far away: to use its bandwidth, each thread must wait for several loads at once."""
    weight = sum(1 + 15 * isinstance(s, Call) for s in walk([loop]))
    is_plain = not contains(loop.body, Loop, DoWhile, Runtime, Force, Delay)
    return _IN_FLIGHT if is_plain and weight <= _LIGHT else 1


def shareable(code: Sequence[Statement]) -> list[Loop]:
    """The outermost loops that are worth a block's threads, on the usual path."""
    found: list[Loop] = []
    for s in code:
        if isinstance(s, Loop) and _is_long(s) and (not s.is_sequential or _is_scan(s)):
            found.append(s)
        else:
            usual = [s.then] if isinstance(s, If) and s.mostly_holds else bodies(s)
            found += [loop for body in usual[: 1 + isinstance(s, If)] for loop in shareable(body)]
    return found


def is_serial(statement: Statement) -> bool:
    """Whether it is a long loop in which no work can be shared."""
    is_long = isinstance(statement, DoWhile) or (
        isinstance(statement, Loop) and _is_long(statement)
    )
    return is_long and not shareable([statement])


def _is_scan(loop: Loop) -> bool:
    return bool(scanned(loop)) and all(r.monoid.commutes for r in loop.reductions)


def _is_long(loop: Loop) -> bool:
    length = loop.length.value
    return length is None or length > _SHORT


def widest(code: Sequence[Statement]) -> int:
    """The most threads whose partial results fit in shared memory."""
    totals = (outcomes(s) for s in walk(code) if isinstance(s, Loop | DoWhile))
    most = max((sum(slot_bytes(v.dtype or INT) for v in some) for some in totals), default=0)
    threads = THREADS
    while threads > 1 and 2 * threads * most > _TREE_BYTES:
        threads //= 2
    return threads


def spread(out: Kernel, loop: Loop, axis: int = 0) -> None:
    """This thread's iterations. Neighbouring threads take neighbouring ones, so that their loads
    coalesce. The reductions' results are the thread's own.
    """
    if not all(r.monoid.commutes for r in loop.reductions):
        out.emit(_own_run(out, loop))
        return
    width, first = out.width(axis), loop.start + out.thread(axis)
    count, copies = _parts(out, loop.stop - first, width), 1 if axis else in_flight(loop)
    turn, reductions = Var("turn", INT), loop.reductions
    if copies > 1:
        turns = out.size("shr", count, copies.bit_length() - 1)
        with out.nested() as body:
            start = first + as_size(turn) * width * copies
            early = _jam(out, loop, [start + width * k for k in range(copies)])
        out.emit(Loop(turn, as_size(0), turns, body, early, is_sequential=True))
        first, count = first + turns * width * copies, out.size("and", count, copies - 1)
        reductions = [
            replace(r, firsts=[*e.results]) for r, e in zip(reductions, early, strict=True)
        ]
    body = [Arithmetic(loop.index, first + as_size(turn) * width), *loop.body]
    out.emit(Loop(turn, as_size(0), count, body, reductions, True, is_partial=copies > 1))


def _parts(out: Kernel, count: Size, power: Size) -> Size:
    return out.size("shr", count + power - 1, out.size("trailingZeros", power))


def _own_run(out: Kernel, loop: Loop) -> Loop:
    """Where order matters, each thread takes consecutive iterations."""
    length = _parts(out, loop.length, out.width())
    start = loop.start + out.thread() * length
    return replace(loop, start=start, stop=out.size("min", start + length, loop.stop))


def _jam(out: Kernel, loop: Loop, indices: Sequence[Size]) -> list[Reduction]:
    """Several iterations, statement by statement. Gives the reductions of what they yield."""
    copies = [fresh(defined_in(loop.body) | {loop.index}) for _ in indices]
    for names, index in zip(copies, indices, strict=True):
        out.emit(Arithmetic(names[loop.index], index))
    out.emit(*(renamed(statement, names) for statement in loop.body for names in copies))
    reductions = []
    for r in loop.reductions:
        totals = [out.mutable("total", value) for value in renamed(r.values, copies[0])]
        for names in copies[1:]:
            out.combine(r.monoid, totals, totals, renamed(r.values, names))
        results = [Var("part", var.dtype) for var in r.results]
        reductions.append(replace(r, results=results, values=[*totals], factors=()))
    return reductions


class Team:
    def __init__(self, out: Kernel, code: Code) -> None:
        """`code` is all that the block will run."""
        self.out, self.aliases = out, out.host.aliases
        self.aliases.add(code)
        self.read = set(self.aliases.read(code))
        self.writes = Counter(self.aliases.written(code))

    def run(self, code: Sequence[Statement]) -> None:
        for statement in code:
            self._statement(statement)

    def _nested(self, code: Sequence[Statement]) -> Code:
        with self.out.nested() as together:
            self.run(code)
        return together

    def _statement(self, s: Statement) -> None:
        out = self.out
        match s:
            case Loop(is_sequential=False) if self._can_share(s):
                (flat,) = Nest.of(s, defined_in([s])).joined(out).levels
                with self._writing(s):
                    spread(out, flat)
                    self._join(s.reductions)
            case Loop() if self._can_share(s) and _is_scan(s):
                with self._writing(s):
                    self._scan_loop(s)
            case Loop() | DoWhile() if is_serial(s) and self._suits_one_thread(s):
                self._on_one_thread(s)
            case Loop(body=body) | DoWhile(body=body) | Delay(body=body):
                out.emit(replace(s, body=self._nested(body)))
            case If(_, then, otherwise):
                out.emit(replace(s, then=self._nested(then), otherwise=self._nested(otherwise)))
            case Store() | Atomic() | Runtime(service="copy"):
                with self._writing(s), out.when(out.compute("eq", out.thread(), 0)):
                    out.emit(s)
            case CompressStore(base, count, value):
                self._statement(Store(Address(base, as_size(count)), value))
                out.count_up(count, 1)
            case Runtime(service="allocate"):
                out.emit(replace(s, service=FOR_BLOCK))
            case _:
                out.emit(s)

    def _can_share(self, loop: Loop) -> bool:
        return _is_long(loop) and not self._forces_own(loop)

    def _suits_one_thread(self, loop: Statement) -> bool:
        """A loop that stores nothing can as well run on all of them, which then need no telling."""
        stores = bool(self.aliases.written([loop]))
        return stores and not (contains([loop], Runtime) or self._forces_own(loop))

    def _forces_own(self, loop: Statement) -> bool:
        """A delay of the team's holds barriers, so it must be forced by all threads together."""
        return not {*outer_delays([loop])} <= {*self.out.host_delays}

    def _on_one_thread(self, loop: Loop | DoWhile) -> None:
        out, slots = self.out, self._slots(outcomes(loop))
        with self._writing(loop), out.when(out.compute("eq", out.thread(), 0)):
            out.emit(loop)
            self._store(slots, as_size(0))
        if slots:
            self._barrier()
            out.assign([*slots], [out.load(slots[var], as_size(0), var.dtype) for var in slots])
            out.emit(Barrier())

    @contextmanager
    def _writing(self, statement: Statement) -> Iterator[None]:
        """Barriers keep stores from overtaking other threads' loads, and the reverse."""
        written = self.aliases.written([statement])
        is_read = not self.read.isdisjoint(written)
        if is_read:
            self._barrier()
        yield
        if is_read or any(self.writes[class_] > 1 for class_ in written):
            self._barrier()

    def _barrier(self) -> None:
        earlier = (
            s for s in self.out.code[::-1] if not isinstance(s, Compute | Arithmetic | Assign)
        )
        if not isinstance(next(earlier, None), Barrier):
            self.out.emit(Barrier())

    def _slots(self, variables: Sequence[Var]) -> dict[Var, Var]:
        """Two for each thread and variable."""
        dtypes, out = [var.dtype or INT for var in variables], self.out
        arrays = out.shared_arrays(dtypes, out.width() * 2, out.threads[0] * 2)
        return dict(zip(variables, arrays, strict=True))

    def _store(self, slots: dict[Var, Var], position: Size) -> None:
        self.out.emit(*(Store(Address(array, position), var) for var, array in slots.items()))

    def _load(self, slots: dict[Var, Var], variables: Sequence[Var], position: Size) -> list[Var]:
        return [self.out.load(slots[var], position, var.dtype) for var in variables]

    def _levels(self) -> Size:
        """Of a tree over the threads. The bound shows that a loop over them needs no safepoint."""
        levels = self.out.size("trailingZeros", self.out.width())
        return self.out.size("min", levels, THREADS.bit_length() - 1)

    def _join(self, reductions: Sequence[Reduction]) -> None:
        """Slot `k` joins slots `2k` and `2k + 1`, in that order. The leaves are the threads'."""
        if not reductions:
            return
        out, slots = self.out, self._slots([var for r in reductions for var in r.results])
        self._store(slots, out.width() + out.thread())
        out.emit(Barrier())
        with out.loop("level", 0, self._levels()) as level:
            nodes = out.size("shr", out.width(), level + 1)
            with out.when(out.compute("lt", out.thread(), nodes)):
                node = nodes + out.thread()
                for r in reductions:
                    sides = (self._load(slots, r.results, node * 2 + side) for side in (0, 1))
                    out.combine(r.monoid, r.results, *sides)
                self._store(slots, node)
            out.emit(Barrier())
        for r in reductions:
            out.assign(r.results, self._load(slots, r.results, as_size(1)))
        out.emit(Barrier())

    def _scan_loop(self, loop: Loop) -> None:
        """Each turn takes an iteration for each thread, as a vector takes one for each lane."""
        out = self.out
        for r in loop.reductions:
            out.assign(r.results, r.firsts, is_first=True)
        with out.loop("turn", 0, _parts(out, loop.length, out.width())) as turn:
            out.emit(Arithmetic(loop.index, loop.start + turn * out.width() + out.thread()))
            is_on = out.compute("lt", loop.index, loop.stop)
            own: Code = []
            for s in loop.body:
                if isinstance(s, Scan):
                    totals = [out.mutable("total", unit) for unit in s.monoid.units]
                    out.emit(If(is_on, [*own, *map(Assign, totals, s.values)]))
                    self._scan(s, totals)
                own = [] if isinstance(s, Scan) else [*own, s]
            with out.when(is_on):
                out.emit(*own)
                for r in loop.reductions:
                    out.accumulate(r, r.results)
        self._join(loop.reductions)

    def _scan(self, scan: Scan, totals: list[Var]) -> None:
        """By Sklansky's network, in which each total is built on the one before it."""
        out, monoid, thread, slots = self.out, scan.monoid, self.out.thread(), self._slots(totals)
        self._store(slots, thread)
        out.emit(Barrier())
        with out.loop("level", 0, self._levels()) as level:
            half = out.size("shl", 1, level)
            with out.when(out.compute("lt", 0, out.size("and", thread, half))):
                lower = out.size("and", thread, half * -1) - 1
                out.combine(monoid, totals, self._load(slots, totals, lower), totals)
                self._store(slots, thread)
            out.emit(Barrier())
        out.assign(scan.befores + scan.afters, scan.state * 2, is_first=True)
        with out.when(out.compute("lt", 0, thread)):
            out.combine(monoid, scan.befores, scan.state, self._load(slots, totals, thread - 1))
        out.combine(monoid, scan.afters, scan.state, totals)
        out.combine(monoid, scan.state, scan.state, self._load(slots, totals, out.width() - 1))
        out.emit(Barrier())
