"""For a profile: the code keeps the number of the loop that it is in where a sampler can see it.

    for i: .. for j: ..    =>    mark 2; for i: .. mark 3; for j: ..; mark 2; ..; mark 1

It runs when the loops have their final shape, and stays out of vector loops, so the code that is
measured is the code that runs. Only the calling thread is followed. It takes its share of every
parallel loop, so its time is the call's.
"""

from collections.abc import Callable, Hashable, Sequence

from ..lang.dtypes import INT
from ..lang.operands import Atom, Const, Var
from ..lang.origin import Origin
from .analysis.queries import bodies, every, walk
from .nodes import Code, DoWhile, Function, Invoke, Local, Loop, Parallel, Runtime, Statement

IDLE, OUTSIDE_LOOPS = 0, 1
_LOOP, _CALL = Const(0, INT), Const(1, INT)  # the two words of a slot


class Marks:
    """`operations` has those of each mark. Loops whose operations have one `key` share a mark."""

    def __init__(self, key: Callable[[Origin], Hashable]) -> None:
        self.operations: list[Sequence[Origin]] = [(), ()]
        self._key, self._marks = key, dict[Hashable, Const]()

    def of(self, origins: Sequence[Origin]) -> Const:
        key = tuple(map(self._key, origins))
        if key not in self._marks:
            self._marks[key] = Const(len(self.operations), INT)
            self.operations.append(origins)
        return self._marks[key]


def add_marks(function: Function, marks: Marks | None) -> Function:
    if not marks:
        return function

    def origins(statement: Statement) -> Sequence[Origin]:
        """A library's procedure has the place of its first use, so it keeps its caller's mark."""
        found: Sequence[Origin] = ()
        match statement:
            case Loop(lanes=lanes):  # in vectors it has no marks, and its inner loops dominate
                loops = every(Loop, [statement])[::-1] if lanes > 1 else [statement]
                found = [origin for x in loops if x.source for origin in x.source.origins]
            case DoWhile(source=Origin() as origin) | Invoke(origin=Origin() as origin):
                found = [origin]
            case Parallel(task=task):  # the wait for other threads belongs to its work
                found = next(filter(None, map(origins, walk(task))), ())
        return [x for x in found if not function.procedure or x.span != function.procedure.span]

    def marked(code: Code, slot: Var, around: Atom) -> Code:
        def between(word: Atom, mark: Atom, inner: Code, after: Atom) -> Code:
            start, end = (Runtime(None, "mark", (slot, word, x)) for x in (mark, after))
            return inner if mark is after else [start, *inner, end]

        result: Code = []
        for statement in code:
            own = marks.of(found) if (found := origins(statement)) else around
            if isinstance(statement, Parallel):
                statement.task = with_slot(statement.task)
            elif not (isinstance(statement, Loop) and statement.lanes > 1):
                for body in [statement.body] if isinstance(statement, Loop) else bodies(statement):
                    body[:] = marked(body, slot, own)
            new = between(_LOOP, own, [statement], around)
            is_call = isinstance(statement, Invoke) and found and not function.procedure
            result += between(_CALL, own, new, Const(IDLE, INT)) if is_call else new
        return result

    def with_slot(code: Code) -> Code:
        spare, slot, around = Var("spare", None), Var("slot", None), Var("mark", INT)
        new = marked(code, slot, around)
        if not any(slot in call.operands for call in every(Runtime, new)):
            return new
        start = Runtime(slot, "slot", (spare,)), Runtime(around, "marked", (slot,))
        return [Local(spare, INT, 2), *start, *new]

    if function.procedure:
        function.body = with_slot(function.body)
        return function
    slot, outside = Var("slot", None), Const(OUTSIDE_LOOPS, INT)
    function.body = [
        Runtime(slot, "own_slot", ()),
        Runtime(None, "mark", (slot, _LOOP, outside)),
        *marked(function.body, slot, outside),
        Runtime(None, "mark", (slot, _LOOP, Const(IDLE, INT))),
    ]
    return function
