"""Reads of an array that would come after its update, and the least that must be saved for them.

Core is lazy, so a read may be left to a branch or a loop that runs once the array has changed.
That would keep the old array alive, and the update would have to copy all of it.

    b = a with [i] = 0                      old = if i is in range then a[i] else 0
    if b[j] > 3 then a[i] ..                b = a with [i] = 0;  if b[j] > 3 then old ..

Along each axis a snapshot has one index, the window that a loop's index moves through, or all.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import zip_longest

from ...core_ir.nodes import (
    After,
    Call,
    Const,
    Index,
    Input,
    Node,
    Op,
    Param,
    Polynomial,
    Select,
    Size,
    Table,
    bare,
    by_id,
)
from ...core_ir.queries import edges
from ...core_ir.rewrite import rebuilt
from ...core_ir.simplify import arrays
from ...core_ir.simplify.bounds import poly
from ...core_ir.simplify.build import ONE, TRUE, ZERO, from_poly, nonnegative, op, select, share
from ...lang.origin import Origin, Role
from .strictness import Guard


@dataclass(frozen=True)
class Snapshot:
    """`saved` has what `read` may give. Along each axis it begins at a `start`, or is one element.

    It is safe to compute whenever the `guards` hold.
    """

    read: Node
    saved: Node
    starts: list[Node | None]
    guards: set[Guard]


class Uses:
    """The nodes under `roots` that are still to run, by the arrays that they use."""

    def __init__(self, roots: Iterable[Node], is_settled: Callable[[Node], bool]) -> None:
        self.of: dict[Node, list[Node | None]] = defaultdict(list)  # None stands for the block
        self.seen: set[Node] = set()
        pending = [*roots]
        for root in pending:
            self.of[bare(root)].append(None)
        while pending:
            if (node := pending.pop()) not in self.seen:
                self.seen.add(node)
                operands = [] if is_settled(node) else [*edges(node)]
                pending += operands
                for operand in () if isinstance(node, Size | After) else operands:
                    self.of[bare(operand)].append(node)

    def arrays(self) -> list[Node]:
        return sorted((node for node in self.of if node.rank), key=by_id)


class Planner:
    """`done` nodes have run, some only under `guards`, and `params` are in scope."""

    def __init__(
        self,
        done: Container[Node],
        guards: Mapping[Node, Guard],
        params: frozenset[Param],
        origin: Origin,
    ) -> None:
        self.done, self.guards, self.params = done, guards, params
        self.origin = replace(origin, role=Role.Partial, demand=None)
        self.needed: set[Guard] = set()

    def plan(self, array: Node, uses: Uses, exempt: Container[Node] = ()) -> list[Snapshot] | None:
        """Snapshots that serve all the uses of an array, or None if they need the whole of it."""
        found: list[Snapshot] = []
        for user in dict.fromkeys(uses.of[array]):
            if not isinstance(user, Index):
                return None
            if user in exempt:
                continue
            inner = self.plan(user, uses, exempt) if user.rank else None
            if inner is None and (whole := self._snapshot(user)):
                inner = [whole]
            if inner is None:
                return None
            found += inner
        return found

    def _snapshot(self, read: Node) -> Snapshot | None:
        array, indices = self._split(read)
        self.needed = {self.guards[array]} if array in self.guards else set()
        sizes = [self._size(array, axis) for axis in range(array.rank)]
        axes = [self._along(i, size) for i, size in zip_longest(indices, sizes)]
        if all(count is size for (_, count), size in zip(axes, sizes, strict=True)):
            return None
        points = [_within(i, n) for (i, count), n in zip(axes, sizes, strict=True) if not count]
        exists = reduce(partial(op, "and"), [TRUE, *points])

        def part(whole: Node, rest: Sequence[tuple[Node, Node | None]]) -> Node:
            if not rest:
                return whole
            (start, count), *others = rest
            if count is None:
                return part(arrays.index(whole, start), others)
            origin = replace(self.origin, role=Role.Materialize)
            return arrays.generate(
                select(exists, count, ZERO),
                lambda k: part(arrays.index(whole, op("add", start, k)), others),
                origin,
            )

        saved = part(array, axes)
        saved = saved if saved.rank else select(exists, saved, arrays.empty(saved.dtype, 0))
        starts = [count and start for start, count in axes[: len(indices)]]
        return Snapshot(read, saved, starts, self.needed)

    def _split(self, read: Node) -> tuple[Node, list[Node]]:
        """The nearest array that is at hand, and the indices that lead from it to the read."""
        indices: list[Node] = []
        while isinstance(read, Index) and read not in self.done:
            indices.insert(0, read.index)
            read = read.array
        return read, indices

    def _size(self, array: Node, axis: int) -> Node:
        known = arrays.known_size(array, axis, existing=axis)
        return (known and bare(known).is_total and bare(known)) or share(Size, array, axis)

    def _along(self, index: Node | None, size: Node) -> tuple[Node, Node | None]:
        """The first index to save, and how many; None if that index is the only one."""
        if index and (point := self._safe(index)):
            return point, None
        moving = [*index.free - self.params] if index else []
        line = poly(index).linear_in(moving[0]) if index and len(moving) == 1 else None
        if not (line and line[0].value in (1, -1) and moving[0].bound):
            return ZERO, size
        first, count = self._safe(from_poly(line[1])), self._safe(moving[0].bound)
        if not (first and count):
            return ZERO, size
        if line[0].value == -1:
            first = op("add", op("sub", first, count), ONE)
        start = op("min", nonnegative(first), size)
        left = op("sub", count, op("sub", start, first))
        return start, op("min", nonnegative(left), op("sub", size, start))

    def _safe(self, node: Node, is_sure: bool = True) -> Node | None:
        """A scalar that cannot fail, and has the node's value wherever that can be computed.

        If it `is_sure` to be needed by the read, then so are the guards of what it uses.
        """
        node = bare(node)
        if not node.free <= self.params or (node in self.guards and not is_sure):
            return None
        if node in self.guards:
            self.needed.add(self.guards[node])
        if node in self.done or isinstance(node, Const | Input | Param | Table):
            return node
        if isinstance(node, Size):
            return node if self._safe(node.array, is_sure) is node.array else None
        if isinstance(node, Index) and not node.rank:
            return self._safe_load(node, is_sure)
        if node.rank or not isinstance(node, Op | Polynomial | Call | Select):
            return None
        arms = node.operands[1:] if isinstance(node, Select) else ()
        safe = {x: self._safe(x, is_sure and x not in arms) for x in node.operands}
        known = {old: new for old, new in safe.items() if new}
        return rebuilt(node, known) if len(known) == len(safe) else None

    def _safe_load(self, load: Node, is_sure: bool) -> Node | None:
        array, indices = self._split(load)
        place = [safe for index in indices if (safe := self._safe(index, is_sure))]
        if len(place) < len(indices) or self._safe(array, is_sure) is not array:
            return None
        tests = [_within(index, self._size(array, axis)) for axis, index in enumerate(place)]
        element = reduce(arrays.index, place, array)
        return select(reduce(partial(op, "and"), tests), element, arrays.empty(load.dtype, 0))


def _within(index: Node, size: Node) -> Node:
    return op("and", op("le", ZERO, index), op("lt", index, size))
