"""A short list whose guards are known at compile time becomes a map over the places that pass.

    [f a b | a <- [0, 1], b <- [0, 1], a /= b]      becomes      build k < 2: f [0, 1][k] [1, 0][k]

Its length is then a constant. If its elements are too, as a stencil's offsets are, it is a table.
"""

from typing import TypeAlias

from ..nodes import Build, Const, FlatMap, Node, Nodes, Param, Project, bare, constant, effects_of
from ..rewrite import Substitution
from . import arrays, build

MOST_LISTED = 128
_MOST_TRIED = 1000

_Place: TypeAlias = dict[Param, Node]


def listed(loop: FlatMap, is_stored: bool = False) -> Nodes | None:
    """The results of the loop. One of a known length stays a nest, while that may still fuse."""
    if not (nest := _nest(loop)) or not (places := _places(nest[0])):
        return None
    (levels, values), count = nest, build.const(len(places))
    if all(value.free <= {*places[0]} for value in values) and (rows := _constants(values, places)):
        return *arrays.stack_rows(rows, loop.origin), count
    is_counted = constant(arrays.size(arrays.project(loop, 0))) is not None
    if is_counted and _has_one_shape(loop) and not is_stored:
        return None
    k, indices = arrays.loop_index(count), [level.index for level in levels]
    tables = (arrays.stack([place[i] for place in places], loop.origin) for i in indices)
    moved = Substitution(
        {i: arrays.index(table, k) for i, table in zip(indices, tables, strict=True)}
    )
    return *arrays.results(Build(count, k, tuple(map(moved, values)), loop.origin)), count


def as_map(loop: FlatMap) -> Nodes | None:
    """Two generators of fixed lengths as one, if their rows each compute their sizes."""
    nest, width = _nest(loop), arrays.joined_width(loop)
    if not (nest and width) or len(nest[0]) != 2 or _has_one_shape(loop):
        return None
    (_, inner), values = nest
    if not isinstance(inner, Build) or loop.index in inner.size.free:
        return None
    k = arrays.loop_index(count := arrays.size(arrays.project(loop, 0)))
    row = build.op("quot", k, bare(width))
    column = build.op("sub", k, build.op("mul", row, bare(width)))
    moved = Substitution(
        {loop.index: row, inner.index: build.after(effects_of(inner.size), column)}
    )
    return arrays.results(Build(count, k, tuple(map(moved, values)), loop.origin))


def _has_one_shape(loop: FlatMap) -> bool:
    """If not, its first row's shape could not be had without storing them all."""
    made = arrays.results(loop)
    return all(arrays.known_size(array, axis) for array in made for axis in range(array.rank))


def _nest(loop: FlatMap) -> tuple[list[FlatMap | Build], Nodes] | None:
    """The loops of a comprehension, and the parts of its element."""
    levels: list[FlatMap | Build] = [loop]
    values = loop.values
    while values and isinstance(levels[-1], FlatMap) and levels[-1].spread:
        rows = [row for row in values if isinstance(row, Project)]
        inner = rows[0].loop if len(rows) == len(values) else None
        if not isinstance(inner, FlatMap | Build) or any(row.loop is not inner for row in rows):
            return None
        levels.append(inner)
        values = tuple(inner.values[row.position] for row in rows)
    return (levels, values) if values else None


def _places(levels: list[FlatMap | Build]) -> list[_Place] | None:
    """The indices of each element, if constants alone decide them."""
    places, known = [_Place()], set[Param]()
    for loop in levels:
        keep = loop.keep if isinstance(loop, FlatMap) else build.TRUE
        known.add(loop.index)
        if not loop.size.free | keep.free <= known:
            return None
        tried, places = places, []
        for outer in tried:
            size = Substitution(outer)(loop.size)
            if not isinstance(size, Const) or size.value * len(tried) > _MOST_TRIED:
                return None
            for place in (outer | {loop.index: build.const(k)} for k in range(int(size.value))):
                if not isinstance(is_kept := Substitution(place)(keep), Const):
                    return None
                places += [place] * bool(is_kept.value)
                if len(places) > MOST_LISTED:
                    return None
    return places


def _constants(values: Nodes, places: list[_Place]) -> list[Nodes] | None:
    rows: list[Nodes] = []
    for place in places:
        rows.append(tuple(map(Substitution(place), values)))
        if not all(isinstance(item, Const) for item in rows[-1]):
            return None
    return rows
