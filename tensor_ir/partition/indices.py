"""What is known of each scalar: how it is defined, and what the checks before a use have proved.

A variable without a definition here, such as a loaded element, may be anything.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Poly
from ..nodes import Arithmetic, Block, Compute, Constant, Each, Given, If, Load, Select, walk

_MOST_CEILINGS = 16


@dataclass(frozen=True)
class Either:
    condition: Atom
    then: Atom
    otherwise: Atom


@dataclass(frozen=True)
class Below:
    """An index."""

    size: Size


@dataclass(frozen=True)
class Between:
    """An element of a constant table."""

    low: int
    high: int


@dataclass(frozen=True)
class Outside:
    """A number from outside, which grows as the `growth`th power of the chunked lengths.

    If it `is_early`, its value is at hand when the tasks are laid out.
    """

    growth: float
    is_early: bool = True
    is_size: bool = True


Definition: TypeAlias = Size | Compute | Either | Below | Between | Outside


@dataclass(frozen=True)
class Facts:
    """Polynomials that are not negative; and others that are not if their premises are not."""

    proved: tuple[Size, ...] = ()
    pending: tuple[tuple[frozenset[Size], Size], ...] = ()

    def given(self, more: list[Size]) -> "Facts":
        proved = (*self.proved, *more)
        follow = (fact for premises, fact in self.pending if premises.issubset(proved))
        return Facts(tuple(dict.fromkeys([*proved, *follow])), self.pending)

    def limits(self, var: Var, is_upper: bool) -> Iterator[Size]:
        """The bounds on one side of a variable that are proved."""
        for fact in self.proved:
            line = fact.linear_in(var)
            if line and line[0].value == (-1 if is_upper else 1):
                yield line[1] if is_upper else line[1] * -1


NO_FACTS = Facts()


class Indices:
    def __init__(self, body: Block) -> None:
        self.definitions: dict[Var, Definition] = {}
        tables: dict[object, Between] = {}
        for statement in walk(body):
            match statement:
                case Arithmetic(result, value):
                    self.definitions[result] = value
                case Compute(result):
                    self.definitions[result] = statement
                case Select(result, condition, then, otherwise):
                    self.definitions[result] = Either(condition, then, otherwise)
                case If(results, condition, left, right):
                    for var, a, b in zip(results, left.results, right.results, strict=True):
                        if not (isinstance(a, Given) or isinstance(b, Given)):
                            assert isinstance(var, Var)
                            self.definitions[var] = Either(condition, a, b)
                case Each(index, size):
                    self.definitions[index] = Below(size)
                case Constant(table, bits) if table.dtype is INT and bits.size:
                    tables[table] = Between(int(bits.view("i8").min()), int(bits.view("i8").max()))
                case Load(result, table) if table in tables:
                    self.definitions[result] = tables[table]

    def is_index(self, var: Var) -> bool:
        return isinstance(self.definitions.get(var), Below)

    def equated(self, condition: Atom) -> tuple[Atom, ...]:
        """The two sides of a test for equality. Any other condition has none."""
        test = self.definitions.get(condition) if isinstance(condition, Var) else None
        return test.operands if isinstance(test, Compute) and test.primitive.name == "eq" else ()

    def expand(self, size: Size | Atom) -> Size:
        """The polynomial, in variables that are not polynomials themselves."""

        def atom(var: Var) -> Size:
            found = self.definitions.get(var)
            return self.expand(found) if isinstance(found, Poly) else as_size(var)

        return (as_size(size) if isinstance(size, Var | Const) else size).substitute(atom)

    def same_count(self, a: Size, b: Size) -> bool:
        """Whether they are equal, unless negative."""

        def unclamped(size: Size) -> Size:
            match self.definitions.get(size.only_atom) if size.only_atom else None:
                case Compute(_, primitive, (x, Const(0))) if primitive.name == "max":
                    return self.expand(x)
            return size

        return unclamped(a) == unclamped(b)

    def sources(self, var: Var) -> set[Var]:
        """The variables at the ends of the definitions that lead to this one."""
        found: set[Var] = set()
        seen, pending = {var}, [var]
        while pending:
            current = pending.pop()
            atoms: list[Atom]
            match self.definitions.get(current):
                case Compute(_, _, operands):
                    atoms = [*operands]
                case Either(condition, then, otherwise):
                    atoms = [condition, then, otherwise]
                case None | Below() | Between() | Outside():
                    found.add(current)
                    continue
                case size:
                    atoms = [*size.atoms]
            new = {atom for atom in atoms if isinstance(atom, Var)} - seen
            seen |= new
            pending += new
        return found

    def ceilings(self, size: Size) -> list[Size]:
        """Polynomials that it cannot exceed, itself first: `i - max 0 (i - k)` is at most `k`."""
        found = [self.expand(size)]
        for current in islice(found, _MOST_CEILINGS):
            for var in sorted(current.atoms, key=lambda var: var.id):
                definition, line = self.definitions.get(var), current.linear_in(var)
                if not (isinstance(definition, Compute) and line and (slope := line[0].value)):
                    continue
                if definition.primitive.name == ("min" if slope > 0 else "max"):
                    higher = (self.expand(x) * slope + line[1] for x in definition.operands)
                    found += [poly for poly in higher if poly not in found]
        return found

    def implied(self, condition: Atom, holds: bool = True) -> list[Size | None]:
        """What a condition says, as polynomials that are not negative. None is any other claim."""
        match self.definitions.get(condition) if isinstance(condition, Var) else None:
            case Either(first, second, Const(False)) if holds:
                return self.implied(first) + self.implied(second)
            case Compute(_, primitive, (a,)) if primitive.name == "not" and a.dtype is BOOL:
                return self.implied(a, not holds)
            case Compute(_, primitive, (a, b)) if a.dtype is BOOL:
                if primitive.name == ("and" if holds else "or"):
                    return self.implied(a, holds) + self.implied(b, holds)
            case Compute(_, primitive, (a, b)) if a.dtype is INT:
                gap = self.expand(b) - self.expand(a)
                match primitive.name, holds:
                    case "le", _:
                        return [gap if holds else gap * -1 - 1]
                    case "lt", _:
                        return [gap - 1 if holds else gap * -1]
                    case "eq", True:
                        return [gap, gap * -1]
        return [None]

    def assuming(self, facts: Facts, condition: Atom, holds: bool = True) -> Facts:
        return facts.given([fact for fact in self.implied(condition, holds) if fact])
