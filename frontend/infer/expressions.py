"""Hindley-Milner inference: the resolved tree to HIR, one top-level group at a time.

Each expression is checked against the type that its context expects, which may be an unknown, so a
mistake is reported at the leaf that does not fit. Afterwards every use of a binding carries its
type arguments, every literal its type, and the shallower operand of a lifted operator is stretched:

    xs - mean xs    =>    (-) @[Double] xs (stretch 1 (mean @Double xs))
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, assert_never

from ...lang.diagnostics import CompileError
from ...lang.dtypes import DType
from ...lang.source import Span
from .. import hir
from ..classes import Table
from ..parse.lexer import is_bits
from ..resolve import resolved as r
from ..resolve.scope import Constructor
from ..types import INTEGER, Function, Record, Scalar, Type, head_name, parts, uncurry
from .bindings import Bindings, FindGlobal, Later, describe
from .errors import number_as_updates, too_many_arguments, too_many_parameters
from .generalise import Generaliser
from .lifting import Lift, Spread, is_container, unknown_container
from .solver import Solver, resolve
from .terms import (
    ARRAY,
    BOOL,
    FUNCTION,
    TEXT,
    Con,
    Place,
    Term,
    Var,
    array,
    find,
    function,
    inside,
    numeric_fields,
    unfold,
)

T = TypeVar("T")

_EXPRESSION = "this expression"
_PATTERN = "this pattern"
# A number that stands for an array has no length to compare, and `xs > 0` means `map (> 0) xs`.
_ORDERINGS = frozenset(f"Arr.Base.{name}" for name in ("<", "<=", ">", ">=", "min", "max"))
_OPERAND = "%operand"
_TINY_BITS = 24  # the least positive `Half` is 2 ** -24


class Variation:
    """What to check in the place of some parts of a group. This one changes nothing."""

    def replacement(self, e: r.Expr) -> r.Expr:
        return e

    def copy_of(self, use: r.Use) -> Sequence[r.Definition]:
        """The top-level group to check again for this use alone, if any."""
        return ()


AS_WRITTEN = Variation()


def infer_group(
    definitions: Sequence[r.Definition],
    find_global: FindGlobal,
    table: Table,
    variation: Variation = AS_WRITTEN,
) -> hir.Group:
    """Check one cycle of top-level definitions.

    A local `f a x = a * x` can be polymorphic, as in Haskell, or it can learn from its uses that
    `a` and `x` differ in rank, but not both. Haskell's reading is tried first. Likewise a function
    is taken for its twin only if it cannot be itself.
    """
    checker = partial(_Checker, definitions[0].variable.name, find_global, table, variation)
    plain = checker(defers_lifts=False, allows_twins=False)
    try:
        return _check_with_ranks(plain, definitions)
    except CompileError:
        if plain.solver.has_refused_function and (group := _with_functions(checker, definitions)):
            return group
        if not plain.bindings.has_twins:
            raise
        twinned = checker(defers_lifts=False, allows_twins=True)
        try:
            return _check_with_ranks(twinned, definitions)
        except CompileError:
            if any(use.is_twin for use in twinned.bindings.twinned):
                raise
        raise


def _with_functions(
    checker: Callable[..., "_Checker"], definitions: Sequence[r.Definition]
) -> hir.Group | None:
    """An array may hold functions. But one in a result most likely comes of a missing argument."""
    lenient = checker(defers_lifts=False, allows_twins=False)
    lenient.solver.allows_functions = True
    with suppress(CompileError):
        group = lenient.bindings.group(definitions)()
        is_meant = (d.signature or isinstance(d.body, r.ArrayLiteral) for d in definitions)
        results = (
            uncurry(b.type)[1] for b, own in zip(group.bindings, is_meant, strict=True) if not own
        )
        return None if any(map(_has_function, results)) else group
    return None


def _has_function(type_: Type) -> bool:
    return isinstance(type_, Function) or any(map(_has_function, parts(type_)))


def _check_with_ranks(haskell: "_Checker", definitions: Sequence[r.Definition]) -> hir.Group:
    try:
        return haskell.bindings.group(definitions)()
    except CompileError:
        if haskell.generaliser.has_guessed:
            with suppress(CompileError):
                return haskell.again(defers_lifts=True).bindings.group(definitions)()
        raise


def _all(builders: Sequence[Later[T]]) -> tuple[T, ...]:
    return tuple([build() for build in builders])


class _Checker:
    def __init__(
        self,
        owner: str,
        find_global: FindGlobal,
        table: Table,
        variation: Variation,
        *,
        defers_lifts: bool,
        allows_twins: bool,
    ) -> None:
        self.again = partial(
            _Checker, owner, find_global, table, variation, allows_twins=allows_twins
        )
        self._variation = variation
        self.solver = Solver(owner, table)
        self.generaliser = Generaliser(self.solver, defers_lifts=defers_lifts)
        self._new_bindings = partial(
            Bindings,
            self.solver,
            self.generaliser,
            self.check,
            find_global,
            allows_twins=allows_twins,
        )
        self.bindings = self._new_bindings()

    # Expressions

    def check(self, e: r.Expr, expected: Term, role: str = _EXPRESSION) -> Later[hir.Expr]:
        """Check `e` against `expected`. If it does not fit, the diagnostic calls it `role`."""
        e = self._variation.replacement(e)
        solver, span = self.solver, e.span
        place = Place(span, role)
        match e:
            case r.Number(_, value):
                class_name = "Num" if isinstance(value, int) else "Fractional"
                solver.require(expected, class_name, Place(span, "this number"))
                return lambda: hir.Literal(span, value, resolve(expected, span), is_bits(span.text))
            case r.Use():
                term, use = self._use(e)
                solver.unify(expected, term, place)
                return use
            case r.Apply():
                return self._apply(e, expected, place)
            case r.Lifted():
                return self._lifted(e, expected)
            case r.Negative():
                self.check(e.number, expected)
                return lambda: _negative(e, resolve(expected, span))
            case r.Truth(_, truth):
                solver.unify(expected, BOOL, place)
                return lambda: hir.Literal(span, truth, resolve(BOOL, span))
            case r.String(_, text, _) if inside(expected, TEXT) is not None:
                return lambda: hir.String(span, text)
            case r.String():
                return self._characters(e, expected, place)
            case r.Lambda():
                return self._lambda(e, expected, place)
            case r.Let(_, written, result):
                declarations, body = self._declarations(written), self.check(result, expected, role)
                return lambda: hir.Let(span, declarations(), body())
            case r.If(_, condition, then, otherwise):
                branches = [
                    self.check(condition, BOOL, "the condition"),
                    self.check(then, expected, role),
                    self.check(otherwise, expected, "the `else` branch"),
                ]
                return lambda: hir.If(span, *_all(branches))
            case r.Match():
                return self._match(e, expected, role)
            case r.Construct(_, constructor, items):
                whole, terms = self._instance(constructor, place)
                fields = [
                    self.check(item, terms[k], _field_role(constructor, k))
                    for k, item in enumerate(items)
                ]
                solver.unify(expected, whole, place)
                return lambda: _constructed(span, constructor, _all(fields), whole)
            case r.Select(_, (constructor, position, _), record):
                whole, terms = self._instance(constructor, place)
                label = constructor.labels[position]
                product = self.check(record, whole, f"the argument of `{label}`")
                solver.unify(expected, terms[position], place)
                return lambda: hir.Field(span, product(), position)
            case r.Update():
                return self._update(e, expected, place)
            case r.ArrayLiteral(_, items):
                element = self._element(expected, place)
                elements = [self.check(item, element, "this element") for item in items]
                return lambda: hir.ArrayLiteral(span, _all(elements), resolve(element, span))
            case r.Comprehension(_, result, conditions):
                qualifiers = [self._qualifier(qualifier) for qualifier in conditions]
                body = self.check(result, self._element(expected, place), "this element")
                return lambda: hir.Comprehension(span, body(), _all(qualifiers))
            case r.Annotated():
                return self._annotated(e, expected, place)
            case hir.Primitive() | hir.Foreign():
                return lambda: e
        assert_never(e)

    def _infer(self, e: r.Expr) -> tuple[Term, Later[hir.Expr]]:
        if isinstance(e, r.Use):
            return self._use(e)
        term = self.solver.fresh()
        return term, self.check(e, term)

    def _use(self, e: r.Use) -> tuple[Term, Later[hir.Expr]]:
        if self.bindings.knows(e.variable) or not (definitions := self._variation.copy_of(e)):
            return self.bindings.use(e)
        outer, self.bindings = self.bindings, self._new_bindings()
        try:
            return self.bindings.copy(e, definitions)
        finally:
            outer.has_twins |= self.bindings.has_twins
            outer.twinned += self.bindings.twinned
            self.bindings = outer

    def _characters(self, e: r.String, expected: Term, place: Place) -> Later[hir.Expr]:
        """`e.maker` takes a character's code, or an array of them."""
        term, maker = self.bindings.use(e.maker)
        (codes,), result = unfold(term)
        self.solver.unify(expected, result, place)
        type_ = Scalar(DType.Word32)
        items = tuple(hir.Literal(e.span, ord(character), type_) for character in e.value)
        operand = hir.ArrayLiteral(e.span, items, type_) if inside(codes, ARRAY) else items[0]
        return lambda: hir.Apply(e.span, maker(), (operand,))

    def _apply(self, e: r.Apply, expected: Term, place: Place) -> Later[hir.Expr]:
        whole, callee = self._infer(e.function)
        name = describe(e.function.variable) if isinstance(e.function, r.Use) else "this function"
        if isinstance(e.function, r.Use) and e.function.variable.name == "Arr.Tensor.//":
            # A number can stand for an array of pairs, but `n // 2` is surely meant to divide.
            for argument in e.arguments[1:2]:
                if isinstance(argument, r.Number | r.Negative):
                    raise number_as_updates(argument.span)
        is_ordering = isinstance(e.function, r.Use) and e.function.variable.name in _ORDERINGS
        term, arguments = whole, []
        for position, argument in enumerate(e.arguments, 1):
            if not (arrow := inside(term, FUNCTION)):
                known = find(term)
                if isinstance(known, Con) or known.quantified or "Num" in known.classes:
                    callee_site = Place(e.function.span, name)
                    raise too_many_arguments(callee_site, whole, len(e.arguments), argument.span)
                arrow = self.solver.fresh(), self.solver.fresh()
                self.solver.unify(term, Con(FUNCTION, arrow), Place(e.function.span, name))
            if is_ordering and isinstance(argument, r.Number | r.Negative):
                self.solver.require(arrow[0], "Element", Place(e.function.span, name))
            arguments.append(self.check(argument, arrow[0], f"argument {position} of {name}"))
            term = arrow[1]
        self.solver.unify(expected, term, place)
        return lambda: hir.Apply(e.span, callee(), _all(arguments))

    def _lifted(self, e: r.Lifted, expected: Term) -> Later[hir.Expr]:
        solver, name = self.solver, describe(e.operator.variable)
        operator = self.check(e.operator, function([expected, expected], expected))
        # Operands are never deeper than the result, so a scalar result leaves nothing to decide.
        # An ordered unknown is no array, but it may be a tuple that one operand is spread over.
        result = find(expected)
        is_open = (isinstance(result, Var) and not result.quantified) or unknown_container(expected)
        is_scalar = not (is_open or inside(expected, ARRAY) or numeric_fields(expected))
        terms = [expected if is_scalar else solver.fresh() for _ in range(2)]
        left = self.check(e.left, terms[0], f"the left operand of {name}")
        right = self.check(e.right, terms[1], f"the right operand of {name}")
        place = Place(e.operator.span, name)
        for operand, term, other in zip((e.left, e.right), terms, reversed(terms), strict=True):
            if isinstance(operand, r.Number) and is_container(other):
                solver.unify(other, term, place)  # it is that type's number, and never an array
        lift = Lift(solver, place, terms[0], terms[1], expected)
        solver.add(lift)

        def build() -> hir.Expr:
            operands = map(_spread, (left(), right()), lift.spreads)
            return hir.Apply(e.span, operator(), tuple(operands))

        return build

    def _lambda(self, e: r.Lambda, expected: Term, place: Place) -> Later[hir.Expr]:
        taken, rest = unfold(expected)
        if 0 < len(taken) < len(e.parameters) and isinstance(find(rest), Con):
            raise too_many_parameters(place, expected, len(e.parameters))
        terms, result = [self.solver.fresh() for _ in e.parameters], self.solver.fresh()
        self.solver.unify(expected, function(terms, result), place)
        for parameter, term in zip(e.parameters, terms, strict=True):
            self.bindings.assume(parameter, term)
        is_named = place.what.startswith("`")
        body = self.check(
            e.body, result, f"the result of {place.what}" if is_named else _EXPRESSION
        )
        return lambda: hir.Lambda(e.span, tuple([p.name for p in e.parameters]), body())

    def _update(self, e: r.Update, expected: Term, place: Place) -> Later[hir.Expr]:
        # An update may change a type parameter that only the changed fields mention.
        before, old_fields = self._instance(e.constructor, place)
        after, new_fields = self._instance(e.constructor, place)
        record = self.check(e.record, before, "the record to update")
        for position, (old, new) in enumerate(zip(old_fields, new_fields, strict=True)):
            if position not in e.changes:
                self.solver.unify(old, new, place)
        changes = [
            self.check(value, new_fields[position], _field_role(e.constructor, position))
            for position, value in e.changes.items()
        ]
        self.solver.unify(expected, after, place)

        def build() -> hir.Expr:
            product, values = record(), _all(changes)
            return hir.WithFields(e.span, product, tuple(zip(e.changes, values, strict=True)))

        return build

    def _annotated(self, e: r.Annotated, expected: Term, place: Place) -> Later[hir.Expr]:
        signature = e.signature
        [term] = self.solver.instances([signature.type], Place(signature.span, "this annotation"))
        value = self.check(e.value, term, "the annotated expression")
        self.solver.unify(expected, term, place)
        return lambda: hir.Sized(e.span, value(), signature.sizes) if signature.sizes else value()

    def _instance(self, constructor: Constructor, place: Place) -> tuple[Term, list[Term]]:
        origin = Place(place.span, f"`{constructor.name}`")
        whole, *fields = self.solver.instances([constructor.type, *constructor.fields], origin)
        return whole, fields

    def _element(self, expected: Term, place: Place) -> Term:
        """The element type of `expected`, which has to be an array."""
        element = self.solver.fresh()
        self.solver.require(element, "Data", Place(place.span, "this array"))
        self.solver.unify(expected, array(element), place)
        return element

    # Clauses and qualifiers

    def _match(self, e: r.Match, expected: Term, role: str) -> Later[hir.Expr]:
        inferred = [self._infer(value) for value in e.values]
        terms, values = [term for term, _ in inferred], [value for _, value in inferred]
        clauses = [self._clause(clause, terms, expected, role) for clause in e.clauses]
        return lambda: hir.Match(e.span, _all(values), _all(clauses), e.subject, e.is_exhaustive)

    def _clause(
        self, clause: r.Clause, terms: Sequence[Term], expected: Term, role: str
    ) -> Later[hir.Clause]:
        patterns = [self._pattern(p, t) for p, t in zip(clause.patterns, terms, strict=True)]
        where = self._declarations(clause.where)
        bodies = [
            ([self._qualifier(guard) for guard in guards], self.check(result, expected, role))
            for guards, result in clause.bodies
        ]
        return lambda: hir.Clause(
            _all(patterns), where(), tuple([(_all(guards), body()) for guards, body in bodies])
        )

    def _declarations(self, declarations: r.Declarations) -> Later[hir.Declarations]:
        groups = [self.bindings.group(group) for group in declarations.groups]
        return lambda: hir.Declarations(_all(groups))

    def _qualifier(self, qualifier: r.Qualifier) -> Later[hir.Qualifier]:
        match qualifier:
            case r.Condition(written):
                test = self.check(written, BOOL, "this guard")
                return lambda: hir.Condition(test())
            case r.Draw(bound, written, is_generator):
                term = self.solver.fresh()
                if is_generator:
                    value = self.check(written, array(term), "the source of this generator")
                else:
                    value = self.check(written, term)
                pattern = self._pattern(bound, term)
                node = hir.Generator if is_generator else hir.PatternGuard
                return lambda: node(pattern(), value())
            case r.Declarations():
                return self._declarations(qualifier)
        assert_never(qualifier)

    # Patterns

    def _pattern(self, pattern: r.Pattern, term: Term) -> Later[hir.Pattern]:
        match pattern:
            case r.Wildcard():
                return hir.Wildcard
            case r.Named(variable, rest):
                self.bindings.assume(variable, term)
                inner = self._pattern(rest, term)
                return lambda: hir.Named(variable.name, inner())
            case r.Bang(rest):
                inner = self._pattern(rest, term)
                return lambda: hir.Bang(inner())
            case r.Lazy(rest):
                inner = self._pattern(rest, term)
                return lambda: hir.Lazy(inner())
            case r.Typed(signature, rest):
                place = Place(signature.span, _PATTERN)
                self.solver.unify(term, self.solver.instances([signature.type], place)[0], place)
                return self._pattern(rest, term)
            case r.EqualsLiteral(written, operator):
                number = self.check(written, term, _PATTERN)
                equals = self.check(operator, function([term, term], BOOL), _PATTERN)
                return lambda: hir.Equals(hir.Apply(written.span, equals(), (number(),)))
            case r.EqualsTruth(span, value):
                self.solver.unify(term, BOOL, Place(span, _PATTERN))
                yes, no = (hir.Literal(span, v, resolve(BOOL, span)) for v in (True, False))
                subject = hir.Var(span, "%value", False, ())
                test = subject if value else hir.If(span, subject, no, yes)
                return lambda: hir.Equals(hir.Lambda(span, ("%value",), test))
            case r.Fields(span, constructor, items):
                whole, terms = self._instance(constructor, Place(span, _PATTERN))
                self.solver.unify(term, whole, Place(span, _PATTERN))
                fields = [self._pattern(p, t) for p, t in zip(items, terms, strict=True)]
                return lambda: _taken_apart(constructor, _all(fields))
            case r.Elements(span, items, others):
                element = self._element(term, Place(span, _PATTERN))
                first = [self._pattern(part, element) for part in items]
                tail = self._pattern(others, term) if others else None
                return lambda: hir.Elements(_all(first), tail() if tail else None)
        assert_never(pattern)


def _constructed(
    span: Span, constructor: Constructor, fields: tuple[hir.Expr, ...], whole: Term
) -> hir.Expr:
    if constructor.tag is None:
        return hir.Product(span, fields)
    record = resolve(whole, span)
    assert isinstance(record, Record)
    row: list[hir.Expr] = [hir.Blank(span, field) for field in record.fields]
    row[0] = hir.Literal(span, constructor.tag, record.fields[0])
    _, start, stop, _ = record.variants[constructor.tag]
    return hir.Product(span, (*row[:start], *fields, *row[stop:]))


def _taken_apart(constructor: Constructor, fields: tuple[hir.Pattern, ...]) -> hir.Pattern:
    if constructor.tag is None:
        return hir.Fields(fields)
    others = [hir.Wildcard()] * (constructor.variants[constructor.tag].start - 1)
    return hir.Fields((hir.Tag(constructor.tag), *others, *fields))


def _spread(operand: hir.Expr, spread: Spread) -> hir.Expr:
    span = operand.span
    if spread.fields:
        shared = hir.Var(span, _OPERAND, False, ())
        copies = hir.Product(span, tuple([_spread(shared, field) for field in spread.fields]))
        operand = hir.Apply(span, hir.Lambda(span, (_OPERAND,), copies), (operand,))
    return hir.Stretch(span, operand, spread.axes) if spread.axes else operand


def _negative(e: r.Negative, type_: Type) -> hir.Expr:
    # A literal has no negative zero: not for `-0.0`, for the imaginary part of `-1`, or for a
    # number so small that it rounds to zero.
    value, bits = e.number.value, is_bits(e.number.span.text)
    if head_name(type_) == INTEGER or (
        isinstance(type_, Scalar)
        and (type_.dtype.is_integer or value.numerator << _TINY_BITS > value.denominator)
    ):
        return hir.Literal(e.span, -value, type_, bits, is_negated=True)
    negate = hir.Var(e.span, e.negate.variable.name, True, (type_,))
    magnitude = hir.Literal(e.number.span, value, type_, bits, is_negated=True)
    return hir.Apply(e.span, negate, (magnitude,))


def _field_role(constructor: Constructor, position: int) -> str:
    if constructor.labels:
        return f"the field `{constructor.labels[position]}`"
    return f"argument {position + 1} of `{constructor.name}`"
