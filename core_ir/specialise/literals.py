"""Numbers as they are written, at the types that they turn out to have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...frontend import hir, types
from ...frontend.classes import is_fieldwise
from ...frontend.types import Type
from ...lang import numbers
from ...lang.diagnostics import compile_error
from ...lang.dtypes import INT
from ..nodes import Table
from .base.boundary import unwrap
from .base.products import field_types


def check_range(literal: hir.Literal, type_: Type) -> None:
    """A whole number must fit its type. One that is written as bits may fill the type's width.

    `-1` is `negate 1`, which every integer type has, so a minus sign only admits `minBound`.
    """
    element = unwrap(type_)[1]
    for field in field_types(element):
        check_range(literal, field)
    is_declared = isinstance(element, types.Record) and not is_fieldwise(element)
    if is_declared and isinstance(literal.value, int):
        dtype, literal = INT, replace(literal, is_bits=False)  # an instance is given an `Integer`
    elif isinstance(element, types.Scalar) and element.dtype.is_integer:
        dtype = element.dtype
    else:
        return
    low, high = dtype.bounds
    if literal.is_bits:
        most, room = (1 << dtype.bits) - 1, f"has {dtype.bits} bits"
    else:
        most, room = max(high, -low * literal.is_negated), f"runs from {low} to {high}"
    if not -most <= literal.value <= most:
        number = f"the number {literal.span.text}" if len(literal.span.text) < 80 else "the number"
        message = f"{number} does not fit in `{'Integer' if is_declared else dtype}`, which {room}"
        hint = "use a wider type; to wrap on purpose, write `fromIntegral` or use hexadecimal"
        if dtype.bits == 64:
            hint = "no integer type is wider: for an approximate value, give it the type `Double`"
        raise compile_error("LiteralOutOfRange", message, literal.span, hint)


def as_table(items: Sequence[hir.Expr], element: Type) -> Table | None:
    """A literal of plain numbers may be very long, so it makes no node for each."""
    if not isinstance(element, types.Scalar):
        return None
    bits = []
    for item in items:
        match item:
            case hir.Literal() as literal:
                number = numbers.convert(literal.value, element.dtype)
            case hir.Apply(_, hir.Var(_, "Arr.Base.negate", True), (hir.Literal() as literal,)):
                number = -numbers.convert(literal.value, element.dtype)
            case _:
                return None
        check_range(literal, element)
        bits.append(numbers.to_bits(number, element.dtype))
    return Table(np.array(bits, f"u{element.dtype.bytes}"), element.dtype)
