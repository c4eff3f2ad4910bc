"""Fitting what a caller knows of its arguments to a function's type."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ..lang.diagnostics import ArgumentError, CompileError, Diagnostic, plural
from ..lang.dtypes import DType
from . import classes, hir
from .hints import Exact, Fields, Hint, Number
from .infer.errors import class_words, dtype_of, show_terms
from .infer.lifting import Elem
from .infer.schemes import instantiate_binding
from .infer.solver import Solver, resolve
from .infer.terms import (
    ARRAY,
    BOOL,
    COMPLEX,
    FUNCTION,
    TUPLE,
    Con,
    Failure,
    NoInstance,
    Place,
    RecordHead,
    Term,
    Var,
    array,
    fields_of,
    find,
    function,
    inside,
    peel,
    unfold,
)
from .parse.lexer import split_qualifier
from .types import Type

_Leaf: TypeAlias = tuple["_Argument", Exact | Number, Term]

_ITSELF = "the argument"  # the origin of the classes that a Python number brings along


def instantiate(
    program: hir.Program, binding: hir.Binding, arguments: Sequence[Hint]
) -> tuple[Type, ...]:
    """Closed types for `binding.variables` that suit `arguments`, or an `ArgumentError`.

    What the arguments leave open is defaulted, as an ambiguous number is.
    """
    solver = Solver(binding.name, program.classes)
    place = Place(binding.span, f"`{split_qualifier(binding.name)[1]}`")
    term, unknowns = instantiate_binding(solver, binding, place)
    apply_hints(solver, term, arguments, binding.parameters, place)
    try:
        solver.propagate()
        for constraint in solver.pending:
            if isinstance(constraint, Elem) and not constraint.is_solved:
                constraint.settle(constraint.base)
                solver.propagate()
        return tuple(resolve(unknown, binding.span) for unknown in unknowns)
    except CompileError as error:
        if not arguments or error.code == "LimitExceeded":
            raise
        raise _error(error.diagnostic.message, error.diagnostic.hint) from None


def apply_hints(
    solver: Solver, term: Term, hints: Sequence[Hint], names: Sequence[str | None], callee: Place
) -> None:
    """Learn from `hints` about the leading arguments of a function of type `term`."""
    terms = [solver.fresh() for _ in hints]
    try:
        solver.equate(term, function(terms, solver.fresh()), callee.span)
    except Failure:
        count = plural(len(unfold(term)[0]), "argument")
        raise _error(f"{callee.what} takes {count}, but is given {len(hints)}") from None
    leaves: list[_Leaf] = []
    for position, (hint, parameter) in enumerate(zip(hints, terms, strict=True)):
        name = names[position] if position < len(names) else None
        argument = _Argument(solver, callee, f"`{name}`" if name else str(position + 1), name)
        leaves += argument.leaves(hint, parameter)
    # A Python number adapts to the rest, so it waits for the arrays, and for the deeper lists.
    leaves.sort(key=lambda leaf: (1, -leaf[1].rank) if isinstance(leaf[1], Number) else (0, 0))
    for argument, leaf, parameter_term in leaves:
        argument.fit(leaf, parameter_term)


def _error(message: str, hint: str | None = None) -> ArgumentError:
    return ArgumentError(Diagnostic("ArgumentError", message, None, hint))


class _Argument:
    def __init__(self, solver: Solver, callee: Place, label: str, name: str | None) -> None:
        self._solver = solver
        self._callee = callee
        self._what = f"argument {label} of {callee.what}"
        self._name = name or "x"

    def leaves(self, hint: Hint, term: Term) -> Iterator[_Leaf]:
        """Take tuples apart. An array of tuples or records is given as one array for each field."""
        if isinstance(hint, Exact | Number):
            yield self, hint, term
        elif isinstance(hint, Fields):
            rank, base = peel(term)
            fields = [self._solver.fresh() for _ in hint.fields]
            found = Con(TUPLE, fields)
            if isinstance(base, Con) and isinstance(base.head, RecordHead):
                found = Con(base.head, [*base.arguments[: base.head.arity], *fields])
            if len(fields) == 1 and found.head == TUPLE:
                raise _error(f"{self._what} is a tuple of 1, but a tuple needs 2 or more")
            self._equate(term, base, found, f"a tuple of {len(fields)}")
            for part, field in zip(hint.fields, fields, strict=True):
                yield from self.leaves(part, array(field, rank))

    def fit(self, hint: Exact | Number, term: Term) -> None:
        solver = self._solver
        if isinstance(hint, Exact):
            [found] = solver.instances([hint.type], self._callee)
            self._equate(term, term, found, show_terms(found)[0], is_array=True)
            return
        kind, rank = hint.kind, hint.rank
        given = f"a list of rank {rank} that holds {kind}s" if rank else f"a Python {kind}"
        element: Term = solver.fresh()
        if kind == "bool":
            element = BOOL
        elif kind == "complex":
            solver.require(element, "Part", self._callee)
            element = Con(COMPLEX, (element,))
        elif kind:
            origin = Place(self._callee.span, _ITSELF)
            solver.require(element, "Num" if kind == "int" else "Fractional", origin)
            solver.require(element, "Element", origin)
        else:
            given = "an empty list"
        if kind and fields_of(peel(term)[1]):
            message = f"{self._what} should be {show_terms(term)[0]}, but it is {given}"
            raise _error(message, "pass a value for each field, or declare the argument a number")
        stands_for_array = rank == 0 and kind != "bool"
        self._equate(term, peel(term)[1] if stands_for_array else term, array(element, rank), given)

    def _equate(
        self, whole: Term, expected: Term, found: Term, given: str, *, is_array: bool = False
    ) -> None:
        [wanted] = show_terms(whole)
        (wanted_rank, wanted_base), (rank, base) = peel(expected), peel(found)
        try:
            self._solver.equate(expected, found, self._callee.span)
            for elem in self._solver.pending:
                if isinstance(elem, Elem) and (known := elem.known_element):
                    self._solver.equate(elem.element, known, self._callee.span)
        except Failure as failure:
            message = f"{self._what} should be {wanted}, but it is {given}"
            target = _numpy_name(wanted_base)
            if isinstance(failure, NoInstance) and failure.origin.what != _ITSELF:
                needed = class_words(failure.class_name)
                message = f"{self._what} is {given}, but {failure.origin.what} needs {needed}"
                default = classes.default_for([failure.class_name])
                target = target or (default and f"np.{default.numpy_name}")
            wants_element = isinstance(failure, NoInstance) and inside(failure.term, ARRAY)
            hint = None
            if isinstance(base, Con) and base.head == TUPLE and not inside(wanted_base, TUPLE):
                hint = "a Python tuple is an Arr tuple; for an array, pass a list"
            elif inside(wanted_base, FUNCTION):
                hint = "it is used as a function; to index an array, write `xs ! i`"
            elif rank > wanted_rank and wants_element:
                hint = "only arithmetic lifts: use `map` or `zipWith`, as in `map (> 0) xs`"
            elif rank < wanted_rank or (rank > wanted_rank and not isinstance(wanted_base, Var)):
                hint = f"its rank is {rank}, not {wanted_rank}"
            elif is_array and target and target != _numpy_name(base):
                hint = f"convert it with `{self._name}.astype({target})`"
            raise _error(message, hint) from None
        if isinstance(base := find(base), Var) and not classes.default_for(base.classes):
            raise _error(f"{self._what} should be an integer, but it is {given}")


def _numpy_name(term: Term) -> str | None:
    if part := inside(term, COMPLEX):
        return "np.complex64" if dtype_of(part[0]) is DType.Float else "np.complex128"
    if not (dtype := dtype_of(term)):
        return None
    special = {DType.BFloat16: "ml_dtypes.bfloat16", DType.Bool: "bool"}
    return special.get(dtype, f"np.{dtype.numpy_name}")
