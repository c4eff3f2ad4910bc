"""Types while they are being inferred: mutable terms whose variables unification links."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeAlias

from ...lang.dtypes import DType
from ...lang.source import Span
from ..classes import is_fieldwise
from ..limits import MAX_TYPE_SIZE, count_type
from ..types import (
    Applied,
    Array,
    Complex,
    Function,
    Partial,
    Record,
    Scalar,
    Text,
    Tuple,
    Type,
    TypeVar,
    applied,
    generic,
    parts,
    variables_in,
)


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


@dataclass(frozen=True, slots=True)
class RecordHead:
    """A record's term holds its `arity` type arguments, and then its fields."""

    module: str
    name: str
    arity: int
    record: Record = field(compare=False)  # at any arguments


class PartialHead(NamedTuple):
    generic: Type


ARRAY, FUNCTION, TUPLE, COMPLEX, TEXT, APPLIED = "[]", "->", "(,)", "Complex", "Message", "Applied"

Head: TypeAlias = DType | RecordHead | PartialHead | str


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
    if isinstance(root, Con) and root.head is APPLIED:
        _reduce(root)
    return root


def _reduce(application: Con) -> None:
    """`f a` becomes `Maybe a`, once `f` is known."""
    function, argument = map(find, application.arguments)
    if isinstance(function, Con) and isinstance(head := function.head, PartialHead):
        whole, parameters = Con(head, [*function.arguments, argument]), variables_in(head.generic)
        if len(whole.arguments) == len(parameters):
            values = dict(zip(parameters, whole.arguments, strict=True))
            whole = Con(head_of(head.generic), [term_of(x, values) for x in parts(head.generic)])
        application.head, application.arguments = whole.head, whole.arguments


def term_of(type_: Type, values: Mapping[TypeVar, Term]) -> Term:
    if isinstance(type_, TypeVar):
        return values[type_]
    return Con(head_of(type_), [term_of(part, values) for part in parts(type_)])


def generic_of(term: Con) -> Type:
    """Its type constructor, on variables."""
    return generic(assemble(term.head, [Text()] * len(term.arguments)))


def own_arguments(term: Con) -> Sequence[Term]:
    return (
        term.arguments[: term.head.arity] if isinstance(term.head, RecordHead) else term.arguments
    )


def as_application(term: Con) -> Sequence[Term]:
    """The `f` and the `a` of which it is `f a`, if it has arguments."""
    if term.head is APPLIED or not (own := own_arguments(term)):
        return own_arguments(term)
    return Con(PartialHead(generic_of(term)), own[:-1]), own[-1]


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


def numeric_fields(term: Term) -> Sequence[Term]:
    """The same, if arithmetic works on it field by field."""
    term = find(term)
    if isinstance(term, Con) and isinstance(term.head, RecordHead):
        return fields_of(term) if is_fieldwise(term.head.record) else ()
    return fields_of(term)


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
        case Record(module, name, arguments):
            return RecordHead(module, name, len(arguments), type_)
        case Partial(whole):
            return PartialHead(whole)
    return _HEADS[type(type_)]


_HEADS = {
    Array: ARRAY,
    Function: FUNCTION,
    Tuple: TUPLE,
    Complex: COMPLEX,
    Text: TEXT,
    Applied: APPLIED,
}


def assemble(head: Head, parts: Sequence[Type]) -> Type:
    """The type with this `head_of` and these `types.parts`."""
    if isinstance(head, DType):
        return Scalar(head)
    if isinstance(head, RecordHead):
        arguments, fields = tuple(parts[: head.arity]), tuple(parts[head.arity :])
        return (
            replace(head.record, arguments=arguments, fields=fields) if arguments else head.record
        )
    if isinstance(head, PartialHead):
        return Partial(head.generic, tuple(parts))
    if head == APPLIED:
        return applied(*parts)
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
