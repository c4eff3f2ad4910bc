"""From contributions to arrays. A read at an affine index is turned round; any other scatters.

for i < m: for k < 3: a[i + k] += v[i]        a = build o: sum k < 3: if 0 <= o - k < m: v[o - k]
for i < m: a[ks[i]] += v[i]                   a = histogram (+) i < m: v[i] at ks[i]
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import permutations
from typing import NamedTuple

from ...lang.origin import Origin
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES
from ..aliases import forebears
from ..nodes import (
    ArrayLiteral,
    Build,
    Change,
    Const,
    FlatMap,
    Histogram,
    Index,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Select,
    Update,
    bare,
    by_id,
    constant,
    effects_of,
    reachable,
)
from ..patching import Exchange
from ..rewrite import substitute
from ..simplify import arrays, build
from ..simplify.arrays import size_of
from ..simplify.bounds import is_nonnegative, poly
from ..simplify.build import ZERO, from_poly, op
from ..simplify.monoids import bare_shape, by_primitives
from .contributions import Contribution, derivative_of, summed, tabulated
from .failures import Failures
from .slopes import plus, zero, zeros
from .steps import all_of, is_index, is_inside

_FEW_PLACES = 8  # each of which every element compares with its own
_DEEPEST = 6  # rewritings of one index


class _Axis(NamedTuple):
    size: Node
    failures: Failures


class Transposer:
    """The arrays in `changing` are updated in place, and so their adjoints must be too."""

    def __init__(self, origin: Origin, failures: Failures) -> None:
        self.origin, self.failures, self.changing = origin, failures, set[Node]()
        self._own = origin

    def dense(self, like: Node, parts: Sequence[Contribution]) -> Node:
        """The adjoint of `like`, in its shape. Its loops have the place of its reader."""
        outer, source = self.origin, next((part.source for part in parts if part.source), None)
        if source:
            self.origin = derivative_of(source, self._own)
        adjoint, self.origin = self._dense(like, parts), outer
        return adjoint

    def _dense(self, like: Node, parts: Sequence[Contribution]) -> Node:
        if not like.rank:
            terms = [summed(part.steps, part.value, self.origin) for part in parts]
            return reduce(partial(plus, origin=self.origin), terms or [zero(like)])
        wholes = [part for part in parts if not (part.place or part.indices)]
        others = [part for part in parts if part not in wholes]
        is_changing = any(x in self.changing or isinstance(x, Change) for x in forebears(like))
        base = self._one_of(like, wholes) if wholes and (is_changing or not others) else None
        if not base:
            i = arrays.loop_index(size := arrays.size(like))
            rows, others = _turned_all(self._unreshaped(like, parts), i, _Axis(size, self.failures))
            row = self.dense(arrays.index(like, i), rows)
            base = arrays.project(Build(size, i, (row,), self.origin), 0)
        return self._all_scattered(base, others)

    def rows(
        self, like: Node, parts: Sequence[Contribution], at: Nodes
    ) -> list[list[Contribution]]:
        """The contributions to some of its rows."""
        parts = self._unreshaped(like, parts)
        found = [_turned_all(parts, i, _Axis(arrays.size(like), self.failures)) for i in at]
        if not found[0][1]:
            return [rows for rows, _ in found]
        rest = self._all_scattered(zeros(like, self.origin), found[0][1])
        whole = (Contribution((), (), arrays.index(rest, i)) for i in at)
        return [[*rows, row] for (rows, _), row in zip(found, whole, strict=True)]

    def _unreshaped(self, like: Node, parts: Sequence[Contribution]) -> list[Contribution]:
        """Sums are done in their own shape, before a division can come between their loops."""
        return [self._with_sums_done(like, p) if _is_reshaped(p) else p for p in parts]

    def _one_of(self, like: Node, wholes: Sequence[Contribution]) -> Node | None:
        """Where no two of them hold at once."""
        if not wholes:
            return zeros(like, self.origin)
        if not all(whole.steps for whole in wholes):
            return wholes[0].value if len(wholes) == 1 else None
        test = wholes[0].steps[0]
        sides = [[w.assuming([t]) for w in wholes if t in w.steps] for t in (test, op("not", test))]
        if sum(map(len, sides)) != len(wholes):
            return None
        then, otherwise = (self._one_of(like, side) for side in sides)
        return then and otherwise and build.select(test, then, otherwise)

    def _all_scattered(self, array: Node, parts: Sequence[Contribution]) -> Node:
        """Those to the elements of one short row go together, in one pass."""
        width = int(constant(bare_shape(array)[-1]) or 0) if array.rank > 1 else 0
        rows: dict[object, list[Contribution]] = defaultdict(list)
        for part in map(Contribution.by_elements, parts):
            is_of_a_row = width and part.indices and constant(part.place[-1]) in range(width)
            rows[(part.steps, part.place[:-1]) if is_of_a_row else object()].append(part)
        for own in rows.values():
            if width and len({constant(part.place[-1]) for part in own}) == width > 1:
                columns = ([x for x in own if constant(x.place[-1]) == k] for k in range(width))
                items = (reduce(partial(op, "add"), (x.value for x in xs)) for xs in columns)
                row = ArrayLiteral(tuple(items), self.origin)
                own = [Contribution(own[0].steps, own[0].place[:-1], row)]
            array = reduce(self._scattered, own, array)
        return array

    def _scattered(self, array: Node, part: Contribution) -> Node:
        guard, part = part.guard, part.assuming(part.guard)
        part = self._by_rows(array, self._with_sums_done(array, part))
        if part.indices:
            index, *tests = (part := self._in_one_loop(part)).steps
            assert is_index(index)
            entry = all_of(tests), part.place, (part.value,)
            monoid = by_primitives([PRIMITIVES["add"]], [array])
            loop = Histogram(size_of(index), index, *entry, (array,), monoid, self.origin)
            added: Node = arrays.project(loop, 0)
        else:
            value = op("add", reduce(arrays.index, part.place, array), part.value)
            added = Update(array, part.place, value, self.origin)
        return build.select(all_of(guard), added, array)

    def _with_sums_done(self, array: Node, part: Contribution) -> Contribution:
        """The loops that its place does not follow become sums, which can be tiled."""
        old = part.place_indices
        is_free = all(_can_move(i, part) for i in old) and all(bare(k).is_total for k in part.place)
        if not (old and is_free) or len(old) == len(part.indices):
            return part
        new = {i: arrays.loop_index(bare(size_of(i))) for i in old}
        rest = part.at(new)
        sums = tabulated([*new.values()], summed(rest.steps, rest.value, self.origin), self.origin)
        # Its tests may have kept the place inside the array.
        place = tuple(map(bare, rest.place))
        tests = map(is_inside, place, bare_shape(array))
        steps = *new.values(), *(test for test in tests if test is not build.TRUE)
        return Contribution(steps, place, reduce(arrays.index, new.values(), sums))

    def _by_rows(self, array: Node, part: Contribution) -> Contribution:
        """An inner loop along a whole row of the array adds that row at once, in vectors."""
        if len(part.indices) < 2 or len(part.place) < 2:
            return part
        *steps, i = part.steps
        *place, last = part.place
        if not (is_index(i) and last is i) or any(i in k.free for k in place):
            return part
        width = arrays.shape(array)[len(place)]
        if (checks := self.failures.equality(size_of(i), width)) is None:
            return part
        row = arrays.project(Build(size_of(i), i, (part.value,), self.origin), 0)
        whole = Contribution(tuple(steps), tuple(place), build.after(checks, row))
        return self._by_rows(array, whole)

    def _in_one_loop(self, part: Contribution) -> Contribution:
        """Loops that form no rectangle make a list first."""
        while len(part.indices) > 1 and (joined := _joined(part, *part.indices[:2])):
            part = joined
        if len(part.indices) == 1:
            return part
        columns: Nodes = (*part.place, part.value)
        tests: list[Node] = []
        for step in reversed(part.steps):
            if is_index(step):
                is_spread = step is not part.indices[-1]
                loop = FlatMap(size_of(step), step, all_of(tests), columns, is_spread, self.origin)
                columns, tests = arrays.results(loop)[:-1], []
            else:
                tests.insert(0, step)
        i = arrays.loop_index(arrays.size(columns[0]))
        *place, value = (arrays.index(column, i) for column in columns)
        return Contribution((i,), tuple(place), value)


def _turned_all(
    parts: Sequence[Contribution], row: Node, axis: _Axis
) -> tuple[list[Contribution], list[Contribution]]:
    """Those to one row, and those that must scatter."""
    fixed = [p for p in parts if p.place and p.place[0].free.isdisjoint(p.indices)]
    rows: list[Contribution] = []
    is_many = min(len(fixed), constant(axis.size) or len(fixed)) > _FEW_PLACES
    others = [*fixed] if is_many and not isinstance(row, Const) else []
    for part in [part for part in parts if part not in others]:
        turned = _turned(part, row, axis, _DEEPEST)
        rows += (own for own in turned or () if build.FALSE not in own.steps)
        others += [part] * (turned is None)
    return rows, others


def _turned(part: Contribution, row: Node, axis: _Axis, depth: int) -> list[Contribution] | None:
    if not part.place:
        return [replace(part, value=arrays.index(part.value, row))]
    first = bare(part.place[0])
    moving = [index for index in part.indices if index in first.free]
    if not moving:
        test, rest = op("eq", row, first), replace(part, place=part.place[1:])
        return [rest if test is build.TRUE else rest.only_if(test)]
    atoms = sorted(poly(first).atoms, key=by_id)
    odd = [atom for atom in atoms if atom not in moving and not atom.free.isdisjoint(moving)]
    simpler = _simplified(part, odd[0]) if odd else _in_one_digit(part, moving)
    if simpler is None or not depth:
        return None if odd else _by_the_longest(part, moving, row, axis)
    found = [_turned(own, row, axis, depth - 1) for own in simpler]
    return None if None in found else [own for some in found for own in some or ()]


def _simplified(part: Contribution, atom: Node) -> list[Contribution] | None:
    """Contributions with the same sum, whose places do without this choice, quotient or load."""
    match atom:
        case Index(array, k) if (element := _of_range(bare(array), bare(k))) is not None:
            inlined = Exchange({}, {atom: element}, part.indices)
            return [replace(part, place=tuple(map(inlined, part.place)))]
        case Op(primitive, (a, b)) if primitive.name in ("min", "max"):
            return _split(
                part, atom, op("le", a, b), *((a, b) if primitive.name == "min" else (b, a))
            )
        case Select(test, a, b):
            return _split(part, atom, test, a, b)
        case Op(primitive, (Param() as index, _)) if primitive.name in ("quot", "rem"):
            found = _in_digits(part, index)
            return [found] if found else None
    return None


def _of_range(array: Node, k: Node) -> Node | None:
    """An element of an array of indices that plain arithmetic makes, such as `[1 .. n]`."""
    if not (isinstance(array, Project) and isinstance(loop := array.loop, Build)):
        return None
    value = bare(loop.values[array.position])
    own = (node for node in reachable((value,), loop.index.id) if loop.index in node.free)
    is_plain = all(isinstance(node, Param | Polynomial | Op) for node in own)
    return substitute([value], {loop.index: k})[0] if is_plain and not value.may_fail else None


def _split(part: Contribution, choice: Node, test: Node, a: Node, b: Node) -> list[Contribution]:
    def arm(holds: Node, value: Node) -> Contribution:
        chosen = Exchange({}, {choice: value}, part.indices)
        return Contribution((*part.steps, holds), tuple(map(chosen, part.place)), part.value)

    return [arm(test, a), arm(op("not", test), b)]


def _quotient(whole: Poly[Node], divisor: Poly[Node]) -> Poly[Node] | None:
    """If it is exact."""
    if whole == divisor:
        return Poly.constant(1)
    if len(divisor.terms) != 1:
        return None
    ((k, factors),) = divisor.sorted_terms(by_id)
    for factor in factors:
        if (rest := whole.divided_by(factor)) is None:
            return None
        whole = rest
    is_exact = k > 0 and all(j % k == 0 for j in whole.terms.values())
    return Poly({term: j // k for term, j in whole.terms.items()}) if is_exact else None


def _in_digits(part: Contribution, index: Param) -> Contribution | None:
    """A loop whose index is taken apart, as `flatten`'s is, becomes two."""
    found = [
        node
        for node in reachable(part.parts, index.id)
        if isinstance(node, Op) and node.primitive.name in ("quot", "rem")
        if node.operands[0] is index and node.operands[1].free.isdisjoint(part.indices)
    ]
    divisors = [poly(node.operands[1]) for node in found]
    width = next((d for d in divisors if all(_quotient(e, d) for e in divisors)), None)
    if not width or index not in part.indices or not is_nonnegative(width):
        return None
    size, base = size_of(index), from_poly(width)
    count = _quotient(poly(size), width)
    if not count and not is_nonnegative(width - 1):
        return None
    rounded_up = op("quot", from_poly(poly(size) + width - 1), base)
    high = arrays.loop_index(
        build.after(effects_of(size), from_poly(count) if count else rounded_up)
    )
    low = arrays.loop_index(base)
    whole = op("add", op("mul", high, base), low)
    digits: dict[Node, Node] = {}
    for node, divisor in zip(found, divisors, strict=True):
        above = op("quot", high, from_poly(_quotient(divisor, width) or width))
        rest = from_poly(poly(whole) - poly(above) * divisor)
        digits[node] = above if node.primitive.name == "quot" else rest
    k, is_used = part.steps.index(index), build.TRUE if count else op("lt", whole, size)
    steps = *part.steps[:k], high, low, is_used, *part.steps[k + 1 :]
    return replace(part, steps=steps).changed(Exchange({index: whole}, digits))


def _in_one_digit(part: Contribution, moving: Sequence[Param]) -> list[Contribution] | None:
    """Two loops that count in one number, as those of `reshape` do, become one."""
    lines = {index: poly(part.place[0]).linear_in(index) for index in moving}
    slopes = {index: line[0] for index, line in lines.items() if line}
    for high, low in permutations(slopes, 2):
        if slopes[high] == slopes[low] * poly(size_of(low)) and (found := _joined(part, high, low)):
            return [found]
    return None


def _is_reshaped(part: Contribution) -> bool:
    """Whether two of its loops count in one index of its place."""
    axes = ((k, [i for i in part.indices if i in k.free]) for k in part.place)
    return not part.value.rank and any(
        len(moving) > 1 and _in_one_digit(replace(part, place=(k,)), moving) for k, moving in axes
    )


def _can_move(index: Param, part: Contribution) -> bool:
    size = bare(size_of(index))
    return not size.may_fail and size.free.isdisjoint(part.indices)


def _joined(part: Contribution, high: Param, low: Param) -> Contribution | None:
    first, second = sorted([high, low], key=part.steps.index)
    if not _can_move(second, part):
        return None
    width, count = (size_of(i) if i is first else bare(size_of(i)) for i in (low, high))
    both = arrays.loop_index(op("mul", count, width))
    above = op("quot", both, width)
    steps = tuple(both if step is first else step for step in part.steps if step is not second)
    digits = {high: above, low: op("sub", both, op("mul", above, width))}
    return replace(part, steps=steps).changed(Exchange(digits))


def _longest(indices: Sequence[Param], size: Node) -> Param | None:
    """The loop that runs along an axis of this size, while the others make a window."""
    for options in (
        indices,
        [index for index in indices if constant(size_of(index)) is None],
        [i for i in indices if poly(size).atoms & {*reachable((bare(size_of(i)),))}],
    ):
        if len(options) == 1:
            return options[0]
    sizes = [constant(size_of(index)) for index in indices]
    return None if None in sizes else max(indices, key=lambda i: constant(size_of(i)) or 0)


def _by_the_longest(
    part: Contribution, moving: Sequence[Param], row: Node, axis: _Axis
) -> list[Contribution] | None:
    """Every element tries each offset of a window, so that must be the shorter of two loops."""
    index = _longest(moving, axis.size)
    choices = [(part, index)] if index else []
    sizes = [bare(size_of(i)) for i in moving]
    are_open = all(n.is_total and n.free.isdisjoint(moving) and constant(n) is None for n in sizes)
    if len(moving) == len(part.indices) == 2 and are_open:
        is_first = op("le", sizes[1], sizes[0])
        tests = is_first, op("not", is_first)
        choices = [(part.only_if(test), i) for test, i in zip(tests, moving, strict=True)]
    found = [solved for own, i in choices if (solved := _solved(own, i, moving, row, axis))]
    return found if found and len(found) == len(choices) else None


def _solved(
    part: Contribution, index: Param, moving: Sequence[Param], row: Node, axis: _Axis
) -> Contribution | None:
    """One loop takes only the index at which the place is this row."""
    line = poly(part.place[0]).linear_in(index)
    if not line or not (slope := line[0].value):
        return None
    k = part.steps.index(index)
    later = [i for i in moving if part.steps.index(i) > k]
    if not all(_can_move(i, part) for i in later):
        return None
    early = {i: arrays.loop_index(bare(size_of(i))) for i in later}
    distance = from_poly((poly(row) - line[1]) * (1 if slope > 0 else -1))
    (distance,), stride = substitute([distance], early), build.const(abs(slope))
    value = op("quot", distance, stride)
    tests = [op("le", ZERO, distance), op("lt", value, size_of(index))]
    tests += [op("eq", op("rem", distance, stride), ZERO)] * (abs(slope) > 1)
    checks = axis.failures.equality(size_of(index), axis.size)
    if checks is not None and value is row:
        tests, value = [build.TRUE], build.after(checks, value)
    rest = (step for step in part.steps[k + 1 :] if step not in later)
    is_reached = reduce(partial(op, "and"), tests)
    steps = *part.steps[:k], *early.values(), bare(is_reached), *rest
    known = {index: build.after(effects_of(size_of(index)), value), **early}
    return Contribution(steps, part.place[1:], part.value).changed(Exchange(known))
