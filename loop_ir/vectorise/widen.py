"""Rewrites scalar code to run for many lanes at once.

A uniform variable stays a scalar. Where the lanes disagree on a branch or on the end of a loop,
the code runs under a mask: lanes that are off load nothing, store nothing and cannot fail. A short
arm runs even if no lane is on, since a branch on that is hard to predict.

    if x[i] < 0: y[i] := 0              m = x[i ..] < 0
                                        y[i ..] where m := 0
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.divergence import stride, varying
from ..analysis.queries import bodies, consists_of, contains, is_check, read_in, walk, walk_usual
from ..builder import Builder, variable, zero
from ..nodes import (
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Call,
    CompressStore,
    Compute,
    DoWhile,
    Fail,
    For,
    Force,
    If,
    Load,
    Local,
    Monoid,
    Routine,
    Scan,
    Statement,
    Store,
    Table,
    Vector,
    lanes_of,
)
from ..rewriting import rewritten, substituted

_NOTHING = np.zeros(1, np.uint64)  # what a uniform load reads if no lane is on
_SHORT_ARM = 12  # statements that cost less to run with every lane off than to branch around


class Widener:
    """`given` has the vector for each variable that varies from the start.

    `counter` is a variable that rises by one from lane to lane, with its value in the first.
    """

    def __init__(
        self,
        out: Builder,
        lanes: int,
        given: Mapping[Var, Var],
        routines: dict[tuple[Routine, int], Routine],
        counter: tuple[Var, Size] | None = None,
    ) -> None:
        self.out, self.lanes, self.routines, self.counter = out, lanes, routines, counter
        self.wide = dict(given)
        self.differing: set[Var] = set()
        self.is_routine = False
        self.is_whole = False  # each lane has an iteration
        self.may_be_off = False  # the code runs even if no lane is on
        self.private: set[Var] = set()  # stack memory of which each lane has its own
        # The mask of a map's last vector, and whether it is full. No result comes from the other
        # lanes, so they may do as they like in memory of their own.
        self.ragged_end: tuple[Var, Var] | None = None
        self.overlap: Var | None = None  # a mask whose other lanes are iterations that have run
        self.born: dict[Var, Var | None] = {}  # the mask under which each variable's life began

    def run(self, code: Sequence[Statement], mask: Var | None) -> None:
        self.differing, self.is_whole = varying(code, self.wide, in_vector=True), not mask
        self.code(code, mask)

    def var(self, var: Var) -> Var:
        if var in self.differing and var not in self.wide:
            self.wide[var] = variable(var.name, var.dtype, self.lanes)
        return self.wide.get(var, var)

    def atom(self, atom: Atom) -> Atom:
        return self.var(atom) if isinstance(atom, Var) else atom

    def size(self, size: Size) -> Size:
        return size.substitute(lambda var: Poly.atom(self.var(var)))

    def code(self, code: Sequence[Statement], mask: Var | None) -> None:
        for statement in code:
            self.statement(statement, mask)

    def statement(self, statement: Statement, mask: Var | None) -> None:
        out = self.out
        match statement:
            case Compute(target, operation, operands):
                out.emit(Compute(self.var(target), operation, tuple(map(self.atom, operands))))
            case Arithmetic(target, value):
                out.emit(Arithmetic(self.var(target), self.size(value)))
            case Assign(target, value, is_first):
                self.set(target, self.atom(value), is_first, mask)
            case Call(target, Routine() as routine, operands) if target in self.differing:
                wide = self.var(target)
                out.emit(Call(wide, self.routine(routine), tuple(map(self.atom, operands))))
            case Local(target, dtype, count):
                self.private.add(target)
                out.emit(Local(target, dtype, count * self.lanes))
            case Allocate(pointer, shape=shape):
                self.private.add(pointer)
                out.emit(replace(statement, shape=(*shape, as_size(self.lanes))))
            case Load(target, address) if target in self.differing:
                self.access(replace(statement, target=self.var(target), mask=mask))
            case Load(target, address) if self.may_be_off and mask:
                place, nothing = Var("place", None), Var("nothing", None)
                out.emit(AddressOf(place, address, target.dtype or INT), Table(nothing, _NOTHING))
                safe = out.compute("select", self.any(mask), place, nothing)
                out.emit(Load(target, Address(safe, as_size(0))))
            case Force(done) if self.may_be_off and mask:
                with out.when(out.compute("not", done)):
                    out.emit(If(self.any(mask), [statement]))
            case If(condition, [*_, Fail()] as failing, []) if self.may_be_off and mask:
                fails = out.compute("and", mask, self.atom(condition))
                with out.when(self.any(fails)):
                    self.arm(failing, fails, may_be_off=False)
            case Store(address, value, streams=streams):
                streams = None if mask else streams
                self.access(Store(address, self.atom(value), self.lanes, mask, streams))
            case CompressStore(value=value):
                everywhere = out.mutable("all", Const(True, BOOL), self.lanes)
                push = replace(statement, value=self.atom(value), mask=mask or everywhere)
                out.emit(replace(push, may_overrun=self.is_whole))
            case Scan():
                self.scan(statement, mask)
            case If():
                self.branch(statement, mask)
            case For() if (
                self.ragged_end and mask is self.ragged_end[0] and self.spreads(statement)
            ):
                with out.nested() as whole:
                    self.loop(statement, None)
                with out.nested() as partial:
                    self.loop(statement, mask)
                out.emit(If(self.ragged_end[1], whole, partial, mostly_holds=True))
            case For():
                self.loop(statement, mask)
            case DoWhile(body, again):
                # A lane that has finished goes round again with the others, and changes nothing.
                with out.nested() as code:
                    self.code(body, mask)
                    going = self.any(self.both(mask, self.atom(again)))
                out.emit(DoWhile(code, going))
            case Fail(values=values):
                out.emit(replace(statement, values=self.in_first_lane(values, mask)))
            case _:
                out.emit(statement)

    def combined(self, monoid: Monoid, lefts: Sequence[Atom], rights: Sequence[Atom]) -> list[Var]:
        """The operator, in every lane."""
        sides = [self.out.mutable("side", x, self.lanes) for x in (*lefts, *rights)]
        given = dict(zip(monoid.lefts + monoid.rights, sides, strict=True))
        inner = Widener(self.out, self.lanes, given, self.routines)
        inner.run(monoid.combine, None)
        return [self.out.mutable("total", inner.atom(x), self.lanes) for x in monoid.combined]

    def scan(self, scan: Scan, mask: Var | None) -> None:
        """By Sklansky's network: in groups of 2 lanes, then of 4, and so on, the upper half takes
        in the last lane of the lower. The state is in all lanes the total of the vectors so far.

        Each total is built on the one before it, so rounding cannot make a sum of positives fall.
        """
        out, lanes, m = self.out, self.lanes, scan.monoid

        def shuffled(totals: Sequence[Atom], order: Sequence[int]) -> list[Atom]:
            """The lanes past the first `lanes` are the totals', and the others are units."""
            return [out.shuffle(unit, x, order) for unit, x in zip(m.units, totals, strict=True)]

        totals: Sequence[Atom] = [
            out.mutable("x", out.compute("select", mask, x, unit) if mask else x, lanes)
            for x, unit in zip(map(self.atom, scan.values), m.units, strict=True)
        ]
        for half in (1 << level for level in range(lanes.bit_length() - 1)):
            lower = [lanes + (k & -half) - 1 if k & half else k for k in range(lanes)]
            totals = self.combined(m, shuffled(totals, lower), totals)
        carries, shifted = [*map(self.var, scan.state)], [0, *range(lanes, 2 * lanes - 1)]
        afters = self.combined(m, carries, totals)
        befores = [out.shuffle(a, b, shifted) for a, b in zip(carries, afters, strict=True)]
        out.assign([*map(self.var, scan.befores + scan.afters)], befores + afters, is_first=True)
        out.assign(carries, self.combined(m, carries, shuffled(totals, [2 * lanes - 1] * lanes)))

    def in_first_lane(self, values: Sequence[Atom], mask: Var | None) -> tuple[Atom, ...]:
        """Their values in the first lane that is on."""
        out = self.out
        lane: Atom = Const(0, INT)
        if mask and lanes_of(mask) > 1:
            lane = out.compute("first", mask, dtype=INT, lanes=1)
        wide = [self.atom(value) for value in values]
        return tuple(out.compute("lane", v, lane, lanes=1) if lanes_of(v) > 1 else v for v in wide)

    def set(self, target: Var, value: Atom, is_first: bool, mask: Var | None) -> None:
        if is_first:
            self.born[target] = mask
        elif mask and target in self.differing and self.born.get(target) is not mask:
            value = self.out.compute("select", mask, value, self.var(target))
        self.out.emit(Assign(self.var(target), value, is_first))

    def routine(self, routine: Routine) -> Routine:
        if (routine, self.lanes) not in self.routines:
            parameters = tuple(variable(p.name, p.dtype, self.lanes) for p in routine.parameters)
            given = dict(zip(routine.parameters, parameters, strict=True))
            inner = Widener(Builder(), self.lanes, given, self.routines)
            inner.is_routine = True
            inner.run(routine.body, None)
            result = inner.out.mutable("result", inner.atom(routine.result), self.lanes)
            wide = Routine(routine.name, parameters, inner.out.code, result)
            self.routines[routine, self.lanes] = wide
        return self.routines[routine, self.lanes]

    # Memory

    def spreads(self, loop: For) -> bool:
        """Whether it is an innermost loop in which the lanes load or store places of their own."""
        places = (s.address for s in walk(loop.body) if isinstance(s, Load | Store))
        shared = (place.affine.atoms for place in places if place.base not in self.private)
        is_innermost = not contains(loop.body, For, DoWhile)
        return is_innermost and not all(map(self.differing.isdisjoint, shared))

    def access(self, access: Load | Store) -> None:
        out, base, offset = self.out, access.address.base, access.address.affine
        step: Size | None = None
        if base in self.private:  # the lanes' copies are interleaved
            first, offset = offset * self.lanes, self.size(offset) * self.lanes
            step = as_size(1) if first == offset else None
            is_spare = self.ragged_end and access.mask is self.ragged_end[0]
            if step and (isinstance(access, Load) or is_spare):
                access.mask = None
            elif step and isinstance(access, Store) and access.mask and not self.may_be_off:
                access = self.blended(replace(access, address=Address(base, first)))
            offset += as_size(out.compute("lanes", dtype=INT, lanes=self.lanes))
        else:
            if self.counter:
                index, start = self.counter
                step = stride(access.address, index, self.differing)
                first = substituted(offset, {index: start})
            offset = self.size(offset)
        if step is not None and step.value is not None:
            access = replace(access, address=Address(base, first, step.value))
            if access.mask and access.mask is self.overlap:
                access = (
                    self.blended(access)
                    if isinstance(access, Store)
                    else replace(access, mask=None)
                )
            out.emit(access)
            return
        if step is None:
            if isinstance(access, Load) and base not in self.private:
                base, offset = self.past_the_uniform_part(access, offset)
            offsets = out.mutable("offsets", out.atom(offset), self.lanes)
            each = offsets if isinstance(offsets, Vector) else as_size(offsets)
            out.emit(replace(access, address=Address(base, each)))
            return
        # A stride that is only known at run time is usually 1.
        apart = out.mutable("stride", out.atom(step))
        contiguous, strided = (replace(access, address=Address(base, first, k)) for k in (1, apart))
        out.emit(If(out.compute("eq", step, 1), [contiguous], [strided]))

    def blended(self, store: Store) -> Store:
        """It is quicker than a masked store, but is only for memory that no other thread sees."""
        old = variable("old", store.value.dtype, self.lanes)
        self.out.emit(Load(old, store.address))
        assert store.mask
        return replace(
            store, value=self.out.compute("select", store.mask, store.value, old), mask=None
        )

    def past_the_uniform_part(self, gather: Load, offset: Size) -> tuple[Var, Size]:
        """Gathers of neighbours then have equal offsets, which are taken apart only once."""
        base, terms = gather.address.base, offset.terms.items()
        uniform = Poly({term: k for term, k in terms if all(lanes_of(v) == 1 for v, _ in term)})
        if not uniform.terms or uniform == offset:
            return base, offset
        place = Var("place", None)
        self.out.emit(AddressOf(place, Address(base, uniform), gather.target.dtype or INT))
        return place, offset - uniform

    # Control

    def both(self, mask: Var | None, condition: Atom) -> Atom:
        if mask and lanes_of(condition) > 1:
            return self.out.compute("and", mask, condition)
        return condition

    def any(self, mask: Atom) -> Atom:
        return self.out.compute("any", mask, lanes=1) if lanes_of(mask) > 1 else mask

    def branch(self, branch: If, mask: Var | None) -> None:
        out, condition = self.out, self.atom(branch.condition)
        if lanes_of(condition) == 1:
            with out.nested() as then:
                self.code(branch.then, mask)
            with out.nested() as otherwise:
                self.code(branch.otherwise, mask)
            out.emit(If(condition, then, otherwise, branch.mostly_holds))
            return
        arms = [(branch.then, condition), (branch.otherwise, out.compute("not", condition))]
        # An elementary function's usual path comes first, and a longer one is for rare arguments.
        lengths = [len(list(walk(arm))) for arm, _ in arms]
        has_rare_arm = self.is_routine and _SHORT_ARM < lengths[0] < lengths[1]
        has_rare_arm |= branch.mostly_holds
        # What the second arm will blend in, the first may set in every lane.
        joined = [var for var in _set_by_both(branch) if self.born.get(var, var) is mask]
        for arm, holds in arms:
            inner, is_then = self.both(mask, holds), arm is branch.then
            assert isinstance(inner, Var)
            self.born.update(dict.fromkeys(joined, inner if is_then else mask))
            is_usual = has_rare_arm and is_then and consists_of(arm, Compute, Arithmetic, Assign)
            if is_usual or (_is_short(arm) and (is_then or not branch.mostly_holds)):
                self.arm(arm, inner, may_be_off=True)
                continue
            with out.nested() as code:
                self.arm(arm, inner, may_be_off=False)
            if has_rare_arm and not is_then:
                out.emit(If(out.compute("not", self.any(inner)), [], code, mostly_holds=True))
            else:
                out.emit(If(self.any(inner), code))

    def arm(self, code: Sequence[Statement], mask: Var, may_be_off: bool) -> None:
        outer, self.may_be_off = self.may_be_off, may_be_off
        self.code(code, mask)
        self.may_be_off = outer

    def loop(self, loop: For, mask: Var | None) -> None:
        out, start, stop = self.out, self.size(loop.start), self.size(loop.stop)
        if (start, stop) == (loop.start, loop.stop) or self.lanes == 1:
            with out.nested() as body:
                self.code(loop.body, mask)
            out.emit(For(self.var(loop.index), start, stop, body, loop.step))
            return
        trips = out.mutable("trips", out.atom(stop - start), self.lanes)
        wanted = out.compute("select", mask, trips, zero(INT)) if mask else trips
        most = out.compute("largest", wanted, lanes=1)
        with out.loop(loop.index.name, 0, as_size(most), loop.step) as k:
            out.emit(Arithmetic(self.var(loop.index), start + k))
            inner = self.both(mask, out.compute("lt", k, trips))
            assert isinstance(inner, Var)
            self.code(loop.body, inner)


def _set_by_both(branch: If) -> set[Var]:
    then, otherwise = ({s.target for s in arm if isinstance(s, Assign)} for arm in bodies(branch))
    return (then & otherwise) - read_in([branch])


def _is_short(arm: Sequence[Statement]) -> bool:
    """Checks and the forcing of delays do nothing, as a rule."""
    usual = list(
        walk_usual(rewritten(arm, lambda s: [] if is_check(s) or isinstance(s, Force) else None))
    )
    kinds = Compute, Arithmetic, Assign, Load, Store, CompressStore, If
    work = [s for s in usual if not isinstance(s, Assign)]
    return len(work) <= _SHORT_ARM and all(isinstance(s, kinds) for s in usual)
