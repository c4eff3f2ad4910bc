"""Types as they are written, to a `Type` and the `Sizes` beside it.

Synonyms are expanded, and `Vector`, `Matrix` and `Tensor` go like them:

    Vector (n + 1) a    =>    Array(a), with Axis(n + 1)
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...lang.diagnostics import CompileError, compile_error, plural
from ...lang.poly import Poly
from ...lang.source import Span
from .. import hir, sizes
from ..infer import classes
from ..limits import check_extent
from ..parse import syntax as s
from ..parse.lexer import is_constructor
from ..sizes import Size, Sizes
from ..types import Array, Function, Text, Tuple, Type, substitute
from ..unsupported import lacks, lacks_name
from .fixity import associate
from .scope import TENSOR, Ambiguous, Scope, TypeDefinition, nearest_hint, written_variable

_SIZE_HINT = "a size is a variable, a whole number, `_`, or a sum, difference, product or `div`"


class Signature(NamedTuple):
    span: Span
    constraints: tuple[hir.Constraint, ...]
    type: Type
    sizes: Sizes
    is_polymorphic: bool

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
    if definition:
        return definition
    if name.text == "String" and name.span.source.is_library:
        return TypeDefinition(Text())
    if name.text in classes.WRITTEN:
        hint = f"a class goes before `=>`, as in `{name.text} a => a -> a`"
        raise bad_type(f"`{name.text}` is a class, not a type", name.span, hint)
    raise lacks_name(name.text, name.span) or compile_error(
        "UnknownName",
        f"there is no type `{name.text}`",
        name.span,
        nearest_hint(name.text, scope.types),
    )


def read_signature(scheme: s.Scheme, scope: Scope) -> Signature:
    reader = TypeReader(lambda name: find_type(scope, name))
    type_, type_sizes = reader.type(scheme.type)
    check_extent(type_, scheme.type.span)
    context = scheme.context
    assertions = context.items if isinstance(context, s.Tuple) else [context] if context else []
    constraints = tuple(reader.constraint(assertion) for assertion in assertions)
    return Signature(scheme.span, constraints, type_, type_sizes, bool(reader.type_variables))


class TypeReader:
    """Reads the types of one signature or declaration, and notes the variables in them."""

    def __init__(self, find: Callable[[s.Name], TypeDefinition]) -> None:
        self._find = find
        self.type_variables: dict[str, s.Name] = {}
        self.size_variables: dict[str, s.Name] = {}

    def type(self, written: s.Expr) -> tuple[Type, Sizes]:
        match written:
            case s.Name(text="_"):
                hint = "name a type or a variable, or leave the signature out"
                raise bad_type("`_` can stand for a size, but not for a type", written.span, hint)
            case s.Name(text=text) if not is_constructor(text):
                self._note(written, self.type_variables, self.size_variables)
                return written_variable(text), None
            case s.Name():
                return self._application(written.span, written, [])
            case s.Apply(span, s.Apply(_, function, first), rest):
                return self.type(s.Apply(span, function, [*first, *rest]))
            case s.Apply(span, s.Name(text=text) as name, arguments):
                if not is_constructor(text):
                    raise lacks("forall" if text == "forall" else "type constructor variable", span)
                return self._application(span, name, arguments)
            case s.Arrow(_, argument, result):
                (before, before_sizes), (after, after_sizes) = map(self.type, (argument, result))
                return Function(before, after), sizes.arrow(before_sizes, after_sizes)
            case s.List(_, [item]):
                element, element_sizes = self.type(item)
                return Array(element), sizes.axis(None, element_sizes)
            case s.Tuple(_, items):
                types, field_sizes = self.fields(items)
                return Tuple(types), field_sizes
        hint = "sizes come first, as in `Vector n Double` and `Tensor [b, m, n] Float`"
        raise bad_type("expected a type here", written.span, hint)

    def fields(self, written: Sequence[s.Expr]) -> tuple[tuple[Type, ...], Sizes]:
        read = [self.type(field) for field in written]
        return tuple(type_ for type_, _ in read), sizes.fields(own for _, own in read)

    def constraint(self, written: s.Expr) -> hir.Constraint:
        known = classes.WRITTEN | ({"Data": "Data"} if written.span.source.is_library else {})
        match written:
            case s.Apply(span, s.Name(text="Elem"), [whole, element]) if span.source.is_library:
                return hir.Constraint("Elem", (self.type(whole)[0], self.type(element)[0]))
            case s.Apply(_, s.Name(span, text), _) if text not in known:
                hint = nearest_hint(text, known) or f"the classes are {', '.join(known)}"
                message = f"there is no class `{text}`"
                raise lacks_name(text, span) or compile_error("UnknownName", message, span, hint)
            case s.Apply(_, s.Name(text=text), [s.Name() as name]) if not is_constructor(name.text):
                return hir.Constraint(known[text], (self.type(name)[0],))
        raise bad_type("a constraint is a class and a type variable, as in `Num a`", written.span)

    def _application(
        self, span: Span, name: s.Name, arguments: Sequence[s.Expr]
    ) -> tuple[Type, Sizes]:
        definition = self._find(name)
        if definition is TENSOR and len(arguments) == 2:
            return self._tensor(*arguments)
        if len(arguments) != len(definition.parameters):
            form = " ".join([name.text, *definition.parameters])
            count = len(definition.parameters)
            message = f"`{name.text}` takes {plural(count, 'argument')}, but has {len(arguments)}"
            raise bad_type(message, span, f"write it as `{form}`")
        if not arguments:
            return definition.type, definition.sizes
        types, type_sizes, values = {}, {}, {}
        for parameter, argument in zip(definition.parameters, arguments, strict=True):
            if parameter in definition.size_parameters:
                values[parameter] = self._size(argument)
            else:
                variable = written_variable(parameter)
                types[variable], type_sizes[variable] = self.type(argument)
        type_ = substitute(definition.type, types)
        check_extent(type_, span)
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
