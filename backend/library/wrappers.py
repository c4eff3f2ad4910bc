"""The C function around a compiled one, as LLVM text: one straight run of the parts in `checks.ll`.

It checks the sizes and pointers, lays the arguments out in the slots of `abi.py`, offers the
caller's memory for the results, runs the code, and then moves what it gave to the caller.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, count

from ...core_ir.specialise.base.boundary import limit_of
from ...frontend.sizes import Size, SizeDiv
from ...lang.diagnostics import Diagnostic
from ...lang.dtypes import INT, DType
from .prototypes import Parameter, Prototype

_STATUS = "ptr %status"


def wrapper(prototype: Prototype, name: str, code: str, text: Callable[[str], str]) -> str:
    """The definition of `name`, which runs `code`. `text` gives the address of a C string."""
    return _Wrapper(prototype, text).define(name, code)


def _c_value(parameter: Parameter) -> str:
    """An argument, with its type. The caller's own name is safe, with a prefix, as a register's."""
    flat_type = parameter.flat_type
    if flat_type.rank or flat_type.is_complex:
        return _address(parameter.name)
    type_ = {DType.Float: "float", DType.Double: "double"}.get(
        flat_type.dtype, f"i{flat_type.dtype.bits}"
    )
    return f"{type_} %c.{parameter.name}"


def _address(name: str) -> str:
    return f"ptr %c.{name}"


class _Wrapper:
    """Values are passed around as text, with their types: `i64 %v3`."""

    def __init__(self, prototype: Prototype, text: Callable[[str], str]) -> None:
        self._prototype, self._text = prototype, text
        self._lines = ["%status = alloca i32", f"store i32 0, {_STATUS}"]
        self._numbers = count()
        self._bytes: dict[str, str] = {}  # of each array in the caller's memory, by its name

    def define(self, name: str, code: str) -> str:
        prototype = self._prototype
        sizes = [f"i64 %c.{size}" for size in prototype.sizes.values()]
        for size, shown in zip(sizes, prototype.sizes.values(), strict=True):
            self._require_natural(size, f"the size `{shown}` is %lld, and cannot be negative")
        arguments = self._row([slot for a in prototype.arguments for slot in self._slots(a)])
        self._run(code, arguments)
        status = self._value("i32", f"load i32, {_STATUS}")
        places = [place for r in prototype.results for place in (r.name, *r.reported_sizes)]
        parameters = [*sizes, *map(_c_value, prototype.arguments), *map(_address, places)]
        head = f"define i32 {name}({', '.join(parameters)}) nounwind {{"
        return "\n  ".join([head, *self._lines, f"ret {status}"]) + "\n}"

    # Arguments

    def _slots(self, argument: Parameter) -> list[str]:
        flat_type = argument.flat_type
        if flat_type.rank:
            shape = list(map(self._size, argument.shape))
            self._check_array(argument, self._row(shape))
            unit = f"i64 {1 + flat_type.is_complex}"
            self._check_codes(argument, _c_value(argument), self._bytes[argument.name])
            strides = list(accumulate(shape[:0:-1], self._product, initial=unit))
            return [_c_value(argument), *shape, *strides[::-1]]
        if argument.coded:
            self._check_codes(
                argument, self._row([_c_value(argument)]), f"i64 {argument.item_bytes}"
            )
        if not flat_type.is_complex:
            return [_c_value(argument)]
        self._require_memory(argument.name, "i64 1")
        parts = self._room(2)
        for k in range(2):
            part = self._offset(_c_value(argument), k * flat_type.dtype.bytes)
            self._transfer(self._slot(parts, k), part, flat_type.dtype.bytes)
        return [self._value("i64", f"load i64, {self._slot(parts, k)}") for k in range(2)]

    def _check_array(self, array: Parameter, sizes: str) -> None:
        layout = f"i64 {array.flat_type.rank}, i64 {array.item_bytes}"
        self._bytes[array.name] = self._value("i64", f"call i64 @array_bytes({sizes}, {layout})")
        shown = array.name + self._prototype.show_shape(array)
        self._require_natural(self._bytes[array.name], f"no array has the shape of `{shown}`")
        self._require_memory(array.name, self._bytes[array.name])

    def _check_codes(self, argument: Parameter, memory: str, bytes_: str) -> None:
        if record := argument.coded:
            limit, what = limit_of(record), "the tag of " * bool(record.variants)
            message = (
                f"`{argument.name}` holds %lld, and {what}a {record.name} is from 0 to {limit - 1}"
            )
            sizes = bytes_, f"i64 {argument.item_bytes}", f"i64 {limit}"
            self._do("require_below", memory, *sizes, self._complaint(message))

    def _size(self, size: Size) -> str:
        def factor(atom: str | SizeDiv) -> str:
            if isinstance(atom, str):
                return f"i64 %c.{self._prototype.sizes[atom]}"
            sides = f"{self._size(atom.numerator)}, {self._size(atom.denominator)}"
            return self._value("i64", f"call i64 @size_quotient({sides})")

        terms = [
            reduce(self._product, map(factor, factors), f"i64 {INT.wrap(k)}")
            for k, factors in size.sorted_terms(repr)
        ]
        return reduce(self._sum, terms, "i64 0")

    def _sum(self, a: str, b: str) -> str:
        return self._value("i64", f"call i64 @size_sum({a}, {b})")

    def _product(self, a: str, b: str) -> str:
        return self._value("i64", f"call i64 @size_product({a}, {b})")

    # Results

    def _run(self, code: str, arguments: str) -> None:
        results = self._prototype.results
        buffers = self._value("ptr", f"alloca [{len(results)} x %Buffer]")
        own = [
            self._value("ptr", f"getelementptr %Buffer, {buffers}, i64 {k}")
            for k in range(len(results))
        ]
        sizes = list(map(self._prepare, results, own))
        scalars = self._room(2 * len(results))
        self._do("run", f"ptr {code}", buffers, f"i64 {len(results)}", arguments, scalars)
        # Settling can still fail, so nothing is handed over before it is done.
        for result, buffer in zip(results, own, strict=True):
            if result.shape:
                shown = result.name + self._prototype.show_shape(result)
                complaint = self._complaint(f"the result does not have the shape of `{shown}`")
                self._do(
                    "settle", buffer, _address(result.name), self._bytes[result.name], complaint
                )
        slots = (self._slot(scalars, k) for k in count())
        for result, buffer, found in zip(results, own, sizes, strict=True):
            if result.reported_sizes:
                self._do("hand_over", buffer, _address(result.name))
                for axis, name in enumerate(result.reported_sizes):
                    self._do("hand_over_size", self._slot(found, axis), _address(name))
            elif not result.flat_type.rank:
                part_bytes = result.flat_type.dtype.bytes
                for offset in range(0, result.item_bytes, part_bytes):
                    part = self._offset(_address(result.name), offset)
                    self._transfer(part, next(slots), part_bytes)

    def _prepare(self, result: Parameter, buffer: str) -> str:
        """Fills in the result's Buffer. Gives the row that will receive its sizes."""
        offered = offered_sizes = "ptr null"
        if result.shape:
            offered_sizes = self._row(list(map(self._size, result.shape)))
            self._check_array(result, offered_sizes)
            offered = _address(result.name)
            for argument in (a for a in self._prototype.arguments if a.flat_type.rank):
                other = f"{_c_value(argument)}, {self._bytes[argument.name]}"
                operands = f"{offered}, {self._bytes[result.name]}, {other}"
                offered = self._value("ptr", f"call ptr @unless_overlapping({operands})")
        else:
            for name in (result.name, *result.reported_sizes):
                self._require_memory(name, "i64 1")
        sizes = self._room(result.flat_type.rank)
        layout = [f"i64 {result.flat_type.rank}", f"i64 {result.item_bytes}"]
        self._fill(buffer, [*layout, sizes, "ptr null", offered, offered_sizes])
        return sizes

    # Checks

    def _require_natural(self, value: str, message: str) -> None:
        holds = self._value("i1", f"icmp sge {value}, 0")
        self._do("require", holds, self._complaint(message), value)

    def _require_memory(self, name: str, bytes_: str) -> None:
        complaint = self._complaint(f"`{name}` is a null pointer")
        self._do("require_memory", _address(name), bytes_, complaint)

    def _complaint(self, message: str) -> str:
        diagnostic = Diagnostic("ArgumentError", f"in {self._prototype.symbol}, {message}")
        return f"ptr {self._text(diagnostic.render())}"

    # Instructions

    def _value(self, type_: str, instruction: str) -> str:
        register = f"%v{next(self._numbers)}"
        self._lines.append(f"{register} = {instruction}")
        return f"{type_} {register}"

    def _do(self, part: str, *operands: str) -> None:
        self._lines.append(f"call void @{part}({', '.join([_STATUS, *operands])})")

    def _transfer(self, to: str, source: str, bytes_: int) -> None:
        self._do("transfer", to, source, f"i64 {bytes_}")

    def _room(self, slots: int) -> str:
        room = self._value("ptr", f"alloca [{slots} x i64]")
        self._lines.append(f"store [{slots} x i64] zeroinitializer, {room}")
        return room

    def _row(self, values: Sequence[str]) -> str:
        row = self._room(len(values))
        self._fill(row, values)
        return row

    def _fill(self, row: str, values: Sequence[str]) -> None:
        for k, value in enumerate(values):
            place = self._slot(row, k)
            self._lines.append(f"store {value}, {place}")

    def _slot(self, row: str, position: int) -> str:
        return self._offset(row, 8 * position)

    def _offset(self, address: str, bytes_: int) -> str:
        return self._value("ptr", f"getelementptr i8, {address}, i64 {bytes_}")
