"""Turns every loop into plain loops: vector loops where `lanes` chose them.

Afterwards only `For` and `DoWhile` are left. A vector loop has three parts:

    main loop    `unroll` vectors at a time, with an accumulator for each lane
    last loop    one vector at a time, under a mask; or scalar or overlapping, if masks are slow
    reduction    the accumulators' halves are combined until one lane is left

A long map whose lanes have arrays of their own is only a last loop. Just its inner loops that reach
other memory are there twice, with and without the mask.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Atom, Size, Var, as_size
from ..analysis.queries import carried, contains, defined_in, reads, scanned, walk
from ..builder import Builder
from ..nodes import (
    Allocate,
    Arithmetic,
    Assign,
    Code,
    For,
    Function,
    If,
    Loop,
    Reduction,
    Routine,
    Scan,
    Store,
    lanes_of,
)
from ..rewriting import fresh, renamed, replace_inner_loops, replace_loops, rewritten
from ..transform.strip_mine import of_parts
from .widen import Widener

_LONG_BODY = 200  # statements


def vectorise(function: Function) -> Function:
    replace_loops(function.body, _Vectoriser().loop)
    return function


class _Vectoriser:
    def __init__(self) -> None:
        self.routines: dict[tuple[Routine, int], Routine] = {}

    def loop(self, loop: Loop) -> Code:
        continued = [r for r in loop.reductions if loop.lanes == 1 and _continue_sum(loop, r)]
        replace_inner_loops(loop, self.loop)
        out = Builder()
        with out.nested() as body:
            for s in loop.body:
                if isinstance(s, Scan) and loop.lanes == 1:
                    out.assign(s.befores, s.state, is_first=True)
                    out.combine(s.monoid, s.state, s.state, s.values)
                    out.assign(s.afters, s.state, is_first=True)
                else:
                    out.emit(s)
            for reduction in loop.reductions:
                if reduction in continued:
                    out.assign(reduction.results, reduction.values)
                else:
                    out.accumulate(reduction, reduction.results)
        if loop.lanes > 1 and _has_one_body(loop):
            self.vector_loop(out, replace(loop, body=body), [], loop.lanes, True, {})
            return out.code
        if loop.lanes > 1:
            self.in_lanes(out, replace(loop, body=body, unroll=1 if scanned(loop) else loop.unroll))
            return out.code
        for reduction in loop.reductions:
            out.assign(reduction.results, reduction.firsts, is_first=True)
        start = loop.start
        if loop.unroll > 1 and not (loop.reductions or carried(loop)):
            start = loop.stop - out.size("and", out.size("max", loop.length, 0), loop.unroll - 1)
            with out.loop(loop.index.name, loop.start, start, loop.unroll) as first:
                for k in range(loop.unroll):
                    names = fresh({loop.index, *defined_in(body)})
                    out.emit(Arithmetic(names[loop.index], first + k), *renamed(body, names))
            start = out.size("max", start, loop.start)
        return [*out.code, For(loop.index, start, loop.stop, body)]

    def in_lanes(self, out: Builder, loop: Loop) -> None:
        """The body already adds to the reductions' results."""
        wide, is_masked = loop.lanes * loop.unroll, loop.masks_main_loop
        middle = loop.stop - _left_for_last(out, loop)
        totals = _accumulators(out, loop, loop.lanes)
        states = (state for s in loop.body if isinstance(s, Scan) for state in s.state)
        carries = {state: out.mutable("carry", state, loop.lanes) for state in states}
        with out.when(out.compute("lt", loop.start, middle)):
            unrolled = _accumulators(out, loop, wide)
            self.vector_loop(out, replace(loop, stop=middle), unrolled, wide, is_masked, carries)
            out.assign(totals, self.halve(out, loop.reductions, unrolled, loop.lanes))
        if middle != loop.stop and loop.overlaps and not is_masked:
            with out.nested() as long:
                self.overlapping_loop(out, replace(loop, start=middle))
            with out.nested() as short:
                self.last_loop(out, replace(loop, unroll=1), totals, carries)
            out.emit(If(out.compute("le", loop.lanes, loop.length), long, short))
        elif middle != loop.stop:
            self.last_loop(out, replace(loop, start=middle), totals, carries)
        for state, carry in carries.items():
            out.emit(Assign(state, out.compute("lane", carry, 0, dtype=state.dtype, lanes=1)))
        results = self.halve(out, loop.reductions, totals, 1)
        out.assign(loop.results, results, is_first=True)

    def last_loop(
        self, out: Builder, loop: Loop, totals: list[Var], carries: dict[Var, Var]
    ) -> None:
        if not loop.has_scalar_tail or loop.masks_main_loop or loop.reductions:
            self.vector_loop(out, loop, totals, loop.lanes, True, carries)
            return
        middle = loop.stop - out.size("and", loop.length, loop.lanes - 1)
        if loop.unroll > 1:
            self.vector_loop(out, replace(loop, stop=middle), totals, loop.lanes, False, carries)
        plain = rewritten(
            loop.body, lambda s: [replace(s, streams=None)] if isinstance(s, Store) else None
        )
        out.emit(For(loop.index, middle, loop.stop, plain))

    def overlapping_loop(self, out: Builder, loop: Loop) -> None:
        """The last vector is moved back to end with the loop. The lanes that are done are off."""
        with out.loop(loop.index.name, loop.start, loop.stop, loop.lanes) as position:
            first = out.size("min", position, loop.stop - loop.lanes)
            done = out.compute("convert", position - first, dtype=DType.Int8)
            places = out.compute("lanes", dtype=DType.Int8, lanes=loop.lanes)
            steps = out.compute("lanes", dtype=INT, lanes=loop.lanes)
            given = {loop.index: out.compute("add", first, steps)}
            widener = Widener(out, loop.lanes, given, self.routines, (loop.index, first))
            widener.overlap = out.compute("le", done, places)
            widener.run(loop.body, widener.overlap)

    def vector_loop(
        self,
        out: Builder,
        loop: Loop,
        totals: list[Var],
        lanes: int,
        is_masked: bool,
        carries: dict[Var, Var],
    ) -> None:
        with out.loop(loop.index.name, loop.start, loop.stop, lanes) as first:
            steps = out.compute("lanes", dtype=INT, lanes=lanes)
            mask = None
            if is_masked:
                mask = out.compute("below", loop.stop - first, dtype=BOOL, lanes=lanes)
            given = dict(zip(loop.results, totals, strict=True))
            given[loop.index] = out.compute("add", first, steps)
            counter = loop.index, first
            widener = Widener(out, lanes, given | carries, self.routines, counter)
            if mask and _has_one_body(loop):
                widener.ragged_end = (
                    mask,
                    out.mutable("is_full", out.compute("le", first + lanes, loop.stop)),
                )
            widener.run(loop.body, mask)

    def halve(
        self, out: Builder, reductions: Sequence[Reduction], totals: Sequence[Atom], lanes: int
    ) -> Sequence[Atom]:
        """Combines the low and the high halves of the accumulators, down to `lanes`."""
        while totals and (half := lanes_of(totals[0]) // 2) >= lanes:
            sides = ([out.compute(s, x, lanes=half) for x in totals] for s in ("low", "high"))
            pairs = zip(*(of_parts(reductions, side) for side in sides), strict=True)
            widener = Widener(out, half, {}, self.routines)
            totals = [x for a, b in pairs for x in widener.combined(a.monoid, a.values, b.values)]
        return totals


def _has_one_body(loop: Loop) -> bool:
    """Whether it is a long map that works in the lanes' own arrays, where no mask is needed."""
    is_map = not (loop.reductions or loop.is_sequential) and loop.unroll == 1
    return is_map and contains(loop.body, Allocate) and len(list(walk(loop.body))) > _LONG_BODY


def _left_for_last(out: Builder, loop: Loop) -> Size:
    """How many iterations the main loop leaves. One that is masked leaves half a round at most."""
    wide = loop.lanes * loop.unroll
    is_whole = all(factor % wide == 0 for factor in loop.length.terms.values())
    rest = as_size(0) if is_whole else out.size("and", loop.length, wide - 1)
    if not loop.masks_main_loop:
        return rest
    is_little = out.compute("le", rest, wide // 2)
    return as_size(out.compute("select", is_little, rest, 0) if loop.unroll > 1 else 0)


def _is_short(loop: Loop) -> bool:
    return loop.is_partial or loop.stop.value is not None


def _continue_sum(nest: Loop, outer: Reduction) -> bool:
    """A sum of short sums needs one accumulator: each inner sum starts from the total so far."""
    for loop in nest.body:
        if not isinstance(loop, Loop) or loop.lanes > 1 or not _is_short(loop):
            continue
        for inner in loop.reductions:
            if inner.results == outer.values and inner.is_sum and outer.is_sum:
                (part,) = inner.results
                uses = sum(reads(statement).count(part) for statement in walk([nest]))
                if uses == 1:
                    inner.firsts = [*outer.results]
                    return True
    return False


def _accumulators(out: Builder, loop: Loop, lanes: int) -> list[Var]:
    return [out.mutable("total", unit, lanes) for r in loop.reductions for unit in r.firsts]
