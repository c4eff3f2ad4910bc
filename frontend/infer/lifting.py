"""The two constraints that are about rank, and so must wait until ranks are known.

`Lift` is left by each `+ - * / **`: the operands share an element type, and the result is as deep
as the deeper. Or one operand is a number, and the other holds tuples or records of such numbers.
`Elem t e` says that `t` is `e` under any number of axes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...lang.dtypes import DType
from ...lang.source import Span
from ..resolve.components import components
from .errors import dtype_of, unequal_operands
from .solver import Solver
from .terms import (
    APPLIED,
    COMPLEX,
    Con,
    Failure,
    Place,
    RecordHead,
    Term,
    Var,
    Waiting,
    find,
    inside,
    numeric_fields,
    peel,
    variables,
)


def open_variable(base: Term) -> Var | None:
    """`base`, if it is an unknown that may yet turn out to be an array of numbers."""
    if (
        isinstance(base, Var)
        and not base.quantified
        and {"Element", "Ord"}.isdisjoint(base.classes)
    ):
        return base
    return None


def unknown_container(term: Term) -> Var | None:
    """The `t` of a `t a` under any axes, as `sum` leaves it, if it may yet be one more axis."""
    arguments = inside(peel(term)[1], APPLIED)
    function = find(arguments[0]) if arguments else None
    return function if isinstance(function, Var) and not function.quantified else None


def is_container(term: Term) -> bool:
    """Whether it is a data type that can be a `t a` by itself, and has its own arithmetic."""
    term = find(term)
    if not (isinstance(term, Con) and isinstance(term.head, RecordHead)):
        return False
    return term.head.arity > 0 and not numeric_fields(term)


def _watch(constraint: Waiting, *bases: Term) -> None:
    for base in bases:
        if isinstance(base, Var):
            base.watchers[constraint] = None


def _is_number(term: Term) -> bool:
    """Whether it counts as one number beside a tuple or a record."""
    term = find(term)
    if isinstance(term, Var):
        return not open_variable(term)
    return term.head == COMPLEX or dtype_of(term) not in (None, DType.Bool)


def _leaves(term: Term, span: Span) -> list[Term]:
    """What is under all the axes and in all the fields of `term`."""
    leaves, unvisited = [], [term]
    if numeric_fields(peel(term)[1]):
        variables([term], span)  # which enforces the limit on a type's size
    while unvisited:
        base = peel(unvisited.pop())[1]
        if fields := numeric_fields(base):
            unvisited += reversed(fields)
        else:
            leaves.append(base)
    return leaves


class Spread(NamedTuple):
    """How an operand reaches the result's type: a copy in each of `fields`, under new `axes`."""

    axes: int = 0
    fields: tuple["Spread", ...] = ()


def _spread_over(term: Term) -> Spread:
    rank, base = peel(term)
    return Spread(rank, tuple(map(_spread_over, numeric_fields(base))))


class Lift:
    """`left op right` is a `result`."""

    def __init__(self, solver: Solver, place: Place, left: Term, right: Term, result: Term) -> None:
        self._solver = solver
        self.place = place
        self.terms = left, right, result
        self.is_solved = False
        self.spreads = Spread(), Spread()

    def attempt(self) -> None:
        """Solve the constraint if nothing that is learnt later could change the answer."""
        left, right, result = self.terms
        containers = [*filter(None, map(unknown_container, self.terms))]
        if containers and not (is_container(left) or is_container(right)):
            _watch(self, *containers, find(left), find(right))
            return
        if numeric_fields(result):
            self._learn_from_product()
        if scaling := self._scaling:
            number, whole = scaling
            self._solver.unify(result, whole, self._result_site)
            if unknown := [x for x in _leaves(whole, self.place.span) if open_variable(x)]:
                _watch(self, find(number), *unknown)
            else:
                self._finish()
            return
        (left_rank, left_base), (right_rank, right_base), (rank, base) = map(peel, self.terms)
        left_open, right_open = open_variable(left_base), open_variable(right_base)
        is_known = not open_variable(base)
        is_scalar = is_known and rank == 0 and not numeric_fields(base)
        if left_base is right_base or not (left_open or right_open) or is_scalar:
            self._finish()
        elif is_known and not left_open and left_rank < rank:
            self._solver.unify(result, right, self._operand_site)
            self._finish()
        elif is_known and not right_open and right_rank < rank:
            self._solver.unify(result, left, self._operand_site)
            self._finish()
        else:
            _watch(self, left_base, right_base, base)

    @property
    def _sides(self) -> tuple[tuple[Term, Term], tuple[Term, Term]]:
        """Each operand, with the other."""
        left, right = map(find, self.terms[:2])
        return (left, right), (right, left)

    @property
    def _scaling(self) -> tuple[Term, Term] | None:
        """The operand that is a number and the one that has fields, if that is what they are."""
        return next(
            ((a, b) for a, b in self._sides if _is_number(a) and numeric_fields(peel(b)[1])), None
        )

    def _learn_from_product(self) -> None:
        """A result with fields has the type of any operand with fields, and there must be one."""
        for operand, other in self._sides:
            is_fixed = not isinstance(other, Var) or other.quantified
            is_unknown = isinstance(operand, Var) and not operand.quantified
            is_needed = is_unknown and _is_number(other) and (is_fixed or open_variable(operand))
            if numeric_fields(operand) or is_needed:
                self._solver.unify(self.terms[2], operand, self._operand_site)

    def default(self, is_exposed: Callable[[Var], bool]) -> None:
        """Solve the constraint with what is known now: an unknown operand is like the other.

        The exception is an unknown that nothing else can decide, since it is not `is_exposed` in
        the definition's type. That is an ambiguous number, like the `2` of `2 * xs`: a scalar.
        """
        left, right, result = self.terms
        for operand in left, right:
            if product := self._made_with(find(operand)):
                self._solver.unify(product, operand, self._operand_site)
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
            if variable is base or (
                depth == 0 and (is_exposed(variable) or any(_makers(variable)))
            ):
                raised.append(operand)
        if target is result and not raised:
            raised = bare or partial  # some operand has to reach the result's rank
        for operand in raised:
            self._solver.unify(target, operand, self._operand_site)
        for operand, other in self._sides:
            variable = open_variable(operand)
            if not variable or not numeric_fields(peel(other)[1]):
                continue
            first, *rest = _leaves(other, self.place.span)
            is_uniform = all((dtype_of(x) or x) is (dtype_of(first) or first) for x in rest)
            if (
                is_uniform
                and _is_number(first)
                and not (is_exposed(variable) or any(_makers(variable)))
            ):
                self._solver.unify(first, operand, self._operand_site)
        self._finish()

    def _made_with(self, operand: Term) -> Term | None:
        """The tuple or record that another operator makes it from, as with a loop's `k * m + g`."""
        if not (isinstance(operand, Var) and any(_is_number(term) for term in self.terms[:2])):
            return None
        makers = (lift for lift in _makers(operand) if find(lift.terms[2]) is operand)
        return next(
            (term for lift in makers for term in lift.terms[:2] if numeric_fields(term)), None
        )

    @property
    def _operand_site(self) -> Place:
        return Place(self.place.span, f"an operand of {self.place.what}")

    @property
    def _result_site(self) -> Place:
        return Place(self.place.span, f"the result of {self.place.what}")

    def _finish(self) -> None:
        left, right, result = self.terms
        (left_rank, left_base), (right_rank, right_base) = peel(left), peel(right)
        self.is_solved = True
        if scaling := self._scaling:
            number, whole = scaling
            pairs = [(leaf, number) for leaf in _leaves(whole, self.place.span)]
            spread = _spread_over(whole)
        else:
            whole = left if left_rank >= right_rank else right
            pairs, spread = [(left_base, right_base)], Spread(abs(left_rank - right_rank))
        self.spreads = (Spread(), spread) if find(whole) is find(left) else (spread, Spread())
        try:
            for one, other in pairs:
                self._solver.equate(one, other, self.place.span)
        except Failure as failure:
            raise unequal_operands(failure, self.place, left, right) from None
        self._solver.unify(result, whole, self._result_site)


def operands_first(lifts: Sequence[Lift]) -> list[Lift]:
    """The lifts in source order, but each after those whose results decide its operands' ranks.

    In `map (+ 1) (x - x * 2)` the `+` is written first, and knows nothing until the others do.
    """
    makers: dict[Var, list[Lift]] = defaultdict(list)
    for lift in lifts:
        for leaf in _leaves(lift.terms[2], lift.place.span):
            if result := open_variable(leaf):
                makers[result].append(lift)

    def needs(node: Lift | Var) -> Sequence[Lift | Var]:
        if isinstance(node, Var):
            return makers[node]
        leaves = (leaf for term in node.terms[:2] for leaf in _leaves(term, node.place.span))
        return [leaf for leaf in leaves if isinstance(leaf, Var)]

    nodes: list[Lift | Var] = [*lifts, *makers]
    return [node for cycle in components(nodes, needs) for node in cycle if isinstance(node, Lift)]


def _makers(variable: Var) -> Iterator[Lift]:
    """The operators that are still undecided, and compute a value of this type."""
    return (
        lift
        for lift in variable.watchers
        if isinstance(lift, Lift) and not lift.is_solved and peel(lift.terms[2])[1] is variable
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
        return None if unknown_container(base) else base

    def attempt(self) -> None:
        if known := self.known_element:
            self.settle(known)
        else:
            _watch(self, unknown_container(self.base) or self.base)

    def settle(self, element: Term) -> None:
        self.is_solved = True
        place = Place(self.place.span, f"the element type of {self.place.what}")
        self._solver.unify(self.element, element, place)
