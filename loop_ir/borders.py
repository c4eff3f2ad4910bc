"""Takes border guards and bounds checks out of the interior of a vector loop.

A comparison of the index with something that the loop does not change has one answer on a whole
range. The loop is split where the answers change, and the interior runs with them as constants:

    for i < n: if i == 0 || i == n - 1 then a else b

    for i < 1: (as before);  for 1 <= i < n - 1: b;  for n - 1 <= i < n: (as before)
"""

from dataclasses import replace

from ..lang.dtypes import BOOL, INT
from ..lang.operands import Atom, Const, as_size
from .copying import renamed
from .nodes import (
    Arithmetic,
    Code,
    Compute,
    Force,
    Function,
    Sweep,
    defined_in,
    replace_sweeps,
    walk,
)
from .writer import Writer

_FAR = 1 << 62  # limits are clamped to this, so that adding an offset cannot wrap
_NEAR = 1024  # a constant this small is a border at the start, and any other limit at the end


def split_borders(function: Function) -> Function:
    replace_sweeps(function.body, _split)
    return function


def _split(sweep: Sweep) -> Code:
    if sweep.lanes == 1:
        replace_sweeps(sweep.body, _split)
        return [sweep]
    if (
        sweep.reductions
        or sweep.is_ordered
        or any(isinstance(s, Sweep | Force) for s in walk(sweep.body))
    ):
        return [sweep]
    out, interior, inside = Writer(), renamed(sweep, {}), defined_in([sweep])
    offsets: dict[Atom, int] = {sweep.index: 0}
    low, high = sweep.start, sweep.stop
    for statement in walk(interior.body):
        match statement:
            case Arithmetic(target, value):
                offset = (value - as_size(sweep.index)).value
                offsets.update(
                    {target: offset} if offset is not None and abs(offset) < _FAR // 2 else {}
                )
            case Compute(_, "eq" | "lt" | "le" as test, (a, b)) if a.dtype is INT:
                moving, fixed = (a, b) if a in offsets else (b, a)
                if moving not in offsets or fixed in inside:
                    continue
                limit = (
                    out.size("max", out.size("min", as_size(fixed), _FAR), -_FAR) - offsets[moving]
                )
                is_start = isinstance(fixed, Const) and fixed.value < _NEAR
                answer, edge = _beyond(test, moving is a, is_start)
                low = out.size("max", low, limit + edge) if is_start else low
                high = high if is_start else out.size("min", high, limit + edge)
                statement.operation, statement.operands = "or", (Const(answer, BOOL),) * 2
    if (low, high) == (sweep.start, sweep.stop):
        return [sweep]
    low = out.size("min", low, sweep.stop)
    high = out.size("max", high, low)
    out.emit(replace(interior, start=low, stop=high))
    with out.loop("side", 0, as_size(2)) as side:
        start, stop = sweep.start + side * (high - sweep.start), low + side * (sweep.stop - low)
        out.emit(replace(sweep, start=start, stop=stop, unroll=1, masks_main_loop=True))
    return out.code


def _beyond(test: str, index_first: bool, is_start: bool) -> tuple[bool, int]:
    """The test's answer in the interior, and how far past its limit that starts or stops."""
    if test == "eq":
        return False, int(is_start)
    return index_first != is_start, int((test == "le") == index_first)
