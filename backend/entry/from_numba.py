"""A call of an `Executable`, written into Numba's own LLVM code.

It touches no Python object, so it also runs under `nogil` and in `prange`. The arguments go into
the slots of `abi.py`, `arr_call_into` runs the code, and Numba adopts each result's block.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, njit, typeof, types
from numba.core import cgutils
from numba.core.typing import Signature
from numba.np.arrayobj import populate_array

from ...lang.diagnostics import ArgumentError, Diagnostic, RunError
from ...lang.signature import FlatType, Layout, Order
from .arrays import numpy_dtype
from .executable import Executable, diagnose
from .process import LIBRARY, LISTING
from .records import origin_of

_Typed: TypeAlias = tuple[types.Type, ir.Value]

_SLOT = ir.IntType(64)
_ADDRESS = cgutils.voidptr_t
_CALL_INTO = ir.FunctionType(ir.IntType(32), [_ADDRESS, _ADDRESS, _SLOT, *[_ADDRESS] * 3])
_FREE = ir.FunctionType(ir.VoidType(), [_ADDRESS])
_MANAGE_MEMORY = ir.FunctionType(_ADDRESS, [_ADDRESS, _FREE.as_pointer()])
_MANAGE_MEMORY_POSITION = 2  # in `NRT_api_functions`, which Numba keeps stable for C extensions
_BUFFER_FIELDS = [field[0] for field in LISTING.structure("Buffer")._fields_]
_FAILURE_SLOTS = len(LISTING.structure("FailureRecord")._fields_)

_called: dict[int, Executable] = {}  # by their code's address


class NumbaRunError(RunError):
    """Numba raises only by calling a class with numbers, so this one makes its own diagnostic."""

    def __init__(self, address: int, status: int, *record: int) -> None:
        super().__init__(diagnose(_called[address].interface.failures, status, *record))

    def __reduce__(self) -> tuple[Any, ...]:
        return RunError, (self.diagnostic,)


def numba_type_of(flat_type: FlatType) -> types.Type:
    element = from_dtype(numpy_dtype(flat_type))
    return types.Array(element, flat_type.rank, "C") if flat_type.rank else element


def lower_call(
    executable: Executable,
    examples: Sequence[object],
    context: Any,
    builder: Any,
    sig: Signature,
    values: Sequence[ir.Value],
) -> ir.Value:
    """The result of a call with `values`, as a new reference.

    `examples` are like them, but with their fields in the order of the flattened parameters.
    """
    _called[executable.address] = executable
    return _Call(executable, context, builder).lower(sig, values, examples)


@njit  # type: ignore[untyped-decorator]
def _raise(address: int, status: int, number: int, a: int, b: int, c: int, d: int) -> None:
    raise NumbaRunError(address, status, number, a, b, c, d)


@njit  # type: ignore[untyped-decorator]
def _row_major(array: Any) -> Any:
    return np.ascontiguousarray(array)


class _Call:
    def __init__(self, executable: Executable, context: Any, builder: Any) -> None:
        self._executable, self._context, self._builder = executable, context, builder
        self._copies: list[_Typed] = []

    def lower(
        self, sig: Signature, values: Sequence[ir.Value], examples: Sequence[object]
    ) -> ir.Value:
        interface, builder = self._executable.interface, self._builder
        given = zip(sig.args, values, examples, strict=True)
        leaves = [leaf for argument in given for leaf in self._leaves(*argument)]
        described = list(zip(leaves, interface.arguments, interface.layouts, strict=True))
        # Every check comes before the first copy, which an exception would leak.
        for leaf, flat_type, layout in described:
            self._check(leaf, flat_type, layout)
        arguments = self._row([slot for each in described for slot in self._slots(*each)])

        flat_types = interface.results
        sizes = [self._room(flat_type.rank) for flat_type in flat_types]
        buffers = self._row(
            [slot for each in zip(flat_types, sizes, strict=True) for slot in self._buffer(*each)]
        )
        scalars = self._room(2 * len(flat_types))
        self._run(buffers, arguments, scalars)

        slots = (self._slot(scalars, k) for k in range(2 * len(flat_types)))
        results = []
        for k, flat_type in enumerate(flat_types):
            block = self._slot(buffers, k * len(_BUFFER_FIELDS) + _BUFFER_FIELDS.index("block"))
            is_array = flat_type.rank > 0
            results.append(
                self._array(flat_type, builder.load(block), sizes[k])
                if is_array
                else self._scalar(flat_type, slots)
            )
        return self._nested(sig.return_type, iter(results))

    def _run(self, buffers: ir.Value, arguments: ir.Value, scalars: ir.Value) -> None:
        builder, address = self._builder, self._executable.address
        failure = self._room(_FAILURE_SLOTS)
        # An address that Numba is told of keeps it from caching this code on disk.
        call_into, code = (
            self._context.add_dynamic_addr(builder, each, "Arr code")
            for each in (LIBRARY.address("arr_call_into"), address)
        )
        first, *rest = (
            builder.bitcast(r, _ADDRESS) for r in (buffers, arguments, scalars, failure)
        )
        count = _SLOT(len(self._executable.interface.results))
        callee = builder.bitcast(call_into, _CALL_INTO.as_pointer())
        status = builder.sext(builder.call(callee, [code, first, count, *rest]), _SLOT)
        for type_, copy in self._copies:
            self._context.nrt.decref(builder, type_, copy)
        with builder.if_then(cgutils.is_not_null(builder, status), likely=False):
            record = [_SLOT(address), status, *self._loaded(failure, _FAILURE_SLOTS)]
            self._apply(_raise, *((types.int64, value) for value in record))

    def _apply(self, function: object, *arguments: _Typed) -> _Typed:
        """Calls a function that Numba compiles."""
        type_, (argument_types, values) = typeof(function), zip(*arguments, strict=True)
        sig = self._context.typing_context.resolve_function_type(type_, argument_types, {})
        return sig.return_type, self._context.get_function(type_, sig)(self._builder, values)

    # Arguments

    def _leaves(self, type_: types.Type, value: ir.Value, example: Any) -> Iterator[_Typed]:
        if not isinstance(type_, types.BaseTuple):
            yield type_, value
            return
        for k, field in zip(origin_of(example)[1], example, strict=True):
            yield from self._leaves(type_[k], self._builder.extract_value(value, k), field)

    def _check(self, leaf: _Typed, flat_type: FlatType, layout: Layout) -> None:
        """What Python's entry point would convert or refuse, and Numba's types do not show."""
        builder, (type_, value) = self._builder, leaf
        if flat_type.rank and layout.order is Order.Strided:
            array = self._context.make_array(type_)(self._context, builder, value)
            for stride in cgutils.unpack_tuple(builder, array.strides):
                is_odd = cgutils.is_not_null(
                    builder, builder.srem(stride, _SLOT(flat_type.dtype.bytes))
                )
                self._refuse(is_odd, "an array's strides are not multiples of its elements' size")
        elif types.unliteral(type_) == types.int64 and flat_type.dtype.is_integer:
            low, high = flat_type.dtype.bounds
            is_low = builder.icmp_signed("<", value, _SLOT(low))
            is_high = builder.icmp_signed(">", value, _SLOT(min(high, types.int64.maxval)))
            self._refuse(
                builder.or_(is_low, is_high), f"an argument does not fit in {flat_type.dtype}"
            )

    def _refuse(self, condition: ir.Value, message: str) -> None:
        with self._builder.if_then(condition, likely=False):
            arguments = (Diagnostic("ArgumentError", message),)
            self._context.call_conv.return_user_exc(self._builder, ArgumentError, arguments)

    def _slots(self, leaf: _Typed, flat_type: FlatType, layout: Layout) -> list[ir.Value]:
        context, builder, (type_, value) = self._context, self._builder, leaf
        if not flat_type.rank:
            number = context.cast(builder, value, type_, numba_type_of(flat_type))
            if flat_type.is_complex:
                return [builder.extract_value(number, part) for part in range(2)]
            return [context.get_value_as_data(builder, numba_type_of(flat_type), number)]
        if layout.order is Order.RowMajor and type_.layout != "C":  # a built library's code
            type_, value = self._apply(_row_major, leaf)
            self._copies.append((type_, value))
        array = context.make_array(type_)(context, builder, value)
        strides = cgutils.unpack_tuple(builder, array.strides)
        steps = [builder.sdiv(stride, _SLOT(flat_type.dtype.bytes)) for stride in strides]
        return [array.data, *cgutils.unpack_tuple(builder, array.shape), *steps]

    # Results

    def _buffer(self, flat_type: FlatType, sizes: ir.Value) -> list[ir.Value]:
        item_bytes = numpy_dtype(flat_type).itemsize
        fields = {"rank": _SLOT(flat_type.rank), "item_bytes": _SLOT(item_bytes), "sizes": sizes}
        return [fields.get(name, _SLOT(0)) for name in _BUFFER_FIELDS]

    def _scalar(self, flat_type: FlatType, slots: Iterator[ir.Value]) -> ir.Value:
        context, builder, type_ = (
            self._context,
            self._builder,
            numba_type_of(FlatType(flat_type.dtype, 0)),
        )
        pointer = context.get_data_type(type_).as_pointer()
        parts = [
            context.unpack_value(builder, type_, builder.bitcast(next(slots), pointer))
            for _ in range(1 + flat_type.is_complex)
        ]
        return cgutils.pack_struct(builder, parts) if flat_type.is_complex else parts[0]

    def _array(self, flat_type: FlatType, block: ir.Value, sizes: ir.Value) -> ir.Value:
        context, builder = self._context, self._builder
        api = builder.bitcast(
            context.nrt.get_nrt_api(builder), _MANAGE_MEMORY.as_pointer().as_pointer()
        )
        manage = builder.load(self._slot(api, _MANAGE_MEMORY_POSITION))
        free = cgutils.get_or_insert_function(builder.module, _FREE, "free")
        owner = builder.call(manage, [builder.inttoptr(block, _ADDRESS), free])

        shape, strides = (
            self._loaded(sizes, flat_type.rank),
            [_SLOT(numpy_dtype(flat_type).itemsize)],
        )
        for size in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        array = context.make_array(numba_type_of(flat_type))(context, builder)
        data = builder.inttoptr(block, array.data.type)
        populate_array(array, data, shape, strides, strides[-1], owner)
        return array._getvalue()

    def _nested(self, type_: types.Type, results: Iterator[ir.Value]) -> ir.Value:
        if not isinstance(type_, types.BaseTuple):
            return next(results)
        fields = [self._nested(field, results) for field in type_]
        return self._context.make_tuple(self._builder, type_, fields)

    # Rows of slots

    def _room(self, slots: int) -> ir.Value:
        return cgutils.alloca_once(self._builder, _SLOT, slots)

    def _row(self, values: Sequence[ir.Value]) -> ir.Value:
        row = self._room(len(values))
        for k, value in enumerate(values):
            place = self._slot(row, k)
            self._builder.store(_SLOT(0), place)
            self._builder.store(value, self._builder.bitcast(place, value.type.as_pointer()))
        return row

    def _slot(self, row: ir.Value, position: int) -> ir.Value:
        return self._builder.gep(row, [_SLOT(position)])

    def _loaded(self, row: ir.Value, slots: int) -> list[ir.Value]:
        return [self._builder.load(self._slot(row, k)) for k in range(slots)]
