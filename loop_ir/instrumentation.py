"""Instruments a function for a report. What the probes see becomes extra scalar results."""

from collections.abc import Sequence

from ..lang.dtypes import INT
from ..lang.operands import Const, Var, as_size
from .analysis.queries import bodies, targets
from .builder import Writer
from .nodes import Address, Arithmetic, Code, Function, Runtime, Set, Store, Sweep
from .rewriting import replace_sweeps


def add_timers(function: Function, sources: Sequence[object], first_slot: int) -> Function:
    totals = {source: Var("nanoseconds", INT) for source in sources}

    def timed(sweep: Sweep) -> Code:
        if sweep.source not in totals:
            replace_sweeps(sweep.body, timed)
            return [sweep]
        total, (start, stop, more) = totals[sweep.source], (Var("clock", INT) for _ in range(3))
        elapsed = Arithmetic(more, as_size(total) + as_size(stop) - as_size(start))
        clocked: Code = [Runtime(start, "clock", ()), sweep, Runtime(stop, "clock", ())]
        return [*clocked, elapsed, Set(total, more)]

    replace_sweeps(function.body, timed)
    return _with_results(function, list(totals.values()), first_slot)


def add_gauges(function: Function, watched: Sequence[Var], first_slot: int) -> Function:
    """Records the largest value of each variable. The function must stay scalar, on one thread."""
    gauges = {var: Var("largest", INT) for var in watched}

    def watch(code: Code) -> None:
        out = Writer()
        for statement in code:
            for body in bodies(statement):
                watch(body)
            out.emit(statement)
            for var in gauges.keys() & set(targets(statement)):
                if isinstance(statement, Sweep) and var is statement.index:
                    out.emit(Set(gauges[var], out.compute("max", gauges[var], statement.stop - 1)))
                else:
                    out.emit(Set(gauges[var], out.compute("max", gauges[var], var)))
        code[:] = out.code

    watch(function.body)
    return _with_results(function, list(gauges.values()), first_slot)


def _with_results(function: Function, results: Sequence[Var], first_slot: int) -> Function:
    function.body[:0] = [Set(result, Const(0, INT), is_first=True) for result in results]
    for slot, result in enumerate(results, first_slot):
        function.body.append(Store(Address(function.results, as_size(slot)), result))
    return function
