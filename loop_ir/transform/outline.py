"""Outlining: loops that are the same but for their free variables become calls of one procedure.

    loop i < m: a[s + i] ..              call kernel m, a, s
    loop j < n: b[2 * t + j] ..          call kernel n, b, 2 * t

That is right for a loop that changes nothing outside it but memory and its own results.

Each offset gets a variable of its own, and so does each length and stride of a loop without
branches. Those that are equal in every call then become one again, which is called
anti-unification.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import partial

import numpy as np

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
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
    If,
    Invoke,
    Load,
    Loop,
    NumberOf,
    Result,
    Return,
    Routine,
    Store,
)
from ..rewriting import deep_copy, substituted

_NEIGHBOURS = 256  # a constant offset below this is that of a stencil, and is kept in sight


def can_outline(loop: Loop) -> bool:
    return not (contains([loop], Force, Delay, Result, Invoke) or carried(loop))


class Outline:
    """A copy of a loop, with variables for the sizes that it is `given`. `key` is its structure."""

    def __init__(self, loop: Loop, extents: Mapping[Var, Extent]) -> None:
        self.loop, self.given = deep_copy(loop), dict[Var, Size]()
        self._inner, self._numbers = defined_in([loop]), dict[object, int]()
        is_plain = not contains([loop], If)  # or its tests may need to see how its sizes relate
        accesses = [s for s in walk([self.loop]) if isinstance(s, Load | Store)]
        uses = Counter(access.address.base for access in accesses)
        for access in accesses:
            is_alone = is_plain and uses[access.address.base] == 1
            offset = self._apart(access.address.affine, is_plain, 0 if is_alone else _NEIGHBOURS)
            access.address = replace(access.address, offset=offset)
        for inner in every(Loop, [self.loop]) if is_plain else ():
            if inner.stop.atoms and self._inner.isdisjoint(inner.stop.atoms):
                inner.stop = self._named(inner.stop) if _is_linear(inner.stop) else inner.stop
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

    def _named(self, size: Size) -> Size:
        self.given[var := Var("size", INT)] = size
        return Poly.atom(var)

    def _apart(self, offset: Size, has_strides: bool, in_sight: int) -> Size:
        """With variables for what no iteration changes. A constant `in_sight` stays as it is."""
        slopes: dict[Monomial[Var], Size] = defaultdict(partial(Poly, {}))
        for term, k in offset.terms.items():
            moving = frozenset(factor for factor in term if factor[0] in self._inner)
            slopes[moving] += Poly({term - moving: k})
        fixed = slopes.pop(frozenset(), Poly({}))
        near = constant if abs(constant := fixed.terms.get(frozenset(), 0)) <= in_sight else 0
        total = self._named(fixed - near) + near
        for moving in sorted(slopes, key=lambda term: sorted(var.id for var, _ in term)):
            is_free = has_strides and slopes[moving].atoms and _is_linear(slopes[moving])
            total += Poly({moving: 1}) * (
                self._named(slopes[moving]) if is_free else slopes[moving]
            )
        return total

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
                return thing.scatters, thing.is_copy, thing.is_symmetric, thing.is_over_chunks
            case Failure() | Origin():
                return None
            case _ if is_dataclass(thing) and not isinstance(thing, Routine | Var):
                parts = [getattr(thing, field.name) for field in fields(thing)]
                return type(thing).__name__, self._key(parts)
        assert isinstance(thing, Hashable)
        return thing


def _is_linear(size: Size) -> bool:
    return all(sum(power for _, power in term) <= 1 for term in size.terms)


def _parameters(copies: Sequence[Outline]) -> list[int]:
    """The positions of the free variables that stay, once the first copy has lost the others."""
    first, kept, others = copies[0], dict[Hashable, int](), dict[Var, Size]()
    for k, var in sorted(enumerate(first.free), key=lambda pair: pair[1] in first.given):
        values = tuple(copy.given.get(copy.free[k], as_size(copy.free[k])) for copy in copies)
        if len({*values}) == 1 and values[0].value is not None:
            others[var] = values[0]
        elif kept.setdefault(values, k) != k:
            others[var] = as_size(first.free[kept[values]])
    for s in walk([first.loop]):
        if isinstance(s, Load | Store):
            s.address = replace(s.address, offset=substituted(s.address.affine, others))
        elif isinstance(s, Loop):
            s.stop = substituted(s.stop, others)
    return sorted(kept.values())


def outlined(copies: Sequence[Outline]) -> tuple[Function, list[Code]]:
    """The procedure for loops with one key, and the call that stands for each."""
    first, kept = copies[0], _parameters(copies)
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
        [*(first.free[k] for k in kept), *numbers.values()],
    )

    def call(copy: Outline) -> Code:
        own = [NumberOf(Var("failure", INT), copy.failures[k]) for k in differing]
        out = Builder()
        operands = [out.atom(copy.given.get(copy.free[k], copy.free[k])) for k in kept]
        operands += (number.target for number in own)
        return [*out.code, *own, Invoke(copy.loop.results, callee, operands)]

    kernel = Function(callee.name, *slots, [*body], first.extents, callee, parameters)
    return kernel, [*map(call, copies)]
