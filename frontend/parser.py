"""Text to the syntax tree: the lexer feeds the layout rule, which feeds the LALR automaton."""

from typing import cast

from ..lang.source import Source
from . import syntax
from .automaton import Automaton
from .builder import Builder
from .layout import Layout
from .lexer import tokenize


def parse_module(source: Source) -> syntax.Module:
    return cast(syntax.Module, _parse(source, "module"))


def parse_expression(source: Source) -> syntax.Expr:
    """One expression, which may end in a `where`."""
    return cast(syntax.Expr, _parse(source, "lone_expression"))


def _parse(source: Source, start: str) -> object:
    automaton = Automaton(source, start, Builder())
    Layout(automaton).run(tokenize(source), is_module=start == "module")
    return automaton.result
