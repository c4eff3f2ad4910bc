"""Types while they are being inferred: mutable terms whose variables unification links."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

from ...lang.dtypes import DType
from ...lang.source import Span
from ..limits import MAX_TYPE_SIZE, count_type
from ..types import Array, Complex, Function, Record, Scalar, Text, Tuple, Type, TypeVar


class Place(NamedTuple):
    """A place in the source, and what a diagnostic should call it: "argument 2 of `map`"."""

    span: Span
    what: str


class Waiting(Protocol):
    """A constraint that cannot be decided until more is known about some variables."""

    place: Place
    is_solved: bool

    def attempt(self) -> None: ...


class Var:
    """An unknown type; or, once `quantified`, a rigid one that equals only itself.

    `level` counts the bindings around the outermost one that can see the variable, so a binding
    generalises exactly those that are deeper than itself (Rémy's levels).
    """

    __slots__ = ("classes", "element", "level", "link", "quantified", "watchers")

    def __init__(self, level: int, quantified: TypeVar | None = None) -> None:
        self.level = level
        self.quantified = quantified
        self.link: Term | None = None
        self.classes: dict[str, Place] = {}  # closed under superclasses; with who asked for each
        self.element: Term | None = None  # the `e` of `Elem self e`, for a rigid variable
        self.watchers: dict[Waiting, None] = {}


class RecordHead(NamedTuple):
    """A record's term holds its `arity` type arguments, and then its fields."""

    module: str
    name: str
    arity: int
    constructor: str
    labels: tuple[str, ...]
    deriving: frozenset[str]


ARRAY, FUNCTION, TUPLE, COMPLEX, TEXT = "[]", "->", "(,)", "Complex", "String"

Head: TypeAlias = DType | RecordHead | str


class Con:
    __slots__ = ("arguments", "head", "resolved")

    def __init__(self, head: Head, arguments: Sequence[Term] = ()) -> None:
        self.head = head
        self.arguments = arguments
        self.resolved: tuple[Type, int] | None = None  # the final type, and its size


Term: TypeAlias = Var | Con

BOOL = Con(DType.Bool)


def array(element: Term, rank: int = 1) -> Term:
    for _ in range(rank):
        element = Con(ARRAY, (element,))
    return element


def function(arguments: Sequence[Term], result: Term) -> Term:
    for argument in reversed(arguments):
        result = Con(FUNCTION, (argument, result))
    return result


def find(term: Term) -> Term:
    """What `term` stands for now. Links on the way are shortened."""
    root = term
    while isinstance(root, Var) and root.link:
        root = root.link
    while isinstance(term, Var) and term.link and term.link is not root:
        term.link, term = root, term.link
    return root


def inside(term: Term, head: Head) -> Sequence[Term] | None:
    """The arguments of `term`, if it is known to have this head."""
    term = find(term)
    return term.arguments if isinstance(term, Con) and term.head == head else None


def peel(term: Term) -> tuple[int, Term]:
    """How many array axes `term` is known to have, and what is under them."""
    rank = 0
    while arguments := inside(term, ARRAY):
        rank, term = rank + 1, arguments[0]
    return rank, find(term)


def fields_of(term: Term) -> Sequence[Term]:
    """The fields of `term`, if it is known to be a tuple or a record."""
    term = find(term)
    if isinstance(term, Con) and isinstance(term.head, RecordHead):
        return term.arguments[term.head.arity :]
    return inside(term, TUPLE) or ()


def unfold(term: Term) -> tuple[list[Term], Term]:
    """The arguments that `term` is known to take, and its result."""
    taken = []
    while arrow := inside(term, FUNCTION):
        taken.append(arrow[0])
        term = arrow[1]
    return taken, term


def variables(terms: Sequence[Term], span: Span) -> dict[Var, None]:
    """The variables of `terms`, in order of first appearance."""
    found: dict[Var, None] = {}
    for whole in terms:
        unvisited, count = [whole], 0
        while unvisited and count <= MAX_TYPE_SIZE:
            term = find(unvisited.pop())
            if isinstance(term, Var):
                found[term] = None
            else:
                unvisited += reversed(term.arguments)
            count += 1
        count_type(count, span)
    return found


def head_of(type_: Type) -> Head:
    match type_:
        case Scalar(dtype):
            return dtype
        case Record(module, name, arguments, _, constructor, labels, deriving):
            return RecordHead(module, name, len(arguments), constructor, labels, deriving)
    return _HEADS[type(type_)]


_HEADS = {Array: ARRAY, Function: FUNCTION, Tuple: TUPLE, Complex: COMPLEX, Text: TEXT}


def assemble(head: Head, parts: Sequence[Type]) -> Type:
    """The type with this `head_of` and these `types.parts`."""
    if isinstance(head, DType):
        return Scalar(head)
    if isinstance(head, RecordHead):
        module, name, arity, constructor, labels, deriving = head
        arguments, fields = tuple(parts[:arity]), tuple(parts[arity:])
        return Record(module, name, arguments, fields, constructor, labels, deriving)
    if head == ARRAY:
        return Array(*parts)
    if head == FUNCTION:
        return Function(*parts)
    if head == COMPLEX:
        return Complex(*parts)
    return Tuple(tuple(parts)) if head == TUPLE else Text()


# The ways in which unification fails. `errors.py` puts them into words.


class Failure(Exception):
    pass


class Mismatch(Failure):
    def __init__(self, expected: Term, found: Term) -> None:
        self.expected, self.found = expected, found


class Infinite(Failure):
    """A variable would have to contain itself."""


class Escape(Failure):
    """A signature's variable would have to equal a type from outside its definition."""

    def __init__(self, variable: Var) -> None:
        self.variable = variable


class NoInstance(Failure):
    def __init__(self, class_name: str, term: Term, origin: Place) -> None:
        self.class_name, self.term, self.origin = class_name, term, origin
