"""Builds well-typed terms, and learns their sizes by trying them.

A type says nothing of sizes. So each term that gets a name is evaluated by the reference on two
small inputs, the probes. Two sizes count as equal if they are so on both, and a term that fails on
one is dropped. A wrong guess does no harm: the program then fails on some input, in the reference
as in Arr.
"""

import math
import random
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import numpy as np

from .datatypes import (
    BOOL,
    INT,
    TEXT,
    Array,
    Function,
    Product,
    Variable,
    all_sizes,
    base,
    classes,
    fill,
    inside,
    rank,
    resized,
    sizes,
    stand_in,
    substitute,
    variables,
)
from .inputs import values_of
from .programs import DIMENSIONS, Argument
from .reference.evaluator import result_of
from .reference.run import Exhausted, Failure, Unknown, run
from .reference.values import leaves, shape_of
from .signatures import LIFTED, Instance, Signature
from .terms import Term

_PROBES = (0, 1)
_PROBE_FUEL = 800
_MOST_ELEMENTS = 6000  # in a term's value on a probe
_MOST_AXES, _MOST_FIELDS = 6, 8
_NESTED_LAMBDAS = 8


class Reject(Exception):
    """The term that is being written does not work out."""


class GiveUp(Exception):
    """The program takes too long to write."""


def require(condition):
    if not condition:
        raise Reject


class Writer:
    def __init__(self, seed, functions, haskell=False):
        """`functions` are signatures by name. With `haskell`, no arithmetic is lifted."""
        self.random, self._values = random.Random(seed), np.random.default_rng(seed)
        self.functions, self.haskell = functions, haskell
        self.dimensions, self.traits = list(DIMENSIONS), set()
        self.may_fail, self.has_guards = False, True
        self.patience = 4000  # the fuel for all the probes
        self.arguments, self.most_arguments = [], 6
        self.visible = []  # the names in scope, the newest last
        self.depth = 0  # in lambdas
        self.within = None  # in one of the program's own functions, whether it has a signature
        self.kept = set()  # the names that are not written out where they are used
        self._lets, self._numbers, self._samples = [], count(), [{} for _ in _PROBES]

    # Choices

    def pick(self, *options):
        return self.random.choice(options)

    def one_in(self, odds):
        return self.random.random() * odds < 1

    def fresh(self, prefix="v"):
        return f"{prefix}{next(self._numbers)}"

    # Names

    def _declare(self, type_, samples, name=None):
        term = Term("name", type_, note=name or self.fresh())
        for names, sample in zip(self._samples, samples, strict=True):
            names[term.note] = sample
        return term

    def _random_samples(self, type_, kind="any"):
        closed = substitute(type_, stand_in)
        counts = fill(closed, lambda _, axes: math.prod(max(size[:2]) for size in axes))
        require(max(leaves(counts)) <= _MOST_ELEMENTS)
        return [values_of(closed, kind, lambda s, k=k: s[k], False, self._values) for k in _PROBES]

    def _completed(self, type_):
        return resized(type_, lambda size: size or (3, 2, next(self._numbers)))

    def _pattern(self, type_, samples, is_taken_apart):
        if not (isinstance(type_, Product) and is_taken_apart):
            self.visible.append(self._declare(type_, samples))
            return self.visible[-1]
        fields = zip(type_.fields, zip(*samples, strict=True), strict=True)
        parts = tuple(self._pattern(*field, self.one_in(2)) for field in fields)
        return Term("product", type_, parts, self.one_in(2))

    def _sample(self, term, names):
        try:
            return result_of(term, names, min(_PROBE_FUEL, self.patience))
        finally:
            self.patience -= min(_PROBE_FUEL, self.patience) - run.fuel
            if self.patience <= 0:
                raise GiveUp

    def _probe(self, term, is_guarded):
        """Its type with its sizes, and its values. Where it has none, random ones stand in."""
        try:
            samples = [self._sample(term, names) for names in self._samples]
        except Exhausted:
            raise Reject from None
        except (Failure, Unknown) as error:
            is_sized = getattr(error, "code", "") not in ("ShapeMismatch", "RaggedRows")
            is_meant = isinstance(error, Unknown) or (self.may_fail and self.one_in(4))
            require(is_guarded or (is_sized and is_meant))
            type_ = self._completed(term.type)
            return type_, self._random_samples(type_)
        arrays = leaves(tuple(samples))
        require(len(arrays) <= len(_PROBES) * _MOST_FIELDS)
        require(all(a.size <= _MOST_ELEMENTS and a.ndim <= _MOST_AXES for a in arrays))
        known = [size for part in term.walk() for size in all_sizes(part.type) if size]
        known = {size[:2]: size for size in sorted(known, key=len)}
        return self._sized(term.type, samples, 0, known, _selects(term)), samples

    def _sized(self, type_, samples, axis, known, selects):
        if isinstance(type_, Product):
            pairs = zip(type_.fields, zip(*samples, strict=True), strict=True)
            fields = tuple(self._sized(*pair, axis, known, selects) for pair in pairs)
            return replace(type_, fields=fields)
        if not isinstance(type_, Array):
            return type_
        size = tuple(shape_of(sample)[axis] for sample in samples)
        size = (*size, next(self._numbers)) if selects else known.get(size, size)
        return Array(self._sized(type_.row, samples, axis + 1, known, False), size)

    def named(self, term, is_guarded=False, is_visible=True):
        """A name for it. One that `is_guarded` may fail on the probes."""
        if term.form == "name":
            return term
        name = self._declare(*self._probe(term, is_guarded))
        self._lets.append((name, term))
        self.visible += [name] * is_visible
        return name

    def assume(self, name, result):
        """On the probes, a local function that is not yet written gives some value of this type."""
        samples = self._random_samples(self._completed(result))
        self._declare(None, [lambda *_, x=x: x for x in samples], name)

    def define(self, name, function):
        """From now on the probes can call this lambda."""
        self._declare(None, [self._sample(function, names) for names in self._samples], name)

    def fields(self, term):
        """Those of a tuple or a record, by a pattern."""
        if term.form == "product":
            return term.parts
        pattern = self._pattern(*self._probe(term, False), is_taken_apart=True)
        self._lets.append((pattern, term))
        return pattern.parts

    def argument(self, type_, values="any"):
        """An old or a new argument of `f`, unless there can be none of this type."""
        is_given = all(s in DIMENSIONS or s == (s[0], s[0]) for s in all_sizes(type_))
        records = any(getattr(inner, "record", None) for inner in inside(type_))
        if self.within is not None or not is_given or (self.haskell and records):
            return None
        alike = (type_, all_sizes(type_), values)
        old = [a.term for a in self.arguments if (a.type, all_sizes(a.type), a.values) == alike]
        is_full = len(self.arguments) >= self.most_arguments
        if old and (is_full or self.one_in(2)):
            return self.pick(*old)
        if is_full:
            return None
        name = self._declare(type_, self._random_samples(type_, values), self.fresh("a"))
        self.arguments.append(Argument(name.note, type_, values))
        return name

    def size(self, size):
        """A term for it: the length of some array, a number, or one more argument."""
        is_constant = size == (size[0], size[0])
        arguments = [argument.term for argument in self.arguments] if self.within is None else []
        found = [term for term in (*arguments, *self.visible) if size in sizes(term.type)]
        if is_constant and (not found or found[0].note.startswith("a")):
            return self.number(size[0], INT)
        if not found:
            require(size in DIMENSIONS and (name := self.argument(INT, size)))
            return name
        array = found[0] if size in DIMENSIONS and self.one_in(2) else found[-1]
        axis = sizes(array.type).index(size)
        if axis == 0 or (axis == 1 and (self.haskell or self.one_in(3))):
            return self.call("length", self.call("transpose", array) if axis else array)
        return self.call("!", self.call("shape", array), axis)

    # Blocks

    def block(self, write):
        """The term that `write` gives, inside the bindings that it makes."""
        before, self._lets, count = self._lets, [], len(self.visible)
        try:
            term = write()
            for pattern, value in reversed(self._lets):
                term = self._let(pattern, value, term)
            return term
        finally:
            self._lets = before
            del self.visible[count:]

    def _let(self, pattern, value, body):
        if pattern.free.isdisjoint(body.free):
            return body
        is_once = pattern.form == "name" and body.uses(pattern.note) == 1
        if is_once and pattern.note not in self.kept and not self.one_in(12):
            return body.substitute(pattern.note, value)
        return Term("let", body.type, (pattern, value, body))

    def function(self, parameters, write, may_destructure=True):
        """A lambda, whose body is `write` of its parameters."""
        require(self.depth < _NESTED_LAMBDAS)
        count, self.depth = len(self.visible), self.depth + 1
        try:
            patterns = [
                self._pattern(t, self._random_samples(t), may_destructure and not self.one_in(3))
                for t in map(self._completed, parameters)
            ]
            body = self.block(lambda: write(*patterns))
        finally:
            self.depth -= 1
            del self.visible[count:]
        type_ = Function(tuple(parameters), body.type)
        return Term("lambda", type_, (*patterns, body), not self.one_in(4))

    @contextmanager
    def at_top_level(self, is_declared):
        """For the body of one of the program's own functions, which sees no name of its caller."""
        before = self.visible, self.within
        self.visible, self.within = [], is_declared
        try:
            yield
        finally:
            self.visible, self.within = before

    # Terms

    def annotated(self, term):
        require(not variables(term.type))
        return Term("annotated", term.type, (term,))

    def number(self, value, type_, is_bare=False):
        is_signed = not isinstance(type_, Variable) and not str(type_).startswith("Word")
        require("Num" in classes(type_) and not rank(type_))
        require((is_signed or value >= 0) and (value % 1 == 0 or "Fractional" in classes(type_)))
        literal = Term("literal", type_, note=value)
        return literal if is_bare else self.annotated(literal)

    def truth(self, value):
        return Term("literal", BOOL, note=value)

    def text(self, value):
        return Term("literal", TEXT, note=value)

    def choice(self, test, then, otherwise):
        require(then.type == otherwise.type)
        return Term("if", then.type, (test, then, otherwise))

    def tuple(self, *fields):
        return Term("product", Product(tuple(field.type for field in fields)), fields)

    def list(self, *items):
        """The first item decides the type of any numbers among the others."""
        rest = (self.bare(item) for item in items[1:])
        return Term("list", Array(items[0].type, (len(items),) * 2), (items[0], *rest))

    def bare(self, term):
        """Without its annotation, if it is a number."""
        is_number = term.form == "annotated" and term.parts[0].form == "literal"
        return term.parts[0] if is_number else term

    def instance(self, signature):
        return Instance(signature, self.admits)

    def admits(self, type_, wanted):
        is_lifted = isinstance(type_, Array) and "Num" in wanted
        return wanted <= classes(type_) and not (self.haskell and is_lifted)

    def call(self, function, *arguments, result=None):
        """An argument is a term, a Python number, or the `write` of a lambda."""
        signature = function if isinstance(function, Signature) else self.functions.get(function)
        require(signature)
        if signature.name in LIFTED:
            return self._arithmetic(signature, *arguments)
        instance, declared = self.instance(signature), signature.type.parameters
        parts, decided = [*arguments], set()
        for type_, part in zip(declared, parts, strict=True):
            if isinstance(part, Term):
                require(instance.unify(type_, part.type))
                if not isinstance(type_, Function) and self.bare(part) is part:
                    decided |= variables(type_)
        for k, type_ in enumerate(declared):
            if callable(parts[k]):
                parts[k] = self.function([instance[t] for t in type_.parameters], parts[k])
                require(instance.unify(type_, parts[k].type))
        require(result is None or instance.unify(signature.type.result, result))
        for k, type_ in enumerate(declared):
            if not isinstance(parts[k], Term):
                require(instance.is_closed(type_) or instance.unify(type_, INT))
                parts[k] = self.number(parts[k], instance[type_], variables(type_) <= decided)
            elif variables(type_) <= decided:
                parts[k] = self.bare(parts[k])
        term = Term("call", instance[signature.type.result], (*parts,), signature)
        return self.annotated(term) if term.is_open else term

    def _arithmetic(self, signature, *operands):
        """The operands may differ in rank, and a number needs no annotation beside a term."""
        terms = [x for x in operands if isinstance(x, Term)]
        deepest = max(terms, key=lambda term: rank(term.type))
        element = base(deepest.type)
        require(self.instance(signature).unify(signature.type.result, deepest.type))
        require(all(base(term.type) == element for term in terms))
        parts = [x if isinstance(x, Term) else self.number(x, element, True) for x in operands]
        if len(terms) == 2 and self.bare(parts[0]) is parts[0]:
            parts[1] = self.bare(parts[1])
        if self.within is False and rank(deepest.type):
            # Without a signature, nothing else need tell the ranks apart.
            parts = [part if part.is_open else self.annotated(part) for part in parts]
        return Term("call", deepest.type, (*parts,), signature)


def _selects(term):
    """Whether the length of its result depends on a test of the elements."""
    if term.form != "call":
        return term.form == "comprehension"
    tests = (t for t in term.note.type.parameters if isinstance(t, Function) and t.result == BOOL)
    return term.callee == "concatMap" or (any(tests) and term.callee != "until")
