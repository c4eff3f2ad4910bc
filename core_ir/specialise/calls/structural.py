"""A recursion that makes one call at each level, and whose depth can be counted, is a fold.

    total (x : xs) = x + total xs            fold k < n from 0: xs[n - 1 - k] + the total so far

It starts from the deepest level, as `foldr` does. So it takes no stack, and gets all that a fold
gets, such as vectors, a place to append to, and a derivative in linear time.
"""

from collections.abc import Sequence
from functools import cache, reduce

from ...nodes import ForeignCall, Invoke, Node, Nodes, Param, Procedure, Select, reachable
from ...patching import Exchange
from ...queries import edges
from ...simplify import arrays, loops
from ...simplify.build import FALSE, ONE, TRUE, after, op, select
from ...simplify.inductions import count_of
from ..base.context import CallSite
from ..base.pending import ends_in_time


def as_fold_from_the_end(
    site: CallSite, procedure: Procedure, token: Param, results: Nodes, given: Nodes
) -> Nodes | None:
    """The results of a first call on `given`. The body's own calls have `token` as an operand."""
    parameters, nodes = procedure.parameters, reachable(results, token.id)
    calls = [node for node in nodes if isinstance(node, Invoke) and token in node.free]
    if len(calls) != 1 or (call := calls[0]).callee is not procedure or any(map(_calls_c, nodes)):
        return None
    is_in_a_loop = not call.free <= {param for result in results for param in result.free}
    if is_in_a_loop or not (goes_on := _when(call, results)):
        return None
    count = count_of(parameters, given, goes_on, call.operands[:-1])
    if not count or count.arguments_may_fail or len(count.inductions) < len(parameters):
        return None
    origin, inner = site.origin(), arrays.results(call)
    size = after([ends_in_time(site, count)], count.trips)

    def level(depth: Node, deeper: Sequence[Node]) -> Nodes:
        apart = Exchange({}, dict(zip(inner, deeper, strict=True)), [token])
        return tuple(map(count.at(depth, origin), map(apart, results)))

    firsts = level(size, [arrays.empty(x.dtype, x.rank) for x in inner])
    k, state = arrays.loop_index(size), tuple(map(loops.state_for, firsts))
    depth = op("sub", op("sub", count.trips, ONE), k)
    checks = count.checks(count.at(depth, origin))
    nexts = tuple(after(checks, result) for result in level(depth, state))
    return loops.fold(size, k, state, firsts, nexts, (), origin)


def _calls_c(node: Node) -> bool:
    """Such a call may show its order, as `trace` does."""
    return isinstance(node, ForeignCall) or (isinstance(node, Invoke) and node.callee.calls_c)


def _when(call: Invoke, results: Nodes) -> Node | None:
    """The test under which a level makes the call, unless that depends on what the call gives."""
    token = call.operands[-1]

    def either(tests: Sequence[Node | None]) -> Node | None:
        known = [test for test in dict.fromkeys(tests) if test]
        if TRUE in known or None in tests:
            return TRUE if TRUE in known else None
        return reduce(lambda a, b: select(a, TRUE, b), [FALSE, *known])

    @cache
    def needs(node: Node) -> Node | None:
        if node is call or token not in node.free:
            return TRUE if node is call else FALSE
        if isinstance(node, Select) and token not in node.condition.free:
            a, b = needs(node.then), needs(node.otherwise)
            return a and b and select(node.condition, a, b)
        found = either([*map(needs, edges(node).strict)])
        is_all = all(token not in x.free for x in (*edges(node).looped, *edges(node).lazy))
        return found if is_all or found is TRUE else None

    return either([*map(needs, results)])
