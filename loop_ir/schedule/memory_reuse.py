"""A map writes over an array that dies with it, if it reads that only where it is about to write.

    new = allocate n                          new = if old has no other owner then old else allocate
    for i < n: new[i] := f old[i] g[i + 1]    for i < n: new[i] := f old[i] g[i + 1]
    release old                               release old

The steps of a simulation then touch half the memory. Whether the two arrays have one shape is
tested at run time.
"""

from collections.abc import Mapping

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Size, Var, as_size
from ..analysis.nests import is_map
from ..analysis.queries import consists_of, contains, defined_in, every, read_in, reads, walk
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Allocate,
    Code,
    Delay,
    DoWhile,
    Extent,
    Force,
    Function,
    If,
    Invoke,
    Load,
    Loop,
    Release,
    Runtime,
    Statement,
    Store,
)
from ..rewriting import splice


def reuse_memory(function: Function) -> Function:
    """Only in the steps of a loop: elsewhere it would save little."""

    def visit(code: Code) -> None:
        taken: set[Var] = set()
        for site in list(code):
            # The last step may write to the result instead.
            home = site.otherwise if isinstance(site, If) and len(site.otherwise) == 1 else code
            array = site if home is code else home[0]
            if not (isinstance(array, Allocate) and array.origin):
                continue
            if found := _dying(code, site, array, function.extents, taken):
                old, gaps = found
                splice(home, [array], _taking_over(array, old, function.extents[old], gaps))
                taken.add(old)
                remarks.applied(
                    array.origin, "it is written over an array that is not needed again"
                )

    for loop in list(walk(function.body)):
        if isinstance(loop, DoWhile) or (isinstance(loop, Loop) and loop.is_sequential):
            visit(loop.body)
    return function


def _dying(
    code: Code, site: Statement, array: Allocate, extents: Mapping[Var, Extent], taken: set[Var]
) -> tuple[Var, list[Size]] | None:
    """An array whose memory can serve for the one that is allocated at `site`, and its `_gaps`."""
    later = code[code.index(site) + 1 :]
    nest = next((s for s in later if array.pointer in read_in([s])), None)
    if not isinstance(nest, Loop) or contains([nest], Force, Delay, AddressOf, Invoke):
        return None
    position = later.index(nest) + 1
    rest, made_since = later[position:], defined_in(later[:position])
    for old in dict.fromkeys(load.address.base for load in every(Load, [nest])):
        extent = extents.get(old)
        if not extent or extent.dtype is not array.dtype or old in taken | made_since:
            continue
        ends = [k for k, s in enumerate(rest) if isinstance(s, Release) and s.block is extent.block]
        uses = [s for s in walk(code) if old in reads(s)]
        if not ends or old in read_in(rest[: ends[0]]) or not consists_of(uses, Load):
            continue
        if old in read_in(every(Delay, code)):  # which may be forced after the map
            continue
        gaps = _gaps(nest, array.pointer, old)
        if gaps is not None and not any(x.atoms & made_since for x in [*gaps, extent.count]):
            return old, gaps
    return None


def _gaps(nest: Loop, new: Var, old: Var) -> list[Size] | None:
    """What must all be 0, for each iteration to load only the place that it then stores to."""
    loops = every(Loop, [nest])
    stores = [s for s in walk([nest]) if new in reads(s)]
    match [(loop, s) for loop in loops for s in loop.body if s in stores]:
        case [(owner, Store(address) as store)] if len(stores) == 1:
            before = set(walk(owner.body[: owner.body.index(store)]))
        case _:
            return None
    around = [loop for loop in loops if store in walk(loop.body)]
    if any(loop.is_jammed or not is_map(loop) for loop in around):
        return None
    gaps: dict[Size, None] = {}
    for load in (s for s in every(Load, [nest]) if s.address.base is old):
        distance = load.address.affine - address.affine
        for loop in around:
            slope, distance = distance.linear_in(loop.index) or (as_size(1), distance)
            gaps[slope] = None
        if load not in before or distance.terms:
            return None
    return None if any(gap.value for gap in gaps) else [gap for gap in gaps if gap.terms]


def _taking_over(array: Allocate, old: Var, extent: Extent, gaps: list[Size]) -> Code:
    out, is_free = Builder(), Var("unique", BOOL)
    out.emit(Runtime(is_free, "is_unique", (extent.block,)))
    count = as_size(out.compute("product", *array.shape))
    for gap in [*gaps, extent.count - count]:
        is_free = out.compute("and", is_free, out.compute("eq", gap, 0))
    with out.nested() as reuse:
        out.emit(Runtime(None, "retain", (extent.block,)))
        out.assign([array.pointer, array.block], [old, extent.block], is_first=True)
    return [*out.code, If(is_free, reuse, [array])]
