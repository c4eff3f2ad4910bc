"""A tuple in the place of an index or a size: `m ! (i, j)`, `generate (m, n) f` and their kin.

Each of these functions has a twin in `Arr.Axes`, whose signature calls the index `i`, a row of the
array `r`, and what the index leads to `e`. A use waits until it is known whether `i` is a tuple.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from .. import hir
from .schemes import instantiate_binding
from .solver import Solver
from .terms import TUPLE, Con, Place, Term, array, find

TWINS = {
    "Arr.Array.!": "Arr.Axes.indexAxes",
    "Arr.Array.update": "Arr.Axes.updateAxes",
    "Arr.Array.generate": "Arr.Axes.generateAxes",
    "Arr.Tensor.//": "Arr.Axes.updateAllAxes",
    "Arr.Tensor.gather": "Arr.Axes.gatherAxes",
    "Arr.Tensor.scatter": "Arr.Axes.scatterAxes",
    "Arr.Tensor.scatterWith": "Arr.Axes.scatterWithAxes",
    "Arr.Tensor.slice": "Arr.Axes.sliceAxes",
    "Arr.Tensor.updateSlice": "Arr.Axes.updateSliceAxes",
}


class Indexed:
    """One use. Once it is solved, it is of `binding` at `unknowns`."""

    def __init__(self, solver: Solver, place: Place, plain: hir.Binding, twin: hir.Binding) -> None:
        self._solver, self.place, self._plain, self.binding = solver, place, plain, twin
        self.term, self.unknowns = instantiate_binding(solver, twin, place)
        self._named = {v.name: x for v, x in zip(twin.variables, self.unknowns, strict=True)}
        self.is_solved = self.is_tuple = False

    def attempt(self) -> None:
        index = find(self._named["i"])
        if isinstance(index, Con) and index.head == TUPLE and index.arguments:
            self._settle_on_axes(index.arguments)
        elif isinstance(index, Con) or index.quantified or "Num" in index.classes:
            self.default()
        else:
            index.watchers[self] = None

    def _settle_on_axes(self, parts: Sequence[Term]) -> None:
        self.is_solved = self.is_tuple = True
        solver, span, what = self._solver, self.place.span, self.place.what
        for part in parts:
            solver.unify(Con(INT), part, Place(span, f"a part of the tuple given to {what}"))
        needed = array(self._named.get("e") or solver.fresh(), len(parts))
        solver.unify(needed, array(self._named["r"], 1), Place(span, f"the array of {what}"))

    def default(self) -> None:
        self.is_solved, self.binding = True, self._plain
        term, self.unknowns = instantiate_binding(self._solver, self._plain, self.place)
        self._solver.unify(term, self.term, self.place)
