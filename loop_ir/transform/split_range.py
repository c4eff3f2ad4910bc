"""Index-set splitting: parts of a loop's range get loops of their own, which may then differ.

    for i < n: a          for i < low: a;  for low <= i < high: b;  for high <= i < n: a

The parts run in order, so the index that an error names does not depend on where they meet.
"""

from dataclasses import replace
from functools import partial, reduce

from ...lang.operands import Atom, Size, as_size
from ..analysis.interiors import NEAR, Interior
from ..builder import Builder
from ..nodes import Arithmetic, Loop
from ..rewriting import deep_copy
from .strip_mine import combine_into, with_own_results


def split_range(out: Builder, ends: Loop, middle: Loop) -> None:
    """`middle` takes its own range out of that of `ends`, whose one copy serves both sides.

    The results of any reductions must have their first values already.
    """
    with out.loop("side", 0, as_size(2)) as side:
        start = ends.start + side * (middle.stop - ends.start)
        stop = middle.start + side * (ends.stop - middle.start)
        with out.when(out.compute("lt", start, stop)):
            add_part(out, replace(ends, start=start, stop=stop))
        is_between = out.compute("eq", side, 0)
        with out.when(out.compute("and", is_between, out.compute("lt", middle.start, middle.stop))):
            add_part(out, middle)


def scalar_border(out: Builder, loop: Loop, start: Size, stop: Size, most: int) -> Loop:
    """A copy for a range of at `most` so many iterations. Its limit shows that to later passes."""
    stop = out.size("min", stop, start + most)
    return replace(deep_copy(loop), start=start, stop=stop, lanes=1, unroll=1)


def add_part(out: Builder, loop: Loop) -> None:
    """Emits a loop whose reductions add to the results that they have so far."""
    out.emit(part := with_own_results(loop))
    combine_into(out, loop, loop.results, part.results)


def peeled(out: Builder, loop: Loop) -> Loop:
    """Emits the first iteration of a loop from 0, and a copy for the others, which it gives."""
    rest = replace(deep_copy(loop), start=as_size(1))
    out.emit(replace(loop, stop=out.size("min", loop.stop, 1)), rest)
    return rest


def interior_range(
    out: Builder, found: Interior, start: Size, stop: Size
) -> tuple[Size, Size, Size]:
    """Where the interior starts and stops, and where the segment that has it stops."""
    out.emit(Arithmetic(found.first, start), *found.prelude.code)
    far = reduce(partial(out.size, "or"), [size + NEAR for size in [stop, *found.near]])
    is_exact = out.compute("eq", out.size("and", far, -2 * NEAR), 0)
    for period in found.periods:
        is_exact = out.compute("and", is_exact, out.compute("le", 0, period))

    def choice(condition: Atom, then: Size, otherwise: Size) -> Size:
        return as_size(out.compute("select", condition, then, otherwise))

    end = stop
    for turn in found.turns:
        end = out.size("min", end, choice(out.compute("lt", start, turn), turn, stop))
    end = choice(is_exact, end, stop) if found.turns else stop
    low, high = start, choice(is_exact, end, start)
    for margin in found.margins:
        slope, base = margin.slope, margin.base
        if slope > 0:
            limit = out.parts(base * -1, slope)
        elif slope:
            limit = out.size("quot", base - slope, -slope) if slope < -1 else base + 1
        else:
            limit = choice(out.compute("le", 0, base), end, start)
        for condition, is_taken in margin.branches:
            arms = limit, start if slope > 0 else end
            limit = choice(condition, *(arms if is_taken else arms[::-1]))
        if slope > 0:
            low = out.size("max", low, limit)
        else:
            high = out.size("min", high, limit)
    low = out.size("min", low, end)
    return low, out.size("max", high, low), end
