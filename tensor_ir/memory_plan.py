"""The memory plan: every arena block is released after its last use, views included.

A block counts its owners, but nearly all of the counting is settled here. A tensor that leaves a
branch or goes round a loop is moved if this is its last use, so an update finds that it is the
only owner and works in place, and a loop's state alternates between two blocks of the arena.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from .dataflow import variables_in
from .nodes import (
    Allocate,
    Block,
    Buffer,
    CopyOnWrite,
    Delay,
    DoWhile,
    Each,
    Force,
    Function,
    Given,
    If,
    Invoke,
    Operand,
    Release,
    Statement,
    Tensor,
    Transfer,
    Variable,
    When,
    blocks,
    definitions,
    operands,
)


def plan_memory(function: Function) -> Function:
    parts = (part for argument in function.arguments for part in argument.parts)
    owned = set(_tensors(parts) if function.procedure else function.donated)
    _Planner().block(function.body, owned, owned)
    return function


def owners(statement: Statement) -> list[Tensor]:
    """The tensors with a share in an arena block that a statement leaves in scope."""
    if isinstance(statement, When | Delay):
        return [tensor for inner in statement.body.statements for tensor in owners(inner)]
    is_source = isinstance(
        statement, Allocate | Buffer | CopyOnWrite | If | Each | DoWhile | Invoke
    )
    return _tensors(definitions(statement)) if is_source else []


def _tensors(variables: Iterable[Variable]) -> list[Tensor]:
    return [variable for variable in variables if isinstance(variable, Tensor)]


def _roots(things: Iterable[object]) -> set[Tensor]:
    return {tensor.root for tensor in _tensors(variables_in(things))}


class _Planner:
    def __init__(self) -> None:
        self.read = cache(self._read)

    def _read(self, statement: Statement) -> set[Tensor]:
        if isinstance(statement, Force):
            # Its own arrays are of no use to a later `Force`, since it runs at most once.
            return self.read(statement.delay).difference(owners(statement.delay))
        return _roots(operands(statement)) | self._read_inside(statement)

    def _read_inside(self, statement: Statement) -> set[Tensor]:
        inner = blocks(statement)
        found = _roots(result for block in inner for result in block.results)
        return found.union(*(self.read(s) for block in inner for s in block.statements))

    def block(
        self, block: Block, owned: set[Tensor], shareable: set[Tensor], keep: Iterable[Tensor] = ()
    ) -> None:
        """Plans a block that must dispose of `owned`, and of what it makes but for `keep`.

        Tensors that are not `shareable` belong to the caller, or perhaps to another thread.
        """
        last = {tensor: k for k, s in enumerate(block.statements) for tensor in self.read(s)}
        end = len(block.statements)
        last.update(dict.fromkeys([*_roots(block.results), *keep], end))
        statements, block.statements = block.statements, []
        owned, shareable = set(owned), set(shareable)
        self._release(block, owned, [tensor for tensor in owned if tensor not in last])
        for k, statement in enumerate(statements):
            dying = {tensor for tensor in owned if last[tensor] == k}
            made = owners(statement)
            if isinstance(statement, When | Delay):
                made = [tensor for tensor in made if last.get(tensor, k) > k]
            owned -= self._statement(statement, dying, shareable, made)
            block.statements.append(statement)
            owned.update(made)
            shareable.update(made)
            dead = [t for t in [*dying, *made] if t in owned and last.get(t, k) <= k]
            self._release(block, owned, dead)
        self._hand_over(block.results, owned, shareable)

    def _release(self, block: Block, owned: set[Tensor], tensors: Sequence[Tensor]) -> None:
        block.statements += [Release(tensor) for tensor in sorted(tensors, key=lambda t: t.id)]
        owned.difference_update(tensors)

    def _statement(
        self, statement: Statement, dying: set[Tensor], shareable: set[Tensor], kept: list[Tensor]
    ) -> set[Tensor]:
        """Plans the statement's own blocks. Returns the dying tensors that it takes over."""
        match statement:
            case Delay(body):
                self.block(body, set(), shareable, kept)
                return set()
            case If(then=then, otherwise=otherwise) | When(body=then, otherwise=otherwise):
                self.block(then, dying, shareable, kept if isinstance(statement, When) else ())
                self.block(otherwise, dying, shareable)
                return dying
            case CopyOnWrite(source=source, copy=copy):
                self.block(copy, set(), shareable)
                return self._hand_over([source], dying, set())
            case Invoke(operands=given):
                return self._hand_over([x for x in given if isinstance(x, Given)], dying, shareable)
            case Each(state=state, firsts=firsts, body=body) | DoWhile(state, firsts, body):
                carried = set(_tensors(state))
                moved = self._hand_over(firsts, dying - self._read_inside(statement), shareable)
                # Only state outlives an iteration. Without it, outer arrays can simply be lent.
                self.block(body, carried, shareable | carried if carried else set())
                for other in blocks(statement)[1:]:
                    self.block(other, set(), set())
                return moved
        for other in blocks(statement):
            self.block(other, set(), set())
        return set()

    def _hand_over(
        self, given: Sequence[Operand], dying: set[Tensor], shareable: set[Tensor]
    ) -> set[Tensor]:
        moved: set[Tensor] = set()
        for operand in given:
            if isinstance(operand, Given):
                root = operand.tensor.root
                if root in dying and root not in moved:
                    operand.how = Transfer.Move
                    moved.add(root)
                else:
                    operand.how = Transfer.Share if root in shareable else Transfer.Lend
        return moved
