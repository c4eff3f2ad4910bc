"""Questions about code: which statements it holds, and which variables they read and define."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeAlias, TypeVar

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
    Fail,
    For,
    Force,
    Histogram,
    If,
    Invoke,
    Launch,
    Load,
    Loop,
    Parallel,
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

# Statements


_ID = attrgetter("id")
_SETS_ONE = Compute, Arithmetic, Assign, Load
_COMPOUND = frozenset([If, Loop, Scan, Histogram, For, DoWhile, Delay, Launch, Parallel])


def bodies(statement: Statement) -> list[Code]:
    if type(statement) not in _COMPOUND:  # the usual case, ahead of the slower `match`
        return []
    match statement:
        case If(_, then, otherwise):
            return [then, otherwise]
        case For(body=body) | DoWhile(body=body) | Delay(body=body) | Launch(body=body):
            return [body]
        case Loop(body=body, reductions=reductions):
            return [body, *(reduction.monoid.combine for reduction in reductions)]
        case Scan(monoid=monoid) | Histogram(monoid=monoid):
            return [monoid.combine]
    assert isinstance(statement, Parallel)
    return [statement.task]


def walk(code: Sequence[Statement]) -> Iterator[Statement]:
    """Each statement, before those inside it. It has a stack, since nested generators are slow."""
    stack = [iter(code)]
    while stack:
        for statement in stack[-1]:
            yield statement
            if type(statement) in _COMPOUND:
                stack += map(iter, reversed(bodies(statement)))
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
        for body in usual_bodies(statement):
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


def targets(statement: Statement) -> list[Var]:
    if isinstance(statement, _SETS_ONE):  # ahead of the slower `match`
        return [statement.target]
    match statement:
        case Loop(index, reductions=reductions):
            sides = ((*r.results, *r.monoid.lefts, *r.monoid.rights) for r in reductions)
            return [index, *(var for own in sides for var in own)]
        case Scan(state, _, monoid, befores, afters):
            return [*state, *befores, *afters, *monoid.lefts, *monoid.rights]
        case Histogram(monoid=monoid):
            return [*monoid.lefts, *monoid.rights]
        case Allocate(pointer, other) | Result(pointer, other):
            return [pointer, other]
        case For(index=var) | CompressStore(count=var) | Delay(done=var):
            return [var]
        case Parallel(first, last):
            return [first, last]
        case Store() | Atomic() | If() | DoWhile() | Force() | Fail() | Safepoint():
            return []
        case Launch() | Barrier() | Release() | Return():
            return []
        case Invoke(results):
            return results
    return [statement.target] if statement.target else []


def reads(statement: Statement) -> list[Var]:
    """The variables that a statement itself reads, apart from those of the statements inside it."""
    if type(statement) is Compute:  # the commonest, ahead of the slower patterns
        return [x for x in statement.operands if isinstance(x, Var) and x is not NULL]
    things: Sequence[Atom | Size | int | None]
    match statement:
        case _ if type(statement) is Arithmetic or type(statement) is Assign:
            things = (statement.value,)
        case Load(_, address, mask):
            things = address.base, address.offset, address.stride, mask
        case If(condition=one):
            things = (one,)
        case Store(address, value, _, mask, streams):
            things = address.base, address.offset, address.stride, value, mask, streams
        case Call(operands=things):
            pass
        case Fail(_, values, number):
            things = *values, number
        case Invoke(operands=things) | Return(things):
            pass
        case DoWhile(again=one) | Force(done=one) | Release(block=one) | Safepoint(work=one):
            things = (one,)
        case Runtime(operands=operands, shown=shown):
            things = operands + shown
        case CompressStore(base, count, value, mask, stop):
            things = base, count, value, mask, stop
        case AddressOf(_, address):
            things = address.base, address.offset
        case For(_, start, stop):
            things = start, stop
        case Loop(_, start, stop, _, reductions):
            used = ((*r.values, *r.firsts, *r.factors, *r.monoid.combined) for r in reductions)
            things = start, stop, *(atom for own in used for atom in own)
        case Scan(state, values, monoid):
            things = *state, *values, *monoid.units, *monoid.combined
        case Histogram(places, key, values, monoid):
            addresses = (part for place in places for part in (place.base, place.offset))
            things = key, *values, *monoid.combined, *addresses
        case Allocate(shape=things):
            pass
        case Result(memory=memory, shape=shape):
            things = memory, *shape
        case Parallel(chunks=chunks, nanoseconds=nanoseconds):
            things = chunks, nanoseconds
        case Launch(blocks, threads, shared_bytes):
            things = *blocks, *threads, shared_bytes
        case Atomic(_, address, value):
            things = address.base, address.offset, value
        case _:
            things = ()
    found: list[Var] = []
    for thing in things:
        if isinstance(thing, Poly):
            found += _oldest_first(thing.atoms)
        elif isinstance(thing, Var) and thing is not NULL:
            found.append(thing)
    return found


def _oldest_first(variables: set[Var]) -> list[Var]:
    """A set's own order follows addresses in memory, and would differ from run to run."""
    return sorted(variables, key=_ID) if len(variables) > 1 else [*variables]


def defined_in(code: Sequence[Statement]) -> set[Var]:
    return {var for statement in walk(code) for var in targets(statement)}


def changed_in(code: Sequence[Statement]) -> set[Var]:
    """With the variables of the delays that it forces, which are set from outside while it runs."""
    return defined_in(code).union(*((s.done, *s.gives) for s in every(Force, code)))


def read_in(code: Sequence[Statement]) -> set[Var]:
    return {var for statement in walk(code) for var in reads(statement)}


def free_in(code: Sequence[Statement]) -> list[Var]:
    """The variables that code takes from outside, in the order in which it reads them."""
    own = defined_in(code)
    return list(dict.fromkeys(v for s in walk(code) for v in reads(s) if v not in own))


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
        if not wanted.isdisjoint(defined_in([statement])):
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
