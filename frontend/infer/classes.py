"""The built-in classes: their superclasses, and the element types that belong to them.

Three classes are never written by a user, and a signature gains them silently where its body
needs them: `Data` holds no function, `Element` is not an array, and `Part` is what a `Complex`
is made of. `Elem t e` relates two types, so it is a constraint of its own: see `lifting.py`.
"""

from collections.abc import Collection
from functools import cache

from ...lang.dtypes import DType

_SUPERCLASSES = {
    "Data": (),
    "Element": ("Data",),
    "Part": ("Element",),
    "Eq": ("Data",),
    "Ord": ("Eq", "Element"),
    "Enum": ("Element",),
    "Bounded": ("Element",),
    "Bits": ("Eq", "Element"),
    "Num": ("Data",),
    "Real": ("Num", "Ord"),
    "Integral": ("Real", "Enum"),
    "Fractional": ("Num",),
    "Floating": ("Fractional",),
    "RealFrac": ("Real", "Fractional"),
    "RealFloat": ("RealFrac", "Floating"),
}

IMPLICIT = frozenset({"Data", "Element", "Part"})
ARITHMETIC = ("Floating", "Fractional", "Num")  # a tuple's, if they are all its fields'
LIFTED = (*ARITHMETIC, "Eq", "Data")  # an array's, if they are its element's
WRITTEN = {name: name for name in _SUPERCLASSES if name not in IMPLICIT} | {
    "Show": "Data",
    "FiniteBits": "Bits",
}
DEFAULTS = (DType.Int64, DType.Double)


@cache
def implied(name: str) -> tuple[str, ...]:
    """A class, and then all its superclasses."""
    above = [ancestor for parent in _SUPERCLASSES[name] for ancestor in implied(parent)]
    return (name, *dict.fromkeys(above))


def essential(names: Collection[str]) -> list[str]:
    """Those of `names` that no other implies."""
    redundant = {ancestor for name in names for ancestor in implied(name)[1:]}
    return [name for name in names if name not in redundant]


@cache
def classes_of(dtype: DType) -> frozenset[str]:
    names: tuple[str, ...]
    if dtype.is_integer:
        names = ("Integral", "Bounded", "Bits")
    elif dtype.is_narrow_float:
        names = ("RealFloat", "Enum")
    elif dtype.is_float:
        names = ("RealFloat", "Enum", "Part")
    else:
        names = ("Ord", "Enum", "Bounded", "Bits")
    return frozenset(ancestor for name in names for ancestor in implied(name))


def default_for(names: Collection[str]) -> DType | None:
    """The first default type that is in all these classes."""
    return next((dtype for dtype in DEFAULTS if classes_of(dtype).issuperset(names)), None)
