"""Array literals whose items are not plain numbers.

Rows of one shape are stacked. Rows that differ, and functions, are chosen by their index, so a
consumer that takes them one at a time needs no array of them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ....frontend import types
from ....frontend.types import Type
from ...nodes import Node, Table, bare, constant
from ...simplify import arrays, build
from ..base import combinators
from ..base.boundary import flat_types
from ..base.branches import choose
from ..base.context import CallSite
from ..base.shaping import has_repeated, outline, settle
from ..base.values import (
    Functions,
    Product,
    Value,
    array_of,
    contents,
    has_function,
    leaves,
    scalar,
)

_MOST_CHOSEN = 1000
_FEW_LISTS = 6


def literal(site: CallSite, items: Sequence[Value], type_: Type) -> Value:
    """An array of `items`, each of type `type_`."""
    made = _made(site, items, type_)
    is_few = 1 < len(items) <= _FEW_LISTS and not isinstance(made, Table)
    if is_few and all(isinstance(x, Node) and x.rank for x in [made, *items]):
        site.evaluator.literals[scalar(made, site.span)] = items
    return made


def _made(site: CallSite, items: Sequence[Value], type_: Type) -> Value:
    if not items:
        return combinators.placeholder(site, types.Array(type_), lambda node: node)
    count = build.const(len(items))
    if has_function(items[0]):
        return Functions(count, partial(_chosen, site, items))
    items = _with_common_blanks(items, type_)
    model = next((item for item in items if not has_repeated(item)), items[0])
    settled = [settle(item, model) for item in items]
    is_alike = all(outline(item) == outline(model) for item in settled)
    rows = [(contents if is_alike else leaves)(item, site.span) for item in settled]
    columns = [*zip(*rows, strict=True)]
    is_plain = len(items) <= _MOST_CHOSEN and not has_repeated(model)
    sizes = [own for column in columns if is_plain for own in _sizes(column)]
    by_index = partial(combinators.generate, site, count, partial(_chosen, site, settled))
    if any(len({size and constant(size) for size in own} - {None}) > 1 for own in sizes):
        return by_index()
    origin = site.origin()
    stacked = array_of(model, [arrays.stack(column, origin) for column in columns])
    if any(len(own) > 1 or None in own for own in sizes):
        site.evaluator.unstacked[bare(leaves(stacked, site.span)[0])] = stacked, by_index
    return stacked


def row_by_row(site: CallSite, xs: Value) -> Value:
    """For a consumer that needs no two rows to agree."""
    if not site.evaluator.unstacked:
        return xs
    first = xs
    while isinstance(first, Product):
        first = first.fields[0]
    found = site.evaluator.unstacked.get(bare(first)) if isinstance(first, Node) else None
    return found[1]() if found and found[0] is xs else xs


def _sizes(rows: Sequence[Node]) -> list[set[Node | None]]:
    """Those that the rows have, along each axis."""
    known = ([arrays.known_size(row, axis) for row in rows] for axis in range(rows[0].rank))
    return [{size and bare(size) for size in own} for own in known]


def _chosen(site: CallSite, items: Sequence[Value], i: Node, start: int = 0) -> Value:
    if not (half := len(items) // 2):
        return items[0]
    early, late = (
        _chosen(site, items[:half], i, start),
        _chosen(site, items[half:], i, start + half),
    )
    return choose(build.op("lt", i, build.const(start + half)), early, late, site.span)


def _with_common_blanks(items: Sequence[Value], type_: Type) -> Sequence[Value]:
    """In `[Just xs, Nothing]` the second takes the first one's array, so that the rows agree."""
    products = [item for item in items if isinstance(item, Product)]
    if not (isinstance(type_, types.Record) and type_.variants) or len(products) < len(items):
        return items
    tags = [constant(x) if isinstance(x := item.fields[0], Node) else None for item in products]
    rows = [list(item.fields) for item in products]
    for position, (_, start, stop, _) in enumerate(type_.variants):
        for k in range(start, stop) if position in tags else ():
            for tag, row in zip(tags, rows, strict=True):
                if tag not in (None, position) and any(x.rank for x in flat_types(type_.fields[k])):
                    row[k] = products[tags.index(position)].fields[k]
    return [replace(item, fields=tuple(row)) for item, row in zip(products, rows, strict=True)]
