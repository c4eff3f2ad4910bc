"""The kernels of a function, and the graph of what each needs from those before it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..lang.diagnostics import CompilerBug
from ..lang.origin import Role
from .dataflow import variables_in, written, written_by
from .nodes import (
    Allocate,
    Append,
    Block,
    Check,
    CopyOnWrite,
    DoWhile,
    Each,
    Extend,
    Function,
    Load,
    Scan,
    Statement,
    Tensor,
    blocks,
    definitions,
    operands,
    walk,
)


@dataclass(eq=False)
class Kernel:
    """`inputs` and `outputs` are the tensors from outside that it loads from and stores to."""

    loop: Each
    inputs: list[Tensor]
    outputs: list[Tensor]
    needs: list["Kernel"] = field(default_factory=list)


def is_kernel(statement: Statement) -> bool:
    """A loop that only repeats whole kernels on array state is control flow around them."""
    if not isinstance(statement, Each):
        return False
    traverses = any(origin.role in (Role.Fold, Role.Partial) for origin in statement.origins)
    return (
        traverses
        or any(isinstance(inner, Scan) for inner in statement.body.statements)
        or not any(isinstance(variable, Tensor) for variable in statement.state)
        or not _has_loop(statement.body)
    )


def _has_loop(block: Block) -> bool:
    inner = (b for s in block.statements if not isinstance(s, CopyOnWrite) for b in blocks(s))
    return any(isinstance(s, Each) for s in block.statements) or any(map(_has_loop, inner))


def kernel_graph(function: Function) -> list[Kernel]:
    """The kernels in schedule order, which is checked to be an order of their dependencies."""
    kernels: list[Kernel] = []
    sources: dict[object, set[Kernel]] = {}  # the kernels whose results each value comes from
    unwritten: set[Tensor] = set()

    def behind(things: Iterable[object]) -> set[Kernel]:
        keys = (v.root if isinstance(v, Tensor) else v for v in variables_in(things))
        return {kernel for key in keys for kernel in sources.get(key, ())}

    def visit(block: Block) -> None:
        for statement in block.statements:
            found = behind(operands(statement))
            if isinstance(statement, Each) and is_kernel(statement):
                inside = list(walk(statement.body))
                kernel = _kernel(statement, inside)
                found |= behind(thing for inner in inside for thing in operands(inner))
                kernel.needs = [earlier for earlier in kernels if earlier in found]
                if unwritten.intersection(tensor.root for tensor in kernel.inputs):
                    raise CompilerBug("a kernel is scheduled before the one that writes its input")
                unwritten.difference_update(kernel.outputs)
                kernels.append(kernel)
                found = {kernel}
                sources.update(dict.fromkeys([*kernel.outputs, *_counters(inside)], found))
            elif isinstance(statement, Allocate):
                unwritten.add(statement.result)
            elif changed := written(statement):
                unwritten.difference_update(changed)
            elif not isinstance(statement, Check):
                if isinstance(statement, Each | DoWhile):
                    sources.update(dict.fromkeys(statement.state, found))
                for inner_block in blocks(statement):
                    visit(inner_block)
                    found = found | behind(inner_block.results)
            for variable in definitions(statement):
                sources[variable] = sources.get(variable, set()) | found

    visit(function.body)
    return kernels


def _counters(inside: list[Statement]) -> set[object]:
    """The lengths of the buffers that these statements add to."""
    return {
        var for s in inside if isinstance(s, Append | Extend) for var in s.buffer.shape[0].atoms
    }


def _kernel(loop: Each, inside: list[Statement]) -> Kernel:
    own = {variable for statement in inside for variable in definitions(statement)}
    state = [variable for variable in loop.state if isinstance(variable, Tensor)]
    inputs = dict.fromkeys(
        s.tensor for s in inside if isinstance(s, Load) and s.tensor.root not in own
    )
    outputs = [*written_by(loop), *state]
    return Kernel(loop, [t for t in inputs if t in state or t.root not in outputs], outputs)
