"""A call's arguments, of which some may lie on a GPU, and the way back to their library."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ...backend.cuda.arrays import DeviceArray, borrow, download
from ...backend.entry.arrays import AnyArray, is_on_device, numpy_dtype
from ...core_ir.specialise.base.boundary import limit_of, records_in
from ...frontend.types import Complex, Scalar, uncurry
from ...lang.diagnostics import ArrError, argument_error
from ...lang.dtypes import INT, DType
from ...lang.faults import is_from_a_signal
from ...lang.signature import FlatType, Layout, Order
from ..calls.arguments import receive
from ..calls.constructors import like
from ..calls.conversion import convert
from ..calls.importing import is_masked
from ..calls.prepared import Call

Value: TypeAlias = "DeviceArray | AnyArray"

_NUMBERS = int, float, complex, np.generic
_WIDE = INT, DType.Float, DType.Double
_IMPORTERS: dict[type, Callable[[DeviceArray], object]] = {}


class Arguments:
    """`lender` is the first that is on a GPU, if any is, and `ordinal` says which GPU."""

    def __init__(self, arguments: Sequence[Any], names: Sequence[str]) -> None:
        self.lender: object = None
        self.ordinal = 0
        self._names = names
        self._leaves: list[tuple[Any, str]] = []
        self._kinds: list[object] = []
        self._values = tuple(map(self._take, arguments, names))

    def _take(self, value: Any, name: str) -> Any:
        if isinstance(value, tuple):
            self._kinds.append((type(value), len(value)))
            return like(value, (self._take(field, name) for field in value))
        if array := borrowed(value, name):
            if self.lender is None:
                self.lender, self.ordinal = value, array.ordinal
            elif array.ordinal != self.ordinal:
                message = f"the arguments are on GPUs {self.ordinal} and {array.ordinal}"
                raise argument_error(message, "move them to one")
            value = array if array.shape else download(array)[()]
        if isinstance(value, DeviceArray):
            self._kinds.append((value.dtype, len(value.shape), value.layout, value.ordinal))
        else:
            self._kinds.append(type(value) if isinstance(value, _NUMBERS) else None)
        self._leaves.append((value, name))
        return value

    @property
    def kind(self) -> tuple[object, ...] | None:
        """Equal for calls that need the same code. Only numbers and device arrays have one."""
        return None if None in self._kinds else tuple(self._kinds)

    def values(self, flat_types: Sequence[FlatType]) -> list[Value]:
        """The short way, for the flattened parameters of an earlier call of this kind."""
        return [
            value if isinstance(value, DeviceArray) else _number(value, flat_type, name)
            for (value, name), flat_type in zip(self._leaves, flat_types, strict=True)
        ]

    def bind(self, prepare: Callable[..., Call], keeps_axes: bool) -> tuple[Call, list[Value]]:
        """The call, and the value of each flattened parameter. Without `keeps_axes` its results are
        row-major.

        `prepare` knows only the host's arrays, so it is given stand-ins that take no memory.
        """
        originals: dict[int, DeviceArray] = {}

        def stand_in(value: Any) -> Any:
            if isinstance(value, tuple):
                return like(value, map(stand_in, value))
            if not isinstance(value, DeviceArray):
                return value
            one = np.zeros(1, value.dtype)
            originals[one.ctypes.data] = value
            return np.ndarray(value.shape, value.dtype, one, 0, (0,) * len(value.shape))

        call = prepare(*stand_in(self._values)).with_axes()
        for given_value, type_, name in zip(
            self._values, uncurry(call.type)[0], self._names, strict=True
        ):
            if _has_device_array(given_value) and (
                record := next(filter(limit_of, records_in(type_)), None)
            ):
                message = f"{name} is on a GPU, and a {record.name} must come from the host"
                raise argument_error(
                    message, "pass numbers, and convert them in Arr, as `toEnum` does"
                )
        values: list[Value] = []
        layouts = []
        for given, layout in zip(call.flattened, call.request.layouts, strict=True):
            value: Value = originals.get(given.ctypes.data, given)
            if isinstance(value, DeviceArray):
                layout = value.layout if keeps_axes else replace(value.layout, axes=None)
            elif not keeps_axes or (layout.order is Order.Strided and layout.axes is None):
                value, layout = np.asarray(value, order="C"), Layout()
            values.append(value)
            layouts.append(layout)
        return replace(call, request=replace(call.request, layouts=tuple(layouts))), values


def _has_device_array(value: Any) -> bool:
    return (
        any(map(_has_device_array, value))
        if isinstance(value, tuple)
        else isinstance(value, DeviceArray)
    )


def borrowed(value: Any, name: str) -> DeviceArray | None:
    """None for what is not on a GPU."""
    if isinstance(value, list) and value and borrowed(value[0], name):
        raise argument_error(f"{name} is a list of arrays on a GPU", "stack them into one")
    try:
        return borrow(value) if not is_masked(value) and is_on_device(value) else None
    except Exception as error:  # the library's own code has run, and may raise anything
        if isinstance(error, ArrError | MemoryError) or is_from_a_signal(error):
            raise
        message = f"{name} is a {type(value).__name__}, which cannot be read on a GPU ({error})"
        raise argument_error(message) from error


def _number(value: Any, flat_type: FlatType, name: str) -> AnyArray:
    if type(value) in (int, float) and flat_type.dtype in _WIDE and abs(value) < 2**53:
        return np.array(value, numpy_dtype(flat_type))  # it fits, and is rounded at most once
    part = Scalar(flat_type.dtype)
    return convert(receive(value, name), Complex(part) if flat_type.is_complex else part, name)[0]


def importer_of(array: Any) -> Callable[[DeviceArray], object]:
    """The `from_dlpack` of an array's own library, if it has one."""
    if type(array) not in _IMPORTERS:
        packages = [array.__array_namespace__()] if hasattr(array, "__array_namespace__") else []
        for class_ in reversed(type(array).__mro__):  # a user's subclass says nothing
            packages.append(sys.modules.get(class_.__module__.partition(".")[0]))
        found = (package.from_dlpack for package in packages if hasattr(package, "from_dlpack"))
        _IMPORTERS[type(array)] = next(found, lambda result: result)
    return _IMPORTERS[type(array)]
