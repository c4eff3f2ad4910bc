"""What a reduction keeps only for a rare branch leaves its loop, and runs in a copy when needed.

`mean`, `norm` and `product` keep scaled spares beside the plain total, so that their argument has
one reader and fuses. Once it has fused, the loop can simply run again.

    total, spare = loop ..                    total = loop ..
    if finite total: .. else: spare            if not finite total: spare = loop ..
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from ...lang import remarks
from ...lang.operands import Atom, Var
from ..analysis.queries import (
    PLAIN,
    bodies,
    calls_c,
    carried,
    consists_of,
    contains,
    defined_in,
    every,
    needed_for,
    outer_blocks,
    read_in,
    reads,
    walk,
)
from ..builder import Builder
from ..nodes import (
    Code,
    Compute,
    Fail,
    Force,
    Function,
    If,
    Loop,
    Monoid,
    Reduction,
)
from ..rewriting import fresh, renamed

T = TypeVar("T")


def sink_rare_reductions(function: Function) -> Function:
    if any(branch.mostly_holds for branch in every(If, function.body)):
        _block(function.body, _read_counts(function.body))
    return function


def _read_counts(code: Code) -> Counter[Var]:
    return Counter(var for statement in walk(code) for var in reads(statement))


def _block(code: Code, counts: Counter[Var]) -> None:
    for statement in list(code):
        if isinstance(statement, Loop) and len(statement.results) > 1 and _is_pure(statement):
            _defer(code, statement, counts)
        for body in bodies(statement):
            _block(body, counts)


def _is_pure(loop: Loop) -> bool:
    is_plain = consists_of([loop], *PLAIN, Force, Loop)
    return is_plain and not calls_c([loop]) and not loop.is_sequential


def _defer(code: Code, loop: Loop, counts: Counter[Var]) -> None:
    """The tests and the copy follow the loop at once, while all that it loads is still there."""
    position = code.index(loop) + 1
    later, parts = _unguarded(code[position:]), _parts(loop)
    tests: Code = []
    conditions: list[Var] = []
    spares: list[Reduction] = []
    # A test cannot move above the forcing of a delay that it may read.
    for statement in takewhile(lambda s: not contains([s], Force), later):
        match statement:
            case If(Var() as condition, _, otherwise, mostly_holds=True):
                rare, test = _read_counts(otherwise), needed_for(later, [condition])
                own = [r for r in parts if all(0 < rare[v] == counts[v] for v in r.results)]
                if own and consists_of(test, Compute):
                    tests += test
                    conditions.append(condition)
                    spares += own
    if not spares:
        return
    remarks.applied(loop.origin, "what only extreme numbers need is left to a second pass")
    out, again = Builder(), replace(_only(loop, spares), source=None)
    out.emit(*dict.fromkeys(tests))
    usual = conditions[0]
    for condition in conditions[1:]:
        usual = out.compute("and", usual, condition)
    out.assign(again.results, [unit for r in spares for unit in r.firsts], is_first=True)
    with out.nested() as rescue:
        copy = renamed(again, fresh(defined_in([again])))
        out.emit(copy)
        out.assign(again.results, copy.results)
    out.emit(If(usual, [], rescue, mostly_holds=True))
    plain = _only(loop, [r for r in parts if r not in spares])
    loop.body, loop.reductions = plain.body, plain.reductions
    for block in outer_blocks(code):
        block[:] = [statement for statement in block if statement not in tests]
    code[position:position] = out.code


def _unguarded(code: Code) -> Code:
    """The statements, with those that run only on some condition in place of their branch."""
    found: Code = []
    for statement in code:
        is_guard = isinstance(statement, If) and not statement.otherwise
        found += _unguarded(bodies(statement)[0]) if is_guard else [statement]
    return found


def _only(loop: Loop, reductions: list[Reduction]) -> Loop:
    """The loop with these reductions, what they need, and its checks."""
    wanted = read_in([replace(loop, body=[], reductions=reductions)])
    return replace(loop, body=_pruned(loop.body, wanted), reductions=reductions)


def _pruned(code: Code, wanted: set[Var]) -> Code:
    """The checks, and what gives the `wanted` variables their values. These join `wanted`."""
    kept: Code = []
    for statement in reversed(code):
        if isinstance(statement, Loop) and not statement.is_sequential:
            inner = [r for r in _parts(statement) if not wanted.isdisjoint(r.results)]
            statement = _only(statement, inner)
        elif isinstance(statement, If):
            then, otherwise = (_pruned(arm, wanted) for arm in bodies(statement))
            statement = replace(statement, then=then, otherwise=otherwise)
        if contains([statement], Fail, Force) or not wanted.isdisjoint(defined_in([statement])):
            kept.append(statement)
            wanted.update(read_in([statement]), carried(statement))
    return kept[::-1]


def _parts(loop: Loop) -> list[Reduction]:
    """Its reductions, each cut into as many as do not depend on one another."""
    products = (s for s in loop.body if isinstance(s, Compute) and s.operation == "mul")
    factors: dict[Atom, tuple[Atom, ...]] = {s.target: s.operands for s in products}
    parts = [_part(r, sorted(group)) for r in loop.reductions for group in _groups(r)]
    return [replace(r, factors=factors.get(r.values[0], ())) if r.is_sum else r for r in parts]


def _groups(r: Reduction) -> list[set[int]]:
    positions = range(len(r.results))
    if contains(r.monoid.combine, Fail):
        return [set(positions)]
    groups: list[set[int]] = []
    for k in positions:
        used = {r.monoid.combined[k], *read_in(_part(r, [k]).monoid.combine)}
        group = {k, *(j for j in positions if {r.monoid.lefts[j], r.monoid.rights[j]} & used)}
        linked = [other for other in groups if other & group]
        groups = [*(other for other in groups if other not in linked), group.union(*linked)]
    return groups


def _part(r: Reduction, positions: list[int]) -> Reduction:
    def own(things: Sequence[T]) -> list[T]:
        return [things[k] for k in positions]

    if len(positions) == len(r.results):
        return r
    m, combined = r.monoid, own(r.monoid.combined)
    combine = _pruned(m.combine, {var for var in combined if isinstance(var, Var)})
    sides = own(m.lefts), own(m.rights)
    m = Monoid(own(m.units), *sides, combine, combined, m.commutes, own(m.primitives))
    return Reduction(own(r.results), own(r.values), m, own(r.firsts))
