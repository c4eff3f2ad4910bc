"""Who reads each array of a Core graph, and how often each element would be read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...lang.poly import Poly
from ..nodes import (
    Counted,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Select,
    Size,
    bare,
    reachable,
    users,
)
from ..simplify.bounds import poly


@dataclass(frozen=True)
class Readers:
    """`is_whole` if something needs the array itself, and not just elements and sizes."""

    indexes: list[Index]
    is_whole: bool

    @property
    def only_index(self) -> Node | None:
        """The one index at which the array is read, if that is all that happens to it."""
        found = {bare(use.index) for use in self.indexes}
        return found.pop() if len(found) == 1 and not self.is_whole else None


class Uses:
    def __init__(self, graph: Function | Nodes) -> None:
        roots = graph.roots if isinstance(graph, Function) else graph
        self.nodes = reachable(roots)
        self.users = users(self.nodes)
        self.roots = set(roots)
        self.loops = [node for node in self.nodes if isinstance(node, Loop)]
        self.owner = {param: loop for loop in self.loops for param in loop.binders}

    def readers(self, values: Iterable[Node]) -> Readers:
        indexes, is_whole = [], False
        for array in values:
            is_whole |= array in self.roots
            for user in self.users.get(array, ()):
                if isinstance(user, Index):
                    indexes.append(user)
                else:
                    is_whole |= not isinstance(user, Size)
        return Readers(indexes, is_whole)

    def readers_of(self, loop: Loop) -> Readers:
        return self.readers(r for r in self.users[loop] if isinstance(r, Project) and r.rank)

    def consumer(self, producer: Loop) -> Counted | None:
        """The loop that reads each of the producer's rows in turn, if nothing else reads any."""
        index = self.readers_of(producer).only_index
        loop = self.owner.get(index) if isinstance(index, Param) else None
        return loop if isinstance(loop, Counted) and loop.index is index else None

    def enclosing(self, params: Iterable[Param]) -> set[Loop]:
        """The loops around a node with these free variables, once invariants have moved out."""
        found: set[Loop] = set()
        pending = list(params)
        while pending:
            loop = self.owner.get(pending.pop())  # a part of a graph lacks the loops around it
            if loop and loop not in found:
                found.add(loop)
                pending += loop.free
        return found

    def reads_once(self, producer: Node, indices: Sequence[Node]) -> bool:
        """Whether no two iterations of the loops around a use of `producer` give the same index."""
        loops = self.enclosing(p for i in indices for p in i.free) - self.enclosing(producer.free)
        if not all(isinstance(loop, Counted) for loop in loops):
            return False
        varying = {param for loop in loops for param in loop.binders}
        known: set[Node] = set()
        for _ in indices:  # one index may settle a variable that another needs
            for index in map(_unwrapped, indices):
                moving = (atom for atom in index.atoms if not varying.isdisjoint(atom.free))
                unknown = [atom for atom in moving if atom not in known]
                if _determines(index, unknown):
                    known.update(unknown)
        return all(loop.binders[0] in known for loop in loops)


def _unwrapped(index: Node) -> Poly[Node]:
    """An index that wraps round at its loop's own length, as in `roll`, still never repeats."""
    if isinstance(choice := bare(index), Select):
        line, jump = poly(choice.then), poly(choice.then) - poly(choice.otherwise)
        for atom in line.atoms:
            if isinstance(atom, Param) and atom.bound and choice.condition.free >= {atom}:
                is_step = (line - Poly.atom(atom)).atoms.isdisjoint([atom])
                if is_step and poly(atom.bound) in (jump, jump * -1):
                    return line
    return poly(index)


def _determines(index: Poly[Node], unknown: list[Node]) -> bool:
    """Whether the unknowns are the index's digits: `i`, `n - i`, or `i * k + j` for `j < k`."""
    lines = {atom: index.linear_in(atom) for atom in unknown}
    slopes = {atom: line[0] for atom, line in lines.items() if line}
    if len(slopes) < len(unknown):
        return False
    if len(slopes) == 1:
        return slopes[unknown[0]].value is not None
    weight: Poly[Node] = Poly.constant(1)
    while slopes:
        digit = next((atom for atom, slope in slopes.items() if slope == weight), None)
        if not isinstance(digit, Param) or digit.bound is None:
            return False
        weight *= poly(digit.bound)
        del slopes[digit]
    return True
