"""What a piece of Tensor IR reads, defines and changes."""

from collections.abc import Iterable, Iterator, Sequence

from ..lang.operands import Var
from ..lang.poly import Poly
from .nodes import (
    Append,
    Arithmetic,
    Block,
    Call,
    Compute,
    Constant,
    Delay,
    DoWhile,
    Each,
    Extend,
    Force,
    Function,
    Given,
    Histogram,
    Load,
    Select,
    Statement,
    Store,
    Tensor,
    Variable,
    View,
    When,
    blocks,
    definitions,
    monoids,
    operands,
    walk,
)


def variables_in(things: Iterable[object]) -> Iterator[Variable]:
    """Those of some operands and sizes, in an order that is the same in every process."""
    for thing in things:
        if isinstance(thing, Poly):
            yield from sorted(thing.atoms, key=lambda var: var.id)
        elif isinstance(thing, Given):
            yield thing.tensor
        elif isinstance(thing, Var | Tensor):
            yield thing


def reads(statement: Statement) -> Iterator[Variable | Delay]:
    """What it reads itself, and not in the statements of its blocks."""
    yield from variables_in(operands(statement))
    yield from variables_in(result for block in blocks(statement) for result in block.results)
    match statement:
        case Each(reductions=reductions):
            yield from variables_in(value for r in reductions for value in r.values)
        case DoWhile(again=again):
            yield from variables_in([again])
        case Force(delay):
            yield delay


def defined_in(block: Block) -> set[object]:
    """Its variables at any depth, and its statements, since a `Force` reads a `Delay`."""
    found: set[object] = set()
    for statement in walk(block):
        found.update([statement, *definitions(statement)])
        if isinstance(statement, Each):
            found.add(statement.index)
        found.update(var for m in monoids(statement) for var in (*m.lefts, *m.rights))
    return found


def free_in(block: Block) -> list[Variable | Delay]:
    own = defined_in(block)
    used = [*(thing for s in walk(block) for thing in reads(s)), *variables_in(block.results)]
    return [thing for thing in dict.fromkeys(used) if thing not in own]


def written(statement: Statement) -> list[Tensor]:
    match statement:
        case Store(tensor):
            return [tensor.root]
        case Histogram(bins):
            return [tensor.root for tensor in bins]
        case Append(buffer=buffer) | Extend(buffer=buffer):
            return [buffer]
    return []


def written_by(statement: Statement) -> list[Tensor]:
    """The tensors from outside it that a statement changes."""
    inside = Block([statement])
    own = defined_in(inside)
    return [t for t in dict.fromkeys(t for s in walk(inside) for t in written(s)) if t not in own]


def carriers(variables: Sequence[Variable]) -> set[Var]:
    """Those of a loop's or a branch's variables that are the sizes and strides of the others."""
    tensors = [v for v in variables if isinstance(v, Tensor)]
    atoms = {var for t in tensors for size in (*t.shape, *t.strides) for var in size.atoms}
    return atoms.intersection(variables)


# Removes the statements whose results nothing reads.
#
# Placement leaves many: addresses are polynomials of the indices, so the rows and the remainders
# that they were written with are no longer needed.


def eliminate_dead_code(function: Function) -> Function:
    _eliminate(function.body, set())
    return function


def _eliminate(block: Block, read: set[object]) -> None:
    read.update(variables_in(block.results))
    kept = []
    for statement in reversed(block.statements):
        if isinstance(statement, Compute | Select | Arithmetic | Call | Load | View | Constant):
            is_foreign = isinstance(statement, Call) and isinstance(statement.callee, str)
            if statement.result not in read and not is_foreign:
                continue
        if isinstance(statement, Each):
            read.update(value for r in statement.reductions for value in r.values)
        if isinstance(statement, DoWhile):
            read.add(statement.again)
        for inner in blocks(statement):
            _eliminate(inner, read)
        if not isinstance(statement, When) or statement.body.statements:
            read.update(variables_in(operands(statement)))
            kept.append(statement)
    block.statements = kept[::-1]
