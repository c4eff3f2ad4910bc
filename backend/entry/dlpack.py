"""DLPack's capsules, and what a capsule does not say of its array."""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ...lang.dtypes import DType
from ...lang.signature import FlatType
from .arrays import AnyArray, numpy_dtype

UNSIGNED, BFLOAT, BOOL = 1, 4, 6  # kinds of element
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
_LAZY_SIGNS = "conj", "neg"

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    """DLPack's `DLTensor`."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    def check_memory(self) -> None:
        """PyTorch lends a tensor that it knows to be all zeros without any memory."""
        if not self.data and all(self.shape[: self.ndim]):
            raise BufferError("its elements are not in memory")


def tensor_in(capsule: object) -> Tensor:
    name = _capsule_name(capsule)
    return Tensor.from_address(_open_capsule(capsule, name) + _TENSOR_OFFSETS[name])


def pending_signs(value: Any) -> list[str]:
    """PyTorch negates or conjugates a view by setting a bit, which its capsule leaves out."""
    return [sign for sign, test in _sign_tests(value.__class__) if test(value)]


@lru_cache(maxsize=64)
def _sign_tests(class_: type) -> list[tuple[str, Callable[[Any], bool]]]:
    tests = ((sign, getattr(class_, f"is_{sign}", None)) for sign in _LAZY_SIGNS)
    return [(sign, test) for sign, test in tests if callable(test)]


def resolved(value: Any) -> Any:
    """An array whose memory holds the values that `value` stands for."""
    for sign in pending_signs(value):
        value = getattr(value, f"resolve_{sign}")()
    return value


def from_dlpack(value: Any) -> AnyArray:
    """As NumPy's, which lacks `bfloat16` and so is told that such elements are integers."""
    lender = _Lender(value)
    array = np.from_dlpack(lender)
    return array.view(numpy_dtype(FlatType(DType.BFloat16, 0))) if lender.is_bfloat else array


class _Lender:
    def __init__(self, value: Any) -> None:
        self._value, self.is_bfloat = value, False

    def __dlpack__(self, **options: Any) -> Any:
        try:
            capsule = self._value.__dlpack__(**options)
        except TypeError as error:
            if type(error) is TypeError:  # an old library's, and NumPy asks again without options
                raise
            raise BufferError(error) from error  # as Arrow means by its own kind of `TypeError`
        tensor = tensor_in(capsule)
        tensor.check_memory()
        self.is_bfloat = (tensor.code, tensor.bits) == (BFLOAT, 16)
        if self.is_bfloat:
            tensor.code = UNSIGNED
        return capsule
