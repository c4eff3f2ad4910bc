"""What a caller knows about an argument before the function has been specialised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .types import Record, Type

NumberKind: TypeAlias = Literal["bool", "int", "float", "complex"]


@dataclass(frozen=True, slots=True)
class Unknown:
    """Nothing is known."""


@dataclass(frozen=True, slots=True)
class Exact:
    """A NumPy array or scalar, whose type never converts."""

    type: Type


@dataclass(frozen=True, slots=True)
class Number:
    """A Python number, or lists of them nested `rank` deep.

    It takes the element type that the function needs, or else `Int` or `Double`. A lone number
    may also stand for an array. The `kind` of an empty list is `None`.
    """

    kind: NumberKind | None
    rank: int = 0


@dataclass(frozen=True, slots=True)
class Fields:
    """A Python tuple. It fits a tuple, a record, or an array of either with an array per field.

    It has a `constructor` if it is one of Arr's own records.
    """

    fields: tuple[Hint, ...]
    constructor: str | None = None


@dataclass(frozen=True, slots=True)
class Words:
    """A str, or lists of them nested `rank` deep. Each is a `String`, or names a constructor.

    If they all have one character, they may be `Char`s.
    """

    char: Type
    rank: int
    may_be_chars: bool
    must_be_chars: bool


@dataclass(frozen=True, slots=True)
class Cases:
    """Values of the sum type `declared`, in lists nested `rank` deep.

    `fields` has those of each tag that occurs: as one list of values, unless `rank` is 0. Another
    program may have a different type of the same name, so `apart` is the type with a digest of its
    declaration after a `#` in its module's name.
    """

    declared: Record
    apart: Record
    rank: int
    fields: tuple[tuple[int, tuple[Hint, ...]], ...]


Hint: TypeAlias = Unknown | Exact | Number | Fields | Words | Cases
