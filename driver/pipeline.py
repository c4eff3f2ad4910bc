"""The compiler, on one screen: the passes from checked HIR to Loop IR, in order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..core_ir import nodes as core
from ..core_ir.fusion.producer_consumer import Absorbed, anchor_rows, fuse_producers
from ..core_ir.passes.branch_balancing import balance_branches
from ..core_ir.passes.dead_code import eliminate_dead_results
from ..core_ir.passes.memory_order import follow_memory
from ..core_ir.passes.ragged import pack_ragged
from ..core_ir.passes.row_reductions import fold_rows
from ..core_ir.passes.scatters import privatise
from ..core_ir.passes.wide_rows import widen_filters, widen_sums
from ..core_ir.specialise.entry import specialise
from ..core_ir.verify import verify as verify_core
from ..lang.diagnostics import CompilerBug
from ..loop_ir import nodes as loop
from ..loop_ir.gpu.mapping import map_to_grid
from ..loop_ir.lower import lower
from ..loop_ir.parallel.buffers import grow_buffers
from ..loop_ir.parallel.compaction import compact_streams
from ..loop_ir.parallel.safepoints import add_safepoints
from ..loop_ir.parallel.threads import split_for_threads
from ..loop_ir.schedule.destination_passing import pass_destinations
from ..loop_ir.schedule.fold_distribution import distribute_folds
from ..loop_ir.schedule.index_set_splitting import split_index_sets
from ..loop_ir.schedule.loop_order import interchange
from ..loop_ir.schedule.multiversioning import multiversion
from ..loop_ir.schedule.non_temporal import align_non_temporal, mark_non_temporal
from ..loop_ir.schedule.pairwise_reduction import reduce_pairwise
from ..loop_ir.schedule.rare_reductions import sink_rare_reductions
from ..loop_ir.schedule.reduction_tiling import tile_reductions
from ..loop_ir.schedule.row_distribution import distribute_rows
from ..loop_ir.schedule.tiling import tile
from ..loop_ir.schedule.time_tiling import tile_time
from ..loop_ir.schedule.window_unrolling import unroll_windows
from ..loop_ir.target import Target
from ..loop_ir.transform.code_motion import move_invariant_checks, move_invariants
from ..loop_ir.vectorise.loops import vectorise
from ..loop_ir.vectorise.mask_elimination import eliminate_masks
from ..loop_ir.vectorise.plan import plan_vectors
from ..loop_ir.verify import verify as verify_loops
from ..tensor_ir import laws
from ..tensor_ir import nodes as tensor
from ..tensor_ir.dead_code import eliminate_dead_code
from ..tensor_ir.foreign import refuse_foreign_calls
from ..tensor_ir.lower.entry import place
from ..tensor_ir.lower.horizontal_fusion import Scheduler
from ..tensor_ir.memory_plan import plan_memory
from ..tensor_ir.verify import verify as verify_tensors
from .request import Options, Request

IR = TypeVar("IR", core.Function, tensor.Function, loop.Function)


@dataclass
class Kernels:
    """Tensor IR, with what the report needs to know of how it came about."""

    function: tensor.Function
    instances: list[laws.LawInstance]
    scheduler: Scheduler
    absorbed: Absorbed
    fused: core.Function


def to_core(request: Request) -> core.Function:
    definition = request.program, request.binding, request.types
    function = run(specialise, *definition, request.layouts, request.numbers)
    function = run(eliminate_dead_results, function)
    return run(balance_branches, function)


def to_fused(graph: core.Function, options: Options, absorbed: Absorbed) -> core.Function:
    if options.fuse:
        graph = run(fuse_producers, graph, absorbed)
    if options.device == "cuda":
        graph = run(fuse_producers, run(widen_sums, graph, absorbed), absorbed)
    if folded := fold_rows(graph, absorbed):
        graph = run(fuse_producers, folded, absorbed) if options.fuse else folded
    if options.fuse:
        graph = run(follow_memory, graph)
    if options.device == "cuda":
        graph = run(widen_filters, graph, absorbed)
    elif options.fuse:
        graph = run(privatise, graph, absorbed)
    return graph


def to_tensors(
    graph: core.Function, options: Options, absorbed: Absorbed
) -> tuple[core.Function, tensor.Function, Scheduler]:
    """Only placement shows which ragged arrays are stored. It runs again once they are packed."""
    while True:
        scheduler = Scheduler(options.schedule, options.fuse)
        function = run(eliminate_dead_code, run(place, anchor_rows(graph), scheduler))
        buffers = (s for s in tensor.walk(function.body) if isinstance(s, tensor.Buffer))
        if not (packed := pack_ragged(graph, {b.origin for b in buffers if b.inner})):
            return graph, function, scheduler
        graph = run(fuse_producers, packed, absorbed) if options.fuse else packed


def to_kernels(graph: core.Function, options: Options) -> Kernels:
    instances = laws.mark(graph)
    absorbed: Absorbed = {}
    graph, function, scheduler = to_tensors(to_fused(graph, options, absorbed), options, absorbed)
    function = run(plan_memory, function)
    if options.device == "cuda":
        refuse_foreign_calls(function, graph.span)
    if options.enforce_laws:
        why = "of a fault in the compiler" if options.fuse else "fusion is switched off"
        laws.enforce(function, instances, why)
    return Kernels(function, instances, scheduler, absorbed, graph)


def to_nests(kernels: Kernels, target: Target, as_written: bool = False) -> loop.Function:
    """`as_written` leaves each kernel one loop nest, whose work the report can count."""
    function = run(lower, kernels.function)
    function = run(sink_rare_reductions, function)
    function = run(move_invariants, function)
    function = run(move_invariant_checks, function)
    function = run(interchange, function)
    if not as_written:
        function = run(unroll_windows, function)
        function = run(tile_time, function)
        function = run(pass_destinations, function)
        function = run(compact_streams, function)
        function = run(distribute_folds, function)
        function = run(distribute_rows, function)
        function = run(multiversion, function)
    return run(plan_vectors, function, target)


def to_loops(function: loop.Function, target: Target, threaded: bool = True) -> loop.Function:
    function = run(eliminate_masks, function)
    function = run(tile, function, target)
    function = run(move_invariants, function)
    function = run(tile_reductions, function)
    if threaded:
        function = run(mark_non_temporal, function, target)
        function = run(split_for_threads, function)
    function = run(reduce_pairwise, function)
    function = run(split_index_sets, function)
    function = run(align_non_temporal, function)
    function = run(vectorise, function)
    function = run(grow_buffers, function)
    return run(add_safepoints, function)


def to_grid(kernels: Kernels) -> loop.Function:
    """For a GPU, instead of `to_nests` and `to_loops`."""
    function = run(lower, kernels.function, False)
    function = run(move_invariants, function)
    function = run(interchange, function)
    function = run(map_to_grid, function)
    function = run(reduce_pairwise, function)
    function = run(vectorise, function)
    return run(add_safepoints, function)


def run(step: Callable[..., IR], *arguments: object) -> IR:
    """Runs a pass and verifies what it gives, so that a broken invariant names its cause."""
    result = step(*arguments)
    try:
        if isinstance(result, core.Function):
            verify_core(result)
        elif isinstance(result, tensor.Function):
            verify_tensors(result)
        else:
            verify_loops(result)
    except CompilerBug as bug:
        message = f"after the pass `{step.__name__}`, {bug.diagnostic.message}"
        raise CompilerBug(message) from bug
    return result
