"""Refuses a program that would be too large with every call inlined, before any of it is built.

The count follows the definitions that a program names. Functions that are passed around can
multiply the work in ways that no name shows, so the specialiser counts its own steps as well.
"""

from dataclasses import fields, is_dataclass

from ..frontend import hir
from ..frontend.types import Function
from ..lang.diagnostics import CompileError, compile_error
from ..lang.source import Span

MAX_NODES = 1_000_000


def too_large(span: Span) -> CompileError:
    message = f"with every call inlined, this would have more than {MAX_NODES:,} nodes"
    hint = "to repeat a function many times, use a loop: `iterateN`, `foldl'` or a tail call"
    return compile_error("LimitExceeded", message, span, hint)


def check_size(program: hir.Program, entry: hir.Binding) -> None:
    """A function counts at each use, and any other value once, because it is shared."""
    sizes: dict[str, int] = {}

    def define(binding: hir.Binding) -> int:
        sizes[binding.name] = 1  # a recursive call is a jump
        size = count(binding.body)
        if size > MAX_NODES:
            raise too_large(binding.span)
        sizes[binding.name] = size if isinstance(binding.type, Function) else 1
        return 1 + size - sizes[binding.name]

    def count(part: object) -> int:
        match part:
            case hir.Var(_, name, is_global):
                if is_global and name not in sizes and name in own:
                    return define(own[name]) - 1 + sizes[name]
                return sizes.get(name, 1)
            case hir.Binding():
                return define(part)
            case tuple():
                return sum(map(count, part))
            case hir.Literal() | hir.Named(pattern=hir.Wildcard()):
                return 1
        if is_dataclass(part) and type(part).__module__ == hir.__name__:
            return 1 + sum(count(getattr(part, field.name)) for field in fields(part))
        return 0

    own = {binding.name: binding for binding in program.own}
    define(entry)
