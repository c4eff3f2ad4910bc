"""Walks the function, to find which arrays are in chunks and which loops are sharded loops.

The loops around a sharded loop are of two kinds. One over something small, as in `sumAxis 0`, stays
inside the sharded loop's stages, which keep a table with an entry for each of its iterations. Any
other is unrolled. Where the function needs a repair, or a loop turns out to be of the second kind,
the sharding analysis starts again.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ...lang.origin import Origin
from ...lang.signature import FlatType
from ..dataflow import carriers, written, written_by
from ..dead_code import eliminate_dead_code
from ..nodes import (
    Allocate,
    Append,
    Block,
    Buffer,
    Check,
    CopyOnWrite,
    DoWhile,
    Each,
    Extend,
    Function,
    Given,
    If,
    Load,
    Result,
    Statement,
    Store,
    Tensor,
    Variable,
    View,
    blocks,
    elements,
    put,
    row_major,
    walk,
)
from . import refusals, repairs
from .accesses import after, inside
from .indices import Facts, Outside
from .plan import Access, Choice, Chunked, Kind
from .sharding import Again, Decisions, Path, Sharding, Unrolled, as_sharded, guards_of


def analyse_sharding(function: Function, kinds: Sequence[Kind], origin: Origin) -> Sharding:
    decisions = Decisions()
    repairs.join_views(function.body)
    repairs.sink_views(function.body)
    while True:
        found = _Analysis(eliminate_dead_code(function), kinds, origin, decisions)
        try:
            found.block(function.body, (), Facts())
            found.conclude()
        except Again:
            continue
        return found


class _Analysis(Sharding):
    def block(self, block: Block, path: Path, facts: Facts) -> None:
        for statement in block.statements:
            if statement in self.decisions.unrolled and isinstance(statement, Each):
                self._unrolled(statement, block, path, facts)
            elif isinstance(statement, Each):
                self._each(statement, path, facts)
            else:
                self._statement(statement, block, path, facts)
            facts = after(statement, facts, self.indices)

    def _inner(self, statement: Statement, path: Path, facts: Facts) -> None:
        for block in blocks(statement):
            known = inside(statement, block, facts, self.indices)
            self.block(block, (*path, (statement, block)), known)

    def _statement(self, statement: Statement, block: Block, path: Path, facts: Facts) -> None:
        match statement:
            case Load() | View():
                for access in self.accesses.of(statement, facts, self.blame(path)):
                    self._fixed(access, block)
            case Check():
                self._check(statement)
            case Allocate(tensor) | Buffer(tensor):
                self.made[tensor] = statement
            case Result(tensor):
                self.made[tensor] = statement
                self.results.append((statement, path))
            case Store() | Append() | Extend() if (changed := written(statement)[0]) in self.arrays:
                raise refusals.changes_in_place(self.blame(path), self.arrays[changed].name)
            case CopyOnWrite(source=source) if array := self.whole(source):
                raise refusals.changes_in_place(statement.origin, array.name)
            case DoWhile(firsts=firsts) if any(map(self.whole, firsts)):
                raise refusals.unbounded(statement.origin)
        self._inner(statement, path, facts)
        if isinstance(statement, If):
            self._branch(statement, path)
        elif any(self.whole(result) for b in blocks(statement) for result in b.results):
            raise refusals.unbounded(self.blame(path, statement))

    def _check(self, check: Check) -> None:
        if span := check.failure.span:
            self.checked = replace(self.origin, name=span.text.split("\n")[0], span=span)
        # A size that is checked to equal a long one is long too, as in a zip with a local array.
        sides = [as_size(x) for x in self.indices.equated(check.condition) if x.dtype is INT]
        if sorted(map(self.growth, sides)) == [0, 1]:
            self.lengthen(min(sides, key=self.growth))

    def _fixed(self, access: Access, block: Block) -> None:
        """A read in no sharded loop, such as `head xs`. If its chunk is unknown, all are asked."""
        statement, array = access.statement, access.array
        if array.is_counted and not self.accesses.walkers(access):
            self.fixed.append(access)
        elif isinstance(statement, View):
            self.wide[statement.result] = access
        else:
            search = repairs.search_for(statement, array.shape[0] * array.stride, access.origin)
            self.decisions.searches[search] = statement.offset
            put(block, statement, [search])
            raise Again

    def conclude(self) -> None:
        """No long array may be left outside chunks, nor a result that is only partly in them."""
        for access in self.wide.values():
            raise refusals.reads_all(access.origin, access.array.name)
        turned = self.decisions.turned
        axes = {
            r.position: turned.get(r.result) for r, _ in self.results if r.result in self.arrays
        }
        for result, path in self.results:
            if result.position in axes and axes[result.position] != turned.get(result.result):
                raise refusals.long_rows(self.blame(path))
            if result.position in axes and result.result not in self.arrays:
                block = path[-1][1] if path else self.function.body
                self.decisions.chunked.add(repairs.copy_last(block, result, self.origin))
                raise Again
        for tensor in self.made:
            if tensor not in self.arrays and self.like(elements(tensor.shape)):
                loops = [s for s in walk(self.function.body) if isinstance(s, Each)]
                writers = [loop for loop in loops if tensor in written_by(loop)]
                raise refusals.long_rows(self.blame((), *writers))

    def _each(self, loop: Each, path: Path, facts: Facts) -> None:
        if sharded := as_sharded(self, loop, path, facts):
            self.items.append(sharded)
            return
        self._inner(loop, path, facts)
        if any(map(self.whole, [*loop.firsts, *loop.body.results])):
            self.unroll((*path, (loop, loop.body)))

    def _unrolled(self, loop: Each, block: Block, path: Path, facts: Facts) -> None:
        self.admit(path, fits_table=False)
        origin, item = self.blame(path, loop), Unrolled(loop, path)
        self._enter(loop, block, origin)
        outer, self.items = self.items, item.body
        self._inner(loop, path, facts)
        self.items = outer
        outer.append(item)
        for tensor in written_by(loop):
            if isinstance(self.made.get(tensor), Buffer):
                raise refusals.ragged_rows(origin)
            if tensor in self.arrays:
                raise refusals.long_rows(origin)
        for state, first, last in zip(loop.state, loop.firsts, loop.body.results, strict=True):
            if not isinstance(state, Tensor):
                continue
            assert isinstance(first, Given) and isinstance(last, Given)
            if state in self.arrays:
                if copy := self._copied(last, origin):
                    loop.body.statements += copy
                    raise Again
                ends = self.arrays[first.tensor], self.arrays[last.tensor]
                item.arrays.append((self.arrays[state], *ends))
            elif self.whole(last):  # it starts small, but a step gives it in chunks
                self.decisions.chunked.add(state)
                raise Again

    def _enter(self, loop: Each, block: Block, origin: Origin) -> None:
        """Defines the index and the state of an unrolled loop."""
        self.indices.definitions[loop.index] = Outside(self.growth(loop.size))
        pairs, sizes = list(zip(loop.state, loop.firsts, strict=True)), carriers(loop.state)
        for var, first in pairs:
            if var in sizes and isinstance(var, Var) and not isinstance(first, Given):
                self.indices.definitions[var] = Outside(self.growth(as_size(first)))
        for state, first in pairs:
            if state in self.decisions.chunked or self.whole(first):
                assert isinstance(state, Tensor) and isinstance(first, Given)
                if copy := self._copied(first, origin):
                    put(block, loop, [*copy, loop])
                    raise Again
                start = self.arrays[first.tensor]
                self._carried(state, loop.state, start.name, start.is_counted, origin)

    def _copied(self, given: Given, origin: Origin, anyway: bool = False) -> list[Statement]:
        """Unless it hands over a whole chunked array, the statements that make one of it."""
        array = self.arrays.get(given.tensor)
        if array and not (array.flat_type.is_complex or anyway):
            return []
        statements = repairs.copy_of(given, self.function.body, origin)
        self.decisions.chunked.add(given.tensor)
        return statements

    def _carried(
        self, tensor: Tensor, among: Sequence[Variable], name: str, counted: bool, origin: Origin
    ) -> Chunked:
        """A chunked array that leaves a branch or goes round a loop. It is dense."""
        for stride, dense in zip(tensor.strides, row_major(tensor.shape), strict=True):
            if stride != dense:
                if not (var := stride.only_atom) or var not in among:
                    raise refusals.long_rows(origin)
                self.indices.definitions[var] = dense
        return self.chunked(name, FlatType(tensor.dtype, len(tensor.shape)), {0: tensor}, counted)

    def _branch(self, branch: If, path: Path) -> None:
        """A result that any arm gives in chunks must be in chunks in both."""
        for k, result in enumerate(branch.results):
            arms = [(arm, arm.results[k]) for arm in blocks(branch)]
            if not (isinstance(result, Tensor) and any(self.whole(given) for _, given in arms)):
                continue
            self.admit(path, fits_table=False)
            origin, choices = self.blame(path), []
            for arm, given in arms:
                assert isinstance(given, Given)
                # An array from outside the arm would not be empty when the arm is not taken.
                is_own = (branch, arm) in self.homes.get(given.tensor, ())
                if copy := self._copied(given, origin, anyway=not is_own):
                    arm.statements += copy
                    raise Again
                choices.append((guards_of(((branch, arm),)), self.arrays[given.tensor]))
            array = self._carried(result, branch.results, result.name, False, origin)
            self.homes[result] = path
            self.items.append(Choice(array, choices))
