"""Leaves out the versions of loops that the first call's sizes do not take.

    if rows <= 2: (one nest)              if rows <= 2: fail OtherVersion
    else: (another)                       else: (another)

A call that meets such a failure has done no harm. It starts again, on code with every version. The
loops that stay are compiled as they would be there, so no result depends on which code ran.
A long function also leaves out the loops that only NaN or extreme numbers need.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from ...lang.dtypes import INT
from ...lang.numbers import Number
from ...lang.operands import Atom, Const, Size, Var
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES
from ...lang.signature import OTHER_VERSION
from ..analysis.queries import (
    bodies,
    calls_c,
    carried,
    contains,
    defined_in,
    every,
    has_loops,
    read_in,
    reads,
    walk,
)
from ..builder import declaration
from ..nodes import (
    NULL,
    Arithmetic,
    Assign,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Fail,
    Force,
    Function,
    If,
    Invoke,
    Load,
    Loop,
    Scan,
    Statement,
)

Values = dict[Var, Number]
_WORTH_A_SECOND_COMPILE = 60  # statements, before vectors and tiles make many of each
_WORTH_IT_LATE, _SHARE = 200, 8  # statements, and at least one in so many


def select_versions(function: Function) -> Function:
    unused = [arm for arm in _untaken(function) if _has_nest(arm)]
    is_much = _size(unused) >= _WORTH_A_SECOND_COMPILE
    if is_much or function.procedure or any(contains(arm, Invoke) for arm in unused):
        _leave_out(unused, function)
    return function


def select_late_versions(function: Function) -> Function:
    """Those that tiles and threads have added since, and the loops that only rare numbers need."""
    if not function.examples or calls_c(function.body):
        return function
    rare = (s.otherwise for s in every(If, function.body) if s.mostly_holds)
    arms = [arm for arm in [*_untaken(function), *rare] if has_loops(arm)]
    inner = {id(body) for arm in arms for s in walk(arm) for body in bodies(s)}
    unused = [*{id(arm): arm for arm in arms if id(arm) not in inner}.values()]
    if _size(unused) >= max(_WORTH_IT_LATE, _size([function.body]) // _SHARE):
        _leave_out(unused, function)
    return function


def _size(arms: Sequence[Code]) -> int:
    return sum(len(list(walk(arm))) for arm in arms)


def _untaken(function: Function) -> list[Code]:
    if not function.examples or calls_c(function.body):
        return []
    run = _Rehearsal(function.examples[0])
    for example in function.examples:
        run.block(function.body, dict(example))
    for kernel in function.kernels:
        calls = run.calls[kernel.procedure]
        kernel.examples = [
            {p: x[k] for k, p in enumerate(kernel.parameters) if k in x} for x in calls
        ]
    sure = ((branch, taken) for branch, taken in run.taken.items() if len(taken) == 1)
    return [branch.otherwise if True in taken else branch.then for branch, taken in sure]


def _leave_out(arms: Sequence[Code], function: Function) -> None:
    arms = [arm for arm in arms if not _lends_delays(arm, function.body)]
    if not arms:
        return
    gone = {s for arm in arms for s in walk(arm)}
    wanted = {var for s in walk(function.body) if s not in gone for var in reads(s)}
    for arm in arms:
        arm[:] = [*_blanks(arm, wanted), Fail(OTHER_VERSION, ())]
    _empty_unforced_delays(function.body)
    called = {call.callee for call in every(Invoke, function.body)}
    function.kernels = [kernel for kernel in function.kernels if kernel.procedure in called]


def _empty_unforced_delays(code: Code) -> None:
    """A delay comes after those that it forces."""
    for delay in reversed([s for s in every(Delay, code) if contains(s.body, Invoke)]):
        if all(force.done is not delay.done for force in every(Force, code)):
            delay.body[:] = _blanks(delay.body, read_in(code))


def _has_nest(code: Code) -> bool:
    return contains(code, Invoke) or any(has_loops(loop.body) for loop in every(Loop, code))


def _lends_delays(arm: Code, body: Code) -> bool:
    """Whether code outside the arm forces one of its delays."""
    own, inside = {s.done for s in every(Delay, arm)}, set(every(Force, arm))
    return bool(own) and any(s.done in own and s not in inside for s in every(Force, body))


def _blanks(arm: Code, wanted: set[Var]) -> Code:
    """For the variables that the arm would have set, and that other code reads."""
    own = sorted((defined_in(arm) & wanted).difference(carried(If(NULL, arm))), key=lambda v: v.id)
    return [*map(declaration, own)]


class _Rehearsal:
    """Follows the sizes through the code outside the kernels, and notes the arms that they take."""

    def __init__(self, sizes: Container[Var]) -> None:
        self.sizes = sizes  # which keep their values when they are loaded
        self.taken: dict[If, set[bool]] = defaultdict(set)
        self.calls: dict[object, list[dict[int, Number]]] = defaultdict(list)

    def block(self, code: Sequence[Statement], values: Values) -> None:
        for statement in code:
            self._statement(statement, values)

    def _statement(self, s: Statement, values: Values) -> None:
        if isinstance(s, Arithmetic | Assign | Compute):
            found = _computed(s, values) if isinstance(s, Compute) else _value(s.value, values)
            values.pop(s.target, None)
            values |= {} if found is None else {s.target: found}
            return
        if isinstance(s, Load) and s.target in self.sizes:
            return
        if isinstance(s, If) and (holds := _value(s.condition, values)) is not None:
            self.taken[s].add(bool(holds))
            self.block(s.then if holds else s.otherwise, values)
            return
        if isinstance(s, Delay):  # it gives the same values, wherever it is forced
            self.block(s.body, values)
            return
        if isinstance(s, Invoke):
            given = enumerate(_value(x, values) for x in s.operands)
            self.calls[s.callee].append({k: x for k, x in given if x is not None})
        for var in defined_in([s]):
            values.pop(var, None)
        if isinstance(s, If):
            self.taken[s] |= {True, False}
            self.block(s.then, dict(values))
            self.block(s.otherwise, dict(values))
        elif isinstance(s, DoWhile):
            self.block(s.body, dict(values))
        elif isinstance(s, Loop) and _has_steps(s):
            for index in _unlike_steps(s, values):
                self.block(s.body, values | index)


def _has_steps(loop: Loop) -> bool:
    return (loop.is_sequential or loop.is_coarse) and not contains(loop.body, Scan, CompressStore)


def _unlike_steps(loop: Loop, values: Values) -> list[Values]:
    """A pass's blocks are all alike but the last. A user's steps may differ in any way."""
    stop = _value(loop.stop, values)
    if (loop.source and loop.typical_trips > 1) or loop.start.terms or stop is None:
        return [{}]
    return [{loop.index: k} for k in {0, int(stop) - 1} if stop > 0]


def _value(operand: Atom | Size, values: Mapping[Var, Number]) -> Number | None:
    if not isinstance(operand, Poly):
        return operand.value if isinstance(operand, Const) else values.get(operand)
    if not operand.atoms <= values.keys():
        return None
    return INT.wrap(operand.substitute(lambda var: Poly[Var].constant(int(values[var]))).value or 0)


def _computed(s: Compute, values: Mapping[Var, Number]) -> Number | None:
    known = [x for operand in s.operands if (x := _value(operand, values)) is not None]
    source, result = s.operands[0].dtype if s.operands else None, s.target.dtype
    if len(known) < len(s.operands) or not (source and result):
        return None
    if s.operation == "select":
        return known[1] if known[0] else known[2]
    return (
        PRIMITIVES[s.operation].evaluate(known, source, result)
        if s.operation in PRIMITIVES
        else None
    )
