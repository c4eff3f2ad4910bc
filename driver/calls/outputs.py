"""Arrays given as `out=`: whether each can hold its result, and the call that fills them."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ...backend.entry.arrays import AnyArray, is_readable, numpy_dtype
from ...core_ir.specialise.boundary import is_plain, limit_of
from ...frontend.types import Type
from ...lang.diagnostics import argument_error
from .importing import is_masked
from .records import arranged
from .results import first_object, leaf_types, leaves, nesting_of

if TYPE_CHECKING:
    from ...backend.entry.executable import Executable

_MOST_WORK: Any = 1 << 20  # in NumPy's search for a shared element, which may be exponential


def targets_in(out: object, type_: Type) -> list[Any]:
    """What `out` has for each flattened parameter of a result of this type."""
    has_tags = not is_plain(type_)
    if has_tags and (record := first_object(type_)):
        message = f"the result holds a {record.name}, which `out` cannot receive"
        raise argument_error(message, "take the result that the call returns")
    targets = list(leaves(arranged(out, type_, "`out`"), nesting_of(type_)))
    return list(map(_as_stored, targets, leaf_types(type_))) if has_tags else targets


def _as_stored(target: Any, type_: Type) -> Any:
    """The tag of two constructors is an `int8` to the caller, and a `Bool` inside."""
    if limit_of(type_) != 2:
        return target
    check_target(target, np.dtype(np.int8), np.ndim(target))
    return target.view(bool)


def call_into(out: object, executable: "Executable", type_: Type, inputs: Sequence[Any]) -> object:
    """Runs `executable` and leaves its result in `out`, which nests as the result does.

    The code writes straight into an array where nothing could tell; the others get a copy.
    """
    targets = targets_in(out, type_)
    for target, flat_type in zip(targets, executable.interface.results, strict=True):
        check_target(target, numpy_dtype(flat_type), flat_type.rank)
    check_apart(targets)
    direct = [target if _is_private(target, inputs) else None for target in targets]
    results = list(leaves(executable(*inputs, *direct), nesting_of(type_)))
    for target, result in zip(targets, results, strict=True):
        if target.shape != np.shape(result):
            raise argument_error(
                f"`out` has the shape {target.shape}, and the result {np.shape(result)}"
            )
    for target, result in zip(targets, results, strict=True):
        if result is not target:
            np.asarray(target)[...] = result  # as the code does, whatever a subclass would do
    return out


def check_target(target: object, dtype: np.dtype[Any], rank: int) -> None:
    if not isinstance(target, np.ndarray):
        raise argument_error(f"`out` needs a NumPy array, and has a {type(target).__name__}")
    if is_masked(target):
        message = "`out` is a masked array, and its mask would hide parts of the result"
        raise argument_error(message, "pass its `.data`")
    if target.ndim != rank or target.dtype.newbyteorder("=") != dtype:
        raise argument_error(
            f"`out` has rank {target.ndim} and dtype {target.dtype}, "
            f"and the result rank {rank} and dtype {dtype}"
        )
    if _overlaps_itself(target):
        raise argument_error("`out` has elements that share memory, so some would be lost")
    if not target.flags.writeable:
        raise argument_error("`out` is read-only")


def check_apart(targets: Sequence[AnyArray]) -> None:
    """They may interleave, as the columns of a matrix do. No element is read."""
    try:
        overlap = any(np.shares_memory(a, b, _MOST_WORK) for a, b in combinations(targets, 2))
    except np.exceptions.TooHardError:
        overlap = True
    if overlap:
        message = "two arrays in `out` share memory, so one result would be lost"
        raise argument_error(message, "give each result an array of its own")


def _overlaps_itself(array: AnyArray) -> bool:
    if array.flags.forc:
        return False
    axes = sorted((abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1)
    reach, is_nested = array.itemsize, True
    for stride, size in axes:
        is_nested &= stride >= reach
        reach += stride * (size - 1)
    if is_nested or array.nbytes > reach:
        return not is_nested
    # Only strides that were set by hand come this far.
    offsets = sum(np.ix_(*(stride * np.arange(size) for stride, size in axes)))
    return bool(np.diff(np.sort(offsets, axis=None)).min() < array.itemsize)


def _is_private(target: AnyArray, inputs: Sequence[Any]) -> bool:
    overlaps = any(np.may_share_memory(target, other) for other in inputs)
    return target.flags.c_contiguous and is_readable(target) and not overlaps
