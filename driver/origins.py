"""Where a function's code comes from: a module's definition, an expression, or another's gradient.

Each one turns hints about the arguments into an `Instance`, and pickles as its source text. Its
`meaning` is all that its code depends on, beside the compiler and the standard library.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ..frontend import api, hir
from ..frontend.gradients import Gradient, gradient_binding, gradient_program
from ..frontend.hints import Hint, Unknown
from ..frontend.types import Type, substitute, uncurry
from ..lang.diagnostics import ArgumentError
from ..lang.signature import ALL_ASSUMPTIONS
from ..lang.source import Source
from ..lang.stack import deep
from .gradients import check_result, with_floats
from .pickling import plain, reduced, stored, stored_sources
from .request import Options, Request
from .source_warnings import warn


@dataclass(frozen=True, slots=True)
class Instance:
    """A binding at closed types."""

    program: hir.Program
    binding: hir.Binding
    types: tuple[Type, ...]
    type: Type

    @staticmethod
    def of(program: hir.Program, binding: hir.Binding, hints: Sequence[Hint]) -> "Instance":
        """At the types that suit `hints`, and at the default types where they leave a choice."""
        return Instance.at(program, binding, deep(api.instantiate, program, binding, hints))

    @staticmethod
    def at(program: hir.Program, binding: hir.Binding, types: tuple[Type, ...]) -> "Instance":
        closed = substitute(binding.type, dict(zip(binding.variables, types, strict=True)))
        return Instance(program, binding, types, closed)

    def request(self, options: Options) -> Request:
        """For row-major arrays."""
        return Request(self.program, self.binding, self.types, (), options, assumes=ALL_ASSUMPTIONS)


class Definition:
    def __init__(self, program: hir.Program, name: str) -> None:
        self.name = name
        self.binding = program.exports[name]
        self.meaning = (plain(program.sources), name)
        self._program = program

    def argument_names(self, count: int) -> list[str]:
        return _argument_names(self.binding.parameters, count)

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        return _instantiate(self._program, self.name, hints, f"`{self.name}`")

    def pickled(self, options: Options) -> tuple[Any, ...]:
        sources = stored_sources(self._program.sources)
        return reduced("definition", **sources, name=self.name, **stored(options))


class Expression:
    """A function of `variables`, and then of the expression's own arguments.

    It is checked again for each set of hints, because they decide which operators lift. It sees
    all that is in scope in `after`.
    """

    name = "it"

    def __init__(
        self, source: Source, variables: tuple[str, ...], after: hir.Program | None = None
    ) -> None:
        self._sources = (source, *(after.sources if after else ()))
        self.meaning = (plain(self._sources), variables)
        self.after = after and api.with_qualified_library(after)
        self._source = source
        self.variables = variables
        self._binding: hir.Binding | None = None
        self._has_warned = False

    @property
    def binding(self) -> hir.Binding:
        """The expression as it is typed when nothing is known of the arguments."""
        if self._binding is None:
            self._binding = self._check([Unknown()] * len(self.variables)).exports[self.name]
        return self._binding

    def seeing(self, program: hir.Program) -> "Expression":
        """The same after other declarations. Its warnings are left to the caller."""
        other = Expression(self._source, self.variables, program)
        other._has_warned = True
        return other

    def argument_names(self, count: int) -> list[str]:
        return _argument_names(self.variables or self.binding.parameters, count)

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        try:
            program = self._check(hints)
        except ArgumentError as error:
            if self.variables:  # they are passed by name, so their order is not to blame
                raise
            raise deep(api.misordered, self._check(()), hints, error) from None
        return _instantiate(program, self.name, hints, "the expression")

    def _check(self, hints: Sequence[Hint]) -> hir.Program:
        variables = dict(zip(self.variables, hints, strict=False))
        arguments = hints[len(variables) :]
        program = deep(api.check_expression, self._source, variables, arguments, self.after)
        if not self._has_warned:
            warn(program.warnings)
            self._has_warned = True
        return program

    def pickled(self, options: Options) -> tuple[Any, ...]:
        sources = stored_sources(self._sources)
        return reduced("expression", **sources, variables=self.variables, **stored(options))


class Derivative:
    """The gradient of another origin's function, which takes the same arguments."""

    def __init__(self, of: "Origin", gradient: Gradient) -> None:
        check_result(of.name, of.binding.type)
        self.name: str = gradient.name(of.name)
        self.meaning: tuple[object, ...] = (of.meaning, gradient.argnums, gradient.with_value)
        self._of, self._gradient = of, gradient
        names = of.argument_names(max(gradient.positions) + 1)
        chosen = " and ".join(names[position] for position in gradient.positions)
        what = "value and the gradient" if gradient.with_value else "gradient"
        self.binding: hir.Binding = replace(
            gradient_binding(of.binding, gradient, self.name),
            comment=f"The {what} of `{of.name}`, with respect to {chosen}.",
        )

    def argument_names(self, count: int) -> list[str]:
        return self._of.argument_names(count)

    def instantiate(self, hints: Sequence[Hint]) -> Instance:
        names, instantiate = self.argument_names(len(hints)), self._of.instantiate
        of = instantiate(with_floats(self._gradient, hints, names, lambda h: instantiate(h).type))
        check_result(self._of.name, of.type)
        program = gradient_program(of.program, of.binding, self._gradient, self.name)
        return Instance.at(program, program.exports[self.name], of.types)

    def pickled(self, options: Options) -> tuple[Any, ...]:
        argnums, with_value = self._gradient.argnums, self._gradient.with_value
        _, of = self._of.pickled(options)
        return reduced("gradient", of=of, argnums=argnums, with_value=with_value)


Origin: TypeAlias = Definition | Expression | Derivative


def unknown_arguments(binding: hir.Binding) -> tuple[Hint, ...]:
    """The hints that give a binding its default types."""
    return (Unknown(),) * len(uncurry(binding.type)[0])


def _argument_names(written: Sequence[str | None], count: int) -> list[str]:
    names = dict(enumerate(written))
    return [f"argument `{names[n]}`" if names.get(n) else f"argument {n + 1}" for n in range(count)]


def _instantiate(program: hir.Program, name: str, hints: Sequence[Hint], title: str) -> Instance:
    return Instance.at(*deep(api.fit_call, program, program.exports[name], hints, title))
