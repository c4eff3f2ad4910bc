"""Stores rows that may differ in length one after another, with a table of their lengths.

Rows that are fused into their readers need not agree. So rows that are stored must not have to
either, or the cost model would decide whether a program fails.

    rs = build i < n: f i            lengths, data = fold i < n: yield length (f i), spread (f i)
    .. rs[k] ..                      starts = the running sums of lengths
                                     .. build j < lengths[k]: data[starts[k] + j] ..

Rows of rows get a table for each depth. An array stays a rectangle if it is only used whole, or if
every use of it checks that it is one.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.origin import Origin, Role
from ..fusion.producer_consumer import fuse_always
from ..fusion.uses import Uses
from ..nodes import (
    After,
    Build,
    Counted,
    FlatMap,
    Fold,
    Function,
    Histogram,
    Index,
    Invoke,
    Loop,
    Node,
    Param,
    Project,
    Regular,
    Select,
    Size,
)
from ..queries import edges
from ..rewrite import Bindings, Replace
from ..simplify import arrays, build, loops


def pack_ragged(function: Function, stored: Collection[Origin]) -> Function | None:
    """Packs the ragged arrays among those that are `stored`. It gives None if there are none."""
    if not stored:
        return None
    uses = Uses(function)
    pending = [a for loop in uses.loops if loop.origin in stored for a in _ragged(loop, uses)]
    chosen: dict[Counted, set[int]] = {}
    for array in pending:
        users = _users(array, uses)
        sizes = [user for user in users if isinstance(user, Size)]
        is_whole = any(user in uses.roots or not isinstance(user, Size | After) for user in users)
        is_read = any(isinstance(user, Index) for user in users) or not is_whole
        if is_read and not _is_checked(array, sizes, function, uses):
            assert isinstance(array.loop, Counted)
            chosen.setdefault(array.loop, set()).add(array.position)
        # An array that is a row of another is read when that one is.
        for outer in (user for user in users if isinstance(user, Loop)):
            pending += [a for a in _ragged(outer, uses) if a not in pending]
    if not chosen:
        return None
    views = {loop: replace(loop.origin, role=Role.Partial) for loop in chosen}
    packings = {loop: _Packing(loop, views[loop]) for loop in chosen}
    replaced: dict[Loop, Mapping[int, Node]] = {
        loop: packings[loop].results(positions) for loop, positions in chosen.items()
    }
    data = {array: own for packing in packings.values() for array, own in packing.data.items()}
    return fuse_always(_Unpacking(replaced, data).function(function), {*views.values()})


class _Unpacking(Replace):
    """What only waits for a packed array waits for its `data`, or its rows would have to agree."""

    def __init__(
        self, replaced: Mapping[Loop, Mapping[int, Node]], data: Mapping[Node, Node]
    ) -> None:
        super().__init__(replaced)
        self.data = data

    def visit(self, node: Node, scope: Bindings) -> Node:
        if not isinstance(node, After):
            return super().visit(node, scope)
        return build.after([self._effect(e, scope) for e in node.effects], self(node.value, scope))

    def _effect(self, node: Node, scope: Bindings) -> Node:
        def waiting(*effects: Node) -> Node:
            return build.after([self._effect(effect, scope) for effect in effects], build.TRUE)

        if node.rank > 1 and isinstance(node, Select):
            test = self(node.condition, scope)
            return build.select(test, waiting(node.then), waiting(node.otherwise))
        if node.rank > 1 and isinstance(node, After):
            return waiting(*node.effects, node.value)
        return self(self.data.get(node, node), scope)


def _ragged(loop: Loop, uses: Uses) -> list[Project]:
    if isinstance(loop, Histogram | Invoke):
        return []  # each of its results is one rectangle
    results = (result for result in uses.users[loop] if isinstance(result, Project))
    return [array for array in results if array.rank > 1 and _depth(array)]


def _depth(array: Project) -> int:
    """The last axis along which the array's parts may differ, or 0 if there is none."""
    if isinstance(array.loop, Fold) and array.position in array.loop.spread:
        return 0  # it is packed already
    return max((k for k in range(array.rank) if not arrays.known_size(array, k)), default=0)


def _users(array: Node, uses: Uses) -> list[Node]:
    """Of the array, and of the checks and branches that pass it on. A root is its own user."""
    found: dict[Node, None] = {}
    passing = [array]
    for value in passing:
        if value in uses.roots:
            found[value] = None
        for user in uses.users[value]:
            if not (isinstance(user, Select) or (isinstance(user, After) and user.value is value)):
                found[user] = None
            elif user not in passing:
                passing.append(user)
    return [*found]


def _is_checked(array: Project, sizes: list[Size], function: Function, uses: Uses) -> bool:
    """Whether the array is needed only by nodes that also compare the sizes of all its parts."""
    checking: set[Node] = {s for s in sizes if isinstance(s, Regular) and s.axis >= _depth(array)}
    for node in uses.nodes:
        if not checking.isdisjoint(edges(node).strict):
            checking.add(node)
    seen, pending = set(checking), [*function.roots]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.operands + node.body
    return array not in seen


class _Packing:
    """One loop, as a fold with more outputs. `view` is the origin of the arrays that read those."""

    def __init__(self, loop: Counted, view: Origin) -> None:
        self.loop, self.view = loop, view
        self.origin = replace(view)
        self.state = loop.state if isinstance(loop, Fold) else ()
        self.outputs: list[Node] = []
        self.spread: set[int] = set()
        self.data: dict[Node, Node] = {}  # the elements of each array that is packed

    def results(self, packed: Collection[int]) -> dict[int, Node]:
        """What stands for each of the loop's results, once those at these positions are packed."""
        loop, carried = self.loop, len(self.state)
        made = [arrays.project(loop, k) for k in range(carried, len(loop.kinds))]
        places = {a: self._add(a, a.position in packed) for a in made if a.rank}
        outputs, spread = tuple(self.outputs), frozenset(self.spread)
        if isinstance(loop, Fold):
            fold = replace(loop, outputs=outputs, spread=spread)
        else:
            fold = Fold(loop.size, loop.index, (), (), (), outputs, loop.origin, spread)
        new = arrays.results(fold)
        results = dict(enumerate(new[:carried]))
        for array, (*tables, data) in places.items():
            results[array.position] = self._rows(array, [new[k] for k in tables], new[data])
            if tables:
                self.data[array] = new[data]
        if isinstance(loop, FlatMap):
            results[len(loop.values)] = arrays.size(new[0])
        return results

    def _add(self, array: Project, is_packed: bool) -> list[int]:
        """Adds the outputs for an array, and gives their positions: its tables, then its data."""
        part, axes = arrays.yield_of(array)
        if isinstance(self.loop, FlatMap):
            whole, is_list = part, axes
            count = build.select(
                self.loop.keep, arrays.size(whole) if is_list else build.ONE, build.ZERO
            )
            part = arrays.generate(
                count, lambda j: arrays.index(whole, j) if is_list else whole, self.origin
            )
            axes = True
        depth, start = _depth(array) * is_packed, len(self.state) + len(self.outputs)
        for level in range(depth + 1):
            if level + axes:
                self.spread.add(start + level)
            self.outputs.append(
                self._parts(part, level + axes, arrays.size if level < depth else None)
            )
        return [*range(start, start + depth + 1)]

    def _parts(self, array: Node, depth: int, measure: Callable[[Node], Node] | None) -> Node:
        """A list of the array's parts at a depth, or of a `measure` of each."""
        if not depth or (depth == 1 and not measure):
            return measure(array) if measure else array
        size = arrays.size(array)
        i = arrays.loop_index(size)
        inner = (self._parts(arrays.index(array, i), depth - 1, measure),)
        if depth == 1:
            return arrays.project(Build(size, i, inner, self.origin), 0)
        return arrays.project(FlatMap(size, i, build.TRUE, inner, True, self.origin), 0)

    def _rows(self, old: Project, tables: list[Node], data: Node) -> Node:
        if not tables:
            return data
        starts = [self._starts(table) for table in tables]

        def part(level: int, position: Node) -> Node:
            if level == len(tables):
                return arrays.index(data, position)
            stored = build.nonnegative(arrays.index(tables[level], position))
            known = arrays.known_size(old, level + 1)
            start = arrays.index(starts[level], position)
            size = known if known and known.is_total else stored
            return arrays.generate(
                size, lambda j: part(level + 1, build.op("add", start, j)), self.view
            )

        return arrays.generate(arrays.size(tables[0]), lambda i: part(0, i), self.view)

    def _starts(self, lengths: Node) -> Node:
        count = arrays.size(lengths)
        i, start = arrays.loop_index(count), Param(INT)
        following = build.op("add", start, arrays.index(lengths, i))
        return loops.fold(count, i, [start], (build.ZERO,), (following,), (start,), self.origin)[1]
