"""Recursion through the methods of instances, which shows only once types are known."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from . import hir
from .classes import Table
from .resolve.components import components
from .types import TypeVar


def recursive_methods(
    names: Sequence[str], groups: Mapping[str, hir.Group], table: Table
) -> dict[str, hir.Group]:
    """The groups of a module's definitions that are in a cycle with a method's."""
    bindings = {b.name: b for name in names for b in groups[name].bindings}
    methods = set[str]()

    def used(name: str) -> Iterator[str]:
        for use in hir.globals_in(bindings[name].body):
            yield use.name
            if method := table.methods.get(use.name):
                instance = table.declared(method.class_name, use.types[0])
                own = instance and (instance.methods or {}).get(use.name, method.default)
                if isinstance(use.types[0], TypeVar) and name == method.default:
                    own = name if use.types[0] == bindings[name].variables[0] else None
                methods.update(filter(None, [own]))
                yield from filter(None, [own])

    uses, found = cache(lambda name: [*used(name)]), dict[str, hir.Group]()
    for cycle in components(names, uses):
        if not methods.isdisjoint(cycle) and (len(cycle) > 1 or cycle[0] in uses(cycle[0])):
            found |= dict.fromkeys(cycle, hir.Group(tuple(bindings[x] for x in cycle), True))
    return found
