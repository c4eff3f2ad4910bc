"""An Arr module, as Python sees it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..core_ir.specialise.base.boundary import is_first_order
from ..core_ir.specialise.base.limits import check_size
from ..core_ir.specialise.entry import EndlessResult
from ..frontend import classes, hir
from ..frontend.advice.spelling import did_you_mean, slips
from ..lang.cache import cached
from ..lang.diagnostics import ArgumentError, CompileError, Diagnostic, FusionError, UnknownEntry
from ..lang.stack import deep
from ..tensor_ir import nodes as tensor
from ..tensor_ir.copies import find_copies
from .cache_keys import fingerprint_of, key_of
from .compilation import check, without_code
from .data_names import data_names
from .devices import make_function
from .function import Function
from .numba_hook import numba_type
from .origins import Definition, Instance, unknown_arguments
from .pickling import reduced, stored, stored_sources
from .request import Options, Request


class Module:
    """A module's exported functions: `module.name`, or `module["name"]`. Iterating gives names.

    Constructors and enumerations are found in the same two ways.
    It has no methods, so that no name of the user's is hidden.
    """

    def __init__(
        self,
        program: hir.Program,
        options: Options,
        make_function: Callable[[Definition, Options], Function] = make_function,
    ) -> None:
        self.__program = program
        self.__options = options
        self.__functions = {
            name: make_function(Definition(program, name), options) for name in program.exports
        }
        # As plain attributes, they are found without a call of `__getattr__`.
        vars(self).update(self.__functions)
        self.__doc__ = "\n\n".join(f.__doc__ or "" for f in self.__functions.values())

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in (found := data_names(self.__program)):
            vars(self)[name] = found[name]
            return found[name]
        raise UnknownEntry(Diagnostic("UnknownEntry", missing_export(self.__program, name)))

    def __getitem__(self, name: str) -> Any:
        if isinstance(name, str) and name in self.__functions:
            return self.__functions[name]
        return self.__getattr__(str(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    _numba_type_ = property(numba_type)

    def __repr__(self) -> str:
        lines = [f"\n  {name} :: {function.type}" for name, function in self.__functions.items()]
        return f"<Arr module {self.__program.name}{''.join(lines)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("module", **stored_sources(self.__program.sources), **stored(self.__options))


def missing_export(program: hir.Program, name: str) -> str:
    message = f"the module {program.name} exports no `{name}`"
    if guess := did_you_mean(slips(name, program.exports)):
        return f"{message}; {guess}"
    return f"{message}; it exports {', '.join(program.exports) or 'nothing'}"


def check_exports(program: hir.Program, options: Options) -> None:
    """Checks the monomorphic definitions, but for those that have passed as they are now."""
    found = to_check(program, polymorphic_too=False)
    deep(check_size, program, *(binding for binding, is_exported in found if is_exported))
    for binding, is_exported in found:
        request = Request(program, binding, (), (), options)
        cached(
            f"checked-{key_of(request, fingerprint_of(request), is_exported)}",
            partial(_run, partial(check_definition, program, binding, is_exported, options)),
        )


def _run(action: Callable[[], object]) -> None:
    action()


def check_definition(
    program: hir.Program, binding: hir.Binding, is_exported: bool, options: Options
) -> tensor.Function | None:
    """At its default types. Gives the function, if it is exported."""
    if is_exported:
        return _check_exported(program, binding, options)
    _check_private(program, binding, options)
    return None


def to_check(program: hir.Program, polymorphic_too: bool) -> list[tuple[hir.Binding, bool]]:
    """Each with whether it is exported."""
    exported = dict.fromkeys(program.exports.values())
    own = [b for b in exported if (polymorphic_too if b.variables else is_first_order(b.type))]
    private = (b for b in program.own if b not in exported and (polymorphic_too or b.sizes))
    found = [*((binding, True) for binding in own), *((binding, False) for binding in private)]
    return [pair for pair in found if _has_defaults(pair[0])]


def _has_defaults(binding: hir.Binding) -> bool:
    """No type is the default of a class that a program declares."""
    names = (constraint.class_name for constraint in binding.constraints)
    return all(name == "Elem" or classes.is_built_in(name) for name in names)


def _check_exported(
    program: hir.Program, binding: hir.Binding, options: Options
) -> tensor.Function | None:
    """For its shapes and the fusion laws. A polymorphic one may be meant for other types."""
    try:
        instance = Instance.of(program, binding, unknown_arguments(binding))
        return check(instance.request(options)) if is_first_order(instance.type) else None
    except (CompileError, ArgumentError) as error:
        is_certain = error.diagnostic.is_proof or isinstance(error, FusionError)
        if is_certain or not (binding.variables or isinstance(error, EndlessResult)):
            raise
    return None


def warnings(functions: Sequence[tensor.Function]) -> list[Diagnostic]:
    copies = {copy.update.span: copy for f in functions for copy in deep(find_copies, f)}
    return [
        Diagnostic(
            "CopyInLoop",
            f"`{copy.update.name}` copies its whole array on each round, because {copy.reason}",
            span,
            "take what you need from the old array before it changes, or read the new one",
            ((copy.reader, "the old array is read here"),) if copy.reader else (),
            severity="warning",
        )
        for span, copy in copies.items()
    ]


def _check_private(program: hir.Program, binding: hir.Binding, options: Options) -> None:
    """Only for sizes that provably differ. Its callers may supply a shape, an axis or a bound."""
    try:
        instance = Instance.of(program, binding, unknown_arguments(binding))
        if is_first_order(instance.type):
            assert without_code(instance.request(options)).core
    except (CompileError, ArgumentError) as error:
        if error.diagnostic.is_proof:
            raise
