"""Compiles Futhark with its multicore back end, for this CPU, and calls it through C."""

import ctypes
import hashlib
import json
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

COMMAND = shutil.which("futhark")
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fPIC", "-pthread"]
Pointer = ctypes.c_void_p


def version() -> str:
    return subprocess.check_output([COMMAND, "--version"], text=True).split()[1].rstrip(".")


def build(path: Path, flags: Sequence[str]) -> Path:
    """The cached folder that holds `k.so` and its manifest, `k.json`."""
    source = path.read_text()
    key = repr([source, flags, version(), platform.node()])
    cache = platformdirs.user_cache_path("arrlang-benchmarks", ensure_exists=True)
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (work := Path(scratch, "work")).mkdir()
            (work / "k.fut").write_text(source)
            for command in (
                [COMMAND, "multicore", "-w", "--library", "k.fut"],
                ["cc", *flags, "-c", "k.c"],
                # Linked with -ffast-math, the library would flush subnormals in its whole process.
                ["cc", "-shared", "-pthread", "k.o", "-o", "k.so", "-lm"],
            ):
                subprocess.run(command, cwd=work, check=True)
            work.rename(folder)
    return folder


def dtype(name: str) -> np.dtype:
    return np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


class Library:
    def __init__(self, path: Path, fast_math: bool = False) -> None:
        folder = build(path, [*FLAGS, *["-ffast-math"] * fast_math])
        manifest = json.loads((folder / "k.json").read_text())
        self.entries, self.arrays = manifest["entry_points"], manifest["types"]
        self.code = ctypes.CDLL(str(folder / "k.so"))
        config = self.pointer("futhark_context_config_new")
        if hasattr(os, "sched_getaffinity"):
            self.code.futhark_context_config_set_num_threads(config, len(os.sched_getaffinity(0)))
        self.context = self.pointer("futhark_context_new", config)

    def pointer(self, name: str, *arguments: Any) -> Pointer:
        function = self.code[name]
        function.restype = Pointer
        return Pointer(function(*arguments))

    def finish(self, status: int = 0) -> None:
        if status or self.code.futhark_context_sync(self.context):
            message = self.pointer("futhark_context_get_error", self.context)
            raise RuntimeError(ctypes.string_at(message).decode())


class Scalar:
    def __init__(self, name: str, value: Any = 0) -> None:
        self.slot = np.ctypeslib.as_ctypes_type(dtype(name))(value)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.slot, dtype)

    def free(self) -> None:
        pass


class Array:
    """An array in Futhark's memory, which `np.asarray` copies out."""

    def __init__(self, library: Library, name: str, value: Any = None) -> None:
        self.slot, self.library, kind = Pointer(), library, library.arrays[name]
        self.ops, self.rank, self.dtype = kind["ops"], kind["rank"], dtype(kind["elemtype"])
        self.release = library.code[self.ops["free"]]
        if value is not None:
            value = np.ascontiguousarray(value, self.dtype)
            data, shape = Pointer(value.ctypes.data), map(ctypes.c_int64, value.shape)
            self.slot = library.pointer(self.ops["new"], library.context, data, *shape)
            library.finish()

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        library = self.library
        shape = library.pointer(self.ops["shape"], library.context, self.slot)
        out = np.empty(ctypes.cast(shape, ctypes.POINTER(ctypes.c_int64))[: self.rank], self.dtype)
        values = library.code[self.ops["values"]]
        library.finish(values(library.context, self.slot, Pointer(out.ctypes.data)))
        return np.asarray(out, dtype)

    def free(self) -> None:
        if self.slot:
            self.release(self.library.context, self.slot)
            self.slot.value = None

    __del__ = free


class Entry:
    """A call that copies neither its arguments nor its results, which last until the next call."""

    def __init__(self, library: Library, name: str, arguments: Sequence[Any]) -> None:
        def hold(port: dict[str, Any], *value: Any) -> Array | Scalar:
            kind = port["type"]
            return Array(library, kind, *value) if kind in library.arrays else Scalar(kind, *value)

        entry = library.entries[name]
        self.library, self.function = library, library.code[entry["cfun"]]
        self.inputs = [hold(*pair) for pair in zip(entry["inputs"], arguments, strict=True)]
        self.outputs = tuple(map(hold, entry["outputs"]))
        self.slots = [ctypes.byref(x.slot) for x in self.outputs] + [x.slot for x in self.inputs]

    def __call__(self) -> tuple[Array | Scalar, ...]:
        for output in self.outputs:
            output.free()
        self.library.finish(self.function(self.library.context, *self.slots))
        return self.outputs
