"""Which variables differ between the lanes of a vector loop, and how memory is then reached."""

from collections.abc import Container, Iterable, Iterator, Sequence

from ...lang.operands import Size, Var
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Allocate,
    Assign,
    CompressStore,
    Delay,
    For,
    If,
    Invoke,
    Load,
    Local,
    Loop,
    Release,
    Runtime,
    Service,
    Statement,
    Store,
)
from .queries import (
    Simple,
    bodies,
    calls_c,
    carried,
    contains,
    every,
    reads,
    scanned,
    targets,
    walk,
)

SHORT_ROW = 16  # elements


def varying(code: Sequence[Statement], seeds: Iterable[Var], in_vector: bool = False) -> set[Var]:
    """The variables that depend on `seeds`, or that only some lanes set. All others are uniform.

    Rows that run side by side each allocate a block. Only the lanes `in_vector` share one.
    """
    found = set(seeds)
    born: dict[Var, int] = {}
    read: set[Var] = set()
    is_settled = False

    def differ(variables: Iterable[Var]) -> None:
        """One that has been read already, as uniform, calls for another round."""
        nonlocal is_settled
        for var in variables:
            is_settled &= var in found or var not in read
            found.add(var)

    def visit(block: Sequence[Statement], depth: int) -> None:
        """`depth` counts the enclosing branches and loops on which the lanes disagree."""
        for statement in block:
            read.update(operands := reads(statement))
            differs = not found.isdisjoint(operands)
            if isinstance(statement, Simple):
                if differs:
                    differ([statement.target])
                continue
            match statement:
                case Assign(target, _, is_first):
                    born[target] = depth if is_first else born.get(target, 0)
                    differs |= born[target] < depth
                case Allocate(pointer) if in_vector:
                    differ([pointer])  # each lane has its own, in a block that they share
                    continue
                case Local() | Allocate() | Runtime(service="allocate" | "resize"):
                    differs = True  # each lane has its own
                case Loop():
                    uneven = not found.isdisjoint(statement.limits)
                    differ(targets(statement)[not uneven :])
                    for body in bodies(statement):
                        visit(body, depth + uneven)
                    continue
                case For(index, start) if not found.isdisjoint(start.atoms):
                    differ([index])
            if differs and not isinstance(statement, For | CompressStore):
                differ(targets(statement))
            for body in bodies(statement):
                visit(body, depth + (differs and isinstance(statement, If | For)))

    while not is_settled:
        is_settled = True
        visit(code, 0)
    return found


def stride(address: Address, index: Var, differing: set[Var]) -> Size | None:
    """How far the address moves from one lane to the next, if it is the same for all of them."""
    line = address.affine.linear_in(index)
    return line[0] if line and differing.isdisjoint(line[0].atoms | line[1].atoms) else None


def vector_obstacle(loop: Loop) -> str | None:
    """Why a loop's iterations cannot be the lanes of a vector."""
    counts = {push.count for push in every(CompressStore, [loop])}
    is_filter = bool(counts) and counts.issuperset(carried(loop))
    if calls_c([loop]):
        return "it calls a C function"
    if contains([loop], Invoke):
        return "it calls a procedure"
    if loop.is_sequential and not (is_filter or scanned(loop)):
        return "its steps must run in order"
    if not all(reduction.monoid.commutes for reduction in loop.reductions):
        return "its operator does not commute"
    services = {s for s in walk([loop]) if isinstance(s, Service)}
    addresses = {s for s in walk([loop]) if isinstance(s, Assign | Load) and not s.target.dtype}
    if contains([loop], AddressOf, Delay) or (services | addresses) - _lane_arrays(loop):
        return "each element needs an array, or a lazy value, of its own"
    return "it filters inside" if contains(every(Loop, loop.body), CompressStore) else None


def has_short_rows(loop: Loop) -> bool:
    return all((s.stop.value or SHORT_ROW + 1) <= SHORT_ROW for s in every(Loop, loop.body))


def _lane_arrays(loop: Loop) -> set[Statement]:
    """What makes and frees the arrays of one size that every iteration has.

    That pays for short rows, a recurrence or a column of a matrix. The lanes then share one
    array, in which their elements take turns.
    """
    if not contains(loop.body, Allocate):
        return set()
    has_recurrence = any(s.is_sequential for s in every(Loop, loop.body))
    if not (has_recurrence or has_short_rows(loop) or walks_down_columns(loop)):
        return set()
    differing = varying(loop.body, [loop.index], in_vector=True)
    shared = list(run_alike(loop.body, differing))
    found: set[Statement] = set()
    for array in (s for s in shared if isinstance(s, Allocate)):
        uses = [s for s in walk([loop]) if not {array.pointer, array.block}.isdisjoint(reads(s))]
        releases = [s for s in uses if isinstance(s, Release) and s in shared]
        is_plain = all(isinstance(s, Load | Store) or s in releases for s in uses)
        if is_plain and releases and differing.isdisjoint(reads(array)):
            blanks = (s for s in shared if isinstance(s, Assign) and s.value is NULL)
            found.update([array, *releases, *(s for s in blanks if s.target is array.block)])
    return found


def walks_down_columns(loop: Loop) -> bool:
    """Whether its inner loops load what lies side by side for its own iterations."""
    steps = (stride(s.address, loop.index, set()) for s in every(Load, every(Loop, loop.body)))
    return any(step and step.value == 1 for step in steps)


def run_alike(code: Sequence[Statement], differing: Container[Var]) -> Iterator[Statement]:
    """The statements of a block, and of its branches and folds that all lanes take alike."""
    for statement in code:
        yield statement
        is_fold = isinstance(statement, Loop) and statement.is_sequential
        if (isinstance(statement, If) and statement.condition not in differing) or (
            is_fold and not any(var in differing for var in reads(statement))
        ):
            for arm in bodies(statement):
                yield from run_alike(arm, differing)
