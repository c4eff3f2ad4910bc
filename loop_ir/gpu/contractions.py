"""Finds the matrix product in a nest of maps around a reduction.

    for n: for o: for y: for x: sum over c, dy, dx: w[o, c, dy, dx] * image[n, c, y + dy, x + dx]

Here `o` makes the rows, `n`, `y` and `x` together make the columns, and the three inner indices
make the depth. A level that both sides use makes a batch. An operand is any value that one side
alone can compute, such as a padded or converted element. The operator does not matter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf

from ...lang.operands import Size, Var
from ...tensor_ir.nodes import elements
from ..analysis.divergence import stride
from ..analysis.queries import contains, defined_in, every, read_in
from ..nodes import Code, Delay, Fail, Load, Loop, Reduction, Runtime, Statement
from .kernel import slot_bytes
from .nests import Nest, is_scalar

_MOST_OPERAND_BYTES = 32  # for each place and step, so that the tiles fit in shared memory


def count_of(levels: Sequence[Loop]) -> Size:
    return elements([level.stop for level in levels])


@dataclass(frozen=True)
class Side:
    """The rows or the columns. `fixed` is the code that needs no step of the depth."""

    levels: list[Loop]
    fixed: Code
    stepping: Code
    operands: list[Var]
    lies_along_depth: bool


@dataclass(frozen=True)
class Contraction:
    """`product` makes the reductions' values from the operands. `rest` is all but the depth."""

    nest: Nest
    batch: list[Loop]
    rows: Side
    columns: Side
    depth: list[Loop]
    product: Code
    reductions: list[Reduction]
    rest: Code

    @property
    def operands(self) -> list[Var]:
        return self.rows.operands + self.columns.operands


def contraction(nest: Nest, unknown: set[Var]) -> Contraction | None:
    if len(nest.levels) < 2 or not (outer := nest.only_reduction(unknown)):
        return None
    depth, at = _depth(outer, unknown), nest.body.index(outer)
    step = [s for loop in depth for s in loop.body if s not in depth]
    if not is_scalar(step) or contains(nest.levels[:1], Delay, Runtime):
        return None
    above, below = nest.between()
    code = [*above, *nest.body[:at], *step]
    needs = {level: _needing(code, level.index) for level in nest.levels}
    stepping = set[Statement]().union(*(_needing(code, loop.index) for loop in depth))
    loading = [s for s in stepping if contains([s], Load)]
    last = needs[nest.levels[-1]]
    left, right = (
        {level for level in nest.levels for s in loading if s in needs[level] and (s in last) == k}
        for k in (False, True)
    )
    if not (left - right and right):
        return None
    rows = [level for level in nest.levels if level not in right]
    columns = [level for level in nest.levels if level in right - left]
    of_rows, of_columns = ({s for level in some for s in needs[level]} for some in (rows, columns))
    mixed = [s for s in code if s in of_rows and s in of_columns]
    product = [s for s in mixed if s in step]
    reductions = [
        replace(r, results=whole.results)
        for r, whole in zip(depth[-1].reductions, outer.reductions, strict=True)
    ]
    wanted = read_in([replace(depth[-1], body=product, reductions=reductions)])
    wanted -= defined_in(product)
    if contains(mixed, Fail) or contains(product, Load) or wanted & defined_in(mixed):
        return None

    def side(levels: list[Loop], others: set[Statement], more: Iterable[Loop]) -> Side:
        own = [s for s in code if s not in others]
        known = defined_in(own) | {loop.index for loop in [*levels, *more]}
        operands = sorted(wanted & known, key=lambda var: var.id)
        wanted.difference_update(operands)
        moving = [s for s in own if s in stepping or s in step]
        fixed = [s for s in own if s not in moving]
        return Side(levels, fixed, moving, operands, _lies_along(moving, depth, levels[-1]))

    batch = [level for level in nest.levels if level in left & right]
    sides = side(rows, of_columns, depth + batch), side(columns, of_rows, [])
    rest = [*above, *(s for s in nest.body if s is not outer), *below]
    found = Contraction(nest, batch, *sides, depth, product, reductions, rest)
    sizes = [slot_bytes(var.dtype) if var.dtype else inf for var in found.operands]
    return found if sum(sizes) <= _MOST_OPERAND_BYTES else None


def _depth(outer: Loop, unknown: set[Var]) -> list[Loop]:
    """The loop, and those inside it that only carry on its reductions."""
    match outer.body:
        case [*_, Loop(is_sequential=False) as inner] if (
            not inner.start.terms
            and unknown.isdisjoint(inner.stop.atoms)
            and [r.values for r in outer.reductions] == [r.results for r in inner.reductions]
            and all(map(_are_alike, outer.reductions, inner.reductions))
        ):
            return [outer, *_depth(inner, unknown)]
    return [outer]


def _are_alike(a: Reduction, b: Reduction) -> bool:
    return a.monoid.primitives == b.monoid.primitives and None not in a.monoid.primitives


def _needing(code: Code, index: Var) -> set[Statement]:
    """The statements that read the index, or share a variable with one that needs it."""
    mentions = {s: read_in([s]) | defined_in([s]) for s in code}
    found, variables = set[Statement](), {index}
    while more := [s for s in code if s not in found and not variables.isdisjoint(mentions[s])]:
        found.update(more)
        variables |= defined_in(more)
    return found


def _lies_along(code: Code, depth: Sequence[Loop], level: Loop) -> bool:
    """Whether a side's neighbours in memory are steps of the depth, and not its own places."""

    def is_near(loop: Loop) -> bool:
        steps = (stride(load.address, loop.index, set()) for load in every(Load, code))
        return any(step and step.value for step in steps)

    return any(map(is_near, depth)) and not is_near(level)
