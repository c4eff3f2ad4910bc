"""Finds the checks of sizes that a derivative assumes, as `assumptions/checks.py` describes."""

from ...lang.origin import Origin
from ..assumptions.checks import without_checks
from ..assumptions.steady_states import with_steady_states
from ..nodes import Check, Mark, Node, Nodes, reachable
from ..simplify import build
from .failures import Failures
from .steps import is_index


def with_sizes_assumed(roots: Nodes, since: int, origin: Origin) -> tuple[Nodes, list[Check]]:
    """The roots, and the checks that they no longer have. One may have hidden another."""
    assumed: list[Check] = []
    while True:
        roots, steady = with_steady_states(roots, since)
        more = _checks_of_sizes(roots, since, origin)
        if not (more or steady):
            return roots, assumed
        roots, assumed = without_checks(roots, more, since), assumed + steady + more


def _checks_of_sizes(roots: Nodes, since: int, origin: Origin) -> list[Check]:
    """Those that no loop changes, unless a test that none changes may be there to avoid them."""
    failures = Failures(roots, since, origin)
    own = {param for node in reachable(roots, since) for param in node.binders}

    def is_fixed(test: Node) -> bool:
        return test.is_total and test.free.isdisjoint(own)

    found = {
        check: None
        for steps, check in failures.checks
        if isinstance(check, Check) and check.id >= since and _is_of_sizes(check)
        if is_fixed(check.condition) and check.condition is not build.FALSE
        if all(is_index(step) or step in failures.runs or not is_fixed(step) for step in steps)
    }
    return [*found]


def _is_of_sizes(check: Check) -> bool:
    """And not of what is being differentiated."""
    return not any(isinstance(node, Mark) for node in reachable((check.condition,)))
