"""Inside a loop, an array that is read only in part is computed where it is read.

Fusion would do the same, but too late: the way back would already visit all its elements.

    for i: ys = drop i xs; ys[0] * ys[1]        for i: xs[i] * xs[i + 1]

So is a cheap one that is read once, such as a difference that is then squared.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from ...lang.origin import Role
from ...lang.primitives import DIVISIONS
from ..nodes import (
    After,
    Build,
    Call,
    Check,
    Counted,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Select,
    Size,
    bare,
    constant,
    effects_of,
    reachable,
    users,
)
from ..patching import Patch
from ..rewrite import Bindings, element_at
from ..simplify import arrays, build
from ..simplify.bounds import poly
from .activity import active_nodes

_LARGEST_VIEW = 24  # nodes
_FEW_READS = 8  # of single elements
_CHEAP = 4  # cycles
_MOST_ROUNDS = 6


def with_parts_inlined(variables: Sequence[Node], results: Nodes) -> Nodes:
    for _ in range(_MOST_ROUNDS):
        active = active_nodes(variables, results)
        readers = users(reachable(results))
        reads = {node for node in active if isinstance(node, Index) and _is_inlined(node, readers)}
        reads |= {
            x for x in readers if x.id > variables[0].id and isinstance(x, Index) and _is_counted(x)
        }
        if not reads:
            break
        results = tuple(map(_Inlining(results, reads, variables[0].id), results))
    return results


def _is_counted(read: Index) -> bool:
    """An element of a range such as `[1 .. n]`, which as an index shows where a read goes."""
    if not (isinstance(array := read.array, Project) and isinstance(loop := array.loop, Build)):
        return False
    value = bare(loop.values[array.position])
    is_plain = isinstance(value, Param | Polynomial) and value.dtype is INT and value.is_total
    return is_plain and loop.origin.role is not Role.Materialize


def _is_inlined(read: Index, readers: dict[Node, list[Node]]) -> bool:
    array = read.array
    if not (isinstance(array, Project) and isinstance(loop := array.loop, Build)):
        return False
    row = loop.values[array.position]
    if not loop.free and not (row.rank and loop.index in arrays.size(row).free):
        return False  # only rows of different lengths, as `tails` has, are worth it outside a loop
    if loop.origin.role is Role.Materialize or constant(loop.size) is not None:
        return False
    if _is_view(loop.values[array.position], loop.index):
        return True
    others = [r for result in readers[loop] for r in readers[result] if not isinstance(r, Size)]
    if len(others) <= _FEW_READS and all(
        isinstance(r, Index) and r.free == loop.free for r in others
    ):
        return True
    index = bare(read.index)
    is_whole = isinstance(index, Param) and index.bound and bare(index.bound) is bare(loop.size)
    inner = index.free - loop.free
    around = (x for x in readers if isinstance(x, Counted) and x.index in inner)
    is_light = not any(isinstance(x, Loop | Call) and x.free for x in reachable(loop.values))
    is_repeated = len(inner) > 1 or not (is_light or all(x.free <= loop.free for x in around))
    if is_repeated or others != [read]:
        return False
    return _is_cheap(loop) if is_whole else _is_plain(index, loop)


def _is_cheap(loop: Build) -> bool:
    """A few operations on numbers, which the way back had better repeat than store."""
    own = [x for x in reachable(loop.values, loop.index.id) if loop.index in x.free]
    steps = [x for x in own if isinstance(x, Op) and x.dtype.is_float]
    is_plain = not any(isinstance(x, Loop | Call) for x in own) and not any(
        v.rank for v in loop.values
    )
    return is_plain and sum(x.primitive.cycles for x in steps) <= _CHEAP


def _is_plain(index: Node, loop: Build) -> bool:
    """Whether the loops between the array and its read take each element once at most."""
    return all(isinstance(atom, Param) or atom.free <= loop.free for atom in poly(index).atoms)


def _is_view(element: Node, index: Param) -> bool:
    """Whether it only chooses among loads, at indices that need no load and no division."""
    own = [node for node in reachable((element,), index.id) if index in node.free]
    for node in own:
        match node:
            case Op(primitive) if primitive.name in DIVISIONS or node.dtype.is_float:
                return False
            case Index() if not node.dtype.is_float:
                return False
            case Project(Build()) | Build() | Index() | Op() | Polynomial() | Select():
                pass
            case Param() | After() | Check() | Size():
                pass
            case _:
                return False
    return len(own) <= _LARGEST_VIEW


class _Inlining(Patch):
    def __init__(self, roots: Nodes, reads: set[Index], since: int) -> None:
        super().__init__(roots, reads.__contains__, since)
        self.reads = reads

    def visit(self, node: Node, scope: Bindings) -> Node:
        if node not in self.reads:
            return super().visit(node, scope)
        array, index = self.all(node.operands, scope)
        index = build.after(effects_of(arrays.size(array)), index)
        return build.after(effects_of(index), element_at(array, [index]))
