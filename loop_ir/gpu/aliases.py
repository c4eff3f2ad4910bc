"""Which addresses may be of the same memory, and which statements a value depends on."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ...lang.operands import Var
from ..analysis.queries import bodies, carried, every, reads, targets, walk
from ..nodes import (
    NULL,
    AddressOf,
    Assign,
    Atomic,
    Code,
    CompressStore,
    DoWhile,
    Fail,
    Force,
    Load,
    Loop,
    Runtime,
    Statement,
    Store,
)
from ..rewriting import rewritten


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


class Dependences:
    """Between the statements of one iteration. An array that it allocates counts as a variable."""

    def __init__(self, code: Sequence[Statement]) -> None:
        self.code, self._aliases = code, Aliases(code)
        blocks = (s.target for s in every(Runtime, code) if s.target)
        self._contents = {self._aliases(block): Var("contents", None) for block in blocks}
        self._steps = list(self._visit(code, set()))

    def is_private(self, base: Var) -> bool:
        return self._aliases(base) in self._contents

    def _memory(self, *bases: object) -> set[Var]:
        classes = (self._aliases(base) for base in bases if isinstance(base, Var))
        return {self._contents[class_] for class_ in classes if class_ in self._contents}

    def _visit(
        self, code: Sequence[Statement], control: set[Var]
    ) -> Iterator[tuple[Statement, set[Var], set[Var]]]:
        """Each statement, with all that decides what it does, and all that it changes."""
        for s in code:
            counted = s.operands if isinstance(s, Runtime) else ()
            inputs = control | {*reads(s)}
            outputs = {*targets(s)} | self._memory(writing(s), *counted)
            yield s, inputs | self._memory(reading(s), *counted), outputs
            for body in bodies(s):
                yield from self._visit(body, inputs)

    def affected_by(self, seeds: Collection[Var]) -> set[Statement]:
        """What cannot run without the seeds. A check that cannot may guard any later load."""
        tainted, found = set(seeds), set[Statement]()
        while True:
            before, is_unchecked = len(found), False
            for s, inputs, outputs in self._steps:
                is_unsafe = is_unchecked and isinstance(s, Load)
                if is_unsafe or not tainted.isdisjoint(inputs | outputs):
                    found.add(s)
                    tainted |= outputs
                    is_unchecked |= isinstance(s, Fail | Force)
            if len(found) == before:
                return found

    def slice(self, wanted: Collection[Var], without: Collection[Var]) -> Code | None:
        """The code that computes `wanted`, with its checks; or None if it needs `without`."""
        affected, needed, kept = self.affected_by(without), set(wanted), set[Statement]()
        while True:
            before = len(kept)
            for s, inputs, outputs in reversed(self._steps):
                is_check = isinstance(s, Fail | Force) and s not in affected
                holds_some = any(inner in kept for body in bodies(s) for inner in body)
                if is_check or holds_some or not needed.isdisjoint(outputs):
                    kept.add(s)
                    needed |= inputs
            if len(kept) == before:
                break
        if not kept.isdisjoint(affected):
            return None
        return rewritten(self.code, lambda s: None if s in kept else [])
