"""Which loops a grid can take: maps directly inside maps, as one space of iterations, and the loops
inside those that a block's threads can share.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ...lang.operands import Size, Var
from ...tensor_ir.nodes import elements
from ..analysis.queries import bodies, consists_of, contains, scanned
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    DoWhile,
    Fail,
    If,
    Load,
    Loop,
    Service,
    Statement,
)
from ..transform.collapse import collapsed_by_division

_SHORT = 8  # iterations, too few to share out


@dataclass(frozen=True)
class Nest:
    """Each level holds the next, and beside it only scalar code that every thread may repeat."""

    levels: Sequence[Loop]

    @staticmethod
    def of(outer: Loop, unknown: set[Var]) -> Nest:
        """As deep as the lengths stay free of `unknown`."""
        levels = [outer]
        while not outer.reductions and (inner := _only_map(levels[-1].body)):
            if inner.start.terms or not unknown.isdisjoint(inner.stop.atoms):
                break
            levels.append(inner)
        return Nest(levels)

    @property
    def body(self) -> Code:
        return self.levels[-1].body

    @property
    def count(self) -> Size:
        return elements([level.length for level in self.levels])

    def only_reduction(self, unknown: set[Var]) -> Loop | None:
        """One of a known length, with only scalar code before it, and no long loop after it."""
        match shareable(self.body):
            case [Loop(reductions=[_, *_], is_sequential=False) as depth] if depth in self.body:
                is_known = not depth.start.terms and unknown.isdisjoint(depth.stop.atoms)
                is_first = is_scalar(self.body[: self.body.index(depth)])
                return depth if is_known and is_first and not contains(self.body, Service) else None
        return None

    def beside(self, depth: int) -> Code:
        """What a level holds apart from the next one."""
        return [s for s in self.levels[depth].body if s is not self.levels[depth + 1]]

    def between(self) -> tuple[Code, Code]:
        """What all the levels hold before the next one, and after it."""
        above, below = Code(), Code()
        for outer, inner in pairwise(self.levels):
            at = outer.body.index(inner)
            above, below = above + outer.body[:at], outer.body[at + 1 :] + below
        return above, below

    def around(self, body: Code, depth: int | None = None) -> Nest:
        """The first `depth` levels, or all of them, with another innermost body."""
        *outer, last = self.levels[:depth]
        levels = [replace(last, body=body)]
        for k in reversed(range(len(outer))):
            levels.insert(0, replace(outer[k], body=[*self.beside(k), levels[0]]))
        return Nest(levels)

    def joined(self, out: Builder, most: int = 1) -> Nest:
        """With at most so many levels: the outer ones become the digits of one index."""
        if len(self.levels) <= most:
            return self
        outer, inner, *others = self.levels
        has_checks = contains(self.beside(0), Fail)  # which then stand around the inner levels
        flat = collapsed_by_division(out, outer, inner)
        return Nest([flat] if has_checks else [flat, *others]).joined(out, most)


def shareable(code: Sequence[Statement]) -> list[Loop]:
    """The outermost loops that are worth a block's threads, on the usual path."""
    found: list[Loop] = []
    for s in code:
        if isinstance(s, Loop) and is_long(s) and (not s.is_sequential or is_scan(s)):
            found.append(s)
        else:
            usual = [s.then] if isinstance(s, If) and s.mostly_holds else bodies(s)
            found += [loop for body in usual[: 1 + isinstance(s, If)] for loop in shareable(body)]
    return found


def is_serial(statement: Statement) -> bool:
    """Whether it is a long loop in which no work can be shared."""
    may_last = is_long(statement) if isinstance(statement, Loop) else isinstance(statement, DoWhile)
    return may_last and not shareable([statement])


def is_scan(loop: Loop) -> bool:
    return bool(scanned(loop)) and all(r.monoid.commutes for r in loop.reductions)


def is_long(loop: Loop) -> bool:
    length = loop.length.value
    return length is None or length > _SHORT


def is_scalar(code: Sequence[Statement]) -> bool:
    """Whether it only computes, loads and checks."""
    return consists_of(code, Compute, Arithmetic, Call, Load, AddressOf, Assign, If, Fail)


def _only_map(code: Code) -> Loop | None:
    match [s for s in code if not is_scalar([s])]:
        case [Loop(is_sequential=False, reductions=[]) as inner]:
            return None if contains(code[code.index(inner) + 1 :], Load) else inner
    return None
