"""The Python values whose parts have names: mappings, dataclasses, named tuples and tables."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import numpy as np

from ...frontend.types import Record
from ...lang.diagnostics import argument_error
from .constructors import python_name, record_class
from .importing import is_instance

_MOST_SHOWN = 24


@dataclass(frozen=True, slots=True)
class Named:
    """`get` takes the key of one of `names`: the name itself, or else the one in `keys`."""

    names: Sequence[Any]
    get: Callable[[Any], Any]
    noun: str = "field"
    keys: Sequence[int] | None = None

    def fields(self, record: Record, name: str) -> Iterator[tuple[Any, Any]]:
        """The key and the value of each of the record's fields. Nothing else is read.

        The fields of an inner record may lie among the others, with names such as `inner.x`.
        """
        for label, own in zip(record.labels, record_class(record)._fields, strict=True):
            spellings = label, python_name(label), own
            found = next((s for s in spellings if s in self.names), None)
            if found is None:
                yield None, self._under(label) or self._refuse(label, record, name)
            elif self.names.count(found) > 1:
                message = f"{name} has more than one {self.noun} named `{found}`"
                raise argument_error(message, "drop or rename all but one")
            else:
                key = self._key(found)
                yield key, self.get(key)

    def _key(self, name: Any) -> Any:
        return name if self.keys is None else self.keys[self.names.index(name)]

    def _under(self, label: str) -> "Named | None":
        start = f"{label}."
        inner = [n.removeprefix(start) for n in self.names if str(n).startswith(start)]
        return Named(inner, lambda n: self.get(self._key(start + n)), self.noun) if inner else None

    def _refuse(self, label: str, record: Record, name: str) -> NoReturn:
        shown = [*map(str, self.names[:_MOST_SHOWN]), *["..."] * (len(self.names) > _MOST_SHOWN)]
        there = f"the {self.noun}s {', '.join(shown)}" if shown else f"no {self.noun}s"
        raise argument_error(
            f"{name} lacks `{label}`: it has {there}, "
            f"and `{record.constructor}` has {', '.join(record.labels)}",
            "a named tuple is matched by name; to match by position, pass `tuple(value)`"
            if self.keys
            else None,
        )


def named(value: Any) -> Named | None:
    if isinstance(value, Named):
        return value
    if isinstance(value, tuple):
        names = names_in(type(value))
        return Named(names, value.__getitem__, keys=range(len(names))) if names else None
    if isinstance(value, Mapping):
        return Named([*value], value.__getitem__)
    if is_dataclass(value):
        return Named([f.name for f in dataclasses.fields(value)], partial(getattr, value))
    if is_structured(value):
        return Named(value.dtype.names, value.__getitem__, "column" if value.ndim else "field")
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return Named(value.column_names, value.column, "column")
    frames = "pandas", "polars", "dask.dataframe"
    if any(is_instance(value, library, "DataFrame") for library in frames):
        return Named([*value.columns], value.__getitem__, "column")
    return None


def as_table(value: Any) -> Any:
    """The rows that a query or a reader would give, if the value is one."""
    if is_instance(value, "polars", "LazyFrame"):
        return value.collect()
    is_stream = hasattr(type(value), "__arrow_c_stream__")
    return import_module("pyarrow").table(value) if is_stream else None


def is_dataclass(value: object) -> bool:
    return is_dataclass_type(type(value))


def is_dataclass_type(class_: type) -> bool:
    """Not one that is an array, whose fields are its own affair."""
    if not hasattr(class_, "__dataclass_fields__"):
        return False
    return not (hasattr(class_, "__dlpack__") or hasattr(class_, "__array__"))


def is_structured(value: object) -> bool:
    return isinstance(value, np.ndarray | np.void) and value.dtype.names is not None


def names_in(class_: type) -> tuple[str, ...]:
    """Empty for a plain tuple, and for a record whose fields have only positions: `_0`, `_1`."""
    names = tuple(getattr(class_, "_fields", None) or getattr(class_, "__match_args__", ()))
    return () if all(name == f"_{k}" for k, name in enumerate(names)) else names
