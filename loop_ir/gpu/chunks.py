"""Long reductions, scans and filters. Blocks cannot wait for each other, so one launch takes the
chunks of the loop, and the next joins their results. The chunks depend on the sizes alone.

    total = reduce i < n: x[i]          for c < chunks: parts[c] := reduce i in chunk c: x[i]
                                        total = reduce c < chunks: parts[c]
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import has_loops
from ..builder import Builder
from ..nodes import Address, Assign, Code, Loop, Reduction, Statement, Store
from ..rewriting import fresh, renamed
from ..transform.monotone import capped, ceiling
from ..transform.strip_mine import of_parts, results_of
from .host import Host
from .kernel import THREADS
from .launches import alone, by_blocks, by_threads
from .nests import Nest
from .prefixes import Prefix

_MOST_CHUNKS = 1 << 12
_SCAN_CHUNK = THREADS * 8  # longer runs for each thread would fall out of the cache
_MOST_SCAN_CHUNKS = 1 << 17


@dataclass(frozen=True)
class _Chunks:
    """`parts` has an array for each reduction's result, in which the chunks' lie from `first`."""

    count: Size
    length: Size
    parts: dict[Var, Var]
    first: Size

    def each(self, loop: Loop, index: Var | None = None, before: Sequence[Statement] = ()) -> Loop:
        """A map over the chunks of a loop. Each begins with `before`, which reads `index`."""
        out, index = Builder(), index or Var("chunk", INT)
        chunk, results = as_size(index), loop.results
        names = fresh({*results})
        out.emit(*before)
        stop = out.size("min", (chunk + 1) * self.length, loop.stop)
        out.emit(replace(renamed(loop, names), start=chunk * self.length, stop=stop))
        out.emit(*(Store(Address(self.parts[v], self.first + chunk), names[v]) for v in results))
        return Loop(index, as_size(0), self.count, out.code, [], is_sequential=False)

    def joining(self, reductions: Sequence[Reduction]) -> Loop:
        out, index = Builder(), Var("chunk", INT)
        place = self.first + as_size(index)
        loaded = {v: out.load(self.parts[v], place, v.dtype) for v in results_of(reductions)}
        joined = of_parts(reductions, loaded)
        return Loop(index, as_size(0), self.count, out.code, joined, is_sequential=False)


@contextmanager
def _chunks(
    host: Host, loop: Loop, length: Size, reductions: Sequence[Reduction], outer: Sequence[Loop]
) -> Iterator[_Chunks]:
    """With parts for each iteration of the `outer` loops."""
    count = host.size("max", host.parts(loop.stop, length), 1)
    total, first = count, as_size(0)
    for level in outer:
        total, first = total * level.stop, first * level.stop + as_size(level.index) * count
    results = results_of(reductions)
    with host.scratch("parts", total, *(result.dtype for result in results)) as arrays:
        yield _Chunks(count, length, dict(zip(results, arrays, strict=True)), first)


def _length(host: Host, loop: Loop, grain: int, most_chunks: Size | int) -> Size:
    return host.size("max", host.parts(loop.stop, as_size(grain) * most_chunks), 1) * grain


def reduce(host: Host, loop: Loop, row_length: Size | None = None) -> None:
    """An outermost reduction. With `row_length`, a whole block works on each of its iterations."""
    grain = 1 if row_length is not None else THREADS if has_loops(loop.body) else THREADS * 16
    length = _length(host, loop, grain, _MOST_CHUNKS)
    with _chunks(host, loop, length, loop.reductions, []) as chunks:
        parts = chunks.each(replace(loop, is_sequential=row_length is not None))
        by_blocks(host, Nest([parts]), length * 8 if row_length is None else row_length)
        alone(host, chunks.joining(loop.reductions))


def split(host: Host, nest: Nest, inner: Loop, count: Size, is_across: bool) -> None:
    """A few long reductions, one in each iteration of a nest, in `count` chunks each. If the data
    lie `is_across` the iterations, as a matrix's columns do, neighbouring threads take those.
    """
    position = nest.body.index(inner)
    before, after = nest.body[:position], nest.body[position + 1 :]
    length = _length(host, inner, 1, count)
    with _chunks(host, inner, length, inner.reductions, nest.levels) as chunks:
        parts = chunks.each(inner)
        if is_across:
            levels = nest.around([*before, *parts.body]).levels
            by_threads(host, Nest([replace(parts, body=[levels[0]]), *levels]))
        else:
            by_blocks(host, Nest([*nest.around([*before, parts]).levels, parts]), length)
        joining: Code = [*before, chunks.joining(inner.reductions), *after]
        by_blocks(host, nest.around(joining), chunks.count)


def scan(host: Host, loop: Loop, prefix: Prefix) -> None:
    """The chunks' totals; their running totals, by one block; then each chunk from its start."""
    length = _length(host, loop, _SCAN_CHUNK, _MOST_SCAN_CHUNKS)
    with _chunks(host, loop, length, [*prefix.totals.reductions, *loop.reductions], []) as chunks:
        by_blocks(host, Nest([chunks.each(prefix.totals)]), length)
        out, index = Builder(), Var("chunk", INT)
        here = as_size(index)
        starts = {state: chunks.parts[r.results[0]] for state, r in prefix.reductions.items()}
        for state, r in prefix.reductions.items():
            total = out.load(starts[state], here, state.dtype)
            out.emit(Store(Address(starts[state], here), state))
            names = dict(zip(r.lefts + r.rights, [state, total], strict=True))
            out.emit(*renamed(r.combine, names), Assign(state, r.combined[0]))
        alone(host, replace(loop, index=index, stop=chunks.count, body=out.code, reductions=[]))
        out, index = Builder(), Var("chunk", INT)
        here, names = as_size(index), fresh({*prefix.state})
        part = renamed(loop, names)
        for state, array in starts.items():
            out.emit(Assign(names[state], out.load(array, here, state.dtype), is_first=True))
        for state, falls in prefix.has_negative.items():
            is_last = out.compute("eq", here + 1, chunks.count)
            is_unbounded = out.compute("or", is_last, out.load(chunks.parts[falls], here, BOOL))
            following = out.size("min", here + 1, chunks.count - 1)
            most = ceiling(out, is_unbounded, out.load(starts[state], following, state.dtype))
            part = capped(part, names[state], most, stays_a_scan=True)
        by_blocks(host, Nest([chunks.each(part, index, out.code)]), length)
        if loop.reductions:
            alone(host, chunks.joining(loop.reductions))
