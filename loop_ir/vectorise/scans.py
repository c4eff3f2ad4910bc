"""A scan inside one vector, by Sklansky's network: in groups of 2 lanes, then of 4, and so on, the
upper half takes in the last lane of the lower half.

The state waits for one operation in each vector, and not for one in each element. Each total is
built on the one before it, so rounding cannot make a sum of positive numbers fall.
"""

from ...lang.dtypes import INT
from ...lang.operands import Atom, Var
from ..analysis.divergence import varying
from ..analysis.queries import reads
from ..nodes import Assign, Compute, Loop
from ..transform.strip_mine import unit_of
from .widen import Widener


class ScanWidener(Widener):
    """The state is the same in all lanes: the total of the vectors so far."""

    def scan(self, loop: Loop, mask: Var | None) -> None:
        self.differing = varying(loop.body, self.wide)
        for statement in loop.body:
            states = [var for var in reads(statement) if var in loop.scanned]
            if states and isinstance(statement, Compute):
                self._step(statement, states[0], mask)
            elif not (isinstance(statement, Assign) and statement.target in loop.scanned):
                self.statement(statement, mask)

    def _step(self, step: Compute, state: Var, mask: Var | None) -> None:
        out, lanes = self.out, self.lanes
        order = 1 if step.operands[0] is state else -1  # the operands keep their places
        unit = unit_of(step.operation, step.target.dtype or INT)

        def combine(earlier: Atom, later: Atom) -> Var:
            return out.compute(step.operation, *(earlier, later)[::order])

        x = self.atom(step.operands[::order][1])
        totals = out.compute("select", mask, x, unit) if mask else out.mutable("x", x, lanes)
        for level in range(lanes.bit_length() - 1):
            half = 1 << level
            lower = [lanes + (k & -half) - 1 if k & half else k for k in range(lanes)]
            totals = combine(out.shuffle(unit, totals, lower), totals)
        carry, last = self.var(state), out.shuffle(totals, totals, [lanes - 1] * lanes)
        out.emit(Assign(self.var(step.target), combine(carry, totals), is_first=True))
        out.emit(Assign(carry, combine(carry, last)))
