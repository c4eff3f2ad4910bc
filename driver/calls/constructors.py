"""The Python classes of `data` types: named tuples, and an `IntEnum` for an enumeration.

A sum type's classes depend only on its declaration. So a module, its built library and a pickle
of one of its values all have the same ones.
"""

import json
import keyword
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum
from functools import cache
from hashlib import sha256
from typing import Any, ClassVar

from ...backend.entry.stored_types import read_type, write_type
from ...core_ir.specialise.base.boundary import is_enumeration
from ...frontend.library import library_context
from ...frontend.resolve.scope import Constructor, TypeDefinition
from ...frontend.types import Record, Type, generic
from ..pickling import reduced


def python_name(name: str) -> str:
    return name.replace("'", "_") + "_" * keyword.iskeyword(name)


def make_record(name: str, labels: tuple[str, ...], fields: tuple[Any, ...]) -> tuple[Any, ...]:
    class_: type[tuple[Any, ...]] = _record_class(name, labels)
    return tuple.__new__(class_, fields)


def record_class(record: Record) -> Any:
    """For a type with one constructor."""
    return _record_class(record.constructor, record.labels or _positions(len(record.fields)))


@cache
def _record_class(name: str, labels: tuple[str, ...]) -> Any:
    class_ = _named_tuple(name, labels)
    class_._constructor = name
    # The class has no name that pickle could import.
    class_.__reduce__ = lambda self: reduced("record", name=name, labels=labels, fields=tuple(self))
    return class_


def constructor_name(value: tuple[Any, ...]) -> str | None:
    """That of one of Arr's own records."""
    return getattr(type(value), "_constructor", None)


def like(value: tuple[Any, ...], fields: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple of `fields`. It has the class of `value`, if that tells an Arr type."""
    is_own = isinstance(value, Case) or constructor_name(value)
    return tuple.__new__(type(value), fields) if is_own else tuple(fields)


def _named_tuple(name: str, labels: tuple[str, ...]) -> Any:
    factory: Any = namedtuple
    class_ = factory("Record", map(python_name, labels), rename=True, module="arrlang")
    class_.__name__ = class_.__qualname__ = python_name(name)  # which may be an operator
    return class_


def _positions(count: int) -> tuple[str, ...]:
    return tuple(f"_{k}" for k in range(count))


class Member(IntEnum):
    """A constructor of an enumeration."""

    _sum: "SumType"

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return reduced("constructor", type=self._sum.text, tag=int(self), fields=())


class Case(tuple[Any, ...]):
    """A value of any other sum type. It never equals one that has another constructor."""

    __slots__ = ()
    _sum: ClassVar["SumType"]
    _tag: ClassVar[int]

    def __eq__(self, other: object) -> bool:
        is_another = isinstance(other, Case) and type(other).__name__ != type(self).__name__
        return not is_another and tuple(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("constructor", type=self._sum.text, tag=self._tag, fields=tuple(self))


class SumType:
    """`text` is the declaration, as JSON. `constructors` are members, or subclasses of `Case`."""

    def __init__(self, text: str) -> None:
        record = read_type(json.loads(text))
        assert isinstance(record, Record)
        self.text, self.record = text, record
        self.apart = record  # the type under a name that no other declaration has
        if record.module not in library_context().library:
            digest = sha256(text.encode()).hexdigest()[:16]
            self.apart = replace(record, module=f"{record.module}#{digest}")
        self.enumeration: Any = None
        self.constructors: list[Any]
        if is_enumeration(record):
            factory: Any = Member
            names = [variant.name for variant in record.variants]
            self.enumeration = factory(python_name(record.name), names, module="arrlang", start=0)
            self.enumeration._sum = self
            self.constructors = list(self.enumeration)
        else:
            self.constructors = list(map(self._case, range(len(record.variants))))

    def _case(self, tag: int) -> type:
        name, start, stop, labels = self.record.variants[tag]
        base = _named_tuple(name, labels or _positions(stop - start))
        own = {"__slots__": (), "__module__": "arrlang", "_sum": self, "_tag": tag}
        return type(base.__name__, (Case, base), own)

    def value(self, tag: int, fields: tuple[Any, ...] = ()) -> Any:
        constructor = self.constructors[tag]
        return constructor if self.enumeration else tuple.__new__(constructor, fields)


_SUMS: dict[str, SumType] = {}
_RECENT: dict[int, tuple[Record, SumType]] = {}  # by identity: equal records may be different types


def stored_sum(text: str) -> SumType:
    return _SUMS.get(text) or _SUMS.setdefault(text, SumType(text))


def sum_type(record: Record) -> SumType:
    if not (found := _RECENT.get(id(record))):
        if len(_RECENT) > 1024:
            _RECENT.clear()
        found = _RECENT[id(record)] = record, stored_sum(json.dumps(write_type(generic(record))))
    return found[1]


def constructor_of(record: Record, tag: int | None) -> Any:
    """What a user writes to make a value. One without fields is the value itself."""
    if tag is None:
        return record_class(record)
    _, start, stop, _ = record.variants[tag]
    return sum_type(record).constructors[tag] if stop > start else sum_type(record).value(tag)


def _from_prelude(name: str) -> Any:
    constructor = library_context().scope.values[name]
    assert isinstance(constructor, Constructor) and isinstance(constructor.type, Record)
    return constructor_of(constructor.type, constructor.tag)


@cache
def just() -> Any:
    return _from_prelude("Just")


def char_type() -> Type:
    definition = library_context().scope.types["Char"]
    assert isinstance(definition, TypeDefinition)
    return definition.type


def __getattr__(name: str) -> Any:
    if name not in ("Just", "Left", "Right"):
        raise AttributeError(name)
    return _from_prelude(name)
