"""LLVM text to machine code: optimised, as an object or as assembly, and loaded in this process.

Nothing here vectorises or reorders floating point. Loop IR has chosen the vectors already, and
LLVM only has to tidy up: inline the helpers, turn variables into registers, and simplify.
"""

import ctypes
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import count
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from ..lang.diagnostics import CompilerBug
from ..lang.locks import LLVM
from ..lang.threads import side_by_side
from ..loop_ir.target import Target
from .apart import in_another_process, off_the_main_thread
from .partition import parts_of

VERSION: str = llvmlite.__version__
TIDY = 0  # a speed level: vector code runs as fast as at O1, for a third of the time
_DEFINITION = re.compile(r"^(define .*?) \{ *$", re.MULTILINE | re.DOTALL)
# A frame of more than a page touches each page in turn, and so cannot step over a stack's guard.
_PROBES = '"probe-stack"="inline-asm"'
_LONG = 20_000  # lines, which take LLVM most of a second
_CORES = min(os.cpu_count() or 1, 8)
_LIBRARIES_PER_LINKER = 32
_library_numbers = count()


@cache
@off_the_main_thread
def host_target() -> Target:
    with LLVM:
        triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
        features = llvm.get_host_cpu_features()
    vector_bytes = 64 if features.get("avx512f") else 32 if features.get("avx2") else 16
    has_fma = features.get("fma", False) or triple.startswith(("aarch64", "arm64"))
    return Target(triple, cpu, features.flatten(), vector_bytes, has_fma)


class Job(NamedTuple):
    text: str
    target: Target
    speed_level: int


def object_code(text: str, target: Target, speed_level: int = 1) -> bytes:
    return object_codes([Job(text, target, speed_level)])[0]


def objects_in_parts(text: str, target: Target, speed_level: int) -> list[bytes]:
    """For a module without variables of its own, on several cores."""
    return object_codes([Job(part, target, speed_level) for part in parts_of(text, _CORES)])


def object_codes(jobs: Sequence[Job]) -> list[bytes]:
    if sum(job.text.count("\n") for job in jobs) > _LONG * min(len(jobs), 2):
        return in_another_process(_object_codes, jobs)
    return _object_codes(jobs)


@off_the_main_thread
def _object_codes(jobs: Sequence[Job]) -> list[bytes]:
    pending, made = iter(sorted(jobs, key=lambda job: -len(job.text))), dict[Job, bytes]()

    def work(core: int) -> None:
        for job in pending:
            with _optimised(*job, core) as module:
                made[job] = _emitted(module, _machine(job.target, core))

    with LLVM:
        side_by_side([partial(work, core) for core in range(min(len(jobs), _CORES))])
    return [made[job] for job in jobs]


@off_the_main_thread
def assembly(text: str, target: Target, speed_level: int = 1) -> str:
    with LLVM, _optimised(text, target, speed_level) as module:
        return str(_machine(target, 0).emit_assembly(module))


@off_the_main_thread
def optimised_text(text: str, target: Target) -> str:
    with LLVM, _optimised(text, target, speed_level=1) as module:
        return str(module)


@dataclass(frozen=True, slots=True)
class Unit:
    """A module for one kind of CPU, whose one public function, `symbol`, is to become `name`."""

    job: Job
    symbol: str
    name: str


@off_the_main_thread
def combine(text: str, target: Target, units: Iterable[Unit], exports: Mapping[str, str]) -> str:
    """One module of `text` and `units`, in which each unit's code is still for its own CPU.

    All that it defines is private, but for the keys of `exports`, which take the values as names.
    """
    with LLVM, llvm.create_context() as context, _parse(text, target, context) as module:
        for unit in units:
            own = unit.job.target
            cpu = f'"target-cpu"="{own.cpu}" "target-features"="{own.features}"'
            part = _parse(_with_attributes(unit.job.text, cpu), target, context)
            part.get_function(unit.symbol).name = unit.name
            module.link_in(part)
        symbols = [*module.functions, *module.global_variables]
        for symbol in symbols:
            if not (
                symbol.is_declaration or symbol.name in exports or symbol.name.startswith("llvm.")
            ):
                symbol.linkage = "internal"
                symbol.name += ".own" * (symbol.name in exports.values())
        for symbol in symbols:
            symbol.name = exports.get(symbol.name, symbol.name)
        return str(module)


class Library:
    """Object code, linked into this process for as long as this object lives.

    Its undefined symbols are found in `imports`, the exports of `uses`, or else the process.
    """

    @off_the_main_thread
    def __init__(
        self,
        code: bytes | Sequence[bytes],
        exports: Iterable[str],
        imports: Mapping[str, int],
        uses: "Library | None" = None,
    ) -> None:
        self._exports, self._uses = tuple(exports), uses
        builder = llvm.JITLibraryBuilder().add_current_process()
        for part in [code] if isinstance(code, bytes) else code:
            builder.add_object_img(part)
        for symbol in self._exports:
            builder.export_symbol(symbol)
        shared = {symbol: uses.address(symbol) for symbol in uses._exports} if uses else {}
        for symbol, address in {**shared, **imports}.items():
            builder.import_symbol(symbol, address)
        with LLVM:
            number = next(_library_numbers)
            linker = _linker(number // _LIBRARIES_PER_LINKER)
            try:
                self._tracker = builder.link(linker, f"library{number}")
            except RuntimeError as error:
                raise CompilerBug(f"the generated code does not link: {error}") from None
        # At exit the code stays, since the pool's workers and daemon threads may still be in it.
        weakref.finalize(self, _unload, self._tracker, [linker]).atexit = False

    def address(self, symbol: str) -> int:
        return int(self._tracker[symbol])


def _unload(tracker: llvm.ResourceTracker, linker: list[llvm.LLJIT]) -> None:
    with LLVM:
        tracker.close()
        linker.clear()  # with its last library it goes too, and that must be under the lock


@lru_cache(maxsize=1)
def _linker(generation: int) -> llvm.LLJIT:
    """A linker keeps 9 KB for each library that it has ever had, so none serves for long."""
    # JITLink keeps an object's sections together, as code of the small model needs.
    return llvm.create_lljit_compiler(_machine(host_target(), 0), use_jit_link=True)


@cache
def _machine(target: Target, core: int) -> llvm.TargetMachine:
    """One serves one thread at a time."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small"
    )


@contextmanager
def _optimised(
    text: str, target: Target, speed_level: int, core: int = 0
) -> Iterator[llvm.ModuleRef]:
    # A context keeps every type and constant that it has seen, so each module gets its own.
    with llvm.create_context() as context, _parse(text, target, context) as module:
        options = llvm.create_pipeline_tuning_options(speed_level)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_interleaving = options.loop_unrolling = False
        with options, llvm.create_pass_builder(_machine(target, core), options) as builder:
            passes = _tidying() if speed_level == TIDY else builder.getModulePassManager()
            _unlocked("RunNewModulePassManager")(passes, module, builder)
            # llvmlite's own `close` finds the wrong `_dispose`, and leaks the passes.
            llvm.NewPassManager._dispose(passes)
            passes.detach()
        yield module


def _unlocked(name: str) -> Callable[..., Any]:
    """llvmlite lets one thread at a time into LLVM, which itself asks only that they share no
    context and no machine.
    """
    function: Callable[..., Any] = getattr(llvm.ffi.lib, f"LLVMPY_{name}")._cfn
    return function


def _emitted(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> bytes:
    api = llvm.ffi.lib
    with llvm.ffi.OutputString() as complaint:
        if not (buffer := _unlocked("TargetMachineEmitToMemory")(machine, module, 1, complaint)):
            raise CompilerBug(f"LLVM makes no object: {complaint}")
    code = ctypes.string_at(api.LLVMPY_GetBufferStart(buffer), api.LLVMPY_GetBufferSize(buffer))
    api.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


def _tidying() -> llvm.ModulePassManager:
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    return passes


def _with_attributes(text: str, attributes: str) -> str:
    return _DEFINITION.sub(rf"\1 {attributes} {{", text)


def _parse(text: str, target: Target, context: llvm.ContextRef) -> llvm.ModuleRef:
    try:
        module = llvm.parse_assembly(_with_attributes(text, _PROBES), context)
        module.triple = target.triple
        module.data_layout = str(_machine(target, 0).target_data)
        with ExitStack() as on_error:  # a module must not outlive its context
            on_error.enter_context(module).verify()
            on_error.pop_all()
    except RuntimeError as error:
        raise CompilerBug(f"LLVM rejects the generated code: {error}") from None
    return module
