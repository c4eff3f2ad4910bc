"""Arrays on a device, and DLPack in both directions."""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...lang.diagnostics import RunError
from ...lang.dtypes import DType
from ...lang.signature import FlatType, Layout
from ..entry.arrays import CUDA, AnyArray, axes_of, layout_of, numpy_dtype
from ..entry.dlpack import BFLOAT, BOOL, resolved, tensor_in
from ..runtime import NO_MEMORY
from .driver import LEGACY_STREAM, Gpu, gpu_at

_KINDS = {0: "int", 1: "uint", 2: "float", BFLOAT: "bfloat", 5: "complex"}
_ELEMENTS = {"complex64", "complex128", *(dtype.numpy_name for dtype in DType)}


class Memory:
    """A block of the arena, or one of `shareable_bytes`. It is freed with this object."""

    def __init__(self, gpu: Gpu, address: int, shareable_bytes: int | None = None) -> None:
        self.gpu, self.address, self.shareable_bytes = gpu, address, shareable_bytes

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_exiting():
            return
        if self.shareable_bytes is None:
            self.gpu.free(self.address)
        else:
            self.gpu.free_shareable(self.address, self.shareable_bytes)


@dataclass(eq=False, slots=True)
class DeviceArray:
    """An array on a GPU, which any library can take with its `from_dlpack`. Strides count bytes."""

    ordinal: int
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    owner: object

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def layout(self) -> Layout:
        return _layout(self.dtype, self.shape, self.strides)

    @property
    def extent(self) -> AnyArray:
        """For NumPy's questions about addresses. Its elements must never be read."""
        address = self.address or self.dtype.itemsize  # an empty array may have none
        return _unreadable(
            address, np.dtype(f"V{self.dtype.itemsize}"), self.shape, self.strides, self
        )

    def transposed(self, order: Sequence[int]) -> DeviceArray:
        shape, strides = (tuple(sizes[k] for k in order) for sizes in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def __repr__(self) -> str:
        return f"<array of {self.dtype} and shape {self.shape} on GPU {self.ordinal}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self.ordinal

    def __dlpack__(
        self, *, stream: int | None = None, copy: bool | None = None, **more: Any
    ) -> Any:
        """The call that made the array has waited for it, so no stream needs to."""
        if copy or more.get("dl_device") not in (None, self.__dlpack_device__()):
            raise BufferError("Arr lends this array where it is, and does not copy it")
        # NumPy makes the capsule, for a deleter that is safe on any thread and at exit.
        is_bfloat = self.dtype.kind == "V"
        dtype = np.dtype("uint16") if is_bfloat else self.dtype
        capsule = _unreadable(self.address, dtype, self.shape, self.strides, self).__dlpack__()
        tensor = tensor_in(capsule)
        tensor.device_type, tensor.device_id = CUDA, self.ordinal
        if is_bfloat:
            tensor.code = BFLOAT
        return capsule


def _unreadable(
    address: int, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int], owner: object
) -> AnyArray:
    """NumPy's description of memory that is not the host's. Its elements must never be read."""
    fields = {"data": (address, False), "typestr": dtype.str, "shape": shape, "strides": strides}
    return np.asarray(SimpleNamespace(__array_interface__={**fields, "version": 3}, owner=owner))


@lru_cache(maxsize=256)
def _layout(dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...]) -> Layout:
    array = _unreadable(dtype.itemsize, dtype, shape, strides, None)
    return replace(layout_of(array), axes=axes_of(array))


@lru_cache(maxsize=256)
def _dense_strides(shape: tuple[int, ...], item_bytes: int) -> tuple[int, ...]:
    return tuple([item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


@cache
def _dtype(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    name = "bool" if (code, bits) == (BOOL, 8) else f"{_KINDS.get(code)}{bits}"
    if name not in _ELEMENTS or lanes != 1:
        raise BufferError("Arr lacks its element type")
    return numpy_dtype(FlatType(DType.BFloat16, 0)) if code == BFLOAT else np.dtype(name)


def borrow(value: Any) -> DeviceArray:
    """Another library's array. It makes our stream wait for the work that it has queued."""
    capsule = resolved(value).__dlpack__(stream=LEGACY_STREAM)
    tensor = tensor_in(capsule)
    tensor.check_memory()
    dtype, rank = _dtype(tensor.code, tensor.bits, tensor.lanes), tensor.ndim
    shape, size = tuple(tensor.shape[:rank]), dtype.itemsize
    if steps := tensor.strides:
        # CuPy divides a negative stride as an unsigned number, and only C's product undoes that.
        strides = tuple([ctypes.c_int64(step * size).value for step in steps[:rank]])
    else:
        strides = _dense_strides(shape, size)
    address = tensor.data + tensor.byte_offset
    if address % dtype.alignment:
        raise BufferError("its elements are not aligned")
    return DeviceArray(tensor.device_id, address, dtype, shape, strides, capsule)


def empty(
    gpu: Gpu, dtype: np.dtype[Any], shape: tuple[int, ...], is_shareable: bool = False
) -> DeviceArray | None:
    """A row-major array, if there is memory for it. It is called inside `with gpu`."""
    allocate = gpu.allocate_shareable if is_shareable else gpu.allocate
    size = math.prod(shape) * dtype.itemsize
    address = min(shape, default=0) >= 0 and allocate(size)
    if not address:
        return None
    strides = _dense_strides(shape, dtype.itemsize)
    memory = Memory(gpu, address, size if is_shareable else None)
    return DeviceArray(gpu.ordinal, address, dtype, shape, strides, memory)


def upload(gpu: Gpu, array: AnyArray) -> DeviceArray:
    """A contiguous array keeps the order of its axes."""
    order = axes_of(array) or range(array.ndim)
    dense = np.ascontiguousarray(array.transpose(order))
    with gpu:
        copy = empty(gpu, dense.dtype, dense.shape)
        if copy is None:
            raise RunError(NO_MEMORY)
        gpu.upload(copy.address, dense.ctypes.data, dense.nbytes)
    return copy.transposed(np.argsort(order).tolist())


def download(array: DeviceArray) -> AnyArray:
    if not array.nbytes:
        return np.empty(array.shape, array.dtype)
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    below, above = sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0)
    memory = np.empty(above - below + array.dtype.itemsize, np.uint8)
    gpu = gpu_at(array.ordinal)
    with gpu:
        gpu.download(memory.ctypes.data, array.address + below, memory.size)
    return np.ndarray(array.shape, array.dtype, memory, -below, array.strides)
