"""Unification with classes, and the way from `Type` to `Term` and back.

A class constraint sits on the variable that it constrains, and moves inwards when the variable
is bound: `Num t` with `t = [a]` becomes `Num a`. So there is no list of constraints to simplify,
and a binding's context is just the classes of the variables that it generalises.
"""

from collections.abc import Callable, Sequence

from ...lang.dtypes import DType
from ...lang.source import Span
from ..limits import MAX_RANK, MAX_TYPE_SIZE, count_type, rank_too_high, type_too_large
from ..types import Function, Type, TypeVar, parts
from . import classes
from .errors import ambiguous, explain
from .terms import (
    ARRAY,
    COMPLEX,
    FUNCTION,
    TUPLE,
    Con,
    Escape,
    Failure,
    Infinite,
    Mismatch,
    NoInstance,
    Place,
    RecordHead,
    Term,
    Var,
    Waiting,
    assemble,
    find,
    head_of,
    peel,
    variables,
)


class Solver:
    """The state of inference for one group of top-level definitions."""

    def __init__(self, owner: str) -> None:
        self.level = 0
        self.pending: list[Waiting] = []  # in source order
        self._woken: list[Waiting] = []
        self._owner = owner
        self._quantified = 0
        self._steps = 0  # of the current walk over a type, for the limits
        self._made = 0  # the same, for `term`

    def fresh(self) -> Var:
        return Var(self.level)

    def type_variable(self, name: str) -> TypeVar:
        self._quantified += 1
        return TypeVar(f"{self._owner}#{self._quantified}", name)

    # Equations and classes

    def unify(self, expected: Term, found: Term, place: Place) -> None:
        try:
            self.equate(expected, found, place.span)
        except Failure as failure:
            raise explain(failure, place, expected, found) from None

    def require(self, term: Term, class_name: str, origin: Place) -> None:
        self._steps = 0
        try:
            self._require(term, class_name, origin)
        except Failure as failure:
            raise explain(failure, origin, term, term) from None

    def equate(self, expected: Term, found: Term, span: Span) -> None:
        """`unify`, for a caller that explains a `Failure` itself."""
        self._steps = 0
        self._equate(expected, found, span)
        count_type(self._steps, span)

    def _equate(self, a: Term, b: Term, span: Span) -> None:
        a, b = find(a), find(b)
        if a is b:
            return
        if isinstance(a, Var) and not a.quantified:
            # Binding wakes the watchers, so of two unknowns bind the one that has fewer.
            if isinstance(b, Var) and not b.quantified and len(b.watchers) <= len(a.watchers):
                self._bind(b, a, span)
            else:
                self._bind(a, b, span)
        elif isinstance(b, Var) and not b.quantified:
            self._bind(b, a, span)
        elif (
            isinstance(a, Con)
            and isinstance(b, Con)
            and a.head == b.head
            and len(a.arguments) == len(b.arguments)
        ):
            self._step(span)
            for x, y in zip(a.arguments, b.arguments, strict=True):
                self._equate(x, y, span)
        else:
            raise Mismatch(a, b)

    def _bind(self, variable: Var, term: Term, span: Span) -> None:
        for inner in (term,) if isinstance(term, Var) else variables([term], span):
            if inner is variable:
                raise Infinite
            if inner.level > variable.level:
                if inner.quantified:
                    raise Escape(inner)
                inner.level = variable.level
        steps = self._steps
        for class_name, origin in variable.classes.items():
            if isinstance(term, Con) or class_name not in term.classes:
                self._steps = 0
                self._require(term, class_name, origin)
        self._steps = steps
        variable.link = term
        self._wake(variable)

    def _require(self, term: Term, class_name: str, origin: Place) -> None:
        term = find(term)
        if isinstance(term, Con):
            self._step(origin.span)
            instance = _instance(term, class_name)
            if instance is None:
                raise NoInstance(class_name, term, origin)
            needed, inner = instance
            for part in inner:
                self._require(part, needed, origin)
        elif class_name not in term.classes:
            if term.quantified and class_name not in classes.IMPLICIT:
                raise NoInstance(class_name, term, origin)
            may_be_array = "Element" not in term.classes
            assume(term, class_name, origin)
            if may_be_array and "Element" in term.classes:
                self._wake(term)

    def _step(self, span: Span) -> None:
        self._steps += 1
        if self._steps > MAX_TYPE_SIZE:
            raise type_too_large(span)

    # Constraints that wait

    def add(self, constraint: Waiting) -> None:
        self.pending.append(constraint)
        self._woken.append(constraint)
        self.propagate()

    def propagate(self) -> None:
        """Retry every constraint that has news of its variables, until none has."""
        while self._woken:
            woken, self._woken = self._woken, []
            for constraint in woken:
                if not constraint.is_solved:
                    constraint.attempt()

    def _wake(self, variable: Var) -> None:
        self._woken += variable.watchers
        variable.watchers = {}

    # Types and terms

    def term(self, type_: Type, variable: Callable[[TypeVar], Term], origin: Place) -> Term:
        """`type_` as a term, with what its arrays and complex numbers demand of their parts."""
        self._made = 0
        term = self._term(type_, variable, origin)
        count_type(self._made, origin.span)
        return term

    def _term(self, type_: Type, variable: Callable[[TypeVar], Term], origin: Place) -> Term:
        self._made += 1
        if isinstance(type_, TypeVar):
            return variable(type_)
        if isinstance(type_, Function):
            argument = self._term(type_.argument, variable, origin)
            return Con(FUNCTION, (argument, self._term(type_.result, variable, origin)))
        term = Con(head_of(type_), [self._term(part, variable, origin) for part in parts(type_)])
        if term.head == ARRAY:
            self.require(term.arguments[0], "Data", origin)
        elif term.head == COMPLEX:
            self.require(term.arguments[0], "Part", origin)
        return term

    def instances(self, types: Sequence[Type], origin: Place) -> list[Term]:
        """`types` as terms, with a fresh unknown for each of their variables."""
        fresh: dict[TypeVar, Term] = {}
        return [self.term(t, lambda v: fresh.setdefault(v, self.fresh()), origin) for t in types]


def assume(variable: Var, class_name: str, origin: Place) -> None:
    for name in classes.implied(class_name):
        variable.classes.setdefault(name, origin)


def _instance(term: Con, class_name: str) -> tuple[str, Sequence[Term]] | None:
    """The class that some parts of `term` must be in for it to be in `class_name`, if it can."""
    head, inner = term.head, term.arguments
    if isinstance(head, DType):
        return (class_name, ()) if class_name in classes.classes_of(head) else None
    if head == ARRAY:
        return (class_name, inner) if class_name in classes.LIFTED else None
    if isinstance(head, RecordHead):
        inner = inner[head.arity :]
        structural = {name for own in head.deriving - {"Show"} for name in classes.implied(own)}
    elif head == TUPLE:
        structural = {"Eq", "Ord", "Bounded", *(classes.ARITHMETIC if inner else ())}
    elif head == COMPLEX:
        if class_name in classes.ARITHMETIC:
            return "RealFloat", inner
        structural = {"Eq"}
    else:
        return None
    if class_name in ("Data", "Element"):
        return "Data", inner
    return (class_name, inner) if class_name in structural else None


def resolve(term: Term, span: Span) -> Type:
    """The final type of `term`, once inference is over. What is still unknown gets its default."""
    return _resolve(term, span)[0]


def _resolve(term: Term, span: Span) -> tuple[Type, int]:
    term = find(term)
    if isinstance(term, Var):
        if term.quantified:
            return term.quantified, 1
        if not (default := classes.default_for(term.classes)):
            raise ambiguous(term)
        term.link = Con(default)
        term = term.link
    if not term.resolved:
        if peel(term)[0] > MAX_RANK:
            raise rank_too_high(span)
        inner = [_resolve(argument, span) for argument in term.arguments]
        size = 1 + sum(size for _, size in inner)
        if size > MAX_TYPE_SIZE:
            raise type_too_large(span)
        term.resolved = assemble(term.head, [type_ for type_, _ in inner]), size
    return term.resolved
