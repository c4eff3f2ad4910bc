"""Maps that feed a stencil run with it, a band at a time, so that their arrays stay in the cache.

    a = for i < n: f i                        for each band:
    b = for i < n: a[i - 1] + a[i + 1]          a = its rows of a, and one more on each side
                                                its rows of b

Fusion would compute an element of `a` for each read of it. Here only the overlap is computed twice.
Any number of maps may join in. They stay apart where their arrays are small, or the overlap large.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import prod

from ...lang import remarks
from ...lang.operands import Atom, Size, Var, as_size
from ...lang.origin import Role
from ...lang.poly import Poly
from ..analysis.contractions import own_panels, panels
from ..analysis.divergence import stride, varying
from ..analysis.footprints import SMALL, Bounds, Footprint, union
from ..analysis.nests import is_map, weight
from ..analysis.queries import (
    bodies,
    calls_c,
    carried,
    consists_of,
    contains,
    defined_in,
    every,
    has_loops,
    read_in,
    reads,
    walk,
)
from ..builder import Builder
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Code,
    Compute,
    Delay,
    DoWhile,
    Fail,
    Force,
    Function,
    If,
    Invoke,
    Load,
    Loop,
    Release,
    Result,
    Statement,
    Store,
)
from ..rewriting import deep_copy, fresh_copy, renamed
from ..target import Tuning

_LINE = 64
_LONGEST = 600  # statements, since the code has them twice


@dataclass(frozen=True)
class _Stage:
    """A map that fills its `arrays` row by row."""

    loop: Loop
    arrays: list[Allocate]

    def row(self, array: Allocate) -> Size | None:
        stores = (s for s in every(Store, [self.loop]) if s.address.base is array.pointer)
        steps = {stride(store.address, self.loop.index, set()) for store in stores}
        step = steps.pop() if len(steps) == 1 else None
        is_dense = step and step * self.loop.stop == prod(array.shape, start=as_size(1))
        return step if is_dense else None


def tile_pipelines(function: Function, tuning: Tuning) -> Function:
    def visit(code: Code) -> None:
        for statement in code[::-1]:
            if statement not in code:
                continue  # it has joined a later map
            if isinstance(statement, Loop) and not statement.is_sequential:
                _tile(code, statement, function, tuning)
            elif isinstance(statement, Loop | If | DoWhile):
                for body in bodies(statement):
                    visit(body)

    visit(function.body)
    return function


def _is_plain(loop: Loop) -> bool:
    """A contraction has blocks of its own."""
    if not is_map(loop) or loop.start.terms or loop.is_coarse or not loop.source:
        return False
    if contains([loop], Force, Delay, Invoke, AddressOf) or calls_c([loop]) or carried(loop):
        return False
    return not any(panels(inner) or own_panels(inner) for inner in every(Loop, [loop]))


def _written(loop: Loop) -> set[Var]:
    return {store.address.base for store in every(Store, [loop])} - defined_in([loop])


def _guarded(statement: Statement) -> tuple[list[Atom], Code]:
    """The tests under which it runs its loops, and what it does."""
    match statement:
        case If(test, then, otherwise) if has_loops(then) and consists_of(otherwise, Release):
            parts = [*map(_guarded, then)]
            tests = [test, *(inner for own, _ in parts for inner in own)]
            return tests, [s for _, own in parts for s in own]
    return [], [statement]


def _stage(loop: Loop, allocations: Sequence[Allocate]) -> _Stage | None:
    stage = _Stage(loop, arrays := [a for a in allocations if a.pointer in _written(loop)])
    is_wanted = any(
        not a.origin or a.origin.role in (Role.Materialize, Role.Partial) for a in arrays
    )
    is_whole = len(arrays) == len(_written(loop)) and all(map(stage.row, arrays))
    return stage if arrays and is_whole and not is_wanted and _is_plain(loop) else None


def _feeds_only(stage: _Stage, readers: Sequence[Loop], code: Code, function: Function) -> bool:
    pointers, blocks = ({getattr(a, name) for a in stage.arrays} for name in ("pointer", "block"))
    allowed = {*every(Store, [stage.loop]), *every(Load, readers), *every(Release, code)}
    users = (s for s in walk(function.body) if not (pointers | blocks).isdisjoint(reads(s)))
    if not (pointers <= read_in(readers) and all(s in allowed for s in users)):
        return False
    reading = ((loop, _places(loop, pointer)) for loop in readers for pointer in pointers)
    return all(_move_along(places, loop) for loop, places in reading if places)


def _move_along(places: Sequence[Size], loop: Loop) -> bool:
    """Whether they have bounds, which may move forwards as the loop does."""
    inner = {s.index: s for s in every(Loop, loop.body)}
    moving = varying(loop.body, [loop.index]) - inner.keys()
    long = {index for index, own in inner.items() if own.length.value is None}

    def slopes(place: Size, variables: set[Var]) -> list[int]:
        return [
            weight(line[0]) for var in place.atoms & variables if (line := place.linear_in(var))
        ]

    for place in places:
        if min(slopes(place, moving), default=0) < 0 or not slopes(place, moving):
            return False
        if max(slopes(place, long), default=0) > max(slopes(place, moving)):
            return False
    anywhere = Bounds(as_size(0), as_size(0))
    return Footprint(Builder(), loop, anywhere).around(places) is not None


def _places(loop: Loop, pointer: Var) -> list[Size]:
    return [load.address.affine for load in every(Load, [loop]) if load.address.base is pointer]


def _can_pass(statement: Statement) -> bool:
    """Whether a map may move from before the statement to after it."""
    kinds = Compute, Arithmetic, Load, If, Fail, Assign, Allocate, Result
    is_harmless = consists_of([statement], *kinds) and not carried(statement)
    return is_harmless or isinstance(statement, Release)


def _stages(code: Code, last: Loop, function: Function) -> tuple[list[_Stage], Code]:
    """From the last to the first. Also gives the statements of the block that hold them."""
    stages, holders = list[_Stage](), Code()
    before = code[: code.index(last)]
    allocations = [s for x in before for s in _guarded(x)[1] if isinstance(s, Allocate)]
    for statement in reversed(before):
        if _can_pass(statement):
            continue
        steps, more = _guarded(statement)[1], [*stages]
        for loop in (s for s in reversed(steps) if isinstance(s, Loop)):
            stage, readers = _stage(loop, allocations), [last, *(s.loop for s in more)]
            if not (stage and _feeds_only(stage, readers, code, function)):
                return stages, holders
            more.append(stage)
        arrays = [array for stage in more for array in stage.arrays]
        if not all(isinstance(s, Loop | Release) or s in arrays or _is_spare(s) for s in steps):
            break
        stages, holders = more, [*holders, statement]
    return stages, holders


def _is_spare(statement: Statement) -> bool:
    """Whether it may run without its guard."""
    is_blank = isinstance(statement, Assign) and statement.is_first and statement.value is NULL
    return is_blank or isinstance(statement, Compute | Arithmetic)


def _tile(code: Code, last: Loop, function: Function, tuning: Tuning) -> None:
    end = code.index(last)
    new = {s.pointer for s in code[:end] if isinstance(s, Allocate | Result)}
    if not (_written(last) <= new and is_map(last)):
        return
    stages, holders = _stages(code, last, function)
    loops = [*(stage.loop for stage in stages), last]
    if not (stages and _is_plain(last)) or len(list(walk(loops))) > _LONGEST:
        return
    if _written(last) & {load.address.base for load in every(Load, loops)}:
        return
    arrays = [array for stage in stages for array in stage.arrays]
    blocks, since = {array.block for array in arrays}, code[code.index(holders[-1]) : end]
    own = {*arrays, *holders, *(s for s in since if isinstance(s, Release))}
    own.update(s for s in code if isinstance(s, Release) and s.block in blocks)
    if any(s.block in blocks for s in every(Release, [s for s in code if s not in own])):
        return
    remarks.applied(last.origin, "if it is large, the maps that it reads run with it, in bands")
    apart = [s for s in code if s in own or s is last]
    parts = [*map(_guarded, apart)]
    steps, out = [s for _, some in parts for s in some], Builder()
    out.emit(*deep_copy([*filter(_is_spare, steps)]))
    pays, bands = _Pipeline(last, stages).in_bands(out, tuning)
    pays = reduce(partial(out.compute, "and"), (t for tests, _ in parts for t in tests), pays)
    frees = [Release(s.block) for s in steps if isinstance(s, Release) and s.block not in blocks]
    out.emit(If(pays, [fresh_copy(bands), *frees], apart))
    code[:] = [new for s in code if s not in own for new in (out.code if s is last else [s])]


@dataclass(frozen=True)
class _Pipeline:
    last: Loop
    stages: list[_Stage]

    def rows(self, out: Builder, part: Bounds) -> tuple[dict[Loop, Bounds], list[Size]]:
        """The iterations of each map that a part of the last one needs, and what must be small."""
        found = {self.last: part}
        footprints = {self.last: Footprint(out, self.last, part)}
        for stage in self.stages:
            needs: list[Bounds] = []
            for array in stage.arrays:
                places = ((own, _places(loop, array.pointer)) for loop, own in footprints.items())
                read = union(out, [b for own, some in places if some and (b := own.around(some))])
                row = out.size("max", stage.row(array) or 1, 1)
                needs.append(Bounds(*(out.size("quot", end, row) for end in read)))
            last = stage.loop.stop - 1
            found[stage.loop] = Bounds(*(out.clamp(end, 0, last) for end in union(out, needs)))
            footprints[stage.loop] = Footprint(out, stage.loop, found[stage.loop])
        return found, [factor for own in footprints.values() for factor in own.factors]

    def in_bands(self, out: Builder, tuning: Tuning) -> tuple[Var, Loop]:
        """Whether it pays, which a band in the middle shows, and the loop over the bands."""
        arrays = [array for stage in self.stages for array in stage.arrays]
        size = Poly.total(prod(a.shape, start=as_size(a.dtype.bytes)) for a in arrays)
        wanted, length = out.parts(size, tuning.pipeline_bytes), self.last.stop
        most = [out.size("quot", stage.loop.stop, tuning.pipeline_rows) for stage in self.stages]
        height = out.parts(
            length, out.size("max", reduce(partial(out.size, "min"), most, wanted), 1)
        )
        count = out.parts(length, out.size("max", height, 1))
        _, factors = self.rows(out, Bounds(as_size(0), length - 1))
        factors += [length, *(stage.loop.stop for stage in self.stages)]
        far = reduce(partial(out.size, "or"), dict.fromkeys(factor + SMALL for factor in factors))
        tests = [out.compute("eq", out.size("and", far, -2 * SMALL), 0)]
        tests.append(out.compute("le", tuning.pipeline_bands, count))
        middle = out.size("quot", count, 2) * height
        for loop, (low, high) in self.rows(out, Bounds(middle, middle + height - 1))[0].items():
            if loop is not self.last:
                tests.append(out.compute("le", (high + 1 - low) * count * 2, loop.stop * 3))
        loops = [self.last, *(stage.loop for stage in self.stages)]
        shares = {loop: out.parts(loop.stop, out.size("max", count, 1)) for loop in loops}
        with out.nested() as code, out.each("band", count, source=self.last.source) as band:
            self._band(out, band * height, out.size("min", (band + 1) * height, length), shares)
        return reduce(partial(out.compute, "and"), tests), every(Loop, code)[0]

    def _band(self, out: Builder, start: Size, stop: Size, shares: Mapping[Loop, Size]) -> None:
        parts, _ = self.rows(out, Bounds(start, stop - 1))
        names: dict[Var, Var] = {}
        frees: Code = []
        for stage in self.stages:
            low, high = parts[stage.loop]
            for array in stage.arrays:
                row = stage.row(array) or as_size(1)
                origin = out.size("and", low * row, -_LINE)  # which keeps places in cache lines
                room = out.size("max", (high + 1) * row - origin, 0)
                memory = out.array(array.dtype, [room], "a band of a stencil")
                names[array.pointer] = Var("band", None)
                out.emit(AddressOf(names[array.pointer], Address(memory, origin * -1), array.dtype))
                frees.append(Release(memory))
        for loop, (low, high) in reversed(parts.items()):
            first, end = as_size(out.atom(low)), as_size(out.atom(high + 1))
            out.emit(renamed(replace(loop, start=first, stop=end, covers=shares[loop]), names))
        out.emit(*frees)
