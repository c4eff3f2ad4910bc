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
    Allocate,
    Arithmetic,
    Assign,
    Call,
    Code,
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
_PURE = Compute, Arithmetic, Load, Call, Assign, If


def make_products_ahead(steps: Loop, tuning: Tuning) -> Code:
    is_plain = steps.is_sequential and not (steps.reductions or steps.start.terms)
    is_plain &= not any(isinstance(s, Scan) for s in steps.body)
    is_long = (steps.stop.value or _FEWEST_STEPS) >= _FEWEST_STEPS
    if is_plain and is_long:
        # The last product takes those along that lead to it.
        for columns in (s for s in steps.body[::-1] if isinstance(s, Loop) and not s.start.terms):
            for depth in (s for s in columns.body if isinstance(s, Loop) and s.reductions):
                if product := _product(steps, columns, depth):
                    remarks.applied(steps.origin, "its product is made a block of rows ahead")
                    return _in_blocks(steps, columns, depth, product, tuning)
    replace_inner_loops(steps, make_products_ahead, tuning)
    return [steps]


def _product(steps: Loop, columns: Loop, depth: Loop) -> Loop | None:
    """The nest of maps around this reduction alone, if it is a contraction that needs no state.

    A row of its operand may be scratch, as the result of an earlier layer is.
    """
    outer, inner = (
        steps.body[: steps.body.index(columns)],
        columns.body[: columns.body.index(depth)],
    )
    is_pure = consists_of(depth.body, *_PURE)
    if contains([*outer, *inner], Fail, Force, Invoke) or not is_pure or calls_c([depth]):
        return None  # a check may be what makes a load safe
    inner = needed_for(inner, read_in([depth]))
    outer = _making(outer, read_in([*inner, depth]))
    nest = replace(columns, body=[*inner, depth], reductions=[], is_sequential=False)
    body = [*outer, nest, *_releases(steps.body, outer)]
    nest = replace(steps, body=body, is_sequential=False)
    scratch = {s.pointer for s in every(Allocate, outer)}
    others = [s for s in steps.body if s not in outer]
    changing = changed_in([steps]) | exposed_in([steps])
    is_closed = read_in([nest]) & changing <= defined_in([nest]) and not carried(nest)
    is_even = changing.isdisjoint(columns.limits | depth.limits)
    is_own = scratch >= {s.address.base for s in every(Store, outer)}
    is_own &= scratch.isdisjoint(exposed_in(others)) and not calls_c(outer)
    is_own &= {s.block for s in every(Allocate, outer)} <= {s.block for s in every(Release, body)}
    is_plain = consists_of(outer, *_PURE, Loop, Allocate, Store, Release)
    is_fit = (
        is_closed and is_even and is_own and is_plain and all(isinstance(s, Simple) for s in inner)
    )
    return nest if is_fit and _is_contraction(nest, columns, depth) else None


def _making(code: Code, wanted: set[Var]) -> Code:
    """The statements that give these variables their values, and fill the arrays among them."""
    wanted, found = set(wanted), Code()
    for s in reversed(code):
        own = defined_in([s]) | {store.address.base for store in every(Store, [s])}
        if not wanted.isdisjoint(own):
            found.append(s)
            wanted |= read_in([s]) | own
    return found[::-1]


def _releases(body: Code, making: Code) -> Code:
    blocks = {s.block for s in every(Allocate, making)}
    return [s for s in body if isinstance(s, Release) and s.block in blocks]


def _without_unused(steps: Loop, ahead: Code) -> Loop:
    """Those of the statements `ahead` go that only the product needed."""
    others = [s for s in steps.body if s not in ahead]
    kept = _making([s for s in ahead if not isinstance(s, Release)], read_in(others))
    kept = [*others, *kept, *_releases(steps.body, kept)]
    return replace(steps, body=[s for s in steps.body if s in kept])


def _is_contraction(nest: Loop, columns: Loop, depth: Loop) -> bool:
    scratch = [s.pointer for s in every(Allocate, nest.body)]
    by_row, by_column = (
        varying(nest.body, [nest.index, *scratch]),
        varying([columns], [columns.index]),
    )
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
        first = _with(product, {depth: stores})
        later = _with(columns, {depth: loads})
        rest = replace(steps, body=[later if s is columns else s for s in steps.body])
        rest = _without_unused(rest, [s for s in product.body if s in steps.body])
        out.emit(fresh_copy(from_zero(first, top, count)))
        out.emit(*make_products_ahead(from_zero(rest, top, count), tuning))
        out.emit(*(Release(place.base) for place in places.values()))
    return out.code


def _with(loop: Loop, changes: dict[Statement, Code]) -> Loop:
    return replace(loop, body=rewritten(loop.body, changes.get))
