"""Haskell's layout rule: indentation becomes the braces and semicolons that the grammar expects.

    let a = 1              let { a = 1
        b = 2       =>         ; b = 2
    in a + b               } in a + b

An implicit block also ends at any token that cannot continue it, as in `(let a = 1 in a)`. Only
the parser knows which tokens those are, so the rule drives the parser and is not a pass before it.
"""

from collections.abc import Iterable

from ...lang.diagnostics import CompileError
from ...lang.source import Span
from ..limits import MAX_NESTING, limit_exceeded
from .automaton import Automaton
from .errors import unexpected
from .lexer import Token

_BLOCK_KEYWORDS = frozenset({"let", "where", "of", "do"})
_EXPLICIT = 0  # the margin of a block in braces, which no line can fall short of


class Layout:
    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._margins: list[int] = []
        self._brackets: list[Token] = []
        self._previous: Token | None = None
        self.item_starts: list[Token] = []  # of the outermost block

    def run(self, tokens: Iterable[Token], *, is_module: bool) -> None:
        is_lambda_case = False
        for token in tokens:
            if self._previous:
                opens_block = self._previous.kind in _BLOCK_KEYWORDS or is_lambda_case
                opens_block |= (self._previous.kind, token.kind) == ("if", "|")
                is_lambda_case = (self._previous.kind, token.kind) == ("\\", "case")
            else:
                opens_block = is_module and token.kind != "module"
            if opens_block and token.kind != "{":
                self._open_block(token)
            elif token.starts_line:
                self._align(token)
            self._take(token)

    @property
    def _margin(self) -> int:
        return self._margins[-1] if self._margins else _EXPLICIT

    def _open_block(self, first: Token) -> None:
        self._insert("_OPEN", first)
        if first.indentation > self._margin:
            self.item_starts += [first] * (not self._margins)
            self._margins.append(first.indentation)
        else:
            self._insert("_CLOSE", first)
            self._align(first)

    def _align(self, token: Token) -> None:
        """Close the blocks that this line falls short of, and start an item of the next."""
        indentation = token.indentation
        while indentation < self._margin:
            self._insert("_CLOSE", token)
            self._margins.pop()
        if indentation == self._margin != _EXPLICIT:
            self._insert(";", token)
            self.item_starts += [token] * (len(self._margins) == 1)

    def _take(self, token: Token) -> None:
        while not self._automaton.feed(token):
            if self._margin == _EXPLICIT or not self._automaton.feed(self._virtual("_CLOSE")):
                raise self._error(token, by_layout=False)
            self._margins.pop()
        self._previous = token
        if token.kind in (")", "]", "}"):
            self._brackets.pop()
            if token.kind == "}":
                self._margins.pop()
        elif token.kind in ("(", "[", "{"):
            self._brackets.append(token)
            if token.kind == "{":
                self._margins.append(_EXPLICIT)
        # The module's own block does not count.
        if len(self._brackets) > MAX_NESTING or len(self._margins) > MAX_NESTING + 1:
            message = f"brackets or blocks are nested more than {MAX_NESTING} deep"
            raise limit_exceeded(message, token.span, "give the inner parts names of their own")

    def _virtual(self, kind: str) -> Token:
        """A token of no width, just after the last real one."""
        end = self._previous.span.end if self._previous else 0
        return Token(kind, "", Span(self._automaton.source, end, end))

    def _insert(self, kind: str, cause: Token) -> None:
        if not self._automaton.feed(self._virtual(kind)):
            raise self._error(cause, by_layout=True)

    def _error(self, token: Token, *, by_layout: bool) -> CompileError:
        bracket = self._brackets[-1] if self._brackets else None
        return unexpected(token, self._previous, bracket, self._automaton.accepts, by_layout)
