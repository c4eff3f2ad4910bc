"""Dates, timestamps and durations as integers, in one unit each whatever their storage.

A date counts days since 1970-01-01, a timestamp microseconds since 1970-01-01 UTC, and a duration
microseconds. A timestamp without a time zone is taken as UTC.
"""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...lang.diagnostics import ArgumentError, argument_error

TIMES = date, time, timedelta, np.datetime64, np.timedelta64

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DATE_UNITS = "Y", "M", "W", "D"


def is_date(value: Any) -> bool:
    """Whether it is one date or a NumPy array of them, with no time of day."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind == "M" and np.datetime_data(value.dtype.str)[0] in _DATE_UNITS
    return isinstance(value, date) and not isinstance(value, datetime)


def counts_of(times: AnyArray, name: str) -> AnyArray:
    """Of an array without NaT. It is read in place if its unit is the right one."""
    if times.dtype.kind == "m" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        message = f"{name} holds months or years, which have no fixed length"
        raise argument_error(message, "convert them to days")
    unit = np.dtype("M8[D]" if is_date(times) else f"{times.dtype.kind}8[us]")
    if times.dtype == unit:
        return times.view(np.int64)
    try:
        converted = times.astype(unit)
        is_exact = np.array_equal(converted.astype(times.dtype), times)
    except OverflowError:
        is_exact = False
    if is_exact:
        return converted.view(np.int64)
    if np.can_cast(times.dtype, unit):
        raise argument_error(f"{name} holds a time too far away for 64 bits to count")
    raise _too_fine(name)


def count_of(value: Any, name: str) -> int:
    """Of one of `TIMES`. A time of day is the duration since midnight."""
    if isinstance(value, np.generic):
        return int(counts_of(np.asarray(value), name))
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):  # as pandas has
        raise _too_fine(name)
    if is_date(value):
        return int(value.toordinal()) - _EPOCH.toordinal()
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    if isinstance(value, datetime):
        value = (value.replace(tzinfo=UTC) if value.utcoffset() is None else value) - _EPOCH
    return int(value // _MICROSECOND)


def _too_fine(name: str) -> ArgumentError:
    return argument_error(
        f"{name} has digits below a microsecond, which would be lost",
        "times arrive as microseconds: round them first, or convert them to integers yourself",
    )
