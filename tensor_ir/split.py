"""The split of a loop into chunks, their partial results, and the combination of those.

Threads, a GPU's grid and Dask's tasks all use these pieces. A target chooses only how long the
chunks are, and where each piece runs: see `chunking.py` and `partition/traversals.py`.

    a reduction, of scalars or rows     `run` each chunk; `combine` the partial results; `finish`
    a histogram                         the same, each chunk with bins of its own
    a scan                              each chunk's `totals`; their running totals; then `run`
                                        each chunk from the total before it
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import TypeAlias

from ..lang.dtypes import BOOL, INT, DType
from ..lang.numbers import convert
from ..lang.operands import Atom, Const, Size, Var, as_size
from ..lang.origin import Origin, Role
from ..lang.primitives import PRIMITIVES
from .builder import Builder, Carrier
from .copying import fresh_copier, fresh_copy
from .dataflow import defined_in, free_in, variables_in, written, written_by
from .nodes import (
    Arithmetic,
    Block,
    Call,
    Compute,
    Each,
    Force,
    Histogram,
    If,
    Monoid,
    Operand,
    Reduction,
    Scan,
    Select,
    Statement,
    Store,
    Tensor,
    Value,
    Variable,
    operand_of,
    row_major,
    shape_of,
    value_of,
    walk,
)

Values: TypeAlias = list[Value]


@dataclass(frozen=True)
class Accumulator:
    """What a loop combines its values into: some of its state, bins, or a reduction's results."""

    monoid: Monoid
    variables: Sequence[Variable]


class Split:
    """`running` are the accumulators whose every value the loop may use, and `final` the others.

    If the order of the iterations matters, `obstacle` says why. Only its reductions then count.
    """

    def __init__(self, loop: Each) -> None:
        self.loop, self.origin = loop, replace(loop.origins[0], role=Role.Partial)
        statements, own = loop.body.statements, defined_in(loop.body)
        self.scans = [s for s in statements if isinstance(s, Scan)]
        histograms = (s for s in walk(loop.body) if isinstance(s, Histogram))
        self.histograms = [s for s in histograms if own.isdisjoint(written(s)) and loop.scatters]
        # What computes the scans' values.
        front = statements[: statements.index(self.scans[-1]) if self.scans else 0]
        self.front: list[Statement] = [s for s in front if not isinstance(s, Scan)]
        self.obstacle = self._obstacle()
        if self.obstacle:
            self.scans, self.histograms = [], []
        self.running = [Accumulator(s.monoid, s.state) for s in self.scans]
        self.final = [Accumulator(r.monoid, r.results) for r in loop.reductions]
        self.final += map(_private_bins, self.histograms)
        self.reduces_rows = bool(loop.monoid and not self.obstacle)
        if loop.monoid and self.reduces_rows:
            self.final.append(Accumulator(loop.monoid, loop.state))

    def _obstacle(self) -> str | None:
        """The one test of whether a loop with state may be split."""
        loop, scanned = self.loop, {v for scan in self.scans for v in scan.state}
        if not (loop.state or loop.scatters):
            return None
        if any(isinstance(s, Call) and isinstance(s.callee, str) for s in walk(loop.body)):
            return "it calls a C function"
        if loop.scatters:
            return None if self.histograms else "its updates have no operator on single elements"
        if not (loop.monoid or scanned.issuperset(loop.state)):
            return "each step needs the state of the one before"
        values = [value for scan in self.scans for value in scan.values]
        needed = {*free_in(Block(self.front)), *variables_in(values)}
        running = (v for scan in self.scans for v in (*scan.state, *scan.befores, *scan.afters))
        return None if needed.isdisjoint(running) else "it scans the results of another scan"

    @property
    def sums(self) -> list[tuple[Scan, int]]:
        """The running sums of floats. Each must not fall where no term is negative."""
        return [
            (scan, k)
            for scan in self.scans
            for k, primitive in enumerate(scan.monoid.primitives)
            if primitive == "add" and (scan.state[k].dtype or INT).is_float
        ]

    def _chunk(self, loop: Each, first: Size, count: Size) -> Each:
        j = Var("j", INT)
        index = Arithmetic(loop.index, first + as_size(j))
        body = Block([index, *loop.body.statements], loop.body.results)
        return replace(loop, index=j, size=count, body=body, is_copy=False)

    def totals(self, out: Builder, first: Size, count: Size) -> tuple[list[Values], Values]:
        """What a chunk adds to each of `running`; and for each of `sums`, if a term is negative."""
        body = Block([s for s in self.front if not isinstance(s, Store) or self._is_own(s)])
        loop = replace(self.loop, body=body, reductions=[], state=[], firsts=[])
        totals: list[Sequence[Variable]] = []
        with out.inside(body):
            for scan in self.scans:
                if scan.afters and scan.monoid.commutes:
                    loop.reductions.append(_reduction(scan.monoid, scan.values))
                    totals.append(loop.reductions[-1].results)
                else:
                    totals.append(_step(out, loop, scan.monoid, scan.values, self.origin))
            signs = [_any_negative(out, scan.values[k]) for scan, k in self.sums]
        loop.reductions += signs
        loop = self._chunk(loop, first, count)
        copy = fresh_copier(Block([loop]))
        out.emit(copy(loop))
        return [[*copy(own)] for own in totals], [copy(r.results[0]) for r in signs]

    def _is_own(self, store: Store) -> bool:
        return store.tensor.root not in written_by(self.loop)

    def ceiling(self, out: Builder, has_negative: Value, following: Value) -> Atom:
        """For one of `sums`, given where the next chunk starts.

        A chunk's total is added in another order than its running sums are, so the last of those
        may round to more. If no term is negative, that start is a ceiling on them all.
        """
        assert following.dtype and not isinstance(following, Tensor)
        assert not isinstance(has_negative, Tensor)
        return out.choose(has_negative, Const(inf, following.dtype), following)

    def run(
        self,
        out: Builder,
        first: Size,
        count: Size,
        firsts: Sequence[Operand] | None = None,
        ceilings: Sequence[Atom] = (),
    ) -> tuple[Values, list[Values]]:
        """One chunk, from `firsts`. Gives its last state, and its part of each of `final`."""
        loop = self.loop if firsts is None else replace(self.loop, firsts=[*firsts])
        if ceilings:
            loop = self._capped(loop, ceilings)
        loop = self._chunk(loop, first, count)
        copy = fresh_copier(Block([loop]))
        for histogram, own in zip(
            self.histograms, self.final[len(loop.reductions) :], strict=False
        ):
            bins = [v for v in own.variables if isinstance(v, Tensor)]
            private = [out.allocate(b.dtype, b.shape, self.origin) for b in bins]
            for tensor, unit in zip(private, own.monoid.units, strict=True):
                assert not isinstance(unit, Tensor)
                out.fill(tensor, unit, self.origin)
            copy.copies |= dict(zip(bins, private, strict=True))
            values = [Const(True, BOOL)] * (len(bins) - len(histogram.bins)) + histogram.values
            new = replace(histogram, bins=bins, values=values, monoid=own.monoid)
            copy.atoms |= fresh_copier(Block([new])).atoms
            copy.replacements[histogram] = new
        out.emit(copy(loop))
        return [*copy(loop.state)], [[*copy(own.variables)] for own in self.final]

    def _capped(self, loop: Each, ceilings: Sequence[Atom]) -> Each:
        """Only what the body sees has the ceiling, and not the state."""
        out, raw = (
            Builder(),
            {scan.afters[k]: Var("s", scan.afters[k].dtype) for scan, k in self.sums},
        )
        limits = dict(zip(raw, ceilings, strict=True))
        for statement in loop.body.statements:
            if not isinstance(statement, Scan):
                out.emit(statement)
                continue
            out.emit(replace(statement, afters=[raw.get(v, v) for v in statement.afters]))
            for v in filter(raw.get, statement.afters):
                out.emit(Select(v, out.compute("lt", limits[v], raw[v]), limits[v], raw[v]))
        out.block.results = [raw.get(x, x) if isinstance(x, Var) else x for x in loop.body.results]
        return replace(loop, body=out.block)

    def combine(
        self, out: Builder, monoid: Monoid, partials: Sequence[Tensor], count: Size
    ) -> Values:
        """The first `count` partial results of one of `final`, which lie along the first axis."""
        shape, chunk = partials[0].shape[1:], Var("chunk", INT)
        results = [out.allocate(table.dtype, shape, self.origin) for table in partials if shape]
        with out.nest(shape, self.origin) as place:
            with out.inside(Block()) as body:
                values = [out.load(table, [as_size(chunk), *place]) for table in partials]
            loop = self.helper(chunk, count, body)
            loop = fresh_copy(replace(loop, reductions=[_reduction(monoid, values)]))
            out.emit(loop)
            for result, total in zip(results, loop.reductions[0].results, strict=False):
                out.write(result, place, total, self.origin)
        return [*(results or loop.reductions[0].results)]

    def finish(self, out: Builder, totals: Sequence[Values]) -> Values:
        """Adds the totals to the loop's own bins. Gives those of the others, one after another."""
        others = list(totals)
        for histogram in self.histograms:
            tables = [x for x in others.pop(len(self.loop.reductions)) if isinstance(x, Tensor)]
            forces = any(isinstance(s, Force) for s in walk(histogram.monoid.combine))
            with out.nest(histogram.bins[0].shape, self.origin, in_order=forces) as place:
                items: list[Atom] = [out.load(table, place) for table in tables]
                flags, values = items[: -len(histogram.bins)], items[-len(histogram.bins) :]
                adding = fresh_copy(replace(histogram, index=tuple(place), values=values))
                out.emit(If([], flags[0], Block([adding]), Block()) if flags else adding)
        return [value for own in others for value in own]

    def helper(self, index: Var, size: Size, body: Block) -> Each:
        """A loop over chunks, which counts as a part of the one that is split."""
        origins, identity = self.loop.origins, self.loop.identity
        return Each(index, size, body, origins, is_over_chunks=True, identity=identity)

    def advance(self, out: Builder, monoid: Monoid, tables: Sequence[Tensor], count: Size) -> Each:
        """Replaces the `count` rows that follow the tables' first by their running totals."""
        chunk = Var("chunk", INT)
        loop, place = self.helper(chunk, count, Block()), [as_size(chunk) + 1]
        starts = [out.read(table, [as_size(0)]) for table in tables]
        with out.inside(loop.body):
            _step(out, loop, monoid, [out.read(table, place) for table in tables], self.origin)
            for table, total in zip(tables, loop.body.results, strict=True):
                out.write(table, place, value_of(total), self.origin)
        return fresh_copy(replace(loop, firsts=[*map(operand_of, starts)]))


def _reduction(monoid: Monoid, values: Sequence[Value]) -> Reduction:
    scalars = [value for value in values if not isinstance(value, Tensor)]
    return Reduction([Var("total", x.dtype) for x in scalars], scalars, monoid)


def _step(
    out: Builder, loop: Each, monoid: Monoid, values: Values, origin: Origin
) -> list[Variable]:
    """Gives a loop state that starts from the units, and combines `values` into it."""
    state = [Carrier("s", x.dtype or INT, shape_of(x), None).value for x in monoid.lefts]
    if any(map(shape_of, state)):
        nexts = out.apply(monoid, state, values, origin)
    else:
        befores, afters = ([Var("s", v.dtype) for v in state] for _ in range(2))
        out.emit(Scan(state, values, monoid, befores, afters))
        nexts = [*afters]
    loop.state += state
    loop.firsts += map(operand_of, monoid.units)
    loop.body.results += map(operand_of, nexts)
    return state


def by_primitive(name: str, dtype: DType) -> Monoid:
    primitive, (left, right, both) = PRIMITIVES[name], (Var(name, dtype) for name in "abt")
    assert primitive.unit
    unit = Const(convert(primitive.unit(dtype), dtype), dtype)
    combine = Block([Compute(both, primitive, (left, right))], [both])
    return Monoid([unit], [left], [right], combine, True, [name])


def _any_negative(out: Builder, term: Value) -> Reduction:
    assert term.dtype and not isinstance(term, Tensor)
    return _reduction(by_primitive("or", BOOL), [out.compute("lt", term, Const(0.0, term.dtype))])


def _private_bins(histogram: Histogram) -> Accumulator:
    """A chunk's bins start empty. If the operator has no unit, flags say which have a value."""
    m, bins = histogram.monoid, histogram.bins
    if m.units:
        return Accumulator(m, bins)
    out, one, (has_left, has_right) = Builder(), Builder(), (Var("has", BOOL) for _ in range(2))
    for left, right in zip(m.lefts, m.rights, strict=True):
        assert isinstance(left, Var) and isinstance(right, Var)
        one.block.results.append(one.choose(has_right, right, left))
    results = [Var("t", left.dtype) for left in m.lefts]
    out.emit(If([*results], out.compute("and", has_left, has_right), m.combine, one.block))
    out.block.results = [out.compute("or", has_left, has_right), *results]
    units: Values = [Const(convert(0, dtype), dtype) for dtype in (BOOL, *(b.dtype for b in bins))]
    sides = [has_left, *m.lefts], [has_right, *m.rights]
    flags = Tensor("filled", BOOL, bins[0].shape, row_major(bins[0].shape))
    return Accumulator(
        Monoid(units, *sides, out.block, m.commutes, [None] * len(units)), [flags, *bins]
    )
