"""A column of NumPy, pandas, Polars or Arrow, in one form that no longer depends on its library.

No library is imported here: whoever has one of its values has imported it already.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...lang.diagnostics import argument_error
from .importing import as_array, is_instance


@dataclass(frozen=True, slots=True)
class Categories:
    codes: AnyArray
    names: Mapping[int, Any]  # of the codes that occur, at least


@dataclass(frozen=True, slots=True)
class Rows:
    """Lists, whose elements follow each other in `items`, a column of the same library."""

    lengths: AnyArray
    items: Any


@dataclass(frozen=True, slots=True)
class Structs:
    table: Any


Values: TypeAlias = "AnyArray | Categories | Rows | Structs"


@dataclass(frozen=True, slots=True)
class Column:
    """If some values are `missing`, `values` has only the others, along one axis."""

    library: str
    values: Values
    missing: "AnyArray | None" = None


def column_of(value: Any, name: str, finds_nan: bool) -> Column | None:
    """None for any other value. With `finds_nan`, a NaN is missing where its library says so."""
    if isinstance(value, np.ndarray):
        is_masked = is_instance(value, "numpy.ma", "MaskedArray")
        return _from_numpy(value) if is_masked or value.dtype.kind in "mM" else None
    if is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(value, name)
    if is_instance(value, "polars", "Series"):
        return _from_polars(value, name)
    if is_instance(value, "pandas", "Series", "Index"):
        return _from_pandas(value.array, name, finds_nan)
    if is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(value, name, finds_nan)
    return None


def _without(library: str, missing: AnyArray, whole: Any, read: Callable[[Any], Values]) -> Column:
    if not missing.any():
        return Column(library, read(whole))
    return Column(library, read(whole[~missing]), missing)


def _from_numpy(array: Any) -> Column:
    values = np.asarray(array)
    missing = np.zeros(values.shape, bool) | getattr(array, "mask", False)
    if values.dtype.kind in "mM":
        missing |= np.isnat(values)
    return _without("numpy", missing, values, np.asarray)


def _from_pandas(array: Any, name: str, finds_nan: bool) -> Column:
    if is_instance(array, "pandas.arrays", "ArrowExtensionArray"):
        return replace(_from_arrow(array.__arrow_array__(), name), library="pandas")
    is_numpys = is_instance(array, "pandas.arrays", "NumpyExtensionArray")
    if is_numpys and array.dtype.kind in "biufc" and not finds_nan:
        return Column("pandas", np.asarray(array))
    return _without("pandas", np.asarray(array.isna()), array, _pandas_values)


def _pandas_values(array: Any) -> Values:
    if is_instance(array, "pandas", "Categorical"):
        has_numbers = array.categories.inferred_type in ("boolean", "date", "time")
        if array.categories.dtype.kind in "OU" and not has_numbers:
            return Categories(array.codes, dict(enumerate(array.categories)))
        array = array.categories.array.take(array.codes)
    if getattr(array, "tz", None):
        array = array.tz_convert(None)
    is_nullable = array.dtype.kind in "biuf" and hasattr(array.dtype, "numpy_dtype")
    return np.asarray(array.to_numpy(array.dtype.numpy_dtype) if is_nullable else array)


def _from_arrow(array: Any, name: str) -> Column:
    arrow, compute = sys.modules["pyarrow"], import_module("pyarrow.compute")
    if isinstance(array.type, arrow.BaseExtensionType):
        return Column("pyarrow", as_array(array, name))
    if arrow.types.is_run_end_encoded(array.type):
        array = compute.run_end_decode(array)
    if isinstance(array, arrow.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if str(array.type) == "string_view":  # which few of Arrow's functions take
        array = array.cast(arrow.large_string())
    # The count leaves out the nulls among the values of a dictionary.
    if array.null_count or arrow.types.is_dictionary(array.type):
        missing = array.is_null().to_numpy(zero_copy_only=False)
        if missing.any():
            return Column("pyarrow", _arrow_values(array.filter(~missing), name), missing)
    return Column("pyarrow", _arrow_values(array, name))


def _arrow_values(array: Any, name: str) -> Values:
    arrow, type_ = sys.modules["pyarrow"], array.type
    if arrow.types.is_dictionary(type_):
        if "string" not in str(type_.value_type):
            return _arrow_values(array.dictionary_decode(), name)
        return Categories(array.indices.to_numpy(), dict(enumerate(array.dictionary.to_pylist())))
    if arrow.types.is_struct(type_):
        return Structs(arrow.RecordBatch.from_struct_array(array))
    if hasattr(array, "value_lengths"):
        return Rows(array.value_lengths().to_numpy(), array.flatten())
    if arrow.types.is_decimal(type_):
        raise _decimals(name, "cast(pa.float64())")
    if arrow.types.is_time(type_):
        return np.asarray(array.view(f"int{type_.bit_width}")).astype(f"m8[{type_.unit}]")
    values: AnyArray = array.to_numpy(zero_copy_only=False)
    return values.astype("M8[D]", copy=False) if arrow.types.is_date(type_) else values


def _from_polars(series: Any, name: str) -> Column:
    if not series.null_count():
        return Column("polars", _polars_values(series, name))
    return Column("polars", _polars_values(series.drop_nulls(), name), series.is_null().to_numpy())


def _polars_values(series: Any, name: str) -> Values:
    match series.dtype.base_type().__name__:
        case "Categorical" | "Enum":
            used = series.unique()
            names = dict(zip(used.to_physical(), used.to_list(), strict=True))
            return Categories(series.to_physical().to_numpy(), names)
        case "Struct":
            return Structs(series.struct.unnest())
        case "Array":
            return Rows(np.full(len(series), series.dtype.size), series.arr.explode())
        case "List":
            lengths = series.list.len()
            filled = series if lengths.min() else series.filter(lengths > 0)
            return Rows(lengths.to_numpy(), filled.list.explode())
        case "Decimal" | "Int128" | "UInt128":
            raise _decimals(name, "cast(pl.Float64)")
        case "Time":
            return np.asarray(series.to_physical().to_numpy()).view("m8[ns]")
        case "Null":
            return np.empty(0, object)
    return np.asarray(series.to_numpy())


def _decimals(name: str, cast: str) -> Exception:
    message = f"{name} holds decimals or numbers of 128 bits, which Arr lacks"
    return argument_error(message, f"convert it with `{cast}`")
