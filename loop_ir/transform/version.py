"""Loop versioning: a test at run time picks one of two copies of a nest, which is always right.

loop j < n: ..          if n == 3: loop j < 3: ..   else: loop j < n: ..
"""

from dataclasses import replace

from ...lang.operands import Atom, Var, as_size
from ..analysis.queries import bodies, carried, changed_in, defined_in, every, read_in, reads, walk
from ..builder import Builder
from ..nodes import Code, If, Load, Loop, Statement, Store
from ..rewriting import deep_copy, rewritten, substituted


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


def with_arm(loop: Loop, condition: Atom, holds: bool) -> Loop:
    """A copy in which every branch on this condition is taken one way."""

    def taken(s: Statement) -> Code | None:
        if isinstance(s, If) and s.condition is condition:
            return rewritten(s.then if holds else s.otherwise, taken)
        return None

    return replace(loop, body=rewritten(loop.body, taken))


def unswitched(loop: Loop) -> Code:
    """A version for each arm of the loop's first branch that no iteration changes, if any."""
    changing = changed_in([loop])
    for k, branch in enumerate(loop.body):
        if isinstance(branch, If) and changing.isdisjoint(reads(branch)):
            if _lends_to_later(branch, loop, k):
                continue
            steps = ([*loop.body[:k], *arm, *loop.body[k + 1 :]] for arm in bodies(branch))
            then, otherwise = (deep_copy(replace(loop, body=body)) for body in steps)
            return [If(branch.condition, [then], [otherwise], branch.mostly_holds)]
    return [loop]


def _lends_to_later(branch: If, loop: Loop, position: int) -> bool:
    """Whether one arm alone gives a value to a later branch, which has the same test."""
    own = defined_in(branch.then) ^ defined_in(branch.otherwise)
    own -= defined_in(loop.body[:position]).union(carried(loop))
    return not own.isdisjoint(read_in(loop.body[position + 1 :]))
