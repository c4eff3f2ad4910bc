"""Calls on values that are flattened already, as a table's columns are.

Python's own form of `[Maybe Int]` has an object for each row. Here it stays two arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ...backend.entry.arrays import AnyArray
from ...core_ir.specialise.base.boundary import flat_types, function_type, is_sum, unwrap
from ...driver.calls.caller import Caller
from ...driver.calls.constructors import char_type, sum_type
from ...driver.origins import Instance, Origin
from ...frontend import hints, hir
from ...frontend.types import (
    CHAR,
    INTEGER,
    Complex,
    Record,
    Scalar,
    Tuple,
    Type,
    head_name,
    uncurry,
)
from .columns import TEXT, arrays_around

AnyCaller = TypeVar("AnyCaller", bound=Caller)


@dataclass(frozen=True)
class Flattened:
    """An array for each flattened parameter of `type`. Its tags and characters are all valid."""

    type: Type
    arrays: Sequence[AnyArray]


class _Opened:
    """An origin that takes a tuple of arrays in place of each flattened value."""

    def __init__(self, origin: Origin, values: Sequence[object], instance: Instance | None) -> None:
        self._origin, self._instance = origin, instance
        self._types = {k: v.type for k, v in enumerate(values) if isinstance(v, Flattened)}

    @property
    def binding(self) -> hir.Binding:
        """A call arranges its arguments by this type, and must leave the tuples as they are."""
        binding = self._instance.binding if self._instance else self._origin.binding
        return replace(binding, type=self._taking_arrays(binding.type))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._origin, name)

    def instantiate(self, given: Sequence[hints.Hint]) -> Instance:
        # Without an instance the origin is a line of the REPL, which knows its arguments' types.
        instance = self._instance or self._origin.instantiate(given)
        return replace(instance, type=self._taking_arrays(instance.type))

    def _taking_arrays(self, function: Type) -> Type:
        parameters, result = uncurry(function)
        opened = (
            _opened(self._types[k]) if k in self._types else p for k, p in enumerate(parameters)
        )
        return function_type(*opened, result)


def _opened(type_: Type) -> Type:
    numbers = [
        arrays_around(Complex(Scalar(f.dtype)) if f.is_complex else Scalar(f.dtype), f.rank)
        for f in flat_types(type_)
    ]
    return numbers[0] if len(numbers) == 1 else Tuple(tuple(numbers))


def opened_call(
    function: AnyCaller, values: Sequence[Any], instance: Instance | None = None
) -> tuple[AnyCaller, tuple[Any, ...]]:
    """A function and arguments that do what `function` would with `values`, at `instance`."""
    if not any(isinstance(value, Flattened) for value in values):
        return function, tuple(values)
    origin: Any = _Opened(function._origin, values, instance)
    return type(function)(origin, function._options), tuple(map(_arrays, values))


def _arrays(value: Any) -> Any:
    if not isinstance(value, Flattened):
        return value
    return value.arrays[0] if len(value.arrays) == 1 else tuple(value.arrays)


def hint_of(type_: Type, may_adapt: bool) -> hints.Hint:
    """If it `may_adapt`, its numbers and texts take the types that the function needs."""
    rank, element = unwrap(type_)
    if isinstance(element, Scalar) and may_adapt:
        dtype = element.dtype
        return hints.Number(
            "float" if dtype.is_float else "int" if dtype.is_integer else "bool", rank
        )
    if head_name(element) == TEXT and may_adapt:
        return hints.Words(char_type(), rank, True, False)
    if not isinstance(element, Tuple | Record):
        return hints.Exact(type_)
    if head_name(element) == CHAR:
        return hints.Words(char_type(), rank, True, True)
    if head_name(element) == INTEGER:
        return hints.Number("int", rank)
    if isinstance(element, Record) and is_sum(element):
        if may_adapt and element.arguments:  # a `Maybe`, whose missing values may be NaN or errors
            return hint_of(arrays_around(element.fields[1], rank), may_adapt)
        held = tuple(hint_of(arrays_around(f, min(rank, 1)), False) for f in element.fields[1:])
        known = sum_type(element)
        return hints.Cases(known.record, known.apart, rank, ((1, held),) * bool(held))
    if not may_adapt:
        return hints.Exact(type_)
    return hints.Fields(tuple(hint_of(arrays_around(f, rank), may_adapt) for f in element.fields))
