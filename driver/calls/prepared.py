"""A call whose arguments are converted and whose types are known, on any target."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...backend.entry.arrays import AnyArray, axes_of, known_sizes, layout_of
from ...frontend.hints import Hint
from ...frontend.types import Type, uncurry
from ...lang.signature import Assumption
from ..request import Request
from .outputs import Memory
from .records import levels


def holds_dask(values: Sequence[Any]) -> bool:
    """Whether a Dask collection is among the values, or inside them."""
    for level, classes in levels(values) if "dask" in sys.modules else ():
        lazy = {class_ for class_ in classes if hasattr(class_, "__dask_graph__")}
        # An xarray has the method even if its data is NumPy's.
        if lazy and any(type(v) in lazy and v.__dask_graph__() is not None for v in level):
            return True
    return False


@dataclass(frozen=True, slots=True)
class Call:
    """Arguments, matched with the code that they need."""

    type: Type
    request: Request
    flattened: list[AnyArray]
    hints: tuple[Hint, ...]
    arguments: tuple[Any, ...]  # the caller's own, as `Caller.arranged` gives them

    @property
    def result_type(self) -> Type:
        return uncurry(self.type)[1]

    def with_axes(self) -> "Call":
        """The call of code that knows how contiguous arguments lie, and may follow them."""
        pairs = zip(self.request.layouts, self.flattened, strict=True)
        layouts = tuple(replace(layout, axes=axes_of(array)) for layout, array in pairs)
        return replace(self, request=replace(self.request, layouts=layouts))

    def with_memory(self, memory: Memory) -> "Call":
        """The call of code that may update the donated arguments in place."""
        layouts = tuple(map(layout_of, memory.inputs))
        request = replace(self.request, layouts=layouts, donations=memory.donations)
        return replace(self, request=request, flattened=memory.inputs)

    def without(self, assumptions: Assumption) -> "Call":
        return replace(self, request=self.request.without(assumptions))

    def with_known_sizes(self) -> "Call":
        """The call of code that knows the length of short rows, and so keeps them in registers."""
        pairs = zip(self.request.layouts, known_sizes(self.flattened), strict=True)
        layouts = tuple(replace(layout, inner=sizes) for layout, sizes in pairs)
        return replace(self, request=replace(self.request, layouts=layouts))
