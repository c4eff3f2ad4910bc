"""Runs a copy of a function with probes in it, for the figures that only a run can give."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...backend import jit
from ...backend.entry.executable import Executable
from ...backend.entry.process import peak_bytes
from ...lang.diagnostics import RunError
from ...lang.dtypes import INT
from ...lang.operands import Var
from ...lang.signature import FlatType
from ...lang.stack import deep
from ...loop_ir.arrays import lower_arrays, lower_histograms
from ...loop_ir.instrumentation import add_gauges, add_timers
from ...loop_ir.lower import lower
from ...loop_ir.nodes import Function
from ...loop_ir.vectorise.loops import vectorise
from ...tensor_ir import nodes as tensor
from ...tensor_ir.kernel_graph import Kernel
from ..compilation import Compilation, Kernels
from ..pipeline import SHARING

_TIMED_RUNS = 5


def time_kernels(
    compilation: Compilation, placed: Kernels, kernels: Sequence[Kernel], arguments: Sequence[Any]
) -> list[int]:
    """Each kernel's nanoseconds in one call: the least of a few calls."""

    def timed(first_slot: int) -> Function:
        passes = compilation.manager(SHARING)
        nests = compilation.nests(compilation.plan(placed, passes), passes)
        loops = [kernel.loop.identity for kernel in kernels]
        return compilation.finish(add_timers(nests, loops, first_slot), passes)

    run = probed(compilation, timed, len(kernels), arguments)
    return [min(times) for times in zip(*(run() for _ in range(_TIMED_RUNS)), strict=True)]


def observe(
    compilation: Compilation,
    function: tensor.Function,
    variables: Sequence[Var],
    arrays: Sequence[tensor.Statement],
    arguments: Sequence[Any],
) -> tuple[dict[Var, int], dict[tensor.Statement, int], int | None]:
    """From one call, unless it fails: the largest value of each `Int` variable, the most elements
    that each of the statements allocated, and the arena's peak.
    """
    counts = {
        s: Var("count", INT) for s in arrays if isinstance(s, tensor.Allocate | tensor.Result)
    }
    for block in tensor.all_blocks(function.body):
        for s in [s for s in counts if s in block.statements]:
            tensor.put(block, s, [tensor.Arithmetic(counts[s], tensor.elements(s.result.shape)), s])
    watched = [*(var for var in variables if var.dtype is INT), *counts.values()]

    def gauged(first_slot: int) -> Function:
        plain = lower_arrays(lower_histograms(lower(function, can_resize=True)))
        return vectorise(add_gauges(plain, watched, first_slot))

    try:
        values = probed(compilation, gauged, len(watched), arguments)()
    except RunError:
        return {}, {}, None
    largest = dict(zip(watched, values, strict=True))
    return largest, {s: largest[var] for s, var in counts.items()}, peak_bytes()


def probed(
    compilation: Compilation,
    instrument: Callable[[int], Function],
    count: int,
    arguments: Sequence[Any],
) -> Callable[[], Sequence[int]]:
    """A call that gives the `count` results which `instrument` adds after the function's own."""
    interface, target = compilation.interface, compilation.target
    slots = sum(1 + flat_type.is_complex for flat_type in interface.results if not flat_type.rank)
    module = deep(lambda: compilation.module_of(instrument(slots)))
    flat_types = interface.results + (FlatType(INT, 0),) * count
    probed = replace(interface, results=flat_types, failures=tuple(module.failures))
    run = Executable(
        jit.object_code(module.text, target, jit.TIDY), probed, (None,) * len(flat_types)
    )
    inputs = [
        value if flat_type.rank else _scalar(flat_type, value)
        for flat_type, value in zip(interface.arguments, arguments, strict=True)
    ]
    return lambda: run(*inputs, *[None] * len(flat_types))[len(interface.results) :]


def _scalar(flat_type: FlatType, value: Any) -> Any:
    return np.array(
        value,
        f"c{2 * flat_type.dtype.bytes}" if flat_type.is_complex else flat_type.dtype.numpy_name,
    )[()]
