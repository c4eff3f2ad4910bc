"""What happens when a binding's body has been checked: which of its unknowns become variables.

The rank constraints that are still waiting decide that. One that is tied to the world outside the
binding waits on, until the end of the top-level definition, and keeps its unknowns from being
generalised; Haskell could not have generalised them either. Any other is solved now by default.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from ...lang.source import Span
from ..classes import default_for
from .errors import ambiguous, unreduced
from .lifting import Elem, Lift, operands_first, unknown_container
from .solver import Solver, Unreduced
from .terms import Term, Var, variables
from .twins import Twinned


class Generaliser:
    def __init__(self, solver: Solver, *, defers_lifts: bool) -> None:
        """If `defers_lifts`, a local binding stays monomorphic rather than guess at a rank."""
        self._solver = solver
        self._defers_lifts = defers_lifts
        self._marks: list[int] = []
        self.has_guessed = False

    @contextmanager
    def binding(self) -> Iterator[None]:
        """Check a binding's body inside this, and then call `generalise`."""
        self._marks.append(len(self._solver.pending))
        self._solver.level += 1
        yield
        self._solver.propagate()
        self._solver.level -= 1

    def generalise(
        self, terms: Sequence[Term], span: Span, *, is_signed: bool = False, can_grow: bool = True
    ) -> list[Var]:
        """The variables of the binding that was just left, whose types are `terms`.

        If `can_grow`, they may include the `e` of an `Elem a e` that a signature does not mention.
        """
        solver = self._solver
        mark = self._marks.pop()
        self._settle_twins(mark, span)
        waiting = [constraint for constraint in solver.pending[mark:] if not constraint.is_solved]
        lifts = [constraint for constraint in waiting if isinstance(constraint, Lift)]
        elems = [constraint for constraint in waiting if isinstance(constraint, Elem)]

        self._keep_outer_elements(elems, span)
        deferred = self._deferred(lifts, span, is_signed) if solver.level else set()
        for lift in operands_first(lifts):
            if not lift.is_solved and lift not in deferred:
                self.has_guessed |= solver.level > 0 and not is_signed
                lift.default(lambda variable: variable in variables(terms, span))
                solver.propagate()
        self._keep_outer_elements(elems, span)
        elements = self._quantify_elements(elems, terms, span, can_grow)
        solver.pending[mark:] = [constraint for constraint in waiting if not constraint.is_solved]

        own = self._own([*terms, *elements], span)
        names = _unused_names({v.quantified.name for v in own if v.quantified})
        for variable in own:
            if not variable.quantified:
                if not default_for(variable.classes):
                    raise ambiguous(variable)
                variable.quantified = solver.type_variable(next(names))
        for constraint in waiting:
            if isinstance(constraint, Unreduced) and constraint.function in own:
                raise unreduced(constraint.place, constraint.class_name, constraint.term)
        return own

    def _settle_twins(self, mark: int, span: Span) -> None:
        """An unknown index is a number, and an unknown container an array.

        A local binding waits for its uses to say otherwise.
        """
        solver = self._solver
        uses = [c for c in solver.pending[mark:] if isinstance(c, Twinned)]
        for use in uses:
            if not use.is_solved:
                use.attempt()
                solver.propagate()
        for use in uses:
            if not use.is_solved and solver.level:
                self._release([use.term], span)
            elif not use.is_solved:
                use.default()
                solver.propagate()

    def _own(self, terms: Sequence[Term], span: Span) -> list[Var]:
        return [v for v in variables(terms, span) if v.level > self._solver.level]

    def _release(self, terms: Sequence[Term], span: Span) -> list[Var]:
        """Hand the unknowns of `terms` to the enclosing binding."""
        released = [variable for variable in self._own(terms, span) if not variable.quantified]
        for variable in released:
            variable.level = self._solver.level
        return released

    def _deferred(self, lifts: Sequence[Lift], span: Span, is_signed: bool) -> set[Lift]:
        """The lifts with a known or an outer type, and those that share unknowns with them."""
        sharing = defaultdict(list)
        for lift in lifts:
            for variable in self._own(lift.terms, span):
                sharing[variable].append(lift)
        unvisited = [
            lift
            for lift in lifts
            if (self._defers_lifts and not is_signed)
            or any(not self._own([term], span) for term in lift.terms)
        ]
        deferred = set()
        while unvisited:
            lift = unvisited.pop()
            deferred.add(lift)
            for variable in self._release(lift.terms, span):
                unvisited += sharing[variable]
        return deferred

    def _keep_outer_elements(self, elems: Iterable[Elem], span: Span) -> None:
        """An outer array type determines its element, so that is not ours to generalise."""
        for elem in elems:
            undecided = unknown_container(elem.base) or elem.base
            if not elem.is_solved and not self._own([undecided], span):
                self._release([elem.base, elem.element], span)

    def _quantify_elements(
        self, elems: Iterable[Elem], terms: Sequence[Term], span: Span, can_grow: bool
    ) -> list[Term]:
        """Put each `Elem t e` on a variable of `terms` into the context; else take `t = e`."""
        elements = []
        for elem in elems:
            base = elem.base
            undecided = unknown_container(base) or base
            if elem.is_solved or not self._own([undecided], span):
                continue
            is_free = all(not v.quantified for v in variables([elem.element], span))
            if not isinstance(base, Var):
                elem.settle(base)
            elif base.element:
                elem.settle(base.element)
            elif base in variables(terms, span) and (not base.quantified or (can_grow and is_free)):
                base.element, elem.is_solved = elem.element, True
                elements.append(elem.element)
            else:
                elem.settle(base)
            self._solver.propagate()
        return elements


def _unused_names(taken: set[str]) -> Iterator[str]:
    for round_ in count():
        for letter in "abcdefghijklmnopqrstuvwxyz":
            if (name := f"{letter}{round_ or ''}") not in taken:
                yield name
