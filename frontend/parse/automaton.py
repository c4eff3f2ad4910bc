"""The LALR(1) automaton of `grammar.lark`.

Lark builds the tables, which are cached as plain data. The loop that runs them is here, so that a
warm start does not pay for importing Lark, and so that every node gets its span for free.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...lang.cache import ROOT, cached, fingerprint
from ...lang.source import Source, Span
from .lexer import END, Token

GRAMMAR = ROOT / "lang" / "grammar.lark"


@dataclass(frozen=True, slots=True)
class Rule:
    result: str
    length: int
    kept: tuple[tuple[int, bool], ...]  # the children that matter, and whether each is spliced
    method: str | None  # of the builder; without one, a rule passes its children on
    is_spliced: bool
    changes_nothing: bool  # it passes on its only child


class Tables(NamedTuple):
    actions: dict[int, dict[str, int | Rule]]  # by state and symbol: the next state, or a rule
    first: dict[str, int]  # by start symbol
    last: dict[str, int]


@cache
def _tables() -> Tables:
    return cached(f"grammar-{fingerprint([GRAMMAR, Path(__file__)])}", _build_tables)


def _build_tables() -> Tables:
    import lark

    parser = lark.Lark(
        GRAMMAR.read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["module", "lone_expression"],
    )
    table = parser.parse_interactive("", "module").parser_state.parse_conf.parse_table
    # Rules are bracketed so that the rule `where` is not taken for the keyword.
    spelling = {str(rule.origin.name): f"<{rule.origin.name}>" for rule in parser.rules}
    spelling |= {terminal.name: terminal.pattern.value for terminal in parser.terminals}

    @cache
    def convert(rule: Any) -> Rule:
        kept = tuple(
            (position, not symbol.is_term and symbol.name.startswith("_"))
            for position, symbol in enumerate(rule.expansion)
            if not (symbol.is_term and symbol.filter_out) or rule.options.keep_all_tokens
        )
        name, method = rule.origin.name, rule.alias and str(rule.alias)
        length, is_spliced = len(rule.expansion), name.startswith("_")
        changes_nothing = length == 1 and not method and not is_spliced
        return Rule(spelling[name], length, kept, method, is_spliced, changes_nothing)

    actions: dict[int, dict[str, int | Rule]] = {
        state: {
            spelling.get(symbol, str(symbol)): to if isinstance(to, int) else convert(to)
            for symbol, (_, to) in row.items()
        }
        for state, row in table.states.items()
    }
    return Tables(actions, dict(table.start_states), dict(table.end_states))


class Automaton:
    """A parse in progress, which takes one token at a time and calls `builder` for each node."""

    def __init__(self, source: Source, start: str, builder: object) -> None:
        tables = _tables()
        self.source = source
        self._builder = builder
        self._actions = tables.actions
        self._accepting = tables.last[start]
        self._states = [tables.first[start]]
        self._values: list[Any] = []
        self._starts: list[int] = []
        self._end = 0

    @property
    def result(self) -> Any:
        return self._values[-1]

    def feed(self, token: Token) -> bool:
        """Take `token` if the grammar allows it here. If not, another may be tried instead."""
        states, actions, kind = self._states, self._actions, token.kind
        while (action := actions[states[-1]].get(kind)) is not None:
            if isinstance(action, int):
                states.append(action)
                self._values.append(token)
                self._starts.append(token.span.start)
                self._end = token.span.end
                return True
            if not action.changes_nothing:
                self._reduce(action)
            del states[len(states) - action.length :]
            states.append(actions[states[-1]][action.result])  # type: ignore[arg-type]
            if kind == END and states[-1] == self._accepting:
                return True
        return False

    def accepts(self, kind: str) -> bool:
        """Whether `feed` would take a token of this kind."""
        states = self._states.copy()
        while isinstance(action := self._actions[states[-1]].get(kind), Rule):
            del states[len(states) - action.length :]
            states.append(self._goto(states[-1], action))
        return action is not None

    def _goto(self, state: int, rule: Rule) -> int:
        target = self._actions[state][rule.result]
        assert isinstance(target, int)
        return target

    def _reduce(self, rule: Rule) -> None:
        """Replace the values of the rule's parts by its own."""
        values, starts = self._values, self._starts
        base = len(values) - rule.length
        children: list[Any] = []
        for position, is_spliced in rule.kept:
            child = values[base + position]
            if not is_spliced:
                children.append(child)
            elif children:
                children += child
            else:
                children = child  # not copied, or a long list would take quadratic time
        start = starts[base] if rule.length else self._end
        if rule.method:
            span = Span(self.source, start, self._end)
            value = getattr(self._builder, rule.method)(span, *children)
        else:
            value = children if rule.is_spliced else children[0]
        values[base:] = [value]
        starts[base:] = [start]
