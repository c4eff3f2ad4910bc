"""What a loop's body comes to far from both its ends, and how far that is.

There a comparison of the index has one answer, and an index that is clamped or wrapped round is
the index itself, so its loads are contiguous again.
"""

from dataclasses import dataclass, replace

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, as_size
from ..nodes import Arithmetic, Compute, Force, If, Load, Loop, Statement, Store
from ..rewriting import deep_copy
from .nests import is_map
from .queries import bodies, contains, defined_in, every, reads, walk

FAR = 1 << 61  # limits are clamped to this, so that adding an offset cannot wrap
_NEAR = 1024


@dataclass(frozen=True)
class Border:
    """The interior starts, or else stops, at `fixed + edge`, if that has no atom over `FAR / 4`."""

    fixed: Atom
    is_start: bool
    edge: Size


class Interior:
    """`loop` is a copy that is right between all the `borders`, if there are any."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.inside = loop, defined_in([loop])
        self.borders: list[Border] = []
        self.sizes: dict[Atom, Size] = {loop.index: as_size(loop.index)}
        self.truths: dict[Atom, bool] = {}
        if is_map(loop) and not contains(loop.body, Loop, Force):
            self.loop = deep_copy(loop)
            for statement in walk(self.loop.body):
                self._simplify(statement)

    def _known(self, size: Size) -> Size:
        return size.substitute(lambda var: self.sizes.get(var, as_size(var)))

    def _offset(self, atom: Atom) -> Size | None:
        """How far it is from the index: a constant, give or take one variable from outside."""
        if atom not in self.sizes:
            return None
        offset = self.sizes[atom] - as_size(self.loop.index)
        is_plain = all(
            abs(k) == 1 if term else abs(k) < FAR // 2 for term, k in offset.terms.items()
        )
        is_linear = (
            len(offset.atoms) == sum(power for term in offset.terms for _, power in term) <= 1
        )
        return offset if is_plain and is_linear and self.inside.isdisjoint(offset.atoms) else None

    def _starts_at(self, test: Compute, fixed: Atom, is_first: bool) -> bool:
        """The interior is on the side of a guard where more is loaded."""
        if isinstance(fixed, Const) or test.operation not in ("lt", "le"):
            return is_near_start(fixed)
        inside = list(walk(self.loop.body))
        opposites = {
            s.target
            for s in inside
            if isinstance(s, Compute) and s.operation == "not" and s.operands == (test.target,)
        }
        for branch in inside:
            if isinstance(branch, If) and branch.condition in (test.target, *opposites):
                loads = [
                    sum(self.loop.index in reads(s) for s in every(Load, arm))
                    for arm in bodies(branch)
                ]
                above, below = loads if is_first == (branch.condition in opposites) else loads[::-1]
                return above > below
        return False

    def _simplify(self, statement: Statement) -> None:
        match statement:
            case Arithmetic(target, value) if self._known(value).atoms & self.inside <= {
                self.loop.index
            }:
                self.sizes[target] = self._known(value)
            case Load(_, address) | Store(address):
                statement.address = replace(address, offset=self._known(address.affine))
            case Compute(target, "not", (a,)) if a in self.truths:
                self.truths[target] = not self.truths[a]
            case Compute(target, "select", (condition, a, b)) if condition in self.truths:
                chosen = a if self.truths[condition] else b
                if isinstance(chosen, Const) and chosen.dtype is BOOL:
                    self.truths[target] = bool(chosen.value)
                elif chosen in self.sizes or (isinstance(chosen, Const) and chosen.dtype is INT):
                    self.sizes[target] = self._known(as_size(chosen))
            case Compute(_, _, (a, b)) if a.dtype is INT:
                moving, fixed = (a, b) if self._offset(a) is not None else (b, a)
                offset = self._offset(moving)
                if offset is not None and fixed not in self.inside:
                    self._bound(statement, moving, fixed, offset)

    def _bound(self, statement: Compute, moving: Atom, fixed: Atom, offset: Size) -> None:
        is_first, back = moving is statement.operands[0], offset * -1
        is_start = self._starts_at(statement, fixed, is_first)
        if is_comparison(statement):
            answer, edge = beyond(statement.operation, is_first, is_start)
            self.borders.append(Border(fixed, is_start, back + edge))
            self.truths[statement.target] = answer
            settle(statement, answer)
            return
        match statement.operation if offset.value is not None else None, is_start:
            case ("max", True) | ("min", False):
                self.borders.append(Border(fixed, is_start, back))
            case "rem", False if is_first:
                self.borders += [Border(Const(0, INT), True, back), Border(fixed, False, back)]
            case _:
                return
        self.sizes[statement.target] = self.sizes[moving]
        statement.operation, statement.operands = "or", (moving, Const(0, INT))


def is_near_start(limit: Atom) -> bool:
    """A small constant is a border at the start, and any other limit at the end."""
    return isinstance(limit, Const) and limit.value < _NEAR


def is_comparison(test: Compute) -> bool:
    return test.operation in ("eq", "lt", "le") and test.operands[0].dtype is INT


def settle(test: Compute, answer: bool) -> None:
    test.operation, test.operands = "or", (Const(answer, BOOL),) * 2


def beyond(test: str, index_first: bool, is_start: bool) -> tuple[bool, int]:
    """The test's answer in the interior, and how far past its limit that starts or stops."""
    if test == "eq":
        return False, int(is_start)
    return index_first != is_start, int((test == "le") == index_first)
