"""What the compiler did with a function, as plain data. `views.py` renders it.

The figures come from the memory plan and the cost model, and are formulas if no arguments are
given. The function is run only to be timed, or if the size of an array depends on the data.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ...backend import abi
from ...core_ir.fusion.producer_consumer import reasons_to_store
from ...lang.diagnostics import option_error
from ...lang.faults import entry_point
from ...lang.operands import Names, Size, Var
from ...lang.origin import Origin
from ...lang.poly import Poly
from ...lang.signature import Order
from ...lang.stack import deep
from ...loop_ir.analysis.cost import measure, memory_picoseconds
from ...loop_ir.analysis.queries import every
from ...loop_ir.analysis.scratch import scratch_bytes
from ...loop_ir.nodes import Loop
from ...loop_ir.parallel.threads import WORTH_THREADS_PICOSECONDS, is_parallel
from ...loop_ir.rewriting import deep_copy
from ...tensor_ir import nodes as tensor
from ...tensor_ir.copies import find_copies
from ...tensor_ir.copying import copy_of_function
from ...tensor_ir.footprint import VARYING, Allocation, Amount, Footprint
from ...tensor_ir.kernel_graph import Kernel, kernel_graph
from ..compilation import Compilation, GridCompilation, Kernels
from ..pipeline import SHARING
from . import views
from .probing import observe, time_kernels

Data = dict[str, Any]

_NUMPY_ALIGNMENT = 16
_THREADS = 1  # blocks of a contraction are then at their tallest
# Without these, each kernel stays one loop nest, whose work can be counted.
_RESHAPING = (
    "overlapped-tiling",
    "split",
    "pairwise-reduction",
    "window-unrolling",
    "time-tiling",
    "destination-passing",
    "stream-compaction",
    "products-ahead",
    "fold-distribution",
    "shared-passes",
    "row-distribution",
    "tabulation",
    "multiversioning",
)
_OBSTACLES = {
    "ShapeMismatch": "their lengths are not known to be equal",
    "DataDependency": "one needs the other's result, or must run in order",
    "SideEffects": "one calls a C function",
}


class Report:
    """Prints well in a terminal and in a notebook."""

    def __init__(self, data: Data, lines: dict[tuple[str, int], str]) -> None:
        self._data, self._lines = data, lines

    def to_dict(self) -> Data:
        """Plain JSON data."""
        return deepcopy(self._data)

    def with_data(self, data: Data) -> "Report":
        """Another report on the same source."""
        return Report(data, self._lines)

    @entry_point
    def to_dot(self) -> str:
        """The kernels and their arrays as a Graphviz graph."""
        return views.dot(self._data)

    @entry_point
    def __repr__(self) -> str:
        return views.text(self._data, self._lines)

    @entry_point
    def _repr_html_(self) -> str:
        return views.html(self._data, self._lines)


def make_report(
    compilation: Compilation, arguments: Sequence[Any] | None, measure: bool = False
) -> Report:
    """`arguments` has an array or a number for each flattened parameter."""
    reporter = deep(Reporter, compilation, arguments)
    data = deep(reporter.data)
    if measure:
        if arguments is None:
            raise option_error("a report can only be measured on arguments")
        for kernel, nanoseconds in zip(
            data["kernels"],
            time_kernels(compilation, reporter.copy(), reporter.kernels, arguments),
            strict=True,
        ):
            kernel["measured_ns"] = nanoseconds
    return Report(data, reporter.lines)


def _figure(amount: Amount) -> int | str:
    if VARYING in amount.atoms:
        return views.UNKNOWN
    return amount.show() if amount.value is None else amount.value


def _nanoseconds(picoseconds: Amount, traffic: Amount) -> int | str:
    if picoseconds.value is not None:
        return max(picoseconds.value, memory_picoseconds(traffic.value or 0)) // 1000
    return views.UNKNOWN if VARYING in picoseconds.atoms else f"({picoseconds.show()}) / 1000"


def _known(function: tensor.Function, arguments: Sequence[Any] | None) -> dict[Var, int]:
    known: dict[Var, int] = {}
    for argument, value in zip(function.arguments, arguments or (), strict=False):
        first, dtype = argument.parts[0], argument.flat_type.dtype
        if argument.flat_type.rank:
            known.update(zip(argument.sizes, value.shape, strict=True))
            known.update(
                zip(argument.strides, (s // dtype.bytes for s in value.strides), strict=True)
            )
        elif isinstance(first, Var) and not dtype.is_float:
            known[first] = int(value)
    return known


class Reporter:
    def __init__(
        self,
        compilation: Compilation,
        arguments: Sequence[Any] | None,
        placed: Kernels | None = None,
        without: Sequence[str] = (),
    ) -> None:
        """The kernels are the user's loops, however many parts the passes make of each."""
        self.compilation, self.placed = compilation, placed or compilation.place()
        plain = compilation.manager(*without, *_RESHAPING, SHARING)
        self.function = function = compilation.plan(self.copy(), plain)
        known = _known(function, arguments)
        self.footprint = Footprint().follow(function, known)
        self.peak: int | None = None
        sizes = (allocation.bytes.value for allocation in self.footprint.allocations.values())
        is_on_host = not isinstance(compilation, GridCompilation)
        if is_on_host and arguments is not None and None in sizes:
            unknowns, made = self.footprint.unknowns, self.footprint.allocations
            open_ = [s for s, allocation in made.items() if allocation.bytes.value is None]
            observed, counts, self.peak = observe(
                compilation, function, [*unknowns], open_, arguments
            )
            self.footprint = Footprint(observed, unknowns, counts).follow(function, known)
        self.kernels = [k for k in kernel_graph(function) if k.loop in self.footprint.runs]
        self.names = {kernel: f"kernel{k}" for k, kernel in enumerate(self.kernels, 1)}
        written = every(Loop, compilation.nests(function, plain).body)
        self.loops = {nest.source: nest for nest in reversed(written)}
        self.tensor_names = Names()
        self.lines: dict[tuple[str, int], str] = {}

        passes = compilation.manager(*without, SHARING)
        nests = compilation.nests(compilation.plan(self.copy(), passes), passes)
        self.parts = every(Loop, deep_copy(nests.body))
        nests = passes.run(compilation.PIPELINE.tiles, nests)
        planned = {allocation.origin for allocation in self.footprint.allocations.values()} - {None}
        self.scratch = scratch_bytes(nests.body, self.footprint.amount, planned, _THREADS)
        self.code = passes.run(compilation.PIPELINE.code, nests)
        self.left = compilation.passes.remarks + passes.remarks

    def copy(self) -> Kernels:
        return replace(self.placed, function=copy_of_function(self.placed.function))

    def data(self) -> Data:
        return {
            "function": self.function.name,
            "schedule": self.compilation.request.options.schedule,
            "kernels": [self.kernel(kernel) for kernel in self.kernels],
            "decisions": self.decisions(),
            "remarks": self.remarks(),
            "copies": self.copies(),
            "allocations": [self.allocation(a) for a in self.footprint.allocations.values()],
            "temp_bytes": _figure(self.within_peak(self.footprint.temp_bytes)),
            "scratch_bytes": _figure(self.within_peak(self.footprint.scratch_bytes) + self.scratch),
        }

    def within_peak(self, planned: Amount) -> Amount:
        """Arrays whose sizes change need not be at their largest together."""
        is_over = self.peak is not None and planned.value is not None and planned.value > self.peak
        return Poly.constant(self.peak or 0) if is_over else planned

    def copies(self) -> list[Data]:
        return [
            {"op": copy.update.name, **self.position(copy.update), "detail": copy.reason}
            for copy in find_copies(self.function)
        ]

    def figure(self, size: Size) -> int | str:
        return _figure(self.footprint.amount(size))

    def position(self, origin: Origin) -> Data:
        span = origin.span
        self.lines[span.source.name, span.line] = span.source.text.split("\n")[span.line - 1]
        return {"file": span.source.name, "line": span.line, "column": span.column}

    def origins(self, kernel: Kernel) -> list[Origin]:
        """The operations in a kernel, producers first."""
        found: dict[Origin, None] = {}

        def add(origins: Iterable[Origin], above: frozenset[Origin]) -> None:
            for origin in origins:
                if origin not in found and origin not in above:
                    add(self.compilation.absorbed.get(origin, ()), above | {origin})
                    found[origin] = None

        loops = [s for s in tensor.walk(kernel.loop.body) if isinstance(s, tensor.Each)]
        add(
            [origin for each in [*loops[::-1], kernel.loop] for origin in each.origins], frozenset()
        )
        return list(found)

    def kernel(self, kernel: Kernel) -> Data:
        origins, amount = self.origins(kernel), self.footprint.amount
        work, identity = measure(self.loops[kernel.loop]), kernel.loop.identity
        parts = [s for s in self.parts if s.source and s.source.identity is identity]
        arrays = kernel.inputs + kernel.outputs
        traffic = Poly.total(amount(tensor.elements(t.shape) * t.dtype.bytes) for t in arrays)
        picoseconds, laws = amount(work.picoseconds), self.placed.instances

        def counted(size: Size) -> int | str:
            return views.UNKNOWN if work.is_guess and size.terms else self.figure(size)

        return {
            "name": self.names[kernel],
            **self.position(kernel.loop.origins[-1]),
            "ops": [name for name, _ in dict.fromkeys((o.name, o.span) for o in origins)],
            "laws": sorted({instance.law for instance in laws if instance.producer in origins}),
            "needs": [self.names[earlier] for earlier in kernel.needs if earlier in self.names],
            "runs": _figure(self.footprint.runs[kernel.loop]),
            "vector_width": max(inner.lanes for inner in every(Loop, parts)),
            "parallel": any(self.is_threaded(part, picoseconds) for part in parts),
            "flops": counted(work.flops),
            "op_counts": {kind: counted(count) for kind, count in sorted(work.operations.items())},
            "bytes": _figure(traffic),
            "estimated_ns": views.UNKNOWN if work.is_guess else _nanoseconds(picoseconds, traffic),
            "inputs": [self.tensor(t) for t in kernel.inputs],
            "outputs": [self.tensor(t) for t in kernel.outputs],
        }

    def is_threaded(self, nest: Loop, picoseconds: Amount) -> bool:
        """A sequential loop counts if the loops in each of its steps are worth the threads."""
        if is_parallel(nest):
            return picoseconds.value is None or picoseconds.value >= WORTH_THREADS_PICOSECONDS
        inner = every(Loop, nest.body) if nest.lanes == 1 else []
        amounts = (self.footprint.amount(measure(part).picoseconds).value for part in inner)
        return any(
            is_parallel(part) and (work or 0) >= WORTH_THREADS_PICOSECONDS
            for part, work in zip(inner, amounts, strict=True)
        )

    def name(self, array: tensor.Tensor) -> str:
        return self.tensor_names.of(array, array.name)

    def tensor(self, array: tensor.Tensor) -> Data:
        shape, strides = (
            [self.footprint.amount(size) for size in sizes]
            for sizes in (array.shape, array.strides)
        )
        step = 2 if array in self.complex_parts() else 1
        layout = Order.Strided
        for order, direction in (Order.ColumnMajor, -1), (Order.RowMajor, 1):
            dense = tensor.row_major(array.shape[::direction])[::direction]
            layout = (
                order if strides == [self.footprint.amount(s * step) for s in dense] else layout
            )
        return {
            "name": self.name(array),
            "dtype": array.dtype.numpy_name,
            "shape": [_figure(size) for size in shape],
            "strides": [_figure(stride * array.dtype.bytes) for stride in strides],
            "alias": self.name(array.alias) if array.alias else None,
            "layout": layout.value,
        }

    def complex_parts(self) -> set[object]:
        function = self.function
        results = (s for s in self.footprint.allocations if isinstance(s, tensor.Result))
        parts = (
            part
            for argument in function.arguments
            if argument.flat_type.is_complex
            for part in argument.parts
        )
        return {*parts, *(s.result for s in results if function.flat_types[s.position].is_complex)}

    def allocation(self, allocation: Allocation) -> Data:
        is_result = allocation.origin is None
        return {
            "name": self.name(allocation.tensor),
            "region": "General" if is_result else "HotArena",
            "bytes": _figure(allocation.bytes),
            "alignment": _NUMPY_ALIGNMENT if is_result else abi.ALIGNMENT,
            "scratch": allocation.is_scratch,
        }

    def remarks(self) -> list[Data]:
        """A pass may see an operation in several parts or versions. Its successes then count."""
        applied = {(r.pass_name, r.origin.span) for r in self.left if r.is_applied}
        found = {
            (r.pass_name, r.origin.span, r.text): {
                "kind": "applied" if r.is_applied else "missed",
                "pass": r.pass_name,
                "op": r.origin.name,
                **self.position(r.origin),
                "detail": r.text,
            }
            for r in self.left
            if r.is_applied or (r.pass_name, r.origin.span) not in applied
        }
        return sorted(found.values(), key=lambda d: (d["file"], d["line"], d["column"]))

    def decisions(self) -> list[Data]:
        found: dict[object, Data] = {}

        def decide(kind: str, reason: str, origin: Origin, detail: str) -> None:
            decision = {
                "kind": kind,
                "reason": reason,
                "op": origin.name,
                **self.position(origin),
                "detail": detail,
            }
            found.setdefault((kind, origin.span), decision)

        laws = {instance.producer: f"Law{instance.law}" for instance in self.placed.instances}
        for consumer, producers in self.compilation.absorbed.items():
            for producer in producers:
                if producer.span != consumer.span:
                    decide(
                        "fused",
                        laws.get(producer, "ProducerConsumer"),
                        producer,
                        f"into `{consumer.name}`",
                    )
        for each in tensor.walk(self.function.body):
            if isinstance(each, tensor.Each):
                for other in each.origins[1:]:
                    decide("fused", "SamePass", other, f"with `{each.origins[0].name}`")
        reasons = reasons_to_store(self.placed.fused)
        for stored in self.footprint.allocations.values():
            if stored.origin and not stored.is_scratch:
                reason, detail = reasons.get(
                    stored.origin, ("ControlFlow", "a loop or an update needs an array of its own")
                )
                decide("materialized", reason, stored.origin, detail)
        for apart in self.placed.scheduler.apart:
            other = apart.first
            detail = f"from `{other.name}` at line {other.span.line}: {_OBSTACLES[apart.reason]}"
            decide("blocked", apart.reason, apart.second, detail)
        return sorted(found.values(), key=lambda d: (d["file"], d["line"], d["column"]))
