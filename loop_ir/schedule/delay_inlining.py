"""A lazy number inside a loop is computed at each place that may be the first to need it.

A delay is a subroutine, which the lanes of a vector cannot call apart. A branch they can take.

    delay d: x = a[i] / b[i]              done := False
    if c: force d; .. x ..                if c: if not done: x := a[i] / b[i]; done := True
                                                .. x ..
"""

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Const, Var
from ..analysis.queries import PLAIN, bodies, consists_of, defined_in, every, read_in, walk
from ..builder import Builder, declaration
from ..nodes import (
    Assign,
    Code,
    Delay,
    DoWhile,
    Force,
    Loop,
    Statement,
)
from ..rewriting import fresh, renamed, rewritten

_MOST_STATEMENTS = 400  # that the copies of one delay may add


def inline_delays(loop: Loop) -> Code:
    def visit(code: Code) -> None:
        for body in (body for statement in code for body in bodies(statement)):
            visit(body)
        for done in [s.done for s in code if isinstance(s, Delay)][::-1]:
            if _inline(code, next(s for s in code if isinstance(s, Delay) and s.done is done)):
                remarks.applied(loop.origin, "its lazy numbers are computed where they are needed")

    visit(loop.body)
    return [loop]


def _inline(code: Code, delay: Delay) -> bool:
    rest = code[code.index(delay) + 1 :]
    _drop_repeats(rest, delay.done, is_done=False)
    forces = [force for force in every(Force, rest) if force.done is delay.done]
    # Inside a further loop over data, a branch that sets the flag would make that loop sequential.
    is_in_loop, is_in_rounds = (
        any(force in forces for force in every(Force, every(kind, rest)))
        for kind in (Loop, DoWhile)
    )
    is_plain = consists_of(delay.body, *PLAIN, Force, *(Loop, DoWhile) * is_in_rounds)
    if not is_plain or is_in_loop or len(forces) * len(list(walk(delay.body))) > _MOST_STATEMENTS:
        code[code.index(delay) + 1 :] = rest
        return False
    given = sorted(defined_in(delay.body) & read_in(rest), key=lambda var: var.id)

    def copy(statement: Statement) -> Code | None:
        if statement not in forces:
            return None
        out, names = Builder(), fresh(defined_in(delay.body))
        with out.when(out.compute("not", delay.done)):
            out.emit(*renamed(delay.body, names), *(Assign(var, names[var]) for var in given))
            out.emit(Assign(delay.done, Const(True, BOOL)))
        return out.code

    declared = [*map(declaration, [delay.done, *given])]
    code[code.index(delay) :] = [*declared, *rewritten(rest, copy)]
    return True


def _drop_repeats(code: Code, done: Var, is_done: bool) -> None:
    """Of the places that force a delay, those that always come after another."""
    for statement in list(code):
        if isinstance(statement, Force) and statement.done is done:
            if is_done:
                code.remove(statement)
            is_done = True
        for body in [] if isinstance(statement, Delay) else bodies(statement):
            _drop_repeats(body, done, is_done)
