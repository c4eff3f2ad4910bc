"""How a compiled function is called, and how it fails."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import Any, NamedTuple

import numpy as np

from .diagnostics import Diagnostic
from .dtypes import DType
from .numbers import show_float
from .source import Span


class Order(Enum):
    RowMajor = "RowMajor"
    ColumnMajor = "ColumnMajor"
    Strided = "Strided"


@dataclass(frozen=True, slots=True)
class Layout:
    """What the code may assume of an array argument's strides.

    `RowMajor` and `ColumnMajor` arrays are contiguous. A `Strided` one promises only that
    `unit_axis`, if there is one, steps by a single element. `axes` promises more: that the array
    is contiguous with its axes in that order, outermost first, and that results may lie so too.
    `inner` are the sizes of its last axes, for code that depends on them.
    """

    order: Order = Order.RowMajor
    unit_axis: int | None = None
    axes: tuple[int, ...] | None = None
    inner: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class FlatType:
    """One scalar or array that crosses the boundary. A tuple or record is a flattened parameter per
    field.

    `dtype` is that of a complex number's parts, which are interleaved as in C and NumPy.
    """

    dtype: DType
    rank: int
    is_complex: bool = False


class Donation(NamedTuple):
    """The caller wants a result in the memory of an argument, which the code may therefore change.

    Both are positions of flattened parameters. The array is row-major, is not complex, and overlaps
    no other argument.
    """

    argument: int
    result: int


MOST_VALUES = 4  # that a failure can show
TEXT = "text"
_MOST_CALLS = 12


@dataclass(frozen=True, slots=True)
class Failure:
    """A run-time error: `text`'s parts, with one of the failing code's `Int`s between each two.

    `kinds` says what those stand for, if not for themselves. Each is the name of a dtype, and a
    float comes as the bits of a `Double`. `TEXT` is the address of a C string, for its reader to
    free. `calls` are those that led here, from the innermost.
    """

    code: str
    text: tuple[str, ...]
    span: Span | None
    hint: str | None = None
    calls: tuple[Span, ...] = ()
    kinds: tuple[str, ...] = ()

    def message(self, values: Sequence[Any]) -> str:
        shown = map(_shown, self.kinds, values) if self.kinds else values
        rest = zip(shown, self.text[1:], strict=False)
        return self.text[0] + "".join(f"{value}{part}" for value, part in rest)

    def diagnostic(self, values: Sequence[object]) -> Diagnostic:
        message, hint = self.message(values), self.hint
        if self.code == "IndexOutOfRange" and "index -" in message:
            hint = "an index does not count from the end: use `last xs`, or `length xs - k`"
        return Diagnostic(self.code, message, self.span, hint, self.notes)

    @property
    def notes(self) -> tuple[tuple[Span, str], ...]:
        notes = [(call, "called from here") for call in self.calls]
        if (skipped := len(notes) - _MOST_CALLS) > 1:
            through = self.calls[-1], f"called from here, through {skipped} more calls"
            notes[_MOST_CALLS - 1 :] = [through]
        return tuple(notes)


def _shown(kind: str, value: int) -> str:
    if kind == TEXT:
        text = ctypes.string_at(value) if value else b"(there is no memory for the message)"
        ctypes.CDLL(None).free(ctypes.c_void_p(value))
        return text.decode(errors="replace")
    dtype = DType[kind]
    if not dtype.is_float:
        return str(dtype.wrap(value))
    real = np.int64(value).view(np.float64)
    return show_float(real if dtype is DType.Double else real.astype(np.float32))


@dataclass(eq=False)
class Callee:
    """What a call names, in every IR: a procedure of the program, or a C function on arrays.

    One that `calls_c` must be called once, in order, and on the caller's thread.
    """

    name: str
    span: Span
    calls_c: bool = False
    is_recursive: bool = False


@dataclass(eq=False)
class CFunction(Callee):
    """It gives a number if it `returns` one, and then the arrays at the `written` positions."""

    calls_c: bool = True
    returns: DType | None = None
    written: tuple[int, ...] = ()


# Of code that was made for other sizes. The user never sees it, since the call then starts again.
OTHER_VERSION = Failure("OtherVersion", ("the code has no version for these sizes",), None)


class OtherVersion(Exception):
    """That failure, on its way to the caller that will compile the rest."""


class Assumption(Flag):
    """What the code takes for granted. If it is wrong, the call likewise starts again."""

    SizesFit = auto()
    NoTies = auto()

    @property
    def failure(self) -> Failure:
        return Failure(str(self.name), ("the code assumes what does not hold",), None)

    @staticmethod
    def among(failures: Iterable[Failure]) -> "Assumption":
        codes = {failure.code for failure in failures}
        return Assumption(sum(one.value for one in Assumption if one.name in codes))


NO_ASSUMPTIONS, ALL_ASSUMPTIONS = Assumption(0), ~Assumption(0)


class WrongAssumption(Exception):
    """Its failure, on the way to the caller that will compile code without it."""

    def __init__(self, assumption: Assumption) -> None:
        self.assumption = assumption
