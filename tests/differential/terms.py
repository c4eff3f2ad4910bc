"""The trees of generated programs. `printer.py` writes them as Arr; `reference/` evaluates them.

| Form          | Parts                             | Note                                 |
|---------------|-----------------------------------|--------------------------------------|
| name          |                                   | its text, which no other name has    |
| literal       |                                   | a Python number, Boolean or string   |
| annotated     | a term                            |                                      |
| call          | all the arguments                 | the function's `Signature`           |
| lambda        | patterns, and the body            | whether it may be written point-free |
| let           | a pattern, its value and the body |                                      |
| if            | a test and two arms               |                                      |
| case          | an array, and the arms of [] and :|                                      |
| product       | the fields                        | whether they are written by name     |
| update        | a record and a new field          | the field's position                 |
| list          | the elements                      |                                      |
| comprehension | the maps and filters that it means|                                      |
| loop          | local functions, and a first jump | the functions' names                 |
| jump          | the arguments of a tail call      | the function's name                  |
| recursion     | local functions, and a body       | the functions' names                 |
| invoke        | the arguments of a call of one    | the function's name                  |
| unending      | the same, if its list has no end  | the function's name                  |

A pattern is a name or a product of patterns. The note of a lambda in a `recursion` says whether the
function has a signature.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from .datatypes import TEXT


@dataclass(frozen=True, eq=False)
class Term:
    form: str
    type: object
    parts: tuple = ()
    note: object = None

    @cached_property
    def free(self):
        """The names that it uses and does not bind."""
        if self.form == "name":
            return frozenset([self.note])
        used = frozenset().union(*(part.free for part in self.parts))
        if self.form in ("jump", "invoke", "unending"):
            return used | {self.note}
        bound = self.note if self.form in ("loop", "recursion") else ()
        return used.difference(bound, *(part.free for part in self.parts[: self.patterns]))

    @property
    def patterns(self):
        """How many of its first parts are patterns."""
        return {"lambda": len(self.parts) - 1, "let": 1}.get(self.form, 0)

    @property
    def callee(self):
        return self.note.name if self.form == "call" else None

    @property
    def is_open(self):
        """Whether it needs an annotation or a context to have its type."""
        if self.form == "literal":
            return not isinstance(self.note, bool) and self.type != TEXT
        return self.form == "call" and bool(self.note.open_variables)

    def with_parts(self, parts):
        return replace(self, parts=tuple(parts))

    def walk(self):
        yield self
        for part in self.parts:
            yield from part.walk()

    def uses(self, name):
        """How often a name is used. A use in a lambda counts twice, since it may be repeated."""
        if self.form == "name" or name not in self.free:
            return int(name in self.free)
        return sum(part.uses(name) for part in self.parts) * (2 if self.form == "lambda" else 1)

    def substitute(self, name, value):
        if name not in self.free:
            return self
        if self.form == "name":
            return value
        return self.with_parts(part.substitute(name, value) for part in self.parts)


def pruned(term):
    """Without the bindings that nothing uses."""
    term = term.with_parts(map(pruned, term.parts)) if term.parts else term
    if term.form == "recursion" and term.parts[-1].free.isdisjoint(term.note):
        return term.parts[-1]
    is_dead = term.form == "let" and term.parts[0].free.isdisjoint(term.parts[2].free)
    return term.parts[2] if is_dead else term
