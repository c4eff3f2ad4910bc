"""Arithmetic on tuples and records: a built-in function is specialised once for each field.

An array of tuples is a tuple of arrays, so the same goes for a function along an array:

    (a, b) + (c, d)    =>    (a + c, b + d)
    sum (zip xs ys)    =>    (sum xs, sum ys)
"""

from collections.abc import Callable

from ....frontend import types
from ....frontend.classes import is_fieldwise
from ....frontend.types import Type
from ....lang.source import Span
from .boundary import function_type
from .context import CallSite
from .values import Product, Repeated, Unshaped, Value, apply, fields, strict


def field_types(type_: Type) -> tuple[Type, ...]:
    """The fields on which arithmetic works, each under the axes of `type_`."""
    match type_:
        case types.Array(inner):
            return tuple(map(types.Array, field_types(inner)))
        case types.Tuple(parts):
            return parts
        case types.Record(fields=parts) if is_fieldwise(type_):
            return parts
    return ()


def by_fields(site: CallSite, function: Callable[[CallSite], Value]) -> Value:
    """`function` at the type of each field of the result, or at `site` if that has no fields.

    An argument without fields, such as the exponent of `^`, is the same for every field.
    """
    results = field_types(site.result)
    if not results:
        return function(site)
    split = [field_types(type_) for type_ in site.arguments]

    def field(k: int, inputs: tuple[Value, ...]) -> Value:
        parts = [own[k] if own else t for t, own in zip(site.arguments, split, strict=True)]
        given = [
            _field(x, k, site.span) if own else x for x, own in zip(inputs, split, strict=True)
        ]
        return apply(by_fields(site.at(function_type(*parts, results[k])), function), *given)

    return strict(
        len(split), lambda *xs: Product(tuple([field(k, xs) for k in range(len(results))]))
    )


def _field(value: Value, k: int, span: Span) -> Value:
    match value:
        case Repeated(inner, origin):
            return Repeated(_field(inner, k, span), origin)
        case Unshaped(Repeated(inner, origin), axes):
            return Unshaped(Repeated(_field(inner, k, span), origin), axes)
    return fields(value, span)[k]
