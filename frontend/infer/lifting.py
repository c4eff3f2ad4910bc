"""The two constraints that are about rank, and so must wait until ranks are known.

`Lift` is left by each `+ - * / **`: the operands share an element type, and the result is as deep
as the deeper. `Elem t e` says that `t` is `e` under any number of axes.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..resolve.components import components
from .errors import unequal_operands
from .solver import Solver
from .terms import Failure, Place, Term, Var, Waiting, peel


def open_variable(base: Term) -> Var | None:
    """`base`, if it is an unknown that may yet turn out to be an array."""
    if isinstance(base, Var) and not base.quantified and "Element" not in base.classes:
        return base
    return None


def _watch(constraint: Waiting, *bases: Term) -> None:
    for base in bases:
        if isinstance(base, Var):
            base.watchers[constraint] = None


class Lift:
    """`left op right` is a `result`."""

    def __init__(self, solver: Solver, place: Place, left: Term, right: Term, result: Term) -> None:
        self._solver = solver
        self.place = place
        self.terms = left, right, result
        self.is_solved = False
        self.axes = 0, 0  # that each operand lacks

    def attempt(self) -> None:
        """Solve the constraint if nothing that is learnt later could change the answer."""
        left, right, result = self.terms
        (left_rank, left_base), (right_rank, right_base), (rank, base) = map(peel, self.terms)
        left_open, right_open = open_variable(left_base), open_variable(right_base)
        is_known = not open_variable(base)
        if left_base is right_base or not (left_open or right_open) or (is_known and rank == 0):
            self._finish()
        elif is_known and not left_open and left_rank < rank:
            self._solver.unify(result, right, self._operand_site)
            self._finish()
        elif is_known and not right_open and right_rank < rank:
            self._solver.unify(result, left, self._operand_site)
            self._finish()
        else:
            _watch(self, left_base, right_base, base)

    def default(self, is_exposed: Callable[[Var], bool]) -> None:
        """Solve the constraint with what is known now: an unknown operand is like the other.

        The exception is an unknown that nothing else can decide, since it is not `is_exposed` in
        the definition's type. That is an ambiguous number, like the `2` of `2 * xs`: a scalar.
        """
        left, right, result = self.terms
        rank, base = peel(result)
        deepest = max(left, right, key=lambda operand: peel(operand)[0])
        target = result if rank > peel(deepest)[0] else deepest
        bare: list[Term] = []  # the operands that fall short of the target, and are all unknown
        partial: list[Term] = []  # those that fall short, and are arrays of an unknown
        raised: list[Term] = []
        for operand in left, right:
            depth, under = peel(operand)
            variable = open_variable(under)
            if not variable or depth >= peel(target)[0] or (variable is base and depth != rank):
                continue
            (partial if depth else bare).append(operand)
            if variable is base or (depth == 0 and (is_exposed(variable) or _is_result(variable))):
                raised.append(operand)
        if target is result and not raised:
            raised = bare or partial  # some operand has to reach the result's rank
        for operand in raised:
            self._solver.unify(target, operand, self._operand_site)
        self._finish()

    @property
    def _operand_site(self) -> Place:
        return Place(self.place.span, f"an operand of {self.place.what}")

    def _finish(self) -> None:
        left, right, result = self.terms
        (left_rank, left_base), (right_rank, right_base) = peel(left), peel(right)
        self.is_solved = True
        self.axes = max(0, right_rank - left_rank), max(0, left_rank - right_rank)
        try:
            self._solver.equate(left_base, right_base, self.place.span)
        except Failure as failure:
            raise unequal_operands(failure, self.place, left, right) from None
        place = Place(self.place.span, f"the result of {self.place.what}")
        self._solver.unify(result, left if left_rank >= right_rank else right, place)


def operands_first(lifts: Sequence[Lift]) -> list[Lift]:
    """The lifts in source order, but each after those whose results decide its operands' ranks.

    In `map (+ 1) (x - x * 2)` the `+` is written first, and knows nothing until the others do.
    """
    makers: dict[Var, list[Lift]] = defaultdict(list)
    for lift in lifts:
        if result := open_variable(peel(lift.terms[2])[1]):
            makers[result].append(lift)

    def needs(node: Lift | Var) -> Sequence[Lift | Var]:
        if isinstance(node, Var):
            return makers[node]
        return [base for term in node.terms[:2] if isinstance(base := peel(term)[1], Var)]

    nodes: list[Lift | Var] = [*lifts, *makers]
    return [node for cycle in components(nodes, needs) for node in cycle if isinstance(node, Lift)]


def _is_result(variable: Var) -> bool:
    """Whether an operator that is still undecided computes a value of this type."""
    return any(
        isinstance(lift, Lift) and not lift.is_solved and peel(lift.terms[2])[1] is variable
        for lift in variable.watchers
    )


class Elem:
    """`whole` is `element` under any number of axes."""

    def __init__(self, solver: Solver, place: Place, whole: Term, element: Term) -> None:
        self._solver = solver
        self.place = place
        self.whole = whole
        self.element = element
        self.is_solved = False
        solver.require(element, "Element", place)

    @property
    def base(self) -> Term:
        return peel(self.whole)[1]

    @property
    def known_element(self) -> Term | None:
        """What the element must be, if enough is known of the whole."""
        base = self.base
        if isinstance(base, Var) and "Element" not in base.classes:
            return base.element
        return base

    def attempt(self) -> None:
        if known := self.known_element:
            self.settle(known)
        else:
            _watch(self, self.base)

    def settle(self, element: Term) -> None:
        self.is_solved = True
        place = Place(self.place.span, f"the element type of {self.place.what}")
        self._solver.unify(self.element, element, place)
