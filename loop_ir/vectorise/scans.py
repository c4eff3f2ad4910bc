"""A scan inside one vector, by Sklansky's network: in groups of 2 lanes, then of 4, and so on, the
upper half takes in the last lane of the lower half.

The state waits for one application of the operator in each vector, and not for one in each element.
Each total is built on the one before it, so rounding cannot make a sum of positive numbers fall.
"""

from collections.abc import Sequence
from itertools import repeat

from ...lang.operands import Atom, Var
from ..nodes import Scan, Statement
from .widen import Widener


class ScanWidener(Widener):
    """The state is the same in all lanes: the total of the vectors so far."""

    def statement(self, statement: Statement, mask: Var | None) -> None:
        if not isinstance(statement, Scan):
            return super().statement(statement, mask)
        out, lanes, monoid = self.out, self.lanes, statement.monoid

        def shuffled(totals: Sequence[Atom], order: Sequence[int]) -> list[Atom]:
            """The lanes past the first `lanes` are the totals', and the others are units."""
            return [
                out.shuffle(unit, x, order) for unit, x in zip(monoid.units, totals, strict=True)
            ]

        totals: Sequence[Atom] = [
            out.mutable("x", out.compute("select", mask, x, unit) if mask else x, lanes)
            for x, unit in zip(map(self.atom, statement.values), monoid.units, strict=True)
        ]
        for level in range(lanes.bit_length() - 1):
            half = 1 << level
            lower = [lanes + (k & -half) - 1 if k & half else k for k in range(lanes)]
            totals = self.combined(monoid, shuffled(totals, lower), totals)
        carries = [*map(self.var, statement.state)]
        afters = self.combined(monoid, carries, totals)
        befores = map(out.shuffle, carries, afters, repeat([0, *range(lanes, 2 * lanes - 1)]))
        out.assign(
            [*map(self.var, statement.befores + statement.afters)], [*befores, *afters], True
        )
        out.assign(
            carries, self.combined(monoid, carries, shuffled(totals, [2 * lanes - 1] * lanes))
        )
