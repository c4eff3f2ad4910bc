"""Tensor IR's invariants: definitions precede uses, types agree, and released memory is dead."""

from collections.abc import Iterable, Sequence

from ..lang.diagnostics import CompilerBug
from ..lang.operands import Size
from .dataflow import variables_in
from .kernel_graph import kernel_graph
from .nodes import (
    Block,
    Delay,
    DoWhile,
    Each,
    Force,
    Function,
    Given,
    Histogram,
    If,
    Load,
    Operand,
    Release,
    Scan,
    Statement,
    Store,
    Tensor,
    Transfer,
    Variable,
    When,
    blocks,
    definitions,
    monoids,
    operands,
)


def verify(function: Function) -> None:
    given = [v for a in function.arguments for v in (*a.parts, *a.sizes, *a.strides)]
    _block(function.body, set(given))
    kernel_graph(function)


def _block(block: Block, live: set[object]) -> set[object]:
    """What is in scope, and not released, at the end of the block."""
    live = set(live)
    for statement in block.statements:
        _use(operands(statement), live)
        _statement(statement, live)
        live.update([statement, *definitions(statement)])
    _use(block.results, live)
    return live


def _statement(statement: Statement, live: set[object]) -> None:
    match statement:
        case Release(tensor):
            live.remove(tensor)
        case Force(delay) if delay not in live:
            raise CompilerBug("a delay is forced outside its scope")
        case Load(result, tensor) | Store(tensor, _, result):
            if result.dtype is not tensor.dtype:
                raise CompilerBug(f"`{tensor.name}` is accessed at the wrong type")
        case When(body=body) | Delay(body):
            live.update(s for s in _block(body, live) if isinstance(s, Delay))
        case If(results, _, then, otherwise):
            for arm in then, otherwise:
                _block(arm, live)
                _agree(results, arm.results)
        case Scan() | Histogram():
            pass
        case Each(index, _, body, _, reductions, state, firsts):
            inside = _loop(state, firsts, body, live | {index})
            for reduction in reductions:
                _use(reduction.values, inside)
                _agree(reduction.results, reduction.monoid.combine.results)
        case DoWhile(state, firsts, body, again):
            _use([again], _loop(state, firsts, body, live))
        case _:
            for inner in blocks(statement):
                _block(inner, live)
    for monoid in monoids(statement):
        _block(monoid.combine, live | {*monoid.lefts, *monoid.rights})
        _agree(monoid.lefts, monoid.combine.results)
    moved = (given for given in operands(statement) if isinstance(given, Given))
    live.difference_update(given.tensor.root for given in moved if given.how is Transfer.Move)


def _loop(
    state: Sequence[Variable], firsts: Sequence[Operand], body: Block, live: set[object]
) -> set[object]:
    _agree(state, firsts)
    _agree(state, body.results)
    return _block(body, live | set(state))


def _use(things: Iterable[Operand | Tensor | Size], live: set[object]) -> None:
    for variable in variables_in(things):
        if variable not in live or (isinstance(variable, Tensor) and variable.root not in live):
            raise CompilerBug(
                f"`{variable.name}` is used before its definition or after its release"
            )


def _agree(variables: Sequence[Variable], given: Sequence[Operand]) -> None:
    def kind(thing: Variable | Operand) -> tuple[object, int]:
        value = thing.tensor if isinstance(thing, Given) else thing
        return value.dtype, len(value.shape) if isinstance(value, Tensor) else 0

    if list(map(kind, variables)) != list(map(kind, given)):
        raise CompilerBug("a block's results do not have the types of their variables")
