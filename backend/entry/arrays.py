"""NumPy's dtypes and strides, as the compiler's flattened parameters and layouts."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import takewhile
from typing import Any, TypeAlias

import numpy as np

from ...lang.dtypes import DType
from ...lang.signature import FlatType, Layout, Order

AnyArray: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

CUDA, _CUDA_MANAGED = 2, 13  # DLPack's kinds of device

_ELEMENTS = {dtype.numpy_name: FlatType(dtype, 0) for dtype in DType} | {
    "complex64": FlatType(DType.Float, 0, is_complex=True),
    "complex128": FlatType(DType.Double, 0, is_complex=True),
}


@cache
def numpy_dtype(flat_type: FlatType) -> np.dtype[Any]:
    if flat_type.dtype is DType.BFloat16:
        import_module("ml_dtypes")  # which teaches NumPy the name
    return np.dtype(
        f"complex{2 * flat_type.dtype.bits}" if flat_type.is_complex else flat_type.dtype.numpy_name
    )


@cache
def element_type(dtype: np.dtype[Any]) -> FlatType | None:
    """The flattened parameter of one element of this dtype, if Arr has such elements."""
    return _ELEMENTS.get(dtype.name)


MANY_ELEMENTS, WIDEST_ROW = 1024, 16
_TINY = 8


def is_on_device(value: Any) -> bool:
    locate = getattr(type(value), "__dlpack_device__", None)
    return locate is not None and locate(value)[0] in (CUDA, _CUDA_MANAGED)


def is_readable(array: AnyArray) -> bool:
    """Whether compiled code can use the array where it is."""
    return bool(array.flags.aligned and array.dtype.isnative)


def axes_of(array: AnyArray) -> tuple[int, ...] | None:
    """The order of the axes in memory, if the array is contiguous but not row-major."""
    if array.flags.c_contiguous:
        return None
    if array.flags.f_contiguous:  # whatever the strides of its axes of size 1
        return tuple(reversed(range(array.ndim)))
    axes = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    return tuple(axes) if array.transpose(axes).flags.c_contiguous else None


def short_axes(array: AnyArray, widest_of_few: int = 0) -> tuple[int, ...]:
    """The sizes of its last axis or two, if they are short, as those of points or small matrices.

    An array of few elements has its own limit. The twin of `short_axes` in `arguments.ll`.
    """
    widest = WIDEST_ROW if array.size >= MANY_ELEMENTS else widest_of_few
    return tuple(takewhile(lambda size: 0 < size <= widest, array.shape[:-3:-1]))[::-1]


def widest_beside(arrays: Sequence[AnyArray]) -> int:
    """The limit of a short axis in a call's arrays of few elements, or 0 if it has no others."""
    sizes = [size for array in arrays for size in short_axes(array)]
    return max([*sizes, _TINY]) if any(array.size >= MANY_ELEMENTS for array in arrays) else 0


def known_sizes(arrays: Sequence[AnyArray]) -> list[tuple[int, ...]]:
    """They pay for many short rows, and for a tiny array that comes with a long one."""
    widest = widest_beside(arrays)
    return [short_axes(array, widest) for array in arrays]


def layout_of(array: AnyArray) -> Layout:
    """The twin of `layout_class` in `arguments.ll`."""
    if array.flags.c_contiguous:
        return Layout(Order.RowMajor)
    if array.flags.f_contiguous:
        return Layout(Order.ColumnMajor)
    unit_axes = [
        axis
        for axis, (size, stride) in enumerate(zip(array.shape, array.strides, strict=True))
        if size > 1 and stride == array.itemsize
    ]
    return Layout(Order.Strided, max(unit_axes, default=None))
