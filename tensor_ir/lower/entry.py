"""Placement of a whole function: lazy Core becomes strict Tensor IR.

Each argument gets the strides of its layout. The preconditions run first, and then the results.
An array among them is made in the caller's memory, a `Result`, where it can be, and else copied.
One whose memory is a donated argument's goes there last.
"""

from collections.abc import Sequence
from functools import partial

from ...core_ir import nodes as core
from ...core_ir.nodes import Build, Loop, Node, Project, as_element, bare, reachable
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ...lang.origin import Origin, Role, Scope
from ...lang.signature import Order
from ..builder import Destination
from ..dead_code import eliminate_dead_code
from ..nodes import Argument, Function, Result, Tensor, Variable, row_major
from .donations import send_home
from .horizontal_fusion import Scheduler
from .loops import KernelPlacer


def place(function: core.Function, scheduler: Scheduler) -> Function:
    placer = KernelPlacer(scheduler, Origin("copy", function.span, Role.Other, Scope(), None))
    for given in function.arguments:
        placer.values.update((size, Var(size.name, INT, is_natural=True)) for size in given.sizes)
    arguments = [_argument(placer, given) for given in function.arguments]
    if function.procedure:
        placer.run(function.results)
        placer.block.results += placer.passed(function.results, placer.origin)
        head = function.name, arguments, function.flat_types, ()
        return eliminate_dead_code(Function(*head, placer.block, function.procedure))
    axes = result_axes(function)

    def result(position: int, part: int, shape: Sequence[Size]) -> Tensor:
        kind, order = function.flat_types[position], axes[position] or range(len(shape))
        strides = tuple(stride * (1 + kind.is_complex) for stride in dense_strides(shape, order))
        tensor = Tensor("result", kind.dtype, tuple(shape), strides)
        placer.emit(Result(tensor, position, part, function.span, tuple(order)))
        return tensor

    homes = {d.result: function.ends_of(d)[1] for d in function.donations}
    placer.donated = {function.ends_of(d)[0] for d in function.donations}
    for donation in function.donations:
        arguments[donation.argument].is_donated = True
    destinations: list[Destination | None] = [
        partial(result, k, part) if flat_type.rank and k not in homes else None
        for k, flat_type in enumerate(function.flat_types)
        for part in range(1 + flat_type.is_complex)
    ]
    placer.run(function.preconditions)
    placer.run(function.results, destinations)
    placer.block.results += [placer.scalar(node) for node in function.results if not node.rank]
    away = [(placer.tensor(node), partial(result, k, 0)) for k, node in homes.items()]
    send_home(placer, away, placer.origin)
    placed = Function(function.name, arguments, function.flat_types, axes, placer.block)
    return eliminate_dead_code(placed)


def _argument(placer: KernelPlacer, given: core.Argument) -> Argument:
    first, layout, unit = given.parts[0], given.layout, 1 + given.flat_type.is_complex
    sizes = [placer.values[size] for size in given.sizes]
    own = [Var(f"{first.name}.stride{axis}", INT) for axis in range(first.rank)]
    shape = tuple(map(placer.extent, first.shape))
    orders = {Order.RowMajor: range(first.rank), Order.ColumnMajor: range(first.rank)[::-1]}
    order = layout.axes or orders.get(layout.order)
    if order is None:
        strides = [as_size(unit if axis == layout.unit_axis else s) for axis, s in enumerate(own)]
    else:
        strides = [stride * unit for stride in dense_strides(shape, order)]
    parts: list[Variable] = [
        Tensor(part.name, part.dtype, shape, tuple(strides))
        if part.rank
        else Var(part.name, part.dtype)
        for part in given.parts
    ]
    placer.values.update(zip(given.parts, parts, strict=True))
    variables = [size for size in sizes if isinstance(size, Var)]
    return Argument(given.flat_type, layout, parts, variables, own)


# An elementwise result lies as its inputs do, as in NumPy, so that one walk through memory serves
# them all. Loop interchange then orders the loops to make that walk. The others are row-major.


Axes = tuple[int, ...]


def dense_strides(shape: Sequence[Size], axes: Sequence[int]) -> list[Size]:
    """The strides of a contiguous array whose axes lie in memory in this order, outermost first."""
    strides = dict(zip(axes, row_major([shape[axis] for axis in axes]), strict=True))
    return [strides[axis] for axis in range(len(shape))]


def result_axes(function: core.Function) -> tuple[Axes | None, ...]:
    """For each result, the order of its axes, or None for row-major."""
    orders: dict[Node, Axes | None] = {
        part: a.layout.axes for a in function.arguments for part in a.parts
    }
    results = iter(function.results)
    chosen = []
    for flat_type in function.flat_types:
        found = {_followed(next(results), orders) for _ in range(1 + flat_type.is_complex)}
        chosen.append(found.pop() if len(found) == 1 else None)
    return tuple(chosen)


def _followed(result: Node, orders: dict[Node, Axes | None]) -> Axes | None:
    """The one order of the arguments that a nest of maps reads at its own indices."""
    if result.rank < 2 or not any(orders.values()):
        return None
    index: list[Node] = []
    while isinstance(level := bare(result), Project) and isinstance(level.loop, Build):
        index.append(level.loop.index)
        result = level.loop.values[level.position]
    varying = [node for node in reachable((result,)) if not node.free.isdisjoint(index)]
    if result.rank or any(isinstance(node, Loop) for node in varying):
        return None
    found = set()
    for load in varying:
        array, used = as_element(load)
        if not load.rank and len(used) == len(index):
            found.add(orders.get(array) if [*map(bare, used)] == index else None)
    return found.pop() if len(found) == 1 else None
