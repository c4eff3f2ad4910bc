"""A caller's tuple, with its fields in the order of a function's flattened parameters."""

from collections.abc import Iterable, Sequence
from typing import Any


class Arranged(tuple[Any, ...]):
    """Field `k` is item `positions[k]` of the caller's tuple, whose class is `source`."""

    source: type
    positions: Sequence[int]

    @staticmethod
    def of(fields: Iterable[object], source: type, positions: Sequence[int]) -> "Arranged":
        arranged = Arranged(fields)
        arranged.source, arranged.positions = source, positions
        return arranged


def origin_of(value: tuple[Any, ...]) -> tuple[type, Sequence[int]]:
    """The class of the caller's own tuple, and the place in it of each of `value`'s fields."""
    if isinstance(value, Arranged):
        return value.source, value.positions
    return type(value), range(len(value))
