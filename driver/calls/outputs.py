"""Arrays given as `out=`: whether each can hold its result, and the call that fills them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...backend.abi import Interface
from ...backend.entry.arrays import AnyArray, numpy_dtype
from ...core_ir.specialise.base.boundary import flat_types, is_one_number, is_sum, limit_of, unwrap
from ...frontend.types import Record, Tuple, Type
from ...lang.diagnostics import argument_error
from ...lang.signature import Donation
from .arguments import copied
from .importing import is_masked
from .records import Arranger
from .results import first_object, leaves, nested

if TYPE_CHECKING:
    from ...backend.entry.tables import Nesting

_MOST_WORK: Any = 1 << 20  # in NumPy's search for a shared element, which may be exponential


class Outputs(NamedTuple):
    """`targets` has an array for each flattened result, or None for one that is to be new."""

    given: Any
    arranged: Any
    targets: list[Any]

    @staticmethod
    def of(out: object, type_: Type) -> "Outputs":
        arranged = Arranger(converts=False)(out, type_, "`out`")
        return Outputs(out, arranged, [*_targets(arranged, type_)])

    def checked(self, type_: Type) -> "Outputs":
        """For the host, where all that can be known before the call is the dtypes and the ranks."""
        for target, flat_type in zip(self.targets, flat_types(type_), strict=True):
            if target is not None:
                check_target(target, numpy_dtype(flat_type), flat_type.rank)
        return self

    @property
    def is_whole(self) -> bool:
        return all(target is not None for target in self.targets)


def _targets(out: Any, type_: Type) -> Iterator[Any]:
    element = unwrap(type_)[1]
    is_leaf = is_sum(element) or is_one_number(element)
    fields = element.fields if isinstance(element, Tuple | Record) and not is_leaf else None
    if out is None:
        yield from [None] * len(flat_types(type_))
    elif fields is not None and isinstance(out, tuple) and len(out) == len(fields):
        for part, field in zip(out, fields, strict=True):
            yield from _targets(part, field)
    elif record := first_object(type_):
        message = f"the result holds a {record.name}, which `out` cannot receive"
        raise argument_error(message, "put None in its place, and take what the call returns")
    elif fields is not None:
        raise argument_error(f"`out` needs a tuple of {len(fields)} fields, as the result has")
    elif limit_of(element) == 2:  # its tag is an `int8` to the caller, and a `Bool` inside
        check_target(out, np.dtype(np.int8), np.ndim(out))
        yield out.view(bool)
    else:
        yield out


class Memory(NamedTuple):
    """The code can write straight to the `free` targets, and to those whose donation it takes."""

    inputs: list[Any]
    donations: tuple[Donation, ...]
    free: list[Any]


def share_memory(inputs: Sequence[Any], targets: Sequence[Any]) -> Memory:
    """A target that is also an argument is donated, unless another argument is as much of it.

    Arguments that are smaller parts of it are copied, so that they do not change as they are read.
    """
    if len(given := [target for target in targets if target is not None]) > 1:
        check_apart(given)
    memory, donations = Memory([*inputs], (), [None] * len(targets)), []
    arrays = [(k, x) for k, x in enumerate(inputs) if isinstance(x, np.ndarray)]
    for position, target in enumerate(targets):
        if target is None:
            continue
        flags = target.flags
        if not (flags.c_contiguous and flags.behaved and target.dtype.isnative and target.ndim):
            _check_writable(target)
            continue
        shared = [(k, x) for k, x in arrays if np.may_share_memory(x, target)]
        large = [(k, x) for k, x in shared if x.nbytes >= target.nbytes]
        if not shared:
            memory.free[position] = target
        elif len(large) == 1 and _is_same(large[0][1], target) and target.dtype.kind != "c":
            donations.append(Donation(large[0][0], position))
            for k, part in shared:
                if k != large[0][0]:
                    memory.inputs[k] = copied(part, "an argument", "C")
    return Memory(memory.inputs, tuple(donations), memory.free)


def _is_same(array: AnyArray, target: AnyArray) -> bool:
    if array is target:
        return True
    is_alike = (array.shape, array.dtype) == (target.shape, target.dtype)
    return is_alike and array.flags.c_contiguous and array.ctypes.data == target.ctypes.data


def fill(
    run: Callable[..., Any],
    interface: Interface,
    nesting: "Nesting",
    memory: Memory,
    targets: Sequence[Any],
) -> Any:
    """Runs the code, and gives its result with the targets in their places.

    A target that the code cannot write to, or whose shape it finds wrong, is left for last.
    """
    direct = memory.free + [None] * (len(interface.results) - len(targets))
    for donation in interface.donations:
        direct[donation.result] = targets[donation.result]
    whole = run(*memory.inputs, *direct)
    results = [whole] if nesting is None else [*leaves(whole, nesting)]
    late = [(t, r) for t, r in zip(targets, results, strict=True) if t is not None and t is not r]
    if not late:
        return whole
    for target, result in late:
        if target.shape != np.shape(result):
            raise argument_error(
                f"`out` has the shape {target.shape}, and the result {np.shape(result)}"
            )
    for target, result in late:
        np.asarray(target)[...] = result  # as the code does, whatever a subclass would do
    return nested(nesting, (r if t is None else t for t, r in zip(targets, results, strict=True)))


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
    _check_writable(target)


def _check_writable(target: AnyArray) -> None:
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
