"""A call on Dask arrays: from its arguments to lazy results, with nothing computed."""

from collections.abc import Callable, Iterator, Sequence
from math import nan
from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from ...backend import jit
from ...backend.entry.tables import Nesting
from ...core_ir.specialise.base.boundary import limit_of
from ...lang.diagnostics import argument_error, option_error
from ...lang.stack import deep
from ...loop_ir import printer as loop_printer
from ...tensor_ir.partition import printer
from ...tensor_ir.partition.plan import Chunked, Slot
from ..calls.prepared import Call
from ..calls.results import first_object, leaf_types, nesting_of
from ..machine_code import compilation_of
from ..origins import Origin
from ..report.facts import Report
from ..request import Options
from . import tasks
from .arguments import chunk_bytes, receive
from .arrays import array_of
from .blocks import Graph
from .program import Program
from .report import report_of
from .steps import Tasks, common_shape


class LazyCall:
    def __init__(
        self,
        origin: Origin,
        options: Options,
        prepare: Callable[..., Call],
        values: Sequence[object],
    ) -> None:
        self.arguments = arguments = receive(prepare, values, origin.argument_names(len(values)))
        call = arguments.call
        if not call.request.program.sources:
            message = f"`{origin.name}` is only machine code, which cannot be split for Dask arrays"
            raise argument_error(message, "load its source file")
        if record := first_object(call.result_type):
            message = f"`{origin.name}` gives a {record.name}, which a Dask array cannot hold"
            raise argument_error(message, "convert it to numbers in Arr, as `fromMaybe` does")
        self.program = Program.of(
            origin, options, call.hints, call.request.numbers, arguments.kinds
        )
        self.partitioned = self.program.partitioned(origin)
        self.plan = self.partitioned.plan

    def tasks(self) -> Tasks:
        flattened = self.arguments.flattened
        given = [(p.name, p.chunks) if isinstance(p, da.Array) else p for p in flattened]
        graph = Graph(tokenize(self.program.digest, given, chunk_bytes()))
        return deep(Tasks, graph, self.program, self.plan, flattened)

    def result(self) -> Any:
        made, plan = self.tasks(), self.plan
        lazy = [x for x in self.arguments.flattened if isinstance(x, da.Array)]
        name = f"arr-stages-{made.graph.token}"
        stages = HighLevelGraph.from_collections(name, made.graph.tasks, dependencies=lazy)
        arrays = (_array(made, stages, name, k, result) for k, result in enumerate(plan.results))
        type_ = self.arguments.call.result_type
        pairs = zip(arrays, leaf_types(type_), strict=False)
        return _nested(
            nesting_of(type_), (a.astype("int8") if limit_of(t) == 2 else a for a, t in pairs)
        )

    def report(self, measure: bool) -> Report:
        if measure:
            raise option_error("a report on Dask arrays computes nothing, so it cannot be measured")
        return report_of(self.partitioned, self.tasks())

    def text(self, stage: str) -> str:
        """As `Function.ir`. From Tensor IR on, there is code for each stage."""
        if stage in ("hir", "core"):
            return compilation_of(self.arguments.call.request).text(stage)
        if stage == "tensor":
            return deep(printer.show, self.plan)
        if stage == "loop":
            loops = map(self.partitioned.loops, self.plan.stages)
            return "\n\n".join(deep(loop_printer.show, function) for function in loops)
        texts = [self.partitioned.module(part).text for part in self.plan.stages]
        if stage == "asm":
            texts = [jit.assembly(text, jit.host_target(), jit.TIDY) for text in texts]
        return "\n\n".join(texts)


def _array(made: Tasks, stages: Any, layer: str, k: int, result: Slot | Chunked) -> Any:
    flat_type, name = result.flat_type, f"arr-result-{k}-{made.graph.token}"
    if isinstance(result, Chunked):
        blocks = made.arrays[result]
        values = blocks.chunks
        chunks = (blocks.layout.lengths or (nan,) * len(values), *((n,) for n in blocks.inner))
    else:
        options = made.plan.shapes[result]
        possible = [shape for guards, shape in options if made.may_hold(guards)]
        shapes = deep(lambda: [[*map(made.size, shape)] for shape in possible])
        values, chunks = [made.slots[result]], tuple((n,) for n in common_shape(shapes))
    own, awaited = {}, made.awaited
    for position, value in enumerate(values):
        key = (name, position, *[0] * (flat_type.rank - 1))[: 1 + flat_type.rank]
        is_ready = isinstance(value, TaskRef) and not awaited
        own[key] = Alias(key, value.key) if is_ready else Task(key, tasks.first, value, *awaited)
    array = array_of(stages, layer, name, own, chunks, tasks.blank(flat_type))
    if k not in made.plan.axes:
        return array
    order = [*range(1, flat_type.rank)]
    order.insert(made.plan.axes[k], 0)
    return array.transpose(order)


def _nested(nesting: Nesting, arrays: Iterator[Any]) -> Any:
    if nesting is None:
        return next(arrays)
    return tuple.__new__(type(nesting), [_nested(field, arrays) for field in nesting])
