"""Finds the work of inner loops that every iteration of an outer one repeats.

    for i < n:
      for j < m: .. exp t[j] ..         `exp t[j]` depends on `j`, so it cannot leave either loop.

It is common if it needs nothing from the nest but the indices of inner loops, whose limits are the
same in all iterations. A load or a check must also be sure to run, so that it is safe to run first.
"""

from dataclasses import dataclass

from ...lang.operands import Atom
from ..nodes import (
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    DoWhile,
    Fail,
    Force,
    If,
    Invoke,
    Load,
    Loop,
    Statement,
)
from .queries import (
    calls_c,
    carried,
    changed_in,
    consists_of,
    contains,
    defined_in,
    every,
    exposed_in,
    read_in,
    reads,
    targets,
    usual_bodies,
)

_PURE = Compute, Arithmetic, Assign, Call, Load, If, Fail, Loop, DoWhile


@dataclass(frozen=True)
class Site:
    """Where a statement stands: inside these `loops`, and the first arms of fixed `branches`."""

    loops: tuple[Loop, ...] = ()
    branches: tuple[Atom, ...] = ()


class CommonWork:
    """`sites` has the common statements, in the order in which they run."""

    def __init__(self, rows: Loop) -> None:
        self._inside = changed_in([rows])
        written = exposed_in([rows])
        self._differing = (self._inside - defined_in(rows.body)) | written | {*carried(rows)}
        self.sites: dict[Statement, Site] = {}
        known = -1
        while known < len(self._differing):  # a variable may be set in several places
            known, self.sites = len(self._differing), {}
            self._block(rows.body, Site(), True, [])

    def _block(self, code: Code, site: Site, is_sure: bool, loaded: list[Load]) -> None:
        loaded = [*loaded]
        for s in code:
            is_again = isinstance(s, Load) and any(s.address == x.address for x in loaded)
            if self._is_common(s) and (is_sure or is_again or _is_total(s)):
                self.sites[s] = site
                loaded += [s] if isinstance(s, Load) else []
                continue
            if isinstance(s, Loop) and self._inside.isdisjoint(s.limits):
                self._differing |= {*targets(s)[1:], *carried(s)}
                self._block(s.body, Site((*site.loops, s), site.branches), is_sure, loaded)
            elif isinstance(s, If) and self._inside.isdisjoint(reads(s)) and not s.otherwise:
                self._differing.update(x.target for x in every(Assign, [s]))
                self._block(
                    s.then, Site(site.loops, (*site.branches, s.condition)), is_sure, loaded
                )
            else:
                self._differing.update(targets(s), (x.target for x in every(Assign, [s])))
                for body in usual_bodies(s) if isinstance(s, If | Loop | DoWhile) else ():
                    self._block(body, site, False, loaded)
            is_sure &= not contains([s], Fail, Force, Invoke)  # which may make a later load safe

    def _is_common(self, s: Statement) -> bool:
        if not (self._differing.isdisjoint(reads(s)) and consists_of([s], *_PURE)):
            return False
        return self._differing.isdisjoint(read_in([s]) | defined_in([s])) and not calls_c([s])


def _is_total(statement: Statement) -> bool:
    return consists_of([statement], Compute, Arithmetic, Assign, Call, If)
