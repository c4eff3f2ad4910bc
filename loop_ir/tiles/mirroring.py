"""A block of a symmetric product leaves out its rows above the diagonal, and copies those below.

    for i in band, from the strip's left: for j in strip: c[i, j] := ..
    for j in strip: for i in band, past the strip's right: c[j, i] := c[i, j]

No block computes the places that another one copies to, so the blocks can still run at once.
"""

from ...lang import remarks
from ...lang.operands import Atom, Size, as_size
from ..analysis.contractions import Panel
from ..analysis.queries import defined_in, every
from ..builder import Builder
from ..nodes import Address, Loop, Store
from ..rewriting import substituted

_SHALLOWEST = 40  # steps of the depth, which cost more than copying their total


class Mirror:
    """It is made before the loops are cut, and is `is_on` only where it pays."""

    def __init__(self, out: Builder, rows: Loop, panel: Panel, is_barred: Atom | None) -> None:
        remarks.applied(rows.origin, "it is symmetric, so one triangle is copied from the other")
        self.indices, self.lanes = (rows.index, panel.columns[0].index), panel.lanes
        self.stores = [(s.address, s.value.dtype) for s in every(Store, rows.body)]
        self.is_on = out.compute("le", _SHALLOWEST, panel.depth[0].stop)
        if is_barred:
            self.is_on = out.compute("and", self.is_on, out.compute("not", is_barred))

    @staticmethod
    def suits(rows: Loop, panel: Panel) -> bool:
        """Whether it is still the whole matrix, and stores nothing else."""
        columns, *others = panel.columns
        if not (rows.source and rows.source.is_symmetric) or others:
            return False
        own, stores = defined_in(rows.body) - {columns.index}, every(Store, rows.body)
        is_plain = all(
            s in columns.body and own.isdisjoint([s.address.base, *s.address.affine.atoms])
            for s in stores
        )
        return is_plain and rows.stop == columns.stop

    def first_row(self, out: Builder, top: Size, bottom: Size, left: Size) -> Size:
        return as_size(out.compute("select", self.is_on, out.clamp(left, top, bottom), top))

    def copy(self, out: Builder, top: Size, bottom: Size, left: Size, right: Size) -> None:
        top = out.size("max", top, right)
        with (
            out.when(self.is_on),
            out.each("column", right - left, is_sequential=True) as column,
            out.each("row", out.size("max", bottom - top, 0), is_sequential=True) as row,
        ):
            place = top + row, left + column
            for address, dtype in self.stores:
                old, new = (
                    substituted(address.affine, dict(zip(self.indices, at, strict=True)))
                    for at in (place, place[::-1])
                )
                out.emit(Store(Address(address.base, new), out.load(address.base, old, dtype)))
