"""A function that gives the front of a list and then calls itself is a stream of those fronts.

    from n = n : from (n + 1)          the state is n; a step gives n, and then has n + 1

So it takes no stack, makes only what is asked of it, and may be endless.
"""

from collections.abc import Sequence

from ....lang.dtypes import BOOL, INT
from ...nodes import Node, Param
from ...rewrite import Substitution
from ...simplify import arrays
from ...simplify.build import ONE, TRUE, ZERO, after, nonnegative, op, select
from ...simplify.singletons import only_element
from ..base import combinators
from ..base.branches import choose
from ..base.context import CallSite
from ..base.pending import too_deep
from ..base.values import (
    Jump,
    Pending,
    Product,
    Step,
    Stream,
    Value,
    as_stream,
    fields,
    leaves,
    refill,
    transform,
)
from ..library import lists, streams


def generated(
    site: CallSite,
    state: Sequence[Param],
    firsts: Sequence[Node],
    nexts: Sequence[Node],
    jump: Jump,
    pending: Pending,
) -> Value:
    """The list of a loop, each of whose rounds has a `pending` prefix or else the rest."""
    span, front, is_on, levels = site.span, pending.value, Param(BOOL), Param(INT)
    if jump.rest:
        leaves(jump.rest, span)  # which must be an array
        front = choose(jump.taken, front, jump.rest, span)
    singles = [found for leaf in leaves(front, span) if (found := only_element(leaf))]
    is_single = len(singles) == len(leaves(front, span))
    is_kept = after([jump.taken], singles[0][0] if is_single else TRUE)
    element = refill(front, [item for _, item in singles]) if is_single else front
    nexts = [select(jump.taken, new, old) for new, old in zip(nexts, state, strict=True)]

    def stream(is_stored: bool) -> Stream:
        """One that is stored whole must end before the memory does."""
        deeper = after([too_deep(site, levels)], op("add", levels, ONE))
        counted = select(is_kept, deeper, levels) if is_stored else levels
        going = after([counted], jump.taken)
        alive = is_on if jump.rest else TRUE

        def step(_: Node, given: Value) -> Step:
            at = Substitution(dict(zip([*state, is_on, levels], leaves(given, span), strict=True)))
            following = Product(tuple(map(at, [*nexts, going, counted])))
            return Step(at(alive), at(is_kept), transform(at, element), following)

        first, may_skip = Product((*firsts, TRUE, ZERO)), is_stored or is_kept is not TRUE
        items = Stream(
            streams.UNBOUNDED, step, span, first, bool(jump.rest), may_skip, not jump.rest
        )
        if is_single:
            return items
        rows = streams.selected(items, lambda row: (TRUE, as_stream(row, span)), may_skip=True)
        return streams.flattened(items, rows)

    if not jump.rest:
        return stream(is_stored=False)
    has_rows = is_single and max(leaf.rank for leaf in leaves(element, span)) == 1
    whole = _packed(site, stream(True), element) if has_rows else streams.stored(site, stream(True))
    return lists.remember(site, whole, lambda: stream(False))


def _packed(site: CallSite, xs: Stream, like: Value) -> Value:
    """Rows that may differ in length are kept end to end, with the place and length of each."""
    span, origin, model = site.span, site.origin(), leaves(like, site.span)

    def added(old: Value, new: Node) -> Value:
        def with_one(array: Node, x: Node) -> Node:
            return arrays.append(array, arrays.stack([x], origin), False, origin)

        data, *table = leaves(old, span)
        if not new.rank:
            return Product((with_one(data, new),))
        bounds = map(with_one, table, (arrays.size(data), arrays.size(new)))
        return Product((arrays.append(data, new, False, origin), *bounds))

    def step(state: Value) -> tuple[Node, Value]:
        inner, kept = fields(state, span)
        own = xs.step(ZERO, inner)
        longer = Product(tuple(map(added, fields(kept, span), leaves(own.element, span))))
        return own.is_alive, Product((own.state, choose(own.is_kept, longer, kept, span)))

    def column(kept: Value, i: Node) -> Node:
        data, *table = leaves(kept, span)
        if not table:
            return arrays.index(data, i)
        start, size = (arrays.index(array, i) for array in table)
        return arrays.generate(
            nonnegative(size), lambda j: arrays.index(data, op("add", start, j)), origin
        )

    empty = ((arrays.empty(x.dtype, 1), *[arrays.empty(INT, 1)] * 2 * x.rank) for x in model)
    first = Product((xs.state, Product(tuple(map(Product, empty)))))
    columns = fields(fields(combinators.repeat_while(site, first, step), span)[1], span)
    count = arrays.size(leaves(columns[0], span)[-1])
    return combinators.generate(
        site, count, lambda i: refill(like, [column(c, i) for c in columns])
    )
