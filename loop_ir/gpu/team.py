"""Code that a block's threads run together, as one iteration of the loops around it.

All of them run its scalar code, and so agree on every branch and reach the same barriers. They
share out each inner loop, and join their partial results: those of a warp in its registers, and
then the warps' through shared memory.

    m = reduce j < n: x[j]          m = reduce j = thread, thread + 256, ..: x[j]
    out[i] := m                     m = the threads' m, joined in a tree
                                    if thread == 0: out[i] := m
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import (
    PLAIN,
    consists_of,
    contains,
    defined_in,
    every,
    outer_delays,
)
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Atomic,
    Barrier,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Exchange,
    Force,
    If,
    Loop,
    Monoid,
    Reduction,
    Runtime,
    Scan,
    Statement,
    Store,
)
from ..rewriting import renamed
from .aliases import outcomes
from .kernel import THREADS, WARP, Kernel
from .nests import Nest, is_long, is_scan, is_serial
from .spreading import in_flight, parts_by_shifting, spread, started
from .workspace import FOR_BLOCK

_LEVELS = WARP.bit_length() - 1  # of a tree over a warp


class Team:
    def __init__(self, out: Kernel, code: Code) -> None:
        """`code` is all that the block will run."""
        self.out, self.aliases = out, out.host.aliases
        self.aliases.add(code)
        self.read = set(self.aliases.read(code))
        self.writes = Counter(self.aliases.written(code))
        self.private_delays = {*out.host_delays}  # each thread may force these by itself
        for delay in every(Delay, code):
            if consists_of(delay.body, *PLAIN, Force) and not self._forces_own(delay):
                self.private_delays.add(delay.done)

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
            case Loop() if self._can_share(s) and is_scan(s):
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
        return is_long(loop) and not self._forces_own(loop)

    def _suits_one_thread(self, loop: Statement) -> bool:
        """A loop that stores nothing can as well run on all of them, which then need no telling."""
        stores = bool(self.aliases.written([loop]))
        return stores and not (contains([loop], Runtime) or self._forces_own(loop))

    def _forces_own(self, loop: Statement) -> bool:
        """A delay of the team's may hold barriers, so it must be forced by all threads together."""
        return not {*outer_delays([loop])} <= self.private_delays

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
        last = next(earlier, None)
        if not isinstance(last, Barrier) or last.is_for_warp:
            self.out.emit(Barrier())

    def _slots(self, variables: Sequence[Var]) -> dict[Var, Var]:
        """One for each warp and variable."""
        arrays = self.out.shared_arrays([var.dtype or INT for var in variables], THREADS // WARP)
        return dict(zip(variables, arrays, strict=True))

    def _store(self, slots: dict[Var, Var], position: Size) -> None:
        self.out.emit(*(Store(Address(array, position), var) for var, array in slots.items()))

    def _load(self, slots: dict[Var, Var], variables: Sequence[Var], position: Size) -> list[Var]:
        return [self.out.load(slots[var], position, var.dtype) for var in variables]

    def _place(self) -> tuple[Size, Size, Size]:
        """This thread's lane, its warp, and the number of warps, which is seen to be small."""
        out = self.out
        warps = out.size("min", out.size("shr", out.width(), _LEVELS), THREADS // WARP)
        return (
            out.size("and", out.thread(), WARP - 1),
            out.size("shr", out.thread(), _LEVELS),
            warps,
        )

    def _of_lane(self, values: Sequence[Var], lane: Size) -> list[Var]:
        targets, source = [Var(v.name, v.dtype) for v in values], self.out.atom(lane)
        self.out.emit(*(Exchange(t, v, source) for t, v in zip(targets, values, strict=True)))
        return targets

    def _join(self, reductions: Sequence[Reduction]) -> None:
        """A warp's first thread gets its total by a tree, and then all threads join the warps'."""
        if not reductions:
            return
        out, slots = self.out, self._slots([var for r in reductions for var in r.results])
        lane, warp, warps = self._place()
        out.emit(Barrier(is_for_warp=True))
        for level, r in product(range(_LEVELS), reductions):
            later = self._of_lane(r.results, lane + (1 << level))
            if _only_computes(r.monoid):  # so the lanes whose results are of no use may run it too
                out.combine(r.monoid, r.results, r.results, later)
                continue
            with out.when(out.compute("eq", out.size("and", lane, (2 << level) - 1), 0)):
                out.combine(r.monoid, r.results, r.results, later)
            out.emit(Barrier(is_for_warp=True))
        with out.when(out.compute("eq", lane, 0)):
            self._store(slots, warp)
        out.emit(Barrier())
        for r in reductions:
            out.assign(r.results, self._load(slots, r.results, as_size(0)))
        with out.loop("warp", 1, warps) as other:
            for r in reductions:
                out.combine(r.monoid, r.results, r.results, self._load(slots, r.results, other))
        out.emit(Barrier())

    def _scan_loop(self, loop: Loop) -> None:
        """Each step takes an iteration for each thread, as a vector takes one for each lane."""
        out, width, copies = self.out, self.out.width(), in_flight(loop)
        for r in loop.reductions:
            out.assign(r.results, r.firsts, is_first=True)
        with out.loop("turn", 0, parts_by_shifting(out, loop.length, width * copies)) as turn:
            first = loop.start + turn * width * copies + out.thread()
            with out.when(out.compute("lt", first, loop.stop)):
                steps = started(out, loop, first, copies)
            for k, (_, names, rest) in enumerate(steps):
                start = first - out.thread() + width * k
                with out.when(out.compute("lt", start, loop.stop)):
                    is_on = out.compute("lt", start + out.thread(), loop.stop)
                    self._scan_step(is_on, rest, [renamed(r, names) for r in loop.reductions])
        self._join(loop.reductions)

    def _scan_step(self, is_on: Var, code: Code, reductions: list[Reduction]) -> None:
        out, own = self.out, Code()
        for s in code:
            if isinstance(s, Scan):
                totals = [out.mutable("total", unit) for unit in s.monoid.units]
                out.emit(If(is_on, [*own, *map(Assign, totals, s.values)]))
                self._scan(s, totals)
            own = [] if isinstance(s, Scan) else [*own, s]
        with out.when(is_on):
            out.emit(*own)
            for r in reductions:
                out.accumulate(r, r.results)

    def _scan(self, scan: Scan, totals: list[Var]) -> None:
        """A warp's by Sklansky's network, in which each total is built on the one before it."""
        out, monoid, slots = self.out, scan.monoid, self._slots(totals)
        lane, warp, warps = self._place()
        out.emit(Barrier(is_for_warp=True))
        for half in (1 << level for level in range(_LEVELS)):
            lower = self._of_lane(totals, out.size("and", lane, -half) - 1)
            with out.when(out.compute("lt", 0, out.size("and", lane, half))):
                out.combine(monoid, totals, lower, totals)
            out.emit(*[Barrier(is_for_warp=True)] * (not _only_computes(monoid)))
        previous = self._of_lane(totals, lane - 1)
        with out.when(out.compute("eq", lane, WARP - 1)):
            self._store(slots, warp)
        out.emit(Barrier())
        out.assign(scan.befores + scan.afters, scan.state * 2, is_first=True)
        with out.loop("warp", 0, warps) as other:
            with out.when(out.compute("eq", other, warp)):
                out.assign(scan.befores, scan.state)
            out.combine(monoid, scan.state, scan.state, self._load(slots, totals, other))
        out.combine(monoid, scan.afters, scan.befores, totals)
        with out.when(out.compute("lt", 0, lane)):
            out.combine(monoid, scan.befores, scan.befores, previous)
        out.emit(Barrier())


def _only_computes(monoid: Monoid) -> bool:
    return consists_of(monoid.combine, Compute, Arithmetic, Assign, If)
