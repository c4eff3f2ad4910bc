"""The limits past which the front end stops at once, rather than run out of time or stack."""

from ..lang.diagnostics import CompileError, compile_error
from ..lang.source import Span

MAX_SOURCE_SIZE = 2 * 1024 * 1024
MAX_NESTING = 200  # of brackets and blocks
MAX_DEPTH = 10_000  # of an expression, where each operator of a long sum is one level
MAX_RANK = 16
MAX_TYPE_SIZE = 20_000  # parts of a type, written out in full
MAX_SIZE_FACTORS = 200  # of a size, multiplied out
MAX_DIGITS = 2_000


def limit_exceeded(message: str, span: Span | None, hint: str | None = None) -> CompileError:
    return compile_error("LimitExceeded", message, span, hint)


def type_too_large(span: Span) -> CompileError:
    return limit_exceeded(
        f"a type here has more than {MAX_TYPE_SIZE:,} parts",
        span,
        "a type doubles each time that it is paired with itself; use an array instead",
    )


def rank_too_high(span: Span) -> CompileError:
    return limit_exceeded(f"an array here has more than {MAX_RANK} axes", span)
