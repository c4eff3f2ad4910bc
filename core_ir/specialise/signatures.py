"""The sizes that a signature names: binding its variables, and checking the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...frontend.sizes import ArrowSizes, Axis, FieldSizes, Size, SizeDiv, Sizes
from ...lang.poly import Poly
from ..nodes import Node
from ..rewrite import evaluate
from ..simplify import arrays, build
from .base.context import CallSite
from .base.values import Closure, Lazy, Product, Value, apply, force, guard

_MISMATCH = "ShapeMismatch: the signature needs a size of {} where the array has {}"


@dataclass(frozen=True)
class Claim:
    """That `actual` is `size`. An inner size `matters` only if the array has rows."""

    size: Size
    actual: Node
    matters: Node


class Solution:
    """Values for size variables. Each takes its value from the first claim that determines it."""

    def __init__(self) -> None:
        self.variables: dict[str, Claim] = {}

    def learn(self, claims: Sequence[Claim]) -> None:
        for claim in sorted(claims, key=lambda claim: claim.size.only_atom is None):
            unknown = [atom for atom in claim.size.atoms if self._atom(atom) is None]
            if len(unknown) != 1 or not isinstance(unknown[0], str):
                continue
            line = claim.size.linear_in(unknown[0])
            if line and line[0].value == 1 and (rest := self.value(line[1])):
                solved = build.op("sub", claim.actual, rest)
                self.variables[unknown[0]] = Claim(claim.size, solved, claim.matters)

    def value(self, size: Size) -> Node | None:
        values = {atom: self._atom(atom) for atom in size.atoms}
        known = {atom: node for atom, node in values.items() if node}
        if len(known) < len(values):
            return None
        over_nodes = size.substitute(lambda atom: Poly.atom(known[atom]))
        return evaluate(over_nodes, {node: node for node in known.values()})

    def _atom(self, atom: str | SizeDiv) -> Node | None:
        if isinstance(atom, str):
            return self.variables[atom].actual if atom in self.variables else None
        top, bottom = self.value(atom.numerator), self.value(atom.denominator)
        return top and bottom and build.op("quot", top, bottom)

    def check(self, site: CallSite, claim: Claim) -> Node:
        expected = self.value(claim.size)
        if expected is None:
            return build.TRUE
        matters = claim.matters
        for atom in claim.size.atoms:
            if isinstance(atom, str):
                matters = build.both(matters, self.variables[atom].matters)
        holds = build.op("eq", expected, claim.actual)
        holds = holds if holds is build.TRUE else build.select(matters, holds, build.TRUE)
        return build.check(holds, site.failure(_MISMATCH), expected, claim.actual)


def named_axes(value: Value, sizes: Sizes, axis: int = 0) -> Iterator[tuple[Size, Node, int]]:
    """Each size that is named, with each array and axis that it is said of."""
    match sizes, value:
        case FieldSizes(parts), Product(fields):
            for field, part in zip(fields, parts, strict=False):
                yield from named_axes(field, part, axis)
        case Axis(size, inner), _:
            if size is not None:
                yield from ((size, array, axis) for array in _arrays(value))
            yield from named_axes(value, inner, axis + 1)


def _arrays(value: Value) -> list[Node]:
    if isinstance(value, Product):
        return [array for field in value.fields for array in _arrays(field)]
    return [value] if isinstance(value, Node) else []


def _claims(value: Value, sizes: Sizes) -> list[Claim]:
    claims = []
    for size, array, axis in named_axes(value, sizes):
        if actual := arrays.known_size(array, axis):
            matters: Node = build.TRUE
            for outer in range(axis):
                matters = build.both(matters, build.positive(arrays.size(array, outer)))
            claims.append(Claim(size, actual, matters))
    return claims


def split(sizes: Sizes) -> tuple[list[Sizes], Sizes]:
    """The sizes of a function's arguments, and of its result."""
    arguments = []
    while isinstance(sizes, ArrowSizes):
        arguments.append(sizes.argument)
        sizes = sizes.result
    return arguments, sizes


def conform(site: CallSite, value: Value, sizes: Sizes) -> Value:
    """`value`, checked against a signature: if it is a function, at each call."""
    argument_sizes, result_sizes = split(sizes)

    def checked(solution: Solution, values: Sequence[Value], named: Sequence[Sizes]) -> list[Value]:
        claims = [_claims(v, s) for v, s in zip(values, named, strict=True)]
        solution.learn([claim for own in claims for claim in own])
        return [
            guard([solution.check(site, c) for c in own], v)
            for v, own in zip(values, claims, strict=True)
        ]

    def call(arguments: Sequence[Lazy]) -> Value:
        solution = Solution()
        result = apply(value, *checked(solution, [force(a) for a in arguments], argument_sizes))
        return checked(solution, [result], [result_sizes])[0]

    if sizes is None:
        return value
    return Closure(len(argument_sizes), call) if argument_sizes else call([])
