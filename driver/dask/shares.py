"""Deals a loop's iterations out to tasks, and gives each task its windows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from ...lang.diagnostics import Diagnostic
from ...tensor_ir.partition import refusals
from ...tensor_ir.partition.plan import Chunked, Input, Share, Start, Traversal, Window
from ...tensor_ir.partition.ranges import LONGEST, Halo, TaskRanges
from . import tasks
from .blocks import Blocks, Graph, Layout, Value, call, common

Inputs = dict[Input, Value]

_UNALIGNED = "two arrays have chunks of unknown lengths, which turn out to differ: {} and {} rows"


@dataclass(frozen=True)
class Shares:
    """Each task's own inputs, and the layout of an array with a row for each iteration."""

    inputs: list[Inputs]
    layout: Layout


def window_inputs(
    graph: Graph,
    add: Callable[..., Value],
    chunking: TaskRanges,
    window: Window,
    array: Blocks,
    iterations: tuple[int, int] = (0, 0),
) -> Inputs:
    if array.layout.lengths is None:
        raise refusals.needs_lengths(window.accesses[0].origin, window.array.name)
    start, size = chunking.rows(window, array.bounds, *iterations)
    rows = graph.rows(add, array, start, size) if size else tasks.blank(window.array.flat_type)
    return {window: rows, Start(window): start - iterations[0] * window.is_aligned}


def deal(
    graph: Graph, chunking: TaskRanges, step: Traversal, arrays: Mapping[Chunked, Blocks]
) -> Shares:
    followed = [window.array for window in step.windows if window.index]
    followed = followed or ([step.like] if step.like else [])
    if any(arrays[array].layout.lengths is None for array in followed):
        return _uncounted(graph, chunking, step, arrays, followed)
    cuts = chunking.cuts(step, {array: arrays[array].bounds for array in followed})
    add, inputs = graph.group("rows"), []
    for first, stop in pairwise(cuts):
        own: Inputs = {Share.First: first, Share.Count: stop - first}
        for window in (window for window in step.windows if window.index):
            own |= window_inputs(graph, add, chunking, window, arrays[window.array], (first, stop))
        inputs.append(own)
    is_exact = step.covers or chunking.ranges.value(step.size) is not None
    return Shares(inputs, Layout(tuple(b - a for a, b in pairwise(cuts)) if is_exact else None))


def _uncounted(
    graph: Graph,
    chunking: TaskRanges,
    step: Traversal,
    arrays: Mapping[Chunked, Blocks],
    followed: list[Chunked],
) -> Shares:
    """A task takes the iterations of one chunk's rows, and the last takes any that are left."""
    origin, moving = step.stage.origins[-1], [window for window in step.windows if window.index]
    sources = list(dict.fromkeys(arrays[array] for array in followed))
    halos = {window: chunking.halo(window) for window in moving}
    rates, layout = {halo.per_row for halo in halos.values()} or {1}, sources[0].layout
    is_shared = all(source.layout is layout for source in sources)
    is_assumed = all(source.layout.is_assumed for source in sources)
    if len(rates) > 1 or not (is_shared or is_assumed) or len({len(s.chunks) for s in sources}) > 1:
        unknown = next(array for array in followed if arrays[array].layout.lengths is None)
        raise refusals.needs_lengths(origin, unknown.name)
    (rate,), sources = rates, sources[:1] if is_shared else sources
    hint = "call `compute_chunk_sizes()` on them first"
    blame = Diagnostic("UnalignedChunks", _UNALIGNED, origin.span, hint)
    offsets = graph.offsets(sources, blame)
    inputs: list[Inputs] = []
    for k, offset in enumerate(offsets[:-1]):
        rows = common([call(tasks.length, source.chunks[k]) for source in sources], blame)
        first, count = call(tasks.linear, rate, offset), call(tasks.linear, rate, rows)
        inputs.append({Share.First: first, Share.Count: count})
    if not step.covers:
        if len(sources) > 1:  # the last chunks' lengths must still be compared
            inputs[-1][Share.Count] = call(tasks.first, LONGEST, inputs[-1][Share.Count])
        else:
            inputs[-1][Share.Count] = LONGEST
    for window, halo in halos.items():
        given = _with_halos(graph, window, arrays[window.array], halo, offsets)
        inputs = [own | more for own, more in zip(inputs, given, strict=True)]
    return Shares(inputs, layout if step.covers and rate == 1 else Layout(None))


def _with_halos(
    graph: Graph, window: Window, array: Blocks, halo: Halo, offsets: list[Value]
) -> list[Inputs]:
    """For each chunk: its rows with those beside them, and where they start."""
    none = [None] * len(array.chunks)
    before = graph.halos(array, -halo.before) if halo.before else none
    after = graph.halos(array, halo.after) if halo.after else none
    inputs: list[Inputs] = []
    for k, chunk in enumerate(array.chunks):
        pieces = [piece for piece in (before[k], chunk, after[k]) if piece is not None]
        extra = 0 if before[k] is None else call(tasks.length, before[k])
        start = call(tasks.linear, -1, extra, 1, 0 if window.is_aligned else offsets[k])
        inputs.append({window: call(tasks.joined, *pieces), Start(window): start})
    return inputs
