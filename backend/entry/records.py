"""A caller's value, as a tuple of its fields in the order of a function's flattened parameters."""

from collections.abc import Iterable, Sequence
from typing import Any


class Arranged(tuple[Any, ...]):
    """Field `k` is at `positions[k]` in the caller's value, whose class is `source`.

    The positions in anything but a tuple are keys. Messages call the fields by their `names`.
    """

    source: type
    positions: Sequence[Any]
    names: Sequence[str]

    @staticmethod
    def of(
        fields: Iterable[object], source: type, positions: Sequence[Any], names: Sequence[str] = ()
    ) -> "Arranged":
        arranged = Arranged(fields)
        arranged.source, arranged.positions, arranged.names = source, positions, names
        return arranged


def origin_of(value: tuple[Any, ...]) -> tuple[type, Sequence[Any]]:
    """The class of the caller's own value, and the place in it of each of `value`'s fields."""
    if isinstance(value, Arranged):
        return value.source, value.positions
    return type(value), range(len(value))
