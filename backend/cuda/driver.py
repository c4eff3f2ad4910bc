"""Every call of NVIDIA's driver, through its `cuda-bindings`.

Arr works in a device's primary context and on its legacy default stream, as PyTorch and CuPy do
unless told otherwise. So all its work is in one order, and memory that it frees can be used again
at once. The `DeviceMemory` arena is a pool of the driver's, which stays warm between calls.

A pool's memory has no handle for `cuIpcGetMemHandle`, and `cuCtxEnablePeerAccess` does not open it
to another card. So a result that goes to another library is shareable: it comes from `cuMemAlloc`.
That takes longer than most kernels, so a block that is freed waits for the next such result.
"""

import ctypes
import time
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from ...lang.diagnostics import Diagnostic, RunError
from ...lang.locks import IMPORTS

LEGACY_STREAM = 1  # its handle, and also its name in DLPack
STATUS_WORDS = 7  # see status.ll

_LEAST_CAPABILITY = 7, 5
_WARM_SHARE = 8  # of the device's memory, which the arena may keep idle, and so may the results
_MOST_SPARES = 256
_SPINNING_SECONDS = 2e-3
_STOP = ctypes.c_uint64(0)
_FAULTS = "ASSERT", "ILLEGAL_ADDRESS", "LAUNCH_FAILED", "LAUNCH_TIMEOUT", "MISALIGNED_ADDRESS"
_STICKY = "a kernel has faulted, perhaps another library's; only a new process can use the GPU"
_HINTS = {f"CUDA_ERROR_{fault}": _STICKY for fault in _FAULTS} | {
    "CUDA_ERROR_NOT_INITIALIZED": "CUDA does not survive `fork`; start processes with `spawn`"
}


def _no_device(message: str, hint: str) -> RunError:
    return RunError(Diagnostic("NoDevice", message, None, f"{hint}, or use the device `cpu`"))


def _refusal(name: str, status: Any) -> RunError:
    message = f"NVIDIA's driver reports {status.name} from {name}"
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":  # for code, or for the threads' stacks
        return RunError(Diagnostic("OutOfMemory", message))
    return RunError(Diagnostic("DeviceError", message, None, _HINTS.get(status.name)))


@cache
def _bindings() -> Any:
    try:
        with IMPORTS:
            cuda = import_module("cuda.bindings.driver")
    except ImportError:
        message = "the device `cuda` needs NVIDIA's package cuda-bindings, which is not installed"
        raise _no_device(message, "install Arr with its `cuda` extra") from None
    try:
        with IMPORTS:  # older bindings fail a second thread's call while the first loads the driver
            (status,) = cuda.cuInit(0)
    except RuntimeError:
        message = "the device `cuda` needs NVIDIA's driver, and this machine has none"
        raise _no_device(message, "install the driver (no toolkit is needed)") from None
    if status:
        message = f"NVIDIA's driver cannot start: {status.name}"
        raise _no_device(message, "see whether `nvidia-smi` lists a GPU")
    return cuda


def _size_class(size: int) -> int:
    """At most a sixteenth more, so that results whose sizes differ a little can share blocks."""
    step = 1 << max(size.bit_length() - 5, 9)
    return -(-size // step) * step


@dataclass(frozen=True)
class Channel:
    """What one call needs for itself: its kernels' status, and an event to wait on."""

    status: int
    event: Any


class Gpu:
    """Its methods, but for those that finalisers call, run inside `with gpu`."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal, self._cuda = ordinal, _bindings()
        device, kinds = self._call("cuDeviceGet", ordinal), self._cuda.CUdevice_attribute
        major, minor, has_pools = (
            self._call(
                "cuDeviceGetAttribute", getattr(kinds, f"CU_DEVICE_ATTRIBUTE_{name}"), device
            )
            for name in (
                "COMPUTE_CAPABILITY_MAJOR",
                "COMPUTE_CAPABILITY_MINOR",
                "MEMORY_POOLS_SUPPORTED",
            )
        )
        if (major, minor) < _LEAST_CAPABILITY or not has_pools:
            message = f"GPU {ordinal} has compute capability {major}.{minor}"
            raise _no_device(
                message + ", and no memory pools" * (not has_pools),
                "use one of capability 7.5 or later, with memory pools",
            )
        self.total_bytes: int = self._call("cuDeviceTotalMem", device)
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self._idle: list[Channel] = []
        self._spares: dict[int, int] = {}  # the size of each idle shareable block, oldest first
        self._stream = self._cuda.CUstream(LEGACY_STREAM)
        with self:
            self._pool = self._make_pool()
            unordered = self._cuda.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._side_stream = self._call("cuStreamCreate", unordered.value)

    def _call(self, name: str, *arguments: object) -> Any:
        """Gives the last of its results."""
        results = getattr(self._cuda, name)(*arguments)
        if results[0]:
            raise _refusal(name, results[0])
        return results[-1]

    def __enter__(self) -> None:
        self._call("cuCtxPushCurrent", self._context)

    def __exit__(self, *_: object) -> None:
        self._cuda.cuCtxPopCurrent()

    # Memory

    def _make_pool(self) -> Any:
        cuda, properties = self._cuda, self._cuda.CUmemPoolProps()
        properties.allocType = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.ordinal
        pool = self._call("cuMemPoolCreate", properties)
        threshold = cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        warm = cuda.cuuint64_t(self.total_bytes // _WARM_SHARE)
        self._call("cuMemPoolSetAttribute", pool, threshold, warm)
        return pool

    def allocate(self, size: int) -> int:
        """An address in the arena, or 0 if there is no such memory."""
        return self._allocate("cuMemAllocFromPoolAsync", size, self._pool, self._stream)

    def allocate_shareable(self, size: int) -> int:
        """As `allocate`, but outside the arena."""
        size = _size_class(size)
        for address, own in reversed(self._spares.copy().items()):
            if own == size and self._spares.pop(address, None) is not None:
                return address
        return self._allocate("cuMemAlloc", size)

    def trim(self) -> None:
        """Gives all idle memory back to the driver."""
        self.finish()  # until then, what has been freed still counts as in use
        self._call("cuMemPoolTrimTo", self._pool, 0)
        self._drop_spares(0, 0)

    def _drop_spares(self, most: int, most_bytes: int) -> None:
        """The oldest go first. A finaliser may interrupt, so `pop` decides who has a block."""
        spares = self._spares.copy()
        count, total = len(spares), sum(spares.values())
        for address, size in spares.items():
            if count <= most and total <= most_bytes:
                return
            count, total = count - 1, total - size
            if self._spares.pop(address, None) is not None:
                self._cuda.cuMemFree(address)

    def _allocate(self, name: str, size: int, *more: object) -> int:
        if address := self._request(name, size, *more):
            return address
        self.trim()
        return self._request(name, size, *more)

    def _request(self, name: str, size: int, *more: object) -> int:
        if not 0 <= size <= self.total_bytes:
            return 0
        status, address = getattr(self._cuda, name)(max(size, 1), *more)
        if status and status != self._cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise _refusal(name, status)
        return 0 if status else int(address)

    def free(self, address: int) -> None:
        """It cannot fail: a context that is broken, or a forked child's, has no memory to free."""
        if not self._cuda.cuCtxPushCurrent(self._context)[0]:
            self._cuda.cuMemFreeAsync(address, self._stream)
            self._cuda.cuCtxPopCurrent()

    def free_shareable(self, address: int, size: int) -> None:
        """Another library may have queued work on it on any stream, and never tells us which."""
        if not self._cuda.cuCtxPushCurrent(self._context)[0]:
            self._cuda.cuCtxSynchronize()
            self._spares[address] = _size_class(size)
            self._drop_spares(_MOST_SPARES, self.total_bytes // _WARM_SHARE)
            self._cuda.cuCtxPopCurrent()

    def upload(self, to: int, source: int, size: int) -> None:
        """The host's memory may be used again when this returns."""
        if size:
            self._call("cuMemcpyHtoD", to, source, size)

    def put(self, to: int, source: int, size: int) -> None:
        """As `upload`, for one element. It takes its turn after the kernels, and does not wait."""
        name, unit = ("D32", ctypes.c_uint32) if size % 4 == 0 else ("D8", ctypes.c_uint8)
        step = ctypes.sizeof(unit)
        for at in range(0, size, step):
            value = unit.from_address(source + at).value
            self._call(f"cuMemset{name}Async", to + at, value, 1, self._stream)

    def download(self, to: int, source: int, size: int) -> None:
        if size:
            self._call("cuMemcpyDtoH", to, source, size)

    def copy(self, to: int, source: int, size: int) -> None:
        if size:
            self._call("cuMemcpyDtoDAsync", to, source, size, self._stream)

    # Code

    def load(self, ptx: str, name: str) -> tuple[Any, Any]:
        """A module, and its kernel."""
        module = self._call("cuModuleLoadData", ptx.encode() + b"\0")
        return module, self._call("cuModuleGetFunction", module, name.encode())

    def unload(self, module: Any) -> None:
        """It cannot fail, for the same reason as `free`."""
        if not self._cuda.cuCtxPushCurrent(self._context)[0]:
            self._cuda.cuModuleUnload(module)
            self._cuda.cuCtxPopCurrent()

    def launch(self, kernel: Any, parameters: int, *sizes: int) -> None:
        """`sizes` are the blocks and the threads along each axis, and the shared bytes."""
        self._call("cuLaunchKernel", kernel, *sizes, self._stream, parameters, 0)

    # Waiting

    def finish(self) -> None:
        """For work that is sure to be short."""
        self._call("cuStreamSynchronize", self._stream)

    def open_channel(self) -> Channel:
        try:
            return self._idle.pop()
        except IndexError:
            # Not from the pool, whose memory another stream may not touch without waiting.
            status = int(self._call("cuMemAlloc", 8 * STATUS_WORDS))
            untimed = self._cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING
            channel = Channel(status, self._call("cuEventCreate", untimed.value))
            self.clear(channel)
            return channel

    def close_channel(self, channel: Channel) -> None:
        self._idle.append(channel)

    def clear(self, channel: Channel) -> None:
        self._call("cuMemsetD8Async", channel.status, 0xFF, 8 * STATUS_WORDS, self._stream)

    def wait(self, channel: Channel, stops_kernels: bool = False) -> None:
        """Until the work so far is done. The driver's own wait would keep Ctrl-C waiting too."""
        self._call("cuEventRecord", channel.event, self._stream)
        start = time.monotonic()
        while status := self._cuda.cuEventQuery(channel.event)[0]:
            if status != self._cuda.CUresult.CUDA_ERROR_NOT_READY:
                raise _refusal("cuEventQuery", status)
            if stops_kernels:  # again and again, since a `clear` may be waiting its turn
                stop = ctypes.addressof(_STOP)
                self._call("cuMemcpyHtoDAsync", channel.status, stop, 8, self._side_stream)
                self._call("cuStreamSynchronize", self._side_stream)
            if (waited := time.monotonic() - start) > _SPINNING_SECONDS:
                time.sleep(min(waited, 1) / 100)


@cache
def gpu_at(ordinal: int) -> Gpu:
    return Gpu(ordinal)
