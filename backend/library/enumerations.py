"""The C constants for the tags of a library's sum types, as in `stats_Maybe_Just`."""

from collections.abc import Iterable
from typing import NamedTuple

from ...core_ir.specialise.base.boundary import records_in
from ...frontend.types import Type, head_name
from .names import distinct, identifier


class Enumeration(NamedTuple):
    name: str  # in Arr
    constants: list[str]  # in the order of the tags


def enumerations(prefix: str, types: Iterable[Type], taken: Iterable[str]) -> list[Enumeration]:
    sums = {head_name(r): r for type_ in types for r in records_in(type_) if r.variants}.values()
    wishes = [identifier(f"{prefix}_{r.name}_{v.name}") for r in sums for v in r.variants]
    names = iter(distinct(wishes, taken))
    return [Enumeration(r.name, [next(names) for _ in r.variants]) for r in sums]
