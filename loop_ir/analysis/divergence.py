"""Which variables differ between the lanes of a vector loop, and how memory is then reached."""

from collections.abc import Iterable, Sequence

from ...lang.operands import Size, Var
from ...lang.poly import Poly
from ..nodes import (
    Address,
    AddressOf,
    Assign,
    CompressStore,
    Delay,
    For,
    If,
    Load,
    Local,
    Loop,
    Runtime,
    Statement,
)
from .queries import bodies, calls_c, carried, contains, every, reads, targets, walk


def varying(code: Sequence[Statement], seeds: Iterable[Var]) -> set[Var]:
    """The variables that depend on `seeds`, or that only some lanes set. All others are uniform."""
    found = set(seeds)
    born: dict[Var, int] = {}

    def visit(block: Sequence[Statement], depth: int) -> None:
        """`depth` counts the enclosing branches and loops on which the lanes disagree."""
        for statement in block:
            differs = not found.isdisjoint(reads(statement))
            match statement:
                case Assign(target, _, is_first):
                    born[target] = depth if is_first else born.get(target, 0)
                    differs |= born[target] < depth
                case Local() | Runtime(service="allocate" | "resize"):
                    differs = True  # each lane has its own
                case Loop(index, start, stop, _, reductions):
                    uneven = not found.isdisjoint(start.atoms | stop.atoms)
                    if uneven:
                        found.add(index)
                    found.update(*(r.results + r.lefts + r.rights for r in reductions))
                    for body in bodies(statement):
                        visit(body, depth + uneven)
                    continue
                case For(index, start) if not found.isdisjoint(start.atoms):
                    found.add(index)
            if differs and not isinstance(statement, For | CompressStore):
                found.update(targets(statement))
            for body in bodies(statement):
                visit(body, depth + (differs and isinstance(statement, If | For)))

    before = -1
    while len(found) > before:
        before = len(found)
        visit(code, 0)
    return found


def stride(address: Address, index: Var, differing: set[Var]) -> Size | None:
    """How far the address moves from one lane to the next, if it is the same for all of them."""
    assert isinstance(address.offset, Poly)
    line = address.offset.linear_in(index)
    return line[0] if line and differing.isdisjoint(line[0].atoms | line[1].atoms) else None


def can_vectorise(loop: Loop) -> bool:
    """A lane holds scalars. It cannot own memory, or call C."""
    counts = {push.count for push in every(CompressStore, [loop])}
    is_filter = bool(counts) and counts.issuperset(carried(loop))
    return (
        (not loop.is_sequential or is_filter or bool(loop.scanned))
        and not contains(every(Loop, loop.body), CompressStore)
        and all(reduction.commutes for reduction in loop.reductions)
        and not contains([loop], Runtime, AddressOf, Delay)
        and not calls_c([loop])
        and not any(isinstance(s, Assign | Load) and s.target.dtype is None for s in walk([loop]))
    )
