"""Arguments that are given by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...frontend import hir
from ...frontend.types import uncurry
from ...lang.diagnostics import argument_error
from .constructors import python_name


def keywords_of(binding: hir.Binding) -> list[str]:
    """Python's name for each parameter. One that has no usable name goes by its place, as `_2`."""
    written = dict(enumerate(binding.parameters))
    names: list[str] = []
    for position in range(len(uncurry(binding.type)[0])):
        name = python_name(written.get(position) or "")
        name += "_" * (name == "out")
        names.append(name if name.isidentifier() and name not in names else f"_{position + 1}")
    return names


def by_position(
    function: str, names: Sequence[str], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Any, ...]:
    rest, given = names[len(arguments) :], dict[str, Any]()
    for keyword, value in keywords.items():
        name = keyword if keyword in names else python_name(keyword)
        if name not in names:
            known = f"its arguments are {', '.join(names)}" if names else None
            raise argument_error(f"`{function}` has no argument named `{keyword}`", known)
        if name not in rest or name in given:
            raise argument_error(f"`{function}` is given `{name}` twice")
        given[name] = value
    if len(given) < len(rest):
        lacking = " and ".join(f"`{name}`" for name in rest if name not in given)
        raise argument_error(f"`{function}` is not given {lacking}")
    return (*arguments, *(given[name] for name in rest))
