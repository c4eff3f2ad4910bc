"""What the generator makes: a typed tree, and what is needed to choose its inputs."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from .datatypes import (
    BOOL,
    WHOLE,
    Array,
    Complex,
    Product,
    Scalar,
    Variable,
    base,
    inside,
    is_flat,
    sizes,
)
from .printer import declaration, definition
from .reference.tensors import REGROUPING
from .reference.values import MEANINGS
from .terms import Term

# The sizes that are known only at run time, each by its lengths on the generator's two probes.
DIMENSIONS = {(3, 4): "n", (4, 2): "m", (2, 5): "p"}
_PLAIN = {"map", "imap", "transpose", "reverse", "take", "drop", "materialize", "+", "-", "*"}
_TOP_LEVEL = re.compile(r"\b(f|g\d+|R\d+|r\d+[a-z])\b")


@dataclass(frozen=True)
class Argument:
    """`values` is "any", "offset" (which may be huge), or a size to equal or to index."""

    name: str
    type: object
    values: object = "any"
    layout: str = "row-major"

    @property
    def term(self):
        return Term("name", self.type, note=self.name)


@dataclass(frozen=True, eq=False)
class Program:
    """One function, `f`, with the records and functions that it uses. Its `traits` are any of:

    mismatches   it needs sizes to be equal that are not, so the compiler may reject it
    named sizes  its signature names its arguments' sizes
    stencil      it repeats a stencil, which is compiled otherwise for a very large array
    """

    body: Term
    arguments: tuple
    traits: frozenset = frozenset()
    schedule: str = "locality"
    seed: int = 0  # of its inputs too

    @cached_property
    def terms(self):
        """All of them, with those of its own functions."""
        found, seen = list(self.body.walk()), set()
        for term in found:
            if term.form == "call" and term.note.body and term.note not in seen:
                seen.add(term.note)
                found += term.note.body.walk()
        return found

    @cached_property
    def functions(self):
        """The signature of each function that it calls."""
        return list(dict.fromkeys(term.note for term in self.terms if term.form == "call"))

    @cached_property
    def records(self):
        types = (inner for term in self.terms for inner in inside(term.type))
        return list(dict.fromkeys(t.record for t in types if isinstance(t, Product) and t.record))

    @property
    def is_dense(self):
        return all(argument.layout == "row-major" for argument in self.arguments)

    def calls(self, *names):
        return any(function.name in names for function in self.functions)

    @cached_property
    def recurses(self):
        """Otherwise than by jumps alone."""
        groups = (term for term in self.terms if term.form == "recursion")
        return any(f.free.intersection(group.note) for group in groups for f in group.parts[:-1])

    @cached_property
    def repeats_a_function(self):
        """Whether one of its own is called from several places."""
        own = (t for t in self.terms if t.form == "invoke" or (t.callee and t.note.body))
        return max(Counter(term.note for term in own).values(), default=0) > 1

    @cached_property
    def has_reference(self):
        return all(f.body or f.meaning or f.name in MEANINGS for f in self.functions)

    @cached_property
    def regroups(self):
        """Whether two executors may give it floating-point numbers that differ."""

        def is_inexact(type_):
            is_real = isinstance(type_, Scalar) and type_ not in (*WHOLE, BOOL)
            return is_real or isinstance(type_, Complex | Variable)

        calls = (term for term in self.terms if term.callee in REGROUPING)
        return not self.has_reference or any(any(map(is_inexact, inside(t.type))) for t in calls)

    @cached_property
    def has_plain_sizes(self):
        """Whether each size is arithmetic on its arguments' sizes, which can always be done."""

        def is_plain(term):
            if term.callee in ("take", "drop"):
                return all(part.form in ("literal", "annotated") for part in term.parts[0].walk())
            return term.callee in _PLAIN or term.form in ("name", "let", "lambda", "annotated")

        return all(is_flat(term.type) or is_plain(term) for term in self.terms)

    @cached_property
    def imports(self):
        modules = {each.module for each in (*self.functions, *self.records)} - {"", "Prelude"}
        return "".join(f"import {module}\n" for module in sorted(modules))

    @cached_property
    def _definitions(self):
        types = [*(self._written(argument.type) for argument in self.arguments), self.body.type]
        main = [f"f :: {' -> '.join(map(str, types))}"]
        main += definition("f", [argument.term for argument in self.arguments], self.body)
        blocks = [[record.text] for record in self.records if record.text]
        own = [declaration(function) for function in self.functions if function.body]
        blocks += [*own[::2], main, *own[1::2]]
        return "\n".join("".join(f"{line}\n" for line in block) for block in blocks)

    def _written(self, type_):
        if "named sizes" not in self.traits or not isinstance(type_, Array):
            return type_
        names = (DIMENSIONS.get(size) or str(size[0]) for size in sizes(type_))
        return f"Tensor [{', '.join(names)}] {base(type_)}"

    @cached_property
    def source(self):
        return f"module Generated (f) where\n{self.imports}{self._definitions}"

    @property
    def lines(self):
        """Of its definitions, without the blank ones."""
        return sum(map(bool, self._definitions.splitlines()))

    def numbered(self, number):
        """Its definitions, under names that no program of another number has."""
        return _TOP_LEVEL.sub(rf"\1_{number}", self._definitions)

    def __str__(self):
        notes = [f"{a.name} is {a.layout}" for a in self.arguments if a.layout != "row-major"]
        notes += [f"the schedule is {self.schedule}"] * (self.schedule != "locality")
        return "".join(f"-- {note}\n" for note in notes) + self.imports + self._definitions
