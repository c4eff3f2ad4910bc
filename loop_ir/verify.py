"""Loop IR's invariants: definitions precede uses, lanes agree, and threads share no variable."""

from collections.abc import Sequence

from ..lang.diagnostics import CompilerBug
from ..lang.operands import Var
from .analysis.queries import bodies, contains, defined_in, every, reads, targets, walk
from .nodes import (
    ACROSS_LANES,
    Arithmetic,
    Assign,
    Call,
    Compute,
    DoWhile,
    For,
    Function,
    Histogram,
    If,
    Launch,
    Load,
    Loop,
    Parallel,
    Runtime,
    Scan,
    Statement,
    Store,
    lanes_of,
)


def verify(function: Function) -> None:
    _code(function.body, {function.arguments, function.results, *function.parameters})


def _code(code: Sequence[Statement], defined: set[Var]) -> None:
    for statement in code:
        if isinstance(statement, Parallel):
            _task(statement, defined)
        if isinstance(statement, Launch):
            _kernel(statement, defined)
        reads_last = isinstance(statement, DoWhile | Loop | Scan | Histogram)
        if not reads_last:
            _read(statement, defined)
        defined.update(targets(statement))
        for body in bodies(statement):
            _code(body, defined)
        if reads_last:
            _read(statement, defined)


def _read(statement: Statement, defined: set[Var]) -> None:
    for var in reads(statement):
        if var not in defined:
            raise CompilerBug(f"`{var.name}` is read before it is defined")
        if lanes_of(var) not in (1, _lanes(statement) or lanes_of(var)):
            kind = type(statement).__name__
            raise CompilerBug(f"`{var.name}` has the wrong number of lanes for a {kind}")


def _lanes(statement: Statement) -> int | None:
    match statement:
        case Compute(_, operation) if operation in (*ACROSS_LANES, "shuffle", "realign"):
            return None
        case Compute(target) | Arithmetic(target) | Assign(target) | Call(target) | Load(target):
            return lanes_of(target)
        case Store(lanes=lanes):
            return lanes
    return 1 if isinstance(statement, If | For | DoWhile) else None


def _task(parallel: Parallel, outside: set[Var]) -> None:
    sets = every(Assign, parallel.task)
    results = [var for loop in every(Loop, parallel.task) for var in loop.results]
    shared = outside.difference(results, (s.target for s in sets if s.is_first))
    if any(s.target in shared for s in sets):
        raise CompilerBug("a task sets a variable that other threads share")
    if contains(parallel.task, Parallel):
        raise CompilerBug("a task starts tasks")


def _kernel(launch: Launch, outside: set[Var]) -> None:
    if not outside.isdisjoint(defined_in(launch.body)):
        raise CompilerBug("a kernel sets a variable of the host's")
    for s in walk(launch.body):
        if isinstance(s, Launch | Parallel) or (isinstance(s, Runtime) and s.service != "copy"):
            raise CompilerBug("a kernel does what only the host can")
