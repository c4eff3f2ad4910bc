"""Fitting what a caller knows of its arguments to a function's type."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ..lang.diagnostics import ArgumentError, CompileError, Diagnostic, plural
from ..lang.dtypes import DType
from . import classes, hir
from .advice.phrase_book import rank_advice
from .hints import Cases, Exact, Fields, Hint, Number, Words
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
from .types import CHAR, INTEGER, MAYBE, Record, Type, generic, head_name

_Leaf: TypeAlias = tuple["_Argument", Exact | Number | Words, Term]
_Path: TypeAlias = tuple[tuple[int, str | None], ...]  # each field's position and label

_ITSELF = "the argument"  # the origin of the classes that a Python number brings along


class WrongDtype(ArgumentError):
    """An array that should be converted to NumPy's `dtype`. Only its caller knows how to say that.

    It lies in the argument `name` at `position`, under the fields of `path`.
    """

    position: int
    name: str
    path: _Path
    dtype: str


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
        argument = _Argument(solver, callee, position, name)
        leaves += argument.leaves(hint, parameter)
    # A Python number adapts to the rest, so it waits for the arrays, and for the deeper lists.
    leaves.sort(key=lambda leaf: _turn(leaf[1]))
    for argument, leaf, parameter_term in leaves:
        argument.fit(leaf, parameter_term)


def _turn(hint: Exact | Number | Words) -> tuple[int, int]:
    if isinstance(hint, Words):
        return 1, hint.may_be_chars and not hint.must_be_chars
    return (2, -hint.rank) if isinstance(hint, Number) else (0, 0)


def _record_of(term: Term) -> Record | None:
    """The element's type, if it is a `data` type."""
    base = peel(term)[1]
    return base.head.record if isinstance(base, Con) and isinstance(base.head, RecordHead) else None


def _holds(term: Term, head: str) -> bool:
    return (record := _record_of(term)) is not None and head_name(record) == head


def _is_enumeration(term: Term) -> bool:
    record = _record_of(term)
    return record is not None and bool(record.variants) and len(record.fields) == 1


def _inside(term: Term) -> Term:
    """With the last field of its element, such as what a `Just` holds, for that element."""
    rank, base = peel(term)
    return array(fields_of(base)[-1], rank)


def _is_same(a: Record, b: Record) -> bool:
    """Whether they were declared alike, in whichever modules."""
    return (a.name, a.variants, len(a.arguments)) == (b.name, b.variants, len(b.arguments))


def _error(message: str, hint: str | None = None) -> ArgumentError:
    return ArgumentError(Diagnostic("ArgumentError", message, None, hint))


class _Argument:
    """An argument, or the field of it at `path`."""

    def __init__(
        self, solver: Solver, callee: Place, position: int, name: str | None, path: _Path = ()
    ) -> None:
        self._solver = solver
        self._callee = callee
        self._position, self._name, self._path = position, name, path
        self._what = f"argument {f'`{name}`' if name else position + 1} of {callee.what}"
        if labels := ".".join(label for _, label in path if label):
            self._what = f"field `{labels}` of {self._what}"

    def _field(self, position: int, label: str | None) -> "_Argument":
        path = (*self._path, (position, label))
        return _Argument(self._solver, self._callee, self._position, self._name, path)

    def _wrong_dtype(self, message: str, dtype: str) -> WrongDtype:
        name = self._name or "x"
        hint = f"convert it to {dtype}" if self._path else f"write `{name}.astype(np.{dtype})`"
        error = WrongDtype(Diagnostic("ArgumentError", message, None, hint))
        error.position, error.name = self._position, name
        error.path, error.dtype = self._path, dtype
        return error

    def leaves(self, hint: Hint, term: Term) -> Iterator[_Leaf]:
        """Take tuples apart. An array of tuples or records is given as one array for each field."""
        is_maybe = isinstance(hint, Cases) and head_name(hint.declared) == MAYBE
        own_rank = hint.rank if isinstance(hint, Cases) and is_maybe else None
        while _holds(term, MAYBE) and (own_rank is None or own_rank > peel(term)[0]):
            term = _inside(term)  # any other value stands for `Just` itself
        if isinstance(hint, Exact | Number | Words):
            yield self, hint, term
        elif isinstance(hint, Cases):
            yield from self._cases(hint, term)
        elif isinstance(hint, Fields):
            self._adopt(hint, term)
            rank, base = peel(term)
            self._refuse_for_data(term, f"a tuple of {len(hint.fields)}")
            fields = [self._solver.fresh() for _ in hint.fields]
            found = Con(TUPLE, fields)
            if isinstance(base, Con) and isinstance(base.head, RecordHead):
                found = Con(base.head, [*base.arguments[: base.head.arity], *fields])
            if len(fields) == 1 and found.head == TUPLE:
                raise _error(f"{self._what} is a tuple of 1, but a tuple needs 2 or more")
            self._equate(term, base, found, f"a tuple of {len(fields)}")
            labels = dict(enumerate(record.labels if (record := _record_of(term)) else ()))
            for k, (part, field) in enumerate(zip(hint.fields, fields, strict=True)):
                yield from self._field(k, labels.get(k)).leaves(part, array(field, rank))

    def _adopt(self, hint: Fields, term: Term) -> None:
        """A record that has instances must not become a tuple, whose own may differ."""
        if hint.constructor and isinstance(base := peel(term)[1], Var):
            rows = self._solver.table.instances.values()
            for record in (generic(row.type) for row in rows):
                if (
                    isinstance(record, Record)
                    and not record.variants
                    and (record.constructor, len(record.fields))
                    == (hint.constructor, len(hint.fields))
                ):
                    [found] = self._solver.instances([record], self._callee)
                    self._equate(term, base, found, f"a `{record.name}`")
                    return

    def _cases(self, hint: Cases, term: Term) -> Iterator[_Leaf]:
        """The type is the program's own, if that has one like it."""
        rows = self._solver.table.instances.values()
        known = [_record_of(term), *(row.type for row in rows)]
        alike = (r for r in known if isinstance(r, Record) and _is_same(r, hint.declared))
        record = generic(next(alike, hint.apart))
        [found] = self._solver.instances([record], self._callee)
        whole = array(found, hint.rank)
        given = show_terms(whole)[0]
        if head_name(record) == MAYBE and any(tag == 0 for tag, _ in hint.fields):
            given = f"a list of rank {hint.rank} that holds None" if hint.rank else "None"
        self._equate(term, term, whole, given, may_advise=False)
        for tag, hints in hint.fields:
            _, start, stop, _ = hint.declared.variants[tag]
            for part, field in zip(hints, fields_of(found)[start:stop], strict=True):
                yield from self.leaves(part, array(field, min(hint.rank, 1)))

    def _refuse_for_data(self, term: Term, given: str) -> None:
        """Nothing but their own values may stand for the library's newtypes, or for a sum type."""
        record = _record_of(term)
        if record and (record.variants or head_name(record) in (INTEGER, CHAR)):
            names = ", ".join(variant.name for variant in record.variants)
            message = f"{self._what} should be {show_terms(term)[0]}, but it is {given}"
            raise _error(message, f"its constructors are {names}" if names else None)

    def _fit_words(self, hint: Words, term: Term) -> None:
        given = f"a list of rank {hint.rank} that holds strs" if hint.rank else "a str"
        is_same_rank = peel(term)[0] == hint.rank
        if _is_enumeration(term) and is_same_rank:
            return
        is_chars = hint.may_be_chars and _holds(term, CHAR) and is_same_rank
        if _holds(term, CHAR) and is_same_rank and not is_chars:
            given += " whose length is not 1"
        if not _holds(term, CHAR):
            self._refuse_for_data(term, given)
        rank = hint.rank + (not (is_chars or hint.must_be_chars))
        [char] = self._solver.instances([hint.char], self._callee)
        self._equate(term, term, array(char, rank), given, may_advise=False)

    def _as_numbers(self, hint: Exact | Number, term: Term) -> Term:
        """`term`, with the numbers that may stand for its element, if that is a `data` type."""
        if isinstance(hint, Number):
            if hint.kind is None:
                return term
            element = Con(DType.Int64) if hint.kind == "int" else None
            given = f"a list of {hint.kind}s" if hint.rank else f"a Python {hint.kind}"
        else:
            [found] = self._solver.instances([hint.type], self._callee)
            dtype, given = dtype_of(peel(found)[1]), show_terms(found)[0]
            element = Con(dtype) if dtype and dtype.is_integer else None
        if _is_enumeration(term) and element:
            return array(element, peel(term)[0])
        is_code = _holds(term, CHAR) and element is not None and element.head is DType.Word32
        if is_code or (_holds(term, INTEGER) and (element or isinstance(hint, Exact))):
            return _inside(term)
        self._refuse_for_data(term, given)
        return term

    def fit(self, hint: Exact | Number | Words, term: Term) -> None:
        solver = self._solver
        while _holds(term, MAYBE):  # another argument has shown it
            term = _inside(term)
        if isinstance(hint, Words):
            self._fit_words(hint, term)
            return
        term = self._as_numbers(hint, term) if _record_of(term) else term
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
        self,
        whole: Term,
        expected: Term,
        found: Term,
        given: str,
        *,
        is_array: bool = False,
        may_advise: bool = True,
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
                target = target or (default and default.numpy_name)
            wants_element = isinstance(failure, NoInstance) and inside(failure.term, ARRAY)
            hint = None
            if isinstance(base, Con) and base.head == TUPLE and not inside(wanted_base, TUPLE):
                hint = "a Python tuple is an Arr tuple; for an array, pass a list"
            elif inside(wanted_base, FUNCTION):
                hint = "it is used as a function; to index an array, write `xs ! i`"
            elif rank > wanted_rank and wants_element:
                hint = "only arithmetic lifts: use `map` or `zipWith`, as in `map (> 0) xs`"
            elif rank < wanted_rank or (rank > wanted_rank and not isinstance(wanted_base, Var)):
                hint = rank_advice(self._name or "x", rank, wanted_rank)
            elif is_array and target and target != _numpy_name(base):
                raise self._wrong_dtype(message, target) from None
            raise _error(message, hint if may_advise else None) from None
        if isinstance(base := find(base), Var) and not classes.default_for(base.classes):
            raise _error(f"{self._what} should be an integer, but it is {given}")


def _numpy_name(term: Term) -> str | None:
    if part := inside(term, COMPLEX):
        return "complex64" if dtype_of(part[0]) is DType.Float else "complex128"
    return dtype.numpy_name if (dtype := dtype_of(term)) else None
