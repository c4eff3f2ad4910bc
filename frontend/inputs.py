"""Inputs: top-level names whose values the host holds, such as a REPL's `it`.

An input has a type and no body, and definitions use it like any other global. Before a binding is
compiled, the inputs that it reaches become its parameters. The definitions on the way to them
become its local bindings, and keep their names, so they shadow the globals that they were:

    xs :: [Double]                    it = \\xs -> let scaled k = map (* k) xs
    scaled k = map (* k) xs     =>                in sum (scaled 2)
    it = sum (scaled 2)

So an input's value is passed to the code and not compiled into it, however large it is.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..lang.diagnostics import compile_error
from ..lang.source import Source, Span
from . import hir
from .modules import extensible
from .resolve.scope import Global, Scope
from .types import Function, Type

_INPUT = "input"  # the primitive that stands for an input's body


def declare_input(after: hir.Program, name: str, type_: Type) -> tuple[hir.Program, str]:
    """`after` with one more name in scope, of a closed type; and that name's global form."""
    context = after.context
    assert context is not None
    prefix = f"Input'{len(context.prefixes)}"
    span = Span(Source("<input>", name), 0, len(name))
    body = hir.Primitive(span, _INPUT)
    binding = hir.Binding(span, f"{prefix}.{name}", (), (), type_, None, body)
    groups = with_binding(context.groups, binding)
    scope = Scope(context.scope.values | {name: Global(binding.name)}, context.scope.types)
    context = replace(context, scope=scope, groups=groups, prefixes=context.prefixes | {prefix})
    return replace(after, groups=groups, context=context), binding.name


def is_input(binding: hir.Binding) -> bool:
    return isinstance(binding.body, hir.Primitive) and binding.body.name == _INPUT


def inputs_reached(program: hir.Program, names: Collection[str]) -> list[str]:
    """The global names of the inputs that the definitions `names` need."""
    firsts = (group.bindings[0] for group in _dependents(program, names))
    return [binding.name for binding in firsts if is_input(binding)]


def refuse_inputs_in_methods(program: hir.Program, earlier: hir.Program) -> None:
    """No use names an instance's definitions, so nothing could pass an input on to them."""
    for _, names in program.classes.users[len(earlier.classes.users) :]:
        for name in names:
            for input_ in inputs_reached(program, [name]):
                kept = program.groups[input_].bindings[0].span.text
                [span] = (b.span for b in program.groups[name].bindings if b.name == name)
                message = f"a method cannot use `{kept}`, which is a kept value"
                hint = "define it with `=`, or make it an argument or a field"
                raise compile_error("Unsupported", message, span, hint)


def abstract_inputs(program: hir.Program, name: str) -> tuple[hir.Program, list[str]]:
    """The program in which the export `name` first takes its inputs; and their global names."""
    binding = program.exports[name]
    groups = _dependents(program, _globals_in(binding.body))
    inputs = [group.bindings[0] for group in groups if is_input(group.bindings[0])]
    if not inputs:
        return program, []
    local = hir.Declarations(tuple(g for g in groups if not is_input(g.bindings[0])))
    names, type_ = tuple(input_.name for input_ in inputs), binding.type
    for input_ in reversed(inputs):
        type_ = Function(input_.type, type_)
    binding = replace(
        binding,
        type=type_,
        body=hir.Lambda(binding.span, names, hir.Let(binding.span, local, binding.body)),
        parameters=(*(input_.span.text for input_ in inputs), *binding.parameters),
    )
    all_groups = with_binding(program.groups, binding)
    return replace(program, own=(binding,), exports={name: binding}, groups=all_groups), [*names]


def with_binding(groups: Mapping[str, hir.Group], binding: hir.Binding) -> Mapping[str, hir.Group]:
    extended = extensible(groups)
    extended[binding.name] = hir.Group((binding,), is_recursive=False)
    return extended


def _dependents(program: hir.Program, names: Collection[str]) -> list[hir.Group]:
    """The inputs that `names` reach and the groups on the way, each after those that it uses."""
    needs_input: dict[hir.Group, bool] = {}
    found: list[hir.Group] = []

    def visit(name: str) -> bool:
        group = program.groups[name]
        if group not in needs_input:
            first, needs_input[group] = group.bindings[0], False
            used = () if first.span.source.is_library else _globals_in(group)
            if any([is_input(first), *map(visit, used)]):
                needs_input[group] = True
                found.append(group)
        return needs_input[group]

    for name in names:
        visit(name)
    return found


def _globals_in(root: object) -> list[str]:
    return list(dict.fromkeys(use.name for use in hir.globals_in(root)))
