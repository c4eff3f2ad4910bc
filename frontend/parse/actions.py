"""The grammar's actions: one method for each `-> name` in `grammar.lark`.

A method gets the span of what the rule matched, then the rule's parts, without punctuation.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from ...lang.source import Span
from ..unsupported import lacks
from . import syntax as s
from .lexer import Token, is_constructor, number_value, plain_numbers, string_value, syntax_error

T = TypeVar("T")

_Header: TypeAlias = tuple[s.Name, Sequence[s.Entity] | None]
_Constructor: TypeAlias = tuple[s.Name, Sequence[s.Expr], Sequence[s.Name]]


def _name(token: Token) -> s.Name:
    return s.Name(token.span, token.text)


def _items(parts: Sequence[s.Expr | Token]) -> list[s.Expr | s.Operator]:
    return [s.Operator(_name(part)) if isinstance(part, Token) else part for part in parts]


class Builder:
    def nothing(self, span: Span) -> None:
        return None

    def sequence(self, span: Span, *items: T) -> Sequence[T]:
        return items

    def names(self, span: Span, *tokens: Token) -> Sequence[s.Name]:
        return [_name(token) for token in tokens]

    # Modules

    def module(self, span: Span, header: _Header | None, *items: object) -> s.Module:
        imports = [item for item in items if isinstance(item, s.Import)]
        for import_, item in zip(imports, items, strict=False):
            if import_ is not item:
                raise syntax_error("imports must come before all declarations", import_.span)
        name, exports = header or (None, None)
        types = [item for item in items if isinstance(item, s.Synonym | s.Data)]
        declarations = [item for item in items if isinstance(item, s.Declaration)]
        return s.Module(name, exports, imports, types, declarations)

    def lone_expression(self, span: Span, body: s.Expr, where: Sequence[s.Declaration]) -> s.Expr:
        return s.Let(span, where, body) if where else body

    def header(self, span: Span, name: Token, exports: Sequence[s.Entity] | None) -> _Header:
        return _name(name), exports

    def value_entity(self, span: Span, name: s.Name) -> s.Entity:
        return s.Entity("value", name)

    def type_entity(self, span: Span, name: Token, *members: s.Name) -> s.Entity:
        return s.Entity("type", _name(name), members)

    def whole_type_entity(self, span: Span, name: Token) -> s.Entity:
        return s.Entity("type", _name(name), None)

    def module_entity(self, span: Span, name: Token) -> s.Entity:
        return s.Entity("module", _name(name))

    def import_(
        self, span: Span, words: Sequence[s.Name], entities: Sequence[s.Entity] | None
    ) -> s.Import:
        # `qualified`, `as` and `hiding` are ordinary names elsewhere, so they are not keywords.
        is_qualified = any(word.text == "qualified" for word in words[:2])
        is_hiding = words[-1].text == "hiding" and entities is not None
        rest = [word for word in words[: len(words) - is_hiding] if word.text != "qualified"]
        match rest:
            case [module] | [module, s.Name(text="as"), _] if is_constructor(module.text):
                return s.Import(span, module, rest[-1].text, is_qualified, is_hiding, entities)
        forms = "`import M`, `import M (f)`, `import M hiding (f)` or `import qualified M as N`"
        raise syntax_error("this import is malformed", span, f"write {forms}")

    # Declarations

    def synonym(
        self, span: Span, name: Token, parameters: Sequence[s.Name], type_: s.Expr
    ) -> s.Synonym:
        return s.Synonym(_name(name), parameters, type_)

    def data(
        self,
        span: Span,
        name: Token,
        parameters: Sequence[s.Name],
        constructors: Sequence[_Constructor],
        deriving: Sequence[s.Name],
    ) -> s.Data:
        if len(constructors) > 1:
            raise lacks("sum type", constructors[1][0].span)
        constructor, fields, labels = constructors[0]
        return s.Data(_name(name), parameters, constructor, fields, labels, deriving)

    def positional_constructor(self, span: Span, name: Token, *fields: s.Expr) -> _Constructor:
        return _name(name), fields, ()

    def labelled_constructor(
        self, span: Span, name: Token, *groups: Sequence[tuple[s.Name, s.Expr]]
    ) -> _Constructor:
        fields = [field for group in groups for field in group]
        return _name(name), [type_ for _, type_ in fields], [label for label, _ in fields]

    def labelled(self, span: Span, *parts: Any) -> Sequence[tuple[s.Name, s.Expr]]:
        *labels, type_ = parts
        return [(label, type_) for label in labels]

    def foreign(
        self, span: Span, words: Sequence[s.Name], entity: Token, name: s.Name, scheme: s.Scheme
    ) -> s.Foreign:
        return s.Foreign(span, words[0], string_value(entity), name, scheme)

    def foreign_by_name(self, span: Span, words: Sequence[s.Name], scheme: s.Scheme) -> s.Foreign:
        return s.Foreign(span, words[0], words[-1].text, words[-1], scheme)

    def signature(self, span: Span, *parts: Any) -> s.Signature:
        *names, scheme = parts
        for name in names:
            if not isinstance(name, s.Name):
                hint = "write `name :: Type` on a line of its own, above the definition"
                raise syntax_error("only a name can have a signature", name.span, hint)
        return s.Signature(span, names, scheme)

    def equation(
        self, span: Span, left: s.Expr, bodies: Sequence[s.Body], where: Sequence[s.Declaration]
    ) -> s.Equation:
        return s.Equation(span, left, bodies, where)

    def fixity(self, span: Span, keyword: Token, *tokens: Token) -> s.FixityDeclaration:
        precedence = number_value(tokens[0]) if tokens[0].kind == "NUMBER" else 9
        if not isinstance(precedence, int) or precedence > 9:
            raise syntax_error("a precedence is a whole number from 0 to 9", tokens[0].span)
        names = [_name(token) for token in tokens if token.kind != "NUMBER"]
        return s.FixityDeclaration(span, s.Fixity(keyword.text, precedence), names)

    def unguarded(self, span: Span, result: s.Expr) -> Sequence[s.Body]:
        return [((), result)]

    def guarded(self, span: Span, guards: Sequence[s.Qualifier], result: s.Expr) -> s.Body:
        return guards, result

    def draw(self, span: Span, pattern: s.Expr, value: s.Expr) -> s.Draw:
        return s.Draw(pattern, value)

    def let_qualifier(self, span: Span, declarations: Sequence[s.Declaration]) -> s.LetQualifier:
        return s.LetQualifier(declarations)

    # Expressions

    def name(self, span: Span, token: Token) -> s.Name:
        return s.Name(span, token.text)

    def number(self, span: Span, token: Token) -> s.Number:
        return s.Number(span, number_value(token))

    def numbers(self, span: Span, token: Token) -> s.List:
        items: list[s.Expr] = []
        for whole, digits in plain_numbers(token):
            number = s.Number(digits.span, number_value(digits))
            items.append(number if whole.start == digits.span.start else s.Negate(whole, number))
        return s.List(span, items)

    def string(self, span: Span, token: Token) -> s.String:
        return s.String(span, string_value(token))

    def annotated(self, span: Span, value: s.Expr, scheme: s.Scheme) -> s.Annotated:
        return s.Annotated(span, value, scheme)

    def chain(self, span: Span, first: s.Expr | Token, *rest: s.Expr | Token) -> s.Expr:
        if rest or isinstance(first, Token):
            return s.Chain(span, _items((first, *rest)))
        return first

    def apply(self, span: Span, function: s.Expr, *arguments: s.Expr) -> s.Apply:
        return s.Apply(span, function, arguments)

    def lambda_(self, span: Span, *parts: s.Expr) -> s.Lambda:
        return s.Lambda(span, parts[:-1], parts[-1])

    def let(self, span: Span, declarations: Sequence[s.Declaration], body: s.Expr) -> s.Let:
        return s.Let(span, declarations, body)

    def if_(self, span: Span, condition: s.Expr, then: s.Expr, otherwise: s.Expr) -> s.If:
        return s.If(span, condition, then, otherwise)

    def case(self, span: Span, value: s.Expr, *alternatives: s.Equation) -> s.Case:
        if not alternatives:
            hint = "indent them further than the start of the definition"
            raise syntax_error("this `case` has no alternatives", span, hint)
        return s.Case(span, value, alternatives)

    def as_pattern(self, span: Span, name: Token, pattern: s.Expr) -> s.As:
        return s.As(span, _name(name), pattern)

    def bang(self, span: Span, pattern: s.Expr) -> s.Bang:
        return s.Bang(span, pattern)

    def parentheses(self, span: Span, *items: s.Expr) -> s.Expr:
        if len(items) != 1:
            return s.Tuple(span, items)
        items[0].span = span
        return items[0]

    def tuple_constructor(self, span: Span, *commas: Token) -> s.Name:
        return s.Name(span, "," * len(commas))

    def left_section(self, span: Span, *parts: Any) -> s.Section:
        return s.Section(span, _name(parts[-1]), _items(parts[:-1]), operand_is_left=True)

    def right_section(self, span: Span, operator: Token, *parts: s.Expr | Token) -> s.Section:
        return s.Section(span, _name(operator), _items(parts), operand_is_left=False)

    def brackets(self, span: Span, *items: s.Expr) -> s.List:
        return s.List(span, items)

    def endless_range(self, span: Span, *first: s.Expr) -> s.Range:
        return s.Range(span, first, None)

    def bounded_range(self, span: Span, *items: s.Expr) -> s.Range:
        return s.Range(span, items[:-1], items[-1])

    def comprehension(
        self, span: Span, result: s.Expr, qualifiers: Sequence[s.Qualifier]
    ) -> s.Comprehension:
        return s.Comprehension(span, result, qualifiers)

    def braces(self, span: Span, subject: s.Expr, *fields: tuple[s.Name, s.Expr]) -> s.Braces:
        return s.Braces(span, subject, fields)

    def field(self, span: Span, label: s.Name, value: s.Expr) -> tuple[s.Name, s.Expr]:
        return label, value

    # Types

    def scheme(self, span: Span, *parts: s.Expr) -> s.Scheme:
        return s.Scheme(span, parts[0] if len(parts) == 2 else None, parts[-1])

    def arrow(self, span: Span, argument: s.Expr, result: s.Expr) -> s.Arrow:
        return s.Arrow(span, argument, result)
