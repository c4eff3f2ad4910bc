"""Long reductions. Blocks cannot wait for each other, so one launch takes the strips of the loop,
and the next combines their results. The strips depend on the sizes alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import has_loops
from ..builder import Builder
from ..nodes import Loop
from ..rewriting import deep_copy
from ..transform.strip_mine import Partials, strip
from .host import Host
from .kernel import THREADS
from .launches import alone, by_blocks, by_threads
from .nests import Nest

_MOST_STRIPS = 1 << 12


@contextmanager
def _strips(
    host: Host, loop: Loop, length: Size, outer: Sequence[Loop]
) -> Iterator[tuple[Loop, Loop]]:
    """The map over the strips and their combination, for each iteration of the `outer` loops."""
    count = host.size("max", host.parts(loop.stop, length), 1)
    total, first = count, as_size(0)
    for level in outer:
        total, first = total * level.stop, first * level.stop + as_size(level.index) * count
    with host.scratch("parts", total, *(result.dtype for result in loop.results)) as arrays:
        out, index, partials = Builder(), Var("strip", INT), Partials(loop, arrays)
        part = strip(out, deep_copy(loop), as_size(index), length)
        out.emit(part, *partials.store(part.results, first + as_size(index)))
        yield (
            Loop(index, as_size(0), count, out.code, [], False),
            partials.combination(count, first),
        )


def _length(host: Host, loop: Loop, grain: int, most_strips: Size | int) -> Size:
    return host.size("max", host.parts(loop.stop, as_size(grain) * most_strips), 1) * grain


def reduce_outermost(host: Host, loop: Loop, row_length: Size | None = None) -> None:
    """With `row_length`, a whole block works on each of its iterations."""
    grain = 1 if row_length is not None else THREADS if has_loops(loop.body) else THREADS * 16
    length = _length(host, loop, grain, _MOST_STRIPS)
    with _strips(host, replace(loop, is_sequential=row_length is not None), length, []) as (
        parts,
        whole,
    ):
        by_blocks(host, Nest([parts]), length * 8 if row_length is None else row_length)
        alone(host, whole)


def reduce_inner(host: Host, nest: Nest, inner: Loop, count: Size, is_across: bool) -> None:
    """A few long reductions, one in each iteration of a nest, in `count` strips each. If the data
    lie `is_across` the iterations, as a matrix's columns do, neighbouring threads take those.
    """
    position = nest.body.index(inner)
    before, after = nest.body[:position], nest.body[position + 1 :]
    length = _length(host, inner, 1, count)
    with _strips(host, inner, length, nest.levels) as (parts, whole):
        if is_across:
            levels = nest.around([*before, *parts.body]).levels
            by_threads(host, Nest([replace(parts, body=[levels[0]]), *levels]))
        else:
            by_blocks(host, Nest([*nest.around([*before, parts]).levels, parts]), length)
        by_blocks(host, nest.around([*before, whole, *after]), parts.stop)
