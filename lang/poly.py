"""Polynomials with integer coefficients, in normal form: `n + 1` and `1 + n` are one value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import reduce
from operator import mul
from typing import Generic, TypeVar

A = TypeVar("A", bound=Hashable)
B = TypeVar("B", bound=Hashable)

Monomial = frozenset[tuple[A, int]]  # atoms with their powers


class Poly(Generic[A]):
    __slots__ = ("_atoms", "terms")

    def __init__(self, terms: Mapping[Monomial[A], int]) -> None:
        self.terms = {m: k for m, k in terms.items() if k} if 0 in terms.values() else terms
        self._atoms: frozenset[A] | None = None

    @staticmethod
    def constant(value: int) -> Poly[A]:
        return Poly({frozenset(): value})

    @staticmethod
    def atom(atom: B) -> Poly[B]:
        return Poly({frozenset([(atom, 1)]): 1})

    @staticmethod
    def total(parts: Iterable[Poly[B]]) -> Poly[B]:
        return sum(parts, Poly({}))

    def __add__(self, other: Poly[A] | int) -> Poly[A]:
        terms = dict(self.terms)
        for monomial, k in _lift(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + k
        return Poly(terms)

    def __sub__(self, other: Poly[A] | int) -> Poly[A]:
        return self + other * -1

    def __mul__(self, other: Poly[A] | int) -> Poly[A]:
        if isinstance(other, int):
            return Poly({monomial: k * other for monomial, k in self.terms.items()})
        terms: dict[Monomial[A], int] = {}
        for left, j in self.terms.items():
            for right, k in other.terms.items():
                monomial = _times(left, right)
                terms[monomial] = terms.get(monomial, 0) + j * k
        return Poly(terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def value(self) -> int | None:
        """The polynomial's value, if it has no atoms."""
        return None if any(self.terms) else sum(self.terms.values())

    @property
    def atoms(self) -> frozenset[A]:
        if self._atoms is None:
            self._atoms = frozenset([atom for monomial in self.terms for atom, _ in monomial])
        return self._atoms

    @property
    def only_atom(self) -> A | None:
        """`x`, if the polynomial is just `x`."""
        if len(self.terms) != 1 or len(self.atoms) != 1:
            return None
        (atom,) = self.atoms
        return atom if self == Poly.atom(atom) else None

    def linear_in(self, atom: A) -> tuple[Poly[A], Poly[A]] | None:
        """`(a, b)`, free of `atom`, such that the polynomial is `a * atom + b`."""
        slope: dict[Monomial[A], int] = {}
        rest: dict[Monomial[A], int] = {}
        for monomial, k in self.terms.items():
            if (atom, 1) in monomial:
                slope[monomial - {(atom, 1)}] = k
            elif any(a == atom for a, _ in monomial):
                return None
            else:
                rest[monomial] = k
        return Poly(slope), Poly(rest)

    def divided_by(self, atom: A) -> Poly[A] | None:
        """The exact quotient, if every term has the atom as a factor."""
        if not all(atom in dict(monomial) for monomial in self.terms):
            return None
        return Poly({_over(monomial, atom): k for monomial, k in self.terms.items()})

    def substitute(self, replace: Callable[[A], Poly[B]]) -> Poly[B]:
        terms: dict[Monomial[B], int] = {}
        for monomial, k in self.terms.items():
            factors = [replace(atom) for atom, power in monomial for _ in range(power)]
            product = reduce(mul, factors) if factors else Poly.constant(1)
            for term, j in product.terms.items():
                terms[term] = terms.get(term, 0) + j * k
        return Poly(terms)

    def sorted_terms(self, key: Callable[[A], int | str]) -> list[tuple[int, list[A]]]:
        """Each term's coefficient and factors, in an order that only `key` decides."""
        terms = [
            (k, sorted((atom for atom, power in monomial for _ in range(power)), key=key))
            for monomial, k in self.terms.items()
        ]
        return sorted(terms, key=lambda term: (not term[1], [key(a) for a in term[1]]))

    def show(self, name: Callable[[A], str] = str) -> str:
        text = ""
        for k, factors in sorted(self.sorted_terms(name), key=lambda term: term[0] < 0):
            coefficient = [] if abs(k) == 1 and factors else [str(abs(k))]
            plus, minus = (" + ", " - ") if text else ("", "-")
            text += (minus if k < 0 else plus) + " * ".join([*coefficient, *map(name, factors)])
        return text or "0"

    def __repr__(self) -> str:
        return self.show()


def _lift(value: Poly[A] | int) -> Poly[A]:
    return Poly.constant(value) if isinstance(value, int) else value


def _times(left: Monomial[A], right: Monomial[A]) -> Monomial[A]:
    if not left or not right:
        return left or right
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
    return frozenset(powers.items())


def _over(monomial: Monomial[A], factor: A) -> Monomial[A]:
    powers = ((atom, power - (atom == factor)) for atom, power in monomial)
    return frozenset((atom, power) for atom, power in powers if power)
