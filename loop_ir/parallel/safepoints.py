"""Makes every loop that may run long count its work, so that it can be stopped.

It is the last pass, so it holds for whatever loops the others have made: between two `Safepoint`s a
thread runs a bounded number of statements. That is what Ctrl-C, a failure on another thread and
the release of the GIL rest on. A loop that is provably short, such as a vector tail or a block of
a summation tree, stays as it is, and the loop around it counts its work. An innermost
loop runs in stretches, with the safepoint between them.

    for i < n:                          for i < n:
      for k < min 8 m: s                  for k < min 8 m: s
                                          safepoint 9
"""

from collections.abc import Iterable
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ...lang.signature import CFunction
from ..analysis.queries import bodies, contains, walk
from ..builder import Builder
from ..nodes import (
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    Delay,
    DoWhile,
    For,
    Function,
    If,
    Invoke,
    Parallel,
    Routine,
    Runtime,
    Safepoint,
    Statement,
)

_SHORT = 1 << 17  # statements
_FOREIGN_CALL = 1 << 10  # C code may be slow, and says nothing of it
_HEAVY_ROUND = 1 << 8  # statements, beside which a count costs less than starting a stretch
_PROOF_STEPS = 12


def add_safepoints(function: Function) -> Function:
    uncounted = _Safepoints(function).work(function.body)
    if function.procedure and uncounted > _FOREIGN_CALL:
        function.body.insert(0, Safepoint(as_size(uncounted)))
    return function


def _is_tight(loop: For) -> bool:
    """A call inside a loop with no long loop in it would cost it its registers."""
    return not contains(loop.body, Safepoint, Delay, Runtime, Parallel, Invoke)


def _in_stretches(loop: For, each: int) -> None:
    out, first, length = Builder(), Var("stretch", INT), max(1, _SHORT // each) * loop.step
    stop = out.size("min", as_size(first) + length, loop.stop)
    out.emit(replace(loop, start=as_size(first), stop=stop))
    out.emit(Safepoint((stop - as_size(first)) * -(-each // loop.step)))
    loop.index, loop.step, loop.body = first, length, out.code


class _Safepoints:
    def __init__(self, function: Function) -> None:
        self.definitions = {
            s.target: s for s in walk(function.body) if isinstance(s, Arithmetic | Compute)
        }
        self.ceilings: dict[Var, Size] = {}  # what the enclosing branches and loops guarantee
        self.floors: dict[Var, Size] = {}
        self.changing = {s.target for s in walk(function.body) if isinstance(s, Assign)}

    def work(self, code: Code) -> int:
        """Adds the safepoints, and gives the most statements that they leave uncounted."""
        return sum(map(self._statement, code))

    def _statement(self, statement: Statement) -> int:
        match statement:
            case For(body=body) | DoWhile(body=body):
                each, trips = 1 + self._round(statement), self._trips(statement)
                if trips is not None and trips * each <= _SHORT:
                    return trips * each
                if isinstance(statement, For) and each < _HEAVY_ROUND and _is_tight(statement):
                    _in_stretches(statement, each)
                else:  # at the top of a `DoWhile`, it is not in the way of the jumps that leave
                    body.insert(len(body) * isinstance(statement, For), Safepoint(as_size(each)))
                return 1
            case If(Var() as condition, then, otherwise):
                arms = (then, True), (otherwise, False)
                return 1 + sum(self._under(self._tested(condition, k), arm) for arm, k in arms)
            case Call(_, Routine(body=body)):
                return len(body)
            case Invoke(callee=callee) if not isinstance(callee, CFunction):
                return 0  # a call of a procedure is a safepoint itself
            case Call() | Invoke():
                return _FOREIGN_CALL
        return 1 + sum(map(self.work, bodies(statement)))

    def _under(self, ceilings: dict[Var, Size], code: Code) -> int:
        outer, self.ceilings = self.ceilings, self.ceilings | ceilings
        work, self.ceilings = self.work(code), outer
        return work

    def _round(self, loop: For | DoWhile) -> int:
        if isinstance(loop, DoWhile) or self.changing & (loop.start.atoms | loop.stop.atoms):
            return self.work(loop.body)
        self.floors[loop.index] = loop.start
        work = self._under({loop.index: loop.stop - 1}, loop.body)
        self.floors.pop(loop.index, None)
        return work

    def _tested(self, condition: Var, holds: bool) -> dict[Var, Size]:
        match self.definitions.get(condition), holds:
            case Compute(_, "le", (Var() as var, Const(int(most)))), True:
                return self._at_most(var, most)
            case Compute(_, "le", (Const(int(least)), Var() as var)), False:
                return self._at_most(var, least - 1)
        return {}

    def _at_most(self, var: Var, most: int) -> dict[Var, Size]:
        if var.dtype is not INT or var in self.changing:
            return {}
        found = {var: as_size(most)}
        if isinstance(made := self.definitions.get(var), Compute) and made.operation == "max":
            for operand in made.operands:
                found |= self._at_most(operand, most) if isinstance(operand, Var) else {}
        return found

    def _trips(self, loop: For | DoWhile) -> int | None:
        if isinstance(loop, DoWhile) or (length := self._most(loop.stop - loop.start)) is None:
            return None
        return max(0, -(-length // loop.step))

    def _most(self, size: Size, steps: int = _PROOF_STEPS) -> int | None:
        """A constant that `size` cannot exceed. Each step replaces its newest variable."""
        if size.value is not None or not steps:
            return size.value
        var = max(size.atoms, key=lambda var: var.id)
        line = size.linear_in(var)
        if line is None or line[0].value is None:
            return None
        slope, rest = line[0].value, line[1]

        def most_with(values: Iterable[Size]) -> list[int | None]:
            return [self._most(rest + x * slope, steps - 1) for x in values]

        known = self.ceilings if slope > 0 else self.floors
        bounds = most_with([known[var]] if var in known else self._limits(var, slope > 0))
        match self.definitions.get(var):
            case Compute(_, "max", (value, Const(0))) if slope > 0 and not bounds:
                either = most_with([as_size(value), as_size(0)])
                return None if None in either else max(x or 0 for x in either)
        return min((bound for bound in bounds if bound is not None), default=None)

    def _limits(self, var: Var, is_upper: bool) -> list[Size]:
        match self.definitions.get(var), is_upper:
            case Arithmetic(_, value), _:
                return [value]
            case (Compute(_, "min", operands), True) | (Compute(_, "max", operands), False):
                return [*map(as_size, operands)]
            case Compute(_, "and", (_, mask)), _ if (as_size(mask).value or 0) > 0:
                return [as_size(mask if is_upper else 0)]
        return []
