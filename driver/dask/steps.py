"""The steps of a plan, as tasks.

It goes through the plan as an interpreter would, but a slot's value, or a chunk, is a reference to
the task that will give it. Only sizes and the numbers that the caller has at hand are `known`.
"""

from collections.abc import Callable, Sequence
from math import isnan, nan
from typing import Any, assert_never

import numpy as np
from dask.task_spec import DataNode, TaskRef

from ...lang.diagnostics import RunError
from ...lang.numbers import Number
from ...lang.operands import Size, Var
from ...tensor_ir.nodes import Argument, Check, Given
from ...tensor_ir.partition import refusals
from ...tensor_ir.partition.plan import (
    Choice,
    Chunked,
    Combination,
    Guards,
    Input,
    Intact,
    Join,
    Known,
    Length,
    Partials,
    Plan,
    Repetition,
    Slot,
    Stage,
    Start,
    Step,
    Traversal,
    Window,
)
from ...tensor_ir.partition.ranges import TaskRanges
from . import tasks
from .arguments import chunk_bytes
from .blocks import Blocks, Graph, Layout, Value, call
from .program import Program, signature_of
from .shares import Inputs, deal, window_inputs

_FAN_IN = 8
_MOST_ROUNDS = 10_000
_FIRST, _NEXT = 1, 2  # where a `Repetition` has these values of its state


class Tasks:
    """Adds a call's tasks to `graph`. `runs` counts those of each stage."""

    def __init__(
        self, graph: Graph, program: Program, plan: Plan, flattened: Sequence[Any]
    ) -> None:
        self.graph, self.program, self.plan = graph, program, plan
        self.known: dict[Var, Number] = {}
        self.slots: dict[Slot, Value] = {}
        self.partials: dict[Slot, list[Value]] = {}
        self.arrays: dict[Chunked, Blocks] = {}
        self.agreed: list[set[Chunked]] = []  # arrays whose lengths some tasks compare
        self.runs = dict.fromkeys(plan.stages, 0)
        self.spare_bytes = chunk_bytes()
        for (argument, given), value in zip(plan.arguments, flattened, strict=True):
            self._argument(argument, given, value)
        self._learn()
        for check in plan.checks:
            self._check_now(check)
        self._steps(plan.steps)
        self.awaited: list[Value] = []  # by every chunk of the results
        if any(isinstance(result, Slot) for result in plan.results):
            self._once(plan.finish)
        elif not all(map(self._is_settled, plan.last_checks)):
            self.awaited = self._once(plan.finish)

    def _learn(self) -> None:
        """To be called when `known` or the state of a loop has changed."""
        self.chunking = TaskRanges(self.plan.indices, self.known, self.spare_bytes)
        self.fixed: Inputs = {}

    def size(self, size: Size) -> float:
        value = self.chunking.ranges.value(size)
        return nan if value is None else max(0, int(value))

    def may_hold(self, guards: Guards) -> bool:
        return all(self.chunking.ranges.value(test) in (None, holds) for test, holds in guards)

    def _is_settled(self, check: Check) -> bool:
        """Whether it holds, or else fails in other tasks."""
        sides = self.plan.indices.equated(check.condition)
        compared = {self.plan.lengths.get(x) if isinstance(x, Var) else None for x in sides}
        if compared and any(compared <= arrays for arrays in self.agreed):
            return True
        return bool(self.chunking.ranges.value(check.condition))

    def _check_now(self, check: Check) -> None:
        """Sizes that cannot fit are an error of the call, as in Dask's own functions."""
        value = self.chunking.ranges.value
        shown = [value(atom) for atom in check.report.results if not isinstance(atom, Given)]
        if value(check.condition) == 0 and None not in shown:
            failure = check.failure
            raise RunError(failure.diagnostic(shown))

    def _argument(self, argument: Argument, given: Slot | Chunked, value: Any) -> None:
        sizes = zip(argument.sizes, value.shape, strict=True)
        self.known.update((var, int(size)) for var, size in sizes if not isnan(size))
        if isinstance(value, np.ndarray):
            assert isinstance(given, Slot)
            if value.ndim:
                key = f"arr-argument-{len(self.slots)}-{self.graph.token}"
                self.graph.tasks[key], self.slots[given] = DataNode(key, value), TaskRef(key)
                return
            self.slots[given] = value
            if isinstance(var := argument.parts[0], Var) and not argument.flat_type.is_complex:
                self.known[var] = float(value) if argument.flat_type.dtype.is_float else int(value)
            return
        inner, others, name = value.shape[1:], (0,) * (value.ndim - 1), f"`{given.name}`"
        if isinstance(given, Slot):
            whole = TaskRef((value.name, *(0,) * value.ndim))
            self.slots[given] = call(tasks.checked, whole, value.shape, value.dtype, name)
            return
        chunks = [
            call(
                tasks.checked, TaskRef((value.name, k, *others)), (rows, *inner), value.dtype, name
            )
            for k, rows in enumerate(value.chunks[0])
        ]
        is_counted = not isnan(value.shape[0])
        layout = Layout(tuple(map(int, value.chunks[0])) if is_counted else None, not is_counted)
        self.arrays[given] = Blocks(chunks, layout, inner)

    # Stages

    def _input(self, source: Input, own: Inputs) -> Value:
        if source in own:
            return own[source]
        match source:
            case Slot():
                return self.slots[source]
            case Window() | Start():
                if source not in self.fixed:
                    window = source if isinstance(source, Window) else source.window
                    add, array = self.graph.group("rows"), self.arrays[window.array]
                    self.fixed |= window_inputs(self.graph, add, self.chunking, window, array)
                return self.fixed[source]
            case Length(array):
                blocks = self.arrays[array]
                is_counted = blocks.layout.lengths is not None
                return blocks.bounds[-1] if is_counted else self.graph.offsets([blocks])[-1]
            case Known(var):
                return self.known[var]
            case Intact():
                return True
        raise AssertionError(f"{source} is the task's own")

    def _runner(self, stage: Stage) -> Callable[[Inputs], list[Value]]:
        """Adds one task of the stage at each call, and gives its outputs."""
        intact = tuple((k, i.delay) for k, i in enumerate(stage.inputs) if isinstance(i, Intact))
        kernel = tasks.Kernel(self.program, stage.number, signature_of(stage), stage.delay, intact)
        add, count = self.graph.group(stage.purpose), len(stage.outputs)
        # A task that needs one output must not be sent a chunk with it.
        is_large = any(isinstance(output, Chunked) for output in stage.outputs)
        picks = [self.graph.group("output") if is_large else call for _ in stage.outputs]

        def run(own: Inputs) -> list[Value]:
            self.runs[stage] += 1
            task = add(kernel, *(self._input(source, own) for source in stage.inputs))
            if count == 1:
                return [task]
            return [pick(tasks.item, task, k) for k, pick in enumerate(picks)]

        return run

    def _keep(self, stage: Stage, values: Sequence[Value]) -> None:
        pairs = zip(stage.outputs, values, strict=True)
        self.slots.update((slot, value) for slot, value in pairs if isinstance(slot, Slot))

    def _once(self, stage: Stage | None) -> list[Value]:
        if stage is None:
            return []
        values = self._runner(stage)({})
        self._keep(stage, values)
        return values

    # Steps

    def _steps(self, steps: Sequence[Step]) -> None:
        for step in steps:
            match step:
                case Traversal():
                    self._traversal(step)
                case Combination(stage):
                    self._combination(stage)
                case Choice():
                    self._choice(step)
                case Join():
                    self._join(step)
                case Repetition():
                    self._repetition(step)
                case _:
                    assert_never(step)

    def _traversal(self, step: Traversal) -> None:
        shares, stage = deal(self.graph, self.chunking, step, self.arrays), step.stage
        if shares.layout.is_assumed:
            self.agreed.append({window.array for window in step.windows if window.index})
        self._once(step.start)
        outputs = self._chain(step, shares.inputs)
        layouts: dict[Chunked, Layout] = {}
        for group in step.groups:
            layouts |= dict.fromkeys(group, Layout(None))
        for k, output in enumerate(stage.outputs):
            values = [given[k] for given in outputs]
            if isinstance(output, Chunked):
                inner = tuple(map(self.size, output.shape[1:]))
                self.arrays[output] = Blocks(values, layouts.get(output, shares.layout), inner)
            elif output in step.carried:
                self.slots[output] = values[-1]
            else:
                self.partials[output] = values

    def _chain(self, step: Traversal, shares: Sequence[Inputs]) -> list[list[Value]]:
        """Each task's outputs. It is given the state that the tasks before it leave, if any."""
        run, outputs = self._runner(step.stage), []
        carried: Inputs = {slot: self.slots[slot] for slot in step.carried}
        if not (step.totals and step.advance):
            for own in shares:
                outputs.append(run(own | carried))
                carried = {s: outputs[-1][step.stage.outputs.index(s)] for s in step.carried}
            return outputs
        find_totals, advance = self._runner(step.totals), self._runner(step.advance)
        is_capped = not {*_slots(step.totals)}.isdisjoint(step.stage.inputs)
        for k, own in enumerate(shares, 1):
            totals: Inputs = {}
            if k < len(shares) or is_capped:
                totals = dict(zip(_slots(step.totals), find_totals(own), strict=True))
            outputs.append(run(own | carried | totals))
            if k < len(shares):
                carried = dict(zip(_slots(step.advance), advance(carried | totals), strict=True))
        return outputs

    def _combination(self, stage: Stage) -> None:
        slots, run = _slots(stage), self._runner(stage)

        def combined(group: Sequence[Sequence[Value]]) -> Sequence[Value]:
            columns = zip(slots, zip(*group, strict=True), strict=True)
            own: Inputs = {Partials(slot): call(tasks.stacked, *values) for slot, values in columns}
            return run(own) if len(group) > 1 else group[0]

        level: list[Sequence[Value]] = list(zip(*map(self.partials.pop, slots), strict=True))
        while len(level) > 1:
            level = [combined(level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
        self._keep(stage, level[0])

    def _choice(self, step: Choice) -> None:
        possible = [array for guards, array in step.arms if self.may_hold(guards)]
        first, *others = arms = [self.arrays[array] for array in possible or [step.arms[0][1]]]
        if not others:
            self.arrays[step.result] = first
            return
        add, most = self.graph.group("choose"), max(len(arm.chunks) for arm in arms)
        padded = []
        for arm in arms:
            empty = self.graph.group("rows")(tasks.copied_rows, arm.chunks[0], 0, 0)
            padded.append(arm.chunks + [empty] * (most - len(arm.chunks)))
        chunks = [add(tasks.chosen, *options) for options in zip(*padded, strict=True)]
        is_alike = all(first.layout.matches(arm.layout) for arm in others)
        inner = common_shape([arm.inner for arm in arms])
        self.arrays[step.result] = Blocks(chunks, first.layout if is_alike else Layout(None), inner)

    def _join(self, step: Join) -> None:
        real, imaginary = self.arrays[step.real], self.arrays[step.imaginary]
        add = self.graph.group("complex")
        if not real.layout.matches(imaginary.layout):
            raise refusals.unlike_halves(step.origin)
        chunks = [
            add(tasks.complex_of, *pair) for pair in zip(real.chunks, imaginary.chunks, strict=True)
        ]
        self.arrays[step.result] = Blocks(chunks, real.layout, real.inner)

    def _repetition(self, step: Repetition) -> None:
        rounds = self.size(step.size)
        if isnan(rounds):
            raise refusals.unbounded(step.origin)
        if rounds > _MOST_ROUNDS:
            raise refusals.too_many_rounds(step.origin, int(rounds))
        self._once(step.start)
        self._hand_on(step, _FIRST)
        for index in range(int(rounds)):
            self.known[step.index] = index
            self._learn()
            self._steps(step.body)
            self._once(step.step)
            self._hand_on(step, _NEXT)

    def _hand_on(self, step: Repetition, side: int) -> None:
        """Gives the state its first values, or its next."""
        self.arrays |= {state[0]: self.arrays[state[side]] for state in step.arrays}
        values = {state[0]: self.chunking.ranges.value(state[side]) for state in step.numbers}
        kept = {var: value for var, value in self.known.items() if var not in values}
        self.known = kept | {var: value for var, value in values.items() if value is not None}
        self._learn()


def _slots(stage: Stage) -> list[Slot]:
    return [output for output in stage.outputs if isinstance(output, Slot)]


def common_shape(shapes: Sequence[Sequence[float]]) -> tuple[float, ...]:
    return tuple(sizes[0] if len(set(sizes)) == 1 else nan for sizes in zip(*shapes, strict=True))
