"""Results as Arr literals, spaced and spelled as GHC's `show` does it."""

import math
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from ..frontend.types import Array, Complex, Record, Scalar, Tuple, Type

LONG = 200  # elements
ELLIPSIS = "..."


def abridge(value: Any, type_: Type) -> str:
    """As `show`, but a long array keeps only the ends of each axis, and its shape follows."""
    shapes = [shape for shape in _shapes(value) if _is_long(shape)]
    if not shapes:
        return show(value, type_)
    rank = max(map(len, shapes))
    ends = {1: 5, 2: 3}.get(rank, 2 if rank <= 4 else 1)
    text = show(value, type_, ends)
    if isinstance(type_, Array) and rank > 1:  # a row to a line
        text = "[" + ",\n ".join(_show_rows(value, type_.element, ends)) + "]"
    sizes = (" x ".join(map(str, shape)) for shape in dict.fromkeys(shapes))
    return f"{text}  -- {', '.join(sizes)} elements"


def _shapes(value: Any) -> list[tuple[int, ...]]:
    if isinstance(value, tuple):
        return [shape for field in value for shape in _shapes(field)]
    return [np.shape(value)]


def _is_long(shape: tuple[int, ...]) -> bool:
    return math.prod(size or 1 for size in shape) > LONG  # an empty row takes room too


def show(value: Any, type_: Type, ends: int | None = None) -> str:
    """`value` is in the form that a function of this result type gives to Python.

    With `ends`, only that many rows are shown at each end of an axis.
    """
    each = partial(show, ends=ends)
    match type_:
        case Array(element):
            return "[" + ",".join(_show_rows(value, element, ends)) + "]"
        case Tuple(fields):
            return "(" + ",".join(map(each, value, fields)) + ")"
        case Record(constructor=constructor, labels=labels, fields=fields) if labels:
            pairs = zip(labels, map(each, value, fields), strict=True)
            return f"{constructor} {{{', '.join(f'{label} = {text}' for label, text in pairs)}}}"
        case Record(constructor=constructor, fields=fields):
            return " ".join([constructor, *map(partial(_show_operand, ends=ends), value, fields)])
        case Complex(part):
            return f"{_show_operand(value.real, part)} :+ {_show_operand(value.imag, part)}"
        case Scalar(dtype) if dtype.is_float:
            return _show_float(value)
    return str(value)


def _show_rows(value: Any, element: Type, ends: int | None) -> list[str]:
    def shown(part: slice) -> list[str]:
        return [show(row, element, ends) for row in _rows(value, part)]

    if ends and any(shape[0] > 2 * ends + 1 for shape in _shapes(value)):
        return [*shown(slice(ends)), ELLIPSIS, *shown(slice(-ends, None))]
    return shown(slice(None))


def _rows(value: Any, part: slice) -> Any:
    """An array of tuples arrives as a tuple of arrays."""
    if isinstance(value, tuple):
        return zip(*(_rows(field, part) for field in value), strict=False)
    return value[part]


def _show_operand(value: Any, type_: Type, ends: int | None = None) -> str:
    text = show(value, type_, ends)
    is_application = isinstance(type_, Complex) or (isinstance(type_, Record) and type_.fields)
    return f"({text})" if is_application or text.startswith("-") else text


def _show_float(value: Any) -> str:
    """The fewest digits that identify `value` in its own type."""
    if math.isnan(value):
        return "nan"
    if math.copysign(1, value) < 0:
        return "-" + _show_float(-value)
    if math.isinf(value):
        return "infinity"
    exact = Decimal(np.format_float_scientific(value)).normalize()
    if exact == 0 or Decimal("0.1") <= exact < 10**7:
        return _with_point(f"{exact:f}")
    return f"{_with_point(f'{exact.scaleb(-exact.adjusted()):f}')}e{exact.adjusted()}"


def _with_point(digits: str) -> str:
    return digits if "." in digits else f"{digits}.0"
