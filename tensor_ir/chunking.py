"""The passes that split loops on one machine, by `split.py`.

The chunks become an ordinary map, which the loop passes give to threads or to a GPU's grid. They
depend on the sizes alone, so no bit of a result depends on how many threads there are.

    each i < n: s = s + x[i]; out[i] = s     each c < chunks - 1: starts[c + 1] = sum of chunk c
                                             starts = their running sums
                                             each c < chunks: the loop on chunk c, from starts[c]

A plain reduction of scalars is left whole here. How to cut it depends on its vectors and tiles, so
`loop_ir/transform/strip_mine.py` does that.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from ..lang import remarks
from ..lang.dtypes import BOOL, INT
from ..lang.operands import Const, Size, Var, as_size
from ..lang.poly import Poly
from .builder import Builder, Carrier
from .copying import fresh_copy
from .dataflow import defined_in, reads, variables_in, written_by
from .kernel_graph import is_kernel
from .nodes import (
    Allocate,
    Append,
    Arithmetic,
    Block,
    Buffer,
    Call,
    Compute,
    DoWhile,
    Each,
    Extend,
    Function,
    Histogram,
    If,
    Invoke,
    Load,
    Scan,
    Statement,
    Store,
    Tensor,
    Value,
    Variable,
    View,
    all_blocks,
    blocks,
    definitions,
    elements,
    every,
    operand_of,
    put,
    shape_of,
    value_of,
    walk,
)
from .split import Split, Values, by_primitive

_LEVELS = 4  # of a summation tree
_TYPICAL_TRIPS = 16


@dataclass(frozen=True)
class Grain:
    """At most `most` chunks. A loop that would have under `fewest` runs whole.

    A chunk combines at least `least` elements, and `per_element` more for each in its result.
    """

    most: int
    least: int
    per_element: int = 0
    fewest: int = 2


@dataclass(frozen=True)
class Chunking:
    """All that a target decides. `repeated_work` is how many operations a scan may do twice."""

    scans: Grain  # of scalars
    arrays: Grain  # where a partial result is an array
    repeated_work: float
    has_atomics: bool = False  # and a sort by key, which suits many bins better than chunks do
    row_fan_in: int = 32


def split_loops(function: Function, chunking: Chunking) -> Function:
    """Splits each loop with an operator that is not inside a parallel one."""
    read = {thing for s in walk(function.body) if not isinstance(s, Scan) for thing in reads(s)}
    read.update(variables_in(function.body.results))

    def visit(block: Block, is_repeated: bool) -> None:
        for s in list(block.statements):
            if isinstance(s, Each) and (s.state or s.scatters):
                chunks = _Chunks(split := Split(s), chunking)
                why = split.obstacle or _reason_against(split, chunking)
                if why or chunks.is_short:
                    remarks.missed(s.origins[0] if is_kernel(s) else None, why or "it is short")
                    visit(s.body, True)
                else:
                    remarks.applied(s.origins[0], "if it is long, it runs in chunks")
                    put(block, s, chunks.code(is_repeated, read))
            elif not isinstance(s, Each | Scan | Histogram):
                for inner in blocks(s):
                    visit(inner, is_repeated or isinstance(s, DoWhile))

    visit(function.body, False)
    return function


def _reason_against(split: Split, chunking: Chunking) -> str | None:
    loop, front = split.loop, list(walk(Block(split.front)))
    work = sum(
        isinstance(s, Compute) + 8 * isinstance(s, Call | Each | DoWhile | Invoke) for s in front
    )
    if any(
        isinstance(s, Append | Extend) and s.buffer in written_by(loop) for s in walk(loop.body)
    ):
        return "it also collects elements, which must stay in order"
    if work >= chunking.repeated_work:
        return "its elements would be computed twice, and cost too much"
    monoids = [histogram.monoid for histogram in split.histograms]
    if monoids and all(m.combine.results == m.rights for m in monoids):
        return "it only overwrites"
    if monoids and chunking.has_atomics and all(is_atomic(m.primitives, m.lefts) for m in monoids):
        return "atomic operations do better"
    return None


def is_atomic(primitives: Sequence[str | None], operands: Sequence[Value]) -> bool:
    """Whether a GPU has an atomic operation for each component of an operator."""
    pairs = zip(primitives, (x.dtype or INT for x in operands), strict=True)
    return all(name not in (None, "mul") and t.is_integer and t.bits >= 32 for name, t in pairs)


def _depth(block: Block) -> int:
    inner = (_depth(b) + isinstance(s, Each | DoWhile) for s in block.statements for b in blocks(s))
    return min(max(inner, default=0), _LEVELS)


class _Chunks(Builder):
    """The loop is split if it is `fewest` times as long as the `shortest` chunk."""

    def __init__(self, split: Split, chunking: Chunking) -> None:
        super().__init__()
        self.split, self.loop = split, split.loop
        shapes = [shape_of(v) for v in split.running + split.final]
        self.grain = grain = chunking.arrays if any(shapes) else chunking.scans
        depth = max((histogram.depth for histogram in split.histograms), default=0)
        each = self.integer("max", Poly.total(elements(s[depth:]) for s in shapes if s), 1)
        # A step whose loops nest deeper than its arrays does more than combine them.
        deeper = max(0, _depth(self.loop.body) - max([1, *map(len, shapes)]))
        start_up = max(1, grain.least // _TYPICAL_TRIPS**deeper)
        work = Poly.total(map(elements, shapes)) * grain.per_element + start_up
        each = self.integer("max", each * self._inner_steps(self.loop), 1)
        self.shortest, self.fewest = self.parts(work, each), as_size(max(grain.fewest, 2))
        least = start_up // each.value if each.value else grain.per_element
        self.is_short = (self.loop.size.value or inf) < max(grain.fewest, 2) * least
        if depth and chunking.has_atomics:
            self.fewest = self.integer("max", elements(shapes[0][:depth]), self.fewest)

    def _inner_steps(self, loop: Each) -> Size:
        """Of the scatters inside a scatter. Ragged rows are taken to share the array they read."""
        inner = next((s for s in every(Each, loop.body) if s.scatters), None)
        if not (inner and loop.scatters):
            return as_size(1)
        own, steps = {self.loop.index, *defined_in(self.loop.body)}, inner.size
        if not steps.atoms.isdisjoint(own):
            steps = as_size(_TYPICAL_TRIPS)
            for load in every(Load, inner.body):
                start, whole = load.offset - as_size(inner.index), elements(load.tensor.shape)
                if start.only_atom in own - {loop.index} and own.isdisjoint(whole.atoms):
                    steps = self.integer("quot", whole, self.integer("max", self.loop.size, 1))
        return steps * self._inner_steps(inner)

    def code(self, is_repeated: bool, read: Collection[object]) -> list[Statement]:
        """What takes the loop's place. `read` has the variables that anything uses."""
        loop, defined = self.loop, definitions(self.loop)
        if self.grain.fewest == 1 and not is_repeated:  # one chunk costs no more than the loop
            for variable, value in zip(defined, self._in_chunks(read), strict=True):
                self.define(variable, value)
            return self.block.statements
        count = self.atom(self.integer("quot", loop.size, self.shortest))
        is_long, whole = self.compute("le", self.atom(self.fewest), count), fresh_copy(loop)
        with self.inside(Block()) as long:
            long.results = [*map(operand_of, self._in_chunks(read))]
        short = Block([whole], [*map(operand_of, definitions(whole))])
        return [*self.block.statements, If(defined, is_long, long, short)]

    def _in_chunks(self, read: Collection[object]) -> list[Value]:
        """Gives a value for each of the loop's `definitions`."""
        split, loop, signs = self.split, self.loop, [*self.split.signs.values()]
        # Chunks of one length, and an even number of them, leave no thread waiting for the last.
        wanted = self.integer(
            "min", self.integer("quot", loop.size, self.shortest), self.grain.most
        )
        wanted = self.integer("max", self.integer("and", wanted, -2), 1)
        length = self.integer("max", self.parts(loop.size, wanted), 1)
        count = self.integer("max", self.parts(loop.size, length), 1)
        found: Values = dict(zip(loop.state, map(value_of, loop.firsts), strict=True))
        # Row `c` has the state before chunk `c`, and the signs of the chunk before it.
        starts = self._tables([*split.running, *signs], count + 1)
        if starts:
            with self._each(count - 1, length) as (chunk, bounds):
                self._save(starts, chunk + 1, split.totals(self, *bounds))
            self._save(starts, as_size(0), found)
            unbounded: Values = dict.fromkeys(signs, Const(True, BOOL))  # the last has no ceiling
            self._save(starts, count, unbounded | {v: found[v] for v in split.signs})
            split.advance(self, starts, count - 1)
        used = [v for v in split.running if v in read]
        ends = self._tables([*split.final, *used], count)
        with self._each(count, length) as (chunk, bounds):
            before: Values = {v: self.read(starts[v], [chunk]) for v in split.running}
            after: Values = {v: self.read(starts[v], [chunk + 1]) for v in [*split.signs, *signs]}
            self._save(ends, chunk, split.run(self, *bounds, before, after))
        found |= split.combine(self, ends, count)
        found |= {v: self.read(ends[v], [count - 1]) for v in used}
        split.finish(self, found)
        return [found[v] for v in definitions(loop)]

    def _tables(self, likes: Sequence[Variable], count: Size) -> dict[Variable, Tensor]:
        shapes = {v: [count, *shape_of(v)] for v in likes}
        return {v: self.allocate(v.dtype or INT, shapes[v], self.split.origin) for v in likes}

    def _save(self, tables: Mapping[Variable, Tensor], row: Size, values: Values) -> None:
        for v in filter(values.__contains__, tables):
            self.write(tables[v], [row], values[v], self.split.origin)

    @contextmanager
    def _each(self, count: Size, length: Size) -> Iterator[tuple[Size, tuple[Size, Size]]]:
        """A map over chunks. Gives the chunk's number, and its first iteration with their count."""
        loop = self.split.helper(count)
        with self.inside(loop.body):
            first = as_size(loop.index) * length
            yield as_size(loop.index), (first, self.integer("min", length, self.loop.size - first))
        self.emit(loop)


def reduce_rows_pairwise(function: Function, chunking: Chunking) -> Function:
    """A reduction of rows of floats becomes a tree of loops, so that its error stays that of
    pairwise summation. Each loop but the outermost takes at most `row_fan_in` steps.
    """
    for block in all_blocks(function.body)[::-1]:
        for loop in [s for s in block.statements if isinstance(s, Each) and s.monoid]:
            split, out, level = Split(loop), Builder(), _LEVELS - 1
            while level and (loop.size.value or inf) <= chunking.row_fan_in**level:
                level -= 1
            if level and not split.obstacle and any((v.dtype or INT).is_float for v in loop.state):
                _tree(out, split, loop.state, as_size(0), loop.size, chunking.row_fan_in, level)
                put(block, loop, out.block.statements)
                remarks.applied(loop.origins[0], "its rows are added in a tree")
    return function


def _tree(
    out: Builder,
    split: Split,
    state: list[Variable],
    first: Size,
    count: Size,
    fan_in: int,
    level: int,
) -> None:
    """A loop that leaves the total of `count` rows in `state`, by parts of `fan_in ** level`."""
    part = fan_in**level
    loop = split.helper(out.parts(count, part))
    with out.inside(loop.body):
        done = as_size(loop.index) * part
        bounds = first + done, out.integer("min", part, count - done)
        inner = [Carrier(v.name, v.dtype or INT, shape_of(v), None).value for v in state]
        if level > 1:
            _tree(out, split, inner, *bounds, fan_in, level - 1)
        totals = inner if level > 1 else [*split.run(out, *bounds, {}, {}).values()]
        for monoid, own in split.state_groups:
            places = [*map(split.loop.state.index, own)]
            lefts, rights = [state[k] for k in places], [totals[k] for k in places]
            loop.body.results += map(operand_of, out.apply(monoid, lefts, rights, split.origin))
    loop.state, loop.firsts = state, [operand_of(value_of(x)) for x in split.loop.firsts]
    out.emit(loop)


def scan_filters(function: Function) -> Function:
    """For a GPU: each element that a filter keeps gets its place from a scan of the tests.

    if keep: append x to ys        before = scan (1 if keep else 0);  if keep: ys[before] = x
    """
    memory: dict[Tensor | None, Tensor] = {}
    for block in all_blocks(function.body):
        buffers = {s.result: s for s in block.statements if isinstance(s, Buffer)}
        for loop in [s for s in block.statements if isinstance(s, Each)]:
            tests = [s for s in loop.body.statements if isinstance(s, If)]
            appended = ((t, [s for s in t.then.statements if isinstance(s, Append)]) for t in tests)
            filters = {test: appends for test, appends in appended if appends}
            out, after = Builder(), list[Statement]()
            for test, appends in filters.items():
                count, before, following = (Var("count", INT) for _ in range(3))
                one = out.choose(test.condition, Const(1, INT), Const(0, INT))
                out.emit(Scan([count], [one], by_primitive("add", INT), [before], [following]))
                loop.state.append(count)
                loop.firsts.append(Const(0, INT))
                loop.body.results.append(following)
                for append in appends:
                    buffer, kept = buffers[append.buffer], append.buffer
                    memory[kept] = Tensor(kept.name, kept.dtype, (buffer.capacity,), kept.strides)
                    put(block, buffer, [Allocate(memory[kept], buffer.origin)])
                    put(test.then, append, [Store(memory[kept], as_size(before), append.value)])
                    (length,), kept.alias = kept.shape[0].atoms, memory[kept]
                    after.append(Arithmetic(length, as_size(count)))
                    after.append(View(kept, memory[kept], as_size(0)))
            if filters:
                first = next(iter(filters))
                put(loop.body, first, [*out.block.statements, first])
                put(block, loop, [loop, *after])
                remarks.applied(loop.origins[0], "a scan of its tests gives each element its place")
    for view in every(View, function.body):
        view.result.alias = memory.get(view.result.alias, view.result.alias)
    return function
