"""The stages of one sharded loop, and what stands in for it afterwards.

They are the pieces of `split.py`, with each task's range of iterations as a chunk.

    reductions and histograms   a stage that combines the tasks' partial results
    scans                       one that finds each task's totals, and one that adds those before
    other state                 one that starts it; each task then hands it to the next
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.signature import Failure
from ..dataflow import carriers, written, written_by
from ..nodes import (
    Block,
    Buffer,
    Check,
    Each,
    Given,
    Operand,
    Statement,
    Tensor,
    Variable,
    atom_of,
    definitions,
    value_of,
    walk,
)
from ..split import Split
from . import repairs
from .accesses import Windows, write_chunk
from .assembly import Assembler
from .plan import (
    Combination,
    Known,
    Partials,
    Repetition,
    Share,
    Slot,
    Stage,
    Step,
    Traversal,
    Window,
)
from .sharding import Item, Path, ShardedLoop, Unrolled, all_items, in_step
from .stage_builder import Slots, StageBuilder, tensor_of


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
        loop, path = self.loop, self.sharded.path
        return self.assembler.stage(purpose, loop.origins, path, loop, builder, streams)

    def share(self, builder: StageBuilder) -> tuple[Size, Size]:
        """The first iteration of a task, and how many it runs."""
        first, end = self.first, self.loop.size
        if (only := self.sharded.only) is not None:
            first, end = builder.integer("max", first, only), only + 1
        elif self.covers:
            return first, self.count
        stop = builder.integer("min", self.first + self.count, end)
        return first, builder.integer("max", stop - first, 0)

    def traversal(self, stage: Stage) -> Traversal:
        arrays, loop, like = self.assembler.sharding.arrays, self.loop, self.sharded.like
        groups = [[arrays[buffer] for buffer in group] for group in in_step(loop, self.indices)]
        size, windows = self.indices.expand(self.loop.size), self.windows
        return Traversal(loop.index, size, windows, self.covers, like, stage, groups)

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
            terms = atom_of(starts[v]), atom_of(ends[v])
            ends[v] = builder.compute("add", *terms, dtype=v.dtype or INT)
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
        before, added = builder.values(state), builder.values(totals)
        for scan in split.scans:
            sides = [before[v] for v in scan.state], [added[v] for v in scan.state]
            both = builder.apply(scan.monoid, *sides, split.origin)
            for v, total in zip(scan.state, both, strict=True):
                builder.save(state[v], total)
        return first, self.stage("advance", builder)


# What a loop hands from stage to stage, when its iterations do not all run in one.


class CarriedState:
    """The slots for what a loop leaves: its `state`, and the small arrays that it `changes`."""

    def __init__(
        self, assembler: Assembler, loop: Each, state: Sequence[Variable], changes: Sequence[Tensor]
    ) -> None:
        self.assembler, self.loop = assembler, loop
        slot = assembler.sources.slot
        self.state = {v: slot(v) for v in state if v not in carriers(state)}
        self.memory = {tensor: slot(tensor) for tensor in changes}

    @property
    def slots(self) -> list[Slot]:
        return [*self.state.values(), *self.memory.values()]

    def add(self, variable: Var) -> None:
        self.state[variable] = self.assembler.sources.slot(variable)

    def save(self, builder: StageBuilder, values: Sequence[Operand | Tensor]) -> None:
        """`values` has one for each of the loop's state variables."""
        for variable, value in zip(self.loop.state, values, strict=True):
            if variable in self.state:
                builder.save(self.state[variable], value_of(value))
        for tensor, slot in self.memory.items():
            builder.save(slot, tensor)

    def reload(self, builder: StageBuilder) -> None:
        for tensor, slot in self.memory.items():
            builder.write(tensor, [], tensor_of(slot), builder.origin)

    def restoring(self, path: Path) -> list[Statement]:
        """Statements that give the state and the arrays the values in their slots."""
        builder = self.assembler.builder(path, self.loop.origins[-1])
        builder.restore(self.state, self.loop.state)
        self.reload(builder)
        return builder.statements

    def start(self, path: Path) -> Stage | None:
        """The stage that gives the slots their first values."""
        if not self.slots:
            return None
        builder = self.assembler.builder(path, self.loop.origins[-1])
        inside = {*walk(self.loop.body)}
        filled = {t for s in walk(self.assembler.body) if s not in inside for t in written(s)}
        for tensor in self.memory:  # one that nothing has written yet must not travel as garbage
            if tensor in self.assembler.sharding.made and tensor not in filled and tensor.is_dense:
                builder.fill(tensor, repairs.zero(tensor), builder.origin)
        self.save(builder, self.loop.firsts)
        return self.assembler.stage("start", self.loop.origins, path, self.loop, builder)


# The stages of an unrolled loop: one that starts its small state, and one that steps it.
#
# The stages of the sharded loops in its body run once for each round, and find that round's state
# in slots. Chunked state is in no slot: the plan only says which array takes its place.


def repetition(
    assembler: Assembler, item: Unrolled, steps_of: Callable[[Sequence[Item]], list[Step]]
) -> Repetition:
    loop, path, origin = item.loop, item.path, item.loop.origins[-1]
    chunked = [state for state in loop.state if state in assembler.sharding.arrays]
    geometry = carriers([*chunked, *(state for state in loop.state if isinstance(state, Var))])
    aliases = assembler.aliases([state for state in loop.state if state in geometry])
    gone = {*chunked, *(alias.result for alias in aliases)}
    numbers: list[tuple[Var, Atom, Atom]] = []
    for var, first, last in zip(loop.state, loop.firsts, loop.body.results, strict=True):
        if isinstance(var, Var) and var not in gone:
            assert not isinstance(first, Given) and not isinstance(last, Given)
            numbers.append((var, first, last))
    small = [v for v in loop.state if v not in gone]
    carried = CarriedState(assembler, loop, small, written_by(loop))
    assembler.sources.number(Known(loop.index), loop.index)

    def restoring() -> list[Statement]:
        return [*carried.restoring(path), *aliases]

    assembler.entries[loop] = restoring()
    body = steps_of(item.body)
    waiting: list[Statement] = []
    if _has_own_checks(item, assembler.checked):
        waiting.append(_wait_for_steps(carried))
        assembler.entries[loop] = restoring()
    start, step = carried.start(path), None
    if carried.slots:
        inside = (*path, (loop, loop.body))
        builder = assembler.builder(inside, origin)
        carried.save(builder, loop.body.results)
        step = assembler.stage("step", loop.origins, inside, None, builder)
    assembler.stand_ins[loop] = restoring() + waiting
    return Repetition(loop.index, loop.size, origin, item.arrays, numbers, start, body, step)


def _has_own_checks(item: Unrolled, made: set[Check]) -> bool:
    """Whether the body has checks that only the stage that steps its state would make."""
    sharded_loops = (inner for inner in all_items(item.body) if isinstance(inner, ShardedLoop))
    staged = {statement for sharded in sharded_loops for statement in walk(sharded.loop.body)}
    return bool({s for s in walk(item.loop.body) if isinstance(s, Check)} - staged - made)


def _wait_for_steps(carried: CarriedState) -> Check:
    """Adds a flag to the state. Whatever checks it after the loop depends on every step."""
    loop, passed = carried.loop, Var("checked", BOOL)
    loop.state.append(passed)
    loop.firsts.append(Const(True, BOOL))
    loop.body.results.append(passed)
    carried.add(passed)
    return Check(passed, Failure("Unreachable", ("a step was lost",), None), Block())
