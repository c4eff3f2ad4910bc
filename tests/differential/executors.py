"""The ways to run a program. To add one, write a function like these and list it in EXECUTORS.

It takes programs and gives a compiler for each: a function of nothing, which gives the function
that runs the program on a `Case`. That one gives the results, raises an `ArrError`, or gives
`None` to pass over the case.
"""

import tempfile
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from math import inf
from pathlib import Path
from unittest import mock

import llvmlite.binding as llvm
import numpy as np
from gpu import simulator
from gpu.versions import chosen_at_random

import arrlang
from arrlang.backend import jit
from arrlang.backend.entry.executable import Executable
from arrlang.backend.library.targets import platform_for
from arrlang.core_ir.interpreter import Frame, interpret
from arrlang.core_ir.procedures import call_graph
from arrlang.core_ir.specialise.base import limits
from arrlang.driver.compilation import Compilation, without_code
from arrlang.driver.devices import make_function
from arrlang.driver.function import Function
from arrlang.driver.library_build import Order, build_library
from arrlang.driver.origins import Definition
from arrlang.driver.pipeline import NAMES
from arrlang.driver.request import Options, Request
from arrlang.frontend import api
from arrlang.lang.stack import deep
from arrlang.loop_ir.schedule import kernel_sharing
from arrlang.loop_ir.target import Tuning
from arrlang.tensor_ir.chunking import Chunking, Grain

from .lazy import LazyFrame
from .reference.run import LONGEST_CHAIN
from .reference.values import each, leaves

_INTERPRETED_WORK = 1200  # in elements, as the reference counts them
_SIMULATED_WORK = 100_000
_UNFUSED = Options(without=("producer-consumer-fusion", "horizontal-fusion", "law-checker"))
_TINY = Tuning(
    chunking=Chunking(Grain(64, 64, fewest=1), Grain(5, 4), repeated_work=inf, row_fan_in=3),
    thread_chunks=5,
    filter_chunk=64,
    first_buffer_bytes=256,
    buffer_slack_bytes=0,
    buffer_stretch=64,
    steps_in_a_block=2,
    steps_in_a_contraction=8,
    lowest_block=6,
    tallest_block=24,
    deepest_panel=7,
    distributed_rows=12,
    cached_operand_bytes=0,
    tall_columns=32,
    reduced_band=(8, 24),
    band_bytes=(256, 4096),
    large_stencil_bytes=64,
    pipeline_bytes=32,
    pipeline_rows=4,
    pipeline_bands=1,
)


@dataclass(frozen=True)
class Executor:
    name: str
    compilers: object
    every: int  # a campaign sends it the programs whose numbers this divides
    threads: tuple = (1,)  # the counts at which it must give the same bits


@lru_cache(maxsize=1)
def checked(source):
    return deep(api.check_module, api.make_source(source, "<generated>"), None)


def request_for(program, options):
    """For row-major arguments."""
    module = checked(program.source)
    return Request(module, module.exports["f"], (), (), options)


def one_by_one(compile_program):
    return lambda programs: [partial(compile_program, program) for program in programs]


@lru_cache(maxsize=1)
def _core(program):
    return without_code(request_for(program, Options())).core


def interpreter(program, frame=Frame):
    core = _core(program)

    def call(case):
        # Its `mulAdd` always rounds once, as only some CPUs do.
        is_faithful = jit.host_target().has_fma or not case.is_inexact
        if is_faithful and case.work <= _INTERPRETED_WORK:
            return tuple(deep(interpret, core, list(map(np.asarray, case.given.flattened)), frame))
        return None

    return call


lazy_interpreter = partial(interpreter, frame=LazyFrame)


def scalar(program):
    """With every pass switched off: no fusion, vectors, tiles, trees or threads. LLVM hurries too.

    It shares the least with the product, and is quick enough for inputs of any size. But it adds in
    order, so it passes over long sums of floats.
    """
    with mock.patch.object(jit, "_machine", _hasty_machine):
        function = _loaded(
            program, Compilation(request_for(program, Options(without=NAMES)), jit.host_target())
        )
    return lambda case: function(case) if case.longest_sum <= LONGEST_CHAIN else None


@cache
def _hasty_machine(target, _core):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=0, reloc="pic", codemodel="small"
    )


def miniature(program):
    """Fused, with narrower vectors and tiny blocks, so that small inputs reach their edges."""
    host = jit.host_target()
    target = replace(
        host, vector_bytes=min(host.vector_bytes, 16 << program.seed % 3), tuning=_TINY
    )
    # Now and then a pass is off as well, since none may rely on another.
    without = [name for name in NAMES if "fusion" not in name][program.seed % 67 :][:1]
    with mock.patch("arrlang.backend.codegen.cpu._STACK_FRAME_BYTES", 256):
        return _loaded(
            program, Compilation(request_for(program, Options(without=(*without,))), target)
        )


def sharing(program):
    """Equal kernels are shared however small they are, and so mostly are repeated functions.

    The caches know nothing of these thresholds, so it neither reads nor fills them.
    """
    with lowest_thresholds(calls_functions=program.seed % 3 > 0):
        return executable(Compilation(request_for(program, Options()), jit.host_target()))


@contextmanager
def lowest_thresholds(calls_functions):
    with (
        mock.patch("arrlang.driver.compilation._forms_for", lambda *_: {}),
        mock.patch.multiple(kernel_sharing, _WORTH_A_CALL=1, _IN_A_STEP=1),
        mock.patch.object(limits, "_MOST_COPIED", 0) if calls_functions else nullcontext(),
    ):
        yield


def _loaded(program, made):
    made.core = _core(program)
    return executable(made)


def executable(made):
    flat_types = (None,) * len(made.interface.results)
    code = Executable(
        jit.object_code(made.llvm, made.target, made.module.speed_level), made.interface, flat_types
    )
    return lambda case: code(*case.given.flattened, *flat_types)


def unfused(program):
    function = Function(Definition(checked(program.source), "f"), _UNFUSED)
    return lambda case: function(*case.given.dense)


def fused(program):
    """What a user gets, on arguments of the program's layouts."""
    function = Function(Definition(checked(program.source), "f"), Options(program.schedule))
    # An axis of size 0 or 1 changes an array's class of layout, and each class is a compilation.
    spare = iter([program.seed % 16 == k for k in range(3)])
    is_spared = cache(lambda case: next(spare, False))  # the same at every thread count

    def call(case):
        if program.is_dense or min(case.given.sizes.values()) > 1 or is_spared(case):
            return function(*case.given.arguments)
        return None

    return call


def _needs_a_stack(program, error):
    """Whether a target without one is right to give this error: the CPU makes real calls too."""
    if not (error.code == "Unsupported" and "needs a stack" in str(error) and program.recurses):
        return False
    return any(procedure.is_recursive for procedure in deep(call_graph, _core(program).roots))


def _unless_refused(compile_program):
    """For a target without a stack. It passes over every case of a program that needs one."""

    def compile_or_skip(program):
        function = None

        def call(case):
            nonlocal function
            try:
                function = function or compile_program(program)
                return function(case)
            except arrlang.CompileError as error:
                if not _needs_a_stack(program, error):
                    raise
                function = lambda _: None  # noqa: E731
                return None

        return call

    return compile_or_skip


@_unless_refused
def gpu(program):
    """On the simulated GPU, or with `pytest --card` on a real one."""
    device = None if simulator.ON_A_CARD else simulator.install()
    options = Options(program.schedule, device="cuda")
    function = make_function(Definition(checked(program.source), "f"), options)

    def call(case):
        if case.work > _SIMULATED_WORK and device:
            return None
        given = case.given
        arguments = given.arguments if min(given.sizes.values()) > 1 else given.dense
        try:
            with chosen_at_random(program.seed) if program.seed % 4 else nullcontext():
                return function(*arguments)
        finally:
            if device:
                device.check()

    return call


@_unless_refused
def dask(program):
    """With each array in up to three chunks of rows."""
    import dask.array

    function = Function(Definition(checked(program.source), "f"), Options(program.schedule))

    def chunked(leaf):
        if not leaf.ndim:
            return leaf
        return dask.array.from_array(leaf, (len(leaf) // 3 + 1, *leaf.shape[1:]), name=False)

    def call(case):
        if min(case.given.sizes.values()) < 2 or case.work > _SIMULATED_WORK:
            return None
        try:
            result = function(*each(chunked, tuple(case.given.values)))
        except arrlang.CompileError as error:
            if error.code == "CannotPartition":
                return None
            raise
        return dask.compute(*leaves(result), scheduler="synchronous")

    return call


def library(programs, native=True):
    """One library for them all, since its runtime takes longer to build than ten of them."""

    @cache
    def together():
        try:
            return _library({k: p for k, p in enumerate(programs) if _may_share(p)}, native)
        except Exception:  # each is then built alone, which blames the right one
            return None

    def compile_program(k, program):
        module = (_may_share(program) and together()) or _library({k: program}, native)
        return lambda case: module[f"f_{k}"](*case.given.dense)

    return [partial(compile_program, k, program) for k, program in enumerate(programs)]


def _may_share(program):
    try:
        if program.calls("fused"):
            return False
        return "mismatches" not in program.traits or bool(_core(program))
    except arrlang.CompileError:
        return False


def _library(programs, native):
    imports = {line for program in programs.values() for line in program.imports.splitlines(True)}
    source = (
        f"module All ({', '.join(f'f_{k}' for k in programs)}) where\n{''.join(sorted(imports))}"
    )
    source += "\n".join(program.numbered(k) for k, program in programs.items())
    with tempfile.TemporaryDirectory() as folder:
        order = Order("all", Path(folder, "liball.so"), "so", platform_for(None, native=native))
        build_library(checked(source), Options(), order)
        return arrlang.load(order.output)


# The first that gives a value is compared with the others. `every` keeps a program's cost low.
EXECUTORS = {
    executor.name: executor
    for executor in [
        Executor("interpreter", one_by_one(interpreter), every=12),
        Executor("scalar", one_by_one(scalar), every=24),
        Executor("unfused", one_by_one(unfused), every=31, threads=(1, 3)),
        Executor("fused", one_by_one(fused), every=1, threads=(1, 2, 3, 7)),
        Executor("miniature", one_by_one(miniature), every=17, threads=(1, 3)),
        Executor("gpu", one_by_one(gpu), every=47),
        Executor("dask", one_by_one(dask), every=59),
        Executor("library", library, every=67, threads=(1, 3)),
        Executor("sharing", one_by_one(sharing), every=19, threads=(1, 3)),
    ]
}
