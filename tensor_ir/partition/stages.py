"""The pass: from a function, by way of its sharding analysis, to a plan.

The steps are made in the function's own order. Once a loop has stages, it is given stand-ins that
read its results from slots, so no later stage contains it.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import BOOL
from ...lang.operands import Const, Var, as_size
from ...lang.origin import Origin
from ..nodes import (
    Argument,
    Check,
    Each,
    Function,
    Load,
    Store,
    Tensor,
    walk,
)
from .accesses import Windows
from .assembly import Assembler
from .loop_stages import LoopStages, repetition
from .plan import (
    Choice,
    Chunked,
    Guards,
    Join,
    Kind,
    Known,
    Length,
    Plan,
    Slot,
    Stage,
    Step,
)
from .sharding import Item, ShardedLoop, Sharding, Unrolled, all_items, guards_of
from .sharding_analysis import analyse_sharding
from .stage_builder import argument_for


def partition(function: Function, kinds: Sequence[Kind], origin: Origin) -> Plan:
    """`kinds` has one for each argument. The function is used up."""
    return _Planner(analyse_sharding(function, kinds, origin)).plan()


class _Planner:
    def __init__(self, found: Sharding) -> None:
        self.sharding, self.function = found, found.function
        self.assembler = Assembler(found)
        self.sources = self.assembler.sources
        self.arguments = [(a, self._argument(a)) for a in self.function.arguments]
        for var, array in found.lengths.items():
            self.sources.number(Length(array), var)
        windows = Windows(self.function.body, found.indices, self.sources)
        windows.open(found.fixed, None, as_size(0))
        loops = (item for item in all_items(found.items) if isinstance(item, ShardedLoop))
        self.sharded_loops = {loop: LoopStages(self.assembler, loop) for loop in loops}
        for sharded in self.sharded_loops.values():
            sharded.open_windows(windows)

    def _argument(self, argument: Argument) -> Slot | Chunked:
        first = argument.parts[0]
        if isinstance(first, Tensor) and first in self.sharding.arrays:
            for size in argument.sizes[1:]:
                self.sources.number(Known(size), size)
            return self.sharding.arrays[first]
        slot = Slot(first.name, argument)
        self.sources.add(slot, argument)
        return slot

    def plan(self) -> Plan:
        steps = self._steps(self.sharding.items)
        flat_types = self.function.flat_types
        results = [self._result(k, steps) for k in range(len(flat_types))]
        checked = set(self.assembler.checked)
        finish = self._finish(results)
        made = self.sharding.results
        shapes = {
            slot: [(guards_of(path), r.result.shape) for r, path in made if r.position == k]
            for k, slot in enumerate(results)
            if isinstance(slot, Slot)
        }
        turned = self.sharding.decisions.turned
        checks = [s for s in walk(self.function.body) if isinstance(s, Check)]
        return Plan(
            name=self.function.name,
            arguments=self.arguments,
            steps=steps,
            finish=finish,
            results=results,
            axes={r.position: turned[r.result] for r, _ in made if r.result in turned},
            stages=self.assembler.stages,
            indices=self.sharding.indices,
            lengths=self.sharding.lengths,
            shapes=shapes,
            checks=[s for s in self.function.body.statements if isinstance(s, Check)],
            last_checks=[check for check in checks if check in self.assembler.checked - checked],
        )

    def _steps(self, items: Sequence[Item]) -> list[Step]:
        steps: list[Step] = []
        for item in items:
            match item:
                case Choice():
                    steps.append(item)
                case Unrolled():
                    steps.append(repetition(self.assembler, item, self._steps))
                case ShardedLoop():
                    steps += self._sharded_loop(item)
        return steps

    def _sharded_loop(self, sharded: ShardedLoop) -> list[Step]:
        stages = self.sharded_loops[sharded]
        if source := self._copied(sharded, stages):
            self.assembler.stand_ins[sharded.loop] = []
            return [Choice(sharded.outputs[0], [((), source)])]
        return stages.steps()

    def _copied(self, sharded: ShardedLoop, stages: LoopStages) -> Chunked | None:
        """The array that a stage has made, if all that the loop does is to copy it to a result."""
        window = stages.covers
        if sharded.path or not window or len(sharded.accesses) != 1 or len(sharded.outputs) != 1:
            return None
        source, target = window.array, sharded.outputs[0]
        inside = [sharded.loop, *walk(sharded.loop.body)]
        match [s for s in inside if not isinstance(s, Each) or s.state or s.reductions]:
            case [Load(element), Store(_, offset, value)] if value is element:
                is_same = self.sharding.indices.expand(offset) == sharded.accesses[0].offset
                is_same &= (source.flat_type, source.shape) == (target.flat_type, target.shape)
                # One that is made under a condition has no shape when it is not made.
                is_made = all(self.sharding.homes.get(t) == () for t in source.parts.values())
                return source if is_same and is_made and not source.flat_type.is_complex else None
        return None

    def _result(self, k: int, steps: list[Step]) -> Slot | Chunked:
        """Adds the steps that make one array of a result's arms, and of its complex halves."""
        flat_type, name = self.function.flat_types[k], f"result{k + 1}"
        arrays, results = self.sharding.arrays, self.sharding.results
        made = [(r, path) for r, path in results if r.position == k and r.result in arrays]
        if not made:
            return Slot(name, argument_for(name, flat_type))
        halves = [
            [(guards_of(path), arrays[r.result]) for r, path in made if r.part == part]
            for part in range(1 + flat_type.is_complex)
        ]

        def chosen(arms: list[tuple[Guards, Chunked]]) -> Chunked:
            if len(arms) == 1:
                return arms[0][1]
            steps.append(choice := Choice(replace(arms[0][1]), arms))
            return choice.result

        if halves[0] == halves[-1]:
            return chosen(halves[0])
        real, imaginary = map(chosen, halves)
        steps.append(join := Join(replace(real), real, imaginary, self.sharding.origin))
        return join.result

    def _finish(self, results: list[Slot | Chunked]) -> Stage:
        origin = self.sharding.origin
        builder = self.assembler.builder((), origin)
        builder.outputs = [result for result in results if isinstance(result, Slot)]
        builder.block.results = [*self.function.body.results]
        for statement, _ in self.sharding.results:
            if isinstance(slot := results[statement.position], Slot):
                own = replace(statement, position=builder.outputs.index(slot))
                self.assembler.stand_ins[statement] = [own]
                builder.wanted.append(statement.result)
        if not builder.outputs:  # it still has checks to make, and a stage must give something
            builder.save(self.sources.slot(Var("checked", BOOL)), Const(True, BOOL))
        return self.assembler.stage("finish", [], (), None, builder)
