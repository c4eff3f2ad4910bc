"""The types of generated terms, their classes and their NumPy dtypes."""

from dataclasses import dataclass, field, replace
from functools import cache

import ml_dtypes
import numpy as np

from arrlang.frontend.classes import LIFTED, classes_of, implied
from arrlang.lang.dtypes import DType


@dataclass(frozen=True)
class Scalar:
    name: str

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Complex:
    part: object

    def __str__(self):
        return f"(Complex {self.part})"


@dataclass(frozen=True)
class Variable:
    """In a function's type it stands for any type of its classes. In the body it is rigid."""

    name: str
    classes: frozenset = frozenset()

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Array:
    """`size` is its length on each of the generator's probes, if that is known.

    A length that depends on the elements has a serial number too, so that it equals no other.
    """

    row: object
    size: tuple | None = field(default=None, compare=False)

    def __str__(self):
        return f"[{self.row}]"


@dataclass(frozen=True)
class Record:
    """A `data` declaration. One of the library's has a `module`, and one of a program a `text`."""

    name: str
    constructor: str
    labels: tuple
    deriving: frozenset
    module: str = ""
    text: str = ""


@dataclass(frozen=True)
class Product:
    """A tuple, or a record applied to `arguments`."""

    fields: tuple
    record: Record | None = None
    arguments: tuple = ()

    def __str__(self):
        if not self.record:
            return f"({', '.join(map(str, self.fields))})"
        applied = " ".join([self.record.name, *map(str, self.arguments)])
        return f"({applied})" if self.arguments else applied


@dataclass(frozen=True)
class Function:
    parameters: tuple
    result: object

    def __str__(self):
        return " -> ".join(map(str, (*self.parameters, self.result)))


WHOLE = tuple(map(Scalar, ("Int", "Int32", "Int16", "Int8", "Word64", "Word32", "Word16", "Word8")))
REAL = tuple(map(Scalar, ("Double", "Float", "Half", "BFloat16")))
INT, BOOL, TEXT = WHOLE[0], Scalar("Bool"), Scalar("String")
DOUBLE, FLOAT, *NARROW = REAL
COMPLEX = Complex(DOUBLE), Complex(FLOAT)
DTYPES = {
    **{type_: np.dtype(type_.name.replace("Word", "uint").lower()) for type_ in (*WHOLE, BOOL)},
    **dict(zip(REAL, map(np.dtype, ("f8", "f4", "f2", ml_dtypes.bfloat16)), strict=True)),
    **dict(zip(COMPLEX, map(np.dtype, ("c16", "c8")), strict=True)),
}


def closure(*names):
    """These classes and their superclasses. The reference does not order arrays."""
    found = frozenset(ancestor for name in names for ancestor in implied(name))
    return found | {"Element"} if "Ord" in found else found


@cache
def classes(type_):
    match type_:
        case Variable():
            return type_.classes
        case Scalar(name):
            return classes_of(DType.Int64 if type_ == INT else DType[name])
        case Complex():
            return closure("Floating", "Eq", "Element")
        case Array(row):
            return classes(row) & set(LIFTED)
    own = type_.record.deriving & {"Eq", "Ord"} if type_.record else {"Eq", "Ord", "Bounded"}
    return closure("Element") | frozenset(own).intersection(*map(classes, type_.fields))


def stand_in(variable):
    """The type at which the body of a polymorphic definition is probed."""
    return next(type_ for type_ in (INT, DOUBLE) if variable.classes <= classes(type_))


def parts(type_):
    match type_:
        case Array(inner) | Complex(inner):
            return (inner,)
        case Product(fields):
            return fields
        case Function(parameters, result):
            return (*parameters, result)
    return ()


@cache
def inside(type_):
    """The type and all the types in it."""
    return (type_, *(inner for part in parts(type_) for inner in inside(part)))


@cache
def variables(type_):
    return frozenset(inner for inner in inside(type_) if isinstance(inner, Variable))


@cache
def is_flat(type_):
    """Whether it holds no array."""
    return not any(isinstance(inner, Array) for inner in inside(type_))


def substitute(type_, value_of):
    def each(types):
        return tuple(substitute(inner, value_of) for inner in types)

    match type_:
        case Variable():
            return value_of(type_)
        case Array(row, size):
            return Array(substitute(row, value_of), size)
        case Complex(part):
            return Complex(substitute(part, value_of))
        case Product(fields, record, arguments):
            return Product(each(fields), record, each(arguments))
        case Function(parameters, result):
            return Function(each(parameters), substitute(result, value_of))
    return type_


def sizes(type_):
    """One for each axis."""
    return (type_.size, *sizes(type_.row)) if isinstance(type_, Array) else ()


def all_sizes(type_):
    """Those of the arrays in its fields too."""
    own = [type_.size] if isinstance(type_, Array) else []
    return own + [size for part in parts(type_) for size in all_sizes(part)]


def rank(type_):
    return len(sizes(type_))


def base(type_):
    return base(type_.row) if isinstance(type_, Array) else type_


def array(element, sizes):
    return Array(array(element, sizes[1:]), sizes[0]) if sizes else element


def resized(type_, change):
    """With `change(size)` for each size."""
    match type_:
        case Array(row, size):
            return Array(resized(row, change), change(size))
        case Product(fields):
            return replace(type_, fields=tuple(resized(field, change) for field in fields))
    return type_


def without_sizes(type_):
    return resized(type_, lambda _: None)


def fits(type_, wanted):
    """Whether it is the wanted type, and has the sizes that are wanted."""
    pairs = zip(all_sizes(type_), all_sizes(wanted), strict=False)
    return type_ == wanted and all(want in (None, size) for size, want in pairs)


def fill(type_, leaf, sizes=()):
    """A value of the type, in which each array is `leaf(element, sizes)`.

    An array of tuples or records is a tuple of arrays, as it is in Python.
    """
    match type_:
        case Array(row, size):
            return fill(row, leaf, (*sizes, size))
        case Product(fields):
            return tuple(fill(field, leaf, sizes) for field in fields)
    return leaf(type_, sizes)
