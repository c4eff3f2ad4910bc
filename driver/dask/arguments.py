"""The arguments of a call, some of which are Dask's, as a value for each flattened parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan, prod
from typing import Any

import dask.array as da
import numpy as np
from dask import config
from dask.utils import parse_bytes

from ...core_ir.specialise.base.boundary import limit_of, records_in
from ...frontend.types import uncurry
from ...lang.diagnostics import argument_error
from ...tensor_ir.partition.plan import Kind
from ..calls.constructors import like
from ..calls.prepared import Call, holds_dask
from .arrays import of_frame, settled
from .tasks import checked_block


@dataclass(frozen=True)
class Arguments:
    """`flattened parameters` are NumPy arrays, Dask arrays of one chunk, and Dask arrays in chunks
    of rows.
    """

    call: Call
    flattened: list[Any]
    kinds: tuple[Kind, ...]


def chunk_bytes() -> int:
    """The size of chunk that Dask aims for."""
    return int(parse_bytes(config.get("array.chunk-size")))


def receive(prepare: Callable[..., Call], values: Sequence[object], names: list[str]) -> Arguments:
    """Types are found as for any call, from an array without elements in each one's place."""
    lazy: list[tuple[object, Any, str]] = []

    def blank(value: object, name: str) -> object:
        if not holds_dask([value]):
            return value
        if isinstance(value, tuple):
            return like(value, (blank(field, name) for field in value))
        array = _as_array(value, name)
        lazy.append((np.zeros((0,) * array.ndim, array.dtype.newbyteorder("=")), array, name))
        return lazy[-1][0]

    call = prepare(*map(blank, values, names))
    for value, type_, name in zip(values, uncurry(call.type)[0], names, strict=True):
        if holds_dask([value]) and (record := next(filter(limit_of, records_in(type_)), None)):
            message = (
                f"{name} has a Dask array, and its type has a {record.name}, which none can hold"
            )
            raise argument_error(message, "pass numbers, and convert them in Arr, as `toEnum` does")
    flattened, kinds = [], []
    for given in call.flattened:
        found = next((entry[1:] for entry in lazy if given.base is entry[0]), None)
        if found is None:
            # The caller may change its array before the result is computed.
            value, kind = np.array(given, order="C"), Kind.AtHand
        elif prod(found[0].numblocks) == 1:
            value, kind = settled(found[0]), Kind.Later
        else:
            value = settled(_in_rows(*found))
            kind = Kind.Uncounted if isnan(value.shape[0]) else Kind.Counted
        flattened.append(value)
        kinds.append(kind)
    return Arguments(call, flattened, tuple(kinds))


def _as_array(value: Any, name: str) -> Any:
    if isinstance(value, list):
        advice = "join them with `dask.array.stack`, or pass a tuple"
        raise argument_error(f"{name} is a list that holds Dask arrays", advice)
    is_frame = hasattr(type(value), "to_dask_array") and getattr(value, "ndim", 0) > 0
    array = of_frame(value, name) if is_frame else value
    array = getattr(array, "data", array)  # as xarray keeps it
    if not isinstance(array, da.Array):
        message = f"{name} is a {type(value).__name__}, which cannot be read as an array"
        raise argument_error(message, "make a Dask array of it, as `dask.array.from_delayed` does")
    chunks = type(da.utils.meta_from_array(array))
    if not isinstance(array.dtype, np.dtype) or chunks not in (np.ndarray, np.memmap):
        message = f"{name} has chunks of the class {chunks.__name__}, and Arr reads NumPy's ndarray"
        raise argument_error(message, "convert them with `map_blocks`, or `dask.array.ma.filled`")
    return array


def _in_rows(array: Any, name: str) -> Any:
    """With each chunk holding whole rows, and no larger for that than Dask likes them."""
    if any(map(isnan, array.shape[1:])):
        message = f"the length of the rows of {name} is not yet known"
        raise argument_error(message, "call `compute_chunk_sizes()` on it first")
    if prod(array.numblocks[1:]) == 1:
        return array
    chunks: dict[int, Any] = dict.fromkeys(range(1, array.ndim), -1)
    if not isnan(array.shape[0]):
        size = array.dtype.itemsize
        largest = max(chunk_bytes(), prod(map(max, array.chunks)) * size)
        most = max(1, largest // max(1, prod(array.shape[1:]) * size))
        chunks[0] = tuple(
            min(most, rows - start)
            for rows in array.chunks[0]
            for start in range(0, rows or 1, most)
        )
    # Dask joins chunks in the dtype of the first, and without their masks.
    check = partial(checked_block, array.chunks, array.dtype, name)
    meta = np.zeros((0,) * array.ndim, array.dtype)
    return array.map_blocks(check, dtype=array.dtype, meta=meta).rechunk(chunks)
