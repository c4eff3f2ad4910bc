"""Runs a copy of a function with probes in it, for the figures that only a run can give."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...backend import jit
from ...backend.codegen.cpu import Module
from ...backend.python.executable import Executable
from ...lang.diagnostics import RunError
from ...lang.dtypes import INT
from ...lang.operands import Var
from ...lang.signature import Port
from ...lang.stack import deep
from ...loop_ir.instrumentation import add_gauges, add_timers
from ...loop_ir.lower import lower
from ...loop_ir.nodes import Function
from ...loop_ir.vectorise.loops import vectorise
from ...tensor_ir.kernel_graph import Kernel
from ..compilation import Compilation
from ..pipeline import to_loops, to_sweeps

_TIMED_RUNS = 5


def time_kernels(
    compilation: Compilation, kernels: Sequence[Kernel], arguments: Sequence[Any]
) -> list[int]:
    """Each kernel's nanoseconds in one call: the least of a few calls."""

    def timed(first_slot: int) -> Function:
        sweeps = to_sweeps(compilation.kernels, compilation.target)
        return to_loops(
            add_timers(sweeps, [kernel.loop for kernel in kernels], first_slot), compilation.target
        )

    run = _probed(compilation, timed, len(kernels), arguments)
    return [min(times) for times in zip(*(run() for _ in range(_TIMED_RUNS)), strict=True)]


def largest_values(
    compilation: Compilation, variables: Sequence[Var], arguments: Sequence[Any]
) -> dict[Var, int]:
    """The largest value of each `Int` variable in one call, or nothing if the call fails."""
    watched = [var for var in variables if var.dtype is INT]

    def gauged(first_slot: int) -> Function:
        return vectorise(add_gauges(lower(compilation.kernels.function), watched, first_slot))

    try:
        return dict(
            zip(watched, _probed(compilation, gauged, len(watched), arguments)(), strict=True)
        )
    except RunError:
        return {}


def _probed(
    compilation: Compilation,
    instrument: Callable[[int], Function],
    count: int,
    arguments: Sequence[Any],
) -> Callable[[], Sequence[int]]:
    """A call that gives the `count` results which `instrument` adds after the function's own."""
    interface, target = compilation.interface, compilation.target
    slots = sum(1 + port.is_complex for port in interface.results if not port.rank)
    module = deep(lambda: Module(instrument(slots), interface.symbol, target))
    ports = interface.results + (Port(INT, 0),) * count
    probed = replace(interface, results=ports, failures=tuple(module.failures))
    run = Executable(jit.object_code(module.text, target, jit.TIDY), probed, (None,) * len(ports))
    inputs = [
        value if port.rank else _scalar(port, value)
        for port, value in zip(interface.arguments, arguments, strict=True)
    ]
    return lambda: run(*inputs, *[None] * len(ports))[len(interface.results) :]


def _scalar(port: Port, value: Any) -> Any:
    return np.array(
        value, f"c{2 * port.dtype.bytes}" if port.is_complex else port.dtype.numpy_name
    )[()]
