"""The answer that a test in a loop will mostly have, or that it pays to prepare for.

A check holds. A guard takes the arm that loads more: the other is a border, or a default.
"""

from typing import NamedTuple

from ...lang.operands import Atom, Const
from ..nodes import Code, Compute, Fail, If, Load, Loop
from .divergence import varying
from .queries import every, walk


class Answer(NamedTuple):
    holds: bool
    is_check: bool


def usual_answers(loop: Loop) -> dict[Atom, Answer]:
    found: dict[Atom, Answer] = {}
    differing = varying(loop.body, [loop.index])

    def loads(arm: Code) -> int:
        return sum(load.target in differing for load in every(Load, arm))

    for statement in reversed(list(walk(loop.body))):
        match statement:
            case If(condition, [*_, Fail()], []):
                found.setdefault(condition, Answer(False, is_check=True))
            case If(condition, then, otherwise):
                more, fewer = sorted([loads(then), loads(otherwise)], reverse=True)
                if more > 2 * fewer:
                    found[condition] = Answer(loads(then) == more, is_check=False)
            case Compute(target, operation, operands) if answer := found.get(target):
                opposite = answer._replace(holds=not answer.holds)
                match operation, operands, answer.holds:
                    case "not", (a,), _:
                        found[a] = opposite
                    case ("and", (a, b), True) | ("or", (a, b), False):
                        found[a] = found[b] = answer
                    case "select", (a, b, Const(value)), holds if value != holds:
                        found[a], found[b] = answer._replace(holds=True), answer
                    case "select", (a, Const(value), b), holds if value != holds:
                        found[a], found[b] = answer._replace(holds=False), answer
    return found
