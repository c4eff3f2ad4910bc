"""Placement of loops: each unit of merged Core loops becomes one `Each`.

A `Build`'s rows become stores, a `Reduce` a reduction, a `Fold`'s state the loop's, and an
`FlatMap`'s rows appends to a buffer. An array that only the unit itself reads is never stored:

    ys = build i < n: f xs[i]           each i < n:
    s = reduce j < n: ys[j]               y = f xs[i]
    m = reduce k < n: g ys[k]             s = reduce y;  m = reduce g y

A build that moves no data becomes a `View` instead, and a `While` becomes a `DoWhile`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from ...core_ir import nodes as core
from ...core_ir.aliases import taken_by
from ...core_ir.nodes import Node, Param, bare, effects_of, reachable
from ...core_ir.queries import is_scatter, row_of, shape_without_rows, stored_shape, writers_of
from ...core_ir.rewrite import Bindings, Substitution
from ...core_ir.simplify import arrays, build
from ...core_ir.simplify.monoids import bare_shape, components, primitives_of
from ...core_ir.views import Affine, as_views, may_be_view
from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.origin import Origin
from ...lang.poly import Poly
from ...lang.signature import CFunction
from ..builder import Carrier, Destination
from ..nodes import (
    Append,
    Block,
    Buffer,
    DoWhile,
    Each,
    Extend,
    If,
    Invoke,
    Monoid,
    Operand,
    Reduction,
    Scan,
    Tensor,
    Value,
    Variable,
    row_major,
    shape_of,
)
from .ordering import Unit
from .updates import UpdatePlacer


@dataclass
class _Output:
    """An array that gains `row` on each iteration: at the loop's index, or at its end."""

    row: Node
    tensor: Tensor
    origin: Origin
    appends: bool = False
    spread: bool = False
    is_one_each: bool = False


@dataclass
class _State:
    param: Param
    carrier: Carrier
    firsts: list[Operand]
    origin: Origin


class _Merge(Substitution):
    """Moves the bodies of merged loops onto one index. A row is taken where it is made."""

    def __init__(self, members: Sequence[core.Counted]) -> None:
        super().__init__({loop.index: members[0].index for loop in members[1:]})
        self.members, self.indices = members, {loop.index for loop in members}

    def visit(self, node: Node, scope: Bindings) -> Node:
        match node:
            case core.Index(core.Project(loop) as array, index) if loop in self.members:
                row = row_of(array)
                assert row and bare(index) in self.indices
                return build.after(effects_of(self(index, scope)), self(row, scope))
        return super().visit(node, scope)


class KernelPlacer(UpdatePlacer):
    def loop(self, unit: Unit) -> None:
        first = unit.members[0]
        views = as_views(first)
        if isinstance(first, core.While):
            self._repeat(first)
        elif isinstance(first, core.Invoke):
            self._call(first)
        elif isinstance(first, core.Build) and views and self._can_view(first, views):
            self.values.update(zip(arrays.results(first), map(self._view, views), strict=True))
        elif isinstance(first, core.Fold) and is_scatter(first):
            self._scatter(first)
        elif isinstance(first, core.Histogram):
            self._histogram(first)
        else:
            members = [loop for loop in unit.members if isinstance(loop, core.Counted)]
            self._each(members, unit.unstored)
        self.values.update(dict.fromkeys(unit.members, Const(True, BOOL)))

    # Views

    def _can_view(self, loop: core.Build, views: list[Affine]) -> bool:
        is_wanted = any(result in self.destinations for result in arrays.results(loop))
        return not is_wanted and all(
            n.is_total or n in self.values for view in views for n in view.inputs
        )

    def _view(self, view: Affine) -> Tensor:
        base = self.tensor(view.base)
        axes: dict[Node, Var] = {binder: Var("i", INT) for binder in view.binders}

        def resolve(atom: Node) -> Size:
            return as_size(axes[atom]) if atom in axes else self.extent(atom)

        steps = zip(view.indices, base.strides, strict=False)
        offset = Poly.total(index.substitute(resolve) * stride for index, stride in steps)
        strides = []
        for axis in axes.values():
            line = offset.linear_in(axis)
            assert line
            strides.append(line[0])
            offset = line[1]
        depth = len(view.indices)
        shape = [*map(self.extent, view.shape), *base.shape[depth:]]
        return self.view(base, offset, shape, [*strides, *base.strides[depth:]])

    # State

    def _states(self, loop: core.Fold | core.While) -> list[_State]:
        """An outermost loop takes its arrays over at once, so that no step has to ask."""
        states = []
        is_plain = isinstance(loop, core.While) or not loop.monoid
        taken = taken_by(reachable(loop.nexts)) if is_plain and not self.params else ()
        for k, (param, following) in enumerate(zip(loop.state, loop.nexts, strict=True)):
            first = self.value(loop.firsts[k])
            sizes = first.shape if isinstance(first, Tensor) else ()
            shape = [
                size if fixed else None for size, fixed in zip(sizes, param.shape, strict=True)
            ]
            is_dense = (isinstance(loop, core.Fold) and loop.monoid) or not param.rank
            is_dense = is_dense or not may_be_view(following, param, cast(Tensor, first).is_dense)
            strides = None if is_dense else [None] * param.rank
            if not self.params and param in taken and is_dense and all(param.shape):
                first = self.owned(cast(Tensor, first), loop.origin)
            carrier = Carrier(loop.origin.name if param.rank else "s", param.dtype, shape, strides)
            firsts = carrier.operands(self, first, loop.origin)
            states.append(_State(param, carrier, firsts, loop.origin))
            self.values[arrays.project(loop, k)] = carrier.value
        return states

    def _step(self, states: Sequence[_State], nexts: Sequence[Node]) -> None:
        for state, node in zip(states, nexts, strict=True):
            self.block.results += state.carrier.operands(self, self.value(node), state.origin)

    def _repeat(self, loop: core.While) -> None:
        states = self._states(loop)
        # One last round, which changes nothing, finds that the condition no longer holds.
        nexts = _if_going_on(loop.condition, loop.nexts, loop.state)
        with self.scope(_bound(states)) as body:
            self.run([loop.condition, *nexts])
            self._step(states, nexts)
            again = self.scalar(loop.condition)
        self.emit(DoWhile(_variables(states), _firsts(states), body, again, loop.origin))

    # Calls

    def passed(self, nodes: Sequence[Node], origin: Origin) -> list[Operand]:
        """What a procedure takes or gives for these values."""
        carriers = (_of_a_call(node.dtype, node.rank, "") for node in nodes)
        pairs = zip(carriers, map(self.value, nodes), strict=True)
        return [x for carrier, value in pairs for x in carrier.operands(self, value, origin)]

    def _call(self, call: core.Invoke) -> None:
        callee, origin = call.callee, call.origin
        if isinstance(callee, CFunction):
            given = [*map(self.value, call.operands)]
            for k, array in enumerate(given):
                if isinstance(array, Tensor) and (k in callee.written or not array.is_dense):
                    given[k] = (self.owned if k in callee.written else self.dense)(array, origin)
            answers: list[Variable] = [Var("t", callee.returns)] if callee.returns else []
            self.emit(Invoke(answers, callee, [*given], origin))
            values = [*answers, *(given[k] for k in callee.written)]
        else:
            carriers = [_of_a_call(*kind, callee.name) for kind in call.kinds]
            variables = [variable for carrier in carriers for variable in carrier.variables]
            self.emit(Invoke(variables, callee, [*self.passed(call.operands, origin)], origin))
            values = [carrier.value for carrier in carriers]
        self.values.update(zip(arrays.results(call), values, strict=True))

    # Kernels

    def _scatter(self, loop: core.Fold) -> None:
        results, size, i = arrays.results(loop), self.extent(loop.size), Var("i", INT)
        own = [*map(partial(self.writable, origin=loop.origin), results, loop.firsts)]
        self.values.update(zip(results, own, strict=True))
        self.in_place.update(writers_of(loop))
        state = dict(zip(loop.state, own, strict=True))
        with self.scope({loop.index: i, **state}, loop.size) as body:
            self.run(loop.nexts)
        self.emit(Each(i, size, body, [loop.origin], scatters=True))

    def _each(self, members: list[core.Counted], unstored: Collection[Node]) -> None:
        merge, size, i = _Merge(members), self.extent(members[0].size), Var("i", INT)
        states: list[_State] = []
        nexts: list[Node] = []
        outputs: list[_Output] = []
        filters: list[tuple[Node, list[_Output]]] = []
        reduces = [
            (loop, [*map(merge, loop.values)]) for loop in members if isinstance(loop, core.Reduce)
        ]
        for loop in members:
            if isinstance(loop, core.Fold):
                states += self._states(loop)
                nexts += map(merge, loop.nexts)
            if isinstance(loop, core.FlatMap) and (joined := self._joined(loop, size, merge)):
                outputs += joined
            elif isinstance(loop, core.FlatMap):
                filters.append((merge(loop.keep), self._collectors(loop, size, merge)))
            for array in arrays.results(loop):
                row = row_of(array) if isinstance(array, core.Project) else None
                if row and array not in unstored:
                    outputs.append(self._output(loop, array, row, size, merge))
            for k in sorted(loop.spread) if isinstance(loop, core.Fold) else ():
                outputs.append(self._spread(loop, k, merge))
        reduced = [value for _, values in reduces for value in values]
        strict = [*nexts, *reduced, *(keep for keep, _ in filters)]
        later = [output.row for _, collected in filters for output in collected]
        with self.scope({members[0].index: i, **_bound(states)}, members[0].size) as body:
            for loop in members:
                if isinstance(loop, core.Scan):
                    self._scan(loop, [*map(merge, loop.values)])
            self._write(outputs, as_size(i), strict, later)
            for keep, collected in filters:
                with self.scope() as kept:
                    self._write(collected, as_size(i), [], [])
                if keep is build.TRUE and all(output.row.rank for output in collected):
                    body.statements += kept.statements
                else:
                    self.emit(If([], self.scalar(keep), kept, Block()))
            self._step(states, nexts)
            values = [list(map(self.scalar, nodes)) for _, nodes in reduces]
        reductions = [
            self._reduction(loop, v) for (loop, _), v in zip(reduces, values, strict=True)
        ]
        origins = [loop.origin for loop in members]
        carried = _variables(states), _firsts(states)
        first, monoid = members[0], None
        if isinstance(first, core.Fold) and first.monoid and not isinstance(first, core.Scan):
            monoid = self._monoid(first.monoid, first.origin)
        each = Each(i, size, body, origins, reductions, *carried, monoid=monoid)
        each.is_symmetric = all(isinstance(x, core.Build) and x.is_symmetric for x in members)
        self.emit(each)

    def _output(
        self, loop: core.Counted, array: Node, row: Node, size: Size, merge: _Merge
    ) -> _Output:
        inner = stored_shape(loop, row)
        if inner is None:  # the first row will show its shape
            known = [s if s.is_total else build.ZERO for s in shape_without_rows(loop, row)]
            tensor = self._buffer(array, as_size(0), [*map(self.extent, known)], loop.origin)
        elif (
            isinstance(loop, core.Build) and loop.is_column_major and array not in self.destinations
        ):
            shape = [size, *map(self.extent, inner)]
            memory = self.allocate(array.dtype, [*shape[1:], size], loop.origin)
            strides = [as_size(1), *memory.strides[:-1]]
            tensor = self.values[array] = self.view(memory, as_size(0), shape, strides)
        else:
            shape = [size, *map(self.extent, inner)]
            tensor = self.values[array] = self.memory_for(array, shape, loop.origin)
        return _Output(merge(row), tensor, loop.origin, appends=inner is None, is_one_each=True)

    def _spread(self, loop: core.Counted, position: int, merge: _Merge) -> _Output:
        array = arrays.project(loop, position)
        rows, _ = arrays.yield_of(array)
        inner = [s if s.is_total else build.ZERO for s in shape_without_rows(loop, rows)[1:]]
        tensor = self._buffer(array, as_size(0), [*map(self.extent, inner)], loop.origin)
        return _Output(merge(rows), tensor, loop.origin, appends=True, spread=True)

    def _joined(self, loop: core.FlatMap, size: Size, merge: _Merge) -> list[_Output]:
        """Rows of one known shape are joined by being stored as a matrix: none waits its turn."""
        shapes = [stored_shape(loop, row) for row in loop.values]
        known = [shape for shape in shapes if shape and all(s.is_total for s in shape)]
        if not loop.spread or loop.keep is not build.TRUE or len(known) < len(shapes):
            return []
        *results, count = arrays.results(loop)
        outputs = []
        for array, row, shape in zip(results, loop.values, known, strict=True):
            width, *inner = map(self.extent, shape)
            joined = [size * width, *inner]
            if array in self.destinations:
                whole = self.values[array] = self.memory_for(array, joined, loop.origin)
                strides = [width * whole.strides[0], *whole.strides]
                rows = self.view(whole, as_size(0), [size, width, *inner], strides)
            else:
                rows = self.allocate(array.dtype, [size, width, *inner], loop.origin)
                self.values[array] = self.view(rows, as_size(0), joined, row_major(joined))
            self.values[count] = self.atom(joined[0])
            outputs.append(_Output(merge(row), rows, loop.origin))
        return outputs

    def _collectors(self, loop: core.FlatMap, size: Size, merge: _Merge) -> list[_Output]:
        *results, count = arrays.results(loop)
        # If only the count is wanted, a buffer of flags keeps it.
        collected = [*zip(results, loop.values, strict=True)] or [
            (arrays.empty(BOOL, 1), build.TRUE)
        ]
        outputs = []
        for array, row in collected:
            inner = [*map(self.extent, shape_without_rows(loop, row)[loop.spread :])]
            tensor = self._buffer(array, as_size(0) if row.rank else size, inner, loop.origin)
            outputs.append(
                _Output(merge(row), tensor, loop.origin, appends=True, spread=loop.spread)
            )
        self.values[count] = self.atom(outputs[0].tensor.shape[0])
        return outputs

    def _buffer(self, array: Node, capacity: Size, inner: Sequence[Size], origin: Origin) -> Tensor:
        shape = tuple(as_size(Var(f"{origin.name}.size{axis}", INT)) for axis in range(array.rank))
        tensor = self.values[array] = Tensor(origin.name, array.dtype, shape, row_major(shape))
        self.emit(Buffer(tensor, capacity, tuple(inner), origin))
        return tensor

    def _write(
        self, outputs: list[_Output], i: Size, others: list[Node], later: list[Node]
    ) -> None:
        places: list[Destination | None] = [
            partial(self._row_place, o, i) if o.row.rank else None for o in outputs
        ]
        self.run([*(output.row for output in outputs), *others], places, later)
        for output in outputs:
            if output.row.rank:
                continue
            if output.appends:
                self.emit(Append(output.tensor, self.scalar(output.row)))
            else:
                self.write(output.tensor, [i], self.scalar(output.row), output.origin)

    def _row_place(self, output: _Output, i: Size, shape: Sequence[Size]) -> Tensor:
        buffer = output.tensor
        if not output.appends:
            return self.row(buffer, [i])
        added = tuple(shape) if output.spread else (as_size(1), *shape)
        rows = Tensor(buffer.name, buffer.dtype, added, row_major(added), buffer)
        self.emit(Extend(rows, buffer, arrays.ragged(output.origin), output.is_one_each))
        return rows if output.spread else self.row(rows, [as_size(0)])

    # Operators

    def _monoid(self, monoid: core.Monoid, origin: Origin) -> Monoid:
        units = list(map(self.value, monoid.units))
        shapes = [*map(shape_of, units)] or [()] * len(monoid.lefts)
        kinds = list(zip((left.dtype for left in monoid.lefts), shapes, strict=True))
        lefts, rights = ([Carrier(name, *kind, None) for kind in kinds] for name in "ab")
        sides = [carrier.value for carrier in lefts + rights]
        with self.scope(dict(zip(monoid.lefts + monoid.rights, sides, strict=True))) as combine:
            for carrier, value in zip(lefts, self.run(monoid.combined), strict=True):
                combine.results += carrier.operands(self, value, origin)
        operands = sides[: len(lefts)], sides[len(lefts) :]
        names = [primitive.name if primitive else None for primitive in primitives_of(monoid)]
        return Monoid(units, *operands, combine, monoid.commutes, names)

    def _reduction(self, loop: core.Reduce, values: list[Atom]) -> Reduction:
        results = [Var("total", value.dtype) for value in loop.values]
        self.values.update(zip(arrays.results(loop), results, strict=True))
        return Reduction(results, values, self._monoid(loop.monoid, loop.origin))

    def _scan(self, loop: core.Scan, nodes: Sequence[Node]) -> None:
        """It comes as early in the body as it can: what is before it computes only its values."""
        state = [v for v in map(self.value, loop.state) if isinstance(v, Var | Tensor)]
        scan = Scan(state, self.run(nodes), self._monoid(loop.monoid, loop.origin))
        self.emit(scan)
        if any(param.rank for param in loop.state):
            self.bind(loop.monoid.lefts + loop.monoid.rights, [*state, *scan.values])
            self.bind(loop.nexts, self.run(loop.monoid.combined))
        else:
            scan.befores, scan.afters = ([Var("s", v.dtype) for v in state] for _ in range(2))
            self.bind(loop.state + loop.nexts, scan.befores + scan.afters)

    def _histogram(self, loop: core.Histogram) -> None:
        """Bins of one shape share a statement. The operator does not mix different shapes."""
        results, size, i = arrays.results(loop), self.extent(loop.size), Var("i", INT)
        bins = [*map(partial(self.writable, origin=loop.origin), results, loop.firsts)]
        self.values.update(zip(results, bins, strict=True))
        groups: dict[object, list[int]] = {}
        for k, first in enumerate(loop.firsts):
            groups.setdefault(bare_shape(first)[len(loop.indices) :], []).append(k)
        step = [*loop.indices, *loop.values]
        with self.scope({loop.index: i}, loop.size) as body:
            self.run([loop.keep], later=step * (bare(loop.keep) is not build.TRUE))
            with self.scope() as kept:
                self.run(step)
                key = [*map(self.extent, loop.indices)]
                for group in groups.values():
                    monoid = self._monoid(components(loop.monoid, group), loop.origin)
                    values = [self.value(loop.values[k]) for k in group]
                    self.accumulate([bins[k] for k in group], key, values, monoid, loop.origin)
            if bare(loop.keep) is build.TRUE:
                body.statements += kept.statements
            else:
                self.emit(If([], self.scalar(loop.keep), kept, Block()))
        self.emit(Each(i, size, body, [loop.origin], scatters=True))


def _of_a_call(dtype: DType, rank: int, name: str) -> Carrier:
    return Carrier(name, dtype, [None] * rank, None)


def _if_going_on(condition: Node, nexts: Sequence[Node], state: Sequence[Node]) -> list[Node]:
    """The next state, by the branches of the condition. So they and the step's are taken once."""
    effects, test = effects_of(condition), bare(condition)
    if isinstance(test, core.Const):
        return [build.after(effects, node) for node in (nexts if test.value else state)]
    if isinstance(test, core.Select) and not test.is_total:
        first, arms = test.condition, (test.then, test.otherwise)
        is_parted = all(n.is_total or bare(n).operands[:1] == (first,) for n in nexts)
        if is_parted or build.FALSE in map(bare, arms):
            steps = ([_where(first, holds, node) for node in nexts] for holds in (True, False))
            then, otherwise = map(partial(_if_going_on, state=state), arms, steps)
            chosen = map(partial(core.Select, first), then, otherwise)
            return [build.after(effects, node) for node in chosen]
    return [core.Select(condition, new, old) for new, old in zip(nexts, state, strict=True)]


def _where(condition: Node, holds: bool, node: Node) -> Node:
    if isinstance(choice := bare(node), core.Select) and choice.condition is condition:
        return build.after(effects_of(node), choice.then if holds else choice.otherwise)
    return node


def _bound(states: Sequence[_State]) -> Mapping[Param, Value]:
    return {state.param: state.carrier.value for state in states}


def _variables(states: Sequence[_State]) -> list[Variable]:
    return [variable for state in states for variable in state.carrier.variables]


def _firsts(states: Sequence[_State]) -> list[Operand]:
    return [operand for state in states for operand in state.firsts]
