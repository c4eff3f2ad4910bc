"""What is known of each scalar: how it is defined, and what the checks before a use have proved.

A variable without a definition here, such as a loaded element, may be anything.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import TypeAlias

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Poly
from ...lang.primitives import DIVISIONS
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


# How far an address ranges as the chunked arrays grow, in powers of their lengths.
#
# In `xs[i + j]` with `i < n - 2` and `j < 3`, `i` has the extent 1 and `j` the extent 0. So the
# loop over `i` walks along the array, and `j` makes a halo. In `xs[ks[i]]` the loaded index has the
# extent 1 as well, and no task could be given the rows that it needs.
#
# This only decides what to split and what to refuse. That each task has all the rows it reads rests
# on `ranges.py` alone.


Extents = dict[Var, float]

# Operations whose result moves no further than their operands do.
_STEADY = ("min", "max", "abs", *DIVISIONS, "shr", "and", "convert")


class Reach:
    def __init__(self, indices: Indices, facts: Facts = NO_FACTS) -> None:
        self.indices, self.facts = indices, facts
        self._growths: dict[Var, float] = {}
        self._extents: dict[Var, Extents] = {}

    def growth(self, size: Size | Atom) -> float:
        """The power of the lengths that bounds it."""
        if isinstance(size, Poly):
            return min(map(self._order, self.indices.ceilings(size)))
        if not isinstance(size, Var):
            return 0
        if size not in self._growths:
            self._growths[size] = self._defined_growth(size)
            limits = [*map(self._order, self.facts.limits(size, is_upper=True))]
            self._growths[size] = min([self._growths[size], *limits])
        return self._growths[size]

    def _order(self, size: Size) -> float:
        return max((sum(self.growth(v) * k for v, k in term) for term in size.terms), default=0)

    def _defined_growth(self, var: Var) -> float:
        if var.dtype and var.dtype.bits <= 16 and not var.dtype.is_float:
            return 0  # its type bounds it
        match self.indices.definitions.get(var):
            case None:
                return inf
            case Outside(growth):
                return growth
            case Between():
                return 0
            case Either(_, then, otherwise):
                return max(self.growth(then), self.growth(otherwise))
            case Compute(_, primitive, operands):
                first, *others = growths = [*map(self.growth, operands)]
                if primitive.name in ("quot", "div") and others[0] < inf:
                    return max(0, first - others[0])
                return (min if primitive.name in ("min", "rem", "and") else max)(growths)
            case Below(size) | size:
                return self.growth(size)

    def extents(self, size: Size | Atom) -> Extents:
        """For each index or datum that moves it, the growth of the distance."""
        if isinstance(size, Poly):
            found: Extents = {}
            for term in self.indices.expand(size).terms:
                for var, power in term:
                    factors = [v for v, k in term if v is not var for _ in range(k)]
                    scale = sum(map(self.growth, [*factors, *[var] * (power - 1)]))
                    _widen(found, {v: e + scale for v, e in self.extents(var).items()})
            return found
        if not isinstance(size, Var):
            return {}
        if size not in self._extents:
            moved = self._defined_extents(size).items()
            self._extents[size] = {v: min(e, self.growth(size)) for v, e in moved}
        return self._extents[size]

    def _defined_extents(self, var: Var) -> Extents:
        found: Extents = {}
        match self.indices.definitions.get(var):
            case Outside(is_early=True):
                pass
            case None | Outside() | Below() | Between():
                found[var] = inf
            case Either(_, then, otherwise):
                _widen(found, self.extents(then), self.extents(otherwise))
            case Compute(_, primitive, operands):
                _widen(found, *map(self.extents, operands))
                if var.dtype is not INT or primitive.name not in _STEADY:
                    # Only a short index stays harmless, whatever is done to it.
                    short = {v for v, e in found.items() if e == 0 and self.indices.is_index(v)}
                    return {v: 0 if v in short else inf for v in found}
            case size:
                return self.extents(size)
        return found

    def jumps(self, size: Size | Atom) -> bool:
        """Whether it may leap from one end of an array to the other."""
        if isinstance(size, Poly):
            return any(map(self.jumps, size.atoms))
        if not isinstance(size, Var) or self.growth(size) < 1:
            return False
        match self.indices.definitions.get(size):
            case Either():
                return True
            case Compute(_, primitive, operands):
                return primitive.name == "rem" or any(map(self.jumps, operands))
            case Poly() as value:
                return self.jumps(value)
        return False


def _widen(found: Extents, *others: Extents) -> None:
    for other in others:
        for var, extent in other.items():
            found[var] = max(extent, found.get(var, 0))
