"""A build that gives a loop's old state back, outside some ranges of indices, writes only those.

    build i < n: if i <= k then m[i] else f i            m with (build i < n - k - 1: f (k + 1 + i))
                                                           from [k + 1]

The tests must compare an index with something that the nest does not change. One block may be of
any size, if each row reads only its own old row, and a few other rows or columns: it is then made
in place. Otherwise the blocks must be thin, since they are made apart and copied in.

A fold's state that is changed element by element is one such block, so its steps allocate nothing.
A donated argument counts as the state of a loop that the caller runs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import is_
from typing import NamedTuple, TypeAlias

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Role
from ..aliases import forebears
from ..nodes import (
    After,
    Build,
    Check,
    Fold,
    Function,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Project,
    Select,
    Splice,
    Update,
    While,
    as_element,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Replace, substitute
from ..simplify import arrays
from ..simplify.bounds import difference, is_exact, poly
from ..simplify.build import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    after,
    both,
    const,
    from_poly,
    nonnegative,
    op,
    select,
)
from ..simplify.monoids import bare_shape

Box: TypeAlias = tuple[tuple[Node, Node], ...]  # where it starts and stops along each axis
_IsState: TypeAlias = Callable[[Node], bool]

_MOST_BLOCKS = 4
_FAR = 1 << 60  # past any array's end, and still safe to add to


def write_only_changes(function: Function) -> Function:
    found: dict[Loop, Mapping[int, Node]] = {}
    for following, is_state, is_row in _steps(function):
        pending = [following]
        for array in pending:
            builds = (node.loop for node in forebears(array) if isinstance(node, Project))
            for nest in {b for b in builds if isinstance(b, Build) and b not in found}:
                patches = [_patch(nest, k, is_state, is_row) for k in range(len(nest.values))]
                if results := [patch.result() for patch in patches if patch and all(patches)]:
                    found[nest] = dict(enumerate(results))
                    pending += [patch.old for patch in patches if patch]
                    remarks.applied(nest.origin, "it writes only the part that changes")
    return Replace(found).function(function) if found else function


def _steps(function: Function) -> Iterator[tuple[Node, _IsState, bool]]:
    """Each next state, a test for the old ones, and whether it may be written over whole."""
    for loop in reachable(function.roots):
        for following in loop.nexts if isinstance(loop, Fold | While) else ():
            is_row = isinstance(loop, Fold) and _is_running_row(following, loop)
            yield following, lambda node: isinstance(node, Param), is_row
    for argument, result in map(function.ends_of, function.donations):
        yield result, partial(is_, argument), True


def _is_running_row(following: Node, fold: Fold) -> bool:
    """One that is also an output is made there, and needs no memory of its own."""
    is_along_rows = bool(fold.outputs) or fold.origin.role is Role.Fold
    return is_along_rows and not fold.monoid and bare(following) not in map(bare, fold.outputs)


def _patch(nest: Build, position: int, is_state: _IsState, is_row: bool) -> "_Patch | None":
    array = arrays.project(nest, position)
    sizes = [arrays.known_size(array, axis, existing=axis) for axis in range(array.rank)]
    if nest.origin.demand or nest.origin.role is Role.Materialize or constant(nest.size):
        return None
    shape = [bare(size) for size in sizes if size and bare(size).is_total]
    if len(shape) < array.rank:
        return None
    place = [arrays.loop_index(size) for size in shape]
    element = _element(array, place)
    for old in _kept(element, place):
        patch = _Patch(array, old, place, element)
        if any(map(is_state, forebears(old))) and patch.pays():
            return patch
    reads = [
        as_element(node)
        for node in reachable((element,))
        if isinstance(node, Index) and not node.rank
    ]
    wholes = dict.fromkeys(whole for whole, _ in reads if is_row and whole.free.isdisjoint(place))
    for old in (whole for whole in wholes if any(map(is_state, forebears(whole)))):
        own = [[*map(bare, indices)] for whole, indices in reads if whole is old]
        is_own = place in own and all(at == place or _is_on_a_line(at, array) for at in own)
        if (
            is_own
            and len(nest.values) == 1
            and old.dtype is array.dtype
            and bare_shape(old) == (*shape,)
        ):
            patch = _Patch(array, old, place, element)
            return patch if [block.box for block in patch.blocks] == [patch.whole] else None
    return None


def _is_on_a_line(indices: Sequence[Node], array: Node) -> bool:
    """Whether a read stays in one row or column while the array is built."""
    return any(bare(index).free <= array.free for index in indices)


def _element(array: Node, place: Sequence[Node]) -> Node:
    """As `element_at`, but through branches too. The checks on the rows' sizes are kept."""
    match array:
        case _ if not place:
            return array
        case After(effects, inner):
            return after(effects, _element(inner, place))
        case Select(condition, then, otherwise):
            return select(condition, _element(then, place), _element(otherwise, place))
        case Project(Build() as loop, position):
            (item,) = substitute([loop.values[position]], {loop.index: place[0]})
            return after(effects_of(loop.size), _element(item, place[1:]))
        case Update(row, (index,), value):
            new = _element(value, place[1:])
            return select(op("eq", place[0], index), new, _element(row, place))
    return _element(arrays.index(array, place[0]), place[1:])


def _leaves(element: Node) -> list[Node]:
    found = {element: None}
    pending = [element]
    while pending:
        if isinstance(choice := bare(pending.pop()), Select):
            new = [arm for arm in (choice.then, choice.otherwise) if arm not in found]
            found.update(dict.fromkeys(new))
            pending += new
    return [node for node in found if not isinstance(bare(node), Select)]


def _kept(element: Node, place: Sequence[Param]) -> list[Node]:
    """The arrays whose element at the same place some arm gives."""
    reads = (as_element(bare(leaf)) for leaf in _leaves(element))
    same = (array for array, indices in reads if [*map(bare, indices)] == place)
    return [array for array in dict.fromkeys(same) if array.free.isdisjoint(place)]


class _Block(NamedTuple):
    box: Box
    element: Node
    is_thin: bool  # it has one index along some axis


class _Patch:
    """`element` is that of `array` at `place`, and is often that of `old`."""

    def __init__(self, array: Project, old: Node, place: list[Param], element: Node) -> None:
        self.array, self.old, self.place, self.element = array, old, place, element
        self.shape = [bare(index.bound) for index in place if index.bound]
        self.old_shape = [*map(bare, arrays.shape(old))]
        self.in_range = {op("lt", i, size) for i, size in zip(place, self.old_shape, strict=True)}
        self.whole: Box = tuple((ZERO, size) for size in self.shape)
        self.checks: list[Node] = []  # that the parts which are left alone would have made
        self.blocks: list[_Block] = []
        self._find(element, self.whole, [], is_thin=False)

    def _is_harmless(self, effect: Node) -> bool:
        """Whether it holds wherever the shapes agree."""
        if not effect.may_fail:
            return True
        if not isinstance(effect, Check):
            return False
        sides = effect.condition.operands if isinstance(effect.condition, Op) else ()
        is_equation = len(sides) == 2 and effect.condition is op("eq", *sides)
        pairs = zip(self.shape, self.old_shape, strict=True)
        return effect.condition in self.in_range or (is_equation and {*sides} in map(set, pairs))

    def _is_old(self, node: Node) -> bool:
        array, indices = as_element(bare(node))
        effects = [effect for index in indices for effect in effects_of(index)]
        is_same = array is self.old and [*map(bare, indices)] == self.place
        return is_same and all(map(self._is_harmless, effects))

    def _find(self, node: Node, box: Box, effects: Sequence[Node], is_thin: bool) -> None:
        """All of the box has this node, after these effects."""
        own = effects_of(node)
        shared = [effect for effect in own if effect.free.isdisjoint(self.place)]
        is_plain = all(effect in shared or self._is_harmless(effect) for effect in own)
        has_old = is_plain and any(map(self._is_old, _leaves(node)))
        choice = _decided_singly(bare(node))
        parts = (
            self._parts(box, choice.condition) if has_old and isinstance(choice, Select) else None
        )
        if not (parts or (has_old and self._is_old(bare(node)))) or len(self.blocks) > _MOST_BLOCKS:
            self.blocks.append(_Block(box, after(effects, node), is_thin))
            return
        self.checks.append(select(_has_elements(box), after(shared, TRUE), TRUE))
        for inner, holds, is_line in parts or ():
            arm = choice.operands[1 if holds else 2]
            self._find(arm, inner, [*effects, *own], is_thin or is_line)

    def _parts(self, box: Box, test: Node) -> list[tuple[Box, bool, bool]] | None:
        """The boxes in which a comparison has one outcome, that outcome, and if it is a line."""
        if not (isinstance(test, Op) and test.primitive.compares and test.operands[0].dtype is INT):
            return None
        gap = difference(*test.operands[::-1]) - (test.primitive.name == "lt")
        axes = [k for k, index in enumerate(self.place) if any(index in x.free for x in gap.atoms)]
        line = gap.linear_in(self.place[axes[0]]) if len(axes) == 1 else None
        if not (line and line[0].value in (1, -1)):
            return None
        if not all(atom.free.isdisjoint(self.place) for atom in line[1].atoms):
            return None
        zero = line[1].substitute(lambda x: poly(_if_tested(x, box))) * line[0] * -1
        if len(zero.atoms) == 1 and not is_exact(zero * 2):
            zero = zero.substitute(lambda x: poly(_clamp(x, const(-_FAR), const(_FAR))))
        if not is_exact(zero * 2):
            return None
        (start, stop), k = box[axes[0]], axes[0]
        at, past = (_clamp(from_poly(zero + step), start, stop) for step in (0, 1))
        if test.primitive.name == "eq":
            found = [(start, at, False), (at, past, True), (past, stop, False)]
        else:
            is_rising = line[0].value == 1
            middle = at if is_rising else past
            found = [(start, middle, not is_rising), (middle, stop, is_rising)]
        is_equation = test.primitive.name == "eq"
        return [
            ((*box[:k], (a, b), *box[k + 1 :]), holds, holds and is_equation)
            for a, b, holds in found
        ]

    def pays(self) -> bool:
        if not 0 < len(self.blocks) <= _MOST_BLOCKS or self.blocks[0].box == self.whole:
            return False
        if all(block.is_thin for block in self.blocks):
            return True
        is_single = len(self.blocks) == len(self.array.loop.kinds) == 1
        inside = reachable((self.blocks[0].element,), self.place[0].id)
        return is_single and all(map(self._is_thin_read, inside))

    def _is_thin_read(self, node: Node) -> bool:
        """False for a read of the old array that is neither in its own row nor along a line."""
        array, indices = as_element(node)
        if node.rank or array is not self.old or bare(indices[0]) is self.place[0]:
            return True
        return _is_on_a_line(indices, self.array)

    def result(self) -> Node:
        """If the shapes turn out to differ, the build stays as it was."""
        nest = self.array.loop
        assert isinstance(nest, Build)
        origin = replace(nest.origin, role=Role.Partial)
        pairs = zip(self.shape, self.old_shape, strict=True)
        fits = reduce(both, (op("eq", new, old) for new, old in pairs))
        inside = (node for node in reachable(nest.values) if nest.index in node.free)
        if any(isinstance(node, Update) and node.value.rank for node in inside):
            fits = both(fits, _has_elements(self.whole))  # a row's checks run even if it is empty
        result = after(self.checks, self.old)
        for box, element, _ in self.blocks:
            counts = [nonnegative(op("sub", stop, start)) for start, stop in box]
            indices = [arrays.loop_index(count) for count in counts]
            starts = tuple(start for start, _ in box)
            shifted = (op("add", start, k) for start, k in zip(starts, indices, strict=True))
            block = substitute([element], dict(zip(self.place, shifted, strict=True)))
            for count, index in zip(counts[::-1], indices[::-1], strict=True):
                block = arrays.results(Build(count, index, block, origin))
            result = Splice(result, starts, (ONE,) * len(box), block[0], nest.origin)
        whole = arrays.project(replace(nest), self.array.position)
        return after(effects_of(nest.size), select(fits, result, whole))


def _decided_singly(node: Node) -> Node:
    """if a && b then x else y  =  if a then (if b then x else y) else y"""
    if not isinstance(node, Select):
        return node
    match node.condition:
        case Select(first, then, otherwise):
            pass
        case Op(primitive, (first, second)) if primitive.name in ("and", "or"):
            then, otherwise = (second, FALSE) if primitive.name == "and" else (TRUE, second)
        case _:
            return node
    arms = (select(test, node.then, node.otherwise) for test in (then, otherwise))
    return _decided_singly(select(first, *arms))


def _has_elements(box: Box) -> Node:
    return reduce(both, (op("lt", start, stop) for start, stop in box))


def _if_tested(atom: Node, box: Box) -> Node:
    return atom if atom.is_total else select(_has_elements(box), atom, ZERO)


def _clamp(x: Node, low: Node, high: Node) -> Node:
    return op("min", op("max", x, low), high)
