"""Index-set splitting: parts of a loop's range get loops of their own, which may then differ.

    for i < n: a          for i < low: a;  for low <= i < high: b;  for high <= i < n: a

The parts run in order, so the index that an error names does not depend on where they meet.
"""

from dataclasses import replace

from ...lang.operands import Size, as_size
from ..builder import Builder
from ..nodes import Loop
from ..rewriting import deep_copy


def can_split(loop: Loop) -> bool:
    return not loop.reductions


def split_range(out: Builder, ends: Loop, middle: Loop, first_side: Size | int = 0) -> None:
    """`middle` takes its own range out of that of `ends`, whose one copy serves both sides.

    With a `first_side` of 1, the range before the middle and the middle itself are known to be
    empty.
    """
    with out.loop("side", first_side, as_size(2)) as side:
        start = ends.start + side * (middle.stop - ends.start)
        out.emit(replace(ends, start=start, stop=middle.start + side * (ends.stop - middle.start)))
        with out.when(out.compute("eq", side, 0)):
            out.emit(middle)


def peeled(out: Builder, loop: Loop) -> Loop:
    """Emits the first iteration of a loop from 0, and a copy for the others, which it gives."""
    rest = replace(deep_copy(loop), start=as_size(1))
    out.emit(replace(loop, stop=out.size("min", loop.stop, 1)), rest)
    return rest
