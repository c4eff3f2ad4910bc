"""Text to the syntax tree: the lexer feeds the layout rule, which feeds the LALR automaton."""

from typing import cast

from ...lang.diagnostics import CompileError
from ...lang.source import Source
from . import syntax
from .actions import Builder
from .automaton import Automaton
from .layout import Layout
from .lexer import END, tokenize


def parse_module(source: Source) -> syntax.Module:
    return cast(syntax.Module, _parse(source, "module"))


def parse_expression(source: Source) -> syntax.Expr:
    """One expression, which may end in a `where`."""
    return cast(syntax.Expr, _parse(source, "lone_expression"))


def can_begin(source: Source, start: str) -> bool:
    """Whether `source` is a `"module"` or a `"lone_expression"`, or could be with more after it."""
    tokens = (token for token in tokenize(source) if token.kind != END)
    try:
        Layout(Automaton(source, start, Builder())).run(tokens, is_module=start == "module")
    except CompileError:
        return False
    return True


def _parse(source: Source, start: str) -> object:
    automaton = Automaton(source, start, Builder())
    Layout(automaton).run(tokenize(source), is_module=start == "module")
    return automaton.result
