"""From a request to loaded code, by way of the disk cache.

An entry's name is a digest of all that its code depends on: the sources, the types, the layouts,
the options, the CPU and the compiler itself.
"""

from functools import cache
from hashlib import sha256

from ..backend import jit
from ..backend.abi import Interface
from ..backend.entry.executable import Executable
from ..backend.entry.tables import Nesting
from ..lang.cache import ROOT, cached, fingerprint
from ..lang.stack import deep
from .compilation import Compilation
from .request import Request

_COMPILER_FOLDERS = [
    "lang",
    "frontend",
    "core_ir",
    "tensor_ir",
    "loop_ir",
    "backend",
    "stdlib",
    "driver",
]
_COMPILER_SUFFIXES = (".py", ".arr", ".lark", ".ll")


def compilation_of(request: Request) -> Compilation:
    return Compilation(request, jit.host_target())


def assembly_of(request: Request) -> str:
    module = compilation_of(request).module
    return jit.assembly(module.text, module.target, module.speed_level)


def cache_key(request: Request, meaning: object) -> str:
    """`repr(meaning)` identifies the request's program, binding and types in any process."""
    machine = jit.host_target(), jit.VERSION, compiler_fingerprint()
    choices = request.layouts, request.options, sorted(request.numbers)
    return sha256(ascii((meaning, choices, machine)).encode()).hexdigest()[:32]


def executable_of(request: Request, meaning: object, nesting: Nesting) -> Executable:
    def generate() -> tuple[bytes, Interface]:
        compilation = compilation_of(request)
        # In one turn, so that a fork finds no stage half made.
        module, interface = deep(lambda: (compilation.module, compilation.interface))
        return jit.object_code(module.text, module.target, module.speed_level), interface

    return Executable(*cached(f"code-{cache_key(request, meaning)}", generate), nesting)


@cache
def compiler_fingerprint() -> str:
    files = (file for folder in _COMPILER_FOLDERS for file in (ROOT / folder).rglob("*"))
    return fingerprint(file for file in files if file.suffix in _COMPILER_SUFFIXES)
