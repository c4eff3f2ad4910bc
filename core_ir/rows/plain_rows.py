"""A row beside a product comes from a map, since a block of rows has room for no other kind.

    r = if c then map f x else x             r = build j: if c then f x[j] else x[j]

That holds for a row that a branch on data chooses, and for an operand that is chosen or updated.
"""

from dataclasses import replace
from functools import partial

from ...lang.origin import Origin, Role
from ..facts import Facts, is_equality, is_on_data
from ..fusion.contractions import is_contraction, is_operand
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Change,
    Check,
    Fold,
    Function,
    Histogram,
    Index,
    Node,
    Param,
    Project,
    Select,
    Size,
    bare,
    effects_of,
)
from ..rewrite import Bindings, Rewrite
from ..simplify import arrays


def make_rows_plain(function: Function) -> Function:
    uses = Uses(function)
    rows = [x for x in uses.nodes if x.rank == 1 and x.free and _is_irregular(x)]
    products = [x for x in uses.loops if rows and is_contraction(x)]
    found: dict[Node, Origin] = {}
    for row in rows:
        near = [x for x in products if row.free < x.free]
        is_state = any(isinstance(x, Fold) for x in uses.enclosing(row.free))
        if near and is_operand(row, uses) and (isinstance(row, Select) or not is_state):
            found[row] = replace(near[0].origin, role=Role.Materialize, demand=None)
        elif near and isinstance(row, Select) and is_on_data(row):
            arms = bare(row.then), bare(row.otherwise)
            maps = [x.loop for x in arms if isinstance(x, Project) and isinstance(x.loop, Build)]
            is_plain = maps and len(maps) + sum(isinstance(x, Index) for x in arms) == 2
            if is_plain and Facts(function, row).are_equal(*map(arrays.size, arms)):
                found[row] = maps[0].origin

    class ByElements(Rewrite):
        def visit(self, node: Node, scope: Bindings) -> Node:
            row = super().visit(node, scope)
            if node not in found:
                return row
            # A product's own length is the same for all rows, and is checked against theirs.
            index = uses.readers([node]).only_index
            bound = index.bound if isinstance(index, Param) else None
            is_whole = bound and bound.free <= node.free and _is_checked(bound, arrays.size(node))
            is_whole = is_whole and not any(isinstance(x, Size) for x in uses.users[node])
            size = self(bound, scope) if bound and is_whole else arrays.size(row)
            return arrays.generate(size, partial(arrays.index, row), found[node])

    return ByElements().function(function) if found else function


def _is_checked(bound: Node, size: Node) -> bool:
    tests = (x.condition for x in effects_of(bound) if isinstance(x, Check))
    return any(is_equality(x) and {*x.operands} == {bare(bound), bare(size)} for x in tests)


def _is_irregular(row: Node) -> bool:
    is_scatter = isinstance(row, Project) and isinstance(row.loop, Histogram)
    return is_scatter or isinstance(row, Select | Change)
