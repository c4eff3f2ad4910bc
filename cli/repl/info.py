"""Descriptions of the names in scope, for `:info`, `:browse` and completion."""

from collections.abc import Iterable

from ...core_ir.specialise.base.boundary import function_type
from ...driver.workspace import SOURCE_NAME, Workspace
from ...frontend import classes
from ...frontend.inputs import is_input
from ...frontend.parse.lexer import split_qualifier
from ...frontend.parse.syntax import Fixity
from ...frontend.printer import show_signature, show_type
from ...frontend.resolve.scope import (
    BUILT_IN,
    ClassName,
    Constructor,
    Global,
    Scope,
    Selector,
    Truth,
    TypeDefinition,
    Value,
    nearest_hint,
)
from ...frontend.resolve.type_declarations import constructors_of
from ...frontend.types import CHAR, INTEGER, Function, Record, Type, head_name
from ...lang.diagnostics import compile_error
from .class_info import class_head, describe_class, instances_for


def type_of(workspace: Workspace, value: Value) -> str:
    match value:
        case Global():
            return show_signature(workspace.binding(value))
        case Constructor(type=type_, fields=fields):
            return show_type(function_type(*fields, type_))
        case Selector(constructor, position):
            return show_type(Function(constructor.type, constructor.fields[position]))
        case Truth():
            return "Bool"
    return f"(from both {value.first} and {value.second})"


def describe(workspace: Workspace, written: str) -> str:
    """All that is known of a name, as Arr declarations and comments."""
    name, scope = written.strip("()`"), workspace.context.scope
    lines = []
    table = workspace.context.classes
    if isinstance(definition := scope.types.get(name), TypeDefinition):
        lines.append(_declaration(name, definition))
        if isinstance(definition.type, Record) and definition.members:
            lines += instances_for(table, definition.type)
    elif isinstance(definition, ClassName):
        lines += describe_class(table, name, definition.name)
    if name in scope.values:
        lines += _value(workspace, name, scope.values[name])
    if not lines:
        hint = nearest_hint(name, [*scope.values, *scope.types])
        for module, exports in _modules(workspace).items():
            hint = f"add `import {module}`" if name in exports.values else hint
        raise compile_error("UnknownName", f"`{written}` is not defined", None, hint)
    return "\n".join(lines)


def browse(workspace: Workspace, module: str) -> list[str]:
    """The declarations of what `module` exports; or, with no module, of the user's own."""
    if not module:
        scope, given = workspace.context.scope, [BUILT_IN, *workspace.context.library.values()]
        own_types = [
            n for n, t in scope.types.items() if all(s.types.get(n) is not t for s in given)
        ]
        return _listing(workspace, scope, own_types, filter(workspace.is_users, scope.values))
    modules = _modules(workspace)
    if module not in modules:
        hint = f"the modules are {', '.join(modules)}"
        raise compile_error("ImportError", f"there is no module {module}", None, hint)
    exports = modules[module]
    return _listing(workspace, exports, exports.types, sorted(exports.values))


def module_names(workspace: Workspace) -> list[str]:
    return list(_modules(workspace))


def _modules(workspace: Workspace) -> dict[str, Scope]:
    context = workspace.context
    return {"Prelude": context.library["Prelude"], **context.importable, **context.modules}


def _listing(
    workspace: Workspace, scope: Scope, types: Iterable[str], values: Iterable[str]
) -> list[str]:
    def is_plain(name: str) -> bool:
        return not split_qualifier(name)[0] and name[0] != "%"

    table = workspace.context.classes
    definitions = [(name, scope.types[name]) for name in filter(is_plain, types)]
    return [
        *(_declaration(name, d) for name, d in definitions if isinstance(d, TypeDefinition)),
        *(class_head(table, name, d.name) for name, d in definitions if isinstance(d, ClassName)),
        *(
            _signature(workspace, name, scope.values[name])
            for name in filter(is_plain, values)
            if isinstance(scope.values[name], Global)
        ),
    ]


def _signature(workspace: Workspace, name: str, value: Value) -> str:
    shown = name if name[-1].isalnum() or name[-1] in "_'" else f"({name})"
    return f"{shown} :: {type_of(workspace, value)}"


def _value(workspace: Workspace, name: str, value: Value) -> list[str]:
    lines = [_signature(workspace, name, value)]
    if isinstance(value, Global | Constructor) and value.fixity != Fixity():
        operator = f"`{name}`" if name[-1].isalnum() else name
        lines.append(f"{value.fixity.associativity} {value.fixity.precedence} {operator}")
    if isinstance(value, Constructor) and isinstance(value.type, Record) and value.variants:
        lines.append(f"-- A constructor of {value.type.name}.")
    if not isinstance(value, Global):
        return lines
    binding = workspace.binding(value)
    if method := workspace.context.classes.methods.get(value.name):
        lines.append(f"-- A method of {classes.shown(method.class_name)}.")
    if is_input(binding):
        place = "A kept value."
    elif binding.span.source.name == SOURCE_NAME:
        place = "Defined at the prompt."
    else:
        place = f"Defined at {binding.span.source.name}:{binding.span.line}."
    return [*(f"-- {line}" for line in binding.comment.splitlines()), *lines, f"-- {place}"]


def _declaration(name: str, definition: TypeDefinition) -> str:
    head, type_ = " ".join([name, *definition.parameters]), definition.type
    if isinstance(type_, Record) and definition.members:
        if head_name(type_) in (INTEGER, CHAR):
            return f"data {head}  -- built in"
        return f"data {head} = {' | '.join(map(_constructor, constructors_of(type_)))}"
    is_built_in = BUILT_IN.types.get(name) is definition
    meaning = show_type(type_, None if is_built_in else definition.sizes)
    return f"data {head}  -- built in" if meaning == head else f"type {head} = {meaning}"


def _constructor(constructor: Constructor) -> str:
    name, _, fields, labels, _, _ = constructor
    if labels:
        pairs = zip(labels, map(show_type, fields), strict=True)
        return f"{name} {{ {', '.join(f'{label} :: {type_}' for label, type_ in pairs)} }}"
    if name.startswith(":") and len(fields) == 2:
        return f" {name} ".join(map(_operand, fields))
    return " ".join([name, *map(_operand, fields)])


def _operand(type_: Type) -> str:
    text = show_type(type_)
    return f"({text})" if " " in text and text[0] not in "([" else text
