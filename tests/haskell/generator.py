"""Writes a well-typed Haskell program from a seed, by choosing a term for each type."""

import random
from dataclasses import replace
from itertools import count

from . import conversions, declarations, forms, table
from .datatypes import INT, INTEGER, Type, Universe, list_of, match
from .programs import Program, Term

_ARGUMENTS = {"k0": INT, "xs": list_of(INT), "ys": list_of(INT)}
_NEAR_LIMITS_ODDS, _PARTIAL_ODDS = 10, 6
_LONGEST = 500  # in characters, of each of a program's two results
_WIDEST = 9  # in fields, since the time to compile grows with them
_LEAST = f"-{2**63 - 1} - 1"  # a literal is negated, and 2^63 does not fit
_LIMITS = (2**63 - 1, _LEAST, 2**62, -(2**62), 2**32, 2**31, -(2**31), 3037000500, 2097152, 3, -1)
_NON_ZERO = "nonZero :: Integer -> Integer\nnonZero n = if n == 0 then 1 else n"


class Writer:
    def __init__(self, seed):
        self.rng, self.universe, self._numbers = random.Random(seed), Universe(), count(1)
        self.declarations, self.owners, self._converters = {"nonZero": _NON_ZERO}, {}, {}
        self.is_near_limits = seed % _NEAR_LIMITS_ODDS == _NEAR_LIMITS_ODDS - 1
        rows = table.rows("limits.txt" if self.is_near_limits else "functions.txt")
        may_fail = self.one_in(_PARTIAL_ODDS)
        self.rows = [row for row in rows if may_fail or "partial" not in row.notes]
        self._usual = declarations.declare(self)

    def one_in(self, n):
        return self.rng.randrange(n) == 0

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    # Types

    def _element(self, depth=2):
        kind = self.rng.choice(["Maybe", "Maybe", "Either", ",", "Box", *[""] * 10]) * bool(depth)
        if not kind:
            return self.rng.choice(self._usual if not self.one_in(3) else declarations.NUMBERS)
        depths = self.rng.choices([0, depth - 1], k=1 + (kind in ("Either", ",")))
        found = Type(kind, tuple(map(self._element, depths)))
        return found if self.is_narrow(found) else found.parts[0]

    def is_narrow(self, type_):
        return self.universe.width(type_) <= _WIDEST

    def any_type(self):
        if self.one_in(4):
            whole = list_of(self.some_type({"Flat"}))
            return Type("Maybe", (whole,)) if self.one_in(5) else whole
        return self._element()

    def some_type(self, classes, scope=()):
        """Often that of a variable, or of its elements. `None` if none is found."""
        seen = [t for name in scope for t in scope[name].walk() if name not in _ARGUMENTS]
        for attempt in range(40):
            if seen and attempt < 2:
                type_ = self.rng.choice(seen)
            elif attempt < 12:
                type_ = self.any_type() if attempt % 2 else self._element()
            else:
                type_ = self.rng.choice(declarations.rare_types())
            if self.admits(type_, classes):
                return type_
        return None

    def admits(self, type_, classes):
        return all(self.universe.has(type_, name) for name in classes)

    def matchable(self, scope):
        own = [t for t in scope.values() if self.universe.constructors(t)]
        return self.rng.choice(own[-3:]) if own and not self.one_in(4) else self.any_type()

    # Conversions

    def _converter(self, write, type_):
        if (write, type_) not in self._converters:
            name = self._converters[write, type_] = self.fresh(write.__name__)
            self.declarations[name] = write(self, type_, name)
        return self._converters[write, type_]

    def maker(self, type_):
        return self._converter(conversions.maker, type_)

    def digest(self, type_):
        return "id" if type_ == INT else self._converter(conversions.digest, type_)

    def built(self, type_, constructor, fields):
        text, own = constructor.applied(fields), self.universe.data.get(type_.name)
        return f"{own.normal} {text}" if own and own.normal else text

    # Terms

    def term(self, type_, scope, depth):
        if type_.name == "->":
            return forms.function(self, type_, scope, depth)
        for _ in range(10 * (depth > 0)):
            is_call = self.is_near_limits or self.rng.random() < 0.6
            write = Writer._any_call if is_call else self.rng.choice(forms.FORMS)
            if found := write(self, type_, scope, depth):
                return found
        return self._leaf(type_, scope)

    def _any_call(self, type_, scope, depth):
        """A row that gives any type would crowd out the others."""
        rows = [row for row in self.rows if self._gives(row, type_)]
        weights = [0.3 if row.classes.get(row.result.name, {""}) <= {"Flat"} else 1 for row in rows]
        return rows and self.call(self.rng.choices(rows, weights)[0], type_, scope, depth)

    def _gives(self, row, type_):
        values = {}
        return match(row.result, type_, values) and all(
            self.admits(value, row.classes[name]) for name, value in values.items()
        )

    def call(self, row, type_, scope, depth):
        """With no `type_`, at any that the row allows."""
        values = {}
        if type_:
            match(row.result, type_, values)
        for name in sorted(row.classes.keys() - values.keys()):
            values[name] = self.some_type(row.classes[name], scope)
        if None in values.values():
            return None
        type_, parameters = row.result.given(values), [t.given(values) for t in row.parameters]
        if not all(self.is_narrow(t) for t in parameters if t.name == "Box"):
            return None
        parts = tuple(self.term(t, scope, depth - 1) for t in parameters)
        is_decided = len(parts) > 1 and row.classes and "Left" not in row.text
        form = row.text if is_decided else f"({row.text}) :: {type_}"
        is_nested = len(scope) > len(_ARGUMENTS) and any(t.name == "[]" for t in parameters)
        return Term(
            form, type_, parts, frozenset(scope), row.notes | ({"slow"} if is_nested else set())
        )

    def _recent(self, names):
        return names[-1 - min(int(self.rng.expovariate(0.7)), len(names) - 1)]

    def _leaf(self, type_, scope):
        def made(form, *parts):
            is_nested = len(scope) > len(_ARGUMENTS) and not self.universe.has(type_, "Flat")
            return Term(form, type_, parts, frozenset(scope), frozenset(["slow"] * is_nested))

        own = [name for name in scope if scope[name] == type_]
        if own and not self.one_in(4):
            return made(self._recent(own))
        if type_ == INTEGER and self.is_near_limits:
            if self.one_in(4):
                return made(f"{self.rng.choice(_LIMITS)} :: Integer")
            return made("toInteger $1", self._leaf(INT, scope))
        if type_.name == "[]" and (self.is_near_limits or not self.one_in(8)):
            element = "toInteger" if self.is_near_limits else self.maker(type_.parts[0])
            source = self.rng.choice(["xs", "xs", "ys"])
            return made(source if type_.parts[0] == INT else f"map {element} {source}")
        name = self._recent([name for name in scope if name not in ("xs", "ys")])
        number = name if scope[name] == INT else f"({self.digest(scope[name])} {name})"
        if type_ == INT:
            return made(f"{self.rng.randint(-2, 5)} :: Int" if self.one_in(3) else number)
        found = made(f"{self.maker(type_)} ({number} + {self.rng.randrange(4)})")
        return (
            found
            if self.universe.has(scope[name], "Flat")
            else replace(found, notes=frozenset(["slow"]))
        )

    def observed(self, term):
        """As an `Int`, or an array or a pair of them."""
        if term.type.name == "," and not self.universe.has(term.type, "Flat"):
            x, y = (
                self.observed(Term(name, t)) for name, t in zip("xy", term.type.parts, strict=True)
            )
            form = f"let {{ (x, y) = $1 }} in ({x.text()}, {y.text()})"
            return Term(form, Type(",", (x.type, y.type)), (term,))
        if term.type.name == "[]":
            return Term(f"map {self.digest(term.type.parts[0])} $1", list_of(INT), (term,))
        return Term(f"{self.digest(term.type)} $1", INT, (term,))

    def result(self):
        """It is built around one row, so that each is as likely as the next."""
        depth = self.rng.choice([1, 2, 2, 3])
        if self.is_near_limits:
            return self.term(self.rng.choice([INTEGER, list_of(INTEGER)]), _ARGUMENTS, depth + 1)
        if self.one_in(4):
            element = self.some_type({"Flat"})
            step = forms.function(
                self, Type("->", (element, self.some_type({"Flat"}))), _ARGUMENTS, depth
            )
            source = self.term(list_of(element), _ARGUMENTS, 1)
            return Term(
                "map $1 $2", list_of(step.type.parts[1]), (step, source), frozenset(_ARGUMENTS)
            )
        return self.call(self.rng.choice(self.rows), None, _ARGUMENTS, depth)


def program(seed):
    w, results = Writer(seed), []
    while len(results) < 2:
        if (found := w.result()) and len(found.text()) <= _LONGEST:
            results.append(w.observed(found))
    body = Term("$1, $2", Type(",", tuple(term.type for term in results)), (*results,))
    return Program(body, w.declarations, w.owners, seed, w.is_near_limits)
