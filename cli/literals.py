"""Results as Arr literals, spaced and spelled as GHC's `show` does it."""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ..driver.calls.values import tag_and_fields
from ..frontend.types import CHAR, INTEGER, Array, Complex, Record, Scalar, Tuple, Type, head_name
from ..lang.numbers import show_float
from .characters import show_char, show_string
from .data.columns import TEXT
from .marking import rows_of
from .notation import Notation

LONG = 200  # elements
ELLIPSIS = "..."
_NEGATION, _APPLICATION, _ATOM = 6, 10, 11  # precedences
_RATIONAL = "Arr.Numbers.Rational"


def abridge(value: Any, type_: Type, notation: Notation) -> str:
    """As `show`, but a long array keeps only the ends of each axis, and its shape follows."""
    shapes = [shape for shape in _shapes(value) if _is_long(shape)]
    if not shapes:
        return show(value, type_, notation)
    rank = max(map(len, shapes))
    ends = {1: 5, 2: 3}.get(rank, 2 if rank <= 4 else 1)
    printer = _Printer(notation, ends)
    text = printer.show(value, type_)
    if isinstance(type_, Array) and rank > 1:  # a row to a line
        text = "[" + ",\n ".join(printer.rows(value, type_.element)) + "]"
    sizes = (" x ".join(map(str, shape)) for shape in dict.fromkeys(shapes))
    return f"{text}  -- {', '.join(sizes)} elements"


def _shapes(value: Any) -> list[tuple[int, ...]]:
    if isinstance(value, tuple):
        return [shape for field in value for shape in _shapes(field)]
    return [np.shape(value)]


def _is_long(shape: tuple[int, ...]) -> bool:
    return math.prod(size or 1 for size in shape) > LONG  # an empty row takes room too


def show(value: Any, type_: Type, notation: Notation) -> str:
    """`value` is in the form that a function of this result type gives to Python."""
    return _Printer(notation).show(value, type_)


class _Printer:
    """With `ends`, only that many rows are shown at each end of an axis."""

    def __init__(self, notation: Notation, ends: int | None = None) -> None:
        self._notation, self._ends = notation, ends

    def show(self, value: Any, type_: Type, context: int = 0) -> str:
        """`context` is the precedence around the value, as `showsPrec` takes it."""
        text, precedence = self._phrase(value, type_)
        return f"({text})" if context > precedence else text

    def _phrase(self, value: Any, type_: Type) -> tuple[str, int]:
        if (own := self._notation.own_text(value, type_)) is not None:
            return own, _ATOM  # as in GHC, where `showsPrec` then adds no parentheses
        match type_:
            case Array(element) if head_name(element) == CHAR:
                return show_string(value), _ATOM
            case Array(element):
                return "[" + ",".join(self.rows(value, element)) + "]", _ATOM
            case Tuple(fields):
                return "(" + ",".join(map(self.show, value, fields)) + ")", _ATOM
            case Record() if head_name(type_) == CHAR:
                return show_char(value), _ATOM
            case Record() if head_name(type_) == TEXT:
                return show_string(value[0].partition("\0")[0]), _ATOM
            case Record() if head_name(type_) == _RATIONAL:
                return self._infix("%", 7, value[:2], type_.fields[:2])
            case Record() if head_name(type_) != INTEGER:
                return self._constructed(*_taken_apart(value, type_))
            case Complex(part):
                return self._infix(":+", 6, (value.real, value.imag), (part, part))
        is_float = isinstance(type_, Scalar) and type_.dtype.is_float
        text = show_float(value, "nan", "infinity") if is_float else str(value)
        return text, _NEGATION if text.startswith("-") else _ATOM

    def _constructed(
        self, name: str, labels: Sequence[str], values: Sequence[Any], fields: Sequence[Type]
    ) -> tuple[str, int]:
        if labels:
            pairs = zip(map(_prefix, labels), map(self.show, values, fields), strict=True)
            inside = ", ".join(f"{label} = {text}" for label, text in pairs)
            return f"{_prefix(name)} {{{inside}}}", _APPLICATION
        if name.startswith(":") and len(fields) == 2:
            return self._infix(name, self._notation.precedence(name), values, fields)
        operands = map(self.show, values, fields, repeat(_ATOM))
        return " ".join([_prefix(name), *operands]), _APPLICATION if fields else _ATOM

    def _infix(
        self, name: str, precedence: int, values: Sequence[Any], fields: Sequence[Type]
    ) -> tuple[str, int]:
        return f" {name} ".join(map(self.show, values, fields, repeat(precedence + 1))), precedence

    def rows(self, value: Any, element: Type) -> list[str]:
        def shown(part: slice) -> list[str]:
            return [self.show(row, element) for row in rows_of(value, part)]

        if (ends := self._ends) and _length(value) > 2 * ends + 1:
            return [*shown(slice(ends)), ELLIPSIS, *shown(slice(-ends, None))]
        return shown(slice(None))


def _taken_apart(
    value: Any, record: Record
) -> tuple[str, Sequence[str], Sequence[Any], Sequence[Type]]:
    """Its constructor's name, labels, fields and their types."""
    if not record.variants:
        return record.constructor, record.labels, value, record.fields
    tag, values = tag_and_fields(value, record)
    name, start, stop, labels = record.variants[tag]
    return name, labels, values, record.fields[start:stop]


def _prefix(name: str) -> str:
    return name if name[0].isalpha() or name[0] == "_" else f"({name})"


def _length(value: Any) -> int:
    return max(map(_length, value), default=0) if isinstance(value, tuple) else len(value)
