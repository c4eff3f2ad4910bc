"""Instruments a function for a report. What the probes see becomes extra scalar results."""

from collections.abc import Sequence

from ..lang.dtypes import INT
from ..lang.operands import Const, Var, as_size
from .analysis.queries import bodies, every, targets
from .builder import Builder
from .nodes import Address, Arithmetic, Assign, Code, Function, Loop, Runtime, Store
from .rewriting import replace_loops


def add_timers(function: Function, sources: Sequence[object], first_slot: int) -> Function:
    """A kernel's time leaves out that of the lazy ones which it is the first to need."""
    totals = {source: Var("nanoseconds", INT) for source in sources}
    spent = Var("spent", INT)  # by all of them so far

    def timed(loop: Loop) -> Code:
        # Iterations that run at once cannot share a timer, so they count for their first kernel.
        loops = [loop] if loop.is_sequential else every(Loop, [loop])
        identities = (x.source.identity for x in loops if x.source)
        if not (total := next((totals[x] for x in identities if x in totals), None)):
            replace_loops(loop.body, timed)
            return [loop]
        start, stop, before, more, all_ = (Var("clock", INT) for _ in range(5))
        clocked: Code = [Runtime(start, "clock", ()), loop, Runtime(stop, "clock", ())]
        return [
            Assign(before, spent, is_first=True),
            *clocked,
            Arithmetic(all_, as_size(before) + as_size(stop) - as_size(start)),
            Arithmetic(more, as_size(total) + as_size(all_) - as_size(spent)),
            Assign(total, more),
            Assign(spent, all_),
        ]

    replace_loops(function.body, timed)
    function.body.insert(0, Assign(spent, Const(0, INT), is_first=True))
    return with_results(function, list(totals.values()), first_slot)


def add_gauges(function: Function, watched: Sequence[Var], first_slot: int) -> Function:
    """Records the largest value of each variable. The function must stay scalar, on one thread."""
    gauges = {var: Var("largest", INT) for var in watched}

    def watch(code: Code) -> None:
        out = Builder()
        for statement in code:
            for body in bodies(statement):
                watch(body)
            out.emit(statement)
            for var in gauges.keys() & set(targets(statement)):
                if isinstance(statement, Loop) and var is statement.index:
                    out.emit(
                        Assign(gauges[var], out.compute("max", gauges[var], statement.stop - 1))
                    )
                else:
                    out.emit(Assign(gauges[var], out.compute("max", gauges[var], var)))
        code[:] = out.code

    watch(function.body)
    return with_results(function, list(gauges.values()), first_slot)


def with_results(function: Function, results: Sequence[Var], first_slot: int) -> Function:
    function.body[:0] = [Assign(result, Const(0, INT), is_first=True) for result in results]
    for slot, result in enumerate(results, first_slot):
        function.body.append(Store(Address(function.results, as_size(slot)), result))
    return function
