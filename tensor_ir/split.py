"""The split of a loop into chunks, their partial results, and the combination of those.

Threads, a GPU's grid and Dask's tasks all use these pieces. A target chooses only how long the
chunks are, and where each piece runs: see `chunking.py` and `partition/loop_stages.py`.

    a reduction, of scalars or rows     `run` each chunk; `combine` the partial results; `finish`
    a histogram                         the same, each chunk with bins of its own
    a scan                              each chunk's `totals`; their running totals; then `run`
                                        each chunk from the total before it
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import inf
from typing import TypeAlias, cast

from ..lang.dtypes import BOOL, INT, DType
from ..lang.numbers import convert
from ..lang.operands import Const, Size, Var, as_size
from ..lang.origin import Origin, Role
from ..lang.primitives import PRIMITIVES
from .builder import Builder, Carrier
from .copying import Copier, fresh_copier, fresh_copy
from .dataflow import defined_in, free_in, variables_in, written, written_by
from .nodes import (
    Arithmetic,
    Block,
    Compute,
    Each,
    Histogram,
    If,
    Monoid,
    Operand,
    Reduction,
    Scan,
    Select,
    Statement,
    Tensor,
    Value,
    Variable,
    atom_of,
    calls_c,
    definitions,
    every,
    operand_of,
    row_major,
    shape_of,
    value_of,
    walk,
)

Values: TypeAlias = dict[Variable, Value]  # one for each of some of the loop's accumulators


class Split:
    """`running` are the accumulators whose every value the loop may use, and `final` the others:
    a reduction's results, bins, or the state of a sum of rows. `signs` has a flag for each running
    sum of floats, which says if a chunk has a negative term.

    If the order of the iterations matters, `obstacle` says why. Only its reductions then count.
    """

    def __init__(self, loop: Each) -> None:
        self.loop, self.origin = loop, replace(loop.origins[0], role=Role.Partial)
        statements, own = loop.body.statements, defined_in(loop.body)
        self.scans = [s for s in statements if isinstance(s, Scan)]
        histograms = every(Histogram, loop.body)
        self.histograms = [s for s in histograms if own.isdisjoint(written(s)) and loop.scatters]
        # What computes the scans' values.
        front = statements[: statements.index(self.scans[-1]) if self.scans else 0]
        self.front: list[Statement] = [s for s in front if not isinstance(s, Scan)]
        self.obstacle = self._obstacle()
        if self.obstacle:
            self.scans, self.histograms = [], []
        self.running = [v for scan in self.scans for v in scan.state]
        sums = (zip(s.state, s.monoid.primitives, strict=True) for s in self.scans if s.afters)
        floats = (v for v, name in chain(*sums) if name == "add" and (v.dtype or INT).is_float)
        self.signs = {v: Var("negative", BOOL) for v in floats}
        self.bins = {histogram: _private_bins(histogram) for histogram in self.histograms}
        self.groups: list[tuple[Monoid, Sequence[Variable]]] = [*self.bins.values()]
        self.groups += [(r.monoid, r.results) for r in loop.reductions]
        self.state_groups = _of_one_shape(loop.monoid, loop.state) if loop.monoid else []
        self.groups += [] if self.obstacle else self.state_groups
        self.final: list[Variable] = [v for _, variables in self.groups for v in variables]

    def _obstacle(self) -> str | None:
        """The one test of whether a loop with state may be split."""
        loop, scanned = self.loop, {v for scan in self.scans for v in scan.state}
        if not (loop.state or loop.scatters):
            return None
        if any(map(calls_c, walk(loop.body))):
            return "it calls a C function"
        if loop.scatters:
            return None if self.histograms else "its updates have no operator on single elements"
        if not (loop.monoid or scanned.issuperset(loop.state)):
            return "each step needs the state of the one before"
        values = [value for scan in self.scans for value in scan.values]
        needed = {*free_in(Block(self.front)), *variables_in(values)}
        running = (v for scan in self.scans for v in (*scan.state, *scan.befores, *scan.afters))
        return None if needed.isdisjoint(running) else "it scans the results of another scan"

    def _chunk(self, loop: Each, first: Size, count: Size) -> tuple[Each, Copier]:
        j = Var("j", INT)
        index = Arithmetic(loop.index, first + as_size(j))
        body = Block([index, *loop.body.statements], loop.body.results)
        chunk = replace(loop, index=j, size=count, body=body, is_copy=False)
        return chunk, fresh_copier(Block([chunk]))

    def totals(self, out: Builder, first: Size, count: Size) -> Values:
        """What a chunk adds to each of `running`, and its `signs`."""
        outer = written_by(self.loop)
        body = Block([s for s in self.front if not {*written(s)}.intersection(outer)])
        loop, found = replace(self.loop, body=body, reductions=[], state=[], firsts=[]), Values()
        with out.inside(body):
            for scan in self.scans:
                if scan.afters and scan.monoid.commutes:
                    own: Sequence[Variable] = _reduce(loop, scan.monoid, scan.values)
                else:
                    own = _step(out, loop, scan.monoid, scan.values, self.origin)
                found |= zip(scan.state, own, strict=True)
            terms = {v: x for s in self.scans for v, x in zip(s.state, s.values, strict=True)}
            for v, sign in self.signs.items():
                is_negative = out.compute("lt", atom_of(terms[v]), Const(0.0, v.dtype or INT))
                (found[sign],) = _reduce(loop, by_primitive("or", BOOL), [is_negative])
        chunk, copy = self._chunk(loop, first, count)
        out.emit(copy(chunk))
        return {v: copy(value) for v, value in found.items()}

    def run(self, out: Builder, first: Size, count: Size, starts: Values, ends: Values) -> Values:
        """One chunk, with some of its state from `starts`. Gives its state and its part of `final`.

        For each sum in `signs`, `ends` has that flag, and where the next chunk starts. A chunk's
        total is added in another order than its running sums are, so the last of those may round to
        more. If no term is negative, that start is a ceiling on them, and so they never fall.
        """
        loop, body, raw = self.loop, Builder(), dict[Operand, Var]()
        for s in loop.body.statements:
            if not isinstance(s, Scan):
                body.emit(s)
                continue
            capped = {v: x for v, x in zip(s.state, s.afters, strict=False) if v in self.signs}
            raw |= {x: Var("s", x.dtype) for x in capped.values()}
            body.emit(replace(s, afters=[raw.get(x, x) for x in s.afters]))
            for v, x in capped.items():
                is_unbounded, following = atom_of(ends[self.signs[v]]), atom_of(ends[v])
                most = out.choose(is_unbounded, Const(inf, x.dtype or INT), following)
                body.emit(Select(x, body.compute("lt", most, raw[x]), most, raw[x]))
        body.block.results = [raw.get(x, x) for x in loop.body.results]
        pairs = zip(loop.state, loop.firsts, strict=True)
        firsts = [operand_of(starts.get(v, value_of(x))) for v, x in pairs]
        chunk, copy = self._chunk(replace(loop, body=body.block, firsts=firsts), first, count)
        for histogram, (monoid, bins) in self.bins.items():
            for shared, unit in zip(bins, monoid.units, strict=True):
                copy.copies[shared] = out.allocate(shared.dtype, shared.shape, self.origin)
                out.fill(copy(shared), atom_of(unit), self.origin)
            values = [Const(True, BOOL)] * (len(bins) - len(histogram.bins)) + histogram.values
            new = replace(histogram, bins=bins, values=values, monoid=monoid)
            copy.replacements[histogram] = new
            copy.atoms |= fresh_copier(Block([new])).atoms
        out.emit(copy(chunk))
        return {v: copy(v) for v in [*loop.state, *self.final]}

    def advance(self, out: Builder, tables: Mapping[Variable, Tensor], count: Size) -> None:
        """Replaces the `count` rows that follow the first of each table by their running totals."""
        for scan in self.scans:
            loop, own = self.helper(count), [tables[v] for v in scan.state]
            starts = [out.read(table, [as_size(0)]) for table in own]
            place = [as_size(loop.index) + 1]
            with out.inside(loop.body):
                values = [out.read(table, place) for table in own]
                _step(out, loop, scan.monoid, values, self.origin)
                for table, total in zip(own, loop.body.results, strict=True):
                    out.write(table, place, value_of(total), self.origin)
            out.emit(fresh_copy(replace(loop, firsts=[*map(operand_of, starts)])))

    def combine(self, out: Builder, tables: Mapping[Variable, Tensor], count: Size) -> Values:
        """The first `count` partial results for each of `final`, which are rows of its table."""
        found = Values()
        for monoid, variables in self.groups:
            shape, loop = tables[variables[0]].shape[1:], self.helper(count)
            arrays = [out.allocate(tables[v].dtype, shape, self.origin) for v in variables if shape]
            with out.nest(shape, self.origin) as place:
                with out.inside(loop.body):
                    index = [as_size(loop.index), *place]
                    _reduce(loop, monoid, [out.load(tables[v], index) for v in variables])
                out.emit(loop := fresh_copy(loop))
                for array, total in zip(arrays, definitions(loop), strict=False):
                    out.write(array, place, total, self.origin)
            found |= zip(variables, arrays or definitions(loop), strict=True)
        return found

    def finish(self, out: Builder, totals: Values) -> None:
        """Adds the totals of the chunks' bins to the loop's own bins."""
        for histogram, (_, bins) in self.bins.items():
            with out.nest(bins[0].shape, self.origin, histogram.monoid) as place:
                items = [atom_of(out.read(cast(Tensor, totals[b]), place)) for b in bins]
                flags, values = items[: -len(histogram.bins)], items[-len(histogram.bins) :]
                adding = fresh_copy(replace(histogram, index=tuple(place), values=values))
                out.emit(If([], flags[0], Block([adding]), Block()) if flags else adding)

    def helper(self, count: Size) -> Each:
        """An empty loop over chunks, which counts as a part of the one that is split."""
        index, origins, identity = Var("chunk", INT), self.loop.origins, self.loop.identity
        return Each(index, count, Block(), origins, is_over_chunks=True, identity=identity)


def _reduce(loop: Each, monoid: Monoid, values: Sequence[Value]) -> list[Var]:
    results = [Var("total", value.dtype) for value in values]
    loop.reductions.append(Reduction(results, [*map(atom_of, values)], monoid))
    return results


def _step(
    out: Builder, loop: Each, monoid: Monoid, values: list[Value], origin: Origin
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


def _of_one_shape(monoid: Monoid, state: list[Variable]) -> list[tuple[Monoid, Sequence[Variable]]]:
    """An operator on elements goes over arrays in step. A derivative adds up several shapes."""
    if len({shape_of(v) for v in state}) == 1 or None in monoid.primitives:
        return [(monoid, state)]
    pairs = zip(monoid.primitives, state, strict=True)
    return [(by_primitive(str(name), v.dtype or INT), [v]) for name, v in pairs]


def _private_bins(histogram: Histogram) -> tuple[Monoid, list[Tensor]]:
    """A chunk's bins start empty. If the operator has no unit, flags say which have a value."""
    m, bins = histogram.monoid, histogram.bins
    if m.units:
        return m, bins
    out, one, (has_left, has_right) = Builder(), Builder(), (Var("has", BOOL) for _ in range(2))
    for left, right in zip(m.lefts, m.rights, strict=True):
        one.block.results.append(one.choose(has_right, atom_of(right), atom_of(left)))
    results = [Var("t", left.dtype) for left in m.lefts]
    out.emit(If([*results], out.compute("and", has_left, has_right), m.combine, one.block))
    out.block.results = [out.compute("or", has_left, has_right), *results]
    units: list[Value] = [Const(False, BOOL), *(Const(convert(0, b.dtype), b.dtype) for b in bins)]
    sides = [has_left, *m.lefts], [has_right, *m.rights]
    flags = Tensor("filled", BOOL, bins[0].shape, row_major(bins[0].shape))
    return Monoid(units, *sides, out.block, m.commutes, [None] * len(units)), [flags, *bins]
