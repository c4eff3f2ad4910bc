"""How large a program would be with every call inlined, before any of it is built.

A function that would be copied too much is compiled once instead, and a program that is too large
even so is refused. The count follows the definitions that a program names. Functions that are
passed around can multiply the work in ways that no name shows, so the specialiser counts its own
steps as well.
"""

from collections import Counter
from collections.abc import Container, Sequence
from typing import TypeAlias

from ....frontend import hir
from ....frontend.sizes import ArrowSizes, Axis, FieldSizes
from ....frontend.types import Function, Type, parts, uncurry
from ....lang.diagnostics import CompileError, compile_error
from ....lang.source import Span

MAX_NODES = 1_000_000

_MOST_COPIED = 2000  # nodes of the user's own, in the further copies of one function
_HUGE, _MOST_DOUBLINGS = 10_000, 3
_NOT_CODE = hir.Wildcard, Axis, FieldSizes, ArrowSizes
_library_sizes: dict[str, int] = {}


def too_large(span: Span) -> CompileError:
    message = f"with every call inlined, this would have more than {MAX_NODES:,} nodes"
    hint = "to repeat a function many times, use a loop: `iterateN`, `foldl'` or a tail call"
    return compile_error("LimitExceeded", message, span, hint)


def check_size(
    program: hir.Program, *entries: hir.Binding, may_call: bool = True
) -> set[hir.Binding]:
    """Gives the functions that are to be called, if the target `may_call` any."""
    large: set[hir.Binding] = set()
    if may_call:
        own = _Count(program, (), counts_library=False).of(entries)
        is_huge = max(own.sizes.values(), default=0) > _HUGE
        copied = (
            b
            for b, size in own.sizes.items()
            if (own.uses[b] - 1) * size > _MOST_COPIED
            or (is_huge and own.uses[b] > 1 and own.doublings[b] >= _MOST_DOUBLINGS)
        )
        large = {b for b in copied if not any(map(_is_function, uncurry(b.type)[0]))}
    _Count(program, large, counts_library=True).of(entries)
    return large


def _is_function(type_: Type) -> bool:
    return isinstance(type_, Function) or any(map(_is_function, parts(type_)))


_Names: TypeAlias = dict[str, tuple[int, hir.Binding | None]]  # with what each use counts


class _Count:
    """A function counts at each use, unless it is `called`. Any other value is shared."""

    def __init__(
        self, program: hir.Program, called: Container[hir.Binding], counts_library: bool
    ) -> None:
        self.program, self.called, self.counts_library = program, called, counts_library
        self.globals: _Names = {}
        self.sizes: dict[hir.Binding, int] = {}  # of the functions that are not recursive
        self.uses = Counter[hir.Binding | None]()
        # How many functions there are in the longest chain below, each of which repeats the next.
        self.doublings = Counter[hir.Binding | None]()
        self.mentioned = Counter[hir.Binding | None]()  # in the definition that is being counted

    def of(self, entries: Sequence[hir.Binding]) -> "_Count":
        for entry in entries:
            self._global(entry.name)
        return self

    def _define(self, group: hir.Group, names: _Names, local: _Names) -> int:
        """What the definition itself counts. What each use will count goes into `names`."""
        first = group.bindings[0]
        names.update((binding.name, (1, None)) for binding in group.bindings)
        outside, self.mentioned = self.mentioned, Counter()
        size = sum([self._count(binding.body, local) for binding in group.bindings])
        below = (self.doublings[b] + (count > 1) for b, count in self.mentioned.items() if b)
        self.doublings[first], self.mentioned = max(below, default=0), outside
        if size > MAX_NODES and self.counts_library:
            raise too_large(first.span)
        if not isinstance(first.type, Function) or first in self.called:
            return size
        if not group.is_recursive:
            self.sizes[first] = size
        names.update((binding.name, (size, binding)) for binding in group.bindings)
        return 1

    def _global(self, name: str) -> int:
        if name in self.globals:
            return self._use(self.globals[name])
        if size := _library_sizes.get(name):
            return size if self.counts_library else 1
        group = self.program.groups[name]
        is_library = group.bindings[0].span.source.is_library
        if is_library and not self.counts_library:
            return 1
        once = self._define(group, self.globals, {}) - 1
        if is_library:
            _library_sizes[name], once = self.globals[name][0], 0
        return self._use(self.globals[name]) + once

    def _use(self, named: tuple[int, hir.Binding | None]) -> int:
        self.uses[named[1]] += 1
        self.mentioned[named[1]] += 1
        return named[0]

    def _count(self, part: object, local: _Names) -> int:
        if isinstance(part, hir.Var):
            if part.name in local:
                return self._use(local[part.name])
            return self._global(part.name) if part.is_global else 1
        if isinstance(part, hir.Literal):
            return 1
        if isinstance(part, tuple):
            return sum([self._count(item, local) for item in part])
        if isinstance(part, hir.Group):
            return self._define(part, local, local)
        if isinstance(part, hir.Lambda):
            local.update(dict.fromkeys(part.parameters, (1, None)))
        elif isinstance(part, hir.Named):
            local[part.name] = 1, None
        if type(part).__module__ != hir.__name__ or isinstance(part, _NOT_CODE):
            return 0
        fields: tuple[str, ...] = vars(type(part))["__match_args__"]
        return 1 + sum([self._count(getattr(part, field), local) for field in fields])
