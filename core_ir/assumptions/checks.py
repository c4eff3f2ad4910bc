"""Code is first made on the assumption that the function's sizes fit together.

A check of a shape under a loop's tests keeps the arrays behind it lazy. And the way back of a
derivative must compute nothing that could fail where the function would not, so each check would
guard all that comes after it. Both hide products from tiling. Such checks are therefore taken out,
and are tried ahead instead.

    grad (\\x -> .. if mask[i] then after (check m == n) ..)         after (assume m == n) grad ..

If one does not hold, the function may still be right, since it may never come to that check. The
call then starts again, on code that assumes nothing.
"""

from collections.abc import Collection
from dataclasses import replace

from ...lang.signature import Assumption
from ..nodes import (
    Check,
    ForeignCall,
    Function,
    Input,
    Invoke,
    Node,
    Nodes,
    Select,
    by_id,
    constant,
    reachable,
)
from ..patching import Patch
from ..procedures import call_graph
from ..queries import edges
from ..rewrite import Bindings
from ..simplify import build
from .equal_sizes import with_equal_sizes_merged
from .steady_states import with_steady_states

OF_SHAPES = "ShapeMismatch", "InvalidOption", "OutOfMemory"


def with_lazy_checks_assumed(function: Function) -> Function:
    """The other checks stay, so that most mistakes in shapes are told without a second compile."""
    while True:
        lazy = _lazy_checks(function.results)
        results, steady = with_steady_states(
            without_checks(function.results, lazy, 0), 0, _joins_axes
        )
        ahead = dict.fromkeys([*function.preconditions, *map(assumption, [*lazy, *steady])])
        tested = replace(function, preconditions=(*ahead,))
        if (function := with_equal_sizes_merged(tested)) is tested:
            return replace(tested, results=results)
        # With fewer sizes, a state may need no new shape.


def _joins_axes(test: Node) -> bool:
    """Whether it compares an argument's size with another, or with a number of rows or channels.

    A state may well be meant to shrink.
    """
    sides = [side for side in test.operands if (constant(side) or 0) < 2]
    return bool(sides) and all(isinstance(side, Input) and side.axes for side in sides)


def _lazy_checks(roots: Nodes) -> list[Check]:
    """Those of the arguments' sizes that are under a test in a loop, and under none outside.

    A test that no loop changes may be there to avoid them.
    """
    plain, lazy = set(roots), set[Node]()
    for node in reversed([node for node in reachable(roots) if node.may_fail]):
        needs = edges(node)
        is_fixed = isinstance(node, Select) and node.condition.is_total and not node.condition.free
        for group in (group for group in (plain, lazy) if node in group):
            group.update(needs.strict, needs.looped)
            lazy.update(() if is_fixed else needs.lazy)
    checks = sorted((node for node in lazy if isinstance(node, Check)), key=by_id)
    fixed = (check for check in checks if check.condition.is_total and not check.free)
    return [check for check in fixed if check.condition is not build.FALSE and _is_of_shapes(check)]


def _is_of_shapes(check: Check) -> bool:
    """Not of an index or a divisor that the caller gives, which may well go unused."""
    inputs = (node for node in reachable((check.condition,)) if isinstance(node, Input))
    return check.failure.code in OF_SHAPES or all(node.axes for node in inputs)


def assumption(check: Check) -> Node:
    return build.check(check.condition, Assumption.SizesFit.failure)


def without_checks(roots: Nodes, checks: Collection[Node], since: int) -> Nodes:
    if not (passed := set(checks)):
        return roots

    class Pass(Patch):
        def visit(self, node: Node, scope: Bindings) -> Node:
            return build.TRUE if node in passed else super().visit(node, scope)

    return tuple(map(Pass(roots, passed.__contains__, since), roots))


def with_assumptions_first(function: Function) -> Function | None:
    """Those about the arguments alone become preconditions.

    None if another is left, and the function may by then have done what it must not do twice.
    """
    ahead = [x for x in reachable(function.results) if _is_about_arguments(x)]
    if set(assumptions_in(function)).difference(ahead) and not _can_start_again(function):
        return None
    if not ahead:
        return function
    results = without_checks(function.results, ahead, min(map(by_id, ahead)))
    return replace(function, preconditions=(*function.preconditions, *ahead), results=results)


def assumptions_in(function: Function) -> list[Node]:
    return [*filter(_is_assumption, _all_nodes(function))]


def _can_start_again(function: Function) -> bool:
    nodes = _all_nodes(function)
    calls_c = (
        isinstance(x, ForeignCall) or (isinstance(x, Invoke) and x.callee.calls_c) for x in nodes
    )
    return not (function.donations or any(calls_c))


def _all_nodes(function: Function) -> list[Node]:
    called = (result for procedure in call_graph(function.roots) for result in procedure.results)
    return reachable((*function.roots, *called))


def _is_assumption(node: Node) -> bool:
    return isinstance(node, Check) and bool(Assumption.among([node.failure]))


def _is_about_arguments(node: Node) -> bool:
    return isinstance(node, Check) and node.failure == Assumption.SizesFit.failure and not node.free
