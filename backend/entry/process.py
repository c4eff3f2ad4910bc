"""The one copy of the runtime and the entry that this process has, loaded when first needed."""

import ctypes
import os
import threading
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from ...lang.cache import cached
from .. import jit
from ..runtime import runtime_listing
from .interpreter import measured_constants

_FILES = [
    Path(__file__).parent / f"{n}.ll"
    for n in ("python", "call", "arguments", "results", "warm_results")
]
# Places in NumPy's table of C functions, which never change.
_NUMPY_API = {
    "PyArray_Type": 2,
    "PyArray_Scalar": 60,
    "PyArray_NewFromDescr": 94,
    "PyDataMem_SetHandler": 304,
    "PyDataMem_GetHandler": 305,
    "PyDataMem_DefaultHandler": 306,
}

LISTING = runtime_listing(jit.host_target().triple, *_FILES)
LISTING.constants |= measured_constants()


def _object_code() -> bytes:
    # Code for the architecture's plainest CPU, so that machines can share a cache folder.
    target = replace(jit.host_target(), cpu="generic", features="")
    key = sha256(f"{jit.VERSION} {target} {LISTING.fingerprint}".encode()).hexdigest()[:32]
    return cached(f"runtime-{key}", lambda: jit.object_code(LISTING.llvm(), target, speed_level=2))


def _numpy_api() -> dict[str, int]:
    table_type = ctypes.POINTER(ctypes.c_void_p)
    open_capsule = ctypes.PYFUNCTYPE(table_type, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    table = open_capsule(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    return {name: table[position] for name, position in _NUMPY_API.items()}


LIBRARY = jit.Library(_object_code(), LISTING.exports, _numpy_api())


def threads() -> int:
    return int(ctypes.PYFUNCTYPE(ctypes.c_int64)(LIBRARY.address("arr_recount_threads"))())


def set_threads(count: int) -> None:
    """Limit each call to `count` threads. 0 restores the default."""
    ctypes.PYFUNCTYPE(None, ctypes.c_int64)(LIBRARY.address("arr_set_threads"))(
        min(count, LISTING.constants["MAX_THREADS"])
    )


def peak_bytes() -> int:
    """The most arena memory, on all its threads, that the call which ended last had at once."""
    return ctypes.c_int64.from_address(LIBRARY.address("arr_last_peak")).value


def _note_main_thread() -> None:
    main_thread = ctypes.c_uint64.from_address(LIBRARY.address("arr_main_thread"))
    main_thread.value = threading.main_thread().ident or 0


def _after_fork() -> None:
    ctypes.PYFUNCTYPE(None)(LIBRARY.address("arr_after_fork"))()
    _note_main_thread()


ctypes.PYFUNCTYPE(None)(LIBRARY.address("arr_prepare_results"))()
_note_main_thread()
os.register_at_fork(after_in_child=_after_fork)
