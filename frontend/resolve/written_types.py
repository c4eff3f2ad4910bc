"""Types as they are written, to a `Type` and the `Sizes` beside it.

Synonyms are expanded, and `Vector`, `Matrix` and `Tensor` go like them:

    Vector (n + 1) a    =>    Array(a), with Axis(n + 1)
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from typing import NamedTuple

from ...lang.diagnostics import CompileError, compile_error, plural
from ...lang.poly import Poly
from ...lang.source import Span
from .. import classes, sizes
from ..advice.phrase_book import type_for
from ..limits import check_extent
from ..parse import syntax as s
from ..parse.lexer import is_constructor
from ..sizes import Size, Sizes
from ..types import (
    Array,
    Constraint,
    Function,
    Text,
    Tuple,
    Type,
    TypeVar,
    applied,
    arguments_of,
    substitute,
    unapplied,
    variables_in,
)
from ..unsupported import lacks_name
from .fixity import associate
from .scope import (
    TENSOR,
    Ambiguous,
    ClassName,
    Scope,
    TypeDefinition,
    nearest_hint,
    scoped,
    tuple_constructor,
    written_variable,
)

_SIZE_HINT = "a size is a variable, a whole number, `_`, or a sum, difference, product or `div`"


class Signature(NamedTuple):
    """`variables` are in the order of type arguments. Its definition can name those it `scopes`."""

    span: Span
    constraints: tuple[Constraint, ...]
    type: Type
    sizes: Sizes
    variables: tuple[TypeVar, ...]
    scopes: tuple[TypeVar, ...] = ()

    @property
    def text(self) -> str:
        """As it was written, but on one line and without comments."""
        return " ".join(re.sub(r"--.*|\{-[\s\S]*?-\}", " ", self.span.text).split())


def bad_type(message: str, span: Span, hint: str | None = None) -> CompileError:
    return compile_error("InvalidType", message, span, hint)


def find_type(scope: Scope, name: s.Name) -> TypeDefinition:
    definition = scope.types.get(name.text)
    if isinstance(definition, Ambiguous):
        raise definition.error(name)
    if isinstance(definition, ClassName):
        hint = f"a class goes before `=>`, as in `{name.text} a => a -> a`"
        raise bad_type(f"`{name.text}` is a class, not a type", name.span, hint)
    if definition:
        return definition
    if name.text == "Message" and name.span.source.is_library:
        return TypeDefinition(Text())
    raise _unknown("type", name, scope, TypeDefinition)


def find_class(scope: Scope, name: s.Name) -> str:
    """Its name in the table."""
    meaning = scope.types.get(name.text)
    if isinstance(meaning, Ambiguous):
        raise meaning.error(name)
    if isinstance(meaning, ClassName):
        return meaning.name
    if name.text == "Data" and name.span.source.is_library:
        return name.text
    raise _unknown("class", name, scope, ClassName)


def _unknown(what: str, name: s.Name, scope: Scope, kind: type) -> CompileError:
    alike = [n for n, x in scope.types.items() if isinstance(x, kind)]
    hint = type_for(name.text) or nearest_hint(name.text, alike)
    error = compile_error("UnknownName", f"there is no {what} `{name.text}`", name.span, hint)
    return lacks_name(name.text, name.span) or error


def assertions(scheme: s.Scheme) -> Sequence[s.Expr]:
    context = scheme.context
    return context.items if isinstance(context, s.Tuple) else [context] if context else []


def read_signature(
    scheme: s.Scheme, scope: Scope, table: classes.Table, outer: Collection[str] = ()
) -> Signature:
    """`outer` are the type variables that are in scope."""
    bound = [name.text for name in scheme.variables or ()]
    return TypeReader(partial(find_type, scope), {*outer}.difference(bound)).signature(
        scheme, scope, table
    )


def _built_in(name: str) -> TypeDefinition | None:
    """The type constructors that have syntax of their own, when they are written alone."""
    if name[0] == ",":
        whole = tuple_constructor(len(name) + 1).type
    elif name in ("->", "[]"):
        a, b = written_variable("a"), written_variable("b")
        whole = Function(a, b) if name == "->" else Array(a)
    else:
        return None
    return TypeDefinition(whole, None, tuple(v.name for v in variables_in(whole)))


class TypeReader:
    """Reads the types of one signature or declaration, and notes the variables in them."""

    def __init__(
        self, find: Callable[[s.Name], TypeDefinition], outer: Collection[str] = ()
    ) -> None:
        self._find, self._outer = find, outer
        self.type_variables: dict[str, s.Name] = {}
        self.size_variables: dict[str, s.Name] = {}
        self.arities: dict[str, int] = {}

    def signature(
        self, scheme: s.Scheme, scope: Scope, table: classes.Table, arity: int | None = 0
    ) -> Signature:
        type_, type_sizes = self.type(scheme.type, arity)
        check_extent(type_, scheme.type.span)
        constraints = tuple(self.constraint(x, scope, table) for x in assertions(scheme))
        bound = [name.text for name in scheme.variables or ()]
        for text, name in self.type_variables.items():
            if scheme.variables is not None and text not in bound:
                raise bad_type(f"the `forall` does not name `{text}`", name.span, "add it there")
        in_context = [v.name for c in constraints for x in c.types for v in variables_in(x)]
        names = dict.fromkeys([*bound, *in_context, *self.type_variables])
        own = tuple(written_variable(name) for name in names if name in self.type_variables)
        return Signature(scheme.span, constraints, type_, type_sizes, own, own * bool(bound))

    def type(self, written: s.Expr, missing: int | None = 0) -> tuple[Type, Sizes]:
        """It must lack so many arguments, as `Maybe` lacks one; or any number, for None."""
        match written:
            case s.Name(text="_"):
                hint = "name a type or a variable, or leave the signature out"
                raise bad_type("`_` can stand for a size, but not for a type", written.span, hint)
            case s.Name() | s.List(_, []):
                return self.type(s.Apply(written.span, written, []), missing)
            case s.Apply(span, s.Apply(_, function, first), rest):
                return self.type(s.Apply(span, function, [*first, *rest]), missing)
            case s.Apply(span, s.List(brackets, []), arguments):
                return self._application(span, s.Name(brackets, "[]"), arguments, missing)
            case s.Apply(span, s.Name(text=text) as name, arguments):
                if is_constructor(text) or _built_in(text):
                    return self._application(span, name, arguments, missing)
                return self._variable(name, arguments, missing), None
            case _ if missing:
                pass
            case s.Arrow(_, argument, result):
                (before, before_sizes), (after, after_sizes) = map(self.type, (argument, result))
                return Function(before, after), sizes.arrow(before_sizes, after_sizes)
            case s.List(_, [item]):
                element, element_sizes = self.type(item)
                return Array(element), sizes.axis(None, element_sizes)
            case s.Tuple(_, items):
                types, field_sizes = self.fields(items)
                return Tuple(types), field_sizes
        if missing:
            message = f"expected a type that still takes {plural(missing, 'argument')}"
            raise bad_type(message, written.span, "`Maybe`, `[]` and `Either e` each take one")
        hint = "sizes come first, as in `Vector n Double` and `Tensor [b, m, n] Float`"
        raise bad_type("expected a type here", written.span, hint)

    def _variable(self, name: s.Name, arguments: Sequence[s.Expr], missing: int | None) -> Type:
        arity = len(arguments) + (missing or 0)
        if missing is not None and (other := self.arities.setdefault(name.text, arity)) != arity:
            message = f"`{name.text}` takes {plural(arity, 'argument')} here, and {other} elsewhere"
            raise bad_type(message, name.span)
        if name.text not in self._outer:
            self._note(name, self.type_variables, self.size_variables)
        variable: Type = (scoped if name.text in self._outer else written_variable)(name.text)
        return reduce(applied, [self.type(argument)[0] for argument in arguments], variable)

    def fields(self, written: Sequence[s.Expr]) -> tuple[tuple[Type, ...], Sizes]:
        read = [self.type(field) for field in written]
        return tuple(type_ for type_, _ in read), sizes.fields(own for _, own in read)

    def constraint(self, written: s.Expr, scope: Scope, table: classes.Table) -> Constraint:
        match written:
            case s.Apply(span, s.Name(text="Elem"), [whole, element]) if span.source.is_library:
                return Constraint("Elem", (self.type(whole)[0], self.type(element)[0]))
            case s.Apply(_, s.Name() as class_, [s.Name() as name]):
                found = find_class(scope, class_)
                if not is_constructor(name.text):
                    return Constraint(found, (self.type(name, table.classes[found].arity)[0],))
        raise bad_type("a constraint is a class and a type variable, as in `Num a`", written.span)

    def _application(
        self, span: Span, name: s.Name, arguments: Sequence[s.Expr], missing: int | None
    ) -> tuple[Type, Sizes]:
        definition = _built_in(name.text) or self._find(name)
        if definition is TENSOR and len(arguments) == 2:
            return self._tensor(*arguments)
        count = len(definition.parameters)
        missing = max(0, count - len(arguments)) if missing is None else missing
        if len(arguments) + missing != count:
            form = " ".join([name.text, *definition.parameters[: count - missing]])
            message = f"`{name.text}` takes {plural(count, 'argument')}, but has {len(arguments)}"
            if missing:
                message = f"expected a type that still takes {plural(missing, 'argument')}"
            raise bad_type(message, span, f"write it as `{form}`" if count >= missing else None)
        if not count:
            return definition.type, definition.sizes
        holes = {
            written_variable(p): scoped(f"%{p}") for p in definition.parameters[len(arguments) :]
        }
        types: dict[TypeVar, Type] = {**holes}
        type_sizes, values = {}, {}
        for parameter, argument in zip(definition.parameters, arguments, strict=False):
            if parameter in definition.size_parameters:
                values[parameter] = self._size(argument)
            else:
                variable = written_variable(parameter)
                types[variable], type_sizes[variable] = self.type(
                    argument, definition.arities.get(parameter, 0)
                )
        type_ = substitute(definition.type, types)
        check_extent(type_, span)
        for hole in reversed(holes.values()):
            type_, last = unapplied(type_) if arguments_of(type_) else (type_, None)
            if last != hole or hole in variables_in(type_):
                raise bad_type(f"`{name.text}` needs all its arguments", span)
        if holes:
            return type_, None
        named = sizes.substitute_sizes(definition.type, definition.sizes, type_sizes, values, span)
        return type_, named

    def _tensor(self, shape: s.Expr, element: s.Expr) -> tuple[Type, Sizes]:
        if not isinstance(shape, s.List):
            hint = "write `Tensor [m, n] a`"
            raise bad_type("a tensor's sizes go in a list", shape.span, hint)
        type_, type_sizes = self.type(element)
        for item in reversed(shape.items):
            type_, type_sizes = Array(type_), sizes.axis(self._size(item), type_sizes)
        return type_, type_sizes

    def _size(self, written: s.Expr) -> Size | None:
        match written:
            case s.Name(text="_"):
                return None
            case s.Name(text=text) if not is_constructor(text):
                self._note(written, self.size_variables, self.type_variables)
                return Poly.atom(text)
            case s.Number(value=int(value)):
                return sizes.bounded(Poly.constant(value), written.span)
            case s.Chain():
                return self._size(associate(written, _size_fixity))
            case s.Apply(span, s.Name(text="div") as operator, [left, right]):
                return self._size(s.Binary(span, operator, left, right))
            case s.Binary(span, operator, left, right):
                a, b = self._size(left), self._size(right)
                return a and b and _combine(operator, a, b, span)
        raise bad_type("expected a size here", written.span, _SIZE_HINT)

    def _note(self, name: s.Name, kind: dict[str, s.Name], other: dict[str, s.Name]) -> None:
        if name.text in other:
            raise bad_type(f"`{name.text}` is used both as a size and as a type", name.span)
        kind.setdefault(name.text, name)


def _size_fixity(operator: s.Name) -> s.Fixity:
    if operator.text not in ("+", "-", "*", "div"):
        raise bad_type(f"a size cannot use `{operator.text}`", operator.span, _SIZE_HINT)
    return s.Fixity("infixl", 6 if operator.text in ("+", "-") else 7)


def _combine(operator: s.Name, a: Size, b: Size, span: Span) -> Size:
    if operator.text == "div":
        return sizes.divide(a, b, span)
    size = a + b if operator.text == "+" else a - b if operator.text == "-" else a * b
    return sizes.bounded(size, span)
