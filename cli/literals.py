"""Results as Arr literals, spaced and spelled as GHC's `show` does it."""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from ..frontend.types import Array, Complex, Record, Scalar, Tuple, Type


def show(value: Any, type_: Type) -> str:
    """`value` is in the form that a function of this result type gives to Python."""
    match type_:
        case Array(element):
            return "[" + ",".join(show(row, element) for row in _rows(value)) + "]"
        case Tuple(fields):
            return "(" + ",".join(map(show, value, fields)) + ")"
        case Record(constructor=constructor, labels=labels, fields=fields) if labels:
            pairs = zip(labels, map(show, value, fields), strict=True)
            return f"{constructor} {{{', '.join(f'{label} = {text}' for label, text in pairs)}}}"
        case Record(constructor=constructor, fields=fields):
            return " ".join([constructor, *map(_show_operand, value, fields)])
        case Complex(part):
            return f"{_show_operand(value.real, part)} :+ {_show_operand(value.imag, part)}"
        case Scalar(dtype) if dtype.is_float:
            return _show_float(value)
    return str(value)


def _rows(value: Any) -> Any:
    """An array of tuples arrives as a tuple of arrays."""
    return zip(*map(_rows, value), strict=False) if isinstance(value, tuple) else value


def _show_operand(value: Any, type_: Type) -> str:
    text = show(value, type_)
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
