"""The passes for a call in chunks: from Core to a plan, and from each of its stages to LLVM."""

from dataclasses import dataclass, replace

from ...backend import jit
from ...backend.codegen.cpu import Module
from ...core_ir import nodes as core
from ...core_ir.fusion.producer_consumer import Absorbed, fuse_producers
from ...core_ir.passes.row_reductions import fold_rows
from ...lang.origin import Origin, Role, Scope
from ...lang.stack import deep
from ...loop_ir import nodes as loop
from ...tensor_ir.memory_plan import plan_memory
from ...tensor_ir.partition.plan import Kind, Plan, Stage
from ...tensor_ir.partition.rows import RowReduction, expose_rows
from ...tensor_ir.partition.stages import partition
from ..compilation import Compilation
from ..pipeline import Kernels, run, to_kernels, to_loops, to_nests, to_tensors
from ..request import Options


@dataclass(frozen=True)
class Partitioned:
    """`whole` is the function as one machine would run it."""

    plan: Plan
    whole: Kernels

    def kernels(self, stage: Stage) -> Kernels:
        return replace(self.whole, function=stage.function)

    def loops(self, stage: Stage) -> loop.Function:
        target = jit.host_target()
        return deep(lambda: to_loops(to_nests(self.kernels(stage), target), target, threaded=False))

    def module(self, stage: Stage) -> Module:
        return deep(Module, self.loops(stage), Compilation.SYMBOL, jit.host_target())


def to_plan(graph: core.Function, options: Options, kinds: tuple[Kind, ...]) -> Partitioned:
    """Fusion is that of any call, and so is the check of its laws."""
    whole = to_kernels(graph, options)
    absorbed: Absorbed = {}
    rows: list[RowReduction] = []
    chunked = [k for k, kind in enumerate(kinds) if kind.is_chunked]
    graph = run(expose_rows, run(fuse_producers, graph, absorbed), chunked, absorbed, rows)
    if folded := fold_rows(graph, absorbed):
        graph = run(fuse_producers, folded, absorbed)
    _, function, _ = to_tensors(graph, replace(options, fuse=True), absorbed)
    call = Origin(graph.name, graph.span, Role.Other, Scope(), None)
    plan = partition(function, kinds, rows, call)
    for stage in plan.stages:
        run(plan_memory, stage.function)
    return Partitioned(plan, replace(whole, absorbed=absorbed))
