"""Numbers that are used as arrays take their shapes from the arrays that they meet.

Such a number is a `Repeated` until then. It meets one in the other arm of a branch, in the other
items of a literal, or in the next state of a loop:

    if c then 0 else xs    =>    if c then build (length xs) (const 0) else xs
"""

from collections.abc import Callable, Sequence

from ...nodes import Build, Node, bare
from ...simplify import arrays, build
from .values import Product, Repeated, Unshaped, Value, element, leaves, length, refill


def settle(value: Value, like: Value, adjust: Callable[[Node], Node] = bare) -> Value:
    """Gives the numbers that `value` uses as arrays the shapes of the arrays in `like`."""
    match value, like:
        case Product(parts), Product(others):
            return Product(tuple(settle(a, b, adjust) for a, b in zip(parts, others, strict=True)))
        case Repeated(), Product() if (split := _fields_outermost(value)) is not value:
            return settle(split, like, adjust)
        case Repeated(origin=origin), Node() | Product():
            model = leaves(like, origin.span)[0]
            return _spread(value, [adjust(size) for size in arrays.shape(model)])
        case Unshaped(rows, axes), Node() | Product():
            model = leaves(like, rows.origin.span)[0]
            return _spread(value, [adjust(size) for size in arrays.shape(model)[axes:]])
    return value


def _fields_outermost(value: Value) -> Value:
    """Copies of a tuple whose fields lack shapes too, as a tuple of the copies of each field."""
    if isinstance(value, Repeated):
        inner = _fields_outermost(value.element)
        if isinstance(inner, Product) and has_repeated(inner):
            return Product(tuple(Repeated(part, value.origin) for part in inner.fields))
    return value


def _spread(value: Value, sizes: Sequence[Node]) -> Value:
    """`sizes` begin with the first that `value` lacks."""
    if isinstance(value, Unshaped):
        origin = value.rows.origin
        size = length(value, origin.span)
        i = arrays.loop_index(size)
        row = _spread(element(value, i, origin.span), sizes)
    elif isinstance(value, Repeated):
        inner, origin = value.element, value.origin
        row = _spread(inner, sizes[1 + (inner.axes if isinstance(inner, Unshaped) else 0) :])
        size = build.nonnegative(sizes[0])
        i = arrays.loop_index(size)
    else:
        return value
    return refill(row, arrays.results(Build(size, i, leaves(row, origin.span), origin)))


def has_repeated(value: Value) -> bool:
    if isinstance(value, Product):
        return any(map(has_repeated, value.fields))
    return isinstance(value, Repeated | Unshaped)


def outline(value: Value) -> object:
    """Equal for two values of one type if the same parts of them have no shape."""
    match value:
        case Product(parts):
            return tuple(map(outline, parts))
        case Repeated(inner):
            return "repeated", outline(inner)
        case Unshaped(rows, axes):
            return axes, outline(rows)
    return None


def settle_state(
    first: Value, step: Callable[[Value], Value], adjust: Callable[[Node], Node] = bare
) -> Value:
    """A loop's first state, with the shapes that its steps would give it."""
    while has_repeated(first):
        before, first = first, settle(first, step(first), adjust)
        if outline(first) == outline(before):
            break
    return first
