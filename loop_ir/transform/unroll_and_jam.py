"""Unroll-and-jam: several iterations of an outer map share one copy of its inner loops.

for i: sum k: a[i, k] * b[k]        for i by 2: sums k: x = b[k]; a[i, k] * x, a[i + 1, k] * x
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ..analysis.divergence import varying
from ..analysis.nests import is_map
from ..analysis.queries import bodies, contains, defined_in, every, reads, targets
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Code,
    Compute,
    Delay,
    DoWhile,
    For,
    If,
    Invoke,
    Load,
    Loop,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed


def can_jam(rows: Loop, own: Collection[Var]) -> bool:
    """Running a row twice must do no harm, so it may not read back what it has stored.

    `own` is memory that each row loads before it stores, and that no other row touches.
    """
    loaded = {load.address.base for load in every(Load, rows.body)}
    stored = {store.address.base for store in every(Store, rows.body)}
    is_plain = is_map(rows) and not contains(rows.body, Delay, DoWhile, AddressOf, Invoke)
    return is_plain and loaded & stored <= defined_in([rows]) | {*own, *_updated(rows)}


def _updated(rows: Loop) -> set[Var]:
    """The arrays that an inner map changes in place, an element at a time.

    The copies of a row then all load an element before any of them stores it.
    """
    differing, found = varying(rows.body, [rows.index]), set[Var]()
    accesses: list[Load | Store] = [*every(Load, rows.body), *every(Store, rows.body)]
    for columns in rows.body:
        if isinstance(columns, Loop) and is_map(columns) and differing.isdisjoint(columns.limits):
            for store in (s for s in columns.body if isinstance(s, Store)):
                same = [s for s in accesses if s.address.base is store.address.base]
                before = columns.body[: columns.body.index(store) + 1]
                if all(s in before and s.address == store.address for s in same):
                    found.add(store.address.base)
    return found


def jammed(rows: Loop, count: int) -> Code:
    """Past the last row, the copies repeat it: they store the same values to the same places."""
    out, group = Builder(), Var(rows.index.name, INT)
    differing = varying(rows.body, [rows.index])
    names = [fresh(differing) for _ in range(count)]

    def interleave(code: Sequence[Statement]) -> Code:
        result: Code = []
        for statement in code:
            if isinstance(statement, Loop) and differing.isdisjoint(statement.limits):
                reductions = [renamed(r, own) for own in names for r in statement.reductions]
                loop = replace(statement, reductions=reductions, is_jammed=True)
                result.append(replace(loop, body=interleave(statement.body)))
            elif isinstance(statement, For) and differing.isdisjoint(reads(statement)):
                result.append(replace(statement, body=interleave(statement.body)))
            elif isinstance(statement, If) and differing.isdisjoint(reads(statement)):
                then, otherwise = map(interleave, bodies(statement))
                result.append(replace(statement, then=then, otherwise=otherwise))
            elif differing.isdisjoint([*reads(statement), *targets(statement)]):
                result.append(statement)
            else:
                result += [renamed(statement, own) for own in names]
        return result

    groups = out.parts(rows.length, count)
    with out.nested() as body:
        for k, own in enumerate(names):
            row = rows.start + as_size(group) * count + k
            out.emit(Compute(own[rows.index], "opaque", (out.compute("min", row, rows.stop - 1),)))
        out.emit(*interleave(rows.body))
    trips = max(1, rows.typical_trips // count)
    return [*out.code, Loop(group, as_size(0), groups, body, [], False, typical_trips=trips)]
