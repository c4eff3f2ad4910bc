"""The order in which a block's units run. The policy chooses among those that are ready.

locality      the depth-first order, in which a consumer follows its producers
lexical       the loop that is earliest in the source
parallelism   the loop that the most other loops wait for
"""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf

from ...core_ir.nodes import Build, Loop, Node, Project, Splice, Update, bare
from ...lang.diagnostics import CompilerBug
from ...lang.origin import Origin
from .strictness import Guard


@dataclass(eq=False)
class Unit:
    """Nodes that run as one statement."""

    members: list[Node]
    guard: Guard
    is_delay: bool = False
    is_select: bool = False
    is_speculated: bool = False
    read_once: set[Node] = field(default_factory=set)  # arrays that just one node needs
    unstored: set[Node] = field(default_factory=set)  # arrays that only the unit itself reads
    results_only: set[Node] = field(default_factory=set)  # results of the block that nothing reads
    reads: set[Node] = field(default_factory=set)  # memory, if some unit of the block takes any
    takes: set[Node] = field(default_factory=set)  # memory that it would like to write to
    origin: Origin | None = None  # of an update in it
    deferred: list["Unit"] = field(default_factory=list)  # those that make what it writes there


Waits = dict[Unit, set[Unit]]  # the units in depth-first order, each with those that it follows


def read_first(waits: Waits) -> None:
    """Makes a unit that takes memory follow those that read it, unless they need its result."""
    readers: dict[Node, list[Unit]] = defaultdict(list)
    for unit in waits:
        for array in unit.reads - unit.takes:
            readers[array].append(unit)
    for unit in waits:
        others = {reader for array in unit.takes for reader in readers[array]} - waits[unit]
        waits[unit] |= {other for other in others if not _follows(other, unit, waits)}


def _follows(unit: Unit, earlier: Unit, waits: Waits) -> bool:
    seen, pending = {unit}, [unit]
    while pending and earlier not in seen:
        new = waits[pending.pop()] - seen
        seen |= new
        pending += new
    return earlier in seen


def defer_values(waits: Waits, units: dict[Node, Unit]) -> None:
    """A build that only an update needs is left to that update, which may make it in its place."""
    followers = Counter(source for sources in waits.values() for source in sources)
    for change, unit in units.items():
        if not isinstance(change, Update | Splice) or unit.is_delay:
            continue
        array = bare(change.value)
        if not (isinstance(array, Project) and isinstance(array.loop, Build) and array in units):
            continue
        chain = [units[n] for n in dict.fromkeys([array.loop, array, change.value]) if n in units]
        own = Counter(source for part in [*chain, unit] for source in waits[part])
        is_alone = chain[0].members == [array.loop] and len(array.loop.values) == 1
        is_private = all(followers[part] == own[part] and not part.is_delay for part in chain)
        if is_alone and is_private and array in units[array].read_once:
            unit.deferred = chain
            followers -= own
            waits[unit] = waits[unit].union(*map(waits.pop, chain)).difference(chain)
            followers.update(waits[unit])


def in_order(waits: Waits, policy: str) -> list[Unit]:
    """`waits` is used up."""
    position = {unit: k for k, unit in enumerate(waits)}
    feeds: dict[Unit, list[Unit]] = {unit: [] for unit in waits}
    for unit, sources in waits.items():
        for source in sources:
            feeds[source].append(unit)

    def priority(unit: Unit) -> tuple[bool, float, int, Unit]:
        # An update waits as long as it can, since what it does not wait for may be read too late.
        return bool(unit.takes), _rank(unit, feeds, policy), position[unit], unit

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
