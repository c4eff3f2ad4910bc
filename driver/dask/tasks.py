"""The functions that Dask's tasks call. None of them changes an input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from math import isnan
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray, numpy_dtype
from ...lang.diagnostics import Diagnostic, RunError, argument_error
from ...lang.faults import entry_point
from ...lang.signature import FlatType
from ...tensor_ir.partition.plan import DEFERRED
from ..calls.importing import as_array
from .program import Program


@dataclass(frozen=True)
class Failed:
    """In place of a stage's outputs, if it fails before anything is known to need it."""

    delay: int
    error: RunError


@dataclass(frozen=True)
class Kernel:
    """A stage, as a function. `intact` has the position and the delay of each such input."""

    program: Program
    number: int
    signature: str
    delay: int | None
    intact: tuple[tuple[int, int], ...]

    @entry_point
    def __call__(self, *inputs: Any) -> Any:
        executable = self.program.executable(self.number, self.signature)
        interface, values = executable.interface, list(inputs)
        failures = {value.delay: value.error for value in inputs if isinstance(value, Failed)}
        for position, delay in self.intact:
            values[position] = delay not in failures
        try:
            arguments = map(_argument, values, interface.arguments)
            found = executable(*arguments, *[None] * len(interface.results))
        except RunError as error:
            cause = failures[int(error.diagnostic.message)] if error.code == DEFERRED else error
            if self.delay is None:
                raise cause from None
            return Failed(self.delay, cause.with_traceback(None))
        pairs = zip(found, interface.results, strict=True)
        results = tuple(
            x if flat_type.rank else numpy_dtype(flat_type).type(x) for x, flat_type in pairs
        )
        return results if len(results) > 1 else results[0]


def blank(flat_type: FlatType) -> AnyArray:
    """An array without elements, or a zero."""
    return np.zeros((0,) * flat_type.rank, numpy_dtype(flat_type))


def _argument(value: Any, flat_type: FlatType) -> Any:
    """A stage is compiled for aligned, row-major arrays."""
    dtype = numpy_dtype(flat_type)
    if isinstance(value, Failed):
        value = blank(flat_type)
    array = np.require(value, dtype, ["C", "A", "E"]).view(dtype)
    return array if flat_type.rank else array[()]


def _helper(function: Callable[..., Any]) -> Callable[..., Any]:
    @entry_point
    @wraps(function)
    def passing_failures_on(*inputs: Any) -> Any:
        failed = next((value for value in inputs if isinstance(value, Failed)), None)
        return failed or function(*inputs)

    return passing_failures_on


@entry_point
def checked(chunk: Any, shape: tuple[float, ...], dtype: np.dtype[Any], name: str) -> AnyArray:
    """An argument's chunk. Code reads it by the shape and the dtype that Dask only declares."""
    is_number = isinstance(chunk, int | float | complex)
    array = as_array(np.asarray(chunk) if is_number else chunk, f"a chunk of {name}")
    pairs = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(a != b and not isnan(a) for a, b in pairs):
        message = f"a chunk of {name} has the shape {array.shape}, and its `chunks` say {shape}"
        raise argument_error(message, "give `map_blocks` the `chunks` of its result")
    if not array.size:
        return np.empty(array.shape, dtype)
    if not np.can_cast(array.dtype, dtype, "equiv"):
        raise argument_error(
            f"a chunk of {name} has the dtype {array.dtype}, and its array declares {dtype}",
            "declare the true dtype in `meta`, or convert each chunk; "
            "a merge turns integers into floats where it leaves gaps, which `fillna` fills",
        )
    return array


def checked_block(
    chunks: Sequence[Sequence[float]],
    dtype: np.dtype[Any],
    name: str,
    chunk: Any,
    block_id: Any = (),
) -> AnyArray:
    """`checked`, for `map_blocks`."""
    shape = tuple(sizes[k] for sizes, k in zip(chunks, block_id, strict=True))
    return checked(chunk, shape, dtype, name)


@_helper
def item(values: Any, position: int) -> Any:
    return values[position]


@_helper
def first(value: Any, *_: Any) -> Any:
    """The others are only waited for."""
    return value


@_helper
def rows(chunk: AnyArray, start: int, stop: int) -> AnyArray:
    return chunk[start:stop]


@_helper
def copied_rows(chunk: AnyArray, start: int, stop: int) -> AnyArray:
    """A view would keep the whole chunk in memory."""
    return chunk[start:stop].copy()


@_helper
def joined(*pieces: AnyArray) -> AnyArray:
    filled = [piece for piece in pieces if len(piece)] or [pieces[0]]
    return np.concatenate(filled) if len(filled) > 1 else filled[0]


@_helper
def edge(count: int, *pieces: AnyArray) -> AnyArray:
    """The first rows of the pieces together, or the last if `count` is negative."""
    part = slice(count, None) if count < 0 else slice(count)
    return np.array(joined(*(piece[part] for piece in pieces))[part])


@_helper
def stacked(*partials: AnyArray) -> AnyArray:
    return np.stack(partials)


@_helper
def chosen(*arms: AnyArray) -> AnyArray:
    """An arm that did not run gives a shape of zeros."""
    return max(arms, key=lambda chunk: sum(chunk.shape))


@_helper
def complex_of(real: AnyArray, imaginary: AnyArray) -> AnyArray:
    result = real.copy()
    result.imag = imaginary.imag
    return result


@_helper
def length(chunk: AnyArray) -> int:
    return len(chunk)


@_helper
def agreed(blame: Diagnostic, *lengths: int) -> int:
    if len(set(lengths)) > 1:
        message = blame.message.format(min(lengths), max(lengths))
        raise RunError(Diagnostic(blame.code, message, blame.span, blame.hint))
    return lengths[0]


@_helper
def linear(a: int, x: int, b: int = 0, y: int = 0) -> int:
    return a * x + b * y
