"""Unification with classes, and the way from `Type` to `Term` and back.

A class constraint sits on the variable that it constrains, and moves inwards when the variable
is bound: `Num t` with `t = [a]` becomes `Num a`. So there is no list of constraints to simplify,
and a binding's context is just the classes of the variables that it generalises.
"""

from collections.abc import Callable, Sequence

from ...lang.dtypes import DType
from ...lang.source import Span
from .. import classes
from ..limits import MAX_RANK, MAX_TYPE_SIZE, count_type, rank_too_high, type_too_large
from ..types import Function, Type, TypeVar, arguments_of, head_name, parts, variables_in
from .errors import ambiguous, explain
from .terms import (
    APPLIED,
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
    as_application,
    assemble,
    fields_of,
    find,
    generic_of,
    head_of,
    inside,
    own_arguments,
    peel,
    term_of,
    variables,
)

_ON_RANKS = frozenset({"Element", "Ord"})  # the classes that `lifting.py` waits for


class Solver:
    """The state of inference for one group of top-level definitions."""

    def __init__(self, owner: str, table: classes.Table) -> None:
        self.table, self.level = table, 0
        self.scoped: dict[TypeVar, Term] = {}  # what the `forall`s around have brought into scope
        self.allows_functions = self.has_refused_function = False  # in arrays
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
        elif isinstance(a, Con) and isinstance(b, Con) and APPLIED in (a.head, b.head):
            if not (as_application(a) and as_application(b)):
                raise Mismatch(a, b)
            for x, y in zip(as_application(a), as_application(b), strict=True):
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
            for part, needed in self._context(term, class_name, origin):
                self._require(part, needed, origin)
        elif class_name not in term.classes:
            if term.quantified and class_name not in classes.IMPLICIT:
                raise NoInstance(class_name, term, origin)
            before = _ON_RANKS & term.classes.keys()
            self.assume(term, class_name, origin)
            if before != _ON_RANKS & term.classes.keys():
                self._wake(term)

    def assume(self, variable: Var, class_name: str, origin: Place) -> None:
        """Arrays are in `Ord` and in `Num`. But an ordered number is none: `xs > 0` is wrong."""
        for name in self.table.implied(class_name):
            variable.classes.setdefault(name, origin)
        if "Ord" in variable.classes and "Num" in variable.classes:
            variable.classes.setdefault("Element", variable.classes["Ord"])

    def _context(self, term: Con, name: str, origin: Place) -> list[tuple[Term, str]]:
        """The classes that some parts of `term` must be in, for it to be in this one."""
        head = term.head
        if isinstance(head, DType) and name in classes.classes_of(head):
            return []
        if head == APPLIED:
            if name not in (*classes.IMPLICIT, "Show"):
                self.pending.append(waiting := Unreduced(self, origin, term, name))
                waiting.attempt()
            return []
        if instance := self.table.instances.get((name, head_name(generic_of(term)))):
            own, wanted = own_arguments(term), arguments_of(instance.type)
            values = {v: x for v, x in zip(wanted, own, strict=True) if isinstance(v, TypeVar)}
            if len(values) < len(wanted):  # as in `instance C [Double]`
                values = {variable: self.fresh() for variable in variables_in(instance.type)}
                self._equate(term_of(instance.type, values), term, origin.span)
            return [(term_of(c.types[0], values), c.class_name) for c in instance.constraints]
        fields = fields_of(term)
        if isinstance(head, RecordHead):
            derived = head.record.deriving
        elif head == TUPLE:
            derived = classes.STRUCTURAL.difference(() if fields else classes.ARITHMETIC)
        elif head == FUNCTION and name == "Data" and self.allows_functions:
            return []
        else:
            self.has_refused_function |= head == FUNCTION and name == "Data"
            raise NoInstance(name, term, origin)
        if name not in (*derived, "Data", "Element", "Show"):
            raise NoInstance(name, term, origin)
        return [(field, "Data" if name == "Element" else name) for field in fields]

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
        fresh = dict(self.scoped)
        return [self.term(t, lambda v: fresh.setdefault(v, self.fresh()), origin) for t in types]


class Unreduced:
    """`f a` must be in a class, and `f` is not known yet."""

    def __init__(self, solver: Solver, place: Place, term: Con, class_name: str) -> None:
        self._solver, self.place, self.term, self.class_name = solver, place, term, class_name
        self.is_solved = False

    @property
    def function(self) -> Term:
        term = find(self.term)
        while arguments := inside(term, APPLIED):
            term = find(arguments[0])
        return term

    def attempt(self) -> None:
        if isinstance(function := self.function, Var):
            function.watchers[self] = None
        else:
            self.is_solved = True
            self._solver.require(self.term, self.class_name, self.place)


def resolve(term: Term, span: Span) -> Type:
    """The final type of `term`, once inference is over. What is still unknown gets its default."""
    return _resolve(term, span)[0]


def _resolve(term: Term, span: Span) -> tuple[Type, int]:
    term = find(term)
    if isinstance(term, Var):
        if term.quantified:
            return term.quantified, 1
        is_plain = "Num" in term.classes or all(map(classes.is_built_in, term.classes))
        if not (is_plain and (default := classes.default_for(term.classes))):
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
