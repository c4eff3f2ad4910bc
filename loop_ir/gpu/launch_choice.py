"""Loops whose iterations are independent. The best launch depends on their sizes, so the host's
code holds each version that could be best, and chooses when it runs.

    a contraction that uses enough of a tile        tiles
    a few long reductions                           chunks of each, and then their totals
    long rows, or too few iterations for a card     a block for each iteration
    anything else                                   a thread for each iteration
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum
from functools import partial

from ...lang.dtypes import DType
from ...lang.operands import Atom, Size, Var, as_size
from ...tensor_ir.nodes import elements
from ..analysis.cost import Limits
from ..analysis.divergence import stride, varying
from ..analysis.queries import defined_in, every, has_loops, reads, walk
from ..arrays import with_plain_updates
from ..builder import Builder
from ..nodes import Load, Loop, Store
from ..rewriting import deep_copy
from ..transform.strip_mine import Partials, strip
from .contractions import contraction, count_of
from .host import Host
from .kernel import THREADS, WARP
from .launches import alone, by_blocks, by_threads
from .nests import Nest, is_serial, shareable
from .tiles import TILE, by_tiles

_FEW_THREADS = 1 << 14
_ENOUGH_THREADS = 1 << 18  # a large card runs about so many at once
_ENOUGH_BLOCKS = 1 << 10
_LEAST_FOR_A_THREAD = 16  # iterations of a chunk
_LEAST_FOR_A_BLOCK = 1 << 12
_LEAST_AREA = 512  # totals of a tile that must be of use
_LEAST_DEPTH = 8


class _Data(Enum):
    """How the data of the inner loops lie."""

    Along = "each iteration has a row of its own"
    Across = "neighbouring iterations read neighbours"
    Common = "all iterations read the same"


def parallel(host: Host, loop: Loop, in_place: bool = False) -> None:
    loop = with_plain_updates(loop)
    unknown = host.unknown_before(loop)
    nest = Nest.of(loop, unknown)
    inner = shareable(nest.body)
    data, longest = _data(nest, inner), _longest(host, loop, inner, unknown)

    def rows() -> list[Atom]:
        suits_blocks = data is _Data.Along and not any(map(is_serial, nest.body))
        few = [] if suits_blocks else [host.at_most(nest.count, _FEW_THREADS)]
        return [host.at_most(WARP, longest), *few]

    if loop.reductions:
        reduce = partial(reduce_outermost, host, loop)
        return host.choose(rows(), partial(reduce, longest), reduce)

    def whole() -> None:
        blocks = partial(by_blocks, host, nest, longest, in_place)
        host.choose(rows(), blocks, partial(by_threads, host, nest, in_place))

    depth = nest.only_reduction(unknown)
    if depth is None or in_place:
        return whole()

    def untiled() -> None:
        is_across = data is _Data.Across
        enough = _ENOUGH_THREADS if is_across else _ENOUGH_BLOCKS
        least = _LEAST_FOR_A_THREAD if is_across else _LEAST_FOR_A_BLOCK
        wanted = host.size("quot", enough, nest.count)
        count = host.size("min", wanted, host.size("quot", depth.stop, least))
        pays = [host.at_most(2, count), host.at_most(nest.count, _FEW_THREADS)]
        host.choose(pays, partial(reduce_inner, host, nest, depth, count, is_across), whole)

    if found := contraction(nest, unknown):
        sides = (count_of(side.levels) for side in (found.rows, found.columns))
        area = elements([host.size("min", side, TILE) for side in sides])
        steps = count_of(found.depth)
        pays = [host.at_most(_LEAST_AREA, area), host.at_most(_LEAST_DEPTH, steps)]
        pays.append(host.at_most(steps, DType.Int32.bounds[1]))
        return host.choose(pays, partial(by_tiles, host, found), untiled)
    untiled()


def _longest(host: Host, outer: Loop, inner: list[Loop], unknown: set[Var]) -> Size:
    """A length that the host cannot know counts as a warp."""
    counts = [Nest.of(loop, unknown).count for loop in inner]
    if outer.source and outer.source.is_over_chunks:
        counts = [Limits(outer).most(count) or count for count in counts]
    lengths = dict.fromkeys(c if unknown.isdisjoint(c.atoms) else as_size(WARP) for c in counts)
    longest, *others = lengths or [as_size(0)]
    for length in others:
        longest = host.size("max", longest, length)
    return longest


def _data(nest: Nest, inner: list[Loop]) -> _Data:
    index = nest.levels[-1].index
    differing, stepping = varying(nest.body, [index]), defined_in(inner)
    steps = [
        stride(s.address, index, set()) if index in reads(s) else None
        for s in walk(inner)
        if isinstance(s, Load | Store)
        if not (differing.isdisjoint(reads(s)) or stepping.isdisjoint(reads(s)))
    ]
    if any(step is None or step.value is None or abs(step.value) > 4 for step in steps):
        return _Data.Along
    return _Data.Across if steps else _Data.Common


# Long reductions. Blocks cannot wait for each other, so one launch takes the strips of the loop,
# and the next combines their results. The strips depend on the sizes alone.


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
        out, partials = Builder(), Partials(loop, arrays)
        with out.each("strip", count) as k:
            part = strip(out, deep_copy(loop), k, length)
            out.emit(part, *partials.store(part.results, first + k))
        yield every(Loop, out.code)[0], partials.combination(count, first)


def _length(host: Host, loop: Loop, grain: int, most_strips: Size | int) -> Size:
    return host.size("max", host.parts(loop.stop, as_size(grain) * most_strips), 1) * grain


def reduce_outermost(host: Host, loop: Loop, row_length: Size | None = None) -> None:
    """With `row_length`, a whole block works on each of its iterations."""
    grain = 1 if row_length is not None else THREADS if has_loops(loop.body) else THREADS * 16
    length = _length(host, loop, grain, _MOST_STRIPS)
    loop = replace(loop, is_sequential=row_length is not None)
    with _strips(host, loop, length, []) as (parts, whole):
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
