"""Leaves out the versions of loops that the first call's sizes do not take.

    if rows <= 2: (one nest)              if rows <= 2: fail OtherVersion
    else: (another)                       else: (another)

A call that meets such a failure has done no harm. It starts again, on code with every version. The
loops that stay are compiled as they would be there, so no result depends on which code ran.
A long function also leaves out the loops that only NaN or extreme numbers need.
"""

from collections.abc import Mapping, Sequence

from ...lang.operands import Var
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
from ..analysis.rehearsal import Rehearsal
from ..builder import declaration
from ..nodes import (
    NULL,
    Code,
    Delay,
    Fail,
    Force,
    Function,
    If,
    Invoke,
    Known,
    Loop,
)

_WORTH_A_SECOND_COMPILE = 60  # statements, before vectors and tiles make many of each
_MOST_EXAMPLES = 16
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


def examples_for(procedure: Function, callers: Sequence[Function]) -> list[dict[Var, Known]]:
    """The sizes that its callers give it, unless some of those are not known to them."""
    callee, found = procedure.procedure, list[Mapping[int, Known]]()
    for caller in callers:
        if any(call.callee is callee for call in every(Invoke, caller.body)):
            if caller.calls is None or callee is None:
                return []
            found += caller.calls.get(callee, ())
    distinct = [*dict.fromkeys(frozenset(operands.items()) for operands in found)]
    if len(distinct) > _MOST_EXAMPLES:  # each call of a chain may double them
        distinct = [frozenset.intersection(*distinct)]
    return [{procedure.parameters[k]: x for k, x in operands} for operands in distinct]


def _size(arms: Sequence[Code]) -> int:
    return sum(len(list(walk(arm))) for arm in arms)


def _untaken(function: Function) -> list[Code]:
    if not function.examples or calls_c(function.body):
        return []
    run = Rehearsal(function.examples[0])
    for example in function.examples:
        run.block(function.body, dict(example))
    function.calls = run.calls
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
