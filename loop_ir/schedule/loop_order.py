"""Orders the loops of an elementwise nest as its result lies in memory, and joins them if it can.

    for c < 3: for i < n: out[3 * i + c] = f a[3 * i + c]      becomes      for k < 3 * n: ..

Joining gives short rows, such as the channels of a pixel, a loop long enough for vectors.
It also makes the sum of a batch of images that of the columns of a matrix.
"""

from dataclasses import replace

from ...lang import remarks
from ..analysis.divergence import stride
from ..analysis.nests import can_collapse, weight
from ..analysis.queries import contains, walk
from ..nodes import Code, Loop, Store
from ..rewriting import replace_inner_loops
from ..transform.collapse import collapsed
from ..transform.interchange import in_order, perfect_nest


def interchange(outer: Loop) -> Code:
    loops, between = perfect_nest(outer)
    body = loops[-1].body
    store = next((s for s in body if isinstance(s, Store)), None)
    steps = [stride(store.address, loop.index, set()) if store else None for loop in loops]
    weights = {loop: weight(step) for loop, step in zip(loops, steps, strict=True) if step}
    if len(weights) < max(2, len(loops)):
        replace_inner_loops(outer, interchange)
        return [outer]
    ordered = sorted(loops, key=weights.__getitem__, reverse=True)
    if contains(body, Loop):  # their order is for tiling to choose
        replace_inner_loops(loops[-1], interchange)
        ordered = [*loops]
    while len(ordered) > 1 and can_collapse(ordered[-2], ordered[-1], walk([*between, *body])):
        ordered[-2:] = [collapsed(ordered[-2], ordered[-1], [*between, *body])]
    if ordered == loops:
        return [outer]
    change = "become one" if len(ordered) < len(loops) else "are reordered to follow memory"
    remarks.applied(outer.origin, f"its nested loops {change}")
    return [replace(in_order(ordered, between, body), source=outer.source)]
