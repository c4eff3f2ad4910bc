"""Placement of a whole function: its arguments' strides, and the memory for its results."""

from collections.abc import Sequence
from functools import partial

from ..core_ir import nodes as core
from ..lang.dtypes import INT
from ..lang.operands import Size, Var, as_size
from ..lang.origin import Origin, Role, Scope
from ..lang.signature import Order
from .builder import Destination
from .kernels import KernelPlacer
from .nodes import Argument, Function, Result, Tensor, Variable, row_major
from .schedule import Scheduler


def place(function: core.Function, scheduler: Scheduler) -> Function:
    placer = KernelPlacer(scheduler, Origin("copy", function.span, Role.Other, Scope(), None))
    for given in function.arguments:
        placer.values.update((size, Var(size.name, INT)) for size in given.sizes)
    arguments = [_argument(placer, given) for given in function.arguments]

    def result(port: int, part: int, shape: Sequence[Size]) -> Tensor:
        kind = function.ports[port]
        strides = tuple(stride * (1 + kind.is_complex) for stride in row_major(shape))
        tensor = Tensor("result", kind.dtype, tuple(shape), strides)
        placer.emit(Result(tensor, port, part, function.span))
        return tensor

    destinations: list[Destination | None] = [
        partial(result, k, part) if port.rank else None
        for k, port in enumerate(function.ports)
        for part in range(1 + port.is_complex)
    ]
    placer.run(function.preconditions)
    placer.run(function.results, destinations)
    placer.block.results += [placer.scalar(node) for node in function.results if not node.rank]
    return Function(function.name, arguments, function.ports, placer.block)


def _argument(placer: KernelPlacer, given: core.Argument) -> Argument:
    first, layout, unit = given.parts[0], given.layout, 1 + given.port.is_complex
    sizes = [placer.values[size] for size in given.sizes]
    own = [Var(f"{first.name}.stride{axis}", INT) for axis in range(first.rank)]
    shape = tuple(map(placer.extent, first.shape))
    match layout.order:
        case Order.RowMajor:
            strides = [stride * unit for stride in row_major(shape)]
        case Order.ColumnMajor:
            strides = [stride * unit for stride in row_major(shape[::-1])][::-1]
        case Order.Strided:
            strides = [
                as_size(unit if axis == layout.unit_axis else s) for axis, s in enumerate(own)
            ]
    parts: list[Variable] = [
        Tensor(part.name, part.dtype, shape, tuple(strides))
        if part.rank
        else Var(part.name, part.dtype)
        for part in given.parts
    ]
    placer.values.update(zip(given.parts, parts, strict=True))
    return Argument(
        given.port, layout, parts, [size for size in sizes if isinstance(size, Var)], own
    )
