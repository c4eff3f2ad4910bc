"""Recognises contractions: nests in which every row reduces over the same operand.

    for i:  for j:  reduce over k:  .. b[k, j] ..

The operator does not matter, nor what else the nest computes. There may be several loops of columns
and of depth, and the operand may be any work on what is loaded. So a matrix product, a min-plus
product, a padded convolution and a search for the nearest centre are all one case.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import TypeAlias

from ...lang.operands import Atom, Var
from ..nodes import (
    Code,
    Fail,
    Force,
    If,
    Invoke,
    Load,
    Loop,
    Statement,
    Store,
)
from .divergence import varying
from .nests import can_collapse, is_depth, is_map, is_perfect
from .queries import (
    PLAIN,
    carried,
    consists_of,
    contains,
    defined_in,
    every,
    has_loops,
    needed_for,
    read_in,
    reads,
    walk,
)

Conditions: TypeAlias = tuple[tuple[Atom, bool], ...]  # tests, and the answers that they must have


@dataclass(frozen=True)
class Panel:
    """`values` depend on the indices of `columns` and `depth`, and on no other in the nest.

    `work` computes them and makes their checks, wherever `conditions` hold. Once they are packed,
    the statements that are `spare` can go. `shared` is the loop that reads them again and again.
    """

    values: list[Var]
    shared: Loop
    columns: list[Loop]
    depth: list[Loop]
    work: dict[Loop, Code]
    spare: set[Statement]
    conditions: Conditions
    is_flat: bool  # the loops of columns can be joined into one

    @property
    def all_work(self) -> Code:
        return [statement for code in self.work.values() for statement in code]

    @property
    def loads(self) -> list[Load]:
        return every(Load, self.all_work)

    @property
    def lanes(self) -> int:
        return self.columns[-1].lanes


def panels(rows: Loop) -> list[Panel]:
    """The operands that every iteration of `rows` reads whole, and that are safe to read first."""
    if not is_map(rows) or not _may_be_tiled(rows):
        return []
    found = []
    for path, conditions in _paths(rows):
        count = max(1, sum(1 for _ in takewhile(is_map, path)))
        columns, depth = path[:count], path[count:]
        if count == 1 or all(is_perfect(*pair) for pair in pairwise([rows, *columns])):
            found += _panel(rows, rows, columns, depth, conditions)
    return found


def own_panels(rows: Loop) -> list[Panel]:
    """The operands of each row that an inner reduction reads again at every step."""
    if rows.is_sequential or not _may_be_tiled(rows):
        return []
    found = []
    for (shared, *depth), conditions in _paths(rows):
        if shared.reductions and shared in rows.body and not conditions:
            found += _panel(rows, shared, [rows], depth, ())
    return found


def _may_be_tiled(rows: Loop) -> bool:
    return rows.typical_trips > 1 and not rows.start.terms


def _paths(root: Loop) -> Iterator[tuple[list[Loop], Conditions]]:
    """The rectangular loops from `root` down to each innermost one, and the branches on the way."""
    inside = defined_in([root])

    def below(
        code: Code, path: list[Loop], conditions: Conditions
    ) -> Iterator[tuple[list[Loop], Conditions]]:
        for s in code:
            if isinstance(s, Loop) and inside.isdisjoint(s.limits):
                if has_loops(s.body):
                    yield from below(s.body, [*path, s], conditions)
                elif path:
                    yield [*path, s], conditions
            elif isinstance(s, If) and inside.isdisjoint(reads(s)):
                yield from below(s.then, path, (*conditions, (s.condition, True)))
                if not s.mostly_holds:
                    yield from below(s.otherwise, path, (*conditions, (s.condition, False)))

    return below(root.body, [], ())


def _is_check(statement: Statement) -> bool:
    return isinstance(statement, If) and contains([statement], Fail)


def _panel(
    root: Loop,
    shared: Loop,
    columns: list[Loop],
    depth: list[Loop],
    conditions: Conditions,
) -> list[Panel]:
    """The panel of these loops, if they have one."""
    if not depth or not all(map(is_depth, depth)):
        return []
    inside, nest = list(walk([root])), defined_in([root])
    if contains([root], Force, Invoke):
        return []
    order = {statement: k for k, statement in enumerate(inside)}
    loops = sorted({shared, *columns, *depth}, key=order.__getitem__)
    differing = varying(root.body, [shared.index, *(v for loop in depth for v in carried(loop))])
    written = {s.address.base for s in inside if isinstance(s, Store)}

    def is_common(statement: Statement) -> bool:
        """Whether it does the same in every iteration of `shared`."""
        is_plain = consists_of([statement], *PLAIN)
        touched = read_in([statement]) | defined_in([statement])
        return is_plain and touched.isdisjoint(differing) and touched.isdisjoint(written)

    before = [s for loop in loops for s in loop.body if order[s] < order[loops[-1]]]
    common = [s for s in [*before, *loops[-1].body] if is_common(s)]
    checks = [s for s in common if _is_check(s) and not defined_in([s])]
    others = set(inside).difference(walk(common))
    earlier = [*inside[: order[loops[-1]]], *walk(loops[-1].body)]
    if any(isinstance(s, Fail) and s in others for s in earlier):
        return []  # a check that must stay behind may be what makes the operand safe to read
    wanted = {var for statement in others for var in reads(statement)}
    indices = {loop.index for loop in columns + depth}

    def is_operand(var: Var) -> bool:
        work = needed_for(common, [var])
        by_column = varying(work, [columns[-1].index])
        has_data = any(load.target in by_column for load in every(Load, work))
        return has_data and indices <= read_in(work)

    made = [var for s in loops[-1].body if s in common for var in defined_in([s])]
    values = sorted({var for var in made if var in wanted and is_operand(var)}, key=lambda v: v.id)
    work = {*checks, *needed_for(common, [*values, *read_in(checks)])}
    # A check outside the depth may guard something else too, where the depth is empty.
    moved = {s for loop in depth for s in loop.body if s in work}
    moved |= {s for s in work if not _is_check(s)}
    staying = [statement for statement in common if statement not in moved]
    spare = moved.difference(needed_for(common, (wanted | read_in(staying)).difference(values)))
    # The work must need nothing else from the nest, and leave no second definition of a value.
    is_closed = read_in([*work]) & nest <= defined_in([*work]) | indices
    if not values or not is_closed or defined_in([s for s in common if s not in spare]) & {*values}:
        return []
    rest = set(inside).difference(walk([*spare]))
    is_flat = all(can_collapse(outer, inner, rest) for outer, inner in pairwise(columns))
    levels = {loop: [s for s in loop.body if s in work] for loop in loops}
    return [Panel(values, shared, columns, depth, levels, spare, conditions, is_flat)]
