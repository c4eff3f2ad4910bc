"""What a piece of Tensor IR reads, defines and changes."""

from collections.abc import Iterable, Iterator, Sequence

from ..lang.operands import Var
from ..lang.poly import Poly
from ..lang.signature import CFunction
from .nodes import (
    Append,
    Block,
    Delay,
    DoWhile,
    Each,
    Extend,
    Force,
    Given,
    Histogram,
    Invoke,
    Statement,
    Store,
    Tensor,
    Variable,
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
        case Invoke(callee=CFunction(written=positions), operands=given):
            return [x.root for k, x in enumerate(given) if k in positions and isinstance(x, Tensor)]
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
