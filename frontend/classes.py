"""The table of classes and instances, with the rows that are built in.

Three classes are never written by a user, and a signature gains them silently where its body
needs them: `Data` holds no function, `Element` is not an array, and `Part` is what a `Complex`
is made of. `Elem t e` relates two types, so it is a constraint of its own: see `infer/lifting.py`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ..lang.dtypes import DType
from .types import Array, Complex, Constraint, Record, Scalar, Type, TypeVar, head_name

_SUPERCLASSES = {
    "Data": (),
    "Element": ("Data",),
    "Part": ("Element",),
    "Show": ("Data",),
    "Eq": ("Data",),
    "Ord": ("Eq",),
    "Enum": ("Element",),
    "Bounded": ("Element",),
    "Bits": ("Eq", "Element"),
    "Num": ("Data",),
    "Real": ("Num", "Ord", "Element"),
    "Integral": ("Real", "Enum"),
    "Fractional": ("Num",),
    "Floating": ("Fractional",),
    "RealFrac": ("Real", "Fractional"),
    "RealFloat": ("RealFrac", "Floating"),
}

IMPLICIT = frozenset({"Data", "Element", "Part"})
ARITHMETIC = ("Floating", "Fractional", "Num")  # a tuple's, if they are all its fields'
LIFTED = (*ARITHMETIC, "Eq", "Data")  # an array's, exactly if they are its element's
STRUCTURAL = frozenset({"Eq", "Ord", "Show", "Bounded", *ARITHMETIC})  # derived field by field
WRITTEN = {name: name for name in _SUPERCLASSES if name not in IMPLICIT} | {"FiniteBits": "Bits"}
DEFAULTS = (DType.Int64, DType.Double)


class Method(NamedTuple):
    """`name` and `default` are global. `variable` is the class's own."""

    name: str
    class_name: str
    variable: TypeVar
    type: Type
    constraints: tuple[Constraint, ...]
    default: str | None


class Class(NamedTuple):
    """Its variable takes `arity` arguments. `methods` are by the names that an instance writes."""

    superclasses: tuple[str, ...]
    arity: int = 0
    methods: Mapping[str, Method] = {}


class Instance(NamedTuple):
    """`methods` has the definition of each method that it gives, by their global names.

    It is None if the instance is built in: then each method has the library's own definition.
    """

    type: Type
    constraints: tuple[Constraint, ...] = ()
    methods: Mapping[str, str] | None = None


@dataclass
class Table:
    """A class's name is `Module.Name` if it is a user's. A type constructor has one instance."""

    classes: dict[str, Class] = field(default_factory=dict)
    instances: dict[tuple[str, str], Instance] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)  # by global name
    primitives: dict[str, Method] = field(default_factory=dict)  # of the library's `prim`s
    users: tuple[tuple[object, tuple[str, ...]], ...] = ()  # each user's row, with its definitions

    def copy(self) -> "Table":
        rows = dict(self.classes), dict(self.instances), dict(self.methods)
        return Table(*rows, self.primitives, self.users)

    def implied(self, name: str) -> tuple[str, ...]:
        """A class, and then all its superclasses."""
        if name in _SUPERCLASSES:
            return implied(name)
        parents = self.classes[name].superclasses
        return (name, *dict.fromkeys(above for parent in parents for above in self.implied(parent)))

    def essential(self, names: Collection[str]) -> list[str]:
        """Those of `names` that no other implies."""
        redundant = {ancestor for name in names for ancestor in self.implied(name)[1:]}
        return [name for name in names if name not in redundant]

    def declared(self, class_name: str, type_: Type) -> Instance | None:
        """The instance, if an `instance` declaration made it."""
        found = self.instances.get((class_name, head_name(type_)))
        return found if found and found.methods is not None else None


def built_in() -> Table:
    """Tuples and derived instances have no rows, since they follow from their fields."""
    table = Table({name: Class(parents) for name, parents in _SUPERCLASSES.items()})
    for name, instance in _built_in_instances():
        table.instances[name, head_name(instance.type)] = instance
    return table


def _built_in_instances() -> Iterator[tuple[str, Instance]]:
    a = TypeVar("a", "a")
    for dtype in DType:
        yield from ((name, Instance(Scalar(dtype))) for name in sorted(classes_of(dtype)))
    for name in (*LIFTED, "Ord", "Show"):
        yield name, Instance(Array(a), (Constraint(name, (a,)),))
    for name in (*LIFTED, "Element", "Show"):
        needed = "RealFloat" if name in ARITHMETIC else "Data" if name == "Element" else name
        yield name, Instance(Complex(a), (Constraint(needed, (a,)),))


def is_fieldwise(record: Record) -> bool:
    """Whether it derives its arithmetic."""
    return "Num" in record.deriving


def is_built_in(name: str) -> bool:
    return name in _SUPERCLASSES


def shown(name: str) -> str:
    return name.rpartition(".")[2]


@cache
def implied(name: str) -> tuple[str, ...]:
    """A class, and then the built-in classes that are above it."""
    above = [ancestor for parent in _SUPERCLASSES.get(name, ()) for ancestor in implied(parent)]
    return (name, *dict.fromkeys(above))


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
    return frozenset(ancestor for name in (*names, "Show") for ancestor in implied(name))


def default_for(names: Collection[str]) -> DType | None:
    """The first default type that is in all the built-in ones of these classes."""
    wanted = [*filter(is_built_in, names)]
    return next((dtype for dtype in DEFAULTS if classes_of(dtype).issuperset(wanted)), None)
