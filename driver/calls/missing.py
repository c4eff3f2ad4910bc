"""What a missing value becomes: `Nothing`, NaN, or an error that names its column."""

from math import nan
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray, element_type
from ...frontend.printer import show_type
from ...frontend.types import Scalar, Type, TypeVar
from ...lang.diagnostics import ArgumentError, argument_error, plural
from ...lang.dtypes import DType
from .arguments import Choices, receive
from .constructors import just

_REMEDIES = {
    "numpy": "fill those places, or leave out their rows",
    "pandas": "replace them with `fillna`, or remove them with `dropna`",
    "polars": "replace the nulls with `fill_null`, or remove them with `drop_nulls`",
    "pyarrow": "replace the nulls with `fill_null`, or remove them with `drop_null`",
}
MISSING_CLASSES = "NoneType", "NAType", "NaTType"  # the last two are pandas'


def is_missing(value: Any) -> bool:
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return bool(np.isnat(value)) if is_time else type(value).__name__ in MISSING_CLASSES


def is_float(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.dtype.is_float


def as_maybes(present: Any, missing: AnyArray, name: str) -> Choices:
    """`present` has the values that are not missing, along one axis."""
    own = {} if missing.all() else {1: (receive(present if missing.ndim else present[0], name),)}
    return Choices(just()._sum, ~missing.ravel(), {0: (), **own}, missing.shape)


def with_nans(present: Any, missing: AnyArray, type_: Type, widens: bool) -> Any:
    """The whole column, or None if NaN cannot stand for a value of this type.

    Integers become floats for a `Double`, as in pandas, and if it `widens` for an open type too.
    """
    if not (is_float(type_) or isinstance(type_, TypeVar)):
        return None
    if isinstance(present, list):
        if not (is_float(type_) or all(isinstance(x, float) for x in present)):
            return None
        rest = iter(present)
        return [nan if is_gap else next(rest) for is_gap in missing.ravel().tolist()]
    if not isinstance(present, np.ndarray) or present.ndim != 1:
        return None
    if present.dtype.kind in "iu" and (widens or type_ == Scalar(DType.Double)):
        present = present.astype(np.float64)
    if not ((element := element_type(present.dtype)) and element.dtype.is_float):
        return present if is_float(type_) else None  # its dtype is wrong, which inference will say
    whole = np.full(missing.shape, nan, present.dtype)
    whole[~missing] = present
    return whole


def missing_error(name: str, type_: Type, count: int = 1, library: str = "") -> ArgumentError:
    shown = show_type(type_)
    message = f"{name} has {plural(count, 'missing value')}, and only a Maybe or a float can"
    maybe = f"Maybe ({shown})" if " " in shown and shown[0] not in "[(" else f"Maybe {shown}"
    remedy = _REMEDIES.get(library, "give a value")
    return argument_error(f"{message} be missing", f"declare it `{maybe}`; or {remedy}")
