"""The stages of one sharded loop, and what stands in for its loop afterwards.

Each task runs the loop over its own range of iterations. What else there is depends on the loop:

    reductions      a stage that combines the tasks' results
    a scan          one that finds each task's total, and one that adds that to those before
    a histogram     one that combines the tasks' bins
    other state     one that gives the first task its state; each task then hands it to the next
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ...lang.origin import Role
from ...lang.poly import Poly
from ...lang.primitives import Primitive
from ...lang.signature import FlatType
from ..dataflow import written_by
from ..nodes import (
    Arithmetic,
    Block,
    Buffer,
    Each,
    Load,
    Statement,
    Store,
    Tensor,
    elements,
)
from . import repairs
from .assembly import Assembler
from .carried_state import CarriedState
from .combining import Scan, as_scan, bin_operator, from_unit, in_order, reduction_by, unit_of
from .halos import Windows, write_chunk
from .plan import Combination, Partials, Share, Slot, Stage, Step, Traversal, Window
from .sharded_loops import in_step
from .sharding import ShardedLoop
from .stage_builder import StageBuilder, tensor_of


class LoopStages:
    def __init__(self, assembler: Assembler, sharded: ShardedLoop) -> None:
        self.assembler, self.sharded, self.loop = assembler, sharded, sharded.loop
        self.sources, self.indices = assembler.sources, assembler.sharding.indices
        self.first = as_size(self.sources.number(Share.First, "first"))
        self.count = as_size(self.sources.number(Share.Count, "count"))
        self.windows: list[Window] = []

    def open_windows(self, windows: Windows) -> None:
        self.windows = windows.open(self.sharded.accesses, self.loop.index, self.first)

    @property
    def covers(self) -> Window | None:
        """A window that the loop takes over exactly the whole of its array."""
        size = self.indices.expand(self.loop.size)
        straight = (w for w in self.windows if w.slope is not None)
        whole = (w for w in straight if size * (w.slope or 0) == w.array.shape[0] * w.array.stride)
        return next(whole, None)

    def builder(self) -> StageBuilder:
        return self.assembler.builder(self.sharded.path, self.loop.origins[-1])

    def stage(self, purpose: str, builder: StageBuilder, over_rows: bool = False) -> Stage:
        streams = over_rows and self.covers is not None and self.sharded.only is None
        return self.assembler.stage(
            purpose, self.loop.origins, self.sharded.path, self.loop, builder, streams
        )

    def share(self, builder: StageBuilder) -> tuple[Size, Size]:
        """The first iteration of a task, and how many it runs."""
        first, stop, zero = self.first, self.first + self.count, as_size(0)
        if (only := self.sharded.only) is not None:
            first = builder.extreme("max", first, only)
            return first, builder.extreme(
                "max", builder.extreme("min", stop, only + 1) - first, zero
            )
        if self.covers:
            return first, self.count
        return first, builder.extreme(
            "max", builder.extreme("min", stop, self.loop.size) - first, zero
        )

    def part(self, loop: Each, first: Size, count: Size) -> Each:
        """The loop, over `count` iterations from `first` on."""
        j = Var("j", INT)
        index = Arithmetic(loop.index, first + as_size(j))
        # The loop passes take it that a scan starts from its operator's unit.
        origins = [replace(o, role=Role.Other) if o.role is Role.Scan else o for o in loop.origins]
        body = Block([index, *loop.body.statements], loop.body.results)
        return replace(loop, index=j, size=count, body=body, origins=origins)

    def traversal(self, stage: Stage) -> Traversal:
        arrays = self.assembler.sharding.arrays
        groups = [
            [arrays[buffer] for buffer in group] for group in in_step(self.loop, self.indices)
        ]
        size, windows = self.indices.expand(self.loop.size), self.windows
        return Traversal(
            self.loop.index, size, windows, self.covers, self.sharded.like, stage, groups
        )

    def rows(self, block: Var) -> tuple[Traversal, CarriedState]:
        """For the first fold of `rows.py`. The second one combines the results."""
        carried, builder = (
            CarriedState(self.assembler, self.loop, self.loop.state, ()),
            self.builder(),
        )
        builder.statements.extend(repairs.in_one_step(self.loop, block, *self.share(builder)))
        carried.save(builder, self.loop.state)
        step = self.traversal(self.stage("reduce", builder, over_rows=True))
        self.assembler.stand_ins[self.loop] = carried.restoring(self.sharded.path)
        return step, carried

    def steps(self) -> list[Step]:
        loop = self.loop
        changes = written_by(loop) if loop.scatters else []
        if len(changes) == 1 and (operator := bin_operator(loop, changes[0])):
            return self._histogram(changes[0], operator)
        scan = as_scan(loop)
        carried = CarriedState(self.assembler, loop, loop.state, changes)
        start = carried.start(self.sharded.path)
        totals, advance = self._scan(scan, carried.slots[0]) if scan else (None, None)
        partials = {var: self.sources.slot(var) for r in loop.reductions for var in r.results}
        step = self.traversal(self._main(carried, partials, scan))
        step.carried, step.start, step.totals, step.advance = carried.slots, start, totals, advance
        steps: list[Step] = [step, *([self._combination(partials)] if partials else [])]
        combined = self.builder()
        combined.restore(dict(partials.items()), ())
        self.assembler.stand_ins[loop] = carried.restoring(self.sharded.path) + combined.statements
        return steps

    def _main(self, carried: CarriedState, partials: dict[Var, Slot], scan: Scan | None) -> Stage:
        """The loop itself, writing chunks in place of whole arrays."""
        builder, loop, made = self.builder(), self.loop, self.assembler.sharding.made
        # The chunks that it writes may outlive the loops around it.
        with builder.inside(Block(builder.head) if self.sharded.outputs else builder.block):
            first, count = self.share(builder)
        buffers = []
        for array in self.sharded.outputs:
            for part, whole in array.parts.items():
                if isinstance(buffer := made[whole], Buffer):
                    capacity = count if buffer.capacity == loop.size else buffer.capacity
                    builder.emit(replace(buffer, capacity=capacity, inner=array.shape[1:]))
                    buffers.append((array, whole))
                    continue
                chunk = Tensor(whole.name, whole.dtype, (count, *whole.shape[1:]), whole.strides)
                builder.head.append(builder.result(array, chunk, part))
                write_chunk(loop, whole, chunk, first)
        carried.reload(builder)
        firsts = builder.firsts(carried.state, loop.state)
        part_of_loop = replace(self.part(loop, first, count), firsts=firsts)
        builder.emit(from_unit(part_of_loop, scan) if scan and scan.rounds else part_of_loop)
        for array, whole in buffers:
            builder.save(array, whole)
        for var, slot in partials.items():
            builder.save(slot, var)
        carried.save(builder, loop.state)
        purposes = {
            "scan" if scan else "in order": carried.slots,
            "look up" if self.sharded.only is not None else "reduce": partials,
            "filter": buffers,
        }
        purpose = " and ".join(name for name, found in purposes.items() if found) or "map"
        return self.stage(purpose, builder, over_rows=True)

    def _over_parts(
        self, builder: StageBuilder, slots: Sequence[Slot], entry: Size, entries: Size
    ) -> tuple[Each, list[Var]]:
        """A loop that loads one entry of what each task gave the slots."""
        p, body, values = Var("part", INT), Block(), []
        for slot in slots:
            flat_type = FlatType(slot.flat_type.dtype, slot.flat_type.rank + 1)
            (parts,) = self.sources.array(Partials(slot), "parts", flat_type)
            values.append(Var("x", flat_type.dtype))
            body.statements.append(Load(values[-1], parts, as_size(p) * entries + entry))
        return Each(p, parts.shape[0], body, [builder.origin]), values

    def _combination(self, partials: dict[Var, Slot]) -> Combination:
        builder = self.builder()
        each, values = self._over_parts(
            builder, [*partials.values()], builder.entry, builder.entries
        )
        loaded = dict(zip(partials, values, strict=True))
        for r in self.loop.reductions:
            each.reductions.append(replace(r, values=[loaded[var] for var in r.results]))
        builder.emit(each)
        for var, slot in partials.items():
            builder.save(slot, var)
        return Combination(self.stage("combine", builder))

    def _scan(self, scan: Scan, carried: Slot) -> tuple[Stage, Stage]:
        """The `totals` and the `advance` of a `Traversal`."""
        builder, body = self.builder(), Block([*scan.front])
        with builder.inside(body):
            term = builder.atom(scan.term) if isinstance(scan.term, Poly) else scan.term
        reduction = reduction_by(scan.operator, term)
        total = self.sources.slot(reduction.results[0])
        summing = Each(self.loop.index, self.loop.size, body, self.loop.origins, [reduction])
        if scan.rounds:
            summing = in_order(summing, scan.operator)
        builder.emit(self.part(summing, *self.share(builder)))
        builder.save(total, reduction.results[0])
        totals = self.stage("reduce", builder, over_rows=True)

        builder = self.builder()
        operands = builder.fetch(carried), builder.fetch(total)
        builder.save(
            carried, builder.compute(scan.operator.name, *operands, dtype=carried.flat_type.dtype)
        )
        return totals, self.stage("advance", builder)

    def _histogram(self, bins: Tensor, operator: Primitive) -> list[Step]:
        """Each task fills bins of its own. Their sum then joins what the array held before."""
        slot, builder, size = self.sources.slot(bins), self.builder(), elements(bins.shape)
        builder.fill(bins, unit_of(operator, bins.dtype))
        builder.emit(self.part(self.loop, *self.share(builder)))
        builder.save(slot, bins)
        step = self.traversal(self.stage("scatter", builder, over_rows=True))

        builder, b = self.builder(), Var("bin", INT)
        joined = builder.memory(slot, bins.dtype, bins.shape)
        each, (value,) = self._over_parts(builder, [slot], as_size(b), size)
        each.reductions.append(reduction_by(operator, value))
        body: list[Statement] = [each, Store(joined, as_size(b), each.reductions[0].results[0])]
        builder.emit(Each(b, size, Block(body), [builder.origin]))
        combination = Combination(self.stage("combine", builder))

        builder, b = self.builder(), Var("bin", INT)
        old, new = Var("x", bins.dtype), Var("x", bins.dtype)
        adding = Block([Load(old, bins, as_size(b)), Load(new, tensor_of(slot), as_size(b))])
        with builder.inside(adding):
            both = builder.compute(operator.name, old, new, dtype=bins.dtype)
            builder.emit(Store(bins, as_size(b), both))
        self.assembler.stand_ins[self.loop] = [
            Each(b, size, adding, [builder.origin], scatters=True)
        ]
        return [step, combination]
