"""What one step of a sweep stores and the next loads stays in a register: predictive commoning.

    for i: x = u[i - 1]                 for i: x := if i is the first then u[i - 1] else last
           u[i] := f x                         u[i] := f x;  last := f x

A float that goes through memory would make each step wait about twice as long for the one before.
Likewise a vector cannot be loaded until every number that was stored in it has reached the cache.
So a reduction of what the earlier steps have stored takes its last elements one by one.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.operands import Var, as_size
from ...lang.poly import Poly
from ..analysis.queries import bodies, calls_c, changed_in, contains, every, has_loops
from ..builder import Builder, zero
from ..nodes import Address, Assign, Code, CompressStore, Force, If, Load, Loop, Service, Store
from ..rewriting import deep_copy, replace_loops, splice, substituted
from ..transform.split_range import add_part


def forward_stores(loop: Loop) -> Code:
    replace_loops(loop.body, forward_stores)
    if loop.is_sequential and loop.lanes == 1:
        stored = {s.address.base for s in loop.body if isinstance(s, Store)}
        _end_with_scalars(loop.body, stored)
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


def _end_with_scalars(code: Code, stored: set[Var]) -> None:
    """As in a triangular solve, where each reduction reaches up to the last step's element."""
    for branch in (s for s in code if isinstance(s, If)):
        for arm in bodies(branch):
            _end_with_scalars(arm, stored)
    for loop in [s for s in code if isinstance(s, Loop) and s.reductions and s.lanes > 1]:
        loads = [s for s in loop.body if isinstance(s, Load) and s.address.base in stored]
        if loads and not (loop.is_sequential or loop.start.terms or has_loops(loop.body)):
            remarks.applied(loop.origin, "it takes the elements that were just stored one by one")
            out = Builder()
            last = out.size("and", out.size("max", loop.stop - 1, 0), -loop.lanes)
            stop = out.size("min", loop.stop, last + loop.lanes)
            tail = replace(deep_copy(loop), start=last, stop=stop, lanes=1, unroll=1)
            out.emit(replace(loop, stop=last))
            add_part(out, replace(tail, is_partial=True))
            splice(code, [loop], out.code)
