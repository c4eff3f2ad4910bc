"""Another library's array on the host, as a NumPy array of the same values; or a refusal."""

import sys
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray, is_on_device
from ...backend.entry.dlpack import from_dlpack, resolved
from ...lang.diagnostics import ArrError, argument_error
from ...lang.faults import is_from_a_signal

# NumPy's, PyTorch's and Astropy's. Asking `np.ma` itself would import it, which takes as long as
# compiling a small function.
_MASKED = {"MaskedArray", "MaskedTensor", "MaskedNDArray"}


def is_masked(value: object) -> bool:
    return any(class_.__name__ in _MASKED for class_ in type(value).__mro__)


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Without importing the module: until something else has, there are no such values."""
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, c, ()) for c in classes))


def as_array(value: Any, name: str) -> AnyArray:
    """It shares `value`'s memory, unless that does not hold the elements as NumPy does."""
    if type(value) is np.ndarray:
        return value
    try:
        array = value if is_masked(value) else _exported(value, name)
    except Exception as error:  # the library's own code has run, and may raise anything
        if isinstance(error, ArrError | MemoryError) or is_from_a_signal(error):
            raise
        is_array = hasattr(value, "__dlpack__") or hasattr(value, "__array__")
        message = f"{name} is a {type(value).__name__}, which cannot be read as an array"
        advice = "pass a number, a list, a tuple or a NumPy array"
        raise argument_error(message + f" ({error})" * is_array, advice) from error
    if is_masked(array):
        advice = "pass `.filled(value)` or `.compressed()`"
        raise argument_error(f"{name} is a masked array, and Arr would ignore its mask", advice)
    return np.asarray(array)


def _exported(value: Any, name: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value
    if is_on_device(value):
        advice = 'compile with device="cuda", or copy the array to the host'
        raise argument_error(f"{name} is on a GPU, and the function is for the CPU", advice)
    if _has_nulls(value):
        advice = "replace them with `fill_null`, or remove them with `drop_null`"
        raise argument_error(f"{name} has nulls, which a matrix of numbers cannot hold", advice)
    value, converts = resolved(value), hasattr(value, "__array__")
    if hasattr(value, "__dlpack__"):
        try:
            return from_dlpack(value)
        except (BufferError, TypeError):  # DLPack has no form for some, such as Arrow's bits
            if not converts:
                raise
    if not converts:
        return np.asarray(memoryview(value))
    return np.asanyarray(value)


def _has_nulls(value: Any) -> bool:
    """Whether it is Arrow's, with elements that NumPy would take as NaN, or as what lies there."""
    if hasattr(type(value), "itercolumns"):
        return any(map(_has_nulls, value.itercolumns()))
    if not (hasattr(type(value), "null_count") and isinstance(value.null_count, int)):
        return False
    if value.null_count:
        return True
    # The count leaves out those inside a tensor, and among the values of a dictionary or of runs.
    type_ = getattr(value, "type", None)
    if hasattr(value, "chunks"):
        return any(map(_has_nulls, value.chunks))
    if hasattr(type_, "storage_type"):
        return _has_nulls(value.storage)
    if hasattr(type_, "list_size"):
        return _has_nulls(value.flatten())
    return hasattr(type_, "value_type") and bool(np.any(np.asarray(value.is_null())))
