"""Fusion, second step: which of one block's nodes run as one statement.

The nodes that run in a block form a dependency graph. Loops of one size merge into one kernel,
sibling with sibling and producer with consumer, and branches on one condition into one branch,
wherever `_obstacle` finds nothing against it:

    s = reduce i < n: xs[i];  m = reduce j < n: f xs[j]     become one unit, and so one `Each`

No unit then depends on itself, and `ordering` puts each after those that it needs.
"""

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache

from ...core_ir.aliases import memory_of, taken_by
from ...core_ir.fusion.contractions import has_product, is_contraction, row_operands
from ...core_ir.nodes import (
    After,
    Build,
    Change,
    Counted,
    FlatMap,
    Fold,
    ForeignCall,
    Histogram,
    Index,
    Loop,
    Node,
    Project,
    Reduce,
    Select,
    Size,
    as_element,
    bare,
    by_id,
)
from ...core_ir.queries import is_scatter, row_of
from ...core_ir.views import as_views
from ...lang.origin import Origin, Role
from ..nodes import Invoke
from .ordering import Unit, defer_values, in_order, read_first
from .strictness import (
    ALWAYS,
    Guard,
    Strictness,
    Surroundings,
    analyse,
    place_the_rest,
    without_delay,
)

_CANDIDATES = 16  # how far back a node looks for a group, which keeps merging linear


@dataclass(frozen=True)
class Apart:
    """Two loops over one array that stay separate, and the report's name for the reason."""

    first: Origin
    second: Origin
    reason: str


@dataclass
class _Needs:
    """What one node needs of the others in its block."""

    nodes: set[Node] = field(default_factory=set)
    rows: set[Project] = field(default_factory=set)  # arrays read only at the loop's own index
    arrays: set[Hashable] = field(default_factory=set)  # all those read at it, along any axis
    inside: set[Node] = field(default_factory=set)  # what runs as a part of it
    calls_out: bool = False


class Scheduler:
    def __init__(self, policy: str, fuse: bool, writes_directly: bool) -> None:
        self.policy, self.fuse, self.writes_directly = policy, fuse, writes_directly
        self.apart: list[Apart] = []

    def units(
        self, roots: Sequence[Node], later: Sequence[Node], around: Surroundings
    ) -> list[Unit]:
        noted = len(self.apart)
        strictness, group = self._analysed(roots, later, around, {})
        if early := without_delay(strictness, roots, later):
            del self.apart[noted:]
            strictness, group = self._analysed(roots, later, around, early)
        placed = strictness.here.keys() | strictness.delays
        needs = {
            node: _needs(node, strictness, placed) for node in strictness.order if node in placed
        }
        unit: dict[Node, Unit] = {}
        for node in needs:
            members = group.get(node, [node])
            guard = strictness.here.get(node, ALWAYS)
            unit[node] = unit.get(members[0]) or Unit(
                members,
                guard,
                node in strictness.delays,
                node in strictness.selects,
                node in strictness.speculated,
            )
        _find_unstored(needs, unit, _reach([*roots, *later], strictness, placed).nodes)
        _find_results_only(needs, unit, roots, _reach(list(later), strictness, placed).nodes)
        _find_read_once(strictness, unit, [*roots, *later])
        waits = _waits(needs, unit)
        if any(isinstance(node, Change | Histogram) for node in strictness.order):
            _find_memory(needs, unit, strictness)
            read_first(waits)
            if self.writes_directly:
                defer_values(waits, unit)
        return in_order(waits, self.policy)

    def _analysed(
        self,
        roots: Sequence[Node],
        later: Sequence[Node],
        around: Surroundings,
        early: dict[Node, Guard],
    ) -> tuple[Strictness, dict[Node, list[Node]]]:
        strictness = analyse(roots, later, around, early)
        group = self._merge(strictness)
        place_the_rest(strictness, later, {node: members[0] for node, members in group.items()})
        return strictness, group

    def _merge(self, strictness: Strictness) -> dict[Node, list[Node]]:
        """Each node's group. A node joins the latest one that it can, and else starts its own."""
        keys = {node: key for node in strictness.order if (key := self._key(node, strictness))}
        if len(set(keys.values())) == len(keys) and sum(isinstance(n, Loop) for n in keys) < 2:
            return {}
        needs = {node: _needs(node, strictness, keys) for node in keys}
        group: dict[Node, list[Node]] = {}
        groups: list[list[Node]] = []
        for node in keys:
            for members in reversed(groups[-_CANDIDATES:]):
                related = _are_related(node, members, needs)
                same = keys[members[0]] == keys[node]
                if same and (related or isinstance(node, Select)):
                    reason = _obstacle(node, members, needs, group)
                else:
                    reason = "ShapeMismatch" if _differ_in_length(node, members[0], needs) else ""
                if reason is None:
                    break
                if reason and isinstance(node, Loop) and isinstance(members[0], Loop):
                    self.apart.append(Apart(members[0].origin, node.origin, reason))
            else:
                members = []
                groups.append(members)
            members.append(node)
            group[node] = members
        return group

    def _key(self, node: Node, strictness: Strictness) -> Hashable:
        """Only nodes with equal keys can merge."""
        if (
            node not in strictness.here
            or node in strictness.selects
            or node in strictness.around.delayed
        ):
            return None
        if isinstance(node, Select):
            return "if", node.condition, strictness.here[node]
        if isinstance(node, Counted) and self.fuse and not as_views(node):
            return "each", bare(node.size), strictness.here[node]
        return None


def _waits(needs: dict[Node, _Needs], unit: dict[Node, Unit]) -> dict[Unit, set[Unit]]:
    """The units that each must follow. A unit stands where its last member did."""
    last = {unit[node]: k for k, node in enumerate(needs)}
    waits: dict[Unit, set[Unit]] = {u: set() for u in sorted(last, key=last.__getitem__)}
    for node, found in needs.items():
        own = unit[node]
        # An array that only a delay reads has no unit of its own.
        rows = (r if r in unit and unit[r.loop] is not own else r.loop for r in found.rows)
        waits[own] |= {unit[source] for source in [*found.nodes, *rows]} - {own}
    return waits


def _needs(node: Node, strictness: Strictness, placed: Container[Node]) -> _Needs:
    index = node.index if isinstance(node, Counted) else None
    # A total size is computed where a guard asks for it, which may be before its turn.
    guards = [n for sizes in strictness.here.get(node, ()) for n in sizes if not n.is_total]
    found = _reach([*strictness.edges[node], *guards], strictness, placed, index)
    found.inside.add(node)
    return found


def _reach(
    starts: list[Node], strictness: Strictness, placed: Container[Node], index: Node | None = None
) -> _Needs:
    """Follows edges up to the nearest nodes that are `placed`."""
    found, seen = _Needs(), set()
    while starts:
        node = starts.pop()
        if node in seen or node not in strictness.edges:
            continue
        seen.add(node)
        if node in placed:
            found.nodes.add(node)
            continue
        found.inside.add(node)
        found.calls_out |= isinstance(node, ForeignCall) or (
            isinstance(node, Invoke) and node.callee.calls_c
        )
        if isinstance(node, Index) and bare(node.index) is index:
            array = node.array
            found.arrays.add(array.loop if isinstance(array, Project) else array)
            whole, rows = as_element(array)
            if any(not row.free <= strictness.around.params for row in rows):
                found.arrays.add((whole, len(rows)))  # a column
            if (
                isinstance(array, Project)
                and array.loop in placed
                and _can_lend_rows(array, strictness)
            ):
                found.rows.add(array)
                starts.append(node.index)
                continue
        starts += strictness.edges[node]
    return found


def _can_lend_rows(array: Project, strictness: Strictness) -> bool:
    """Whether a reader that merges with the array's loop may take each row as it is made."""
    is_kept = isinstance(array.loop, Build) and array.loop.origin.role is Role.Materialize
    return array.loop in strictness.here and row_of(array) is not None and not is_kept


def _are_related(node: Node, members: list[Node], needs: dict[Node, _Needs]) -> bool:
    """Whether merging saves a pass over some array."""
    read = needs[node].arrays
    if not any(member in read or not read.isdisjoint(needs[member].arrays) for member in members):
        return False
    # What an outer loop does not change can go into a table, unless it is merged with what it does.
    if any(_is_common_beside(a, b) for m in members for a, b in ((node, m), (m, node))):
        return False
    # Two products share their tiles well only if their rows are the same.
    are_products = len(node.free) > 1 and all(map(is_contraction, [node, *members]))
    return not are_products or not row_operands(node).isdisjoint(row_operands(members[0]))


def _is_common_beside(loop: Node, other: Node) -> bool:
    is_own = bool(loop.free) and loop.free < other.free
    return is_own and isinstance(loop, Reduce) and is_contraction(other)


def _differ_in_length(a: Node, b: Node, needs: dict[Node, _Needs]) -> bool:
    if not (isinstance(a, Counted) and isinstance(b, Counted)):
        return False
    return bare(a.size) is not bare(b.size) and not needs[a].arrays.isdisjoint(needs[b].arrays)


def _obstacle(
    node: Node, members: list[Node], needs: dict[Node, _Needs], group: dict[Node, list[Node]]
) -> str | None:
    """Why the node cannot join the group, or None."""
    rows = needs[node].rows
    pending = [*needs[node].nodes, *(row.loop for row in rows if row.loop not in members)]
    seen: set[Node] = set()
    while pending:
        other = pending.pop()
        if other in members:
            return "DataDependency"
        if other not in seen:
            seen.update(group[other])
            for found in (needs[member] for member in group[other]):
                pending += [*found.nodes, *(row.loop for row in found.rows)]
    if isinstance(node, Select):
        return None
    if any(needs[loop].calls_out for loop in [node, *members]):
        return "SideEffects"
    if _has_array_state(node) or any(map(_runs_alone, members)):
        return "DataDependency"
    # A parallel loop joins a sequential one only to take its rows as they are made.
    takes_rows = any(row.loop in members for row in rows)
    is_ordered = any(map(_is_sequential, members))
    if is_ordered and takes_rows and isinstance(node, Counted) and has_product(node):
        return "DataDependency"  # a product needs many rows at once
    if any(map(_has_array_state, members)) and not takes_rows:
        return "DataDependency"
    can_join = is_ordered if _is_sequential(node) else takes_rows or not is_ordered
    return None if can_join else "DataDependency"


def _has_array_state(loop: Node) -> bool:
    if isinstance(loop, Fold):
        return any(param.rank for param in loop.state)
    return isinstance(loop, Histogram)


def _runs_alone(loop: Node) -> bool:
    return is_scatter(loop) or isinstance(loop, Histogram)


def _is_sequential(loop: Node) -> bool:
    return isinstance(loop, Fold | FlatMap)


def _find_unstored(needs: dict[Node, _Needs], unit: dict[Node, Unit], results: set[Node]) -> None:
    needed = results.union(*(found.nodes for found in needs.values()))
    for node, found in needs.items():
        needed.update(row for row in found.rows if unit[row.loop] is not unit[node])
    for node in needs:
        if isinstance(node, Project) and node.rank and node not in needed and node.loop in unit:
            unit[node.loop].unstored.add(node)


def _find_results_only(
    needs: dict[Node, _Needs], unit: dict[Node, Unit], roots: Sequence[Node], later: set[Node]
) -> None:
    counts = Counter(map(bare, roots))
    read = later.union(*(found.nodes - {bare(node)} for node, found in needs.items()))
    for node in counts.keys() - set(map(bare, read)):
        if counts[node] == 1 and node in unit:
            unit[node].results_only.add(node)


def _find_read_once(
    strictness: Strictness, unit: dict[Node, Unit], results: Sequence[Node]
) -> None:
    readers = Counter(map(bare, results))
    for node, found in strictness.edges.items():
        if not isinstance(node, After):
            readers.update(bare(operand) for operand in found if operand.rank)
    for node, own in unit.items():
        if node.rank and readers[node] == 1 and own.guard == ALWAYS and not own.is_delay:
            own.read_once.add(node)


def _find_memory(needs: dict[Node, _Needs], unit: dict[Node, Unit], strictness: Strictness) -> None:
    memory = cache(memory_of)
    for node, found in needs.items():
        unit[node].takes |= taken_by(found.inside)
        for inner in sorted(found.inside, key=by_id):
            if isinstance(inner, Change | Histogram):
                unit[node].origin = inner.origin
        readers = (inner for inner in found.inside if not isinstance(inner, Size | After))
        for operand in {x for reader in readers for x in strictness.edges[reader] if x.rank}:
            unit[node].reads |= memory(operand)
