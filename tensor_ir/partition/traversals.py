"""The stages of one sharded loop, and what stands in for it afterwards.

They are the pieces of `split.py`, with each task's range of iterations as a chunk.

    reductions and histograms   a stage that combines the tasks' partial results
    scans                       one that finds each task's totals, and one that adds those before
    other state                 one that starts it; each task then hands it to the next
"""

from dataclasses import replace
from itertools import chain

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Size, Var, as_size
from ..dataflow import written_by
from ..nodes import (
    Block,
    Buffer,
    Tensor,
    Variable,
    definitions,
)
from ..split import Split
from .assembly import Assembler
from .carried_state import CarriedState
from .halos import Windows, write_chunk
from .plan import Combination, Partials, Share, Slot, Stage, Step, Traversal, Window
from .sharded_loops import in_step
from .sharding import ShardedLoop
from .stage_builder import StageBuilder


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
        carried = CarriedState(
            self.assembler, loop, [] if split.reduces_rows else loop.state, changes
        )
        start = carried.start(self.sharded.path)
        totals = {v: slot(v) for own in split.running for v in own.variables}
        signs = [slot(Var("negative", BOOL)) for _ in split.sums]
        scanning = self._scan(split, carried, totals, signs) if totals else (None, None)
        partials = [[*map(slot, own.variables)] for own in split.final]
        step = self.traversal(self._main(split, carried, partials, totals, signs))
        step.carried, step.start, (step.totals, step.advance) = carried.slots, start, scanning
        combinations = [self._combination(split, partials)] if partials else []
        after = self.builder()
        pairs = zip(partials, split.final, strict=True)
        found = split.finish(
            after, [[*map(after.value, slots, own.variables)] for slots, own in pairs]
        )
        for variable, value in zip(definitions(loop), found, strict=False):
            after.define(variable, value)
        self.assembler.stand_ins[loop] = carried.restoring(self.sharded.path) + after.statements
        return [step, *combinations]

    def _main(
        self,
        split: Split,
        carried: CarriedState,
        partials: list[list[Slot]],
        totals: dict[Variable, Slot],
        signs: list[Slot],
    ) -> Stage:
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
        ceilings = []
        for sign, (scan, k) in zip(signs, split.sums, strict=True):
            sides = (builder.fetch(slots[scan.state[k]]) for slots in (carried.state, totals))
            following = builder.compute("add", *sides, dtype=scan.state[k].dtype or INT)
            ceilings.append(split.ceiling(builder, builder.fetch(sign), following))
        firsts = None if split.reduces_rows else builder.firsts(carried.state, loop.state)
        state, parts = split.run(builder, first, count, firsts, ceilings)
        for array, whole in buffers:
            builder.save(array, whole)
        for slot, value in zip([*chain(*partials)], [*chain(*parts)], strict=True):
            builder.save(slot, value)
        carried.save(builder, state)
        combined = "scatter" if split.histograms else "reduce"
        purposes = {
            "scan" if totals else "in order": carried.slots,
            "look up" if self.sharded.only is not None else combined: partials,
            "filter": buffers,
        }
        purpose = " and ".join(name for name, found in purposes.items() if found) or "map"
        return self.stage(purpose, builder, over_rows=True)

    def _combination(self, split: Split, partials: list[list[Slot]]) -> Combination:
        builder = self.builder()
        for own, slots in zip(split.final, partials, strict=True):
            tables = []
            for slot, like in zip(slots, own.variables, strict=True):
                flat_type = replace(slot.flat_type, rank=slot.flat_type.rank + 1)
                (table,) = self.sources.array(Partials(slot), "parts", flat_type)
                if isinstance(like, Var):  # it has an entry for each round of the loops around it
                    table = builder.view(table, builder.entry, table.shape[:1], [builder.entries])
                tables.append(table)
            totals = split.combine(builder, own.monoid, tables, tables[0].shape[0])
            for slot, total in zip(slots, totals, strict=True):
                builder.save(slot, total)
        return Combination(self.stage("combine", builder))

    def _scan(
        self, split: Split, carried: CarriedState, totals: dict[Variable, Slot], signs: list[Slot]
    ) -> tuple[Stage, Stage]:
        """The `totals` and the `advance` of a `Traversal`."""
        builder = self.builder()
        found, negatives = split.totals(builder, *self.share(builder))
        for slot, value in zip([*totals.values(), *signs], chain(*found, negatives), strict=True):
            builder.save(slot, value)
        first = self.stage("reduce", builder, over_rows=True)

        builder = self.builder()
        for own in split.running:
            sides = (
                [builder.value(slots[v], v) for v in own.variables]
                for slots in (carried.state, totals)
            )
            both = builder.apply(own.monoid, next(sides), next(sides), split.origin)
            for variable, value in zip(own.variables, both, strict=True):
                builder.save(carried.state[variable], value)
        return first, self.stage("advance", builder)
