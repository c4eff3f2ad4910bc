"""Refuses a program that would be too large with every call inlined, before any of it is built.

The count follows the definitions that a program names. Functions that are passed around can
multiply the work in ways that no name shows, so the specialiser counts its own steps as well.
"""

from ...frontend import hir
from ...frontend.sizes import ArrowSizes, Axis, FieldSizes
from ...frontend.types import Function
from ...lang.diagnostics import CompileError, compile_error
from ...lang.source import Span

MAX_NODES = 1_000_000

_NOT_CODE = hir.Wildcard, Axis, FieldSizes, ArrowSizes
_library_sizes: dict[str, int] = {}


def too_large(span: Span) -> CompileError:
    message = f"with every call inlined, this would have more than {MAX_NODES:,} nodes"
    hint = "to repeat a function many times, use a loop: `iterateN`, `foldl'` or a tail call"
    return compile_error("LimitExceeded", message, span, hint)


def check_size(program: hir.Program, *entries: hir.Binding) -> None:
    """A function counts at each use, and any other value once, because it is shared."""
    globals_: dict[str, int] = {}

    def define(group: hir.Group, sizes: dict[str, int], local: dict[str, int]) -> int:
        """What the definition itself counts. What each use will count goes into `sizes`."""
        names = [binding.name for binding in group.bindings]
        sizes.update(dict.fromkeys(names, 1))  # a call within the group is a jump
        size = sum([count(binding.body, local) for binding in group.bindings])
        if size > MAX_NODES:
            raise too_large(group.bindings[0].span)
        if not isinstance(group.bindings[0].type, Function):
            return size
        sizes.update(dict.fromkeys(names, size))
        return 1

    def site(name: str) -> int:
        if size := globals_.get(name) or _library_sizes.get(name):
            return size
        group = program.groups[name]
        once = define(group, globals_, {}) - 1
        if group.bindings[0].span.source.is_library:
            _library_sizes[name], once = globals_[name], 0
        return globals_[name] + once

    def count(part: object, local: dict[str, int]) -> int:
        if isinstance(part, hir.Var):
            return local.get(part.name) or (site(part.name) if part.is_global else 1)
        if isinstance(part, hir.Literal):
            return 1
        if isinstance(part, tuple):
            return sum([count(item, local) for item in part])
        if isinstance(part, hir.Group):
            return define(part, local, local)
        if isinstance(part, hir.Lambda):
            local.update(dict.fromkeys(part.parameters, 1))
        elif isinstance(part, hir.Named):
            local[part.name] = 1
        if type(part).__module__ != hir.__name__ or isinstance(part, _NOT_CODE):
            return 0
        fields: tuple[str, ...] = vars(type(part))["__match_args__"]
        return 1 + sum([count(getattr(part, field), local) for field in fields])

    for entry in entries:
        site(entry.name)
