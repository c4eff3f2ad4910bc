"""Fusion, first step: a producer's body replaces the reads of its elements.

    ys = build i < n: f xs[i];  reduce j < n: ys[j]     becomes     reduce j < n: f xs[j]

That is done where no element is then computed twice, or where computing one is as cheap as
loading it. So fusion never raises a program's asymptotic work. The rules are tried in order, and
from the top again after each change: a producer must enter its only consumer before that consumer
is judged cheap and copied. `tensor_ir.lower.horizontal_fusion` then merges the loops that are left.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from ...lang.origin import Origin, Role
from ..aliases import taken_by
from ..methods import is_choice_of_method
from ..nodes import (
    After,
    Build,
    FlatMap,
    Fold,
    Function,
    Histogram,
    Index,
    Input,
    Invoke,
    Loop,
    Node,
    Nodes,
    Op,
    Project,
    Regular,
    Select,
    Size,
    While,
    bare,
    by_id,
    constant,
    effects_of,
    reachable,
)
from ..passes.dead_code import eliminate_dead_results
from ..rewrite import Bindings, Repair, Rewrite
from ..simplify import arrays, build
from ..simplify.rectangles import row_by_row
from . import streams
from .contractions import is_kept_whole, is_operand, is_reduced_convolution
from .cost import RECOMPUTE_CYCLES, RowCost
from .uses import Readers, Uses

_FEW_ARRAYS = 8

Absorbed = dict[Origin, dict[Origin, None]]  # for each consumer, the producers that it took in


def fuse_producers(function: Function, absorbed: Absorbed) -> Function:
    promised: set[Origin] = set()
    while True:
        function = eliminate_dead_results(function)
        uses = Uses(function)
        rules = _Rules(uses, promised, is_first=not absorbed)
        chosen = next(filter(None, (rule() for rule in rules.in_order())), None)
        if chosen:
            _record(uses, chosen, absorbed)
            function = _Fuse(uses.nodes, chosen).function(function)
        elif streamed := streams.fuse(function, uses, absorbed):
            function = streamed
        else:
            return function


def fuse_always(function: Function, origins: Collection[Origin]) -> Function:
    """Moves the builds with these origins into all their readers, through any branches."""

    def is_forced(array: Node) -> bool:
        match bare(array):
            case Select(_, then, otherwise):
                return is_forced(then) or is_forced(otherwise)
            case Project(loop):
                return loop.origin in origins
        return False

    while True:
        nodes = reachable(function.roots)
        reads = (node for node in nodes if isinstance(node, Index | Size))
        found = {read.array for read in reads if is_forced(read.array)}
        if not found:
            return eliminate_dead_results(function)
        chosen = {array.loop if isinstance(array, Project) else array for array in found}
        function = _Fuse(nodes, chosen).function(function)


def anchor_rows(function: Function) -> Function:
    """Keeps cheap rows that are all the same inside their loop.

    Moved out, as in `zeros [m, n]`, one row would be stored only to be copied. So would the first
    state of an inner loop that updates it.
    """
    nodes = list(reachable(function.roots))
    builds = (node for node in nodes if isinstance(node, Build))
    folds = (node for node in nodes if isinstance(node, Fold | While))
    if all(_anchored(row, loop.index) is row for loop in builds for row in loop.values) and all(
        _anchored_firsts(loop) == loop.firsts for loop in folds
    ):
        return function
    return _Anchor().function(function)


class _Anchor(Rewrite):
    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if isinstance(loop, Build):
            loop = replace(loop, values=tuple(_anchored(row, loop.index) for row in loop.values))
        elif isinstance(loop, Fold | While):
            loop = replace(loop, firsts=_anchored_firsts(loop))
        return super().loop(loop, scope)


def _anchored_firsts(loop: Fold | While) -> Nodes:
    def anchored(state: Node, first: Node) -> Node:
        made = bare(first)
        if not (isinstance(made, Project) and isinstance(nest := made.loop, Build)):
            return first
        if loop.free <= made.free or len(nest.values) > 1 or not _is_cheap_nest(nest):
            return first
        if state not in taken_by(list(reachable(loop.nexts))):
            return first
        nest = replace(nest, anchors=tuple(sorted(loop.free, key=by_id)))
        return build.after(effects_of(first), arrays.project(nest, 0))

    return tuple(map(anchored, loop.state, loop.firsts))


def _is_cheap_nest(nest: Build) -> bool:
    row = bare(nest.values[0])
    if isinstance(row, Project) and isinstance(row.loop, Build):
        return _is_cheap_nest(row.loop)
    return RowCost().of(nest) <= RECOMPUTE_CYCLES


def _anchored(row: Node, index: Node) -> Node:
    match row:
        case After(effects, inner) if row.rank:
            return build.after(effects, _anchored(inner, index))
        case Select(condition, a, b) if row.rank and index in row.free:
            return build.select(condition, _anchored(a, index), _anchored(b, index))
        case Project(Build() as loop, position) if index not in row.free:
            if loop.origin.role is not Role.Materialize and RowCost().of(loop) <= RECOMPUTE_CYCLES:
                return arrays.project(replace(loop, anchors=(index,)), position)
    return row


class _Rules:
    """`promised` holds the rows of inlined producers that were judged as if inlined too."""

    def __init__(self, uses: Uses, promised: set[Origin], is_first: bool) -> None:
        direct = promised | (_read_by_maps(uses) if is_first else set())
        self.uses, self.promised = uses, promised
        builds = (loop for loop in uses.loops if isinstance(loop, Build))
        found = {b: uses.readers_of(b) for b in builds if b.origin.role is not Role.Materialize}
        kept = _needed_before_scatters(uses)
        kept |= {p for p in found if p.origin not in direct and is_kept_whole(p, uses)}
        lawful = promised | {origin for origin in direct if origin.role is Role.Map}
        kept |= {p for p in found if p.origin not in lawful and is_reduced_convolution(p, uses)}
        kept |= {p for p in found if p.origin not in direct and _feeds_a_scan(p, uses)}
        self.readers = {p: r for p, r in found.items() if r.indexes and p not in kept}
        self.measured = {p for p, r in found.items() if not (r.indexes or r.is_whole)}

    def in_order(self) -> Sequence[Callable[[], Collection[Node]]]:
        return (
            self.only_consumer, self.branches, self.views, self.read_once, self.cheap,
            self.looked_up, self.taken_apart, self.sizes,
        )  # fmt: skip

    def sizes(self) -> set[Node]:
        """Producers of which only the rows' sizes are wanted."""
        return {*self.measured}

    def only_consumer(self) -> set[Node]:
        """The pattern of the four laws: written side by side, and read in step."""
        return {
            producer
            for producer in self.readers
            if producer.origin in self.promised
            or (
                (consumer := self.uses.consumer(producer))
                and consumer.origin.scope is producer.origin.scope
                and not (consumer.origin.is_derived or producer.origin.is_derived)
            )
        }

    def branches(self) -> set[Node]:
        """(if c then xs else ys)[i]  =  if c then xs[i] else ys[i]

        A choice of method stays whole: its arms' long work would else be left until the first read.
        """
        choices = (node for node in self.uses.nodes if isinstance(node, Select) and node.rank)
        read = (
            x for x in choices if self.uses.readers([x]).only_index and not is_operand(x, self.uses)
        )
        return {n for n in read if not (_is_stored_anyway(n) or is_choice_of_method(n))}

    def views(self) -> set[Node]:
        cost = RowCost()
        return {producer for producer in self.readers if cost.is_view(producer)}

    def read_once(self) -> set[Node]:
        """One whose rows cost nothing waits for those that it reads, which may bring work in."""
        indices = ((p, readers.only_index) for p, readers in self.readers.items())
        by_rows = {p for p, index in indices if index and self.uses.reads_once(p, [index])}
        moved = (read for p in by_rows for read in self.readers[p].indexes if read.rank)
        waiting = self.uses.enclosing(param for read in moved for param in read.index.free)
        others = ((p, r) for p, r in self.readers.items() if p not in by_rows and p not in waiting)
        return by_rows | {p for p, readers in others if self._is_read_once(p, p, readers, [])}

    def _is_read_once(
        self, producer: Build, level: Build, readers: Readers, outer: list[Node]
    ) -> bool:
        """Rows may be read many times if they cost nothing, and each of their elements once."""
        index = readers.only_index
        if index is None:
            return False
        if self.uses.reads_once(producer, [*outer, index]):
            return True
        rows = {row.loop if isinstance(row, Project) else row for row in map(bare, level.values)}
        row = rows.pop()
        if rows or not isinstance(row, Build) or not RowCost().is_free_around(level, row):
            return False
        elements = self.uses.readers(readers.indexes)
        if not self._is_read_once(producer, row, elements, [*outer, index]):
            return False
        self.promised.add(row.origin)
        return True

    def looked_up(self) -> set[Node]:
        """Numbers that one loop reads, and that are then looked up once, as after an `argmin`."""

        def is_looked_up(producer: Build, readers: Readers) -> bool:
            around = self.uses.enclosing(producer.free)
            indices = dict.fromkeys(bare(use.index) for use in readers.indexes)
            moving = [i for i in indices if not self.uses.enclosing(i.free) <= around]
            is_plain = not (readers.is_whole or any(value.rank for value in producer.values))
            is_few = len(moving) == 1 and len(indices) == 2
            return is_plain and is_few and self.uses.reads_once(producer, moving)

        found = (p for p, readers in self.readers.items() if is_looked_up(p, readers))
        return {p for p in found if RowCost().of(p) < math.inf}

    def taken_apart(self) -> set[Node]:
        """A few arrays that are each read by their number, as in `let [a, b] = map f [x, y]`."""
        return {
            producer
            for producer, readers in self.readers.items()
            if not readers.is_whole and (constant(producer.size) or math.inf) <= _FEW_ARRAYS
            if all(read.rank and constant(read.index) is not None for read in readers.indexes)
        }

    def _is_reread_row(self, producer: Build, readers: Readers) -> bool:
        """A row that a further loop reads again and again is better kept in the cache."""
        values = (bare(value) for value in producer.values if not value.rank)
        if not (producer.free and any(isinstance(v, Op) and v.dtype.is_float for v in values)):
            return False
        around = self.uses.enclosing(producer.free)
        return any(
            self.uses.enclosing(index.free) - around - {self.uses.owner[p] for p in index.free}
            for index in (bare(use.index) for use in readers.indexes)
        )

    def cheap(self) -> set[Node]:
        cost = RowCost()
        for producer, readers in self.readers.items():
            is_cheap = not readers.is_whole and cost.of(producer) <= RECOMPUTE_CYCLES
            if is_cheap and not self._is_reread_row(producer, readers):
                cost.inlined.add(producer)
        for producer in list(cost.inlined):
            self.promised.update(row.origin for row in cost.rows(producer))
        return set(cost.inlined)


def _is_stored_anyway(array: Node) -> bool:
    """Whether each arm is a fold's last state or a call's result, and so is made whole."""
    match bare(array):
        case Select(_, then, otherwise):
            return _is_stored_anyway(then) and _is_stored_anyway(otherwise)
        case Project(Fold(state=state, monoid=None), position):
            return position < len(state)
        case Project(Invoke()):
            return True
    return False


def _feeds_a_scan(producer: Build, uses: Uses) -> bool:
    """Rows with recurrences run side by side while they stay apart. A scan stores as much again."""
    rows = (row.loop for row in map(bare, producer.values) if isinstance(row, Project) and row.rank)
    if producer.origin.demand or not any(type(row) is Fold and row.outputs for row in rows):
        return False
    consumer = uses.consumer(producer)
    return type(consumer) is Fold and any(row.rank for row in consumer.outputs)


def _read_by_maps(uses: Uses) -> set[Origin]:
    """The producers that go straight into a map, a sum or a fold, as the program is written."""
    consumers = ((loop, uses.consumer(loop)) for loop in uses.loops)
    return {p.origin for p, loop in consumers if loop and loop.origin.role is not Role.Other}


def _needed_before_scatters(uses: Uses) -> set[Loop]:
    """Producers that read the array that they go into. Fused, they would need it copied."""
    kept: set[Loop] = set()
    for loop in uses.loops:
        if isinstance(loop, Fold | Histogram) and loop.origin.role is not Role.Fold:
            firsts = (bare(first) for first in loop.firsts if first.rank)
            changed = {first for first in firsts if not isinstance(first, Input)}
            reads = (use.array for use in uses.users.get(loop.index, ()) if isinstance(use, Index))
            for source in (array.loop for array in reads if isinstance(array, Project)):
                if changed and not changed.isdisjoint(reachable(source.body)):
                    kept.add(source)
    return kept


def _record(uses: Uses, chosen: Collection[Node], absorbed: Absorbed) -> None:
    """For the report: each producer goes into the first loop that its index depends on."""
    for producer in sorted((node for node in chosen if isinstance(node, Build)), key=by_id):
        for use in uses.readers_of(producer).indexes:
            if use.index.free:
                consumer = min((uses.owner[param] for param in use.index.free), key=by_id)
                absorbed.setdefault(consumer.origin, {})[producer.origin] = None


class _Fuse(Repair):
    def __init__(self, nodes: Sequence[Node], chosen: Collection[Node]) -> None:
        super().__init__(nodes, chosen)
        self.chosen = chosen

    def visit(self, node: Node, scope: Bindings) -> Node:
        match node:
            case Index(array, index) if self._is_chosen(array):
                return self._element(array, self(index, scope), scope)
            case Regular(Project(Build() as producer) as array) if producer in self.chosen:
                size, width = self(producer.size, scope), arrays.known_size(array, node.axis)
                width = width and self(width, scope)
                return row_by_row(node, size, width, lambda i: self._element(array, i, scope))
            case Size(Project(Build() as producer) as array, axis) if producer in self.chosen:
                size = self(producer.size, scope)
                first = arrays.size(self._element(array, build.ZERO, scope), axis - 1)
                return build.select(build.positive(size), first, build.ZERO)
        return super().visit(node, scope)

    def _is_chosen(self, array: Node) -> bool:
        return (array.loop if isinstance(array, Project) else array) in self.chosen

    def _element(self, array: Node, index: Node, scope: Bindings) -> Node:
        if isinstance(array, Select):
            condition, then, otherwise = self.all(array.operands, scope)
            return build.select(
                condition, arrays.index(then, index), arrays.index(otherwise, index)
            )
        assert isinstance(array, Project) and isinstance(array.loop, Build)
        producer, scope = array.loop, scope.home(array)
        # The body may rely on the checks of the producer's size, so the index carries them.
        index = build.after(effects_of(self(producer.size, scope)), index)
        value = self(producer.values[array.position], scope.at(producer.index, index))
        return build.after(effects_of(index), value)


def reasons_to_store(fused: Function) -> dict[Origin, tuple[str, str]]:
    """For each array that fusion has left, the report's name for the reason, and its words."""
    uses, reasons = Uses(fused), {}
    for loop in uses.loops:
        code = "ControlFlow"
        if loop.origin.role is Role.Materialize:
            code, why = "Explicit", "`materialize` asks for it"
        elif loop.origin.role is Role.Copy:
            code, why = "MultipleUses", "it is a row-major copy of an argument that is read often"
        elif isinstance(loop, Build) and is_kept_whole(loop, uses):
            code, why = "ShapeMismatch", "it is tiled, and its reader's loops have another shape"
        elif isinstance(loop, Build) and is_reduced_convolution(loop, uses):
            code, why = "ShapeMismatch", "it is tiled, which it would not be inside a reduction"
        elif isinstance(loop, Build) and not uses.readers_of(loop).is_whole:
            code = "MultipleUses"
            why = "its elements are read more than once, and cost more to compute again"
        elif isinstance(loop, Build):
            why = "a loop's state, a branch or an update needs the whole array"
        elif isinstance(loop, FlatMap):
            why = "its length is not known until it has been made"
        elif isinstance(loop, Fold) and loop.outputs:
            why = "its elements are made in order, and not read in that order"
        else:
            continue
        reasons[loop.origin] = code, why
    return reasons
