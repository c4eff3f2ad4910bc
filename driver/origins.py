"""Where a function's code comes from: a module's definition, or an expression.

Either one turns hints about the arguments into an `Instance`, and pickles as its source text. Its
`meaning` is all that its code depends on, beside the compiler and the standard library.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from ..frontend import api, hir
from ..frontend.hints import Hint, Unknown
from ..frontend.types import Type, substitute, uncurry
from ..lang.source import Source
from ..lang.stack import deep
from .arguments import argument_error
from .pipeline import Options, Request


@dataclass(frozen=True, slots=True)
class Instance:
    """A binding at closed types."""

    program: hir.Program
    binding: hir.Binding
    types: tuple[Type, ...]
    type: Type

    def request(self, options: Options) -> Request:
        """For row-major arrays."""
        return Request(self.program, self.binding, self.types, (), options)


class Definition:
    def __init__(self, program: hir.Program, name: str) -> None:
        self.name = name
        self.binding = program.exports[name]
        self.meaning = ([(source.name, source.text) for source in program.sources], name)
        self._program = program

    def argument_names(self, count: int) -> list[str]:
        return _argument_names(self.binding.parameters, count)

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        return _instantiate(self._program, self.name, hints, f"`{self.name}`")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_definition, (self._program.sources, self.name)


@lru_cache(maxsize=32)
def restore_program(sources: tuple[Source, ...]) -> hir.Program:
    return deep(api.check_sources, sources)


def _restore_definition(sources: tuple[Source, ...], name: str) -> Definition:
    return Definition(restore_program(sources), name)


class Expression:
    """A function of `variables`, and then of the expression's own arguments.

    It is checked again for each set of hints, because they decide which operators lift.
    """

    name = "it"

    def __init__(self, source: Source, variables: tuple[str, ...]) -> None:
        self.meaning = (source.name, source.text, variables)
        self._source = source
        self._variables = variables
        self._binding: hir.Binding | None = None

    @property
    def binding(self) -> hir.Binding:
        """The expression as it is typed when nothing is known of the arguments."""
        if self._binding is None:
            self._binding = self._check([Unknown()] * len(self._variables)).exports[self.name]
        return self._binding

    def argument_names(self, count: int) -> list[str]:
        return _argument_names(self._variables or self.binding.parameters, count)

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        return _instantiate(self._check(hints), self.name, hints, "the expression")

    def _check(self, hints: Sequence[Hint]) -> hir.Program:
        variables = dict(zip(self._variables, hints, strict=False))
        return deep(api.check_expression, self._source, variables, hints[len(variables) :])

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self._source, self._variables)


Origin: TypeAlias = Definition | Expression


def unknown_arguments(binding: hir.Binding) -> tuple[Hint, ...]:
    """The hints that give a binding its default types."""
    return (Unknown(),) * len(uncurry(binding.type)[0])


def _argument_names(written: Sequence[str | None], count: int) -> list[str]:
    names = dict(enumerate(written))
    return [f"argument `{names[n]}`" if names.get(n) else f"argument {n + 1}" for n in range(count)]


def _instantiate(program: hir.Program, name: str, hints: Sequence[Hint], title: str) -> Instance:
    binding = program.exports[name]
    arity = len(uncurry(binding.type)[0])
    if len(hints) != arity:
        plural = "s" * (arity != 1)
        raise argument_error(f"{title} takes {arity} argument{plural}, but is given {len(hints)}")
    types = deep(api.instantiate, binding, hints)
    closed = substitute(binding.type, dict(zip(binding.variables, types, strict=True)))
    return Instance(program, binding, types, closed)
