"""Names that are defined again, as at a prompt or in a notebook."""

from ..lang.diagnostics import compile_error
from ..lang.source import Span
from . import hir
from .inputs import is_input
from .parse import syntax as s
from .parse.lexer import split_qualifier
from .resolve.class_declarations import methods_of
from .resolve.scope import Global
from .resolve.type_declarations import members_of
from .types import Function


def declared_names(module: s.Module, program: hir.Program) -> tuple[set[str], set[str]]:
    """The values and the types that `module` declares itself. `program` is what it became."""
    members = [name for d in module.types if isinstance(d, s.Data) for name in members_of(d)]
    members += [name for c in module.classes for name in methods_of(c)]
    values = {*(name.text for name in members), *(split_qualifier(b.name)[1] for b in program.own)}
    return values, {d.name.text for d in (*module.types, *module.classes)}


def refuse_self_reference(program: hir.Program, earlier: hir.Context) -> None:
    """`x = x + 1` looks like an assignment, but would replace `x` by what can never run."""
    for binding in program.own:
        name = split_qualifier(binding.name)[1]
        old = earlier.scope.values.get(name)
        if not isinstance(old, Global) or not program.groups[binding.name].is_recursive:
            continue
        group = earlier.groups[old.name]
        first = group.bindings[0]
        if isinstance(binding.body, hir.Lambda) or first.span.source.is_library:
            continue
        if group.is_recursive and isinstance(binding.type, Function):
            continue
        hint = "give the new one another name"
        if is_input(first):
            hint = f"to replace the kept value, write `{name} <- ...`"
        message = f"this `{name}` is defined in terms of itself, and not of the earlier `{name}`"
        raise compile_error("Unsupported", message, _first_use(program, binding), hint)


def _first_use(program: hir.Program, binding: hir.Binding) -> Span:
    uses = hir.globals_in(program.groups[binding.name])
    return next((use.span for use in uses if use.name == binding.name), binding.span)
