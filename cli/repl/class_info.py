"""Classes and instances, as `:info` shows them."""

from collections.abc import Sequence

from ...frontend import classes
from ...frontend.classes import Instance, Method, Table
from ...frontend.printer import show_type
from ...frontend.types import Applied, Constraint, Record, Type, TypeVar, head_name
from ...lang.dtypes import DType


def class_head(table: Table, name: str, key: str) -> str:
    """`name` is as the user writes it, and `key` as the table has it."""
    first = next(iter(table.classes[key].methods.values()), None)
    variable = first.variable if first else TypeVar("a", "a")
    above = table.essential([c for c in table.implied(key)[1:] if c not in classes.IMPLICIT])
    context = f"({', '.join(_applied(parent, variable) for parent in above)}) => " if above else ""
    return f"class {context}{name} {variable.name}"


def describe_class(table: Table, name: str, key: str) -> list[str]:
    methods = [f"  {_method(own, method)}" for own, method in table.classes[key].methods.items()]
    lines = [class_head(table, name, key) + " where" * bool(methods)]
    if classes.is_built_in(key):
        members = [str(dtype) for dtype in DType if key in classes.classes_of(dtype)]
        arrays = ", and arrays of them" * (key in classes.LIFTED)
        if key in classes.ARITHMETIC:
            arrays = ", arrays and tuples of them, and records that derive it"
        lines.append(f"-- Includes {', '.join(members)}{arrays}.")
    rows = table.instances.items()
    lines += methods
    return lines + [
        _instance(key, row) for (c, _), row in rows if c == key and row.methods is not None
    ]


def instances_for(table: Table, record: Record) -> list[str]:
    rows = {c: row for (c, head), row in table.instances.items() if head == head_name(record)}
    derived = sorted(map(classes.shown, record.deriving - rows.keys() - classes.IMPLICIT))
    lines = [f"  deriving ({', '.join(derived)})"] if derived else []
    return lines + [_instance(key, row) for key, row in rows.items()]


def _method(name: str, method: Method) -> str:
    shown = name if name[0].isalpha() or name[0] == "_" else f"({name})"
    return f"{shown} :: {_context(method.constraints)}{show_type(method.type)}"


def _instance(key: str, instance: Instance) -> str:
    return f"instance {_context(instance.constraints)}{_applied(key, instance.type)}"


def _context(constraints: Sequence[Constraint]) -> str:
    shown = [
        _applied(name, types[0]) for name, types in constraints if name not in classes.IMPLICIT
    ]
    if len(shown) > 1:
        return f"({', '.join(shown)}) => "
    return f"{shown[0]} => " if shown else ""


def _applied(key: str, type_: Type) -> str:
    """A class is written before its type as a type constructor is."""
    return show_type(Applied(TypeVar(key, classes.shown(key)), type_))
