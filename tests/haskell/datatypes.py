"""Haskell's types, read from text, and the data types that a program may use."""

import re
from dataclasses import dataclass
from typing import NamedTuple


class Type(NamedTuple):
    """`name` is `[]`, `,`, `->`, a type's or a variable's. A function's last part is its result."""

    name: str
    parts: tuple = ()

    @property
    def is_variable(self):
        return self.name.islower()

    def walk(self):
        yield self
        for part in self.parts:
            yield from part.walk()

    def given(self, values):
        """With these types for its variables. One that has an argument gives it to its value."""
        parts = tuple(part.given(values) for part in self.parts)
        name, own = values.get(self.name, (self.name, ()))
        return Type(name, (*own, *parts))

    def __str__(self):
        parts = list(map(str, self.parts))
        if self.name == "[]":
            return f"[{parts[0]}]"
        if self.name in (",", "->"):
            return f"({(', ' if self.name == ',' else ' -> ').join(parts)})"
        return f"({' '.join([self.name, *parts])})" if parts else self.name


INT, INTEGER, DOUBLE, BOOL, CHAR = map(Type, ("Int", "Integer", "Double", "Bool", "Char"))


def list_of(element):
    return Type("[]", (element,))


def parse(text):
    tokens = [*re.findall(r"->|\w+|\S", text), ")"][::-1]

    def separated(mark, part):
        parts = [part()]
        while tokens[-1] == mark:
            tokens.pop()
            parts.append(part())
        return Type(mark, (*parts,)) if parts[1:] else parts[0]

    def function():
        return separated("->", application)

    def application():
        atoms = []
        while tokens[-1] not in ("->", ",", ")", "]"):
            atoms.append(atom())
        return Type(atoms[0].name, (*atoms[0].parts, *atoms[1:]))

    def atom():
        if (token := tokens.pop()) not in "([":
            return Type(token)
        inner = separated(",", function)
        tokens.pop()
        return list_of(inner) if token == "[" else inner

    return function()


def match(declared, type_, values):
    """Whether it is an instance of `declared`. Adds the variables' types to `values`."""
    if declared.is_variable:
        return values.setdefault(declared.name, type_) == type_
    is_alike = (declared.name, len(declared.parts)) == (type_.name, len(type_.parts))
    pairs = zip(declared.parts, type_.parts, strict=False)
    return is_alike and all(match(*pair, values) for pair in pairs)


class Constructor(NamedTuple):
    name: str
    fields: tuple = ()
    labels: tuple = ()

    def applied(self, parts):
        """The text of an expression or a pattern."""
        if self.name == ",":
            return f"({', '.join(parts)})"
        if self.name.startswith(":"):
            return f"({parts[0]} {self.name} {parts[1]})"
        return f"({' '.join([self.name, *parts])})" if parts else self.name


@dataclass(frozen=True)
class Data:
    """Its parameters are `a` and `b`. `normal` maps a value to one that its instances' laws need.

    Among its `classes`, `Finite` is `Enum` and `Bounded` with few values.
    """

    constructors: tuple
    classes: frozenset
    normal: str = ""


def data(constructors, classes, normal=""):
    """From text such as `Nothing | Just a`."""
    types = map(parse, constructors.split("|"))
    return Data(tuple(Constructor(*type_) for type_ in types), frozenset(classes.split()), normal)


_PRELUDE = {
    "Bool": data("False | True", "Eq Ord Finite"),
    "Ordering": data("LT | EQ | GT", "Eq Ord Finite Monoid"),
    "Maybe": data("Nothing | Just a", "Eq Ord"),
    "Either": data("Left a | Right b", "Eq Ord"),
    "Any": data("Any Bool", "Eq Ord Monoid"),
    "All": data("All Bool", "Eq Ord Monoid"),
    **{name: data(f"{name} a", "Eq Ord Monoid") for name in ("Sum", "Product", "Min", "Max")},
    **{name: data(f"{name} (Maybe a)", "Eq Ord Monoid") for name in ("First", "Last")},
}


class Universe:
    """The data types of one program, by name."""

    def __init__(self):
        self.data = dict(_PRELUDE)

    def constructors(self, type_):
        if type_.name == ",":
            return (Constructor(",", type_.parts),)
        values = dict(zip("ab", type_.parts, strict=False))
        own = self.data[type_.name].constructors if type_.name in self.data else ()
        return tuple(c._replace(fields=tuple(t.given(values) for t in c.fields)) for c in own)

    def width(self, type_):
        """How many fields a value has, with all its payloads side by side."""
        if type_.name == "[]":
            return 2 + self.width(type_.parts[0])
        own = self.constructors(type_)
        return (len(own) != 1) + sum(self.width(field) for c in own for field in c.fields)

    def has(self, type_, name):
        """`Flat` holds no array. `Num` is exact and cannot fail, so `Integer` is not in it."""

        def all_have(types):
            return all(self.has(inner, name) for inner in types)

        if name == "Flat":
            fields = (field for c in self.constructors(type_) for field in c.fields)
            return type_.name != "[]" and all_have(fields) and all_have(type_.parts)
        if type_.name == "[]":
            return name == "Monoid" or (name in ("Eq", "Ord") and all_have(type_.parts))
        if type_.name == "," or (type_.name, name) == ("Maybe", "Monoid"):
            return name in ("Eq", "Ord", "Monoid") and all_have(type_.parts)
        if type_.name in self.data:
            is_own = name in self.data[type_.name].classes
            return is_own and (name not in ("Eq", "Ord") or all_have(type_.parts))
        return name in ("Eq", "Ord") or (type_ == INT and name in ("Num", "Measured"))
