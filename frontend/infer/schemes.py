"""Polymorphic types: made from a signature, used at fresh unknowns, and written into HIR."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...lang.dtypes import DType
from ...lang.source import Span
from .. import classes, hir
from ..limits import count_type
from ..resolve.written_types import Signature
from ..types import Constraint
from .lifting import Elem
from .solver import Solver, resolve
from .terms import Con, Place, Term, Var, find, peel


@dataclass
class Scheme:
    """`forall variables. term`. The context is on the variables: their classes and elements."""

    term: Term
    variables: Sequence[Var] = field(default_factory=list)
    is_signed: bool = False

    def constraints(self, table: classes.Table, span: Span) -> tuple[Constraint, ...]:
        found = []
        for variable in self.variables:
            type_ = resolve(variable, span)
            if variable.element:
                found.append(Constraint("Elem", (type_, resolve(variable.element, span))))
            for name in table.essential(variable.classes):
                found.append(Constraint(name, (type_,)))
        return tuple(found)


def from_signature(solver: Solver, signature: Signature) -> Scheme:
    """The scheme that a signature states. Its variables are rigid, for the body to be checked."""
    rigid = {v: Var(solver.level + 1, solver.type_variable(v.name)) for v in signature.variables}
    origin = Place(signature.span, "this signature")
    variable = {**solver.scoped, **rigid}.__getitem__
    term = solver.term(signature.type, variable, origin)
    for constraint in signature.constraints:
        subject, *rest = (solver.term(type_, variable, origin) for type_ in constraint.types)
        base = peel(subject)[1]
        if isinstance(base, Var) and constraint.class_name == "Elem":
            base.element = rest[0]
            solver.require(base.element, "Element", origin)
        elif isinstance(base, Var):
            solver.assume(base, constraint.class_name, origin)
    for whole in rigid.values():
        _share_lifted_classes(solver, whole, origin)
    return Scheme(term, list(rigid.values()), is_signed=True)


def _share_lifted_classes(solver: Solver, whole: Var, origin: Place) -> None:
    """Given `Elem t e`, `Num t` holds exactly if `Num e` does; so for all that arrays lift."""
    element = whole.element
    head = element.head if isinstance(element, Con) else None
    for name in classes.LIFTED:
        if isinstance(element, Var) and (name in whole.classes or name in element.classes):
            solver.assume(whole, name, origin)
            solver.assume(element, name, origin)
        elif isinstance(head, DType) and name in classes.classes_of(head):
            solver.assume(whole, name, origin)


def instantiate_scheme(
    solver: Solver, scheme: Scheme, origin: Place
) -> tuple[Term, dict[Var, Var]]:
    """The type of one use, and the unknown that stands for each of the scheme's variables."""
    fresh = {variable: solver.fresh() for variable in scheme.variables}
    copies: dict[Con, Con] = {}

    def copy(term: Term) -> Term:
        term = find(term)
        if isinstance(term, Var):
            return fresh.get(term, term)
        if term not in copies:
            copies[term] = Con(term.head, [copy(argument) for argument in term.arguments])
        return copies[term]

    for variable, unknown in fresh.items():
        for name in variable.classes:
            solver.require(unknown, name, origin)
        if variable.element:
            solver.add(Elem(solver, origin, unknown, copy(variable.element)))
    term = copy(scheme.term) if fresh else scheme.term
    count_type(len(copies) + len(fresh), origin.span)
    return term, fresh


def instantiate_binding(
    solver: Solver, binding: hir.Binding, origin: Place
) -> tuple[Term, list[Var]]:
    """The same for a top-level binding that has been checked already."""
    fresh = {variable: solver.fresh() for variable in binding.variables}
    for constraint in binding.constraints:
        terms = [solver.term(type_, fresh.__getitem__, origin) for type_ in constraint.types]
        if constraint.class_name == "Elem":
            solver.add(Elem(solver, origin, *terms))
        else:
            solver.require(terms[0], constraint.class_name, origin)
    return solver.term(binding.type, fresh.__getitem__, origin), list(fresh.values())
