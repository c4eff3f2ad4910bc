"""Shortens the rounds of a `DoWhile` whose lanes go round together.

- State that nothing reads after the loop runs on in the lanes that have finished, with no blend to
  wait for. A flag remembers which lanes those are.
- So does other state if the test is slow. A copy beside it keeps the last values of those lanes.
- A counter has one value in all the lanes that go on, so they read it from a scalar.
- What every step would load again is loaded once, by the lanes that take a step.
"""

from collections import Counter
from dataclasses import replace
from itertools import takewhile

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Var, as_size
from ...lang.primitives import PRIMITIVES
from ..analysis.queries import (
    bodies,
    consists_of,
    contains,
    defined_in,
    every,
    needed_for,
    read_in,
    reads,
    walk,
)
from ..builder import Builder
from ..nodes import (
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    DoWhile,
    Force,
    Function,
    If,
    Load,
    Loop,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed, splice

_QUICK_TEST = 12  # cycles


def eliminate_masks(function: Function) -> Function:
    def visit(code: Code, vector: Loop | None) -> None:
        for statement in code:
            for body in bodies(statement):
                is_vector = isinstance(statement, Loop) and statement.lanes > 1
                visit(body, statement if isinstance(statement, Loop) and is_vector else vector)
        for loop in [s for s in code if isinstance(s, DoWhile) and vector]:
            uses = Counter(var for s in walk(function.body) for var in reads(s))
            splice(code, [loop], tightened := _tighten(loop, uses, code[: code.index(loop)]))
            if vector and len(tightened) > 1:
                remarks.applied(vector.origin, "lanes that have left its inner loop need no mask")

    visit(function.body, None)
    return function


def _tighten(loop: DoWhile, uses: Counter[Var], before: Code) -> Code:
    body, changing = loop.body, defined_in(loop.body)
    test = next((s.value for s in body if isinstance(s, Assign) and s.target is loop.again), None)
    maker = next((s for s in body[::-1] if test in defined_in([s])), None)
    steps = [s for s in body if isinstance(s, If) and s.condition is test]
    # Outside the steps, a lane that has finished computes on whatever its state has become.
    outside = [s for s in body if s not in steps] + [s for step in steps for s in step.otherwise]
    is_plain = consists_of(outside, Compute, Arithmetic, Load, Assign, If)
    is_harmless = is_plain and changing.isdisjoint(read_in(every(Load, outside)))
    if not (isinstance(maker, Compute | If) and isinstance(test, Var) and is_harmless):
        return [loop]
    if isinstance(maker, If) and defined_in([maker]) & read_in(
        [s for s in body if s is not maker]
    ) != {test}:
        return [loop]
    out = Builder()
    if steps and (loads := _take_loads(steps[0].then, loop)):
        head = needed_for(body[: body.index(maker) + 1], [test])
        names = fresh(defined_in(head))
        out.emit(*renamed(head, names), If(names[test], loads))
    inside = Counter(var for statement in walk(body) for var in reads(statement))
    state = [s for s in body if isinstance(s, Assign) and not s.is_first]
    dead = [s for s in state if inside[s.target] >= uses[s.target]]
    for update in dead:
        _drop_blend(update, test, body, steps)
    after: Code = []
    if _is_slow(needed_for(body[: body.index(maker) + 1], [test])):
        for update in (s for s in state if s not in dead and (s.target.dtype or INT).is_float):
            kept = out.mutable("kept", update.target)
            _drop_blend(update, test, body, steps)
            chosen = Compute(Var("t", kept.dtype), "select", (test, update.value, kept))
            splice(body, [update], [chosen, Assign(kept, chosen.target), update])
            after.append(Assign(update.target, kept))
    counters = {s: step for s in state if s not in dead and (step := _count(s, test, body))}
    if dead or after or counters:
        going = out.mutable("going", Const(True, BOOL))
        splice(body, [maker], [*_while_going(maker, test, going), Assign(going, test)])
    _count_in_scalars(out, body, counters, before)
    return [*out.code, loop, *after]


def _while_going(maker: Compute | If, test: Var, going: Var) -> Code:
    """The test, which fails in a lane that has finished. Such a lane takes no rare arm either."""
    if isinstance(maker, If):
        return [If(going, [maker], [Assign(test, Const(False, BOOL))])]
    holds = Var("t", BOOL)
    return [replace(maker, target=holds), Compute(test, "and", (going, holds))]


def _count(update: Assign, test: Var, body: Code) -> tuple[Compute, Var] | None:
    """If every step adds one number to this state: the blend, and the sum."""
    made: dict[Atom, Statement] = {s.target: s for s in body if isinstance(s, Compute | Arithmetic)}
    match made.get(update.value):
        case Compute(_, "select", (condition, Var() as new, old)) as blend:
            step = made.get(new)
            is_regular = isinstance(step, Arithmetic) and (step.value - as_size(old)).value
            if condition is test and old is update.target and is_regular:
                return blend, new
    return None


def _count_in_scalars(
    out: Builder, body: Code, counters: dict[Assign, tuple[Compute, Var]], before: Code
) -> None:
    """Each counter's own blend and update stay, and keep the value with which a lane finished."""
    running: dict[Var, Var] = {}
    steps: Code = []
    for update, (_, following) in counters.items():
        match [s for s in before if update.target in defined_in([s])]:
            case [Assign(counter, Const() as first)]:
                running[counter] = out.mutable("round", first)
                steps.append(Assign(running[counter], following))
    kept = {*counters, *(blend for blend, _ in counters.values())}
    if running:
        body[:] = [*(s if s in kept else renamed(s, running) for s in body), *steps]


def _is_slow(test: Code) -> bool:
    cycles = (
        PRIMITIVES[s.operation].cycles for s in every(Compute, test) if s.operation in PRIMITIVES
    )
    return sum(cycles) > _QUICK_TEST or contains(test, Call)


def _take_loads(step: Code, loop: DoWhile) -> Code:
    """Removes the loads that no round changes, and that no check comes before."""
    changing = defined_in(loop.body)
    if contains(loop.body, Store, Force):
        return []
    plain = takewhile(lambda s: isinstance(s, Compute | Arithmetic | Load | Call), step)
    loads: Code = [s for s in plain if isinstance(s, Load) and changing.isdisjoint(reads(s))]
    step[:] = [statement for statement in step if statement not in loads]
    return loads


def _drop_blend(update: Assign, test: Var, body: Code, steps: list[If]) -> None:
    """`state := if test then new else state` becomes `state := new`."""
    for k, statement in enumerate(body):
        match statement:
            case Compute(target, "select", (condition, new, old)) if (
                target is update.value and condition is test and old is update.target
            ):
                body[k] = Assign(target, new, is_first=True)
    for step in steps:
        match [s for s in every(Assign, [step]) if s.target is update.value]:
            case [Assign(joined) as taken, Assign(_, old) as kept] if (
                old is update.target and taken in step.then and kept in step.otherwise
            ):
                taken.is_first = True
                step.otherwise.remove(kept)
                body[:] = [s for s in body if not (isinstance(s, Assign) and s.target is joined)]
