"""A product that the steps of a sequential loop make, a row each, is made a block of rows ahead.

    for t < n:                                  for each block of steps:
      for j: h[j] := f h (sum k: x[t, k] * w[k, j])     for t: for j: p[t, j] := sum k: ..
                                                        for t: for j: h[j] := f h p[t, j]

That is a contraction, which is tiled and runs on threads. It serves the inputs of a recurrent
network, and a scan, a filter or a histogram of the rows of a product.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.operands import Var, as_size
from ..analysis.divergence import varying
from ..analysis.nests import is_depth
from ..analysis.queries import (
    Simple,
    calls_c,
    carried,
    changed_in,
    consists_of,
    contains,
    defined_in,
    every,
    exposed_in,
    needed_for,
    read_in,
)
from ..builder import Builder
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    Fail,
    Force,
    If,
    Invoke,
    Load,
    Loop,
    Release,
    Scan,
    Statement,
    Store,
)
from ..rewriting import fresh_copy, replace_inner_loops, rewritten
from ..target import Tuning
from ..transform.strip_mine import from_zero

_BLOCK_ELEMENTS = 1 << 17  # of the product, unless a few rows need more
_FEWEST_STEPS, _DEEP = 12, 16


def make_products_ahead(steps: Loop, tuning: Tuning) -> Code:
    is_plain = steps.is_sequential and not (steps.reductions or steps.start.terms)
    is_plain &= not any(isinstance(s, Scan) for s in steps.body)
    is_long = (steps.stop.value or _FEWEST_STEPS) >= _FEWEST_STEPS
    counts = {push.count for push in every(CompressStore, steps.body)}
    if is_plain and is_long and (not counts or counts.isdisjoint(carried(steps))):
        for columns in (s for s in steps.body if isinstance(s, Loop) and not s.start.terms):
            for depth in (s for s in columns.body if isinstance(s, Loop) and s.reductions):
                if product := _product(steps, columns, depth):
                    remarks.applied(steps.origin, "its product is made a block of rows ahead")
                    return _in_blocks(steps, columns, depth, product, tuning)
    replace_inner_loops(steps, make_products_ahead, tuning)
    return [steps]


def _product(steps: Loop, columns: Loop, depth: Loop) -> Loop | None:
    """The nest of maps around this reduction alone, if it is a contraction that needs no state."""
    outer, inner = (
        steps.body[: steps.body.index(columns)],
        columns.body[: columns.body.index(depth)],
    )
    is_pure = consists_of(depth.body, Compute, Arithmetic, Load, Call, Assign, If)
    if contains([*outer, *inner], Fail, Force, Invoke) or not is_pure or calls_c([depth]):
        return None  # a check may be what makes a load safe
    inner = needed_for(inner, read_in([depth]))
    outer = needed_for(outer, read_in([*inner, depth]))
    nest = replace(columns, body=[*inner, depth], reductions=[], is_sequential=False)
    nest = replace(steps, body=[*outer, nest], is_sequential=False)
    changing = changed_in([steps]) | exposed_in([steps])
    is_closed = read_in([nest]) & changing <= defined_in([nest]) and not carried(nest)
    is_even = changing.isdisjoint(columns.limits | depth.limits)
    is_fit = is_closed and is_even and all(isinstance(s, Simple) for s in outer + inner)
    return nest if is_fit and _is_contraction(nest, columns, depth) else None


def _is_contraction(nest: Loop, columns: Loop, depth: Loop) -> bool:
    by_row, by_column = (varying(nest.body, [loop.index]) for loop in (nest, columns))
    kinds = {(s.target in by_row, s.target in by_column) for s in every(Load, depth.body)}
    is_deep = is_depth(depth) and (depth.stop.value or _DEEP) >= _DEEP
    return is_deep and kinds >= {(True, False), (False, True)}


def _in_blocks(steps: Loop, columns: Loop, depth: Loop, product: Loop, tuning: Tuning) -> Code:
    out, most = Builder(), tuning.distributed_rows
    fitting = out.size("quot", _BLOCK_ELEMENTS, out.size("max", columns.stop, 1))
    height = out.size(
        "min", out.clamp(fitting, min(_FEWEST_STEPS, most), most), out.size("max", steps.stop, 1)
    )
    blocks = out.parts(steps.stop, height)
    with out.each("block", blocks, is_sequential=True, source=steps.source, typical_trips=1) as k:
        top = as_size(out.atom(k * height))
        count = out.size("min", height, steps.stop - top)
        offset = (as_size(steps.index) - top) * columns.stop + as_size(columns.index)
        places: dict[Var, Address] = {
            x: Address(out.array(x.dtype, [count, columns.stop], "a block of rows"), offset)
            for x in depth.results
        }
        stores: Code = [depth, *(Store(place, x) for x, place in places.items())]
        loads: Code = [Load(x, place) for x, place in places.items()]
        first, rest = _with(product, {depth: stores}), _with(steps, {depth: loads})
        out.emit(fresh_copy(from_zero(first, top, count)))
        out.emit(*make_products_ahead(from_zero(rest, top, count), tuning))
        out.emit(*(Release(place.base) for place in places.values()))
    return out.code


def _with(loop: Loop, changes: dict[Statement, Code]) -> Loop:
    return replace(loop, body=rewritten(loop.body, changes.get))
