"""From a checked module to a library and its header on disk.

Both are finished in a folder of drafts before either takes its place. So a build that fails
leaves the old pair whole, and a process that has the old library loaded keeps running.
"""

import errno
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ..backend import jit
from ..backend.library.assembly import Assembled, Compiled, assemble
from ..backend.library.linker import find_linker, link
from ..backend.library.names import prefix_for
from ..backend.library.targets import Platform
from ..core_ir.specialise.base.boundary import flat_types, has_unit_array, is_first_order
from ..core_ir.specialise.entry import EndlessResult
from ..frontend import hir
from ..frontend.types import Array, uncurry
from ..lang.diagnostics import ArrError, Diagnostic
from ..lang.faults import entry_point
from ..lang.locks import IMPORTS
from .compilation import Compilation, without_code
from .request import Options, Request


@dataclass(frozen=True, slots=True)
class Order:
    """What to build. `emit` is "so", "obj", "llvm" or "asm"; `extras` are for the linker."""

    name: str
    output: Path
    emit: str
    platform: Platform
    extras: Sequence[str] = ()

    @property
    def header(self) -> Path:
        return self.output.with_name(f"{self.name}.h")


def left_out(program: hir.Program, options: Options) -> dict[str, str]:
    """The exports that C cannot call, each with the reason."""
    reasons = {}
    for name, binding in program.exports.items():
        if binding.variables:
            reasons[name] = "it is polymorphic"
        elif not is_first_order(binding.type):
            reasons[name] = "it takes or gives a function"
        elif not flat_types(uncurry(binding.type)[1]):
            reasons[name] = "it gives only `()`"
        elif any(map(has_unit_array, chain(uncurry(binding.type)[0], uncurry(binding.type)[1:]))):
            reasons[name] = "it takes or gives an array of `()`"
        elif _is_endless(Request(program, binding, (), (), options)):
            reasons[name] = "it gives an endless list"
    return reasons


def _is_endless(request: Request) -> bool:
    if not isinstance(uncurry(request.binding.type)[1], Array):
        return False
    try:
        _ = without_code(request).core
    except EndlessResult:
        return True
    return False


@entry_point
def build_library(program: hir.Program, options: Options, order: Order) -> dict[str, str]:
    """Gives what `left_out` does."""
    # Looked for first, so that nobody waits for a compilation that cannot be linked.
    linker = find_linker(order.platform) if order.emit == "so" else []
    unfit = left_out(program, options)
    functions = _compile(_requests(program, options, unfit), order.platform)
    library = assemble(program.name, prefix_for(order.name), functions, order.platform)
    try:
        _write(library, order, linker)
    except OSError as error:
        message = f"cannot write {order.output} and {order.header}: {error.strerror}"
        raise ArrError(Diagnostic("FileError", message)) from None
    return unfit


@entry_point
def build_ptx(program: hir.Program, options: Options, output: Path) -> dict[str, str]:
    """Gives what `left_out` does."""
    with IMPORTS:
        from .gpu.code import annotated_ptx

    unfit = left_out(program, options)
    text = annotated_ptx(_requests(program, options, unfit))
    try:
        output.write_text(text, encoding="ascii")
    except OSError as error:
        raise ArrError(
            Diagnostic("FileError", f"cannot write {output}: {error.strerror}")
        ) from None
    return unfit


def _compile(requests: dict[str, Request], platform: Platform) -> list[Compiled]:
    functions = []
    for name, request in requests.items():
        levels = (Compilation(request, target) for target in platform.levels.values())
        variants = [(jit.Job(c.llvm, c.target, c.module.speed_level), c.interface) for c in levels]
        functions.append(Compiled(name, request.binding, variants))
    return functions


def _requests(program: hir.Program, options: Options, unfit: dict[str, str]) -> dict[str, Request]:
    functions = {
        name: Request(program, binding, (), (), options)
        for name, binding in program.exports.items()
        if name not in unfit
    }
    if not functions:
        reasons = "".join(f"\n  `{name}`: {reason}" for name, reason in unfit.items())
        message = f"the module {program.name} exports nothing that C can call{reasons}"
        hint = "give a definition concrete types, as in `f :: Vector n Double -> Double`"
        raise ArrError(Diagnostic("NothingToExport", message, None, hint))
    return functions


def _write(library: Assembled, order: Order, linker: Sequence[str]) -> None:
    # The one thing that could let the first file replace its old self, and not the second.
    if order.header.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    with TemporaryDirectory(prefix=".arr-build-", dir=order.output.parent) as folder:
        drafts = Path(folder).absolute()
        output, header = drafts / order.output.name, drafts / order.header.name
        header.write_text(library.header, encoding="utf-8")
        if linker:
            codes = jit.object_codes(library.parts())
            objects = {drafts / f".{k}.o": code for k, code in enumerate(codes)}
            for path, code in objects.items():
                path.write_bytes(code)
            link(
                linker,
                order.platform,
                [*objects],
                output,
                [*library.exports.values()],
                order.extras,
            )
        else:
            output.write_bytes(_emitted(library, order))
        output.replace(order.output)
        header.replace(order.header)


def _emitted(library: Assembled, order: Order) -> bytes:
    target = order.platform.plainest
    match order.emit:
        case "llvm":
            return jit.optimised_text(library.whole(), target).encode()
        case "asm":
            return jit.assembly(library.whole(), target).encode()
    return jit.object_code(library.whole(), target)
