"""Array functions that have a twin, which serves where the plain one does not fit.

A tuple may be an index or a size, as in `m ! (i, j)`. Those twins are in `Arr.Axes`, and their
signatures call the index `i`, a row of the array `r`, and what the index leads to `e`.

`sum`, `length` and their kin take any `Foldable`. Those twins are in `Arr.Foldable`, and call the
container `t`. A use waits until it is known which it needs.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from .. import hir
from ..types import Array
from .schemes import instantiate_binding
from .solver import Solver
from .terms import TUPLE, Con, Place, Term, array, find, generic_of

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


_FOLDS = {
    "Array": "length foldl' sum product concatMap",
    "List": "null foldl foldr foldl1 foldr1 maximum minimum and or all any elem notElem concat",
    "Search": "find maximumBy minimumBy",
}
TWINS |= {
    f"Arr.{module}.{name}": f"Arr.Foldable.{name}"
    for module, names in _FOLDS.items()
    for name in names.split()
}


class Twinned:
    """One use. Once it is solved, it is of `binding` at `unknowns`."""

    def __init__(self, solver: Solver, place: Place, plain: hir.Binding, twin: hir.Binding) -> None:
        self._solver, self.place, self._plain, self.binding = solver, place, plain, twin
        self.term, self.unknowns = instantiate_binding(solver, twin, place)
        self._named = {v.name: x for v, x in zip(twin.variables, self.unknowns, strict=True)}
        self.is_solved = self.is_twin = False
        # These are made now. By the time of the choice, they would belong to an outer binding.
        self._as_plain, self._element = instantiate_binding(solver, plain, place), solver.fresh()

    def attempt(self) -> None:
        if "t" in self._named:
            self._attempt_fold(find(self._named["t"]))
            return
        index = find(self._named["i"])
        if isinstance(index, Con) and index.head == TUPLE and index.arguments:
            self._settle_on_axes(index.arguments)
        elif isinstance(index, Con) or index.quantified or "Num" in index.classes:
            self.default()
        else:
            index.watchers[self] = None

    def _attempt_fold(self, container: Term) -> None:
        if isinstance(container, Con) and isinstance(generic_of(container), Array):
            self.default()
        elif isinstance(container, Con) or container.quantified:
            self.is_solved = self.is_twin = True
        else:
            container.watchers[self] = None

    def _settle_on_axes(self, parts: Sequence[Term]) -> None:
        self.is_solved = self.is_twin = True
        solver, span, what = self._solver, self.place.span, self.place.what
        for part in parts:
            solver.unify(Con(INT), part, Place(span, f"a part of the tuple given to {what}"))
        needed = array(self._named.get("e") or self._element, len(parts))
        solver.unify(needed, array(self._named["r"], 1), Place(span, f"the array of {what}"))

    def default(self) -> None:
        self.is_solved, self.binding = True, self._plain
        term, self.unknowns = self._as_plain
        self._solver.unify(term, self.term, self.place)
