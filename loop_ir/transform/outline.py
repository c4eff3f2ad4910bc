"""Outlining: loops that are the same but for their free variables become calls of one procedure.

    loop i < m: a[s + i] ..              call kernel m, a, s
    loop j < n: b[2 * t + j] ..          call kernel n, b, 2 * t

That is right for a loop that changes nothing outside it but memory and its own results.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace

import numpy as np

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var
from ...lang.origin import Origin
from ...lang.poly import Monomial, Poly
from ...lang.signature import Callee, Failure
from ...tensor_ir.nodes import Each
from ..analysis.queries import carried, contains, defined_in, every, walk
from ..builder import Builder
from ..nodes import (
    NULL,
    Code,
    Delay,
    Extent,
    Fail,
    Force,
    Function,
    Invoke,
    Load,
    Loop,
    NumberOf,
    Result,
    Return,
    Routine,
    Store,
)
from ..rewriting import deep_copy

_NEIGHBOURS = 256  # a constant offset below this is that of a stencil, and is kept in sight


def can_outline(loop: Loop) -> bool:
    return not (contains([loop], Force, Delay, Result, Invoke) or carried(loop))


class Outline:
    """A copy of a loop, with a variable for each offset of its arrays. `key` is its structure."""

    def __init__(self, loop: Loop, extents: Mapping[Var, Extent]) -> None:
        self.loop, self.before = deep_copy(loop), Builder()
        self._inner, self._numbers = defined_in([loop]), dict[object, int]()
        offsets: dict[Size, Var] = {}
        for access in (s for s in walk([self.loop]) if isinstance(s, Load | Store)):
            if (fixed := self._fixed(access.address.affine)).terms:
                if fixed not in offsets:
                    offsets[fixed] = self.before.mutable("offset", self.before.atom(fixed))
                offset = access.address.affine - fixed + Poly.atom(offsets[fixed])
                access.address = replace(access.address, offset=offset)
        structure = self._key(self.loop)
        narrow = (s for s in every(Load, [loop]) if (s.target.dtype or INT).bytes < 4)
        self.extents = {s.address.base: x for s in narrow if (x := extents.get(s.address.base))}
        self.key: tuple[Hashable, ...] = (
            structure,
            tuple(self._key([p, x.count]) for p, x in self.extents.items()),
        )
        self.free = [x for x in self._numbers if isinstance(x, Var) and x not in self._inner]
        self.failures = [*dict.fromkeys(fail.failure for fail in every(Fail, [self.loop]))]
        self.key += (tuple(self.failures.index(s.failure) for s in every(Fail, [self.loop])),)

    def _fixed(self, offset: Size) -> Size:
        def is_fixed(term: Monomial[Var], k: int) -> bool:
            return all(var not in self._inner for var, _ in term) if term else abs(k) > _NEIGHBOURS

        return Poly({term: k for term, k in offset.terms.items() if is_fixed(term, k)})

    def _key(self, thing: object) -> Hashable:
        match thing:
            case Var() if thing is not NULL:
                number = self._numbers.setdefault(thing, len(self._numbers))
                return number, thing.dtype, thing in self._inner
            case Poly():
                terms = thing.sorted_terms(lambda var: var.id)
                return frozenset(
                    (k, frozenset(Counter(map(self._key, x)).items())) for k, x in terms
                )
            case list() | tuple():
                return tuple(map(self._key, thing))
            case Const():
                return repr(thing)  # which tells the two zeros apart
            case np.ndarray():
                return thing.shape, thing.tobytes()
            case Each():
                return thing.scatters, thing.is_copy, thing.is_over_chunks
            case Failure() | Origin():
                return None
            case _ if is_dataclass(thing) and not isinstance(thing, Routine | Var):
                parts = [getattr(thing, field.name) for field in fields(thing)]
                return type(thing).__name__, self._key(parts)
        assert isinstance(thing, Hashable)
        return thing


def outlined(copies: Sequence[Outline]) -> tuple[Function, list[Code]]:
    """The procedure for loops with one key, and the call that stands for each."""
    first = copies[0]
    loop, columns = first.loop, zip(*(copy.failures for copy in copies), strict=True)
    differing = [k for k, failures in enumerate(columns) if len({*failures}) > 1]
    numbers = {first.failures[k]: Var("failure", INT) for k in differing}
    for fail in every(Fail, [loop]):
        fail.number = numbers.get(fail.failure)
    assert loop.origin
    callee = Callee(loop.origin.name, loop.origin.span)
    body: Code = [loop, Return([*loop.results])]
    slots, parameters = (
        (Var("arguments", None), Var("results", None)),
        [*first.free, *numbers.values()],
    )

    def call(copy: Outline) -> Code:
        own = [NumberOf(Var("failure", INT), copy.failures[k]) for k in differing]
        operands = [*copy.free, *(number.target for number in own)]
        return [*copy.before.code, *own, Invoke(copy.loop.results, callee, [*operands])]

    kernel = Function(callee.name, *slots, [*body], first.extents, callee, parameters)
    return kernel, [*map(call, copies)]
