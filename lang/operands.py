"""The scalar operands of Tensor IR and Loop IR."""

import itertools
from dataclasses import dataclass, field
from typing import TypeAlias

from .dtypes import INT, DType
from .numbers import Number
from .poly import Poly

_ids = itertools.count()


@dataclass(eq=False, slots=True)
class Var:
    """`name` is only for people to read. A variable without a `dtype` holds an address.

    What it `stands_for` is only for heuristics: those variables may be out of scope.
    One that `is_natural` is known never to be negative.
    """

    name: str
    dtype: DType | None
    id: int = field(default_factory=_ids.__next__)
    stands_for: "Size | None" = None
    is_natural: bool = False


@dataclass(frozen=True, slots=True)
class Const:
    value: Number
    dtype: DType


Atom: TypeAlias = Var | Const
Size: TypeAlias = Poly[Var]  # any `Int` that takes part in index arithmetic


def as_size(atom: Atom | int) -> Size:
    if isinstance(atom, Var):
        return Poly.atom(atom)
    return Poly.constant(atom if isinstance(atom, int) else int(atom.value))


def as_atom(size: Size) -> Atom | None:
    return size.only_atom if size.value is None else Const(INT.wrap(size.value), INT)


def spelled_out(size: Size) -> Size:
    return size.substitute(lambda var: var.stands_for or Poly.atom(var))


class Names:
    """Distinct, printable names, numbered in the order in which they are asked for."""

    def __init__(self) -> None:
        self.given: dict[object, str] = {}
        self.counts: dict[str, int] = {}

    def of(self, thing: object, stem: str) -> str:
        if thing not in self.given:
            count = self.counts[stem] = self.counts.get(stem, 0) + 1
            self.given[thing] = stem if count == 1 else f"{stem}_{count}"
        return self.given[thing]

    def __call__(self, operand: Atom | Size) -> str:
        if isinstance(operand, Poly):
            return operand.show(self)
        return self.of(operand, operand.name) if isinstance(operand, Var) else str(operand.value)
