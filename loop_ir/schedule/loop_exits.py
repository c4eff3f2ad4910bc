"""The last round of a scalar `DoWhile` need not keep its state: an earlier copy is put back.

Keeping it would be a choice in every round, so that the next could not start before this one's
test.

    repeat                                  repeat
        c = a[i] < x                            old := i;  c = a[i] < x
        i := if c then i + 1 else i             i := i + 1
    while c                                 while c;  i := old
"""

from collections import Counter

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Atom, Const, Var
from ..analysis.queries import bodies, defined_in, reads, walk
from ..builder import Builder
from ..nodes import Assign, Code, Compute, DoWhile, Function, If
from ..rewriting import splice


def free_exits(function: Function) -> Function:
    """It comes after the vectors are made, whose lanes do need to keep their state."""
    uses = Counter(var for statement in walk(function.body) for var in reads(statement))

    def visit(code: Code) -> None:
        for statement in list(code):
            for body in bodies(statement):
                visit(body)
            if isinstance(statement, DoWhile) and statement.source:
                splice(code, [statement], _freed(statement, uses))

    visit(function.body)
    return function


def _freed(loop: DoWhile, uses: Counter[Var]) -> Code:
    freed: dict[Var, None] = {}

    out = Builder()

    def anything(like: Var) -> Var:
        return out.compute("anything", dtype=like.dtype, lanes=1)

    def visit(code: Code, tests: set[Atom], nexts: dict[Atom, Var], is_last: bool) -> None:
        """The loop ends if any of `tests` is false. Each of `nexts` only becomes some state."""
        tests, nexts = set(tests), dict(nexts)
        assigned = [s for s in code if isinstance(s, Assign) and s.target in tests]
        is_last |= any(s.value == Const(False, BOOL) for s in assigned if not s.is_first)
        for s in reversed(code):
            if isinstance(s, Assign) and s.target in tests and isinstance(s.value, Var):
                tests.add(s.value)
            if (
                isinstance(s, Assign)
                and s.target in nexts
                and isinstance(s.value, Var)
                and uses[s.value] == 1
            ):
                nexts[s.value] = nexts[s.target]
        for k, s in enumerate(code):
            match s:
                case Compute(target, "select", (test, new, _)) if test in tests and target in nexts:
                    code[k], freed[nexts[target]] = Assign(target, new, is_first=True), None
                case Assign(target, _, False) if is_last and target in nexts:
                    code[k], freed[nexts[target]] = Assign(target, anything(target)), None
                case If(test, then, otherwise):
                    own = tests & defined_in([s])
                    visit(then, own, nexts, is_last)
                    visit(otherwise, own, nexts, is_last or test in tests)

    state = (s.target for s in loop.body if isinstance(s, Assign) and not s.is_first)
    visit(loop.body, {loop.again}, {var: var for var in state if var.dtype}, is_last=False)
    olds = [Var("old", var.dtype) for var in freed]
    out.assign(olds, [*freed], is_first=True)
    loop.body[:0] = map(Assign, olds, freed)
    if freed:
        remarks.applied(loop.source, "each round can start before the last one's test is known")
    return [*out.code, loop, *map(Assign, freed, olds)]
