"""Loop distribution: the statements of one loop go into several, a block of iterations at a time.

In a sequential loop without reductions, those that are `independent` of other steps go first:

    for i < n: s := f s (g x[i])          for each block: for i: t[i] := g x[i]
                                                          for i: s := f s t[i]
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...lang.dtypes import INT, DType
from ...lang.operands import Atom, Size, Var, as_size
from ...tensor_ir.nodes import elements
from ..analysis.nests import is_map
from ..analysis.queries import (
    PLAIN,
    bodies,
    calls_c,
    carried,
    consists_of,
    contains,
    defined_in,
    every,
    needed_for,
    read_in,
    reads,
    targets,
    walk,
)
from ..analysis.row_steps import RowSteps
from ..builder import Builder, declaration, no_room_for
from ..nodes import (
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Code,
    Delay,
    DoWhile,
    Fail,
    Force,
    If,
    Load,
    Local,
    Loop,
    Release,
    Statement,
    Store,
)
from ..rewriting import deep_copy, fresh, fresh_copy, renamed, splice, substituted
from .strip_mine import Partials, from_zero, of_parts, strip, with_own_results


def independent(loop: Loop, others: Iterable[Var] = ()) -> Code:
    """The statements of a step that neither need nor affect any other step, nor these `others`."""
    staying = {s.address.base for s in every(Store, loop.body)} | {*carried(loop), *others}
    while True:
        front = _not_needing(loop.body, staying)
        if not (both := defined_in(front) & defined_in([s for s in loop.body if s not in front])):
            return front
        staying |= both


def _not_needing(code: Code, staying: set[Var]) -> Code:
    later = defined_in(code) | staying
    front: Code = []
    is_past_a_check = False  # one that stays behind, and may be what makes a later load safe
    for statement in code:
        own = defined_in([statement])
        is_pure = consists_of([statement], *PLAIN, Loop, DoWhile)
        is_safe = not (calls_c([statement]) or (is_past_a_check and contains([statement], Load)))
        is_free = later.isdisjoint(read_in([statement]) - own) and staying.isdisjoint(own)
        if is_pure and is_safe and is_free:
            front.append(statement)
            later -= own
        else:
            later |= own
            is_past_a_check |= contains([statement], Fail)
    return front


def only_if(test: Atom, code: Code, wanted: set[Var]) -> Code:
    """The code in a branch of its own, after which the `wanted` variables still have its values."""
    given = sorted(defined_in(code) & wanted, key=lambda var: var.id)
    names = fresh(defined_in(code))
    arm = [*renamed(code, names), *(Assign(var, names[var]) for var in given)]
    return [*map(declaration, given), If(test, arm)]


def distributed_fold(loop: Loop, front: Code, length: int) -> Code:
    out, early = Builder(), set(front)
    # Index arithmetic is cheaper to do twice.
    inner = defined_in(loop.body)
    cheap = {s for s in front if isinstance(s, Arithmetic) and inner.isdisjoint(reads(s))}
    back = [s for s in loop.body if s not in early or s in cheap]
    passed = defined_in(front) - defined_in(back)
    wanted = (var for s in walk([replace(loop, body=back)]) for var in reads(s))
    needed = dict.fromkeys(var for var in wanted if var in passed)
    buffers = {var: Var("block", None) for var in needed}
    out.emit(*(Local(buffer, var.dtype or INT, length) for var, buffer in buffers.items()))
    block = Var("block", INT)
    with out.nested() as body:
        part = replace(strip(out, loop, as_size(block), length), source=None, is_block=True)
        position = as_size(loop.index) - part.start
        places = {var: Address(buffer, position) for var, buffer in buffers.items()}
        stores: Code = [Store(place, var) for var, place in places.items()]
        loads: Code = [Load(var, place) for var, place in places.items()]
        ahead = replace(part, body=front + stores, reductions=[], is_sequential=False)
        out.emit(fresh_copy(ahead))
        out.emit(replace(part, body=loads + back))
    blocks = out.parts(loop.stop, length)
    totals = of_parts(loop.reductions, part.results)
    out.emit(Loop(block, as_size(0), blocks, body, totals, True, loop.source, covers=loop.stop))
    return out.code


# In a map whose rows take several steps, each step gets a loop:
#
#     for i < n:                          for each block of rows:
#       r = scratch[d]                      r = scratch[rows, d]
#       for k: r[k] = f x[i, k]             for i < rows: for k: r[i, k] = f x[top + i, k]
#       for j: sum k: r[k] * w[k, j]        for i < rows: for j: sum k: r[i, k] * w[k, j]
#
# What is the same for all rows runs once for each block, outside the new loops.


def distributed_rows(
    out: Builder, rows: Loop, height: Size, most: Size | int, kind: type[RowSteps] = RowSteps
) -> tuple[Loop, list[Loop]] | None:
    """The loop over blocks, and the new loops inside it. None if it cannot be done."""
    if not is_map(rows):
        return None
    steps, blocks = kind(fresh_copy(rows)), out.parts(rows.stop, height)
    block = Var("block", INT)
    with out.nested() as body:
        top = as_size(block) * height
        parting = _Block(steps, top, out.size("min", height, rows.stop - top), most)
    body += parting.parted(steps.rows.body, body)
    whole = Loop(block, as_size(0), blocks, body, [], True, rows.source, typical_trips=1)
    return (whole, [loop for loop, _ in parting.loops]) if parting.pass_scalars_on() else None


def distributed_whole(rows: Loop, kind: type[RowSteps]) -> tuple[Code, list[Loop]] | None:
    """With all the rows in one block."""
    parting, code = _Block(kind(fresh_copy(rows)), as_size(0), rows.stop, rows.stop), Code()
    code += parting.parted(parting.steps.rows.body, code)
    return (code, [loop for loop, _ in parting.loops]) if parting.pass_scalars_on() else None


class _Block:
    """The code for the `height` rows from `top` on, which are at `most` so many."""

    def __init__(self, steps: RowSteps, top: Size, height: Size, most: Size | int) -> None:
        self.steps, self.top, self.height = steps, top, height
        self.row, self.most = Var("row", INT), most
        steps.differing.add(self.row)
        # Each loop, with the code that has room for its values.
        self.loops: list[tuple[Loop, Code]] = []
        self._widen_scratch()

    def _widen_scratch(self) -> None:
        """Each scratch array gets a row for every row of the block."""
        index, row = self.steps.rows.index, as_size(self.row)
        lengths = {array.pointer: elements(array.shape) for array in self.steps.scratch}
        for access in walk(self.steps.rows.body):
            if isinstance(access, Load | Store | AddressOf):
                base, offset = access.address.base, access.address.affine
                offset = substituted(offset, {index: self.top + row})
                access.address = Address(base, offset + row * lengths.get(base, 0))

    def parted(self, code: Code, room: Code) -> Code:
        steps, out = self.steps, Builder()
        pending: Code = []
        releases: Code = []

        def close() -> None:
            if pending:
                loop = Loop(self.row, as_size(0), self.height, list(pending), [], False)
                loop.source = steps.rows.source
                self.loops.append((loop, room))
                out.emit(loop)
            out.emit(*releases)
            pending.clear()
            releases.clear()

        for statement in code:
            if isinstance(statement, If) and steps.is_around_steps(statement):
                close()
                then, otherwise = (self.parted(arm, room) for arm in bodies(statement))
                out.emit(replace(statement, then=then, otherwise=otherwise))
            elif isinstance(statement, Loop) and steps.is_around_steps(statement):
                close()
                own: Code = []  # its iterations may run at once
                own += self.parted(statement.body, own)
                out.emit(replace(statement, body=own))
            elif not steps.differs(statement):
                if isinstance(statement, Release):
                    releases.append(statement)
                    continue
                if contains(pending, Fail, Force):
                    close()  # the statement may rely on it
                if isinstance(statement, Allocate):
                    shape = self.height, *statement.shape
                    failure = no_room_for("a block of rows")
                    statement = replace(statement, shape=shape, failure=failure, origin=None)
                out.emit(statement)
            elif steps.stands_alone(statement):
                close()
                pending.append(statement)
                close()
            else:
                pending.append(statement)
        close()
        return out.code

    def pass_scalars_on(self) -> bool:
        """Gives each loop its own variables. A number that a later one needs goes by memory.

        False if a loop needs an address or a delay from another.
        """
        places: dict[Var, Address] = {}
        last_use = {var: step for step, _ in self.loops for var in _mentioned(step.body)}
        for step, room in self.loops:
            out, mentioned, own = Builder(), _mentioned(step.body), defined_in(step.body)
            if self.steps.rows.index in mentioned:
                out.emit(Arithmetic(self.steps.rows.index, self.top + as_size(self.row)))
            for var in (var for var in mentioned if var in places):
                loaded = Var(var.name, var.dtype) if var in own else var
                out.emit(Load(loaded, places[var]))
                if var in own:
                    out.emit(Assign(var, loaded, is_first=True))
            out.emit(*step.body)
            for var in (var for var in mentioned if var in own and last_use[var] is not step):
                if var.dtype is None or any(s.done is var for s in every(Delay, step.body)):
                    return False
                if var not in places:
                    places[var] = Address(Var(var.name, None), as_size(self.row))
                    self._make_room(room, places[var].base, var.dtype)
                out.emit(Store(places[var], var))
            names = fresh({self.row, *defined_in(out.code)})
            step.index, step.body = names[self.row], renamed(out.code, names)
        return True

    def _make_room(self, room: Code, base: Var, dtype: DType) -> None:
        if isinstance(self.most, int):
            room.insert(0, Local(base, dtype, self.most))
        else:
            room.insert(
                0, Allocate(base, base, dtype, (self.most,), no_room_for("a block of rows"))
            )
            room.append(Release(base))


def _mentioned(code: Sequence[Statement]) -> list[Var]:
    return list(dict.fromkeys(var for s in walk(code) for var in (*reads(s), *targets(s))))


# Two steps can prepare a nest for that. Each gives a contraction a map of its own, at the price of
# a little scratch: the first for the loop of rows, and the second for a loop of columns.
#
#     total = sum i < n: f i              total = sum over blocks: for i: t[i] := f (top + i)
#                                                                  sum i: t[i]


def map_then_reduce(out: Builder, rows: Loop, height: int) -> Loop:
    """The loop over blocks of `height` rows. The threads share the rows of each block."""
    block = Var("block", INT)
    values = [value for reduction in rows.reductions for value in reduction.values]
    partials = Partials(with_own_results(rows), [Var("values", None) for _ in values])
    with out.nested() as body:
        out.emit(
            *(
                Local(a, x.dtype or INT, height)
                for a, x in zip(partials.arrays, values, strict=True)
            )
        )
        top = as_size(block) * height
        count = out.size("min", height, rows.stop - top)
        stores = partials.store(values, as_size(rows.index) - top)
        own = from_zero(replace(rows, body=[*rows.body, *stores], reductions=[]), top, count)
        out.emit(own, deep_copy(partials.combination(count)))
    totals = of_parts(rows.reductions, partials.loop.results)
    blocks = out.parts(rows.stop, height)
    return Loop(
        block, as_size(0), blocks, body, totals, False, rows.source, is_coarse=True, typical_trips=1
    )


def inner_loops_first(columns: Loop, depths: Sequence[Loop]) -> Code | None:
    """Runs these inner loops for all the columns, before the rest. None if they need that rest."""
    later, last = set(carried(columns)), max(map(columns.body.index, depths))
    front: Code = []
    for s in columns.body[: last + 1]:
        is_pure = consists_of([s], *PLAIN, Loop)
        if is_pure and not calls_c([s]) and later.isdisjoint(read_in([s]) | defined_in([s])):
            front.append(s)
        elif s in depths or contains([s], Fail, Force, Store):
            return None
        else:
            later |= defined_in([s])
    out, rest, column = Builder(), list(columns.body), as_size(columns.index)
    arrays: list[Var] = []
    for depth in depths:
        loads = Builder()
        for var in [*depth.results, *carried(depth)]:
            arrays.append(memory := out.array(var.dtype, [columns.stop], "a row of a product"))
            front.append(Store(Address(memory, column), var))
            loads.emit(Assign(var, loads.load(memory, column, var.dtype), is_first=True))
        splice(rest, [depth], loads.code)
    first = replace(columns, body=front, reductions=[], is_sequential=False)
    return [*out.code, fresh_copy(first), replace(columns, body=rest), *map(Release, arrays)]


def operand_first(columns: Loop, depth: Loop, front: Code) -> Code:
    """Runs the `front` of a contraction's steps, which no column changes, once for them all."""
    rest = [s for s in depth.body if s not in front]
    wanted = read_in([replace(depth, body=rest)])
    again = needed_for([s for s in front if isinstance(s, Arithmetic)], wanted)
    again = [s for s in again if read_in([s]).isdisjoint(defined_in(front))]
    passed = sorted(wanted & defined_in(front) - defined_in(again), key=lambda var: var.id)
    out, step = Builder(), as_size(depth.index)
    places = {
        x: Address(out.array(x.dtype, [depth.stop], "a row of an operand"), step) for x in passed
    }
    stores: Code = [Store(place, var) for var, place in places.items()]
    loads: Code = [Load(var, place) for var, place in places.items()]
    first = replace(depth, body=front + stores, reductions=[], is_sequential=False)
    with out.when(out.compute("lt", 0, columns.stop)):
        out.emit(fresh_copy(first))
    body = [replace(depth, body=loads + again + rest) if s is depth else s for s in columns.body]
    return [*out.code, replace(columns, body=body), *(Release(x.base) for x in places.values())]
