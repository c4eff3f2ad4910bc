"""The stages of one sharded loop, and what stands in for it afterwards.

They are the pieces of `split.py`, with each task's range of iterations as a chunk.

    reductions and histograms   a stage that combines the tasks' partial results
    scans                       one that finds each task's totals, and one that adds those before
    other state                 one that starts it; each task then hands it to the next
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..dataflow import written_by
from ..nodes import (
    Block,
    Buffer,
    Tensor,
    Variable,
    atom_of,
    definitions,
)
from ..split import Split
from .assembly import Assembler
from .carried_state import CarriedState
from .halos import Windows, write_chunk
from .plan import Combination, Partials, Share, Stage, Step, Traversal, Window
from .sharded_loops import in_step
from .sharding import ShardedLoop
from .stage_builder import Slots, StageBuilder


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
            first = builder.integer("max", first, only)
            return first, builder.integer(
                "max", builder.integer("min", stop, only + 1) - first, zero
            )
        if self.covers:
            return first, self.count
        return first, builder.integer(
            "max", builder.integer("min", stop, self.loop.size) - first, zero
        )

    def traversal(self, stage: Stage) -> Traversal:
        arrays = self.assembler.sharding.arrays
        groups = [
            [arrays[buffer] for buffer in group] for group in in_step(self.loop, self.indices)
        ]
        size, windows = self.indices.expand(self.loop.size), self.windows
        return Traversal(
            self.loop.index, size, windows, self.covers, self.sharded.like, stage, groups
        )

    def steps(self) -> list[Step]:
        loop, split, slot = self.loop, Split(self.loop), self.sources.slot
        changes = written_by(loop) if loop.scatters and split.obstacle else []
        state = [v for v in loop.state if v not in split.final]
        carried = CarriedState(self.assembler, loop, state, changes)
        start = carried.start(self.sharded.path)
        totals = {v: slot(v) for v in [*split.running, *split.signs.values()]}
        scanning = self._scan(split, carried.state, totals) if totals else (None, None)
        partials = {v: slot(v) for v in split.final}
        step = self.traversal(self._main(split, carried, partials, totals))
        step.carried, step.start, (step.totals, step.advance) = carried.slots, start, scanning
        combinations = [self._combination(split, partials)] if partials else []
        after = self.builder()
        split.finish(after, found := after.values(partials))
        for variable in filter(found.__contains__, definitions(loop)):
            after.define(variable, found[variable])
        self.assembler.stand_ins[loop] = carried.restoring(self.sharded.path) + after.statements
        return [step, *combinations]

    def _main(self, split: Split, carried: CarriedState, partials: Slots, totals: Slots) -> Stage:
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
        starts = builder.firsts(carried.state, loop.state)
        ends = builder.values({v: totals[v] for v in [*split.signs, *split.signs.values()]})
        for v in split.signs:
            ends[v] = builder.compute(
                "add", atom_of(starts[v]), atom_of(ends[v]), dtype=v.dtype or INT
            )
        found = split.run(builder, first, count, starts, ends)
        for array, whole in buffers:
            builder.save(array, whole)
        builder.save_all(partials, found)
        carried.save(builder, [found[v] for v in loop.state])
        combined = "scatter" if split.histograms else "reduce"
        purposes = {
            "scan" if totals else "in order": carried.slots,
            "look up" if self.sharded.only is not None else combined: partials,
            "filter": buffers,
        }
        purpose = " and ".join(name for name, found in purposes.items() if found) or "map"
        return self.stage(purpose, builder, over_rows=True)

    def _combination(self, split: Split, partials: Slots) -> Combination:
        builder, tables = self.builder(), dict[Variable, Tensor]()
        for v, slot in partials.items():
            flat_type = replace(slot.flat_type, rank=slot.flat_type.rank + 1)
            (table,) = self.sources.array(Partials(slot), "parts", flat_type)
            if isinstance(v, Var):  # it has an entry for each round of the loops around it
                table = builder.view(table, builder.entry, table.shape[:1], [builder.entries])
            tables[v] = table
        builder.save_all(partials, split.combine(builder, tables, table.shape[0]))
        return Combination(self.stage("combine", builder))

    def _scan(self, split: Split, state: Slots, totals: Slots) -> tuple[Stage, Stage]:
        """The `totals` and the `advance` of a `Traversal`."""
        builder = self.builder()
        builder.save_all(totals, split.totals(builder, *self.share(builder)))
        first, builder = self.stage("reduce", builder, over_rows=True), self.builder()
        for scan in split.scans:
            a, b = (
                [*builder.values({v: own[v] for v in scan.state}).values()]
                for own in (state, totals)
            )
            both = builder.apply(scan.monoid, a, b, split.origin)
            builder.save_all(
                {v: state[v] for v in scan.state}, dict(zip(scan.state, both, strict=True))
            )
        return first, self.stage("advance", builder)
