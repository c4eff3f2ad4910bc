"""The part of the function that a stage needs: a backward slice from the place where it stands.

A stage computes small values again instead of being sent them, and makes every check that comes
before it, since its loads may rest on them. Only what earlier stages found is an input: each of
their loops has `stand_ins`, which read its results from slots.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ...lang.operands import as_size
from ...lang.signature import FlatType
from ..dataflow import free_in, reads, variables_in, written, written_by
from ..nodes import (
    Block,
    Check,
    Delay,
    DoWhile,
    Each,
    Force,
    If,
    Result,
    Statement,
    Tensor,
    When,
    definitions,
    monoids,
)
from .sharding import Path
from .stage_builder import StageBuilder

StandIns = Mapping[Statement, Sequence[Statement]]


class Slicer:
    """It walks backwards, so `needed` has all that the later statements read."""

    def __init__(self, stand_ins: StandIns, skips: Callable[[Check], bool]) -> None:
        self.stand_ins, self.skips = stand_ins, skips
        self.needed: set[object] = set()
        self.checks: list[Check] = []
        self.originals: dict[Delay, Delay] = {}

    def cut(
        self,
        body: Block,
        path: Path,
        place: Statement | None,
        builder: StageBuilder,
        flat_types: Sequence[FlatType],
        entries: StandIns,
    ) -> list[Statement]:
        """The stage builder in place of a statement, or at the end of its block, and what leads to
        it.

        The loops with `entries` are gone: their bodies run once, after those statements.
        """
        self.needed.update(free_in(builder.block), builder.wanted)
        code, head = builder.statements, builder.head
        tables = [s for s, _ in path if isinstance(s, Each) and s not in entries]
        if not tables:  # or else the head goes before the outermost of them
            code = self._after(head, code)
        for statement, block in reversed(path):
            code = self._before(block, place) + code
            match statement:
                case Each() if statement in entries:
                    code = self.keep(entries[statement]) + code
                case Each(index, size, _, origins):
                    self.needed.update(size.atoms)
                    code = [Each(index, size, Block(code), origins)]
                    if statement is tables.pop() and not tables:
                        code = self._after(head, code)
                case If(condition=condition, then=then) | When(condition, then):
                    self.needed.add(condition)
                    other = Block([] if tables else _no_results(flat_types, builder))
                    arms = (Block(code), other) if block is then else (other, Block(code))
                    code = [If([], condition, *arms)]
            place = statement
        return self._before(body, place) + code

    def _after(self, head: list[Statement], code: list[Statement]) -> list[Statement]:
        self.needed.update(free_in(Block(head)))
        return head + code

    def _before(self, block: Block, place: Statement | None) -> list[Statement]:
        return self.keep(block.statements[: block.statements.index(place) if place else None])

    def keep(self, statements: Sequence[Statement]) -> list[Statement]:
        kept: list[Statement] = []
        for statement in reversed(statements):
            if statement in self.stand_ins:
                kept += reversed(self.keep(self.stand_ins[statement]))
            elif found := self._sliced(statement):
                self.needed.update(reads(found))
                kept.append(found)
        return kept[::-1]

    def _block(self, block: Block, positions: Iterable[int] | None = None) -> Block:
        results = block.results if positions is None else [block.results[k] for k in positions]
        self.needed.update(variables_in(results))
        return Block(self.keep(block.statements), results)

    def _sliced(self, statement: Statement) -> Statement | None:
        match statement:
            case Check() if self.skips(statement):
                return None
            case Check():
                self.checks.append(statement)
            case Force():
                pass
            case Delay(body):
                if statement not in self.needed:
                    return None
                delay = Delay(self._block(body))
                self.originals[delay] = statement
                return delay
            case When(condition, body):
                body = self._block(body)
                return When(condition, body) if body.statements else None
            case If(results, condition, then, otherwise):
                wanted = [k for k, result in enumerate(results) if result in self.needed]
                then, otherwise = self._block(then, wanted), self._block(otherwise, wanted)
                is_needed = wanted or then.statements or otherwise.statements
                kept = [results[k] for k in wanted]
                return If(kept, condition, then, otherwise) if is_needed else None
            case Each() | DoWhile():
                changed = written_by(statement)
                if self.needed.isdisjoint([*definitions(statement), *changed]):
                    return None
                self.needed.update([*changed, *reads(statement)])
                for monoid in monoids(statement):
                    self.needed.update(free_in(monoid.combine))
                return replace(statement, body=self._block(statement.body))
            case _ if self.needed.isdisjoint([*definitions(statement), *written(statement)]):
                return None
        self.needed.update(free_in(Block([statement])))
        return statement


def _no_results(flat_types: Sequence[FlatType], builder: StageBuilder) -> list[Statement]:
    """A stage in an arm that is not taken must still give every result."""
    statements: list[Statement] = []
    for k, flat_type in enumerate(flat_types):
        zeros = (as_size(0),) * flat_type.rank
        tensor = Tensor("nothing", flat_type.dtype, zeros, zeros)
        statements.append(Result(tensor, k, 0, builder.origin.span, tuple(range(flat_type.rank))))
    return statements
