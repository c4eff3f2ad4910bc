"""A scope that grows line by line, as a REPL's does: definitions, and values that are kept.

A workspace never changes. Each step gives a new one, so a step that fails or is interrupted loses
nothing. As in GHCi, a name may be defined again, and whatever used the old one still does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..frontend import api, hir
from ..frontend.hints import Hint
from ..frontend.hir import Context
from ..frontend.inputs import (
    abstract_inputs,
    declare_input,
    inputs_reached,
    refuse_inputs_in_methods,
)
from ..frontend.library import library_context
from ..frontend.parse.lexer import split_qualifier
from ..frontend.resolve.scope import Global
from ..frontend.types import Record, Type, parts
from ..lang.source import Source
from ..lang.stack import deep
from .function import Function
from .module import check_exports
from .origins import Definition, Instance
from .request import Options

SOURCE_NAME = "<interactive>"
_KEPT = "<kept>"  # the name of a transcript's entry that declares a kept value


@dataclass(frozen=True, slots=True)
class Computation:
    """An expression at its default types, as a function of the kept values that it uses."""

    function: Function
    arguments: tuple[Any, ...]
    type: Type  # the expression's own


class _Line(Definition):
    """The types of its arguments are known already, so their hints have nothing to add."""

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        return _at_default_types(self._program)


@dataclass(frozen=True)
class Workspace:
    program: hir.Program  # the latest step, whose context holds all the earlier ones
    folder: Path = Path()  # where imports are looked for
    values: Mapping[str, Any] = field(default_factory=dict)  # by global name
    used: frozenset[str] = frozenset()  # the values that definitions need
    # All that gave the scope its meaning, which identifies an expression's code in the cache.
    transcript: tuple[Source, ...] = ()

    @staticmethod
    def empty() -> "Workspace":
        return Workspace(deep(api.check_module, Source(SOURCE_NAME, ""), None))

    @property
    def context(self) -> Context:
        assert self.program.context is not None
        return self.program.context

    def binding(self, value: Global) -> hir.Binding:
        group = self.program.groups[value.name]
        return next(binding for binding in group.bindings if binding.name == value.name)

    def define(self, text: str) -> "Workspace":
        """With more declarations and imports."""
        source = api.make_source(text, SOURCE_NAME)
        program = deep(api.check_module, source, self.folder, self.program)
        deep(refuse_inputs_in_methods, program, self.program)
        transcript = (*self.transcript, *program.sources)
        used = deep(inputs_reached, program, [binding.name for binding in program.own])
        return replace(self, program=program, transcript=transcript, used=self.used.union(used))

    def keep(self, name: str, value: Any, type_: Type) -> "Workspace":
        """With `name` for `value`, which is in the form that a function gives to Python."""
        program, global_name = declare_input(self.program, name, type_)
        earlier = self.transcript
        if earlier and earlier[-1].name == _KEPT and earlier[-1].text.split()[0] == name:
            earlier = earlier[:-1]  # nothing has used it, so a line that is repeated is cached
        transcript = (*earlier, Source(_KEPT, f"{name} :: {type_!r}"))
        # The value that this one hides may be large, so it goes unless a definition needs it.
        values = {n: v for n, v in self.values.items() if n in self.used or _bare(n) != name}
        values[global_name] = value
        return replace(self, program=program, values=values, transcript=transcript)

    def load(self, path: Path) -> "Workspace":
        """With all of a file's definitions, exported or not, in place of the present ones.

        Kept values stay, but for those of the user's `data` types, which go with the definitions.
        """
        program = deep(api.check_module, api.read_source(path), path.parent)
        check_exports(program, Options())
        loaded = Workspace(program, path.parent, transcript=program.sources)
        for name, value in self.context.scope.values.items():
            if isinstance(value, Global) and value.name in self.values:
                type_ = self.binding(value).type
                if not loaded.is_users(name) and not _has_record(type_):
                    loaded = loaded.keep(name, self.values[value.name], type_)
        return loaded

    def is_users(self, name: str) -> bool:
        """Whether `name` is in scope, and is a definition or a value from outside the library."""
        value = self.context.scope.values.get(name)
        library = self.context.library
        return isinstance(value, Global) and split_qualifier(value.name)[0] not in library

    def check(self, expression: str) -> hir.Program:
        """The program whose one export, `it`, is `expression`."""
        source = api.make_source(expression, SOURCE_NAME)
        return deep(api.check_expression, source, {}, (), self.program)

    def computation(self, expression: hir.Program, check_nan: bool = False) -> Computation:
        """For a program that `check` gave."""
        program, inputs = deep(abstract_inputs, expression, "it")
        program = replace(program, sources=(*self.transcript, *expression.sources))
        function = Function(_Line(program, "it"), Options(check_nan=check_nan))
        type_ = _at_default_types(expression).type
        return Computation(function, tuple(self.values[name] for name in inputs), type_)


def _bare(global_name: str) -> str:
    return split_qualifier(global_name)[1]


def _at_default_types(program: hir.Program) -> Instance:
    return Instance.of(program, program.exports["it"], ())


def _has_record(type_: Type) -> bool:
    """Whether it has a `data` type of the user's."""
    is_users = isinstance(type_, Record) and type_.module not in library_context().library
    return is_users or any(map(_has_record, parts(type_)))
