"""A light stencil loads whole cache lines, and shifts its vectors into place in registers.

    for i by 8: x = xs[i ..]          line = the line that holds xs[start]
                                      for i by 8: next = the line that holds xs[i + 7]
                                                  x = the right 8 of line ++ next;  line = next

A vector of AVX-512 is as long as a line, so one that starts anywhere else costs two, and a
stencil's neighbours cannot all be aligned. Other loops often are, and would only pay for the
shifts. Every line that is loaded holds an element that the loop reads, so none is on a new page.
"""

from itertools import combinations

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES
from ..analysis.queries import consists_of, defined_in, every, needed_for, read_in, usual_bodies
from ..builder import Builder, variable
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Code,
    Compute,
    For,
    Function,
    Load,
    Statement,
    Store,
    lanes_of,
)
from ..rewriting import substituted
from ..target import Target

_LINE = 64  # bytes
_MOST = 9  # loads, each of which takes two registers
_CYCLES_FOR_A_LOAD = 3  # of arithmetic. A heavier loop does not wait for its loads.
_SHORTEST = 8  # vectors


def realign_loads(function: Function, target: Target) -> Function:
    def visit(code: Code) -> None:
        for statement in code:
            for body in usual_bodies(statement):
                visit(body)
        code[:] = [new for statement in code for new in _realigned(statement)]

    if target.vector_bytes == _LINE:
        visit(function.body)
    return function


def _realigned(loop: Statement) -> Code:
    if not isinstance(loop, For) or len(loads := _streams(loop)) > _MOST:
        return [loop]
    if not _has_neighbours(loads) or _cycles(loop.body) > _CYCLES_FOR_A_LOAD * len(loads):
        return [loop]
    out = Builder()
    with out.when(out.compute("lt", loop.start, loop.stop)):
        shifted: dict[Statement, Code] = {load: _shifted(out, loop, load) for load in loads}
        loop.body = [new for s in loop.body for new in shifted.get(s, [s])]
        out.emit(loop)
    return out.code


def _streams(loop: For) -> list[Load]:
    """The loads that go straight through an array which the loop does not write."""
    if loop.step == 1 or not consists_of(loop.body, Compute, Arithmetic, Assign, Load, Store):
        return []  # a check may be what makes the first load safe
    inside, count = defined_in(loop.body), (loop.stop - loop.start).value
    written = {store.address.base for store in every(Store, loop.body)}

    def is_stream(load: Load) -> bool:
        address, size = load.address, (load.target.dtype or INT).bytes
        if load.mask or address.stride != 1 or not isinstance(address.offset, Poly):
            return False
        first = address.offset - as_size(loop.index)
        is_straight = loop.index not in first.atoms and inside.isdisjoint(first.atoms)
        is_whole = lanes_of(load.target) == loop.step and size >= 4 and loop.step * size >= _LINE
        is_long = count is None or count * size >= _SHORTEST * _LINE
        return is_straight and is_whole and is_long and address.base not in inside | written

    return [s for s in loop.body if isinstance(s, Load) and is_stream(s)]


def _has_neighbours(loads: list[Load]) -> bool:
    """Whether two of them cannot both be aligned."""
    pairs = ((a, b) for a, b in combinations(loads, 2) if a.address.base is b.address.base)
    gaps = (((a.address.affine - b.address.affine).value, a.target.dtype) for a, b in pairs)
    return any(gap and gap * (dtype or INT).bytes % _LINE for gap, dtype in gaps)


def _cycles(code: Code) -> float:
    """Of the arithmetic on vectors whose results are used."""
    effects = [s for s in code if isinstance(s, Store | Assign)]
    work = (s for s in needed_for(code, read_in(effects)) if isinstance(s, Compute))
    return sum(
        PRIMITIVES[s.operation].cycles if s.operation in PRIMITIVES else 1
        for s in work
        if lanes_of(s.target) > 1
    )


def _shifted(out: Builder, loop: For, load: Load) -> Code:
    """Emits what goes before the loop, and gives what replaces the load."""
    base, offset, dtype = load.address.base, load.address.affine, load.target.dtype or INT
    lanes, start = _LINE // dtype.bytes, substituted(offset, {loop.index: loop.start})
    bits = as_size(out.compute("bits", base, dtype=INT))
    element = out.size("shr", bits, dtype.bytes.bit_length() - 1) + start
    # An aligned vector is all of the next line, and none of the last.
    shift = out.size("and", element - 1, lanes - 1) + 1
    first = _vector(out, base, start - out.size("and", element, lanes - 1), dtype, lanes)
    line, place = out.mutable("line", first, lanes), INT if dtype.bytes == 8 else DType.Int32
    steps = out.compute("lanes", dtype=place, lanes=lanes)
    places = out.compute("add", out.compute("convert", shift, dtype=place), steps)
    ahead = as_size(out.atom(as_size(lanes) - shift))
    with out.nested() as code:
        last = following = _vector(out, base, offset + ahead, dtype, loop.step)
        out.emit(Compute(load.target, "realign", (line, following, places)))
        while lanes_of(last) > lanes:
            last = out.compute("high", last, lanes=lanes_of(last) // 2)
        out.emit(Assign(line, last))
    return code


def _vector(out: Builder, base: Var, offset: Size, dtype: DType, lanes: int) -> Var:
    out.emit(Load(target := variable("lines", dtype, lanes), Address(base, offset)))
    return target
