"""Loop versioning: a test at run time picks one of two copies of a nest, which is always right.

loop j < n: ..          if n == 3: loop j < 3: ..   else: loop j < n: ..
"""

from dataclasses import replace

from ...lang.operands import Var, as_size
from ..analysis.queries import every, walk
from ..builder import Builder
from ..nodes import Code, If, Load, Loop, Store
from ..rewriting import deep_copy, substituted


def copy_with(nest: Loop, inner: Loop) -> tuple[Loop, Loop]:
    """A copy of the nest, and the copy of one of its loops."""
    copy = deep_copy(nest)
    return copy, every(Loop, [copy])[every(Loop, [nest]).index(inner)]


def specialised(out: Builder, nest: Loop, var: Var, value: int, otherwise: Code) -> If:
    """The nest with a size as a constant, if the size has that value."""
    return If(out.compute("eq", var, value), [_with_size(nest, var, value)], otherwise)


def _with_size(nest: Loop, var: Var, value: int) -> Loop:
    known = {var: as_size(value)}
    copy = deep_copy(nest)
    for statement in walk([copy]):
        if isinstance(statement, Loop):
            statement.stop = substituted(statement.stop, known)
        elif isinstance(statement, Load | Store):
            offset = substituted(statement.address.affine, known)
            statement.address = replace(statement.address, offset=offset)
    return copy
