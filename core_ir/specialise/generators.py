"""A function that gives the front of a list and then calls itself is a stream of those fronts.

    from n = n : from (n + 1)          the state is n; a step gives n, and then has n + 1

So it takes no stack, makes only what is asked of it, and may be endless.
"""

from collections.abc import Sequence

from ...lang.dtypes import BOOL, INT
from ..nodes import Node, Param
from ..rewrite import Substitution
from ..simplify.build import ONE, TRUE, ZERO, after, op, select
from . import lists, streams
from .branches import choose
from .context import CallSite
from .pending import only_element, too_deep
from .values import (
    Jump,
    Pending,
    Product,
    Step,
    Stream,
    Value,
    as_stream,
    leaves,
    refill,
    transform,
)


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
    return lists.remember(site, streams.stored(site, stream(True)), lambda: stream(False))
