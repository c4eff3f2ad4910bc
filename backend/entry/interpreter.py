"""Whether this Python's objects lie in memory as the native entry reads them.

An object's head is measured, since a free-threaded build has a longer one. Each field after it
that `python.ll` declares is then read from a sample, so that any other layout is refused.
"""

import sys
from collections.abc import Iterator
from ctypes import c_char, c_double, c_int32, c_uint64
from typing import Any

import numpy as np

from ...lang.host import unsupported
from .vectorcall import entry_address, with_entry

_WORD = 8


def measured_constants() -> dict[str, int]:
    """The constants of the `.ll` files that depend on the build."""
    head = object.__basicsize__
    for what, sample, offset, type_, expected in _samples():
        if type_.from_address(id(sample) + head + offset).value != expected:
            raise unsupported(f"with NumPy {np.__version__}, {what} is not where Arr reads it")
    return {"WORDS_BEFORE_TYPE": head // _WORD - 1, "IS_FREE_THREADED": int("t" in sys.abiflags)}


def _samples() -> Iterator[tuple[str, object, int, Any, object]]:
    """Each has a name, an object, a place after its head, and the C type and the value there."""
    array = np.zeros((3, 5), np.int16)
    yield "an object's type", array, -_WORD, c_uint64, id(np.ndarray)
    yield "a class's vectorcall offset", *_vectorcall_sample()
    for number in 1.5, 1.5 + 2j, np.float64(1.5), np.complex128(1.5 + 2j):
        yield f"the value of a {type(number).__name__}", number, 0, c_double, 1.5
    yield "an imaginary part", 1.5 + 2j, _WORD, c_double, 2.0
    yield "the value of an int32", np.int32(12345), 0, c_int32, 12345
    yield "an array's data", array, 0, c_uint64, array.ctypes.data
    yield "an array's rank", array, 8, c_int32, 2
    yield "an array's dtype", array, 40, c_uint64, id(array.dtype)
    yield "an array's flags", array, 48, c_int32, array.flags.num
    # The two pointers between those are followed only now that their neighbours are known.
    fields = id(array) + object.__basicsize__
    for what, place, numbers in ("shape", 16, array.shape), ("strides", 24, array.strides):
        distance = c_uint64.from_address(fields + place).value - fields
        yield f"an array's {what}", array, distance, c_uint64, numbers[0]
    swapped = np.dtype(">i2")
    yield "a dtype's byte order", swapped, 10, c_char, b">"
    yield "a dtype's number", swapped, 12, c_int32, swapped.num


def _vectorcall_sample() -> tuple[object, int, Any, object]:
    class_: type = with_entry(type("Sample", (), {}))
    sample = class_()
    return class_, 40, c_uint64, entry_address(sample) - id(sample)
