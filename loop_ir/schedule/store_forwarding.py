"""What one step of a sweep stores and the next loads stays in a register: predictive commoning.

    for i: x = u[i - 1]                 for i: x := if i is the first then u[i - 1] else last
           u[i] := f x                         u[i] := f x;  last := f x

A float that goes through memory would make each step wait about twice as long for the one before.
"""

from ...lang import remarks
from ...lang.operands import Var, as_size
from ...lang.poly import Poly
from ..analysis.queries import calls_c, changed_in, contains, every
from ..builder import Builder, zero
from ..nodes import Address, Assign, Code, CompressStore, Force, If, Load, Loop, Service, Store
from ..rewriting import replace_loops, splice, substituted


def forward_stores(loop: Loop) -> Code:
    replace_loops(loop.body, forward_stores)
    has_other_writes = contains(loop.body, CompressStore, Service, Force) or calls_c(loop.body)
    match every(Store, loop.body):
        case [Store(Address(base, Poly() as place), Var() as value) as store]:
            is_fit = loop.is_sequential and loop.lanes == 1 and store in loop.body
        case _:
            return [loop]
    if not is_fit or has_other_writes or changed_in(loop.body) & {base, *place.atoms}:
        return [loop]
    before = Address(base, substituted(place, {loop.index: as_size(loop.index) - 1}))
    earlier = loop.body[: loop.body.index(store)]
    loads = [s for s in earlier if isinstance(s, Load) and s.address == before]
    if not loads or not (value.dtype and value.dtype.is_float):
        return [loop]
    remarks.applied(loop.origin, "what a step stores stays in a register for the next")
    out = Builder()
    last = out.mutable("last", zero(value.dtype))
    for load in loads:
        with out.nested() as code:
            is_first = out.compute("eq", loop.index, loop.start)
            out.emit(If(is_first, [load], [Assign(load.target, last, is_first=True)]))
        splice(loop.body, [load], code)
    splice(loop.body, [store], [store, Assign(last, value)])
    return [*out.code, loop]
