"""The compiler, on one screen: each target's passes, in order. `compilation.py` runs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core_ir.fusion.contractions import nest_reductions
from ..core_ir.fusion.joins import split_reductions
from ..core_ir.fusion.producer_consumer import fuse_producers
from ..core_ir.passes.branch_balancing import balance_branches
from ..core_ir.passes.branch_nesting import nest_branches
from ..core_ir.passes.collecting_folds import collect_in_parallel
from ..core_ir.passes.common_loops import share_reductions
from ..core_ir.passes.counted_joins import count_joins
from ..core_ir.passes.counted_loops import count_loops
from ..core_ir.passes.dead_code import eliminate_dead_results
from ..core_ir.passes.eager_loops import note_wanted, run_loops_early
from ..core_ir.passes.histograms import merge_histograms
from ..core_ir.passes.narrowing import narrow_integers
from ..core_ir.passes.recursion_unrolling import unroll_recursion
from ..core_ir.passes.running_loops import drop_known_checks
from ..core_ir.passes.scan_ranges import narrow_scans
from ..core_ir.passes.searches import (
    search_chunks,
    search_in_blocks,
    search_in_order,
    search_on_grid,
)
from ..core_ir.passes.selections import reduce_selections
from ..core_ir.passes.square_roots import leave_out_roots
from ..core_ir.passes.unswitching import unswitch_maps
from ..core_ir.rows.column_folds import part_folds, part_folds_and_scans
from ..core_ir.rows.layouts import choose_layouts
from ..core_ir.rows.memory_order import follow_memory
from ..core_ir.rows.plain_rows import make_rows_plain
from ..core_ir.rows.relayout import copy_misread_arguments
from ..core_ir.rows.row_reductions import (
    filter_indices,
    filter_light_rows,
    fold_rows,
    interchange_outer_rows,
    interchange_rows,
    interchange_weighted_rows,
)
from ..core_ir.rows.short_loops import unroll_short_loops
from ..core_ir.rows.symmetry import mark_symmetric
from ..core_ir.updates.appends import find_appends
from ..core_ir.updates.counted_appends import count_appends
from ..core_ir.updates.donations import accept_donations
from ..core_ir.updates.patches import write_only_changes
from ..core_ir.updates.row_updates import update_rows_in_place
from ..core_ir.updates.scanned_states import keep_scanned_states
from ..core_ir.updates.short_scatters import unroll_scatters
from ..loop_ir.arrays import lower_arrays, lower_histograms
from ..loop_ir.gpu.distribution import distribute_products
from ..loop_ir.gpu.mapping import map_to_grid
from ..loop_ir.gpu.usual_case import settle_usual_case
from ..loop_ir.marks import add_marks
from ..loop_ir.parallel.compaction import compact_streams, grow_buffers
from ..loop_ir.parallel.safepoints import add_safepoints
from ..loop_ir.parallel.threads import split_for_threads
from ..loop_ir.schedule.byte_tables import tabulate_bytes
from ..loop_ir.schedule.delay_inlining import inline_delays
from ..loop_ir.schedule.delinearisation import delinearise
from ..loop_ir.schedule.destination_passing import pass_destinations
from ..loop_ir.schedule.division import divide_by_multiplying, divide_indices
from ..loop_ir.schedule.implied_checks import drop_implied_checks
from ..loop_ir.schedule.index_set_splitting import split_index_sets
from ..loop_ir.schedule.kernel_sharing import share_kernels
from ..loop_ir.schedule.lane_arrays import give_arrays_to_lanes
from ..loop_ir.schedule.loop_exits import free_exits
from ..loop_ir.schedule.loop_order import interchange
from ..loop_ir.schedule.memory_reuse import reuse_memory
from ..loop_ir.schedule.multiversioning import multiversion, unswitch_searches
from ..loop_ir.schedule.non_temporal import align_non_temporal, mark_non_temporal
from ..loop_ir.schedule.pairwise_reduction import reduce_pairwise
from ..loop_ir.schedule.periods import unroll_periods
from ..loop_ir.schedule.rare_reductions import sink_rare_reductions
from ..loop_ir.schedule.stack_allocation import allocate_on_stack
from ..loop_ir.schedule.store_forwarding import forward_stores
from ..loop_ir.schedule.tabulation import tabulate, tabulate_early
from ..loop_ir.schedule.version_selection import select_late_versions, select_versions
from ..loop_ir.schedule.window_unrolling import unroll_windows
from ..loop_ir.tiles.distribution import distribute_folds, distribute_rows
from ..loop_ir.tiles.long_reductions import band_long_reductions
from ..loop_ir.tiles.overlapped_tiling import tile_pipelines
from ..loop_ir.tiles.products_ahead import make_products_ahead
from ..loop_ir.tiles.reduction_tiling import tile_reductions
from ..loop_ir.tiles.shared_passes import share_passes
from ..loop_ir.tiles.tiling import tile
from ..loop_ir.tiles.time_tiling import tile_time
from ..loop_ir.tiles.triangles import cut_triangles
from ..loop_ir.transform.code_motion import move_invariant_checks, move_invariants
from ..loop_ir.vectorise.interleaving import interleave, unroll_short_rows
from ..loop_ir.vectorise.loops import vectorise
from ..loop_ir.vectorise.mask_elimination import eliminate_masks
from ..loop_ir.vectorise.plan import plan_vectors
from ..loop_ir.vectorise.prefetching import prefetch_rows
from ..loop_ir.vectorise.realignment import realign_loads
from ..loop_ir.vectorise.unmasking import unmask_loads
from ..tensor_ir.chunking import reduce_rows_pairwise, scan_filters, split_loops
from ..tensor_ir.foreign import refuse_foreign_calls
from ..tensor_ir.memory_plan import plan_memory
from ..tensor_ir.repeated_checks import drop_repeated_checks
from ..tensor_ir.results_in_place import make_results_in_place
from ..tensor_ir.room import leave_room_unfilled
from ..tensor_ir.uniqueness import prove_uniqueness
from .passes import Pass

FUSION = Pass(fuse_producers, "producer-consumer-fusion")
HORIZONTAL_FUSION = "horizontal-fusion"  # the scheduler does it, on the way to Tensor IR
LAWS = "law-checker"
SHARING = "kernel-sharing"

_FUSED = (
    FUSION,
    Pass(narrow_scans, "scan-narrowing"),
    Pass(merge_histograms, "histogram-merging"),
    Pass(split_reductions, "join-splitting"),
    Pass(nest_reductions, "reduction-nesting"),
    FUSION,
)
_EAGER = Pass(make_rows_plain, "eager-loops"), FUSION, Pass(run_loops_early, "eager-loops")
_SEARCHES = Pass(search_in_order)
_ROW_INTERCHANGE = Pass(interchange_rows, "row-interchange")
_ROWS = _ROW_INTERCHANGE, Pass(fold_rows), FUSION
_COUNTED = Pass(count_loops, "counted-loops")
_SELECTIONS = Pass(reduce_selections, "selections")
_MEMORY_ORDER = Pass(follow_memory, "memory-order")
_ROW_UPDATES = Pass(update_rows_in_place, "row-updates")
_SPLIT = Pass(split_loops, "split"), Pass(reduce_rows_pairwise, "pairwise-reduction")
_INVARIANTS = Pass(move_invariants, "loop-invariant-code-motion")
_CHECKS = (
    Pass(drop_implied_checks, "implied-checks"),
    Pass(sink_rare_reductions, "rare-reductions"),
    _INVARIANTS,
    Pass(move_invariant_checks, "loop-invariant-code-motion"),
    Pass(inline_delays, "delay-inlining"),
)
_INTERCHANGE = Pass(interchange, "loop-interchange")
_DESTINATIONS = Pass(pass_destinations, "destination-passing")
_TABULATION = Pass(tabulate, "tabulation")
_PAIRWISE = Pass(reduce_pairwise, "pairwise-reduction")
_SAFEPOINTS = Pass(add_safepoints, "safepoints")


@dataclass(frozen=True)
class Pipeline:
    core: Sequence[Pass]
    tensors: Sequence[Pass]  # before the memory plan
    nests: Sequence[Pass]  # Loop IR, while each kernel is still a loop nest of its own
    kernels: Sequence[Pass] = ()  # the same, and on each kernel that several places share
    tiles: Sequence[Pass] = ()  # then for the caches. The report reads the arrays that they leave.
    code: Sequence[Pass] = ()
    planned: Sequence[Pass] = ()  # on Tensor IR again, after the memory plan
    is_chunked: bool = False
    has_procedures: bool = False
    writes_directly: bool = False  # a block that reads what it overwrites, which must not run twice


SIMPLIFY = Pass(eliminate_dead_results), Pass(balance_branches, "branch-balancing")

MEMORY = Pass(plan_memory), Pass(prove_uniqueness, "uniqueness")

CPU = Pipeline(
    core=[
        Pass(unroll_recursion, "recursion-unrolling"),
        _COUNTED,
        Pass(find_appends, "appends"),
        Pass(collect_in_parallel, "collecting-folds"),
        Pass(note_wanted),
        *_FUSED,
        Pass(drop_known_checks),
        Pass(count_appends, "counted-appends"),
        *_EAGER,
        _ROW_INTERCHANGE,
        Pass(interchange_weighted_rows, "row-weights"),
        Pass(fold_rows),
        FUSION,
        Pass(unswitch_maps, "unswitching"),
        Pass(part_folds, "fold-interchange"),
        FUSION,
        Pass(unroll_short_loops, "short-loops"),
        FUSION,
        _SELECTIONS,
        Pass(share_reductions, "common-loops"),
        Pass(leave_out_roots, "square-roots"),
        Pass(search_in_blocks, "block-search"),
        _SEARCHES,
        _MEMORY_ORDER,
        Pass(filter_light_rows, "stream-compaction"),
        Pass(count_joins, "counted-joins"),
        Pass(choose_layouts, "layouts"),
        Pass(copy_misread_arguments, "layouts"),
        Pass(unroll_scatters, "scatter-unrolling"),
        _ROW_UPDATES,
        Pass(write_only_changes, "patches"),
        Pass(keep_scanned_states, "lane-arrays"),
        Pass(narrow_integers, "narrowing"),
        Pass(nest_branches, "delay-inlining"),
        Pass(mark_symmetric, "symmetry"),
        Pass(accept_donations),
    ],
    tensors=[Pass(drop_repeated_checks), Pass(leave_room_unfilled), *_SPLIT],
    planned=[Pass(make_results_in_place, "results-in-place")],
    nests=[
        Pass(lower_histograms),
        *_CHECKS,
        Pass(unswitch_searches, "multiversioning"),
        Pass(delinearise, "delinearisation"),
        _INTERCHANGE,
        Pass(unroll_windows, "window-unrolling"),
        Pass(unroll_periods, "periods"),
        Pass(divide_by_multiplying, "division"),
        Pass(tabulate_bytes, "byte-tables"),
        Pass(tile_time, "time-tiling"),
        Pass(tile_pipelines, "overlapped-tiling"),
        _DESTINATIONS,
        Pass(compact_streams, "stream-compaction"),
        Pass(make_products_ahead, "products-ahead"),
        Pass(tabulate_early, "tabulation"),
        Pass(distribute_folds, "fold-distribution"),
        Pass(share_passes, "shared-passes"),
        Pass(distribute_rows, "row-distribution"),
        Pass(share_kernels, SHARING),
    ],
    kernels=[
        Pass(give_arrays_to_lanes, "lane-arrays"),
        Pass(cut_triangles, "triangles"),
        _TABULATION,
        Pass(band_long_reductions, "long-reductions"),
        Pass(multiversion, "multiversioning"),
        Pass(select_versions, "version-selection"),
        Pass(plan_vectors, "vectorisation"),
    ],
    tiles=[
        Pass(eliminate_masks, "mask-elimination"),
        Pass(tile, "tiling"),
        _INVARIANTS,
        Pass(tile_reductions, "reduction-tiling"),
    ],
    code=[
        Pass(mark_non_temporal, "non-temporal-stores"),
        Pass(reuse_memory, "memory-reuse"),
        Pass(split_for_threads, "threads"),
        Pass(split_index_sets, "index-set-splitting"),
        Pass(divide_indices, "division"),
        Pass(forward_stores, "store-forwarding"),
        Pass(select_late_versions, "version-selection"),
        _PAIRWISE,
        Pass(align_non_temporal, "non-temporal-stores"),
        Pass(unroll_short_rows, "interleaving"),
        Pass(add_marks),
        Pass(vectorise),
        Pass(interleave, "interleaving"),
        Pass(unmask_loads, "load-unmasking"),
        Pass(prefetch_rows, "prefetching"),
        Pass(realign_loads, "realignment"),
        Pass(free_exits, "loop-exits"),
        Pass(grow_buffers, "buffer-growth"),
        Pass(allocate_on_stack, "stack-allocation"),
        Pass(lower_arrays),
        _SAFEPOINTS,
    ],
    has_procedures=True,
    writes_directly=True,
)

GPU = Pipeline(
    core=[
        _COUNTED,
        Pass(note_wanted),
        *_FUSED,
        *_EAGER,
        Pass(interchange_outer_rows, "row-interchange"),
        FUSION,
        *_ROWS,
        Pass(part_folds_and_scans, "fold-interchange"),
        FUSION,
        _SELECTIONS,
        Pass(search_on_grid, "block-search"),
        _SEARCHES,
        _MEMORY_ORDER,
        _ROW_UPDATES,
        Pass(filter_indices, "stream-compaction"),
    ],
    tensors=[Pass(refuse_foreign_calls), Pass(scan_filters, "stream-compaction"), *_SPLIT],
    nests=[
        *_CHECKS,
        Pass(settle_usual_case, "multiversioning"),
        _INVARIANTS,
        _INTERCHANGE,
        _DESTINATIONS,
        _TABULATION,
        Pass(distribute_products, "row-distribution"),
        _INVARIANTS,
    ],
    code=[Pass(lower_arrays), Pass(map_to_grid), _PAIRWISE, Pass(vectorise), _SAFEPOINTS],
)

# Chunks cannot be changed in place.
DASK = replace(
    CPU,
    core=[*_FUSED, *_ROWS, Pass(search_chunks), _SEARCHES, _MEMORY_ORDER, _ROW_UPDATES],
    planned=(),
    is_chunked=True,
    has_procedures=False,
    writes_directly=False,
)

# A stage for Dask is one chunk already, and runs on the thread that calls it.
NOT_IN_A_STAGE = "split", "threads", "non-temporal-stores", SHARING

_ALL = [
    *SIMPLIFY,
    *CPU.core,
    *CPU.tensors,
    *MEMORY,
    *CPU.planned,
    *CPU.nests,
    *CPU.kernels,
    *CPU.tiles,
    *CPU.code,
]
NAMES = (*dict.fromkeys(step.name for step in _ALL if step.name), HORIZONTAL_FUSION, LAWS)
