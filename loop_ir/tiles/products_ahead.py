"""A product that the steps of a sequential loop make, a row each, is made a block of rows ahead.

    for t < n:                                  for each block of steps:
      for j: h[j] := f h (sum k: x[t, k] * w[k, j])     for t: for j: p[t, j] := sum k: ..
                                                        for t: for j: h[j] := f h p[t, j]

That is a contraction, which is tiled and runs on threads. It serves the inputs of a recurrent
network, and a scan, a filter or a histogram of the rows of a product. It also serves a map whose
rows go on in ways that cannot be distributed, as in a search for the nearest neighbours.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...lang import remarks
from ...lang.operands import Var, as_size
from ..analysis.divergence import varying
from ..analysis.nests import is_depth
from ..analysis.queries import (
    Simple,
    bodies,
    calls_c,
    carried,
    changed_in,
    consists_of,
    contains,
    defined_in,
    every,
    exposed_in,
    has_loops,
    needed_for,
    read_in,
)
from ..builder import Builder
from ..nodes import (
    NULL,
    Address,
    Allocate,
    Arithmetic,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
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
from ..rewriting import fresh_copy, replace_inner_loops, replace_loops, rewritten
from ..target import Tuning
from ..transform.code_motion import move_invariant_checks
from ..transform.strip_mine import from_zero
from ..transform.version import unswitched

_BLOCK_ELEMENTS = 1 << 17  # of the product, unless a few rows need more
_MORE_FOR_THREADS = 4  # where they also share the rest of each row
_FEWEST_STEPS, _DEEP = 12, 16
_PURE = Compute, Arithmetic, Load, Call, Assign, If


def make_products_ahead(steps: Loop, tuning: Tuning) -> Code:
    is_plain = not (steps.reductions or steps.start.terms)
    is_plain &= steps.is_sequential or _is_irregular(steps.body)
    is_plain &= not any(isinstance(s, Scan) for s in steps.body)
    is_long = (steps.stop.value or _FEWEST_STEPS) >= _FEWEST_STEPS
    for path in _paths(steps.body, steps) if is_plain and is_long else ():
        if product := _product(steps, path):
            remarks.applied(steps.origin, "its product is made a block of rows ahead")
            return _in_blocks(steps, path, product, tuning)
    replace_inner_loops(steps, make_products_ahead, tuning)
    return [steps]


def _is_irregular(row: Code) -> bool:
    """Whether it has loops of its own length, lazy values, calls, or arrays that it passes on."""
    moves = (s for s in every(Assign, row) if not s.target.dtype and s.value is not NULL)
    return contains(row, DoWhile, Delay, Invoke, CompressStore) or any(moves)


class _Path(NamedTuple):
    """To a reduction, through branches that all steps take alike."""

    branches: tuple[If, ...]
    columns: Loop
    depth: Loop


def _paths(code: Code, steps: Loop, branches: tuple[If, ...] = ()) -> Iterator[_Path]:
    """The last product comes first, and takes those along that lead to it."""
    for s in reversed(code):
        if isinstance(s, Loop) and not s.start.terms:
            depths = (inner for inner in s.body if isinstance(inner, Loop) and inner.reductions)
            yield from (_Path(branches, s, depth) for depth in depths)
        elif isinstance(s, If) and has_loops([s]) and _is_alike(s, steps):
            for arm in bodies(s):
                yield from _paths(arm, steps, (*branches, s))


def _is_alike(branch: If, steps: Loop) -> bool:
    return branch.condition not in varying(steps.body, [steps.index, *carried(steps)])


def _product(steps: Loop, path: _Path) -> Loop | None:
    """The nest of maps around this reduction alone, if it is a contraction that needs no state.

    A row of its operand may be scratch, as the result of an earlier layer is.
    """
    _, columns, depth = path
    inner = columns.body[: columns.body.index(depth)]
    if contains(inner, Fail, Force, Invoke) or not consists_of(depth.body, *_PURE):
        return None  # a check may be what makes a load safe
    inner = needed_for(inner, read_in([depth]))
    row = replace(columns, body=[*inner, depth], reductions=[], is_sequential=False)
    taken = Code()
    if (body := _leading_to(steps.body, [*path.branches, columns], row, taken)) is None:
        return None
    nest = replace(steps, body=body, is_sequential=False)
    scratch = {s.pointer for s in every(Allocate, taken)}
    others = rewritten(steps.body, lambda s: [] if s in taken else None)
    changing = changed_in([steps]) | exposed_in([steps])
    is_closed = read_in([nest]) & changing <= defined_in([nest]) and not carried(nest)
    is_even = changing.isdisjoint(columns.limits | depth.limits)
    is_own = scratch >= {s.address.base for s in every(Store, taken)}
    is_own &= scratch.isdisjoint(exposed_in(others)) and not calls_c([nest])
    is_own &= {s.block for s in every(Allocate, taken)} <= {s.block for s in every(Release, body)}
    is_plain = consists_of(taken, *_PURE, Loop, Allocate, Store, Release, Fail)
    is_fit = (
        is_closed and is_even and is_own and is_plain and all(isinstance(s, Simple) for s in inner)
    )
    return nest if is_fit and _is_contraction(nest, columns, depth) else None


def _leading_to(code: Code, way: Code, row: Loop, taken: Code) -> Code | None:
    """The block, with only the checks on the `way` to a row, and what they and that row need.

    Those statements are added to `taken`.
    """
    before: Code = [s for s in code[: code.index(way[0])] if not isinstance(s, Delay)]
    if contains(before, Force, Invoke):
        return None
    own: Statement = row
    if isinstance(branch := way[0], If):
        is_first = way[1] in branch.then
        arm = _leading_to(branch.then if is_first else branch.otherwise, way[1:], row, taken)
        if arm is None:
            return None
        own = If(branch.condition, arm, []) if is_first else If(branch.condition, [], arm)
    making = _making(before, read_in([own]), with_checks=True)
    taken += making
    return [*making, own, *_releases(code, making)]


def _making(code: Code, wanted: set[Var], with_checks: bool = False) -> Code:
    """The statements that give these variables their values, and fill the arrays among them."""
    wanted, found = set(wanted), Code()
    for s in reversed(code):
        own = defined_in([s]) | {store.address.base for store in every(Store, [s])}
        if not wanted.isdisjoint(own) or (with_checks and contains([s], Fail)):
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


def _in_blocks(steps: Loop, path: _Path, product: Loop, tuning: Tuning) -> Code:
    out, most, (branches, columns, depth) = Builder(), tuning.distributed_rows, path
    room = _BLOCK_ELEMENTS * (1 if steps.is_sequential else _MORE_FOR_THREADS)
    fitting = out.size("quot", room, out.size("max", columns.stop, 1))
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
        outermost: Statement = branches[0] if branches else columns
        (later,) = rewritten([outermost], lambda s: loads if s is depth else None)
        rest = replace(steps, body=[later if s is outermost else s for s in steps.body])
        rest = _without_unused(rest, [s for s in product.body if s in steps.body])
        out.emit(*_inside_branches(fresh_copy(from_zero(first, top, count)), len(branches)))
        out.emit(*make_products_ahead(from_zero(rest, top, count), tuning))
        out.emit(*(Release(place.base) for place in places.values()))
    return out.code


def _inside_branches(nest: Loop, count: int) -> Code:
    """So many branches, and the checks among them, go around the nest, which is then perfect."""
    code = move_invariant_checks(nest)
    if count:
        versions = unswitched(nest)
        replace_loops(versions, _inside_branches, count - 1)
        code[-1:] = versions
    return code


def _with(loop: Loop, changes: dict[Statement, Code]) -> Loop:
    return replace(loop, body=rewritten(loop.body, changes.get))
