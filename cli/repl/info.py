"""Descriptions of the names in scope, for `:info`, `:browse` and completion."""

from collections.abc import Iterable

from ...driver.workspace import SOURCE_NAME, Workspace
from ...frontend import classes
from ...frontend.inputs import is_input
from ...frontend.parse.lexer import split_qualifier
from ...frontend.parse.syntax import Fixity
from ...frontend.printer import show_signature, show_type
from ...frontend.resolve.scope import (
    BUILT_IN,
    Constructor,
    Global,
    Scope,
    Selector,
    Truth,
    TypeDefinition,
    Value,
    nearest_hint,
)
from ...frontend.types import Function, Record, Type
from ...lang.diagnostics import compile_error
from ...lang.dtypes import DType


def type_of(workspace: Workspace, value: Value) -> str:
    match value:
        case Global():
            return show_signature(workspace.binding(value))
        case Constructor(type=type_, fields=fields):
            for field in reversed(fields):
                type_ = Function(field, type_)
            return show_type(type_)
        case Selector(constructor, position):
            return show_type(Function(constructor.type, constructor.fields[position]))
        case Truth():
            return "Bool"
    return f"(from both {value.first} and {value.second})"


def describe(workspace: Workspace, written: str) -> str:
    """All that is known of a name, as Arr declarations and comments."""
    name, scope = written.strip("()`"), workspace.context.scope
    lines = []
    if isinstance(definition := scope.types.get(name), TypeDefinition):
        lines.append(_declaration(name, definition))
    if name in classes.WRITTEN:
        lines += _class(name)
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

    definitions = [(name, scope.types[name]) for name in filter(is_plain, types)]
    return [
        *(_declaration(name, d) for name, d in definitions if isinstance(d, TypeDefinition)),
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
    if not isinstance(value, Global):
        return lines
    binding = workspace.binding(value)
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
        return f"data {head} = {type_.constructor} {_fields(type_)}"
    is_built_in = BUILT_IN.types.get(name) is definition
    meaning = show_type(type_, None if is_built_in else definition.sizes)
    return f"data {head}  -- built in" if meaning == head else f"type {head} = {meaning}"


def _fields(record: Record) -> str:
    if not record.labels:
        return " ".join(map(_operand, record.fields))
    pairs = zip(record.labels, map(show_type, record.fields), strict=True)
    return "{ " + ", ".join(f"{label} :: {type_}" for label, type_ in pairs) + " }"


def _operand(type_: Type) -> str:
    text = show_type(type_)
    return f"({text})" if " " in text and text[0] not in "([" else text


def _class(name: str) -> list[str]:
    meaning = classes.WRITTEN[name]
    above = classes.built_in().essential(
        [c for c in classes.implied(meaning)[1:] if c in classes.WRITTEN]
    )
    context = f"({', '.join(f'{parent} a' for parent in above)}) => " if above else ""
    members = [str(dtype) for dtype in DType if meaning in classes.classes_of(dtype)]
    arrays = ", and arrays of them" * (meaning in classes.LIFTED)
    if meaning in classes.ARITHMETIC:
        arrays = ", arrays and tuples of them, and records that derive it"
    return [f"class {context}{name} a", f"-- Includes {', '.join(members)}{arrays}."]
