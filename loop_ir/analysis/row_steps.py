"""What one row of a fused loop does, step by step: the analysis behind `stages`.

A step is a statement of the row's body. Branches that all rows take alike are looked into, and so
are loops, such as that over attention's heads, that pick the operand of a contraction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from ...lang.operands import Size, Var, as_size
from ..nodes import (
    NULL,
    Assign,
    CompressStore,
    Compute,
    Delay,
    If,
    Load,
    Loop,
    Runtime,
    Statement,
    Store,
)
from .divergence import varying
from .nests import is_map
from .queries import bodies, contains, defined_in, every, has_loops, reads, targets, walk

Known = dict[Var, Statement]  # the variables that are sure to have a value, and what gave it


@dataclass(frozen=True)
class Scratch:
    """An array that every row allocates at one size, and only loads from and stores to."""

    pointer: Var
    allocation: Runtime
    length: Size
    bytes: Size
    keeping: list[Statement]  # what allocates it, names it and releases it


def is_worth_parting(rows: Loop) -> bool:
    """Whether a row has a contraction and another loop. A delay cannot be parted from its uses."""
    if not is_map(rows) or len(every(Loop, rows.body)) < 3 or contains(rows.body, Delay):
        return False
    row = RowSteps(rows, {})
    loops = [step for step in row.steps(rows.body) if row.differs(step) and has_loops([step])]
    return bool(row.operands) and len(loops) > 1


class RowSteps:
    def __init__(self, rows: Loop, known: Known) -> None:
        self.rows = rows
        self.differing = varying(rows.body, [rows.index])
        self.shared: set[Statement] = set()  # what keeps the scratch, which a block does once
        # A step runs for each row or for none, so if it differs, all that it sets does.
        while more := self._set_by_differing_steps() - self.differing:
            self.differing = varying(rows.body, self.differing | more)
        self.scratch = list(self._scratch(known))
        self.shared = {statement for scratch in self.scratch for statement in scratch.keeping}
        self.operands = self._operands(rows.body)

    def differs(self, statement: Statement) -> bool:
        """Whether it must run for each row."""
        return any(
            isinstance(s, Store | CompressStore | Runtime)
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

    def contracted(self, columns: Statement) -> dict[Load, Loop]:
        """The loads of operands that all rows share, and the loops here that reduce over them."""
        if not (isinstance(columns, Loop) and self._is_even_map(columns)):
            return {}
        return {
            load: depth
            for depth in self._through_branches(columns.body)
            if isinstance(depth, Loop) and depth.reductions and self._is_even(depth)
            for load in depth.body
            if isinstance(load, Load) and self.differing.isdisjoint(reads(load))
            if {columns.index, depth.index} <= set(reads(load))
        }

    def _is_even(self, loop: Loop) -> bool:
        return self.differing.isdisjoint(loop.limits)

    def _is_even_map(self, loop: Loop) -> bool:
        return is_map(loop) and self._is_even(loop)

    def _through_branches(self, code: Sequence[Statement]) -> Iterator[Statement]:
        for statement in code:
            if isinstance(statement, If) and self.is_around_steps(statement):
                yield from self._through_branches([*statement.then, *statement.otherwise])
            else:
                yield statement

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

    def _scratch(self, known: Known) -> Iterator[Scratch]:
        steps = list(self.steps(self.rows.body))
        mentions: dict[Var, list[Statement]] = defaultdict(list)
        for statement in walk(self.rows.body):
            for var in {*reads(statement), *targets(statement)}:
                mentions[var].append(statement)
        made = {**known, **{s.target: s for s in steps if isinstance(s, Compute)}}
        for keeping in map(list, zip(steps, steps[1:], steps[2:], strict=False)):
            match keeping:
                case [
                    Runtime(Var() as block, "allocate", (Var() as size,)) as allocation,
                    Assign(pointer, first),
                    Assign(owner, second),
                ] if first is block is second and size not in self.differing:
                    keeping += [s for s in mentions[owner] if _lets_go(s) and s in steps]
                    others = {*mentions[block], *mentions[owner], *mentions[pointer]} - {*keeping}
                    product = made.get(size)
                    if isinstance(product, Compute) and all(_accesses(s, pointer) for s in others):
                        *shape, width = map(as_size, product.operands)
                        length = prod(shape, start=as_size(1))
                        yield Scratch(pointer, allocation, length, length * width, keeping)


def _set_by(step: Statement) -> set[Var]:
    """The variables that it gives values to, but for those that are a loop's own."""
    match step:
        case Loop(body=body):
            return {s.target for s in every(Assign, body) if not s.is_first}
        case If(_, then, otherwise):
            return {var for statement in [*then, *otherwise] for var in _set_by(statement)}
    return defined_in([step])


def _lets_go(statement: Statement) -> bool:
    is_release = isinstance(statement, Runtime) and statement.service == "release"
    return is_release or (isinstance(statement, Assign) and statement.value is NULL)


def _accesses(statement: Statement, pointer: Var) -> bool:
    return isinstance(statement, Load | Store) and statement.address.base is pointer
