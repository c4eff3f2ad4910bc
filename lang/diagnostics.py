"""Errors as data, and their one renderer."""

import unicodedata
from dataclasses import dataclass

from .source import Span

_REACH = 120  # characters shown on each side of an error


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    message: str
    span: Span | None = None
    hint: str | None = None
    related: tuple[tuple[Span, str], ...] = ()
    is_proof: bool = False  # that two sizes differ, whoever calls the definition
    severity: str = "error"

    def render(self) -> str:
        before, after = self.frame()
        return before + _visible(self.message) + after

    def frame(self) -> tuple[str, str]:
        """What is rendered before the message, and after it."""
        place = f"{self.span}: " if self.span else ""
        lines = ["", *(excerpt(self.span) if self.span else ())]
        for span, note in self.related:
            lines += [f"{span}: note: {note}", *excerpt(span)]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return _visible(f"{place}{self.severity}[{self.code}]: "), _visible("\n".join(lines))


def excerpt(span: Span) -> list[str]:
    """The first line of `span`, with the span underlined. Of a long line, only what is near."""
    text = span.source.text
    before, after = text[span.start - span.column + 1 : span.start], text[span.start :]
    after = after.partition("\n")[0]
    before = "..." + before[-_REACH:] if len(before) > _REACH + 3 else before
    after = after[:_REACH] + "..." if len(after) > _REACH + 3 else after
    lead, through, line = (
        _visible((before + part).expandtabs()) for part in ("", after[: len(span.text)], after)
    )
    margin = " " * len(str(span.line))
    underline = " " * _columns(lead) + "^" * max(1, _columns(through) - _columns(lead))
    return [f" {span.line} | {line}", f" {margin} | {underline}"]


def _visible(text: str) -> str:
    """A terminal would obey a control character, and could not encode a lone surrogate."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _columns(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


class ArrError(Exception):
    """Any failure of Arr's. Its text is the rendered diagnostic."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    @property
    def code(self) -> str:
        return self.diagnostic.code

    @property
    def line(self) -> int | None:
        return self.diagnostic.span.line if self.diagnostic.span else None

    @property
    def column(self) -> int | None:
        return self.diagnostic.span.column if self.diagnostic.span else None

    def __str__(self) -> str:
        return self.diagnostic.render()

    def _render_traceback_(self) -> list[str]:
        """What IPython shows. The compiler's own frames would only bury the diagnostic."""
        return [f"{type(self).__name__}: {self}"]


class CompileError(ArrError):
    """The program is not valid Arr."""


class FusionError(CompileError):
    """A fusion law, or a `fused` expression, would have needed an intermediate array."""


class RunError(ArrError):
    """The program failed while it ran."""


class ArgumentError(ArrError, TypeError):
    """An argument does not suit the function."""


class OptionError(ArgumentError, ValueError):
    """An option, such as a device or a stage, has a value that Arr does not know or cannot use."""


class UnknownEntry(ArrError, AttributeError, KeyError):
    """A module exports no such name, whether it is asked for as an attribute or as an item."""


class CompilerBug(ArrError):
    """The compiler broke one of its own invariants. Never the user's mistake."""

    def __init__(self, message: str) -> None:
        hint = "this is a bug in Arr's compiler, not a mistake in the program; please report it"
        super().__init__(Diagnostic("CompilerBug", message, None, hint))
        self.args = (message,)  # from which a pickle makes it again


def compile_error(
    code: str, message: str, span: Span | None, hint: str | None = None
) -> CompileError:
    return CompileError(Diagnostic(code, message, span, hint))


def argument_error(message: str, hint: str | None = None) -> ArgumentError:
    return ArgumentError(Diagnostic("ArgumentError", message, None, hint))


def option_error(message: str) -> OptionError:
    return OptionError(Diagnostic("ArgumentError", message))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
