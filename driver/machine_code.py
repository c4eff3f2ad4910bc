"""From a request to loaded code, by way of the disk cache.

An entry's name is a digest of all that its code depends on, so an entry is never stale. Past
CACHE_BYTES, the oldest entries go.
"""

import os
from contextlib import suppress
from functools import cache
from hashlib import sha256

from ..backend import jit
from ..backend.abi import Interface
from ..backend.entry.executable import Executable
from ..backend.entry.tables import Nesting
from ..frontend.cache import ROOT, cached, fingerprint
from ..lang.cache_folder import cache_folder
from .pipeline import Compilation, Request

CACHE_BYTES = 256 << 20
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
    return jit.assembly(compilation_of(request).llvm, jit.host_target())


def executable_of(request: Request, meaning: object, nesting: Nesting) -> Executable:
    """`repr(meaning)` identifies the request's program, binding and types in any process."""
    target = jit.host_target()
    choices = (request.layouts, request.options, sorted(request.numbers), target, jit.VERSION)
    key = sha256(ascii((meaning, choices, _compiler())).encode()).hexdigest()[:32]

    def generate() -> tuple[bytes, Interface]:
        compilation = compilation_of(request)
        code = jit.object_code(compilation.llvm, target)
        # Keys are uniform, so this looks over the folder once in about 64 new entries.
        if int(key, 16) % 64 == 0:
            evict(CACHE_BYTES)
        return code, compilation.interface

    return Executable(*cached(f"code-{key}", generate), nesting)


@cache
def _compiler() -> str:
    files = (file for folder in _COMPILER_FOLDERS for file in (ROOT / folder).rglob("*"))
    return fingerprint(file for file in files if file.suffix in _COMPILER_SUFFIXES)


def evict(limit: int) -> None:
    """Removes the oldest compiled code, until the rest takes at most `limit` bytes."""
    with suppress(OSError):  # another process may be doing the same
        entries = [(os.stat(path), path) for path in cache_folder().rglob("code-*")]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            limit -= status.st_size
            if limit < 0:
                path.unlink()
