"""What a report says differently of a GPU: how kernels run, their cost, and where arrays lie."""

from collections.abc import Callable, Sequence
from typing import Any

from ...backend import jit
from ...backend.cuda.kernels import launches_in
from ...backend.cuda.program import Seconds
from ...lang.operands import Const
from ...lang.stack import deep
from ...loop_ir.gpu.nests import shareable
from ...loop_ir.nodes import Launch, Loop
from ...tensor_ir.kernel_graph import Kernel
from ...tensor_ir.nodes import Each, walk
from ..compilation import GridCompilation
from ..report.facts import Report, Reporter
from ..report.views import UNKNOWN
from ..request import Request

_BYTES_PER_NANOSECOND = 1000  # of a middling card, as is the next
_FLOPS_PER_NANOSECOND = 10_000
_ALIGNMENT = 256
_TIMED_RUNS = 5


def device_report(
    request: Request, arguments: Sequence[Any] | None, time: Callable[[], Seconds] | None
) -> Report:
    """`time` runs the function once."""
    compilation = GridCompilation(request, jit.host_target())
    reporter = deep(Reporter, compilation, arguments)
    data, launches = deep(reporter.data), launches_in(reporter.code.body)
    runs = [time() for _ in range(_TIMED_RUNS)] if time else []
    for entry, kernel in zip(data["kernels"], reporter.kernels, strict=True):
        own = _launches_of(kernel, launches)
        grid = _grid(reporter.loops[kernel.loop], [launches[k] for k in own])
        entry |= {"vector_width": 1, "parallel": grid != "one thread", "grid": grid}
        entry["estimated_ns"] = _estimate(entry["bytes"], entry["flops"])
        if runs:
            entry["measured_ns"] = min(round(1e9 * sum(run[k] for k in own)) for run in runs)
    for allocation in data["allocations"]:
        allocation |= {"region": "DeviceMemory", "alignment": _ALIGNMENT}
    return Report(data, reporter.lines)


def _launches_of(kernel: Kernel, launches: Sequence[Launch]) -> list[int]:
    loops = {s.identity for s in [kernel.loop, *walk(kernel.loop.body)] if isinstance(s, Each)}
    return [k for k, launch in enumerate(launches) if launch.sources & loops]


def _is_one(sizes: Sequence[object]) -> bool:
    return all(isinstance(size, Const) and size.value == 1 for size in sizes)


def _grid(loop: Loop, launches: Sequence[Launch]) -> str:
    """The widest of a kernel's versions."""
    if not all(_is_one(launch.blocks) for launch in launches):
        return "many blocks"
    return "one block" if shareable([loop]) else "one thread"


def _estimate(size: int | str, flops: int | str) -> int | str:
    if isinstance(size, int) and isinstance(flops, int):
        return max(size // _BYTES_PER_NANOSECOND, flops // _FLOPS_PER_NANOSECOND)
    return UNKNOWN if UNKNOWN in (size, flops) else f"({size}) / {_BYTES_PER_NANOSECOND}"
