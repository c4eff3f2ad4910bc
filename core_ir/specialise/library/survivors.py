"""The fold of `maximumBy` and `minimumBy`, which carries the best element's keys beside it.

    if key best <= key x then x else best    =>    if k <= key x then (x, key x) else (best, k)

A key is any part of the test that always runs, and that depends on the best element alone.
"""

from collections.abc import Sequence

from ....lang.origin import Role
from ...nodes import (
    After,
    Call,
    Check,
    Invoke,
    Node,
    Op,
    Param,
    Polynomial,
    Select,
    While,
    reachable,
)
from ...rewrite import Substitution, substitute
from ...simplify import arrays, build, loops
from ..base import combinators
from ..base.branches import choose
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.values import Product, Value, apply, element, fields, leaves, length, refill, scalar

builtin = Table()


def _keys(test: Node, best: Sequence[Param], rival: Sequence[Param]) -> list[Node]:
    keys, seen, pending = [], set[Node](), [test]
    while pending:
        node = pending.pop()
        if node in seen or node.rank or node.free.isdisjoint(best) or isinstance(node, Param):
            continue
        seen.add(node)
        if node.free.isdisjoint(rival):
            keys.append(node)
        elif isinstance(node, Select):
            pending.append(node.condition)
        elif isinstance(node, After):
            pending.append(node.value)
        elif isinstance(node, Op | Polynomial | Call):
            pending += node.operands
    return keys


@builtin("survivor", 2)
def _survivor(site: CallSite, displaces: Value, xs: Value) -> Value:
    span, blank = site.span, combinators.blank_row(site, xs)
    size = length(combinators.visited(site, xs), span)
    best, rival = ([loops.state_for(leaf) for leaf in leaves(blank, span)] for _ in range(2))
    test = scalar(
        site.evaluator.in_loop(lambda: apply(displaces, refill(blank, best), refill(blank, rival))),
        span,
    )
    keys = _keys(test, best, rival)
    no_keys = Product(tuple(arrays.empty(key.dtype, 0) for key in keys))
    # A single element is never compared, so its keys must not fail or run for ever.
    is_safe = not any(isinstance(node, Check | While | Invoke) for node in reachable(tuple(keys)))
    has_keys = build.TRUE if is_safe else build.op("lt", build.ONE, size)

    def step(i: Node, state: Value) -> list[Value]:
        (so_far, carried), x = fields(state, span), element(xs, i, span)
        sides = leaves(so_far, span) + leaves(x, span)
        given = Substitution(dict(zip(best + rival, sides, strict=True)))
        given.scope.copies.update(zip(keys, leaves(carried, span), strict=True))
        own = Product(substitute(keys, dict(zip(best, leaves(x, span), strict=True))))
        keyed = Product((x, choose(has_keys, own, no_keys, span)))
        wins = build.select(build.op("eq", i, build.ZERO), build.TRUE, given(test))
        return [choose(wins, keyed, state, span)]

    last = combinators.steps(site, size, Product((blank, no_keys)), step, Role.Fold).fields[0]
    return fields(last, span)[0]
