"""Questions about code: which statements it holds, and which variables they read and define."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

from ...lang.operands import Atom, Size, Var
from ...lang.poly import Poly
from ...lang.signature import Callee
from ..nodes import (
    NULL,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Atomic,
    Barrier,
    Call,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Exchange,
    Fail,
    For,
    Force,
    Histogram,
    If,
    Invoke,
    Launch,
    Load,
    Loop,
    Monoid,
    Parallel,
    Peers,
    Release,
    Result,
    Return,
    Runtime,
    Safepoint,
    Scan,
    Statement,
    Store,
)

S = TypeVar("S", bound=Statement)

# These check nothing and change nothing, so a pass may repeat them.
Simple: TypeAlias = Compute | Arithmetic | Load
PLAIN = Compute, Arithmetic, Load, Call, Assign, If, Fail  # what changes no memory, and has no loop

# Statements


# The passes spend a fifth of their time on these questions, and a table is quicker than `match`.
_BODIES: dict[type, Callable[[Any], list[Code]]] = {
    If: lambda s: [s.then, s.otherwise],
    Loop: lambda s: [s.body, *[reduction.monoid.combine for reduction in s.reductions]],
    Parallel: lambda s: [s.task],
    **dict.fromkeys([For, DoWhile, Delay, Launch], lambda s: [s.body]),
    **dict.fromkeys([Scan, Histogram], lambda s: [s.monoid.combine]),
}


def bodies(statement: Statement) -> list[Code]:
    find = _BODIES.get(type(statement))
    return find(statement) if find else []


def walk(code: Sequence[Statement]) -> Iterator[Statement]:
    """Each statement, before those inside it. It has a stack, since nested generators are slow."""
    stack = [iter(code)]
    while stack:
        for statement in stack[-1]:
            yield statement
            if type(statement) in _BODIES:
                stack += map(iter, _BODIES[type(statement)](statement)[::-1])
                break
        else:
            stack.pop()


def usual_bodies(statement: Statement) -> list[Code]:
    """Without an arm that is seldom taken."""
    is_lopsided = isinstance(statement, If) and statement.mostly_holds
    return bodies(statement)[:1] if is_lopsided else bodies(statement)


def walk_usual(code: Sequence[Statement]) -> Iterator[Statement]:
    for statement in code:
        yield statement
        for body in usual_bodies(statement) if type(statement) in _BODIES else ():
            yield from walk_usual(body)


def outer_blocks(code: Code) -> Iterator[Code]:
    """The code, and the blocks in it that are outside every loop."""
    for statement in code:
        for body in [] if isinstance(statement, Loop) else bodies(statement):
            yield from outer_blocks(body)
    yield code


def every(kind: type[S], code: Sequence[Statement]) -> list[S]:
    """The statements of one kind, at any depth."""
    return [statement for statement in walk(code) if isinstance(statement, kind)]


def contains(code: Sequence[Statement], *kinds: type) -> bool:
    return any(isinstance(statement, kinds) for statement in walk(code))


def consists_of(code: Sequence[Statement], *kinds: type) -> bool:
    return all(isinstance(statement, kinds) for statement in walk(code))


def not_simple(code: Sequence[Statement]) -> Code:
    """What a block does, apart from computing and loading."""
    return [statement for statement in code if not isinstance(statement, Simple)]


def is_check(statement: Statement) -> bool:
    match statement:
        case If(_, [*_, Fail()], []):
            return True
    return False


def has_loops(code: Sequence[Statement]) -> bool:
    return contains(code, Loop, DoWhile, Invoke)


def calls_c(code: Sequence[Statement]) -> bool:
    callees = (s.callee for s in walk(code) if isinstance(s, Call | Invoke))
    return any(c.calls_c if isinstance(c, Callee) else isinstance(c, str) for c in callees)


# Variables


def _sides(monoid: Monoid) -> list[Var]:
    return monoid.lefts + monoid.rights


def _operands_of_loop(loop: Loop) -> list[Atom | Size]:
    used = [(*r.values, *r.firsts, *r.factors, *r.monoid.combined) for r in loop.reductions]
    return [loop.start, loop.stop, *chain(*used)]


def _operands_of_histogram(s: Histogram) -> list[Atom | Size]:
    addresses = [part for place in s.places for part in (place.base, place.offset)]
    return [s.key, *s.values, *s.monoid.combined, *addresses]


_TARGETS: dict[type, Callable[[Any], list[Var]]] = {
    Loop: lambda s: [s.index, *[v for r in s.reductions for v in r.results + _sides(r.monoid)]],
    Scan: lambda s: [*s.state, *s.befores, *s.afters, *_sides(s.monoid)],
    Histogram: lambda s: _sides(s.monoid),
    Allocate: lambda s: [s.pointer, s.block],
    Result: lambda s: [s.pointer, s.memory],
    For: lambda s: [s.index],
    CompressStore: lambda s: [s.count],
    Delay: lambda s: [s.done],
    Parallel: lambda s: [s.first, s.last],
    Invoke: lambda s: s.targets,
    Runtime: lambda s: [s.target] if s.target else [],
    **dict.fromkeys([Store, Atomic, If, DoWhile, Force, Fail, Safepoint], lambda _: []),
    **dict.fromkeys([Launch, Barrier, Release, Return], lambda _: []),
}

_OPERANDS: dict[type, Callable[[Any], Sequence[Atom | Size | int | None]]] = {
    **dict.fromkeys([Compute, Call, Invoke], attrgetter("operands")),
    **dict.fromkeys([Arithmetic, Assign, Peers], lambda s: [s.value]),
    Load: attrgetter("address.base", "address.offset", "address.stride", "mask"),
    Store: attrgetter(
        "address.base", "address.offset", "address.stride", "value", "mask", "streams"
    ),
    AddressOf: attrgetter("address.base", "address.offset"),
    Atomic: attrgetter("address.base", "address.offset", "value"),
    Exchange: attrgetter("value", "lane"),
    CompressStore: attrgetter("base", "count", "value", "mask", "stop"),
    If: lambda s: [s.condition],
    For: attrgetter("start", "stop"),
    DoWhile: lambda s: [s.again],
    Loop: _operands_of_loop,
    Scan: lambda s: [*s.state, *s.values, *s.monoid.units, *s.monoid.combined],
    Histogram: _operands_of_histogram,
    Fail: lambda s: [*s.values, s.number],
    Return: attrgetter("values"),
    Force: lambda s: [s.done],
    Safepoint: lambda s: [s.work],
    Allocate: attrgetter("shape"),
    Release: lambda s: [s.block],
    Result: lambda s: [s.memory, *s.shape],
    Runtime: lambda s: s.operands + s.shown,
    Parallel: attrgetter("chunks", "nanoseconds"),
    Launch: lambda s: [*s.blocks, *s.threads, s.shared_bytes],
}
_ID = attrgetter("id")


def targets(statement: Statement) -> list[Var]:
    """Most kinds of statement set one, their `target`."""
    find = _TARGETS.get(type(statement))
    return find(statement) if find else [statement.target]  # type: ignore[union-attr, list-item]


def reads(statement: Statement) -> list[Var]:
    """The variables that a statement itself reads, apart from those of the statements inside it."""
    found: list[Var] = []
    if operands := _OPERANDS.get(type(statement)):
        for thing in operands(statement):
            if isinstance(thing, Var):
                if thing is not NULL:
                    found.append(thing)
            elif isinstance(thing, Poly):
                # A set's own order follows addresses in memory, and would differ from run to run.
                found += sorted(thing.atoms, key=_ID)
    return found


def defined_in(code: Sequence[Statement]) -> set[Var]:
    return set(chain.from_iterable(map(targets, walk(code))))


def changed_in(code: Sequence[Statement]) -> set[Var]:
    """With the variables of the delays that it forces, which are set from outside while it runs."""
    return defined_in(code).union(*((s.done, *s.gives) for s in every(Force, code)))


def read_in(code: Sequence[Statement]) -> set[Var]:
    return set(chain.from_iterable(map(reads, walk(code))))


def free_in(code: Sequence[Statement]) -> list[Var]:
    """The variables that code takes from outside, in the order in which it reads them."""
    own, read = defined_in(code), chain.from_iterable(map(reads, walk(code)))
    return [var for var in dict.fromkeys(read) if var not in own]


def carried(loop: Statement) -> list[Var]:
    """The variables from outside a loop that it changes."""
    own: set[Var] = set()
    changed: list[Var] = []
    for s in walk([loop]):
        is_update = isinstance(s, CompressStore) or (isinstance(s, Assign) and not s.is_first)
        updated = targets(s) if is_update else s.state if isinstance(s, Scan) else []
        changed += updated
        own.update(var for var in targets(s) if var not in updated)
    return [var for var in dict.fromkeys(changed) if var not in own]


def outer_delays(code: Sequence[Statement]) -> list[Var]:
    """The flags of the delays that the code forces, and does not hold."""
    own = {s.done for s in every(Delay, code)}
    forced = (s.done for s in every(Force, code) if s.done not in own)
    return list(dict.fromkeys(forced))


def needed_for(code: Sequence[Statement], wanted: Iterable[Var]) -> Code:
    """The statements of a block from which the `wanted` variables get their values."""
    wanted, found = set(wanted), []
    for statement in reversed(code):
        own = defined_in([statement]) if type(statement) in _BODIES else targets(statement)
        if not wanted.isdisjoint(own):
            found.append(statement)
            wanted |= read_in([statement])
    return found[::-1]


def scanned(loop: Loop) -> list[Var]:
    """The loop's state, if all of it is that of scans."""
    state = [var for s in loop.body if isinstance(s, Scan) for var in s.state]
    return state if state and {*carried(loop)} <= {*state} and not calls_c([loop]) else []


def exposed_in(code: Sequence[Statement]) -> set[Var]:
    """The pointers that anything but a load uses, and whose memory may therefore change."""
    others = (s for s in walk(code) if not isinstance(s, Load))
    return {var for s in others for var in reads(s) if not var.dtype}
