"""The order in which a block's units run. The policy chooses among those that are ready.

locality      the depth-first order, in which a consumer follows its producers
lexical       the loop that is earliest in the source
parallelism   the loop that the most other loops wait for
"""

import heapq
from collections.abc import Container
from dataclasses import dataclass, field
from math import inf

from ...core_ir.nodes import Loop, Node
from ...lang.diagnostics import CompilerBug
from .strictness import Guard


@dataclass(eq=False)
class Unit:
    """Nodes that run as one statement."""

    members: list[Node]
    guard: Guard
    is_delay: bool = False
    is_select: bool = False
    read_once: set[Node] = field(default_factory=set)  # arrays that just one node needs
    unstored: set[Node] = field(default_factory=set)  # arrays that only the unit itself reads
    results_only: set[Node] = field(default_factory=set)  # results of the block that nothing reads


def in_order(waits: dict[Unit, set[Unit]], updates: Container[Unit], policy: str) -> list[Unit]:
    """`waits` has the units in depth-first order, each with those it follows. It is used up."""
    position = {unit: k for k, unit in enumerate(waits)}
    feeds: dict[Unit, list[Unit]] = {unit: [] for unit in waits}
    for unit, sources in waits.items():
        for source in sources:
            feeds[source].append(unit)

    def priority(unit: Unit) -> tuple[bool, float, int, Unit]:
        # An update waits for every other reader of its array, so that it can work in place.
        return unit in updates, _rank(unit, feeds, policy), position[unit], unit

    ready = [priority(unit) for unit, sources in waits.items() if not sources]
    heapq.heapify(ready)
    ordered = []
    while ready:
        unit = heapq.heappop(ready)[-1]
        ordered.append(unit)
        for follower in feeds[unit]:
            waits[follower].remove(unit)
            if not waits[follower]:
                heapq.heappush(ready, priority(follower))
    if len(ordered) < len(waits):
        raise CompilerBug("merging made the dependency graph cyclic")
    return ordered


def _rank(unit: Unit, feeds: dict[Unit, list[Unit]], policy: str) -> float:
    loops = [member for member in unit.members if isinstance(member, Loop)]
    if policy == "locality" or not loops:
        return -inf
    if policy == "lexical":
        return min(loop.origin.span.start for loop in loops)
    return -len(_next_kernels(unit, feeds))


def _next_kernels(unit: Unit, feeds: dict[Unit, list[Unit]]) -> set[Unit]:
    """The loops that follow the unit with no other loop between."""
    seen: set[Unit] = set()
    pending = list(feeds[unit])
    while pending:
        follower = pending.pop()
        if follower not in seen:
            seen.add(follower)
            pending += () if isinstance(follower.members[0], Loop) else feeds[follower]
    return {follower for follower in seen if isinstance(follower.members[0], Loop)}
