"""The constructors and the enumerations that a module offers to Python, beside its functions."""

from collections.abc import Iterator
from typing import Any

from ..core_ir.specialise.base.boundary import is_enumeration, records_in
from ..frontend import hir
from ..frontend.library import library_context
from ..frontend.resolve.scope import Constructor
from ..frontend.types import CHAR, INTEGER, MAYBE, Record, head_name
from .calls.constructors import constructor_of, python_name, sum_type


def data_names(program: hir.Program, with_library: bool = True) -> dict[str, Any]:
    """By Arr's names and by Python's. A constructor hides a type of the same name."""
    library = library_context().library
    types, values = dict[str, Any](), dict[str, Any]()
    for record in _records(program):
        if head_name(record) in (INTEGER, CHAR) or (record.module in library and not with_library):
            continue
        if is_enumeration(record):
            types[record.name] = sum_type(record).enumeration
        if not record.variants:
            values[record.constructor] = constructor_of(record, None)
        for tag, variant in enumerate(record.variants):
            is_none = head_name(record) == MAYBE and not tag
            values[variant.name] = None if is_none else constructor_of(record, tag)
    found = types | values
    return {python_name(name): value for name, value in found.items()} | found


def _records(program: hir.Program) -> Iterator[Record]:
    """The library's come first, so that the program's own hide them."""
    scope = (program.context or library_context()).scope
    made = (v.type for v in scope.values.values() if isinstance(v, Constructor))
    records = [type_ for type_ in made if isinstance(type_, Record)]
    records += [r for binding in program.exports.values() for r in records_in(binding.type)]
    return iter(sorted(records, key=lambda r: r.module not in library_context().library))
