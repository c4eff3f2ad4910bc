"""Arrays of sum types as a caller holds them: each field is one regular array.

Inside, a value's fields for the other variants are empty, so `[Maybe [a]]` has ragged rows. In a
result, those become zeros in the shape of the rows that count. No code reads them, so an argument
may have anything there.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

from ...frontend.types import Type
from ...lang.dtypes import INT
from ...lang.origin import Origin
from ..nodes import Monoid, Node, Nodes, Param, Reduce
from ..simplify import arrays, build
from ..simplify.rectangles import may_be_ragged
from .base.boundary import components, is_sum, unwrap
from .base.comparisons import has_tag
from .base.values import UNIT, Product, Value


class Within(NamedTuple):
    """A field counts where `tags` has `tag`."""

    tags: Node
    tag: int


def padded(field: Node, variants: Sequence[Within], origin: Origin) -> Node:
    """`variants` are those that the field is inside."""
    variants = [within for within in variants if 0 < within.tags.rank < field.rank]
    if not (variants and may_be_ragged(field)):
        return field
    deepest = max(within.tags.rank for within in variants)

    def counts(place: Nodes) -> Node:
        here = (within for within in variants if within.tags.rank == len(place))
        tests = (has_tag(reduce(arrays.index, place, tags), tag) for tags, tag in here)
        return reduce(build.both, [build.TRUE, *tests])

    @cache
    def longest(axis: int, place: Nodes = ()) -> Node:
        size = arrays.size(reduce(arrays.index, place, field))
        if len(place) < axis:
            i, left, right = arrays.loop_index(size), Param(INT), Param(INT)
            larger = Monoid((build.ZERO,), (left,), (right,), (build.op("max", left, right),), True)
            size = arrays.project(Reduce(size, i, (longest(axis, (*place, i)),), larger, origin), 0)
        return build.select(counts(place), size, build.ZERO)

    def zeros(axis: int) -> Node:
        if axis == field.rank:
            return arrays.empty(field.dtype, 0)
        return arrays.generate(build.nonnegative(longest(axis)), lambda _: zeros(axis + 1), origin)

    def part(place: Nodes) -> Node:
        own = reduce(arrays.index, place, field)
        if len(place) < deepest:
            own = arrays.generate(arrays.size(own), lambda i: part((*place, i)), origin)
        is_counted = counts(place)
        return own if is_counted is build.TRUE else build.select(is_counted, own, zeros(len(place)))

    return part(())


def with_unit_arrays(value: Value, type_: Type, origin: Origin, tags: Node | None = None) -> Value:
    """An argument has no array for the `()` in `[Maybe ()]`. One is made, in the tags' shape."""
    element = unwrap(type_)[1]
    parts = components(element)

    def units(like: Node, axis: int) -> Node:
        if axis == like.rank:
            return UNIT
        return arrays.generate(arrays.size(like, axis), lambda _: units(like, axis + 1), origin)

    if parts == () and tags:
        return units(tags, 0)
    if not (parts and isinstance(value, Product)):
        return value
    if is_sum(element) and isinstance(value.fields[0], Node):
        tags = value.fields[0]
    pairs = zip(value.fields, parts, strict=True)
    return Product(tuple([with_unit_arrays(field, part, origin, tags) for field, part in pairs]))
