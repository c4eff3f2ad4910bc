"""Stores an array with its first axis innermost, if it is made from columns and read transposed.

    transpose (map f (transpose m))

The rows of the map then run side by side, and every load and store follows memory.
"""

from collections.abc import Mapping
from dataclasses import replace

from ...lang import remarks
from ..fusion.uses import Uses
from ..nodes import Build, Function, Loop, Node, as_element, bare, reachable
from ..rewrite import Replace
from ..simplify import arrays
from ..views import as_views


def choose_layouts(function: Function) -> Function:
    uses, found = Uses(function), dict[Loop, Mapping[int, Node]]()
    for loop in (x for x in uses.loops if isinstance(x, Build)):
        has_rows = all(row.rank for row in loop.values)
        if has_rows and _is_read_across(loop, uses) and _reads_columns(loop):
            remarks.applied(loop.origin, "it is stored column by column")
            found[loop] = dict(enumerate(arrays.results(replace(loop, is_column_major=True))))
    return Replace(found).function(function) if found else function


def _is_read_across(matrix: Build, uses: Uses) -> bool:
    """Whether only its elements are read, and always with the row as the faster index."""
    parts, places = uses.readers_of(matrix), list[list[set[Loop]]]()
    while parts.indexes and not parts.is_whole:
        elements = (as_element(x)[1] for x in parts.indexes if not x.rank)
        places += [[uses.enclosing(i.free) for i in indices] for indices in elements]
        parts = uses.readers(x for x in parts.indexes if x.rank)
    is_across = all(other < row for row, *others in places for other in others)
    return bool(places) and is_across and not parts.is_whole


def _reads_columns(matrix: Build) -> bool:
    loads = (as_element(node)[1] for node in reachable(matrix.values) if not node.rank)
    own = [
        place for place in loads if len(place) > 1 and any(matrix.index in i.free for i in place)
    ]
    return bool(own) and not as_views(matrix) and all(bare(at[-1]) is matrix.index for at in own)
