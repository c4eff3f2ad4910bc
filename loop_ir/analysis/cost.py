"""The cost model: what a loop does, as polynomials of the sizes that are known before it runs.

It decides whether a kernel is worth threads, and gives the report its figures.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Monomial, Poly
from ...lang.primitives import DIVISIONS, PRIMITIVES
from ..nodes import (
    Arithmetic,
    Call,
    CompressStore,
    Compute,
    DoWhile,
    Fail,
    If,
    Invoke,
    Load,
    Loop,
    Routine,
    Service,
    Statement,
    Store,
)
from .queries import bodies, targets, usual_bodies, walk

UNKNOWN_TRIPS = 64
BY_CONSTANT_CYCLES = 4  # a division that LLVM makes a multiplication
_PICOSECONDS_PER_OPERATION = 200  # a 2.5 GHz core that starts two operations in each cycle
_PICOSECONDS_PER_BYTE = 10  # from the second-level cache
_PICOSECONDS_PER_UNCACHED_BYTE = 60
_CACHE_BYTES = 16 << 20
_PICOSECONDS_PER_ALLOCATION = 2000
_PICOSECONDS_PER_CALL = 20_000_000  # nothing bounds it, so a few calls are thought worth threads
_FLOPS = dict.fromkeys(["add", "sub", "mul", "fdiv", "sqrt", "min", "max"], 1)
_FLOPS |= {"fma": 2, "mulAdd": 2}


def _nothing() -> Size:
    return Poly({})


@dataclass
class Work:
    """All arms count but rare ones. A loop counts at its longest, or else as typical."""

    operations: dict[str, Size] = field(default_factory=lambda: defaultdict(_nothing))
    flops: Size = field(default_factory=_nothing)
    picoseconds: Size = field(default_factory=_nothing)
    is_guess: bool = False  # some loop counts as typical


class Limits:
    """Upper bounds on the lengths of inner loops, in what is known before the outer one runs."""

    def __init__(self, loop: Statement) -> None:
        self.definitions = {var: s for s in walk([loop]) for var in targets(s)}

    def most(self, size: Size) -> Size | None:
        rising = Poly({term: k for term, k in size.terms.items() if k > 0 or self._is_known(term)})
        bounds = {var: bound for var in rising.atoms if (bound := self._most(var))}
        return rising.substitute(bounds.__getitem__) if len(bounds) == len(rising.atoms) else None

    def _is_known(self, term: Monomial[Var]) -> bool:
        return not any(var in self.definitions for var, _ in term)

    def _most(self, var: Var) -> Size | None:
        match self.definitions.get(var):
            case None:
                return as_size(var)
            case Loop(index, stop=stop) if index is var:
                return self.most(stop)
            case Arithmetic(_, value):
                return self.most(value)
            case Compute(_, "min", operands):
                known = sorted(operands, key=lambda x: (_is_vast(x), x in self.definitions))
                return self.most(as_size(known[0]))
            case Compute(_, "max", (size, Const(0 | 1))):
                return self.most(as_size(size))
        return None


def _is_vast(limit: Atom) -> bool:
    """Such a limit says nothing of a loop's length, and would make the estimate overflow."""
    return isinstance(limit, Const) and limit.value >= 2**31


def usual_path(routine: Sequence[Statement]) -> list[Statement]:
    """An elementary function branches only to skip rare, long paths."""
    arms = [
        min(map(usual_path, usual_bodies(s)), key=len) if isinstance(s, If) else [s]
        for s in routine
    ]
    return [statement for arm in arms for statement in arm]


def typical_cycles(code: Sequence[Statement]) -> int:
    """Of one pass through the code, whose loops have typical lengths."""

    def cycles(s: Statement) -> int:
        match s:
            case Compute(_, operation, (_, Const())) if operation in DIVISIONS:
                return BY_CONSTANT_CYCLES
            case Compute(_, operation):
                return PRIMITIVES[operation].cycles if operation in PRIMITIVES else 1
            case Call(_, Routine(body=body)):
                return typical_cycles(body)
            case Load() | Store() | CompressStore() | If(_, [*_, Fail()], []):
                return 1
        inner = sum(map(typical_cycles, usual_bodies(s)))
        if isinstance(s, Loop):
            return (s.length.value or s.typical_trips) * (1 + inner)
        return inner * (UNKNOWN_TRIPS if isinstance(s, DoWhile) else 1)

    return sum(map(cycles, code))


def measure(loop: Loop) -> Work:
    work, limits, streams = Work(), Limits(loop), set[tuple[Var, Size]]()

    def visit(code: Sequence[Statement], times: Size, lanes: int, is_named: bool = True) -> None:
        for statement in code:
            kind, picoseconds = _cost(statement, lanes)
            if isinstance(statement, Load):  # a stencil's neighbours are in the nearest cache
                is_near = (statement.address.base, times) in streams
                picoseconds = _PICOSECONDS_PER_OPERATION // lanes if is_near else picoseconds
                streams.add((statement.address.base, times))
            work.picoseconds += times * picoseconds
            if kind and is_named:
                work.operations[kind] += times
            match statement:
                case Compute(Var(dtype=dtype), operation) if dtype and dtype.is_float:
                    work.flops += times * _FLOPS.get(operation, 0)
                case Call(_, Routine(body=body)):
                    visit(usual_path(body), times, lanes, is_named=False)
                case Loop(_, start, stop):
                    length = as_size(1) if statement.is_block else statement.covers or stop - start
                    work.is_guess |= not (most := limits.most(length))
                    trips = most or as_size(statement.typical_trips)
                    for body in bodies(statement):
                        visit(body, times * trips, max(lanes, statement.lanes))
                case Invoke():
                    work.is_guess = True
                case DoWhile(body):
                    work.is_guess = True
                    visit(body, times * UNKNOWN_TRIPS, lanes)
                case If(_, [*_, Fail()], otherwise):
                    visit(otherwise, times, lanes)
                case _:
                    for body in usual_bodies(statement):
                        visit(body, times, lanes)

    visit([loop], as_size(1), 1)
    return work


def memory_picoseconds(traffic: int) -> int:
    """The least time that moving so many bytes takes one core."""
    return traffic * (
        _PICOSECONDS_PER_BYTE if traffic <= _CACHE_BYTES else _PICOSECONDS_PER_UNCACHED_BYTE
    )


def _cost(statement: Statement, lanes: int) -> tuple[str | None, int]:
    """The statement's kind, and its picoseconds for one lane."""
    share = max(1, _PICOSECONDS_PER_OPERATION // lanes)
    match statement:
        case Compute(_, operation):
            cycles = PRIMITIVES[operation].cycles if operation in PRIMITIVES else 1
            return operation, share * cycles
        case Load(value) | Store(_, value) | CompressStore(_, _, value):
            kind = "load" if isinstance(statement, Load) else "store"
            size = value.dtype.bytes if value.dtype else 8
            return kind, max(share, size * _PICOSECONDS_PER_BYTE)
        case Call(_, callee):
            return (callee, 50 * share) if isinstance(callee, str) else (callee.name, 0)
        case Invoke(callee=called):
            return called.name, _PICOSECONDS_PER_CALL
        case Service():
            return None, _PICOSECONDS_PER_ALLOCATION
    return None, 0
