"""One request on its way through the pipeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ..backend.abi import Interface
from ..backend.codegen.cpu import Module
from ..backend.codegen.functions import Unit
from ..core_ir import printer as core_printer
from ..core_ir.assumptions.checks import assumptions_in, with_assumptions_first
from ..core_ir.assumptions.equal_sizes import with_equal_sizes_merged
from ..core_ir.fusion.producer_consumer import Absorbed, anchor_rows
from ..core_ir.nodes import Function, Procedure
from ..core_ir.procedures import CallGraph, as_function, call_graph, callers_first
from ..core_ir.rows.ragged import pack_ragged
from ..core_ir.specialise.entry import specialise
from ..frontend.printer import show_binding
from ..lang.diagnostics import option_error
from ..lang.locks import cached_property
from ..lang.remarks import Remark
from ..lang.signature import ALL_ASSUMPTIONS, NO_ASSUMPTIONS, Assumption, Callee, Layout
from ..lang.stack import deep
from ..loop_ir import nodes as loop
from ..loop_ir import printer as loop_printer
from ..loop_ir.analysis.queries import every
from ..loop_ir.lower import lower
from ..loop_ir.marks import Marks
from ..loop_ir.rewriting import deep_copy
from ..loop_ir.schedule.version_selection import examples_for
from ..loop_ir.target import GPU_TUNING, Target, Tuning
from ..tensor_ir import laws
from ..tensor_ir import nodes as tensor
from ..tensor_ir import printer as tensor_printer
from ..tensor_ir.copying import copy_of_function
from ..tensor_ir.lower.entry import place
from ..tensor_ir.lower.horizontal_fusion import Scheduler
from .passes import Pass, PassManager, verified
from .pipeline import CPU, FUSION, GPU, HORIZONTAL_FUSION, LAWS, MEMORY, NAMES, SIMPLIFY
from .request import Request


@dataclass(frozen=True)
class Kernels:
    """Tensor IR as it was placed, with what the report needs to know of how it came about."""

    function: tensor.Function
    instances: list[laws.LawInstance]
    scheduler: Scheduler
    fused: Function


class _Form(NamedTuple):
    """Core, which depends on no CPU and is never changed, with what its passes had to say."""

    function: Function
    remarks: list[Remark]
    absorbed: Absorbed


@lru_cache(maxsize=16)
def _forms_for(*_: object) -> dict[object, _Form]:
    """So a first call goes on from where the check of its module, or the last CPU, left off."""
    return {}


class Compilation:
    """One request's forms, each made when it is first asked for."""

    SYMBOL = "arr_main"
    PIPELINE = CPU

    def __init__(self, request: Request, target: Target, marks: Marks | None = None) -> None:
        for name in {*request.options.without}.difference(NAMES):
            raise option_error(f"no pass is named {name!r}: they are {', '.join(NAMES)}")
        self.request, self.target, self.marks = request, target, marks
        layouts = request.layouts * any(layout != Layout() for layout in request.layouts)
        same = request.binding, request.types, layouts, request.options, request.numbers
        self._assumes = request.assumes if self.PIPELINE is CPU else NO_ASSUMPTIONS
        forms = partial(_forms_for, *same, request.donations, id(self.PIPELINE))
        known = None if self._assumes else forms(ALL_ASSUMPTIONS).get("core")
        is_alike = known and not assumptions_in(known.function)
        self._forms = forms(ALL_ASSUMPTIONS if is_alike else self._assumes)
        self._seen = set[object]()
        self.absorbed: Absorbed = {}
        self._plans: dict[Procedure | None, tensor.Function] = {}
        self.passes = self.manager()

    def manager(self, *also_without: str) -> PassManager:
        return PassManager(
            {*self.request.options.without, *also_without},
            absorbed=self.absorbed,
            chunking=self.tuning.chunking,
            marks=self.marks,
            span=self.request.binding.span,
            target=self.target,
            tuning=self.tuning,
            wanted={},
        )

    @property
    def tuning(self) -> Tuning:
        return self.target.tuning

    def _form(
        self, name: object, passes: Sequence[Pass], source: Callable[[], Function]
    ) -> Function:
        def make() -> _Form:
            manager, absorbed = self.manager(), Absorbed()
            manager.facts["absorbed"] = absorbed
            return _Form(manager.run(passes, source()), manager.remarks, absorbed)

        form = self._forms[name] = self._forms.get(name) or deep(make)
        if name not in self._seen:
            self._seen.add(name)
            self.passes.remarks += form.remarks
            self.absorbed.update((consumer, dict(own)) for consumer, own in form.absorbed.items())
        return form.function

    @cached_property
    def core(self) -> Function:
        def specialised(assumes: Assumption) -> Function:
            r, kind = self.request, (self.PIPELINE.is_chunked, self.PIPELINE.has_procedures)
            given = r.program, r.binding, r.types, r.layouts, r.numbers
            graph = specialise(
                *given, *kind, r.options.check_nan, assumes=assumes, has_grid=self.PIPELINE is GPU
            )
            graph = replace(graph, donations=r.donations)
            ready = with_assumptions_first(graph) if assumes else graph
            if ready:
                return verified(specialise, with_equal_sizes_merged(ready))
            # It could not start again, but its sizes alone may still be tried ahead.
            return specialised(
                assumes & Assumption.SizesFit if assumes == ALL_ASSUMPTIONS else NO_ASSUMPTIONS
            )

        return self._form("core", SIMPLIFY, partial(specialised, self._assumes))

    @cached_property
    def calls(self) -> CallGraph:
        return deep(call_graph, self.core.roots)

    @cached_property
    def procedures(self) -> dict[Procedure, Function]:
        """Those that no recursion leads to come first, each after its callers."""
        ordered = dict.fromkeys([*callers_first(self.calls), *self.calls])
        return {p: self._form(p, SIMPLIFY, partial(as_function, p)) for p in ordered}

    def place(self, source: Function | None = None) -> Kernels:
        """Anew at each call, since the later passes change Tensor IR in place.

        Only placement shows which ragged arrays are stored. It runs again once they are packed.
        """
        source = source or self.core
        instances, options = laws.mark(source), self.request.options
        graph = self._form(("fused", source.procedure), self.PIPELINE.core, lambda: source)
        while True:
            merges = HORIZONTAL_FUSION not in options.without
            scheduler = Scheduler(options.schedule, merges, self.PIPELINE.writes_directly)
            function = verified(place, place(anchor_rows(graph), scheduler))
            buffers = (s for s in tensor.walk(function.body) if isinstance(s, tensor.Buffer))
            if not (packed := pack_ragged(graph, {b.origin for b in buffers if b.inner})):
                return Kernels(function, instances, scheduler, graph)
            graph = self.passes.run([FUSION], packed)

    def plan(self, kernels: Kernels, passes: PassManager) -> tensor.Function:
        """The target's passes on Tensor IR, the memory plan, and the check of the laws."""
        function = passes.run(
            [*self.PIPELINE.tensors, *MEMORY, *self.PIPELINE.planned], kernels.function
        )
        if LAWS not in passes.without and not self.request.options.check_nan:
            is_off = not {FUSION.name, HORIZONTAL_FUSION}.isdisjoint(passes.without)
            why = "fusion is switched off" if is_off else "of a fault in the compiler"
            laws.enforce(function, kernels.instances, why)
        return function

    def nests(self, function: tensor.Function, passes: PassManager) -> loop.Function:
        return passes.run([*self.PIPELINE.nests, *self.PIPELINE.kernels], self.lower(function))

    def lower(self, function: tensor.Function) -> loop.Function:
        lowered = lower(function, can_resize=True)
        # A call that meets a missing version starts again, which it cannot after an update.
        if self.request.shapes and not (function.procedure or function.donated):
            pairs = zip(function.arguments, self.request.shapes, strict=True)
            lowered.examples = [
                {n: k for a, shape in pairs for n, k in zip(a.sizes, shape, strict=True)}
            ]
        return lowered

    def finish(self, nests: loop.Function, passes: PassManager) -> loop.Function:
        return passes.run([*self.PIPELINE.tiles, *self.PIPELINE.code], nests)

    @cached_property
    def tensors(self) -> tensor.Function:
        return deep(lambda: self.plan(self.place(), self.passes))

    @cached_property
    def loops(self) -> loop.Function:
        return deep(lambda: self.finish(self.nests(self.tensors, self.passes), self.passes))

    @cached_property
    def procedure_tensors(self) -> list[tensor.Function]:
        return deep(lambda: [*map(self._planned, self.procedures.values())])

    def _planned(self, procedure: Function) -> tensor.Function:
        if procedure.procedure not in self._plans:
            self._plans[procedure.procedure] = self.plan(self.place(procedure), self.passes)
        return self._plans[procedure.procedure]

    def procedure_loops(self, main: loop.Function) -> list[loop.Function]:
        """A task cannot start tasks, and a recursion would spend its time on deciding not to."""
        made: list[loop.Function] = []
        may_use_threads = set[Callee | None](callers_first(self.calls))
        may_use_threads.update(kernel.procedure for kernel in main.kernels)
        may_use_threads -= _called_from_tasks(main, is_task=False)
        # A procedure is not compiled if only the versions that were left out call it.
        after_callers = callers_first(self.calls)
        functions: list[loop.Function | Function] = [*main.kernels, *self.procedures.values()]
        for function in functions:
            if function.procedure in after_callers and not _calls(
                [main, *made], function.procedure
            ):
                continue
            is_alone = function.procedure not in may_use_threads
            passes = self.manager(*["threads"] * is_alone)
            passes.remarks = self.passes.remarks
            if isinstance(function, loop.Function):
                nests = replace(function, body=deep_copy(function.body))
                steps: Sequence[Pass] = ()
            else:
                nests = self.lower(copy_of_function(self._planned(function)))
                steps = self.PIPELINE.nests
            if function.procedure in after_callers or isinstance(function, loop.Function):
                nests.examples = examples_for(nests, [main, *made])
            made.append(self.finish(passes.run([*steps, *self.PIPELINE.kernels], nests), passes))
            may_use_threads -= _called_from_tasks(made[-1], is_alone)
        return made

    def module_of(self, main: loop.Function) -> Module:
        return Module(main, self.SYMBOL, self.target, self.procedure_loops(main))

    @cached_property
    def module(self) -> Unit:
        return deep(lambda: self.module_of(self.loops))

    @property
    def llvm(self) -> str:
        return self.module.text

    @property
    def interface(self) -> Interface:
        arguments, module = self.core.arguments, self.module
        return Interface(
            self.SYMBOL,
            tuple(a.flat_type for a in arguments),
            tuple(a.layout for a in arguments),
            self.core.flat_types,
            tuple(module.failures),
            tuple(module.foreign_symbols),
            self.tensors.result_axes,
            tuple(d for d in self.core.donations if self.tensors.arguments[d.argument].is_donated),
        )

    def text(self, stage: str) -> str:
        match stage:
            case "hir":
                return deep(show_binding, self.request.binding)
            case "core":
                return _shown(core_printer.show, self.core, *self.procedures.values())
            case "tensor":
                return _shown(tensor_printer.show, self.tensors, *self.procedure_tensors)
            case "loop":
                return _shown(
                    loop_printer.show, self.loops, *deep(self.procedure_loops, self.loops)
                )
        return self.llvm


def _shown(show: Callable[[Any], str], *functions: object) -> str:
    return "\n\n".join(deep(show, function) for function in functions)


def _calls(functions: Sequence[loop.Function], callee: Callee | None) -> bool:
    return any(call.callee is callee for f in functions for call in every(loop.Invoke, f.body))


def _called_from_tasks(function: loop.Function, is_task: bool) -> set[Callee]:
    code = function.body if is_task else every(loop.Parallel, function.body)
    return {call.callee for call in every(loop.Invoke, code)}


class GridCompilation(Compilation):
    """For a GPU, as far as Loop IR."""

    PIPELINE = GPU

    @property
    def tuning(self) -> Tuning:
        return GPU_TUNING

    def lower(self, function: tensor.Function) -> loop.Function:
        return lower(function, can_resize=False)


def without_code(request: Request) -> Compilation:
    """One that can check a request, and needs no LLVM to tell it what the machine is."""
    kind = {"cpu": Compilation, "cuda": GridCompilation}[request.options.device]
    return kind(request, Target("", "", "", 16, has_fma=False))


def check(request: Request) -> tensor.Function:
    """Shapes and laws."""
    compilation = without_code(request)
    return [compilation.tensors, *compilation.procedure_tensors][0]
