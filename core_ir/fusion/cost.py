"""What one element of a Core array costs to compute, for choosing recompute or store."""

import math

from ...lang.dtypes import BOOL, INT
from ..nodes import (
    After,
    Build,
    Call,
    Check,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Polynomial,
    Project,
    Select,
    Size,
    bare,
    reachable,
)

# Storing an element and loading it again costs about this much, so anything cheaper is recomputed.
RECOMPUTE_CYCLES = 4
_ROUTINE_CYCLES = 30
_GATHER_CYCLES = 4


def cycles(node: Node) -> float:
    """The cost of a node by itself. Index arithmetic folds into addresses, so it is nearly free."""
    match node:
        case Op(primitive, operands):
            is_index = operands[0].dtype in (INT, BOOL) and node.dtype in (INT, BOOL)
            return primitive.cycles / (8 if is_index else 1)
        case Index():
            return 0 if node.rank else 1
        case Select():
            return 0.5
        case Call():
            return _ROUTINE_CYCLES
        case Polynomial() | Check():
            return 0.125
        case Size() | After() | Param() | Project():
            return 0
    return math.inf


def _gathers(nodes: list[Node]) -> int:
    """How many of these load from a place that another of them has loaded."""
    loads = {node for node in nodes if isinstance(node, Index) and not node.rank}
    return sum(not loads.isdisjoint(reachable((load.index,))) for load in loads)


class RowCost:
    """`inlined` holds the producers whose cost falls on those who read them."""

    def __init__(self) -> None:
        self.inlined: set[Build] = set()
        self.known: dict[Build, float] = {}

    def rows(self, producer: Build) -> list[Build]:
        """The builds of the producer's rows, and of their rows, that vary with its index."""
        found = [row.loop for row in map(bare, producer.values) if isinstance(row, Project)]
        rows = (row for row in dict.fromkeys(found) if isinstance(row, Build))
        own = [row for row in rows if producer.index in row.free]
        return [inner for row in own for inner in (row, *self.rows(row))]

    def varying(self, producer: Build) -> list[Node]:
        """The nodes that run for each element, apart from the builds of the rows themselves."""
        nest = {producer, *self.rows(producer)}
        binders = {level.index for level in nest}
        seen: set[Node] = set()
        pending = list(producer.values)
        while pending:
            node = pending.pop()
            if node not in seen and not binders.isdisjoint(node.free):
                seen.add(node)
                pending += node.operands[:1] if isinstance(node, Check) else node.operands
                pending += node.body if node in nest else ()
        return [node for node in seen if node not in nest]

    def of(self, producer: Build) -> float:
        if producer not in self.known:
            nodes = self.varying(producer)
            self.known[producer] = sum(cycles(node) + self._behind(node) for node in nodes)
            self.known[producer] += _GATHER_CYCLES * _gathers(nodes)
        return self.known[producer]

    def _behind(self, node: Node) -> float:
        match node:
            case Index(Project(Build() as source)) if source in self.inlined:
                return self.of(source)
        return 0

    def is_view(self, producer: Build) -> bool:
        """Whether each element is one from another array, at an index that is plain arithmetic."""
        nodes = self.varying(producer)
        if not all(
            isinstance(node, Index | Polynomial | Param | Project | After | Size) for node in nodes
        ):
            return False
        loads = {node for node in nodes if isinstance(node, Index) and not node.rank}
        return all(loads.isdisjoint(node.operands) for node in nodes if not isinstance(node, After))

    def is_free_around(self, level: Build, row: Build) -> bool:
        """Whether `level` does next to nothing for each row but build it."""
        seen: set[Node] = set()
        pending: list[Node] = list(level.values)
        total = 0.0
        while pending:
            node = pending.pop()
            if node not in seen and level.index in node.free:
                seen.add(node)
                pending += node.operands + node.body
                is_inner = node is row or not node.free <= row.free | {level.index}
                total += 0 if is_inner else math.inf if isinstance(node, Loop) else cycles(node)
        return total <= RECOMPUTE_CYCLES
