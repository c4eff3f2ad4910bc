"""The stages of one site, and what stands in for its loop afterwards.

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
from ...lang.signature import Port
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
from .carried_state import Cargo
from .combining import Scan, as_scan, bin_operator, from_unit, in_order, reduction_by, unit_of
from .halos import Windows, write_chunk
from .plan import Combination, Partials, Share, Slot, Stage, Step, Traversal, Window
from .sharded_loops import in_step
from .sharding import Site
from .stage_builder import Draft, tensor_of


class SiteStages:
    def __init__(self, assembler: Assembler, site: Site) -> None:
        self.assembler, self.site, self.loop = assembler, site, site.loop
        self.sources, self.indices = assembler.sources, assembler.survey.indices
        self.first = as_size(self.sources.number(Share.First, "first"))
        self.count = as_size(self.sources.number(Share.Count, "count"))
        self.windows: list[Window] = []

    def open_windows(self, windows: Windows) -> None:
        self.windows = windows.open(self.site.accesses, self.loop.index, self.first)

    @property
    def covers(self) -> Window | None:
        """A window that the loop takes over exactly the whole of its array."""
        size = self.indices.expand(self.loop.size)
        straight = (w for w in self.windows if w.slope is not None)
        whole = (w for w in straight if size * (w.slope or 0) == w.array.shape[0] * w.array.stride)
        return next(whole, None)

    def draft(self) -> Draft:
        return self.assembler.draft(self.site.path, self.loop.origins[-1])

    def stage(self, purpose: str, draft: Draft, over_rows: bool = False) -> Stage:
        streams = over_rows and self.covers is not None and self.site.only is None
        return self.assembler.stage(
            purpose, self.loop.origins, self.site.path, self.loop, draft, streams
        )

    def share(self, draft: Draft) -> tuple[Size, Size]:
        """The first iteration of a task, and how many it runs."""
        first, stop, zero = self.first, self.first + self.count, as_size(0)
        if (only := self.site.only) is not None:
            first = draft.extreme("max", first, only)
            return first, draft.extreme("max", draft.extreme("min", stop, only + 1) - first, zero)
        if self.covers:
            return first, self.count
        return first, draft.extreme("max", draft.extreme("min", stop, self.loop.size) - first, zero)

    def part(self, loop: Each, first: Size, count: Size) -> Each:
        """The loop, over `count` iterations from `first` on."""
        j = Var("j", INT)
        index = Arithmetic(loop.index, first + as_size(j))
        # The loop passes take it that a scan starts from its operator's unit.
        origins = [replace(o, role=Role.Other) if o.role is Role.Scan else o for o in loop.origins]
        body = Block([index, *loop.body.statements], loop.body.results)
        return replace(loop, index=j, size=count, body=body, origins=origins)

    def traversal(self, stage: Stage) -> Traversal:
        arrays = self.assembler.survey.arrays
        groups = [
            [arrays[buffer] for buffer in group] for group in in_step(self.loop, self.indices)
        ]
        size, windows = self.indices.expand(self.loop.size), self.windows
        return Traversal(self.loop.index, size, windows, self.covers, self.site.like, stage, groups)

    def rows(self, block: Var) -> tuple[Traversal, Cargo]:
        """For the first fold of `rows.py`. The second one combines the results."""
        cargo, draft = Cargo(self.assembler, self.loop, self.loop.state, ()), self.draft()
        draft.statements.extend(repairs.in_one_step(self.loop, block, *self.share(draft)))
        cargo.save(draft, self.loop.state)
        step = self.traversal(self.stage("reduce", draft, over_rows=True))
        self.assembler.stand_ins[self.loop] = cargo.restoring(self.site.path)
        return step, cargo

    def steps(self) -> list[Step]:
        loop = self.loop
        changes = written_by(loop) if loop.scatters else []
        if len(changes) == 1 and (operator := bin_operator(loop, changes[0])):
            return self._histogram(changes[0], operator)
        scan = as_scan(loop)
        cargo = Cargo(self.assembler, loop, loop.state, changes)
        start = cargo.start(self.site.path)
        totals, advance = self._scan(scan, cargo.slots[0]) if scan else (None, None)
        partials = {var: self.sources.slot(var) for r in loop.reductions for var in r.results}
        step = self.traversal(self._main(cargo, partials, scan))
        step.carried, step.start, step.totals, step.advance = cargo.slots, start, totals, advance
        steps: list[Step] = [step, *([self._combination(partials)] if partials else [])]
        combined = self.draft()
        combined.restore(dict(partials.items()), ())
        self.assembler.stand_ins[loop] = cargo.restoring(self.site.path) + combined.statements
        return steps

    def _main(self, cargo: Cargo, partials: dict[Var, Slot], scan: Scan | None) -> Stage:
        """The loop itself, writing chunks in place of whole arrays."""
        draft, loop, made = self.draft(), self.loop, self.assembler.survey.made
        # The chunks that it writes may outlive the loops around it.
        with draft.inside(Block(draft.head) if self.site.outputs else draft.block):
            first, count = self.share(draft)
        buffers = []
        for array in self.site.outputs:
            for part, whole in array.parts.items():
                if isinstance(buffer := made[whole], Buffer):
                    capacity = count if buffer.capacity == loop.size else buffer.capacity
                    draft.emit(replace(buffer, capacity=capacity, inner=array.shape[1:]))
                    buffers.append((array, whole))
                    continue
                chunk = Tensor(whole.name, whole.dtype, (count, *whole.shape[1:]), whole.strides)
                draft.head.append(draft.result(array, chunk, part))
                write_chunk(loop, whole, chunk, first)
        cargo.reload(draft)
        firsts = draft.firsts(cargo.state, loop.state)
        part_of_loop = replace(self.part(loop, first, count), firsts=firsts)
        draft.emit(from_unit(part_of_loop, scan) if scan and scan.rounds else part_of_loop)
        for array, whole in buffers:
            draft.save(array, whole)
        for var, slot in partials.items():
            draft.save(slot, var)
        cargo.save(draft, loop.state)
        purposes = {
            "scan" if scan else "in order": cargo.slots,
            "look up" if self.site.only is not None else "reduce": partials,
            "filter": buffers,
        }
        purpose = " and ".join(name for name, found in purposes.items() if found) or "map"
        return self.stage(purpose, draft, over_rows=True)

    def _over_parts(
        self, draft: Draft, slots: Sequence[Slot], entry: Size, entries: Size
    ) -> tuple[Each, list[Var]]:
        """A loop that loads one entry of what each task gave the slots."""
        p, body, values = Var("part", INT), Block(), []
        for slot in slots:
            port = Port(slot.port.dtype, slot.port.rank + 1)
            (parts,) = self.sources.array(Partials(slot), "parts", port)
            values.append(Var("x", port.dtype))
            body.statements.append(Load(values[-1], parts, as_size(p) * entries + entry))
        return Each(p, parts.shape[0], body, [draft.origin]), values

    def _combination(self, partials: dict[Var, Slot]) -> Combination:
        draft = self.draft()
        each, values = self._over_parts(draft, [*partials.values()], draft.entry, draft.entries)
        loaded = dict(zip(partials, values, strict=True))
        for r in self.loop.reductions:
            each.reductions.append(replace(r, values=[loaded[var] for var in r.results]))
        draft.emit(each)
        for var, slot in partials.items():
            draft.save(slot, var)
        return Combination(self.stage("combine", draft))

    def _scan(self, scan: Scan, carried: Slot) -> tuple[Stage, Stage]:
        """The `totals` and the `advance` of a `Traversal`."""
        draft, body = self.draft(), Block([*scan.front])
        with draft.inside(body):
            term = draft.atom(scan.term) if isinstance(scan.term, Poly) else scan.term
        reduction = reduction_by(scan.operator, term)
        total = self.sources.slot(reduction.results[0])
        summing = Each(self.loop.index, self.loop.size, body, self.loop.origins, [reduction])
        if scan.rounds:
            summing = in_order(summing, scan.operator)
        draft.emit(self.part(summing, *self.share(draft)))
        draft.save(total, reduction.results[0])
        totals = self.stage("reduce", draft, over_rows=True)

        draft = self.draft()
        operands = draft.fetch(carried), draft.fetch(total)
        draft.save(carried, draft.compute(scan.operator.name, *operands, dtype=carried.port.dtype))
        return totals, self.stage("advance", draft)

    def _histogram(self, bins: Tensor, operator: Primitive) -> list[Step]:
        """Each task fills bins of its own. Their sum then joins what the array held before."""
        slot, draft, size = self.sources.slot(bins), self.draft(), elements(bins.shape)
        draft.fill(bins, unit_of(operator, bins.dtype))
        draft.emit(self.part(self.loop, *self.share(draft)))
        draft.save(slot, bins)
        step = self.traversal(self.stage("scatter", draft, over_rows=True))

        draft, b = self.draft(), Var("bin", INT)
        joined = draft.memory(slot, bins.dtype, bins.shape)
        each, (value,) = self._over_parts(draft, [slot], as_size(b), size)
        each.reductions.append(reduction_by(operator, value))
        body: list[Statement] = [each, Store(joined, as_size(b), each.reductions[0].results[0])]
        draft.emit(Each(b, size, Block(body), [draft.origin]))
        combination = Combination(self.stage("combine", draft))

        draft, b = self.draft(), Var("bin", INT)
        old, new = Var("x", bins.dtype), Var("x", bins.dtype)
        adding = Block([Load(old, bins, as_size(b)), Load(new, tensor_of(slot), as_size(b))])
        with draft.inside(adding):
            both = draft.compute(operator.name, old, new, dtype=bins.dtype)
            draft.emit(Store(bins, as_size(b), both))
        self.assembler.stand_ins[self.loop] = [Each(b, size, adding, [draft.origin], scatters=True)]
        return [step, combination]
