"""Keeps the donations that can save a copy: those whose result is made from the argument's memory.

Any other result is better made in memory of its own. So is one that may be a part of the argument,
or longer than it, since the caller will refuse its shape and should find the argument unchanged.
"""

from dataclasses import replace

from ..aliases import forebears
from ..nodes import Append, Function, Index, Node, Project
from ..simplify.monoids import bare_shape
from ..views import as_views


def accept_donations(function: Function) -> Function:
    kept = tuple(d for d in function.donations if _is_made_from(*function.ends_of(d)))
    return function if kept == function.donations else replace(function, donations=kept)


def _is_made_from(argument: Node, result: Node) -> bool:
    line = forebears(result)
    if argument not in line:
        return False
    return bare_shape(result) == bare_shape(argument) or not any(map(_changes_shape, line))


def _changes_shape(array: Node) -> bool:
    is_view = isinstance(array, Project) and bool(as_views(array.loop))
    return is_view or isinstance(array, Append | Index)
