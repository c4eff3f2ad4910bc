"""The grammar's actions: one method for each `-> name` in `grammar.lark`.

A method gets the span of what the rule matched, then the rule's parts, without punctuation.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import Any, TypeAlias, TypeVar

from ...lang.diagnostics import CompileError
from ...lang.source import Span
from ..advice.habits import habit_at
from ..unsupported import lacks
from . import syntax as s
from .lexer import (
    Token,
    is_constructor,
    number_value,
    plain_numbers,
    split_qualifier,
    string_value,
    syntax_error,
)

T = TypeVar("T")

_Header: TypeAlias = tuple[s.Name, Sequence[s.Entity] | None]


def _name(token: Token) -> s.Name:
    return s.Name(token.span, token.text)


def _items(parts: Sequence[s.Expr | Token]) -> list[s.Expr | s.Operator]:
    return [s.Operator(_name(part)) if isinstance(part, Token) else part for part in parts]


def _applied(words: Sequence[s.Expr]) -> s.Expr:
    return s.Apply(words[0].span.to(words[-1].span), words[0], words[1:]) if words[1:] else words[0]


def _constructor_name(written: s.Expr) -> s.Name:
    if isinstance(written, s.Name) and is_constructor(written.text):
        return written
    hint = "a constructor starts with a capital letter, or with `:` if it is an operator"
    raise syntax_error("expected a constructor here", written.span, hint)


def _class_and_type(head: s.Scheme) -> tuple[s.Name, s.Expr]:
    match head.type:
        case s.Apply(_, s.Name() as name, [type_]) if is_constructor(name.text):
            return name, type_
        case s.Apply(span, s.Name(), _):
            raise lacks("multi-parameter class", span)
    raise syntax_error("expected a class and a type here", head.type.span, "as in `Eq a`")


def _tuple_section(span: Span, slots: Sequence[s.Expr | None]) -> s.Expr:
    """`(, y)` is `(\\b a -> (a, b)) y`."""
    names = [s.Name(span, f"%slot{k}") for k in range(len(slots))]
    given = {name: slot for name, slot in zip(names, slots, strict=True) if slot}
    parameters = [*given, *(name for name in names if name not in given)]
    return s.Apply(span, s.Lambda(span, parameters, s.Tuple(span, names)), [*given.values()])


def misplaced_imports(items: Sequence[object]) -> Iterator[CompileError]:
    for item in dropwhile(lambda item: isinstance(item, s.Import), items):
        if isinstance(item, s.Import):
            yield syntax_error("imports must come before all declarations", item.span)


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
        for error in misplaced_imports(items):
            raise error
        name, exports = header or (None, None)
        types = [item for item in items if isinstance(item, s.Synonym | s.Data)]
        declarations = [item for item in items if isinstance(item, s.Declaration)]
        classes = [item for item in items if isinstance(item, s.Class)]
        instances = [item for item in items if isinstance(item, s.Instance)]
        return s.Module(name, exports, imports, types, classes, instances, declarations)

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
        raise syntax_error("this import is malformed", span, habit_at(span) or f"write {forms}")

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
        constructors: Sequence[s.Constructor],
        deriving: Sequence[s.Name],
    ) -> s.Data:
        return s.Data(_name(name), parameters, constructors, deriving)

    def deriving(self, span: Span, *tokens: Token) -> Sequence[s.Name]:
        return [_name(token) for token in tokens if token.kind == "CONID"]

    def positional_constructor(self, span: Span, words: Sequence[s.Expr]) -> s.Constructor:
        return s.Constructor(_constructor_name(words[0]), words[1:])

    def infix_constructor(
        self, span: Span, left: Sequence[s.Expr], operator: Token, right: Sequence[s.Expr]
    ) -> s.Constructor:
        return s.Constructor(_constructor_name(_name(operator)), [_applied(left), _applied(right)])

    def labelled_constructor(
        self, span: Span, words: Sequence[s.Expr], *groups: Sequence[tuple[s.Name, s.Expr]]
    ) -> s.Constructor:
        fields = [field for group in groups for field in group]
        labels = [label for label, _ in fields]
        return s.Constructor(_constructor_name(_applied(words)), [t for _, t in fields], labels)

    def class_(self, span: Span, head: s.Scheme, body: Sequence[s.Declaration]) -> s.Class:
        name, variable = _class_and_type(head)
        if not isinstance(variable, s.Name) or not variable.text[0].islower():
            raise syntax_error("a class has a variable here", variable.span, "write `class C a`")
        return s.Class(name, variable, head, body)

    def instance(self, span: Span, head: s.Scheme, body: Sequence[s.Declaration]) -> s.Instance:
        return s.Instance(*_class_and_type(head), head, body)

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

    def character(self, span: Span, token: Token) -> s.Character:
        if len(value := string_value(token)) != 1:
            raise syntax_error("this is not one character", span, "a string takes double quotes")
        return s.Character(span, value)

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

    def lambda_case(self, span: Span, *alternatives: s.Equation) -> s.Lambda:
        value = s.Name(span, "%case")
        return s.Lambda(span, [value], self.case(span, value, *alternatives))

    def multi_way_if(self, span: Span, *bodies: s.Body) -> s.Case:
        alternative = s.Equation(span, s.Name(span, "_"), bodies, ())
        return s.Case(span, s.Tuple(span, ()), [alternative], "this `if`")

    def do(self, span: Span, *statements: s.Qualifier) -> s.Do:
        if not statements or isinstance(statements[-1], s.Draw | s.LetQualifier):
            hint = "add a last line with the result, such as `pure x`"
            raise syntax_error("a `do` must end in an expression", span, hint)
        return s.Do(span, statements)

    def lazy(self, span: Span, pattern: s.Expr) -> s.Lazy:
        return s.Lazy(span, pattern)

    def type_argument(self, span: Span, type_: s.Expr) -> s.TypeArgument:
        return s.TypeArgument(span, type_)

    def as_pattern(self, span: Span, name: Token, pattern: s.Expr) -> s.As:
        return s.As(span, _name(name), pattern)

    def bang(self, span: Span, pattern: s.Expr) -> s.Bang:
        return s.Bang(span, pattern)

    def parentheses(self, span: Span, *items: s.Expr) -> s.Expr:
        if len(items) != 1:
            return s.Tuple(span, items)
        items[0].span = span
        return items[0]

    def slots(self, span: Span, *parts: s.Expr | Token) -> s.Expr:
        """Parentheses with commas in them, between which some expressions may be missing."""
        slots: list[s.Expr | None] = [None] * bool(parts)
        for part in parts:
            slots[-1:] = [slots[-1], None] if isinstance(part, Token) else [part]
        if all(slots):
            return self.parentheses(span, *filter(None, slots))
        return _tuple_section(span, slots) if any(slots) else s.Name(span, "," * len(parts))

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

    def braces(
        self, span: Span, subject: s.Expr, *fields: tuple[s.Name, s.Expr] | None
    ) -> s.Braces:
        return s.Braces(span, subject, [*filter(None, fields)], None if all(fields) else span)

    def field(self, span: Span, label: s.Name, *value: s.Expr) -> tuple[s.Name, s.Expr]:
        return label, value[0] if value else s.Name(span, split_qualifier(label.text)[1])

    # Types

    def scheme(self, span: Span, *parts: s.Expr) -> s.Scheme:
        return s.Scheme(span, parts[0] if len(parts) == 2 else None, parts[-1])

    def arrow(self, span: Span, argument: s.Expr, result: s.Expr) -> s.Arrow:
        return s.Arrow(span, argument, result)

    def arrow_constructor(self, span: Span) -> s.Name:
        return s.Name(span, "->")

    def quantified(self, span: Span, head: s.Expr, dot: Token, scheme: s.Scheme) -> s.Scheme:
        match head:
            case s.Apply(_, s.Name(text="forall"), words) if dot.text == ".":
                names = [word for word in words if isinstance(word, s.Name)]
                return s.Scheme(span, scheme.context, scheme.type, names)
        raise syntax_error(f"`{dot.text}` cannot appear here", dot.span)
