"""How to convert a value of the wrong dtype, in the words of the library that it comes from."""

from collections.abc import Sequence
from typing import Any

from ...frontend.arguments import WrongDtype
from ...lang.diagnostics import ArgumentError, argument_error
from .constructors import Case, python_name
from .fields import is_dataclass, named

_POLARS = {"bool": "Boolean"}
_ARROW = {"bool": "bool_"}


def with_advice(error: WrongDtype, arguments: Sequence[Any]) -> ArgumentError:
    value, text = arguments[error.position], error.name
    for position, label in error.path:
        parts = named(value) if label else None
        spellings = (label, python_name(label or ""))
        key = next((name for name in spellings if parts and name in parts.names), None)
        if key and (isinstance(value, tuple) or is_dataclass(value)):
            value, text = getattr(value, key), f"{text}.{key}"
        elif key:
            value, text = value[key], f'{text}["{key}"]'
        elif isinstance(value, tuple) and not isinstance(value, Case):
            value, text = value[position], f"{text}[{position}]"
        else:  # the rows of a list, a column of structs, or a constructor
            text = ""
            break
    hint = f"convert it with `{text}.{_conversion(value, error.dtype)}`".replace("`.", "`")
    return argument_error(error.diagnostic.message, hint)


def _conversion(value: Any, dtype: str) -> str:
    title = dtype.capitalize().replace("Uint", "UInt")
    match type(value).__module__.partition(".")[0]:
        case "polars":
            return f"cast(pl.{_POLARS.get(dtype, title)})"
        case "pyarrow":
            return f"cast(pa.{_ARROW.get(dtype, dtype)}())"
        case "torch":
            return f"to(torch.{dtype})"
        case "pandas":  # whose NumPy integers cannot be missing
            is_nullable = ("int" in dtype or dtype == "bool") and value.isna().any(axis=None)
            return f'astype("{title.replace("Bool", "boolean") if is_nullable else dtype}")'
    special = {"bfloat16": "ml_dtypes.bfloat16", "bool": "bool"}
    return f"astype({special.get(dtype, f'np.{dtype}')})"
