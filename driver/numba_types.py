"""Arr's functions and modules as types of Numba, so that `@numba.njit` code can call them.

Only `numba_hook.py` imports this file, once Numba is in use. A call is typed by making an example
of each argument and preparing a call from Python with those, so both follow the same rules.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import TypingError, types
from numba.core.typing import Signature, signature
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from ..backend.entry.executable import Executable
from ..backend.entry.from_numba import lower_call, numba_type_of
from ..backend.entry.tables import Nesting
from ..core_ir.specialise.base.boundary import limit_of, records_in
from ..lang.diagnostics import ArrError, argument_error
from ..lang.signature import FlatType
from .calls.caller import Caller
from .calls.results import nesting_of

# What Numba makes of Python's numbers, which take whatever type the function needs.
_NUMBERS = {types.boolean: False, types.int64: 0, types.float64: 0.0, types.complex128: 0j}


class FunctionType(types.Callable, types.Dummy):  # type: ignore[misc]
    """The type of one function. Its values hold nothing, since the type knows the code."""

    def __init__(self, function: Caller) -> None:
        super().__init__(f"Arr function {function.__name__} at {id(function):#x}")
        self._function = function
        self._executables: dict[tuple[types.Type, ...], Executable] = {}
        lower_builtin(self, types.VarArg(types.Any))(self._lower)

    def get_call_type(
        self, context: object, args: Sequence[types.Type], kws: Mapping[str, types.Type]
    ) -> Signature:
        if kws:
            raise TypingError("in Numba's code, an Arr function takes no keyword arguments")
        given = tuple(map(types.unliteral, args))
        examples = tuple(map(_example, given))
        try:
            call = self._function.prepare(*examples)
            if record := next(filter(limit_of, records_in(call.type)), None):
                name = self._function.__name__
                message = f"`{name}` takes or gives a {record.name}, which Numba's code cannot pass"
                raise argument_error(message, "convert it from and to numbers in Arr")
            nesting = nesting_of(call.result_type)
            self._executables[given] = executable = self._function.code_for_all_sizes(*examples)
        except ArrError as error:
            raise TypingError(str(error)) from error
        return signature(_result_type(nesting, iter(executable.interface.results)), *given)

    def get_call_signatures(self) -> tuple[list[Signature], bool]:
        """None is listed, and any may be asked for."""
        return [], True

    def get_impl_key(self, sig: Signature) -> "FunctionType":
        return self

    def _lower(self, context: Any, builder: Any, sig: Signature, values: Sequence[Any]) -> Any:
        examples = self._function.arranged(tuple(map(_example, sig.args)))
        return lower_call(self._executables[sig.args], examples, context, builder, sig, values)


register_model(FunctionType)(models.OpaqueModel)
unbox(FunctionType)(lambda type_, function, context: NativeValue(function))


@cache  # for good, since Numba's code holds the address of ours
def type_of(value: object) -> types.Type:
    """For a function or a module. To Numba, a module is anything whose attributes are constant."""
    return FunctionType(value) if isinstance(value, Caller) else types.Module(value)


def _example(type_: types.Type) -> object:
    if isinstance(type_, types.BaseTuple):
        class_ = type_.instance_class if isinstance(type_, types.BaseNamedTuple) else tuple
        return tuple.__new__(class_, map(_example, map(types.unliteral, type_)))
    if type_ in _NUMBERS:
        return _NUMBERS[type_]
    if isinstance(type_, types.Number):
        return as_dtype(type_).type()
    if not isinstance(type_, types.Array) or not type_.ndim:
        raise TypingError(f"an Arr function takes numbers, arrays and tuples, and not {type_}")
    shape, dtype = (2,) * type_.ndim, as_dtype(type_.dtype)
    if type_.layout == "A":  # promises nothing, as does an array with no unit stride
        return np.broadcast_to(np.zeros((), dtype), shape)
    return np.zeros(shape, dtype, order=type_.layout)


def _result_type(nesting: Nesting, flat_types: Iterator[FlatType]) -> types.Type:
    if nesting is None:
        return numba_type_of(next(flat_types))
    fields = [_result_type(field, flat_types) for field in nesting]
    return types.BaseTuple.from_types(fields, type(nesting))
