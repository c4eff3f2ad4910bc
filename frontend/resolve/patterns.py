"""Patterns, which were parsed as expressions, to resolved patterns. Their variables are bound."""

import re
from collections.abc import Sequence

from ...lang.diagnostics import compile_error, plural
from ...lang.source import Span
from ..parse import syntax as s
from ..parse.lexer import syntax_error
from . import resolved as r
from .definitions import check_distinct, is_variable, pattern_variables
from .fixity import associate
from .names import Names, by_position
from .scope import Truth, tuple_constructor


def bind_patterns(patterns: Sequence[s.Expr], names: Names) -> list[r.Pattern]:
    """Resolve patterns that are matched together, so that no variable may appear twice."""
    variables = [
        name for pattern in patterns for name in pattern_variables(pattern, names.fields_in)
    ]
    check_distinct(variables, "use two names, and compare them in a guard")
    return [_pattern(pattern, names) for pattern in patterns]


def _pattern(pattern: s.Expr, names: Names) -> r.Pattern:
    match pattern:
        case s.Name(text="_"):
            return r.Wildcard()
        case s.Name(span, text) if is_variable(pattern):
            return r.Named(names.bind(r.Variable(text, text, span=span)), r.Wildcard())
        case s.As(_, s.Name(span, text), inner):
            return r.Named(names.bind(r.Variable(text, text, span=span)), _pattern(inner, names))
        case s.Bang(_, inner):
            return r.Bang(_pattern(inner, names))
        case s.Lazy(_, inner):
            return r.Lazy(_pattern(inner, names))
        case s.Number(span, value):
            return r.EqualsLiteral(r.Number(span, value), names.library(span, "Arr.Base.=="))
        case s.Negate(span, s.Number(digits, value)):
            negate = names.library(span, "Arr.Base.negate")
            number = r.Negative(span, negate, r.Number(digits, value))
            return r.EqualsLiteral(number, names.library(span, "Arr.Base.=="))
        case s.Chain():
            return _pattern(associate(pattern, names.fixity), names)
        case s.Tuple(span, items):
            parts = [_pattern(item, names) for item in items]
            return r.Fields(span, tuple_constructor(len(items)), parts)
        case s.List(span, items):
            return r.Elements(span, [_pattern(item, names) for item in items], None)
        case s.Name(span):
            return _constructed(span, pattern, [], names)
        case s.Apply(span, s.Name() as name, arguments) if not is_variable(name):
            return _constructed(span, name, arguments, names)
        case s.Binary(span, operator, left, right) if not is_variable(operator):
            return _constructed(span, operator, [left, right], names)
        case s.Braces(span, s.Name() as name) if not is_variable(name):
            constructor = names.constructor(name)
            given = by_position(constructor, names.fields_in(pattern))
            parts = [
                _pattern(given[position], names) if position in given else r.Wildcard()
                for position in range(len(constructor.fields))
            ]
            return r.Fields(span, constructor, parts)
        case s.String(span) | s.Character(span):
            return r.EqualsLiteral(names.text(pattern), names.library(span, "Arr.Base.=="))
        case s.Annotated(_, inner, scheme):
            return r.Typed(names.signature(scheme), _pattern(inner, names))
    hint = "a pattern cannot compute: bind a variable, and test it in a guard"
    if re.compile(r"\s*:(?!:)").match(pattern.span.source.text, pattern.span.end):
        hint = "a pattern with `:` needs parentheses: `f (x : xs) = ...`"
    raise syntax_error("this is not a pattern", pattern.span, hint)


def _constructed(span: Span, name: s.Name, arguments: Sequence[s.Expr], names: Names) -> r.Pattern:
    if name.text == ":" and len(arguments) == 2:
        first, tail = [_pattern(arguments[0], names)], arguments[1]
        while isinstance(tail, s.Binary) and tail.operator.text == ":":
            first.append(_pattern(tail.left, names))
            tail = tail.right
        rest = _pattern(tail, names)
        if isinstance(rest, r.Elements):
            return r.Elements(span, [*first, *rest.first], rest.rest)
        return r.Elements(span, first, rest)
    meaning = names.meaning(name)
    if isinstance(meaning, Truth) and not arguments:
        return r.EqualsTruth(span, meaning.value)
    count = 0 if isinstance(meaning, Truth) else len(names.constructor(name).fields)
    if len(arguments) != count:
        raise compile_error(
            "TypeMismatch",
            f"`{name.text}` has {plural(count, 'field')}, but this pattern gives {len(arguments)}",
            span,
            "a constructor and its fields need parentheses, as in `f (P x y) = ...`",
        )
    return r.Fields(span, names.constructor(name), [_pattern(a, names) for a in arguments])
