"""Reverse mode: from the last to the first, active nodes pass their adjoints to their operands.

Core is lazy, so each contribution has the tests under which its node was needed. A loop's body is
swept once, for its own index. A map computes it again on the way back, and a fold from its state.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from heapq import heappop, heappush
from typing import NamedTuple

from ...lang.dtypes import INT
from ...lang.origin import Origin, Role
from ..fusion.contractions import is_contraction
from ..nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Call,
    Change,
    Const,
    FlatMap,
    Fold,
    Histogram,
    Index,
    Invoke,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Procedure,
    Project,
    Proxy,
    Reduce,
    Select,
    Splice,
    Update,
    bare,
    effects_of,
    reachable,
)
from ..patching import Exchange, Redirection
from ..rewrite import substitute
from ..simplify import arrays, build, loops
from ..simplify.arrays import size_of
from ..simplify.build import op
from .activity import active_results, operators
from .calls import Trace, change_kinds, changing, derived, is_self_adjoint
from .contributions import Contribution, derivative_of, where_needed
from .failures import Failures
from .forward import pushed_forward
from .residuals import Residuals, updated_in_place
from .reuse import from_results
from .slopes import (
    as_change_of,
    change_type,
    inner_product,
    plus,
    scale,
    slopes,
    ties,
    total,
    zero,
    zeros,
)
from .steps import either, is_index
from .tapes import Entry, Exit
from .transposition import Transposer

_BLOCK = 32  # rows
_MANY = 16  # contributions, past which an array's are added up before they are passed on


def adjoints(
    variables: Sequence[Node],
    results: Nodes,
    seeds: Nodes,
    active: set[Node],
    origins: "Origins",
    failures: Failures,
) -> tuple[Nodes, Nodes]:
    """The results, and the variables' adjoints when the results' are the seeds."""
    reverse = _Reverse(variables, active, origins, failures)
    entries, results = reverse.sweep([*map(_whole, results, seeds)], None, results)
    return results, tuple(reverse.dense(x, _for(x, entries)) for x in variables)


class Origins(NamedTuple):
    plain: Origin
    tapes: Origin
    segments: Origin


def _whole(target: Node, value: Node, guard: Nodes = ()) -> Entry:
    return target, Contribution(guard, (), value)


def _for(target: Node, entries: Iterable[Entry]) -> list[Contribution]:
    return [part for node, part in entries if node is target]


class _Reverse(Transposer):
    def __init__(
        self, variables: Collection[Node], active: set[Node], origins: Origins, failures: Failures
    ) -> None:
        super().__init__(origins.plain, failures)
        self.risk = failures.risk
        self.variables, self.active, self.origins = variables, active, origins
        # The scalars that `seq` puts before a loop's element, each with that element's adjoint.
        self.forced: dict[Node, Node] = {}

    def sweep(
        self, seeds: Iterable[Entry], binders: Collection[Param] | None, primal: Nodes = ()
    ) -> tuple[list[Entry], Nodes]:
        """Through one loop's body, or the whole function. Gives what is left for its variables and
        for the nodes outside it, and `primal` as it comes from the folds that keep residuals."""
        pending: dict[Node, list[Entry]] = defaultdict(list)
        heap: list[tuple[int, Node]] = []
        left: list[Entry] = []
        taped: dict[Loop, Nodes] = {}

        def add(entries: Iterable[Entry]) -> None:
            for node, part in entries:
                if node not in self.active or build.FALSE in part.steps:
                    continue
                is_outside = binders is not None and node.free.isdisjoint(binders)
                if is_outside or isinstance(node, Param) or node in self.variables:
                    left.append((node, part))
                    continue
                owner = node.loop if isinstance(node, Project) else node
                if owner not in pending:
                    heappush(heap, (-owner.id, owner))
                pending[owner].append((node, part))

        add(seeds)
        while heap:
            _, node = heappop(heap)
            entries = pending.pop(node)
            if node.rank:
                add(self._array(node, _for(node, entries)))
                continue
            guard, parts = self._guarded(node, [part for _, part in entries])
            if isinstance(node, Loop):
                own = [(target, part) for (target, _), part in zip(entries, parts, strict=True)]
                passed = self._loop(node, own, taped)
                found = [(x, replace(part, source=node.origin)) for x, part in passed]
            else:
                found = self._scalar(node, parts)
            add((target, _under(guard, part)) for target, part in found)
        if not taped:
            return left, primal
        roots = [*primal, *(x for _, part in left for x in part.parts)]
        shared = Redirection(roots, taped, binders or ())
        return [(x, _redirected(part, shared)) for x, part in left], tuple(map(shared, primal))

    def _guarded(
        self, node: Node, parts: Sequence[Contribution]
    ) -> tuple[Nodes, list[Contribution]]:
        """Where the node was needed, and its contributions there."""
        guard = either(where_needed(part.steps, self.risk(node), self.origin) for part in parts)
        if guard and node in self.forced and any(map(is_contraction, reachable((node,)))):
            # As values, the tests stay out of the products that follow.
            adjoint = build.after([self.forced[node]], self.dense(node, parts))
            return (), [Contribution((), (), adjoint)]
        return guard, [part.assuming(guard) for part in parts]

    def _scalar(self, node: Node, parts: Sequence[Contribution]) -> list[Entry]:
        adjoint = self.dense(node, parts)
        if not isinstance(node, Op | Call):
            return self._passed_on(node, [Contribution((), (), adjoint)])
        pairs = zip(node.operands, slopes(node), strict=True)
        return [
            _whole(x, as_change_of(x, slope(adjoint))) for x, slope in pairs if x in self.active
        ]

    def _passed_on(self, node: Node, parts: Sequence[Contribution]) -> list[Entry]:
        match node:
            case After(_, value):
                return [(value, part) for part in parts]
            case Proxy(_, likes):
                return [(like, part) for like in likes for part in parts]
            case Index(array, i):
                return [(array, replace(part, place=(i, *part.place))) for part in parts]
        assert isinstance(node, Select)
        arms = (node.then, node.condition), (node.otherwise, op("not", node.condition))
        return [(arm, part.only_if(test)) for arm, test in arms for part in parts]

    def _array(self, node: Node, parts: list[Contribution]) -> list[Entry]:
        is_view = isinstance(node, After | Proxy | Index | Select)
        if is_view and len(parts) <= _MANY:
            return self._passed_on(node, parts)
        guard, parts = self._guarded(node, parts)
        if isinstance(node, ArrayLiteral):
            rows = self.rows(node, parts, tuple(map(build.const, range(len(node.items)))))
            found = [(x, part) for x, own in zip(node.items, rows, strict=True) for part in own]
        elif isinstance(node, Change):
            found = self._change(node, self.dense(node, parts))
        else:
            found = self._passed_on(node, [Contribution((), (), self.dense(node, parts))])
        return [(target, _under(guard, part)) for target, part in found]

    def _change(self, node: Change, adjoint: Node) -> list[Entry]:
        def block(array: Node, like: Node, starts: Nodes, steps: Nodes) -> Node:
            def row(i: Node) -> Node:
                own = arrays.index(array, op("add", starts[0], op("mul", i, steps[0])))
                return block(own, arrays.index(like, i), starts[1:], steps[1:])

            return arrays.generate(arrays.size(like), row, self.origin) if starts else array

        if isinstance(node, Append):
            first, second = (node.value, node.array) if node.at_front else (node.array, node.value)
            starts = (first, build.ZERO), (second, arrays.size(first))
            return [_whole(x, block(adjoint, x, (start,), (build.ONE,))) for x, start in starts]
        assert isinstance(node, Update | Splice)
        if isinstance(node, Update):
            written = reduce(arrays.index, node.indices, adjoint)
        else:
            written = block(adjoint, node.value, node.starts, node.steps)
        rest = replace(node, array=adjoint, value=zeros(node.value, self.origin))
        return [_whole(node.value, written), _whole(node.array, rest)]

    # Loops

    def _loop(self, loop: Loop, entries: list[Entry], taped: dict[Loop, Nodes]) -> list[Entry]:
        results = arrays.results(loop)
        parts = {k: own for k, result in enumerate(results) if (own := _for(result, entries))}
        if isinstance(loop, Fold):
            return self._fold(loop, parts, taped)
        if isinstance(loop, Invoke):
            return self._call(loop, parts)
        assert isinstance(loop, Build | Reduce | FlatMap | Histogram)
        seeds: list[Entry] = []
        direct: list[Entry] = []
        for k, own in parts.items():
            value = loop.values[k]
            if isinstance(loop, Build):
                seeds += self._rows(value, results[k], own, loop.index)
                continue
            adjoint = self.dense(results[k], own)
            if isinstance(loop, Histogram):
                direct.append(_whole(loop.firsts[k], adjoint))
                seeds.append(
                    _whole(value, reduce(arrays.index, loop.indices, adjoint), _test(loop.keep))
                )
            elif isinstance(loop, FlatMap):
                seeds.append((value, self._of_kept(loop, value, adjoint)))
            elif operators(loop)[k] == "add":
                seeds.append(_whole(value, adjoint))
            else:
                seeds.append(_whole(value, self._of_extreme(loop, k, adjoint)))
        origin = derivative_of(loop.origin, self.origins.tapes)
        exit_ = Exit(loop.index, [loop.index], self.changing, self.failures, origin)
        if isinstance(loop, Build | Reduce) and not any(value.rank for value in loop.values):
            pairs = ((x, seed.value) for value, seed in seeds for x in effects_of(value))
            self.forced.update(
                (x, seed) for x, seed in pairs if loop.index in x.free and not x.rank
            )
        entries, _ = self.sweep(seeds, [loop.index])
        if isinstance(loop, Build):
            entries, more = from_results(loop, entries, seeds, self.risk)
            taped.update({loop: more} if more else {})
        exit_.plan(entries)
        # A contraction is faster for every element than under a test of each.
        sums = [part.value for _, part in seeds if isinstance(loop, Build) and _is_sum(part)]
        rows = tuple(build.after(sums * (not row.rank), row) for row in exit_.rows)
        tapes = arrays.results(Build(loop.size, loop.index, rows, origin))
        totals = self._totals(loop.index, exit_.terms) if exit_.sums else ()
        return direct + exit_.entries([arrays.index(tape, loop.index) for tape in tapes], totals)

    def _of_extreme(self, loop: Reduce, k: int, adjoint: Node) -> Node:
        """Some element is the extreme, so its share need not be lazy, which would stop the loop.

        The least of some distances is the exception. Lazy shares go on a tape, and the way back
        through the distances is then a contraction.
        """
        is_it, share = ties(loop, k, self.origin)
        due, read = scale(adjoint, share), bare(loop.values[k])
        own = build.select(is_it, due, zero(due))
        if isinstance(read, Index) and isinstance(made := bare(read.array), Project):
            readers = (x for x in self.active if isinstance(x, Index) and bare(x.array) is made)
            if _has_sums(made.loop) and all(x is read for x in readers):
                return own
        return build.after([due], own)

    def _call(self, call: Invoke, parts: Mapping[int, list[Contribution]]) -> list[Entry]:
        """The way back makes the inner calls again, so for numbers it is quicker to go forwards."""
        positions, results = changing(call, self.active), arrays.results(call)
        operands, origins = [call.operands[k] for k in positions], self.origins
        floats = [k for k, result in enumerate(results) if result.dtype.is_float]
        seeds = [self.dense(results[k], parts.get(k, ())) for k in floats]

        def by_one(x: Node, k: int) -> Node:
            step = build.const(1, change_type(x.dtype))
            changes = pushed_forward(call, (k,), [step], self.origin)[1]
            terms = (
                inner_product(seed, changes[j], self.origin)
                for j, seed in zip(floats, seeds, strict=True)
                if j in parts
            )
            return reduce(partial(op, "add"), (as_change_of(x, term) for term in terms))

        def backwards(trace: Trace) -> Nodes:
            own = tuple(trace.results[k] for k in floats)
            failures = Failures(trace.results, trace.since, self.origin)
            return adjoints(trace.variables, own, trace.seeds, trace.active, origins, failures)[1]

        if is_self_adjoint(call):
            back = arrays.invoke(call.callee, tuple(seeds), call.origin)
            return [_whole(call.operands[k], back[k]) for k in positions]
        if isinstance(call.callee, Procedure) and (own := call.callee.pullback):
            given = dict(zip(own.parameters, (*call.operands, *seeds), strict=True))
            reals = (k for k, x in enumerate(call.operands) if x.dtype.is_float)
            found = dict(zip(reals, substitute(own.results, given), strict=True))
            return [_whole(call.operands[k], found[k]) for k in positions]
        if not any(x.rank for x in operands):
            return [_whole(x, by_one(x, k)) for x, k in zip(operands, positions, strict=True)]
        kinds = change_kinds(seeds), change_kinds(operands)
        callee = derived(call, positions, *kinds, backwards, self.origin)
        return [
            *map(_whole, operands, arrays.invoke(callee, (*call.operands, *seeds), call.origin))
        ]

    def _totals(self, index: Param, terms: Nodes) -> Nodes:
        """Rows that come from recurrences are made a block at a time, and so side by side."""
        own = (node for node in reachable(terms, index.id) if index in node.free)
        if not any(term.rank for term in terms) or not any(isinstance(x, Fold) for x in own):
            return total(index, terms, self.origin)
        size, height = size_of(index), build.const(_BLOCK)
        block = arrays.loop_index(op("quot", op("add", size, build.const(_BLOCK - 1)), height))
        start = op("mul", block, height)
        count = build.nonnegative(op("min", height, op("sub", size, start)))
        i, k = arrays.loop_index(count), arrays.loop_index(count)
        rows = substitute(terms, {index: op("add", start, i)})
        origin = replace(self.origins.tapes, role=Role.Materialize, demand=None)
        stored = Build(count, i, rows, origin, is_column_major=True)
        sums = total(
            k, tuple(arrays.index(x, k) for x in arrays.results(stored)), self.origin, terms
        )
        return total(block, sums, self.origin, terms)

    def _rows(self, row: Node, array: Node, parts: Sequence[Contribution], i: Node) -> list[Entry]:
        """An array has all its elements, so the tests on which of them are used become values."""
        (rows,) = self.rows(array, parts, (i,))
        if row.rank:
            return [(row, part) for part in rows]
        adjoint = self.dense(row, rows)
        assert isinstance(array, Project)
        if not isinstance(bare(adjoint), Index | Const) and _has_contraction(array.loop):
            adjoint = arrays.index(self.dense(array, parts), i)  # a factor of two more products
        return [_whole(row, adjoint)]

    def _of_kept(self, loop: FlatMap, value: Node, adjoint: Node) -> Contribution:
        if width := arrays.joined_width(loop):
            start = op("mul", loop.index, bare(width))
        else:
            count = arrays.size(value) if loop.spread else build.ONE
            so_far = Param(INT)
            following = op("add", so_far, build.select(loop.keep, count, build.ZERO))
            head = loop.size, loop.index, [so_far], (build.ZERO,)
            start = arrays.index(
                loops.fold(*head, (following,), (so_far,), self.origin)[1], loop.index
            )
        if not loop.spread:
            return Contribution(_test(loop.keep), (), arrays.index(adjoint, start))
        i = arrays.loop_index(arrays.size(value))
        return Contribution(
            (*_test(loop.keep), i), (i,), arrays.index(adjoint, op("add", start, i))
        )

    def _fold(
        self, loop: Fold, parts: Mapping[int, list[Contribution]], taped: dict[Loop, Nodes]
    ) -> list[Entry]:
        results, count = arrays.results(loop), len(loop.state)
        live = [k for k in active_results(loop, self.active) if k < count]
        lasts = [self.dense(results[k], parts.get(k, ())) for k in live]
        state = [loops.state_for(last) for last in lasts]
        seeds = [_whole(loop.nexts[k], param) for k, param in zip(live, state, strict=True)]
        in_place, late = updated_in_place(loop), Param(INT)
        self.changing.update(in_place)
        for k in sorted(parts.keys() - range(count)):
            output = loop.outputs[k - count]
            if in_place:  # so that nothing which comes from it is taken for a residual
                row = arrays.index(self.dense(results[k], parts[k]), loop.index)
                seeds.append(_whole(output, Proxy(row, (late,))))
            else:
                seeds += self._rows(output, results[k], parts[k], loop.index)
        entries, primal = self.sweep(seeds, loop.binders, loop.nexts + loop.outputs)
        nexts = [self.dense(loop.state[k], _for(loop.state[k], entries)) for k in live]

        is_long = loop.origin is self.origins.segments
        binders = [*loop.binders, *state, late]
        exit_ = Exit(
            loop.index, binders, self.changing, self.failures, self.origins.tapes, True, is_long
        )
        exit_.plan([(node, part) for node, part in entries if node not in loop.state])
        for term in exit_.terms:
            lasts.append(zeros(term, self.origin))
            state.append(Param(term.dtype, tuple(arrays.shape(term))))
            nexts.append(plus(state[-1], term, self.origin))

        i = arrays.loop_index(loop.size)
        last = op("sub", loop.size, build.ONE)
        roots, index = (*nexts, *exit_.rows), op("sub", last, i)
        body, taped[loop] = self._from_residuals(loop, primal, roots, [*state, late], index)
        body = substitute(body, {late: build.ZERO})
        steps, rows = body[: len(nexts)], body[len(nexts) :]
        found = loops.fold(loop.size, i, state, tuple(lasts), steps, rows, self.origins.tapes)
        tapes = [
            arrays.index(tape, op("sub", bare(last), loop.index)) for tape in found[len(state) :]
        ]
        firsts = [_whole(loop.firsts[k], first) for k, first in zip(live, found, strict=False)]
        others = exit_.entries(tapes, found[len(live) : len(state)])
        return firsts + [(x, _backwards(part, loop.index, i)) for x, part in others]

    def _from_residuals(
        self, loop: Fold, primal: Nodes, body: Nodes, adjoints: Sequence[Param], index: Node
    ) -> tuple[Nodes, Nodes]:
        """A step backwards at this index, and the results of the fold that keeps what it needs."""
        count, apart = len(loop.state), Exchange({}, keeps=[*loop.binders, *adjoints])
        primal, body = tuple(map(apart, primal)), tuple(map(apart, body))  # each loop its own index
        residuals = Residuals(loop, body, adjoints, self.risk, self.origins.tapes)
        outputs = (*primal[count:], *residuals.rows.values())
        origin = replace(loop.origin, name=f"{loop.origin.name}, kept for `{self.origin.name}`")
        results = arrays.results(
            replace(loop, nexts=primal[:count], outputs=outputs, origin=origin)
        )
        tapes = zip(residuals.rows, results[len(primal) :], strict=True)
        loads = {node: arrays.index(tape, loop.index) for node, tape in tapes}
        restored = Exchange({loop.index: index}, residuals.inner | loads, [*loop.state, *adjoints])
        return tuple(map(restored, body)), results[: len(primal)]


def _element_work(loop: Loop) -> list[Node]:
    """What a map computes anew for each of its elements."""
    inside = reachable(loop.body, loop.binders[0].id) if isinstance(loop, Build) else ()
    return [x for x in inside if loop.binders[0] in x.free]


def _has_sums(loop: Loop) -> bool:
    return any(isinstance(x, Reduce) for x in _element_work(loop))


def _has_contraction(loop: Loop) -> bool:
    """Whether each of its elements is one."""
    is_flat = isinstance(loop, Build) and not any(x.rank for x in loop.values)
    return is_flat and any(map(is_contraction, _element_work(loop)))


def _test(condition: Node) -> Nodes:
    return () if condition is build.TRUE else (condition,)


def _under(guard: Nodes, part: Contribution) -> Contribution:
    return part.assuming(guard).inside(*guard)


def _backwards(part: Contribution, index: Param, opposite: Param) -> Contribution:
    """In the order of the way back, which is that of its tapes."""
    steps = tuple(opposite if step is index else step for step in part.steps)
    last = op("sub", bare(size_of(index)), build.ONE)
    return replace(part, steps=steps).changed(Exchange({index: op("sub", last, opposite)}))


def _is_sum(part: Contribution) -> bool:
    is_scalar = not (part.steps or part.value.rank)
    return (
        is_scalar
        and isinstance(value := bare(part.value), Project)
        and isinstance(value.loop, Reduce)
    )


def _redirected(part: Contribution, shared: Redirection) -> Contribution:
    indices = Exchange({})
    steps: list[Node] = []
    for step in part.steps:
        if is_index(step) and shared(size_of(step)) is not size_of(step):
            steps.append(arrays.loop_index(indices(shared(size_of(step)))))
            indices.bind(step, steps[-1])
        else:
            steps.append(step if is_index(step) else shared(step))
    return replace(
        part, steps=tuple(steps), place=(*map(shared, part.place),), value=shared(part.value)
    ).changed(indices)
