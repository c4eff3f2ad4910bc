"""Finds the offsets that an inner loop loads and adds to an outer index, as in `a[i + d[k]]`.

They are the same in all iterations of the outer loop, so a rehearsal of the first finds their
range. It makes the checks that come before the loads, which may be what makes those safe.
"""

from collections.abc import Iterable

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ..builder import Builder
from ..nodes import Arithmetic, Code, Compute, Fail, For, Load, Loop
from ..rewriting import fresh, renamed
from .divergence import varying
from .queries import (
    PLAIN,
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


def offset_ranges(out: Builder, outer: Loop) -> dict[Var, tuple[Size, Size]]:
    """Where each starts and stops, by code that it emits."""
    found: dict[Var, tuple[Size, Size]] = {}
    for k, inner in enumerate(outer.body):
        if isinstance(inner, Loop) and (offsets := _offsets(outer, inner)):
            last = max(inner.body.index(s) for s in needed_for(inner.body, offsets))
            step = _with_checks(inner.body[: last + 1], offsets)
            before = _with_checks(outer.body[:k], read_in(step) | inner.limits)
            work = before + step
            is_plain = consists_of(work, *PLAIN) and not calls_c(work)
            is_first = read_in(work).isdisjoint(carried(inner) + carried(outer))
            if is_plain and is_first and consists_of(outer.body[:k], *PLAIN):
                found |= _rehearsed(out, outer, before, inner, step, offsets)
    return found


def has_offsets(outer: Loop) -> bool:
    return any(_offsets(outer, inner) for inner in outer.body if isinstance(inner, Loop))


def _offsets(outer: Loop, inner: Loop) -> list[Var]:
    sums = (s.value for s in every(Arithmetic, inner.body) if outer.index in s.value.atoms)
    added = {x for size in sums for x in size.atoms if (size.linear_in(x) or [size])[0].value}
    made = [s.target for s in inner.body if isinstance(s, Load | Compute) and s.target in added]
    if not made or not consists_of(inner.body, *PLAIN):
        return []
    changing = changed_in([outer])
    others = changing - defined_in(outer.body) | exposed_in([outer])
    differing = varying(outer.body, [*others, *carried(inner), *carried(outer)])
    is_even = changing.isdisjoint(inner.limits)
    return [var for var in made if is_even and var not in differing]


def _with_checks(code: Code, wanted: Iterable[Var]) -> Code:
    checks = [s for s in code if contains([s], Fail)]
    needed = {*checks, *needed_for(code, [*wanted, *read_in(checks)])}
    return [s for s in code if s in needed]


def _rehearsed(
    out: Builder, outer: Loop, before: Code, inner: Loop, step: Code, offsets: list[Var]
) -> dict[Var, tuple[Size, Size]]:
    low, high = ([out.mutable("end", Const(x, INT)) for _ in offsets] for x in INT.bounds[::-1])
    with out.nested() as ends:
        for operation, own in ("min", low), ("max", high):
            out.assign(
                own, [out.compute(operation, *pair) for pair in zip(own, offsets, strict=True)]
            )
    first: Code = [Arithmetic(outer.index, outer.start), *before]
    first.append(For(inner.index, inner.start, inner.stop, step + ends))
    with out.when(out.compute("lt", outer.start, outer.stop)):
        out.emit(*renamed(first, fresh(defined_in(first) - {*low, *high})))
    return {x: (as_size(a), as_size(b) + 1) for x, a, b in zip(offsets, low, high, strict=True)}
