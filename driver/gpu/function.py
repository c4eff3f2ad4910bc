"""A call on a GPU: arguments go to the device, and results to where the arguments were."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ...backend.cuda.arrays import DeviceArray, download, upload
from ...backend.cuda.driver import Gpu, gpu_at
from ...backend.cuda.program import Program, Seconds
from ...backend.entry.arrays import AnyArray, is_on_device
from ...backend.entry.dlpack import pending_signs
from ...core_ir.specialise.base.boundary import is_plain
from ...frontend.types import Type
from ...lang.diagnostics import CompileError, argument_error, option_error
from ...lang.faults import entry_point
from ...lang.locks import IMPORTS
from ...lang.signature import Layout
from ..calls.outputs import Outputs, check_apart, check_target
from ..calls.prepared import Call
from ..calls.results import nested, nesting_of
from ..calls.values import PYTHON_SCALARS, python_value
from ..function import Function
from ..origins import Origin
from ..request import Options, Request
from .arguments import Arguments, Value, borrowed, importer_of
from .code import DeviceCompilation, code_of

if TYPE_CHECKING:
    from ...backend.entry.tables import Nesting
    from ..report.facts import Report

_NUMBERS = int, float


class DeviceFunction(Function):
    """An Arr function that runs on a GPU. Call it with arrays, numbers and tuples.

    NumPy arrays are copied there and back. With arrays that are on a GPU, the results stay there.
    """

    def __init__(self, origin: Origin, options: Options) -> None:
        super().__init__(origin, options)
        self._programs: dict[object, Program] = {}
        self._by_kind: dict[object, tuple[Program, Type, Nesting]] = {}

    @entry_point
    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        given = self._given(self._by_position(arguments, keywords))
        if out is None and (known := self._by_kind.get((given.kind, True))):
            program, _, nesting = known
            values = given.values(program.interface.arguments)
            results = program(values, lends=given.lender is not None)
            return nested(nesting, map(_for_caller, results, repeat(given.lender)))
        program, type_, nesting, values = self._plan(given, keeps_axes=out is None)
        lender = given.lender if is_plain(type_) else None  # Python's objects are on the host
        outputs = None if out is None else Outputs.of(out, type_)
        is_whole = outputs is not None and outputs.is_whole
        results = _run(program, values, lends=not is_whole and lender is not None)
        pairs = [*zip(outputs.targets if outputs else repeat(None), results, strict=False)]
        if outputs:
            _fill(program.gpu, [pair for pair in pairs if pair[0] is not None])
        if is_whole:
            return out
        parts = (_for_caller(r, lender) if target is None else target for target, r in pairs)
        return python_value(nested(nesting, parts), type_)

    def _given(self, arguments: Sequence[Any]) -> Arguments:
        if not all(isinstance(x, _NUMBERS) or is_on_device(x) for x in arguments):
            arguments = self.arranged(arguments)
        return Arguments(arguments, self._origin.argument_names(len(arguments)))

    def _plan(
        self, given: Arguments, keeps_axes: bool
    ) -> tuple[Program, Type, Nesting, list[Value]]:
        """Finding the types takes longer than most kernels, so it is done once for each kind."""
        kind = given.kind
        if known := self._by_kind.get((kind, keeps_axes)):
            return *known, given.values(known[0].interface.arguments)
        call, values = given.bind(super().prepare, keeps_axes)
        program, nesting = self._program(call, gpu_at(given.ordinal)), nesting_of(call.result_type)
        if kind is not None and is_plain(call.type):
            self._by_kind[kind, keeps_axes] = program, call.result_type, nesting
        return program, call.result_type, nesting, values

    def _program(self, call: Call, gpu: Gpu) -> Program:
        key = call.type, call.request.layouts, call.request.numbers, gpu
        if key not in self._programs:
            try:
                code = code_of(call.request)
            except CompileError as error:
                self._blame_numbers(call, error)
                raise
            self._programs.setdefault(key, Program(code, gpu))
        return self._programs[key]

    @entry_point
    def prepare(self, *arguments: object) -> Call:
        return self._given(arguments).bind(super().prepare, keeps_axes=True)[0]

    def compile_for(self, *arguments: object) -> NoReturn:
        raise argument_error(f"`{self.__name__}` is for a GPU, and only Python can call it")

    def _example(
        self, arguments: tuple[Any, ...], out: Any = None
    ) -> tuple[Request, list[Any] | None]:
        if not arguments:
            return super()._example(arguments)
        call, values = self._given(arguments).bind(super().prepare, keeps_axes=True)
        return call.request, values

    def _text(self, request: Request, stage: str) -> str:
        return DeviceCompilation(request).text(stage)

    @entry_point
    def report(self, /, *arguments: Any, measure: bool = False, **keywords: Any) -> Report:
        arguments = self._by_position(arguments, keywords)
        with IMPORTS:
            from .report import device_report

        def time() -> Seconds:
            seconds: Seconds = defaultdict(float)
            program, _, _, values = self._plan(self._given(arguments), keeps_axes=True)
            _run(program, values, seconds)
            return seconds

        request, values = self._example(arguments)
        if values is not None:
            values = list(map(_on_host, values))
        elif measure:
            raise option_error("a report can only be measured on arguments")
        return device_report(request, values, time if measure else None)


def _run(
    program: Program, values: Sequence[Value], seconds: Seconds | None = None, lends: bool = False
) -> list[Value]:
    there = [upload(program.gpu, v) if isinstance(v, np.ndarray) and v.ndim else v for v in values]
    return program(there, seconds, lends)


def _on_host(value: Value) -> AnyArray:
    return download(value) if isinstance(value, DeviceArray) else value


def _for_caller(result: Value, lender: object) -> object:
    if isinstance(result, DeviceArray):
        return download(result) if lender is None else importer_of(lender)(result)
    return result.item() if result.dtype in PYTHON_SCALARS else result[()]


def _fill(gpu: Gpu, pairs: Sequence[tuple[Any, Value]]) -> None:
    """Nothing is written until every part of `out` is known to suit."""
    targets = [_target(gpu, part, result) for part, result in pairs]
    check_apart([target.extent for target in targets if isinstance(target, DeviceArray)])
    check_apart([target for target in targets if not isinstance(target, DeviceArray)])
    with gpu:
        for target, (_, result) in zip(targets, pairs, strict=True):
            if not isinstance(target, DeviceArray):
                np.asarray(target)[...] = _on_host(result)
            elif isinstance(result, DeviceArray):
                gpu.copy(target.address, result.address, result.nbytes)
            else:
                gpu.upload(target.address, result.ctypes.data, result.nbytes)
        gpu.finish()


def _target(gpu: Gpu, part: Any, result: Value) -> Value:
    if pending_signs(part):
        message = "`out` is a view with its negative or conjugate bit set"
        raise argument_error(message, "pass a tensor whose memory holds its own values")
    target: Value = borrowed(part, "`out`") or part
    if not isinstance(target, DeviceArray):
        check_target(target, result.dtype, len(result.shape))
    elif type(part).__module__.startswith("jax"):  # its capsule does not say so
        raise argument_error("`out` is a JAX array, which must never change")
    elif (target.dtype, target.ordinal, target.layout) != (result.dtype, gpu.ordinal, Layout()):
        raise argument_error(f"`out` must be a row-major array of {result.dtype} on this GPU")
    if target.shape != result.shape:
        raise argument_error(f"`out` has the shape {target.shape}, and the result {result.shape}")
    return target
