"""Which addresses may be of the same memory."""

from __future__ import annotations

from collections.abc import Sequence

from ...lang.operands import Var
from ..analysis.queries import carried, walk
from ..nodes import (
    NULL,
    AddressOf,
    Assign,
    Atomic,
    CompressStore,
    DoWhile,
    Load,
    Loop,
    Runtime,
    Statement,
    Store,
)


class Aliases:
    """Addresses fall into classes. Those of different classes never share memory."""

    def __init__(self, code: Sequence[Statement]) -> None:
        self._parents: dict[Var, Var] = {}
        self.add(code)

    def add(self, code: Sequence[Statement]) -> None:
        for statement in walk(code):
            match statement:
                case Assign(Var(dtype=None) as target, Var() as source) if source is not NULL:
                    self._join(target, source)
                case AddressOf(target, address):
                    self._join(target, address.base)

    def _join(self, a: Var, b: Var) -> None:
        if self(a) is not self(b):
            self._parents[self(a)] = self(b)

    def __call__(self, address: Var) -> Var:
        """The address that stands for its class."""
        while address in self._parents:
            address = self._parents[address]
        return address

    def read(self, code: Sequence[Statement]) -> list[Var]:
        return [self(base) for s in walk(code) if (base := reading(s))]

    def written(self, code: Sequence[Statement]) -> list[Var]:
        return [self(base) for s in walk(code) if (base := writing(s))]


def reading(statement: Statement) -> Var | None:
    match statement:
        case Load(_, address) | Atomic(_, address):
            return address.base
        case Runtime(_, "copy", (_, Var() as source, _)):
            return source
    return None


def writing(statement: Statement) -> Var | None:
    match statement:
        case Store(address) | Atomic(_, address):
            return address.base
        case CompressStore(Var() as base) | Runtime(_, "copy", (Var() as base, *_)):
            return base
    return None


def outcomes(loop: Loop | DoWhile) -> list[Var]:
    """What the code after a loop may read: its state, and its reductions' results."""
    return carried(loop) + (loop.results if isinstance(loop, Loop) else [])
