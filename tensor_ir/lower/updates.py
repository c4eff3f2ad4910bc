"""Placement of updates, so that each can write to the memory of the array that it changes.

- What will still be read of the old array is saved first: see `snapshots.py`.
- A row or a block is made straight in its place, if it reads there only what it overwrites.
  If a row of a block reads more of its own old row, it is made aside and then copied in.
- An array that is appended to is given room at its ends.

The memory plan then finds that the update has the last use of the array.
"""

from collections.abc import Container, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import cast

from ...core_ir import nodes as core
from ...core_ir.aliases import memory_of
from ...core_ir.nodes import Node, as_element, bare, effects_of
from ...core_ir.queries import stored_shape
from ...core_ir.simplify.bounds import poly
from ...core_ir.simplify.build import ONE, ZERO
from ...core_ir.simplify.monoids import bare_shape
from ...core_ir.views import as_views
from ...lang.dtypes import INT
from ...lang.operands import Const, Size, as_size
from ...lang.origin import Origin, Role
from ...lang.poly import Poly
from ..builder import offset_of
from ..nodes import Block, CopyOnWrite, Given, Tensor, Value, row_major, shape_of
from .ordering import Unit
from .placement import Placer, truncate
from .snapshots import Planner, Snapshot, Uses

_SPARE_ROWS = 16


class UpdatePlacer(Placer):
    def place_all(self, units: Sequence[Unit], afterwards: Sequence[Node]) -> None:
        """Outside all loops a copy is made only once, so nothing is saved there.

        But a caller that donates memory has the loop itself.
        """
        start = 0
        for k, unit in enumerate(units if self.params or self.donated else ()):
            # A delay reads its arrays when it is forced, which may be after any later unit.
            takers = [u for u in (units[k + 1 :] if unit.is_delay else [unit]) if u.takes]
            if takers:
                super().place_all(units[start:k], afterwards)
                others = (member for later in units[k + 1 :] for member in later.members)
                self._save(unit, takers, [*others, *afterwards])
                start = k
        super().place_all(units[start:], afterwards)

    def place(self, unit: Unit) -> None:
        change = unit.members[0]
        if unit.is_delay or change in self.delays or not isinstance(change, core.Change):
            super().place(unit)
        elif isinstance(change, core.Append):
            self.values[change] = self._append(change)
        elif not (unit.deferred and self._write_directly(change, unit.deferred)):
            for deferred in unit.deferred:
                super().place(deferred)
            value = self._apart(change.value, change)
            if _replaces_all(change):
                self.values[change] = value
                return
            result = self.values[change] = self.writable(change, change.array, change.origin)
            if isinstance(change, core.Update):
                self.write(result, [*map(self.extent, change.indices)], value, change.origin)
            else:
                self.write(self._part(change, result, shape_of(value)), [], value, change.origin)

    # Reads that would come too late

    def _uses(self, roots: Iterable[Node], made: Container[Node] = ()) -> Uses:
        tables = self.values, self.delays, self.redirected, made
        return Uses(roots, lambda node: any(node in table for table in tables))

    def _sharing(self, taken: Iterable[Node], uses: Uses) -> list[Node]:
        """The arrays at hand that are still to be used, and may lie in the taken memory."""
        free = (node for node in taken if node in self.donated or not isinstance(node, core.Input))
        own = map(self.values.get, free)
        roots = {tensor.root for tensor in own if isinstance(tensor, Tensor)}

        def shares(array: Node) -> bool:
            parts = memory_of(array) if isinstance(array, core.Select) else [array]
            tensors = (self.values.get(part) for part in parts)
            return any(isinstance(tensor, Tensor) and tensor.root in roots for tensor in tensors)

        return [a for a in uses.arrays() if isinstance(self.values.get(a), Tensor) and shares(a)]

    def _save(self, unit: Unit, takers: Sequence[Unit], afterwards: list[Node]) -> None:
        if unit.is_delay:
            uses = self._uses(unit.members)
        else:
            bodies = (node for member in unit.members for node in member.body)
            made = {*unit.members, *(part.members[0] for part in unit.deferred)}
            uses = self._uses([*afterwards, *bodies], made)
        origin = takers[0].origin or self.origin
        taken = {node for taker in takers for node in taker.takes}
        for array in self._sharing(taken, uses):
            snapshots = Planner(self.values, self.guards, self.params, origin).plan(array, uses)
            for snapshot in snapshots or ():
                self._take(snapshot)
            if snapshots is None and array not in taken and array not in self.guards:
                self._set_apart(array, origin)

    def _set_apart(self, view: Node, origin: Origin) -> None:
        copy = self.copy(self.tensor(view), replace(origin, role=Role.Partial, demand=None))
        self.rebind(view, copy)

    def _take(self, snapshot: Snapshot) -> None:
        with ExitStack() as guards:
            for guard in sorted(snapshot.guards, key=lambda g: sorted(n.id for s in g for n in s)):
                guards.enter_context(self.guarded(guard))
            known = len(self.values)
            saved, *_ = self.run([snapshot.saved, *filter(None, snapshot.starts)])
            starts = [self.extent(start) if start else None for start in snapshot.starts]
            if snapshot.guards:
                truncate(self.values, known)
        indices = as_element(snapshot.read)[1][-len(starts) :]

        def read() -> Value:
            pairs = zip(indices, starts, strict=True)
            place = [self.extent(index) - start for index, start in pairs if start is not None]
            return self.read(saved, place) if place and isinstance(saved, Tensor) else saved

        self.redirected[snapshot.read] = read

    def _apart(self, node: Node, change: core.Change) -> Value:
        """What a change writes. If that lies in the old array, it would keep it alive."""
        value, old = self.value(node), self.tensor(change.array)
        if not isinstance(value, Tensor):
            return value
        is_chosen = isinstance(bare(node), core.Select)
        if value.root is old.root or (is_chosen and memory_of(node) & memory_of(change.array)):
            return self.copy(value, change.origin)
        return value

    # Writing

    def writable(self, node: Node, array: Node, origin: Origin) -> Tensor:
        """The elements of `array`, in memory that may be changed to make `node`."""
        source = self.tensor(array)
        if node in self.in_place or self.passed_on.get(node) in self.written:
            self.written.add(node)
            return source
        if node in self.destinations and not origin.demand:  # `fused` must get to see the copy
            result = self.memory_for(node, source.shape, origin)
            self.write(result, [], source, origin)
            return result
        return self.owned(source, origin)

    def owned(self, source: Tensor, origin: Origin) -> Tensor:
        result = Tensor(source.name, source.dtype, source.shape, row_major(source.shape))
        with self.inside(Block()) as copy:
            copy.results.append(Given(self.copy(source, origin)))
        self.emit(CopyOnWrite(result, Given(source), copy, origin))
        return result

    def _part(self, change: core.Change, array: Tensor, shape: Sequence[Size]) -> Tensor:
        """Where the row or the block goes."""
        if isinstance(change, core.Update):
            return self.row(array, [*map(self.extent, change.indices)])
        assert isinstance(change, core.Splice)
        offset = offset_of(array.strides, [*map(self.extent, change.starts)])
        steps = [*map(self.extent, change.steps), *[as_size(1)] * len(shape)]
        strides = [stride * step for stride, step in zip(array.strides, steps, strict=False)]
        return self.view(array, offset, shape, strides)

    def _write_directly(self, change: core.Change, deferred: Sequence[Unit]) -> bool:
        """Makes a build in the array itself, unless it reads too much of that or may be ragged."""
        block = bare(change.value)
        assert isinstance(block, core.Project) and isinstance(block.loop, core.Build)
        uses = self._uses(block.loop.values)
        if as_views(block.loop) or stored_shape(block.loop, block.loop.values[0]) is None:
            return False
        # A delay has memory of its own, and a task that meets one starts again.
        if not uses.seen.union([block, block.loop]).isdisjoint(self.delays):
            return False
        row = bare(block.loop.values[0])
        is_built = isinstance(row, core.Project) and isinstance(row.loop, core.Build)
        attempts = [_overwritten(change, uses, block.rank)]
        if is_built and not as_views(cast(core.Project, row).loop):
            attempts.append(_overwritten(change, uses, 1))
        plans = ((own, self._to_save(change, uses, own)) for own in attempts)
        own, saved = next(((own, saved) for own, saved in plans if saved), (attempts[0], None))
        if not saved:
            return False
        snapshots, whole = saved
        if own is not attempts[0]:
            self.made_aside.add(row)
        self.run(effects_of(change.value))
        for snapshot in snapshots:
            self._take(snapshot)
        for array in whole:
            self._set_apart(array, change.origin)
        result = self.values[change] = self.writable(change, change.array, change.origin)
        for read in own:
            self.redirected[read] = partial(self._element, result, as_element(read)[1])
        self.destinations[block] = partial(self._part, change, result)
        for unit in deferred:
            super().place(unit)
        assert block in self.written
        return True

    def _to_save(
        self, change: core.Change, uses: Uses, own: set[Node]
    ) -> tuple[list[Snapshot], list[Node]] | None:
        """The parts and the whole views that the other reads need, unless they are too large."""
        planner = Planner(self.values, self.guards, self.params, change.origin)
        sharing = self._sharing(memory_of(change.array), uses)
        plans = {array: planner.plan(array, uses, own) for array in sharing}
        snapshots = [snapshot for plan in plans.values() for snapshot in plan or ()]
        whole = [array for array, plan in plans.items() if plan is None]
        saved = [*whole, *(snapshot.saved for snapshot in snapshots)]
        is_much = any(array.rank >= change.value.rank or array in self.guards for array in saved)
        return None if is_much else (snapshots, whole)

    def _element(self, array: Tensor, indices: Sequence[Node]) -> Value:
        return self.read(array, [*map(self.extent, indices)])

    def _append(self, change: core.Append) -> Tensor:
        """A copy gets as many spare rows as it has at the end that grows, and some at the other."""
        literal = change.value.items if isinstance(change.value, core.ArrayLiteral) else ()
        values = [self._apart(node, change) for node in literal or [change.value]]
        added, *inner = (
            (as_size(len(literal)), *shape_of(values[0])) if literal else shape_of(values[0])
        )
        source, origin = self.tensor(change.array), change.origin
        count, *widths = source.shape
        for k, (width, size) in enumerate(zip(widths, inner, strict=True)):
            if width != size:
                has_rows = self.compute("lt", Const(0, INT), self.atom(count))
                widths[k] = as_size(self.choose(has_rows, self.atom(width), self.atom(size)))
        shape, before = (count + added, *widths), added if change.at_front else as_size(0)
        result = Tensor(source.name, source.dtype, shape, row_major(shape))
        with self.inside(Block()) as copy:
            spare = [self.integer("quot", count, 4), count + _SPARE_ROWS]
            first = spare[change.at_front]
            memory = self.allocate(source.dtype, [shape[0] + Poly.total(spare), *widths], origin)
            self.write(self._rows(memory, first + before, count), [], source, origin)
            copy.results.append(Given(self._rows(memory, first, shape[0])))
        self.emit(CopyOnWrite(result, Given(source), copy, origin, before))
        start = as_size(0) if change.at_front else count
        for k, value in enumerate(values):
            place = (result, [start + k]) if literal else (self._rows(result, start, added), [])
            self.write(*place, value, origin)
        return result

    def _rows(self, array: Tensor, start: Size, count: Size) -> Tensor:
        return self.view(array, start * array.strides[0], (count, *array.shape[1:]), array.strides)


def _replaces_all(change: core.Change) -> bool:
    """Whether it is a block that is built in the array's own shape, and so can take its place."""
    block = bare(change.value)
    is_built = isinstance(block, core.Project) and isinstance(block.loop, core.Build)
    if not (isinstance(change, core.Splice) and is_built and not change.origin.demand):
        return False
    is_in_order = {*change.starts} == {ZERO} and {*change.steps} == {ONE}
    return is_in_order and bare_shape(block) == bare_shape(change.array)


def _overwritten(change: core.Change, uses: Uses, depth: int) -> set[Node]:
    """The reads, `depth` loops into a change's value, of the element or row that it replaces."""
    indices: list[Poly[Node]] = []
    value = bare(change.value)
    while isinstance(value, core.Project) and isinstance(value.loop, core.Build):
        if len(indices) == depth:
            break
        indices.append(Poly.atom(value.loop.index))
        value = bare(value.loop.values[value.position])
    if isinstance(change, core.Update):
        indices[:0] = map(poly, change.indices)
    elif isinstance(change, core.Splice):
        for k, (start, step) in enumerate(
            zip(change.starts, change.steps[: len(indices)], strict=False)
        ):
            indices[k] = poly(start) + indices[k] * poly(step)
    rank = change.value.rank - depth
    reads = ((node, *as_element(node)) for node in uses.seen if node.rank == rank)
    array = bare(change.array)
    return {read for read, whole, at in reads if whole is array and [*map(poly, at)] == indices}
