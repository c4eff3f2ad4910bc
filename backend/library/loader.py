"""A built library, opened in this process, with its functions behind the Python entry point.

It stays loaded for good: Numba's code, and its own workers, may hold its addresses.
"""

import ctypes
import struct
from functools import cache
from pathlib import Path

from ...core_ir.specialise.base.boundary import flat_types
from ...frontend.types import Tuple, uncurry
from ...lang.diagnostics import ArrError, Diagnostic
from ...lang.signature import Layout
from .. import abi, jit
from ..entry.executable import Executable
from ..entry.tables import Nesting
from . import manifest
from .targets import platform_for

_ELF_TABLE = struct.Struct("<40xQ10xHH")  # where the last table starts, its stride and its length

_versions: dict[Path, list[tuple[int, int]]] = {}


class OpenLibrary:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            self.manifest = _read_manifest(path)
            self._handle = ctypes.CDLL(_unused_spelling(self.path))
        except OSError as error:
            raise _error(f"cannot open {path}: {error.strerror or error}") from None

    def executable(self, name: str, nesting: Nesting) -> Executable:
        """One of the manifest's functions. It takes row-major arrays only."""
        position = [function.name for function in self.manifest.functions].index(name)
        argument_types, result_type = uncurry(self.manifest.functions[position].type)
        arguments = flat_types(Tuple(tuple(argument_types)))
        layouts = (Layout(),) * len(arguments)
        interface = abi.Interface(
            "bridge", arguments, layouts, flat_types(result_type), self.manifest.failures
        )
        entries = ctypes.cast(self._address("arr_entries"), ctypes.POINTER(ctypes.c_void_p))
        imports = {
            "library_entry": entries[position],
            "library_set_threads": self._address("set_threads"),
        }
        return Executable(_bridge(), interface, nesting, imports)

    def _address(self, service: str) -> int:
        return ctypes.addressof(
            ctypes.c_char.in_dll(self._handle, f"{self.manifest.prefix}_{service}")
        )


def _read_manifest(path: Path) -> manifest.Manifest:
    image = path.read_bytes()
    try:
        found = manifest.read(image)
    except ValueError:
        raise _error(f"{path} is not a library that `arr build` made, or is damaged") from None
    except manifest.NewerFormat:
        raise _error(f"{path} was built by a later release of Arr", "upgrade arrlang") from None
    if not platform_for(found.triple, native=False).is_host:
        raise _error(f"{path} was built for {found.triple}, which this machine is not")
    # The system's loader maps a short file without looking, and the process dies on touching it.
    start, stride, length = _ELF_TABLE.unpack_from(image)
    if image.startswith(b"\x7fELF") and start + stride * length > len(image):
        raise _error(f"{path} is damaged: its end is missing", "build it again")
    return found


def _unused_spelling(path: Path) -> str:
    """The system's loader knows a library by its path, and would give a rebuilt one's old code."""
    status, versions = path.stat(), _versions.setdefault(path, [])
    version = status.st_dev, status.st_ino
    if version not in versions:
        versions.append(version)
    return f"{path.parent}/{'./' * (1 + versions.index(version))}{path.name}"


@cache
def _bridge() -> bytes:
    text = Path(__file__).with_name("bridge.ll").read_text(encoding="utf-8")
    return jit.object_code(text, jit.host_target())


def _error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("LibraryError", message, None, hint))
