"""A whole library in LLVM: the runtime, the C entry point, and each function for each CPU.

    stats_dot ──> code.0 ──> code.0.baseline | code.0.avx2 | code.0.avx512
    entry.0 ────────┘        (the entries are for Python: see `manifest.py`)

Only names under the library's prefix are public, so any number of libraries can share a process,
or even one link. Each has a runtime and a pool of its own.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from ...frontend import hir
from ...frontend.printer import show_signature
from ...lang.diagnostics import Diagnostic
from ...lang.dtypes import INT, DType
from ...lang.signature import TEXT, Failure
from ...loop_ir.target import Target
from .. import abi, jit
from ..codegen.instructions import quoted
from ..runtime import NO_MEMORY, runtime_listing
from . import manifest
from .enumerations import enumerations
from .header import header, type_names
from .names import distinct
from .prototypes import Prototype, prototype
from .targets import Platform
from .wrappers import wrapper

_FOLDER = Path(__file__).parent
_SERVICES = ("free", "error", "set_threads", "arr_cpu", "arr_entries", "arr_manifest")
_DECLARED = re.compile(r"^declare [^@]*@(\w+)", re.MULTILINE)
_CODE = "ptr %context, ptr %arguments, ptr %results"
_DIGITS = {"Half": 4, "BFloat16": 3, "Float": 7, "Double": 15, TEXT: 255}
_ENTRY = "ptr %entry_point, ptr %arguments, ptr %results, ptr %failure"


@dataclass(frozen=True, slots=True)
class Compiled:
    """An exported definition, with its module and interface for each of a platform's levels."""

    name: str
    binding: hir.Binding
    variants: Sequence[tuple[jit.Job, abi.Interface]]


@dataclass(frozen=True, slots=True)
class Assembled:
    """`text` is all but the `units`, and `exports` has the public name of some of its symbols."""

    text: str
    target: Target
    units: Sequence[jit.Unit]
    exports: Mapping[str, str]
    header: str

    def whole(self) -> str:
        return jit.combine(self.text, self.target, self.units, self.exports)

    def parts(self) -> list[jit.Job]:
        """For objects that can be made side by side. Linking must hide all but the exports."""
        shared = {name: f"runtime.{name}" for name in _DECLARED.findall(abi.RUNTIME_DECLARATIONS)}
        first = jit.combine(self.text, self.target, (), {**shared, **self.exports})

        def renamed(unit: jit.Unit) -> jit.Job:
            names = {**shared, unit.symbol: unit.name}
            text = re.sub(r"(?<=@)\w+(?=\()", lambda x: names.get(x[0], x[0]), unit.job.text)
            return unit.job._replace(text=text)

        return [jit.Job(first, self.target, 1), *map(renamed, self.units)]


def assemble(
    module: str, prefix: str, functions: Sequence[Compiled], platform: Platform
) -> Assembled:
    dispatch = "x86_levels" if len(platform.levels) > 1 else "one_level"
    loading = "mach_o" if platform.system == "darwin" else "elf"
    entry_point = [_FOLDER / f"{part}.ll" for part in ("library", loading, "checks", dispatch)]
    runtime = runtime_listing(platform.plainest.triple, *entry_point).llvm()
    exports = {f"export.{service}": f"{prefix}_{service}" for service in _SERVICES}
    taken = [*exports.values(), *_DECLARED.findall(runtime)]
    tags = enumerations(prefix, (function.binding.type for function in functions), taken)
    prototypes = _prototypes(prefix, functions, taken, [name for t in tags for name in t.constants])
    exports |= {f"export.{k}": each.symbol for k, each in enumerate(prototypes)}

    glue = _Glue(platform)
    for k, function in enumerate(functions):
        glue.add_function(k, function, prototypes[k])
    glue.add_tables(module, prefix, functions)
    text = "\n".join([runtime, *glue.definitions])
    return Assembled(
        text, platform.plainest, glue.units, exports, header(module, prefix, prototypes, tags)
    )


def _prototypes(
    prefix: str, functions: Sequence[Compiled], taken: list[str], constants: list[str]
) -> list[Prototype]:
    """A symbol must not hide a C function that the library itself calls."""
    foreign = [
        s for f in functions for _, interface in f.variants for s in interface.foreign_symbols
    ]
    types = [*type_names(prefix), *constants]
    symbols = distinct([f"{prefix}_{f.name}" for f in functions], [*taken, *foreign, *types])
    named = zip(functions, symbols, strict=True)
    return [prototype(function.name, symbol, function.binding, types) for function, symbol in named]


class _Glue:
    """The definitions that tie one library's functions to the entry point."""

    def __init__(self, platform: Platform) -> None:
        self.definitions: list[str] = []
        self.units: list[jit.Unit] = []
        self._platform = platform
        self._texts: dict[str, str] = {}
        self._failures: dict[Failure, int] = {}

    def add_function(self, k: int, function: Compiled, prototype: Prototype) -> None:
        variants = []
        levels = zip(self._platform.levels, function.variants, strict=True)
        for level, (job, interface) in levels:
            name = f"code.{k}.{level}"
            self.units.append(jit.Unit(job, interface.symbol, name))
            self.definitions.append(f"declare i32 @{name}({_CODE})")
            numbers = [
                self._failures.setdefault(f, len(self._failures)) for f in interface.failures
            ]
            self._table(f"@failures.{k}.{level}", "i64", map(str, numbers))
            variants.append(f"{{ ptr @{name}, ptr @failures.{k}.{level}, i64 {len(numbers)} }}")
        self._table(f"@variants.{k}", "%Variant", variants)
        self._forward(f"@code.{k}({_CODE})", f"@dispatch(ptr @variants.{k}, {_CODE})")
        self._forward(f"@entry.{k}({_ENTRY})", f"@arr_call(ptr @code.{k}, {_ENTRY})")
        self.definitions.append(wrapper(prototype, f"@export.{k}", f"@code.{k}", self._text))

    def add_tables(self, module: str, prefix: str, functions: Sequence[Compiled]) -> None:
        self._table("@level_names", "ptr", map(self._text, self._platform.levels))
        self._table("@failure_formats", "ptr", (self._text(_format(f)) for f in self._failures))
        self._table("@failure_kinds", "i32", (str(_kinds(f)) for f in self._failures))
        self._bytes("@no_memory_format", NO_MEMORY.render().encode() + b"\0")
        self._table("@export.arr_entries", "ptr", (f"@entry.{k}" for k in range(len(functions))))
        triple, exports = self._platform.plainest.triple, tuple(map(_export, functions))
        described = manifest.Manifest(module, prefix, triple, exports, tuple(self._failures))
        self._bytes("@export.arr_manifest", manifest.write(described))

    def _forward(self, head: str, call: str) -> None:
        self.definitions.append(f"define i32 {head} {{\n  %s = call i32 {call}\n  ret i32 %s\n}}")

    def _table(self, name: str, type_: str, values: Iterable[str]) -> None:
        items = [f"{type_} {value}" for value in values]
        self.definitions.append(f"{name} = constant [{len(items)} x {type_}] [{', '.join(items)}]")

    def _text(self, text: str) -> str:
        if text not in self._texts:
            self._texts[text] = f"@text.{len(self._texts)}"
            self._bytes(self._texts[text], text.encode(errors="backslashreplace") + b"\0")
        return self._texts[text]

    def _bytes(self, name: str, data: bytes) -> None:
        self.definitions.append(f"{name} = constant [{len(data)} x i8] c{quoted(data)}")


def _export(function: Compiled) -> manifest.Export:
    binding = function.binding
    signature = show_signature(binding)
    return manifest.Export(
        function.name, binding.type, signature, binding.parameters, binding.comment
    )


def _format(failure: Failure) -> str:
    """The rendered diagnostic as a format for `printf`, which takes the failure's values."""
    before, after = Diagnostic(failure.code, "", failure.span, failure.hint, failure.notes).frame()
    parts = list(failure.text)
    parts[0] = before + parts[0]
    parts[-1] += after
    first, *rest = (part.replace("%", "%%").replace("\0", "\\0") for part in parts)
    kinds = chain(failure.kinds, repeat(INT.name))
    return first + "".join(_conversion(next(kinds)) + part for part in rest)


def _conversion(kind: str) -> str:
    return "%s" if kind in _DIGITS else "%llu" if kind == DType.Word64.name else "%lld"


def _kinds(failure: Failure) -> int:
    """As `@describe` reads them."""
    return sum(_DIGITS.get(kind, 0) << 8 * k for k, kind in enumerate(failure.kinds))
