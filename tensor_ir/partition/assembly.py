"""Completes a stage: slices the function up to it, and finds its arguments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ...lang.diagnostics import CompilerBug
from ...lang.dtypes import BOOL
from ...lang.operands import Var, as_size
from ...lang.origin import Origin
from ...lang.signature import Failure, FlatType
from ..copying import Copier
from ..dataflow import carriers, free_in, reads, variables_in, written, written_by
from ..dead_code import eliminate_dead_code
from ..nodes import (
    Argument,
    Arithmetic,
    Block,
    Buffer,
    Check,
    Delay,
    DoWhile,
    Each,
    Force,
    Function,
    If,
    Result,
    Statement,
    Tensor,
    When,
    all_blocks,
    blocks,
    definitions,
    monoids,
    put,
)
from .indices import Outside
from .plan import DEFERRED, Input, Intact, Length, Stage
from .repairs import in_arena
from .sharding import Path, Sharding
from .stage_builder import Sources, StageBuilder


class Assembler:
    def __init__(self, sharding: Sharding) -> None:
        self.sharding, self.body = sharding, sharding.function.body
        self.sources = Sources()
        self.stages: list[Stage] = []
        self.stand_ins: dict[Statement, Sequence[Statement]] = {}  # see `slices`
        self.entries: dict[Statement, Sequence[Statement]] = {}  # of the unrolled loops
        self.checked: set[Check] = set()  # those that some stage makes
        self.delays: dict[Delay, int] = {}
        for tensor, statement in sharding.made.items():
            if tensor in sharding.arrays:
                sizes = tensor.shape if isinstance(statement, Buffer) else ()
                self.stand_ins[statement] = self.aliases([size.only_atom for size in sizes])
            elif isinstance(statement, Result):
                self.stand_ins[statement] = in_arena(statement, sharding.origin)
        for block in all_blocks(self.body):
            for branch in [s for s in block.statements if isinstance(s, If)]:
                self._drop_chunked(block, branch)

    def aliases(self, variables: Sequence[object]) -> list[Arithmetic]:
        """Definitions of those sizes and strides of chunked arrays that follow from others."""
        indices = self.sharding.indices
        pairs = ((v, indices.expand(v)) for v in variables if isinstance(v, Var))
        return [Arithmetic(var, size) for var, size in pairs if size != as_size(var)]

    def _drop_chunked(self, block: Block, branch: If) -> None:
        """No stage has a whole chunked array to give. The plan's `Choice` does that instead."""
        arrays = [result for result in branch.results if result in self.sharding.arrays]
        aliases = self.aliases([v for v in branch.results if v in carriers(branch.results)])
        gone = [*arrays, *(alias.result for alias in aliases)]
        kept = [k for k, result in enumerate(branch.results) if result not in gone]
        branch.results = [branch.results[k] for k in kept]
        for arm in blocks(branch):
            arm.results = [arm.results[k] for k in kept]
        put(block, branch, [branch, *aliases])

    def builder(self, path: Path, origin: Origin) -> StageBuilder:
        return StageBuilder(
            [s for s, _ in path if isinstance(s, Each) and s not in self.entries], origin
        )

    def _delay(self, path: Path) -> int | None:
        """The number of the delay around a stage. Whoever forces it learns if the stage failed."""
        delay = next((s for s, _ in reversed(path) if isinstance(s, Delay)), None)
        if delay and delay not in self.delays:
            number = self.delays[delay] = len(self.delays)
            intact = self.sources.number(Intact(number), "intact", BOOL)
            failure = Failure(DEFERRED, (str(number),), None)
            delay.body.statements.insert(0, Check(intact, failure, Block()))
        return self.delays[delay] if delay else None

    def stage(
        self,
        purpose: str,
        origins: Sequence[Origin],
        path: Path,
        place: Statement | None,
        builder: StageBuilder,
        streams: bool = False,
    ) -> Stage:
        """If it `streams`, it goes over the whole of one array, however long that turns out to be.

        Such a stage leaves the checks of unknown lengths to a later one, if it has no other use
        for them. Waiting for a length would keep every chunk in memory until the last is made.
        """
        delay, flat_types = self._delay(path), tuple(output.flat_type for output in builder.outputs)

        def attempt(skips: Callable[[Check], bool]) -> tuple[Stage, list[Check]]:
            slicer = Slicer(self.stand_ins, skips)
            code = slicer.cut(self.body, path, place, builder, flat_types, self.entries)
            name = f"{self.sharding.function.name}.{len(self.stages) + 1}"
            copier = Copier(originals=slicer.originals)
            body = copier(Block(code, builder.block.results))
            function = eliminate_dead_code(
                Function(name, [], flat_types, (None,) * len(flat_types), body)
            )
            given = self._arguments(function, copier)
            stage = Stage(
                len(self.stages), purpose, origins, function, given, builder.outputs, delay
            )
            return stage, slicer.checks

        stage, checks = attempt(self._is_of_lengths if streams else lambda _: False)
        if streams and any(isinstance(i, Length) and not i.array.is_counted for i in stage.inputs):
            stage, checks = attempt(lambda _: False)
        self.checked.update(checks)
        self.stages.append(stage)
        return stage

    def _is_of_lengths(self, check: Check) -> bool:
        """Whether it depends only on lengths that are not known when the tasks are laid out."""
        condition = check.condition
        sources = self.sharding.indices.sources(condition) if isinstance(condition, Var) else set()
        found = {self.sharding.indices.definitions.get(var) for var in sources}
        return found == {Outside(1, is_early=False)} and sources <= self.sharding.lengths.keys()

    def _arguments(self, function: Function, copier: Copier) -> list[Input]:
        originals = {copy: original for original, copy in copier.copies.items()}
        found: dict[Argument, Input] = {}
        for thing in free_in(function.body):
            original = originals.get(thing, thing) if isinstance(thing, Tensor) else thing
            if original not in self.sources.given:
                raise CompilerBug(f"nothing gives {function.name} its {thing}")
            source, argument = self.sources.given[original]
            found[argument] = source
        function.arguments += [replace(a, parts=copier(a.parts)) for a in found]
        return list(found.values())


# The part of the function that a stage needs: a backward slice from the place where it stands.
#
# A stage computes small values again instead of being sent them, and makes every check that comes
# before it, since its loads may rest on them. Only what earlier stages found is an input: each of
# their loops has `stand_ins`, which read its results from slots.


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
        """The stage's own code, at a statement's `place` or its block's end, and what leads to it.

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
