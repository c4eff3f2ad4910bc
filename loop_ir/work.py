"""The cost model: what a loop does, as polynomials of the sizes that are known before it runs.

It decides whether a kernel is worth threads, and gives the report its figures.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..lang.operands import Size, Var, as_size
from ..lang.poly import Poly
from ..lang.primitives import PRIMITIVES
from .lanes import UNKNOWN_TRIPS
from .nodes import (
    Call,
    Compute,
    Fail,
    If,
    Load,
    Push,
    Repeat,
    Routine,
    Runtime,
    Statement,
    Store,
    Sweep,
    bodies,
    defined_in,
)

_PICOSECONDS_PER_OPERATION = 200  # a 2.5 GHz core that starts two operations in each cycle
_PICOSECONDS_PER_BYTE = 10  # from the second-level cache
_PICOSECONDS_PER_UNCACHED_BYTE = 60
_CACHE_BYTES = 16 << 20
_PICOSECONDS_PER_ALLOCATION = 2000
_FLOPS = {
    "add": 1,
    "sub": 1,
    "mul": 1,
    "fdiv": 1,
    "sqrt": 1,
    "min": 1,
    "max": 1,
    "fma": 2,
    "mulAdd": 2,
}


def _nothing() -> Size:
    return Poly({})


@dataclass
class Work:
    """Both arms of a branch count, and a loop whose length is not known yet counts as typical."""

    operations: dict[str, Size] = field(default_factory=lambda: defaultdict(_nothing))
    flops: Size = field(default_factory=_nothing)
    picoseconds: Size = field(default_factory=_nothing)


def measure(sweep: Sweep) -> Work:
    work, inner = Work(), defined_in([sweep])

    def visit(code: Sequence[Statement], times: Size, lanes: int, is_named: bool = True) -> None:
        for statement in code:
            kind, picoseconds = _cost(statement, lanes)
            work.picoseconds += times * picoseconds
            if kind and is_named:
                work.operations[kind] += times
            match statement:
                case Compute(Var(dtype=dtype), operation) if dtype and dtype.is_float:
                    work.flops += times * _FLOPS.get(operation, 0)
                case Call(_, Routine(body=body)):
                    visit([s for s in body if not isinstance(s, If)], times, lanes, is_named=False)
                case Sweep(_, start, stop):
                    trips = (
                        stop - start
                        if inner.isdisjoint((stop - start).atoms)
                        else as_size(UNKNOWN_TRIPS)
                    )
                    for body in bodies(statement):
                        visit(body, times * trips, max(lanes, statement.lanes))
                case Repeat(body):
                    visit(body, times * UNKNOWN_TRIPS, lanes)
                case If(_, [*_, Fail()]):
                    pass
                case _:
                    for body in bodies(statement):
                        visit(body, times, lanes)

    visit([sweep], as_size(1), 1)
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
            return operation, share * (
                PRIMITIVES[operation].cycles if operation in PRIMITIVES else 1
            )
        case Load(value) | Store(_, value) | Push(_, _, value):
            size = value.dtype.bytes if value.dtype else 8
            return "load" if isinstance(statement, Load) else "store", max(
                share, size * _PICOSECONDS_PER_BYTE
            )
        case Call(_, callee):
            return (callee, 50 * share) if isinstance(callee, str) else (callee.name, 0)
        case Runtime():
            return None, _PICOSECONDS_PER_ALLOCATION
    return None, 0
