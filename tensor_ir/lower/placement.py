"""Core to Tensor IR: the lazy graph becomes strict blocks of statements.

Strictness analysis says which nodes run in a block, and horizontal fusion in what order. This pass
writes their statements, and recurs into branches and loops. An array that is a block's result is
written straight to where it is wanted, its `Destination`, so a nest of maps allocates once.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import groupby
from typing import Any

from ...core_ir import nodes as core
from ...core_ir.nodes import Node, bare
from ...core_ir.queries import edges, literal_items, updated_array
from ...core_ir.simplify import arrays
from ...core_ir.simplify.bounds import interval
from ...core_ir.simplify.monoids import bare_shape
from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.origin import Origin
from ..builder import Builder, Carrier, Destination
from ..nodes import (
    Block,
    Call,
    Check,
    Compute,
    Constant,
    Delay,
    Force,
    If,
    Routine,
    Select,
    Tensor,
    Value,
    When,
    atom_of,
    row_major,
    shape_of,
)
from .horizontal_fusion import Scheduler
from .ordering import Unit
from .strictness import ALWAYS, Guard, Surroundings, both


class Placer(Builder):
    """Updates and loops are in the subclasses of `updates.py` and `loops.py`."""

    def __init__(self, scheduler: Scheduler, origin: Origin) -> None:
        super().__init__()
        self.scheduler, self.origin = scheduler, origin
        self.values: dict[Node, Value] = {}
        self.delays: dict[Node, tuple[Delay, dict[Node, Value]]] = {}
        self.params: frozenset[core.Param] = frozenset()
        self.positive: frozenset[Node] = frozenset()
        self.destinations: dict[Node, Destination] = {}
        self.wholes: dict[Node, Destination] = {}  # of the literals whose items are made in place
        self.written: set[Node] = set()
        self.made_aside: set[Node] = set()  # rows that read the memory which they will replace
        self.passed_on: dict[Node, Node] = {}  # from each update to the array in its destination
        self.in_place: set[Node] = set()  # what changes the arrays of scatters
        self.donated: set[Node] = set()  # the arguments that may be changed
        self.guards: dict[Node, Guard] = {}  # of the values that are only good on a condition
        self.redirected: dict[Node, Callable[[], Value]] = {}  # reads that go to other memory
        self.rebound: dict[Node, Value] = {}  # what they were before this block
        self.routines: dict[core.Routine, Routine] = {}

    @contextmanager
    def scope(
        self, bound: Mapping[core.Param, Value] | None = None, size: Node | None = None
    ) -> Iterator[Block]:
        """A nested block: of a loop with these variables and this size, or of a branch."""
        outside = self.params, self.positive
        tables: list[dict[Node, Any]] = [self.values, self.delays, self.guards, self.redirected]
        counts, rebound = [*map(len, tables)], self.rebound
        self.rebound = {}
        self.bind(list(bound or ()), list((bound or {}).values()))
        self.positive |= {bare(size)} if size else set()
        with self.inside(Block()) as block:
            yield block
        self.params, self.positive = outside
        self.values.update(self.rebound)
        self.rebound = rebound
        for table, count in zip(tables, counts, strict=True):
            truncate(table, count)

    def bind(self, params: Sequence[core.Param], values: Sequence[Value]) -> None:
        """Until the end of the block."""
        self.values.update(zip(params, values, strict=True))
        self.params |= set(params)

    def rebind(self, array: Node, copy: Tensor) -> None:
        """Until the end of the block, the array is its copy."""
        for node in [node for node in self.values if bare(node) is array]:
            self.rebound.setdefault(node, self.values[node])
            self.values[node] = copy

    def run(
        self,
        roots: Sequence[Node],
        destinations: Sequence[Destination | None] = (),
        later: Sequence[Node] = (),
    ) -> list[Value]:
        """The values of `roots`. Those with a destination are in it afterwards."""
        wanted = [(root, place) for root, place in zip(roots, destinations, strict=False) if place]
        outside = self.destinations, self.written
        places = ((bare(root), place) for root, place in reversed(wanted))
        self.destinations = {root: place for root, place in places if root not in self.made_aside}
        self.written = set()
        around = Surroundings(self.values, self.delays, self.params, self.positive)
        units = self.scheduler.units(roots, later, around)
        self._pass_destinations_on(units)
        self.place_all(units, [*roots, *later])
        values = [self.value(root) for root in roots]
        for root, place in wanted:
            if not (bare(root) in self.written and self.destinations[bare(root)] is place):
                tensor = self.tensor(root)
                self.write(place(tensor.shape), [], tensor, self.origin)
        self.destinations, self.written = outside
        return values

    def place_all(self, units: Sequence[Unit], afterwards: Sequence[Node]) -> None:
        """`afterwards` is what the block may need once they have run."""
        for guard, run in groupby(units, key=lambda unit: unit.guard):
            with self.guarded(guard):
                for unit in run:
                    self.place(unit)
                    if (valid := self._validity(unit)) != ALWAYS:
                        self.guards.update(dict.fromkeys(unit.members, valid))

    def _validity(self, unit: Unit) -> Guard:
        """When its values mean something. A row taken in advance may be of no array at all."""
        members = unit.members if unit.is_speculated else ()
        operands = (operand for member in members for operand in edges(member).strict)
        return reduce(both, (self.guards[x] for x in operands if x in self.guards), unit.guard)

    def _pass_destinations_on(self, units: Sequence[Unit]) -> None:
        """An array that is made only to be updated is made where the updated one is wanted."""
        read_once = {node for unit in units for node in unit.read_once}
        for unit in units:
            is_sure = unit.guard == ALWAYS and not unit.is_delay
            if is_sure and isinstance(literal := unit.members[0], core.ArrayLiteral):
                self._make_items_in_place(literal, read_once)
        for node in list(self.destinations):
            while (source := updated_array(node)) and source in read_once:
                if source in self.destinations or not _takes_a_destination(source):
                    break
                self.destinations[source], self.passed_on[node] = self.destinations[node], source
                node = source

    def _make_items_in_place(self, literal: core.ArrayLiteral, read_once: set[Node]) -> None:
        """The first array that is made for a literal brings the literal's own memory about."""
        items = [bare(item) for item in literal.items]
        own = {x: k for k, x in enumerate(items) if x in read_once and _is_built(x)}
        if not own or len({*map(bare_shape, items)}) > 1 or literal in self.delays:
            return
        fresh = partial(self.allocate, literal.dtype, origin=literal.origin)
        place, made = self.destinations.get(literal, fresh), list[Tensor]()

        def whole(shape: Sequence[Size]) -> Tensor:
            made.extend([] if made else [place(shape)])
            return made[0]

        def part(k: int, shape: Sequence[Size]) -> Tensor:
            return self.row(whole([as_size(len(items)), *shape]), [as_size(k)])

        self.wholes[literal] = whole
        self.destinations |= {x: partial(part, k) for x, k in own.items()}

    @contextmanager
    def guarded(self, guard: Guard) -> Iterator[None]:
        if guard == ALWAYS:
            yield
            return
        alternatives = []
        for sizes in sorted(sorted((size.id, size) for size in sizes) for sizes in guard):
            tests = [self.compute("lt", Const(0, INT), self.scalar(size)) for _, size in sizes]
            alternatives.append(reduce(lambda a, b: self.compute("and", a, b), tests))
        condition = reduce(lambda a, b: self.compute("or", a, b), alternatives)
        with self.inside(Block()) as body:
            yield
        if body.statements:
            self.emit(When(condition, body))

    def place(self, unit: Unit) -> None:
        unit.members = [member for member in unit.members if member not in self.values]
        if not unit.members:
            return
        first = unit.members[0]
        if first in self.delays:
            delay, values = self.delays[first]
            self.emit(Force(delay))
            self.values.update(values)
        elif unit.is_delay:
            outside, self.destinations = self.destinations, {}
            with self.scope() as body:
                self.run([first])
                made = [first, *(arrays.results(first) if isinstance(first, core.Loop) else ())]
                kept = {node: self.values[node] for node in made if node in self.values}
            self.destinations, self.delays[first] = outside, (Delay(body), kept)
            self.emit(self.delays[first][0])
        elif isinstance(first, core.Loop):
            self.loop(unit)
        elif isinstance(first, core.Select) and not unit.is_select:
            self._branch(unit)
        elif not isinstance(first, core.Project):
            self.values[first] = self._node(first)

    def loop(self, unit: Unit) -> None:
        raise NotImplementedError

    # Operands

    def value(self, node: Node) -> Value:
        if isinstance(node, core.Const):
            return Const(node.value, node.dtype)
        if node not in self.values:
            assert node.is_total, f"{type(node).__name__} is used before it has run"
            self.values[node] = self._node(node)
        return self.values[node]

    def scalar(self, node: Node) -> Atom:
        return atom_of(self.value(node))

    def tensor(self, node: Node) -> Tensor:
        value = self.value(node)
        assert isinstance(value, Tensor)
        return value

    def extent(self, node: Node) -> Size:
        return self.size(self.value(node))

    def memory_for(self, node: Node, shape: Sequence[Size], origin: Origin) -> Tensor:
        """Where the array that `node` makes is to be written."""
        if node not in self.destinations:
            return self.allocate(node.dtype, shape, origin)
        self.written.add(node)
        return self.destinations[node](shape)

    # Statements

    def _node(self, node: Node) -> Value:
        is_whole = node.dtype is INT and isinstance(node, core.Op | core.Select)
        result = Var("t", node.dtype, is_natural=is_whole and interval(node)[0] >= 0)
        match node:
            case core.Op(primitive, operands):
                self.emit(Compute(result, primitive, tuple(map(self.scalar, operands))))
            case core.Select(condition, then, otherwise):
                self.emit(Select(result, *map(self.scalar, (condition, then, otherwise))))
            case core.Call(routine, operands):
                self.emit(Call(result, self._routine(routine), tuple(map(self.scalar, operands))))
            case core.ForeignCall(symbol, operands):
                self.emit(Call(result, symbol, tuple(map(self.scalar, operands))))
            case core.Check(condition, failure, shown):
                holds = self.scalar(condition)
                with self.scope() as report:
                    self.run(shown)
                    report.results += map(self.scalar, shown)
                self.emit(Check(holds, failure, report))
                return holds
            case core.Polynomial(poly):
                return self.atom(poly.substitute(self.extent))
            case core.After(_, value):
                return self.value(value)
            case core.Size(array, axis):
                return self.atom(self.tensor(array).shape[axis])
            case core.Index() if node in self.redirected:
                return self.redirected[node]()
            case core.Index(array, index):
                return self.read(self.tensor(array), [self.extent(index)])
            case core.Table(bits, dtype):
                shape = tuple(map(as_size, bits.shape))
                table = Tensor("table", dtype, shape, row_major(shape))
                self.emit(Constant(table, bits))
                return table
            case core.ArrayLiteral():
                return self._literal(node)
            case _:
                raise AssertionError(f"{type(node).__name__} is out of scope")
        return result

    def _routine(self, routine: core.Routine) -> Routine:
        if routine not in self.routines:
            placer = type(self)(self.scheduler, self.origin)
            parameters = tuple(Var(given.name, given.dtype) for given in routine.inputs)
            placer.routines = self.routines
            placer.values.update(zip(routine.inputs, parameters, strict=True))
            placer.run([routine.result])
            placer.block.results.append(placer.scalar(routine.result))
            self.routines[routine] = Routine(routine.name, parameters, placer.block)
        return self.routines[routine]

    def _literal(self, node: core.ArrayLiteral) -> Tensor:
        items = [(index, self.value(item)) for index, item in literal_items(node)]
        last, row = max(items, key=lambda item: len(item[0]))
        outer = [as_size(1 + max(i[k] for i, _ in items if i[k:])) for k in range(len(last))]
        shape, whole = [*outer, *shape_of(row)], self.wholes.pop(node, None)
        tensor = whole(shape) if whole else self.memory_for(node, shape, node.origin)
        self.written.update([node] if node in self.destinations else [])
        for (index, item), (_, made) in zip(items, literal_items(node), strict=True):
            if not (whole and bare(made) in self.written):
                self.write(tensor, [*map(as_size, index)], item, node.origin)
        return tensor

    def _branch(self, unit: Unit) -> None:
        selects = [member for member in unit.members if isinstance(member, core.Select)]
        condition = self.scalar(selects[0].condition)
        places = [
            self.destinations.get(select) if select in unit.results_only else None
            for select in selects
        ]
        arms: list[tuple[Block, list[Value]]] = []
        for roots in [s.then for s in selects], [s.otherwise for s in selects]:
            with self.scope() as block:
                arms.append((block, self.run(roots, places)))
        results = []
        for k, (select, place) in enumerate(zip(selects, places, strict=True)):
            if place:
                self.written.add(select)
                self.values[select] = condition  # nothing reads it
                continue
            if arms[0][1][k] is arms[1][1][k]:
                self.values[select] = arms[0][1][k]
                continue
            carrier = Carrier.joining(arms[0][1][k], arms[1][1][k])
            for block, values in arms:
                with self.inside(block):
                    block.results += carrier.operands(self, values[k])
            results += carrier.variables
            self.values[select] = carrier.value
        self.emit(If(results, condition, arms[0][0], arms[1][0]))


def _is_built(array: Node) -> bool:
    return isinstance(array, core.Project) and isinstance(array.loop, core.Build)


def _takes_a_destination(array: Node) -> bool:
    is_made = _is_built(array) or isinstance(array, core.ArrayLiteral)
    return is_made or updated_array(array) is not None


def truncate(known: dict[Node, Any], count: int) -> None:
    """Forgets all but the first entries: the later ones were made in a block that has ended."""
    while len(known) > count:
        known.popitem()
