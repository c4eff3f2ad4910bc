"""How contributions leave a loop.

Transposition may put their loops in another order, and would then repeat whatever an outer loop
computes for an inner one. So all but cheap loads go on tapes: arrays with a row for each iteration.

    for i: u = expensive i; for j: w[j] += u * x[i, j]         us = build i: expensive i
                                                               for i: for j: w[j] += us[i] * x[i, j]

A tape with an element for every term of a sum saves nothing. Such a sum is made in the loop itself.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeAlias

from ...lang.origin import Origin
from ..aliases import forebears
from ..nodes import (
    After,
    Build,
    Check,
    Index,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Proxy,
    Regular,
    Select,
    Size,
    Stop,
    bare,
    effects_of,
)
from ..patching import Exchange
from ..rewrite import element_at
from ..simplify import arrays, build
from ..simplify.arrays import size_of
from ..simplify.bounds import poly
from ..simplify.monoids import bare_shape
from .contributions import Contribution, summed, tabulated, where_needed
from .failures import Failures, Risk
from .slopes import is_scaling, plus, zero
from .steps import all_of, either, exists, is_index, is_inside, leading_tests, without

Entry: TypeAlias = tuple[Node, Contribution]  # with the node whose adjoint it adds to

_CHEAP = 3  # operations on floats


def blank_unless(guard: Nodes, node: Node, changing: Collection[Param], origin: Origin) -> Node:
    """A row of a tape. One that is not needed has the shape of the others, if they have one."""

    def blank(sizes: Sequence[Node]) -> Node:
        if not sizes:
            return arrays.empty(node.dtype, 0)
        return arrays.generate(build.nonnegative(sizes[0]), lambda _: blank(sizes[1:]), origin)

    if isinstance(node, Check | Regular):
        node = build.after([node], arrays.empty(node.dtype, 0))
    if not guard:
        return node
    sizes = bare_shape(node)
    is_even = all(size.free.isdisjoint(changing) and not size.may_fail for size in sizes)
    other = blank(sizes) if is_even else arrays.empty(node.dtype, node.rank)
    return build.select(all_of(guard), node, other)


def _whole(origin: Origin) -> Origin:
    return origin.whole or origin


def _tests_as_values(part: Contribution) -> Contribution:
    """A test of floats keeps no plain index in range, so outside it the place can take a zero."""

    def is_of_floats(test: Node) -> bool:
        own = bare(test)
        if isinstance(own, Op) and own.primitive.name == "not":
            return is_of_floats(own.operands[0])
        return isinstance(own, Op) and own.operands[0].dtype.is_float

    def is_plain(i: Node) -> bool:
        return not effects_of(i) and all(isinstance(x, Param) and x.bound for x in poly(i).atoms)

    if not all(map(is_plain, part.place)):
        return part
    while part.steps and is_of_floats(part.steps[-1]):
        value = build.select(part.steps[-1], part.value, zero(part.value))
        part = Contribution(part.steps[:-1], part.place, value)
    return part


def _in_common_loops(terms: Sequence[Node], origin: Origin) -> list[Node]:
    """Vectors of one length come from one loop, into which the tapes that they read can fuse."""
    groups: dict[Node, list[Node]] = defaultdict(list)
    for term in terms:
        if term.rank == 1 and isinstance(term, Project) and isinstance(term.loop, Build):
            groups[term.loop.size].append(term)
    joint: dict[Node, Node] = {}
    for size, group in groups.items():
        if len(group) > 1:
            i = arrays.loop_index(size)
            loop = Build(size, i, tuple(element_at(term, [i]) for term in group), origin)
            joint.update(zip(group, arrays.results(loop), strict=True))
    return [joint.get(term, term) for term in terms]


@dataclass
class _Sum:
    """`entry` takes the total of `value` at its own indices, if some iteration `is_needed`."""

    entry: Entry
    value: Node
    is_needed: Node


@dataclass
class Exit:
    """The loop stores its `rows`, and adds up its `terms`. `entries` then says what comes of them.

    Loads of the arrays in `changing` are not cheap. A loop that `is_long` makes every sum that it
    can, and one that `is_in_order` makes sums at no cost to its tapes.
    """

    index: Param
    binders: Collection[Param]
    changing: Collection[Node]
    failures: Failures
    origin: Origin
    is_in_order: bool = False
    is_long: bool = False
    taped: dict[Node, list[Nodes]] = field(default_factory=dict)
    kept: list[Entry] = field(default_factory=list)
    sums: list[_Sum] = field(default_factory=list)
    indices: dict[tuple[Node, int], Param] = field(default_factory=dict)
    opened: set[Node] = field(default_factory=set)

    def plan(self, entries: Sequence[Entry]) -> None:
        later: list[Entry] = []
        entries = [(target, part.by_elements()) for target, part in entries]
        entries = [
            (target, _tests_as_values(part) if part.place or not self._risk(target, part) else part)
            for target, part in entries
        ]
        self._open_multiples({node for _, part in entries for node, _ in self._expensive(part)})
        for target, part in entries:
            needs = [node for node, _ in self._expensive(part)]
            is_full = max((node.rank for node in needs), default=-1) >= len(part.indices)
            if (is_full or (needs and self.is_long)) and self._can_collapse(part):
                later.append((target, part))
            else:
                self._keep(target, part)
        for target, part in later:
            if self._moves(part):
                self._keep(target, self._collapsed(target, part)[0])
        room = -1 if self.is_in_order else max((node.rank for node in self.taped), default=-1)
        for target, part in later:
            if not self._moves(part):
                own, value = self._collapsed(target, part)
                if all(node.rank <= room for node, _ in self._expensive(part)) and room >= 0:
                    self._keep(target, part)
                elif value.rank <= room:
                    self._keep(target, own)
                else:
                    is_exact = self._risk(target, part) is Risk.WhereNeeded
                    is_needed = exists(part.steps * is_exact, self.origin)
                    self._add(_Sum((target, own), value, is_needed))

    def _add(self, new: _Sum) -> None:
        def key(own: _Sum) -> object:
            target, part = own.entry
            return target, part.steps, part.place, own.is_needed

        if same := next((own for own in self.sums if key(own) == key(new)), None):
            same.value = plus(same.value, new.value, self.origin)
        else:
            self.sums.append(new)

    def _open_multiples(self, nodes: Collection[Node]) -> None:
        """Where several are multiples of one number, that number is enough to store."""
        sources: dict[Node, Node] = {}
        for node in nodes:
            own = bare(node)
            is_multiple = is_scaling(own) or (
                isinstance(own, Op) and own.primitive.name in ("mul", "neg")
            )
            dear = [x for x in own.operands if is_multiple and not self._is_cheap(x)]
            sources[node] = dear[0] if len(dear) == 1 else node
        uses = Counter(map(bare, sources.values()))
        for node, source in sources.items():
            if source is not node and uses[bare(source)] > 1:
                self.opened |= {node, bare(node)}

    def _risk(self, target: Node, part: Contribution) -> Risk:
        return max(map(self.failures.risk, [target, *part.place]))

    @property
    def rows(self) -> Nodes:
        return tuple(
            blank_unless(either(guards), node, self.binders, self.origin)
            for node, guards in self.taped.items()
        )

    @property
    def terms(self) -> Nodes:
        tests = (own.is_needed for own in self.sums if self._varies(own.is_needed))
        values = _in_common_loops([own.value for own in self.sums], self.origin)
        return *values, *dict.fromkeys(tests)

    def entries(self, rows: Sequence[Node], totals: Sequence[Node]) -> list[Entry]:
        """From each tape's row at the loop's index, and the total of each term."""
        found: list[Entry] = []
        for target, part in self.kept:
            loads = Exchange({}, keeps=self.binders)
            loads.put(zip(self.taped, rows, strict=True))
            found.append((target, part.changed(loads).inside(self.index)))
        tests = dict(zip(self.terms[len(self.sums) :], totals[len(self.sums) :], strict=True))
        runs = build.positive(bare(size_of(self.index)))
        for own, total in zip(self.sums, totals, strict=False):
            target, part = own.entry
            test = tests.get(own.is_needed) or build.both(runs, own.is_needed)
            part = replace(part, value=reduce(arrays.index, part.indices, total))
            is_guarded = self._risk(target, part) and test is not build.TRUE
            found.append((target, part.inside(test) if is_guarded else part))
        return found

    def _varies(self, node: Node) -> bool:
        return not node.free.isdisjoint(self.binders)

    def _moves(self, part: Contribution) -> bool:
        """Whether its place changes from one iteration to the next."""
        return any(self._varies(bare(i)) for i in part.place)

    # Tapes

    def _keep(self, target: Node, part: Contribution) -> None:
        self.kept.append((target, part))
        for node, steps in self._expensive(part):
            # An empty loop's own tape is empty, and fails no sooner than the loop.
            is_tape = isinstance(node, Project) and _whole(node.loop.origin) is _whole(self.origin)
            is_plain = all(map(is_index, steps[len(leading_tests(steps)) :]))
            risk = Risk.Anywhere if is_tape and is_plain else self.failures.risk(node)
            self.taped.setdefault(node, []).append(where_needed(steps, risk, self.origin))

    def _expensive(self, part: Contribution) -> Iterator[tuple[Node, Nodes]]:
        """What it needs of one iteration, and inside which of its steps."""
        for k, root in enumerate(part.parts):
            inner, seen, pending = set(part.indices), set[Node](), [root]
            while pending:
                if (node := pending.pop()) in seen or not self._varies(node):
                    continue
                seen.add(node)
                if not node.free.isdisjoint(inner):
                    inner.update(node.binders)
                    pending += node.operands + node.body
                elif node in self.opened or (
                    isinstance(node, After) and not self._varies(node.value)
                ):
                    pending += node.operands
                elif not self._is_cheap(node):
                    yield node, part.steps[:k]

    def _is_cheap(self, root: Node) -> bool:
        operations, seen, pending = 0, set[Node](), [root]
        while pending:
            if (node := pending.pop()) in seen or node is self.index or not self._varies(node):
                continue
            seen.add(node)
            pending += node.operands
            match node:
                case Op(primitive) if primitive.name not in ("fdiv", "sqrt"):
                    operations += node.dtype.is_float
                case Select() if not (node.rank or self.failures.risk(node)):
                    operations += node.dtype.is_float
                case Index(array) if not forebears(array).isdisjoint(self.changing):
                    return False
                case Polynomial() | Index() | Size() | After() | Check():
                    pass
                case Proxy(_, ()) | Stop():
                    pass
                case _ if is_scaling(node):
                    operations += 1
                case _:
                    return False
        return operations <= _CHEAP

    # Sums

    def _can_collapse(self, part: Contribution) -> bool:
        """Whether the loops that its place needs can go outside, and so leave some inside."""
        kept = part.place_indices
        if self._moves(part) and len(kept) == len(part.indices):
            return False
        fixed = {*self.binders, *part.indices}
        sizes = [bare(size_of(i)) for i in kept]
        atoms = {atom for i in part.place for atom in poly(i).atoms} - {*kept}
        is_affine = all(atom.free.isdisjoint(kept) for atom in atoms)
        is_safe = not any(self._varies(atom) and atom is not self.index for atom in atoms)
        return (
            is_affine
            and is_safe
            and all(s.free.isdisjoint(fixed) and not s.may_fail for s in sizes)
        )

    def _index(self, size: Node, depth: int) -> Param:
        """Sums over the same places have the same indices, and so can be one."""
        return self.indices.setdefault((size, depth), arrays.loop_index(size))

    def _fixed_tests(self, part: Contribution) -> Nodes:
        """Those that no loop changes. The target's own way back may be safe only under them."""
        loops, tests = [*self.binders, *part.indices], (x for x in part.steps if not is_index(x))
        fixed = (without(loops, test) for test in tests)
        return tuple(test for test in fixed if test.is_total and test is not build.TRUE)

    def _collapsed(self, target: Node, part: Contribution) -> tuple[Contribution, Node]:
        """The same with its sums done; and the array that it reads its values from."""
        old = part.place_indices
        new = {i: self._index(bare(size_of(i)), depth) for depth, i in enumerate(old)}
        rest = part.at(new)
        array = tabulated([*new.values()], summed(rest.steps, rest.value, self.origin), self.origin)
        # Its tests may have kept the place inside the target.
        steps, row = list[Node](new.values()), target
        guard = part.guard if self._moves(part) else ()
        guard = (*dict.fromkeys([*self._fixed_tests(part), *guard]),)
        for k in map(bare, rest.place):
            size = bare(arrays.size(row))
            is_whole = (
                is_index(k) and k in steps and self.failures.equality(size_of(k), size) is not None
            )
            steps += [is_inside(k, size)] * (not is_whole)
            row = arrays.index(row, k)
        kept = (*guard, *(step for step in steps if step is not build.TRUE))
        value = reduce(arrays.index, new.values(), array)
        return Contribution(kept, tuple(map(bare, rest.place)), value), array
