"""What the generator makes: typed terms, the declarations that they may use, and their text."""

import re
from dataclasses import dataclass
from functools import cached_property

from .datatypes import INTEGER, Type
from .table import names_in

_SIGNATURE = "Int -> [Int] -> [Int]"


@dataclass(frozen=True)
class Term:
    """`$1` in its `form` is its first part. `scope` has the variables that it may use."""

    form: str
    type: Type
    parts: tuple = ()
    scope: frozenset = frozenset()
    notes: frozenset = frozenset()

    def text(self, is_checked=False):
        """If it `is_checked`, an `Integer` that needs more than 64 bits is an error in GHC."""
        parts = [part.text(is_checked) for part in self.parts]
        form = self.form
        if is_checked:
            form = re.sub(r"\b(sum|product|gcd|lcm) ", r"\1Checked ", form)
        text = re.sub(r"\$(\d+)", lambda found: parts[int(found[1]) - 1], form)
        text = text if re.fullmatch(r"\w+", text) else f"({text})"
        return f"(fits {text})" if is_checked and self.type == INTEGER else text

    def walk(self):
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True, eq=False)
class Program:
    """`f k xs ys` gives the `body`. It has what the executors of `differential` ask of a program.

    `owners` says which of the `declarations` has a constructor, a field or a method.
    """

    body: Term
    declarations: dict
    owners: dict
    seed: int
    is_near_limits: bool = False

    schedule, is_dense, recurses, traits, imports = "locality", True, True, frozenset(), ""

    def calls(self, *names):
        return bool(names_in(self.definitions).intersection(names))

    def has(self, note):
        return any(note in term.notes for term in self.body.walk())

    def entry(self, name, is_checked=False):
        body = self.body.text(is_checked)
        return f"{name} :: {_SIGNATURE} -> {self.body.type}\n{name} k0 xs ys = {body}\n"

    @cached_property
    def definitions(self):
        """The entry, after the declarations that it needs."""
        needed, texts = set(), [self.entry("f")]
        for text in texts:
            names = {self.owners.get(name, name) for name in names_in(text)}
            for name in sorted(names & self.declarations.keys() - needed):
                needed.add(name)
                texts.append(f"{self.declarations[name]}\n")
        return "".join(reversed(texts))

    @cached_property
    def source(self):
        return f"module Generated (f) where\n{self.definitions}"

    def numbered(self, number):
        return re.sub(r"(?m)^f\b", f"f_{number}", self.definitions)

    def __str__(self):
        return self.definitions
