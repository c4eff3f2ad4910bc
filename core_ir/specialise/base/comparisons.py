"""Equality and order of tuples, records and sum types, as `deriving` gives them.

Two values are `tied` if neither comes first. That is equality, unless an instance says otherwise.
"""

from collections.abc import Callable, Sequence

from ....frontend import types
from ....frontend.classes import Table
from ....frontend.types import Type
from ....lang.dtypes import BOOL
from ...nodes import Node, Select, bare, constant, effects_of
from ...simplify import build
from .boundary import components, function_type
from .context import CallSite
from .values import Value, apply, fields, forcing, scalar, strict

NAMES = "eq", "tied", "lt", "le"
_MOST_ARMS = 64


def has_tag(tag: Node, position: int) -> Node:
    """A tag that branches have just chosen is tested by their conditions."""
    arms = iter(range(_MOST_ARMS))

    def test(node: Node) -> Node:
        if isinstance(choice := bare(node), Select) and next(arms, None) is not None:
            chosen = build.select(choice.condition, test(choice.then), test(choice.otherwise))
            return build.after(effects_of(node), chosen)
        return build.op("eq", node, build.const(position, node.dtype))

    is_known = isinstance(choice := bare(tag), Select) and _is_decided(choice)
    return test(tag) if is_known else build.op("eq", tag, build.const(position, tag.dtype))


def _is_decided(choice: Select) -> bool:
    return any(constant(arm) is not None for arm in (choice.then, choice.otherwise))


def comparison(site: CallSite, name: str, method: Callable[[CallSite, str], Value]) -> Value:
    subject, span = site.arguments[0], site.span
    parts = components(subject) or ()
    variants = subject.variants if isinstance(subject, types.Record) else ()

    def by_fields(a: Value, b: Value, positions: Sequence[int], last: Node) -> Node:
        """The first fields that differ decide."""
        for k in reversed(positions):
            test = site.at(function_type(parts[k], parts[k], types.Scalar(BOOL)))
            x, y = fields(a, span)[k], fields(b, span)[k]
            same = apply(method(test, "eq" if name == "eq" else "tied"), x, y)
            decided = apply(method(test, "lt"), x, y) if name in ("lt", "le") else build.FALSE
            last = build.select(scalar(same, span), last, scalar(decided, span))
        return last

    def compare(a: Value, b: Value) -> Node:
        tie: Node = build.const(name != "lt", BOOL)
        result = tie
        if not parts:
            return build.after(forcing(a) + forcing(b), tie)
        for position, (_, start, stop, _) in enumerate(variants):
            if start < stop:
                is_this = has_tag(scalar(fields(a, span)[0], span), position)
                result = build.select(is_this, by_fields(a, b, range(start, stop), tie), result)
        return by_fields(a, b, range(1 if variants else len(parts)), result)

    return strict(2, compare)


def has_limits(table: Table, type_: Type) -> bool:
    """Whether its order is built in, and so has a known first and last value."""
    if isinstance(type_, types.Array) or table.declared("Ord", type_):
        return False
    return all(has_limits(table, part) for part in components(type_) or ())
