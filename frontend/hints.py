"""What a caller knows about an argument before the function has been specialised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .types import Type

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
    """A Python tuple. It fits a tuple, a record, or an array of either with an array per field."""

    fields: tuple[Hint, ...]


Hint: TypeAlias = Unknown | Exact | Number | Fields
