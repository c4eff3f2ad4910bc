"""Turns every sweep into plain loops: vector loops where `lanes` chose them.

Afterwards only `For` and `Repeat` are left. A vector loop has three parts:

    main loop    `unroll` vectors at a time, with an accumulator for each lane
    last loop    one vector at a time, under a mask, so there is no scalar copy to disagree with
    reduction    the accumulators' halves are combined until one lane is left
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Size, Var, as_size
from ..analysis.queries import reads, walk
from ..builder import Writer
from ..nodes import Code, For, Function, Reduction, Routine, Set, Sweep, lanes_of
from ..rewriting import replace_inner_sweeps, replace_sweeps
from .scans import ScanWidener
from .widen import Widener


def vectorise(function: Function) -> Function:
    replace_sweeps(function.body, _Vectoriser().sweep)
    return function


class _Vectoriser:
    def __init__(self) -> None:
        self.routines: dict[tuple[Routine, int], Routine] = {}

    def sweep(self, sweep: Sweep) -> Code:
        continued = [r for r in sweep.reductions if sweep.lanes == 1 and _continue_sum(sweep, r)]
        replace_inner_sweeps(sweep, self.sweep)
        out = Writer()
        with out.nested() as body:
            out.emit(*sweep.body)
            for reduction in sweep.reductions:
                if reduction in continued:
                    out.assign(reduction.results, reduction.values)
                else:
                    out.accumulate(reduction, reduction.results)
        if sweep.lanes > 1:
            self.in_lanes(out, replace(sweep, body=body))
            return out.code
        for reduction in sweep.reductions:
            out.assign(reduction.results, reduction.units, is_first=True)
        return [*out.code, For(sweep.index, sweep.start, sweep.stop, body)]

    def in_lanes(self, out: Writer, sweep: Sweep) -> None:
        """The body already adds to the reductions' results."""
        wide, is_masked = sweep.lanes * sweep.unroll, sweep.masks_main_loop
        middle = sweep.stop - _left_for_last(out, sweep)
        totals = _accumulators(out, sweep, sweep.lanes)
        carries = {state: out.mutable("carry", state, sweep.lanes) for state in sweep.scanned}
        with out.when(out.compute("lt", sweep.start, middle)):
            unrolled = _accumulators(out, sweep, wide)
            self.loop(out, replace(sweep, stop=middle), unrolled, wide, is_masked, carries)
            out.assign(totals, self.halve(out, sweep.reductions, unrolled, sweep.lanes))
        if middle != sweep.stop:
            self.loop(out, replace(sweep, start=middle), totals, sweep.lanes, True, carries)
        for state, carry in carries.items():
            out.emit(Set(state, out.compute("lane", carry, 0, dtype=state.dtype, lanes=1)))
        results = self.halve(out, sweep.reductions, totals, 1)
        out.assign(sweep.results, results, is_first=True)

    def loop(
        self,
        out: Writer,
        sweep: Sweep,
        totals: list[Var],
        lanes: int,
        is_masked: bool,
        carries: dict[Var, Var],
    ) -> None:
        with out.loop(sweep.index.name, sweep.start, sweep.stop, lanes) as first:
            steps = out.compute("lanes", dtype=INT, lanes=lanes)
            mask = None
            if is_masked:
                mask = out.compute("below", sweep.stop - first, dtype=BOOL, lanes=lanes)
            given = dict(zip(sweep.results, totals, strict=True))
            given[sweep.index] = out.compute("add", first, steps)
            counter = sweep.index, first
            if carries:
                ScanWidener(out, lanes, given | carries, self.routines, counter).scan(sweep, mask)
            else:
                Widener(out, lanes, given, self.routines, counter).run(sweep.body, mask)

    def halve(
        self, out: Writer, reductions: Sequence[Reduction], totals: Sequence[Atom], lanes: int
    ) -> Sequence[Atom]:
        """Combines the low and the high halves of the accumulators, down to `lanes`."""
        lefts = [var for r in reductions for var in r.lefts]
        rights = [var for r in reductions for var in r.rights]
        combined = [value for r in reductions for value in r.combined]
        while totals and (half := lanes_of(totals[0]) // 2) >= lanes:
            lows = [out.compute("low", total, lanes=half) for total in totals]
            highs = [out.compute("high", total, lanes=half) for total in totals]
            given = dict(zip(lefts + rights, lows + highs, strict=True))
            widener = Widener(out, half, given, self.routines)
            widener.run([statement for r in reductions for statement in r.combine], None)
            totals = [out.mutable("total", widener.atom(value), half) for value in combined]
        return totals


def _left_for_last(out: Writer, sweep: Sweep) -> Size:
    """How many iterations the main loop leaves. One that is masked leaves half a round at most."""
    wide = sweep.lanes * sweep.unroll
    is_whole = all(factor % wide == 0 for factor in sweep.length.terms.values())
    rest = as_size(0) if is_whole else out.size("and", sweep.length, wide - 1)
    if not sweep.masks_main_loop:
        return rest
    is_little = out.compute("le", rest, wide // 2)
    return as_size(out.compute("pick", is_little, rest, 0) if sweep.unroll > 1 else 0)


def _is_short(loop: Sweep) -> bool:
    return loop.is_partial or loop.stop.value is not None


def _continue_sum(sweep: Sweep, outer: Reduction) -> bool:
    """A sum of short sums needs one accumulator: each inner sum starts from the total so far."""
    for loop in sweep.body:
        if not isinstance(loop, Sweep) or loop.lanes > 1 or not _is_short(loop):
            continue
        for inner in loop.reductions:
            if inner.results == outer.values and inner.is_sum and outer.is_sum:
                (part,) = inner.results
                uses = sum(reads(statement).count(part) for statement in walk([sweep]))
                if uses == 1:
                    inner.units = [*outer.results]
                    return True
    return False


def _accumulators(out: Writer, sweep: Sweep, lanes: int) -> list[Var]:
    return [out.mutable("total", unit, lanes) for r in sweep.reductions for unit in r.units]
