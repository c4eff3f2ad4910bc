"""Types as plain data, for libraries, pickles and archives. Later releases must read this form."""

from typing import Any

from ...frontend import types
from ...frontend.types import Type
from ...lang.dtypes import DType


def write_type(type_: Type) -> Any:
    match type_:
        case types.Scalar(dtype):
            return dtype.name
        case types.Complex(part):
            return {"complex": write_type(part)}
        case types.Array(element):
            return {"array": write_type(element)}
        case types.Tuple(fields):
            return {"tuple": _write_each(fields)}
        case types.Function(argument, result):
            return {"from": write_type(argument), "to": write_type(result)}
        case types.TypeVar(key):
            return {"variable": key}
        case types.Applied(function, argument):
            return {"applied": _write_each((function, argument))}
        case types.Partial(whole, arguments):
            return {"partial": _write_each((whole, *arguments))}
        case types.Record(template=template):
            return {
                "record": type_.name,
                "module": type_.module.partition("#")[0],  # see `hints.Cases`
                "arguments": _write_each(type_.arguments),
                "fields": _write_each(type_.fields),
                "constructor": type_.constructor,
                "labels": type_.labels,
                "deriving": sorted(type_.deriving),
                "variants": [list(variant) for variant in type_.variants],
                "parameters": [variable.key for variable in template.parameters],
                "declared": _write_each(template.fields) if type_.arguments else [],
            }
    raise AssertionError(f"{type_} is not a type that crosses the boundary")


def _write_each(parts: tuple[Type, ...]) -> list[Any]:
    return list(map(write_type, parts))


def read_type(data: Any) -> Type:
    match data:
        case str():
            return types.Scalar(DType[data])
        case {"complex": part}:
            return types.Complex(read_type(part))
        case {"array": element}:
            return types.Array(read_type(element))
        case {"tuple": fields}:
            return types.Tuple(_read_each(fields))
        case {"from": argument, "to": result}:
            return types.Function(read_type(argument), read_type(result))
        case {"variable": key}:
            return types.TypeVar(key, key)
        case {"applied": pair}:
            return types.Applied(*_read_each(pair))
        case {"partial": [whole, *arguments]}:
            return types.Partial(read_type(whole), _read_each(arguments))
    fields = _read_each(data["fields"])
    parameters = tuple(types.TypeVar(key, key) for key in data.get("parameters", ()))
    return types.Record(
        data["module"],
        data["record"],
        _read_each(data["arguments"]),
        fields,
        data["constructor"],
        tuple(data["labels"]),
        frozenset(data.get("deriving", ())),
        tuple(types.Variant(n, a, b, tuple(x)) for n, a, b, x in data.get("variants", ())),
        types.Template(parameters, _read_each(data.get("declared", ())) or fields),
    )


def _read_each(data: Any) -> tuple[Type, ...]:
    return tuple(map(read_type, data))
