"""What one row of a fused loop does, step by step: the analysis behind their distribution.

A step is a statement of the row's body. Branches that all rows take alike are looked into, and so
are loops, such as that over attention's heads, that pick the operand of a contraction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...lang.operands import Var
from ..nodes import (
    NULL,
    Allocate,
    Assign,
    Code,
    CompressStore,
    If,
    Load,
    Loop,
    Release,
    Service,
    Statement,
    Store,
)
from .divergence import varying
from .nests import is_depth, is_map
from .queries import bodies, defined_in, every, reads, targets, walk


class RowSteps:
    def __init__(self, rows: Loop) -> None:
        self.rows, self._moving = rows, dict[Loop, set[Var]]()
        self.differing = varying(rows.body, [rows.index])
        self.data = varying(rows.body, (load.target for load in every(Load, rows.body)))
        self.shared: set[Statement] = set()  # what keeps the scratch, which a block does once
        # A step runs for each row or for none, so if it differs, all that it sets does.
        while more := self._set_by_differing_steps() - self.differing:
            self.differing = varying(rows.body, self.differing | more)
        self.scratch = dict(self._scratch())
        self.shared = {statement for keeping in self.scratch.values() for statement in keeping}
        self.operands = self._operands(rows.body)

    def differs(self, statement: Statement) -> bool:
        """Whether it must run for each row."""
        return any(
            isinstance(s, Store | CompressStore | Service)
            or not self.differing.isdisjoint([*reads(s), *targets(s)])
            for s in walk([statement])
            if s not in self.shared
        )

    def is_around_steps(self, statement: Statement) -> bool:
        match statement:
            case If(condition):
                return condition not in self.differing
            case Loop(index, body=body) if self._is_even_map(statement):
                operands = {} if self.contracted(statement) else self._operands(body)
                return bool(operands) and varying(body, [index]) >= {o.target for o in operands}
        return False

    def stands_alone(self, statement: Statement) -> bool:
        """Whether the step gets a loop over the rows that holds nothing else."""
        return bool(self.contracted(statement))

    def contracted(self, columns: Statement) -> dict[Load, Loop]:
        """The loads of operands that all rows share, and the loops here that reduce over them."""
        is_fit = isinstance(columns, Loop) and is_map(columns)
        return self.shared_loads(columns) if is_fit else {}

    def shared_loads(self, columns: Statement) -> dict[Load, Loop]:
        """The same for any kind of loop. A branch counts if only the indices decide it."""
        if not (isinstance(columns, Loop) and self._is_even(columns)):
            return {}

        def through_branches(code: Code) -> Iterator[Statement]:
            for s in code:
                if isinstance(s, If) and (self.is_around_steps(s) or s.condition not in self.data):
                    yield from through_branches([*s.then, *s.otherwise])
                else:
                    yield s

        return {
            load: depth
            for depth in through_branches(columns.body)
            if isinstance(depth, Loop) and is_depth(depth) and self._is_even(depth)
            for load in through_branches(depth.body)
            if isinstance(load, Load) and self.differing.isdisjoint(reads(load))
            if {columns.index, depth.index} <= set(reads(load))
            if not self._is_window(columns, depth)
        }

    def _is_window(self, columns: Loop, depth: Loop) -> bool:
        """Whether each column reads other data of the row's, so that tiles would share nothing."""
        own = [s for s in every(Load, depth.body) if not self.differing.isdisjoint(reads(s))]
        if own and columns not in self._moving:
            self._moving[columns] = varying(columns.body, [columns.index])
        return bool(own) and all(load.target in self._moving[columns] for load in own)

    def _is_even(self, loop: Loop) -> bool:
        return self.differing.isdisjoint(loop.limits)

    def _is_even_map(self, loop: Loop) -> bool:
        return is_map(loop) and self._is_even(loop)

    def steps(self, code: Sequence[Statement]) -> Iterator[Statement]:
        for statement in code:
            if self.is_around_steps(statement):
                for body in bodies(statement):
                    yield from self.steps(body)
            else:
                yield statement

    def _operands(self, code: Sequence[Statement]) -> dict[Load, Loop]:
        return dict(pair for step in self.steps(code) for pair in self.contracted(step).items())

    def _set_by_differing_steps(self) -> set[Var]:
        steps = [step for step in self.steps(self.rows.body) if self.differs(step)]
        return {var for step in steps for var in _set_by(step)}

    def _scratch(self) -> Iterator[tuple[Allocate, Code]]:
        """The arrays that every row allocates at one size, and only loads from and stores to.

        Each comes with the statements that allocate it and let it go.
        """
        steps = list(self.steps(self.rows.body))
        users: dict[Var, list[Statement]] = defaultdict(list)
        for s in walk(self.rows.body):
            for var in {*reads(s), *targets(s)}:
                users[var].append(s)
        for array in steps:
            if isinstance(array, Allocate) and self.differing.isdisjoint(reads(array)):
                keeping: Code = [array, *(s for s in steps if lets_go(s, array.block))]
                uses = (s for s in users[array.pointer] + users[array.block] if s not in keeping)
                if all(_accesses(s, array.pointer) for s in uses):
                    yield array, keeping


def _set_by(step: Statement) -> set[Var]:
    """The variables that it gives values to, but for those that are a loop's own."""
    match step:
        case Loop(body=body):
            return {s.target for s in every(Assign, body) if not s.is_first}
        case If(_, then, otherwise):
            return {var for statement in [*then, *otherwise] for var in _set_by(statement)}
    return defined_in([step])


def _accesses(statement: Statement, pointer: Var) -> bool:
    return isinstance(statement, Load | Store) and statement.address.base is pointer


def lets_go(statement: Statement, block: Var) -> bool:
    if isinstance(statement, Assign):
        return statement.target is block and statement.value is NULL
    return isinstance(statement, Release) and statement.block is block
