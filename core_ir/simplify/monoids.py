"""The operators of reductions, scans and histograms: facts about one, and new ones from it."""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import BOOL
from ...lang.primitives import PRIMITIVES, Primitive
from ..nodes import Monoid, Node, Nodes, Op, Param, Polynomial, as_element, bare, reachable
from ..rewrite import Substitution, combine, element_at, substitute
from . import arrays
from .build import FALSE, const, op, select


def monoid_of(
    lefts: tuple[Param, ...], rights: tuple[Param, ...], combined: Nodes, units: Nodes = ()
) -> Monoid:
    """Without `units`, it has those of its primitives, if it is made of nothing else."""
    exchanged = dict(zip(lefts + rights, rights + lefts, strict=True))
    monoid = Monoid(units, lefts, rights, combined, substitute(combined, exchanged) == combined)
    found = [primitive for primitive in primitives_of(monoid) if primitive]
    if units or len(found) < len(lefts):
        return monoid
    return Monoid(tuple(map(unit_of, found, lefts)), lefts, rights, combined, commutes=True)


def by_primitives(primitives: Sequence[Primitive], likes: Sequence[Node]) -> Monoid:
    """Each component by a primitive of its own."""
    lefts, rights = (tuple(Param(like.dtype) for like in likes) for _ in range(2))
    return monoid_of(lefts, rights, tuple(map(op, [p.name for p in primitives], lefts, rights)))


def unit_of(primitive: Primitive, like: Node) -> Node:
    assert primitive.unit
    return const(primitive.unit(like.dtype), like.dtype)


def primitives_of(monoid: Monoid) -> list[Primitive | None]:
    """For each component, the associative primitive that is all there is to it."""

    def primitive(left: Param, right: Param, both: Node) -> Primitive | None:
        found = both.primitive if isinstance(both, Op) else PRIMITIVES["add"]
        is_plain = found.unit and isinstance(both, Op | Polynomial) and not left.rank
        return found if is_plain and both is op(found.name, left, right) else None

    return list(map(primitive, monoid.lefts, monoid.rights, monoid.combined))


def with_unit(monoid: Monoid, blanks: Nodes) -> Monoid:
    """Adjoins a unit, as Haskell's `Maybe` does: a first component says if there is a value."""
    has_left, has_right = Param(BOOL), Param(BOOL)
    has_both = op("and", has_left, has_right)
    sides = zip(monoid.lefts, monoid.rights, monoid.combined, strict=True)
    combined = (select(has_both, both, select(has_right, b, a)) for a, b, both in sides)
    return Monoid(
        (FALSE, *blanks),
        (has_left, *monoid.lefts),
        (has_right, *monoid.rights),
        (op("or", has_left, has_right), *combined),
        monoid.commutes,
    )


def side_by_side(monoids: Sequence[Monoid]) -> Monoid:
    """Their product: each works on components of its own."""
    parts = ((m.units, m.lefts, m.rights, m.combined) for m in monoids)
    units, lefts, rights, combined = (sum(own, ()) for own in zip(*parts, strict=True))
    return Monoid(units, lefts, rights, combined, all(m.commutes for m in monoids))


def components(monoid: Monoid, positions: Sequence[int]) -> Monoid:
    """Of an operator in which these depend on no others."""
    lefts, rights = (tuple(side[k] for k in positions) for side in (monoid.lefts, monoid.rights))
    units = tuple(monoid.units[k] for k in positions if monoid.units)
    return monoid_of(lefts, rights, tuple(monoid.combined[k] for k in positions), units)


def on_elements(monoid: Monoid) -> Monoid | None:
    """The operator on scalars, if one on rows only applies that to each pair of elements.

    It is for rows of equal shapes, and leaves out the checks that they are.
    """
    lefts, rights = (tuple(Param(x.dtype) for x in monoid.lefts) for _ in range(2))
    rows = monoid.lefts + monoid.rights
    scalars = dict[Node, Param](zip(rows, lefts + rights, strict=True))
    shapes = dict[Node, object](zip(rows, 2 * [*map(bare_shape, monoid.lefts)], strict=True))
    combined: list[Node] = []
    units: list[Node] = []
    for k, row in enumerate(monoid.lefts):
        place = [arrays.loop_index(size) for size in arrays.shape(row)]
        item = element_at(monoid.combined[k], place)
        on_scalars = Substitution({param: param for param in [*place, *rows]})
        for node in reachable((item,)):
            array, indices = as_element(node)
            if shapes.get(array) == shapes[row] and [*map(bare, indices)] == place:
                on_scalars.scope.copies[node] = scalars[array]
        combined.append(on_scalars(item))
        units += [element_at(unit, place) for unit in monoid.units[k : k + 1]]
        if any(not node.free.isdisjoint([*place, *rows]) for node in [combined[-1], *units]):
            return None
    found = monoid_of(lefts, rights, tuple(combined), tuple(units))
    return replace(found, commutes=found.commutes or monoid.commutes)


def on_equal_rows(monoid: Monoid) -> Monoid | None:
    """`on_elements`, for an operator that keeps its left side's shape, whatever the right's."""
    keeps_shape = [*map(bare_shape, monoid.combined)] == [*map(bare_shape, monoid.lefts)]
    return on_elements_of_equal_rows(monoid) if keeps_shape else None


def on_elements_of_equal_rows(monoid: Monoid) -> Monoid | None:
    rights = tuple(Param(left.dtype, left.shape) for left in monoid.lefts)
    combined = combine(monoid, monoid.lefts, rights)
    return on_elements(replace(monoid, rights=rights, combined=combined))


def bare_shape(array: Node) -> Nodes:
    return tuple(map(bare, arrays.shape(array)))
