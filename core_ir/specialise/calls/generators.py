"""A function that gives the front of a list and then calls itself is a stream of those fronts.

    from n = n : from (n + 1)          the state is n; a step gives n, and then has n + 1

So it takes no stack, makes only what is asked of it, and may be endless. If its steps can be
counted ahead, as when it walks a list, the whole list is a map, a filter or a fold's outputs.
"""

from collections.abc import Sequence

from ....lang.dtypes import BOOL, INT
from ...nodes import Build, FlatMap, Node, Param, bare
from ...rewrite import Substitution
from ...simplify import arrays, loops
from ...simplify.build import ONE, TRUE, ZERO, after, nonnegative, op, select
from ...simplify.inductions import Count, count_of
from ...simplify.singletons import only_element
from ..base import combinators
from ..base.branches import choose
from ..base.context import CallSite
from ..base.pending import ends_in_time, prefixed, too_deep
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
    count, moves = count_of(state, firsts, jump.taken, nexts), nexts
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
    steps = [*zip(state, firsts, moves, strict=True)]
    whole = count and _counted(site, count, steps, pending.value, jump.rest)
    whole = whole or _appended(site, jump.taken, steps, pending.value, jump.rest)
    if not whole:
        whole = (
            _packed(site, stream(True), element) if has_rows else streams.stored(site, stream(True))
        )
    return lists.remember(site, whole, lambda: stream(False))


def _counted(
    site: CallSite, count: Count, steps: list[tuple[Param, Node, Node]], front: Value, rest: Value
) -> Value | None:
    """Each of the `steps` has a variable, its first value and its next."""
    origin, rows = site.origin(), leaves(front, site.span)
    others = [step for step in steps if step[0] not in count.inductions]
    singles = [found for row in rows if (found := only_element(row))]
    is_single = len(singles) == len(rows)
    has_rest = any(bare(arrays.size(x)) is not ZERO for x in leaves(rest, site.span))
    if (others or has_rest or not is_single) and any(row.rank > 1 for row in rows):
        return None  # its rows may differ in length
    if count.arguments_may_fail or (others and not is_single):
        return None
    size = after([ends_in_time(site, count)], count.trips)
    k = arrays.loop_index(size)
    in_step, lasts = count.at(k, origin), dict[Param, Node]()
    is_kept = after(count.checks(in_step), in_step(singles[0][0]) if is_single else TRUE)
    items = tuple(map(in_step, [item for _, item in singles] if is_single else rows))
    keeps_all = bare(is_kept) is TRUE and not is_kept.may_fail  # else its length needs each step
    if others:
        state, firsts, nexts = zip(*others, strict=True)
        outputs = is_kept, *(select(is_kept, x, arrays.empty(x.dtype, 0)) for x in items)
        results = loops.fold(size, k, state, firsts, tuple(map(in_step, nexts)), outputs, origin)
        lasts, k = dict(zip(state, results, strict=False)), arrays.loop_index(size)
        was_kept, *stored = (arrays.index(x, k) for x in results[len(state) :])
        is_kept, items = was_kept, tuple(stored)
    if is_single and keeps_all:
        made = arrays.results(Build(size, k, items, origin))
    else:
        made = arrays.results(FlatMap(size, k, is_kept, items, not is_single, origin))
    at_end = count.at(size, origin)
    end = transform(lambda x: Substitution(lasts)(at_end(x)), rest)
    return prefixed(site, refill(front, made), end)


def _appended(
    site: CallSite, goes_on: Node, steps: list[tuple[Param, Node, Node]], front: Value, rest: Value
) -> Value | None:
    """If each round gives one number or none, the `rest` is added after the loop."""
    origin, rows = site.origin(), leaves(front, site.span)
    singles = [found for row in rows if row.rank == 1 and (found := only_element(row))]
    if len(singles) < len(rows):
        return None
    empties = [arrays.empty(row.dtype, 1) for row in rows]
    made = [*map(loops.state_for, empties)]
    is_kept = after([too_deep(site, arrays.size(made[0]))], singles[0][0])
    longer = (
        select(is_kept, arrays.append(old, arrays.stack([item], origin), False, origin), old)
        for old, (_, item) in zip(made, singles, strict=True)
    )
    state, firsts, nexts = zip(*steps, *zip(made, empties, longer, strict=True), strict=True)
    *lasts, _ = loops.loop_while(state, firsts, goes_on, nexts, origin)
    at_end = Substitution(dict(zip(state, lasts, strict=True)))
    return prefixed(site, refill(front, map(at_end, made)), transform(at_end, rest))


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
