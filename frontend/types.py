"""The types of checked programs. They know rank; sizes live beside them, in `sizes.py`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from ..lang.dtypes import DType


@dataclass(frozen=True, slots=True)
class TypeVar:
    """A variable that an enclosing binding quantifies. No two nested bindings share a key."""

    key: str
    name: str = field(compare=False)

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True, slots=True)
class Scalar:
    dtype: DType


@dataclass(frozen=True, slots=True)
class Complex:
    part: Type


@dataclass(frozen=True, slots=True)
class Array:
    element: Type


@dataclass(frozen=True, slots=True)
class Tuple:
    fields: tuple[Type, ...]


class Variant(NamedTuple):
    """One constructor of a sum type. Its fields are the record's from `start` to `stop`."""

    name: str
    start: int
    stop: int
    labels: tuple[str, ...] = ()


class Template(NamedTuple):
    """A record's fields as they were declared, in terms of its parameters."""

    parameters: tuple[TypeVar, ...] = ()
    fields: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    """A `data` type applied to `arguments`, which are already substituted into `fields`.

    A sum type has `variants`. Its first field is a tag, which is the position of a value's variant,
    and the fields of all the variants follow side by side.
    """

    module: str
    name: str
    arguments: tuple[Type, ...]
    fields: tuple[Type, ...] = field(compare=False)
    constructor: str = field(compare=False)
    labels: tuple[str, ...] = field(compare=False)  # empty if the fields have no names
    deriving: frozenset[str] = field(compare=False)
    variants: tuple[Variant, ...] = field(compare=False, default=())
    template: Template = field(compare=False, default=Template())


@dataclass(frozen=True, slots=True)
class Function:
    argument: Type
    result: Type


@dataclass(frozen=True, slots=True)
class Text:
    """The type of the string literal that `error` takes, which exists only at compile time."""


@dataclass(frozen=True, slots=True)
class Applied:
    """`f a`, where `f` is a variable."""

    function: Type
    argument: Type


@dataclass(frozen=True, slots=True)
class Partial:
    """A type that lacks its last arguments, as `Either e` does. `generic` has variables for all."""

    generic: Type
    arguments: tuple[Type, ...]


Type: TypeAlias = (
    TypeVar | Scalar | Complex | Array | Tuple | Record | Function | Text | Applied | Partial
)


class Constraint(NamedTuple):
    """Besides the classes of `classes.py` there is `Elem`, which has two types."""

    class_name: str
    types: tuple[Type, ...]


def substitute(type_: Type, values: Mapping[TypeVar, Type]) -> Type:
    if isinstance(type_, TypeVar):
        return values.get(type_, type_)
    if isinstance(type_, Function):
        return Function(substitute(type_.argument, values), substitute(type_.result, values))
    if isinstance(type_, Array):
        return Array(substitute(type_.element, values))
    if isinstance(type_, Complex):
        return Complex(substitute(type_.part, values))
    if isinstance(type_, Tuple):
        return Tuple(_each(type_.fields, values))
    if isinstance(type_, Record) and type_.arguments:
        return replace(
            type_, arguments=_each(type_.arguments, values), fields=_each(type_.fields, values)
        )
    if isinstance(type_, Applied):
        return applied(substitute(type_.function, values), substitute(type_.argument, values))
    if isinstance(type_, Partial):
        return Partial(type_.generic, _each(type_.arguments, values))
    return type_


def _each(types: tuple[Type, ...], values: Mapping[TypeVar, Type]) -> tuple[Type, ...]:
    return tuple([substitute(type_, values) for type_ in types])


def uncurry(type_: Type) -> tuple[list[Type], Type]:
    """All the arguments that a value of this type takes, and what is left."""
    arguments = []
    while isinstance(type_, Function):
        arguments.append(type_.argument)
        type_ = type_.result
    return arguments, type_


def parts(type_: Type) -> tuple[Type, ...]:
    """The types directly inside this one."""
    match type_:
        case Complex(inner) | Array(inner):
            return (inner,)
        case Tuple(fields):
            return fields
        case Record(arguments=arguments, fields=fields):
            return arguments + fields
        case Function(first, second) | Applied(first, second):
            return first, second
        case Partial(_, arguments):
            return arguments
    return ()


def arguments_of(type_: Type) -> tuple[Type, ...]:
    return type_.arguments if isinstance(type_, Record) else parts(type_)


def variables_in(type_: Type) -> list[TypeVar]:
    inner = [variable for part in arguments_of(type_) for variable in variables_in(part)]
    return [type_] if isinstance(type_, TypeVar) else [*dict.fromkeys(inner)]


def generic(type_: Type) -> Type:
    """The same type constructor, on variables."""
    own = tuple(TypeVar(str(k), chr(ord("a") + k % 26)) for k in range(len(parts(type_))))
    match type_:
        case Record(template=template) if type_.arguments:
            return replace(type_, arguments=template.parameters, fields=template.fields)
        case Partial():
            return type_.generic
        case Tuple():
            return Tuple(own)
        case Array() | Complex() | Function():
            return type(type_)(*own)
    return type_


def applied(function: Type, argument: Type) -> Type:
    if not isinstance(function, Partial):
        return Applied(function, argument)
    given, parameters = (*function.arguments, argument), variables_in(function.generic)
    if len(given) < len(parameters):
        return Partial(function.generic, given)
    return substitute(function.generic, dict(zip(parameters, given, strict=True)))


def unapplied(type_: Type) -> tuple[Type, Type]:
    """What was `applied` to make this type, which has arguments."""
    *first, last = arguments_of(type_)
    return first[0] if isinstance(type_, Applied) else Partial(generic(type_), tuple(first)), last


def match(general: Type, closed: Type) -> dict[TypeVar, Type]:
    """The values of its variables at which `general` is `closed`."""
    if isinstance(general, TypeVar):
        return {general: closed}
    inner = unapplied(closed) if isinstance(general, Applied) else arguments_of(closed)
    pairs = zip(arguments_of(general), inner, strict=False)
    return {variable: value for pair in pairs for variable, value in match(*pair).items()}


def head_name(type_: Type) -> str:
    """What tells its type constructor from every other."""
    match type_:
        case Scalar(dtype):
            return dtype.name
        case Record(module, name):
            return f"{module}.{name}"
        case Tuple(fields):
            return f"Tuple{len(fields)}"
        case Partial(whole):
            return head_name(whole)
    return type(type_).__name__


INTEGER, CHAR, MAYBE = "Arr.Numbers.Integer", "Arr.Base.Char", "Arr.Base.Maybe"  # by `head_name`
