"""The interpreter, but computing no element that nothing needs.

The language lets an error in such an element go unreported. So an error that this one meets must
be reported, and one that only the interpreter meets may be.
"""

from collections.abc import Sequence
from functools import cache, partial
from operator import getitem

from arrlang.core_ir.interpreter import Frame, Rows, is_empty
from arrlang.core_ir.nodes import (
    Append,
    ArrayLiteral,
    Build,
    FlatMap,
    Fold,
    Regular,
    Splice,
    Update,
    bare,
)
from arrlang.core_ir.simplify import arrays
from arrlang.lang.diagnostics import RunError


class _Thunks(Sequence):
    def __init__(self, thunks):
        self._thunks = [cache(thunk) for thunk in thunks]

    def __len__(self):
        return len(self._thunks)

    def __getitem__(self, index):
        return self._thunks[index]()


class LazyFrame(Frame):
    def compute(self, node):
        match node:
            case ArrayLiteral(items):
                return Rows(_Thunks(self._later(item) for item in items), list)
            case Update(array, indices, value):
                return _replaced(self[array], self.all(indices), self._later(value))
            case Splice(array, starts, steps, block):
                return _spliced(self[array], self.all(starts), self.all(steps), self[block])
            case Append(array, added, at_front):
                parts = self.all([added, array] if at_front else [array, added])
                rows = (partial(getitem, xs.rows, k) for xs in parts for k in range(len(xs.rows)))
                return Rows(_Thunks(rows), self[added].inner)
            case Regular(array, axis):
                try:
                    return super().compute(node)
                except RunError as error:
                    # The checks of a row that has elements may wait until one of those is read.
                    if error.code == "RaggedRows" or not self[bare(arrays.size(array, axis))]:
                        raise
                    return 0
        return super().compute(node)

    def loop(self, loop):
        match loop:
            case Build(size, index, values):
                frames = [self.inner([index], [i]) for i in range(self[size])]
                return self._arrays(loop, 0, [[f._later(v) for v in values] for f in frames])
            case FlatMap(size, index, keep, values, spread):
                frames = [f for i in range(self[size]) if (f := self.inner([index], [i]))[keep]]
                if spread:
                    rows = [
                        [partial(lambda f, v, j: f[v].rows[j], f, v, j) for v in values]
                        for f in frames
                        for j in range(len(f[values[0]].rows))
                    ]
                else:
                    rows = [[f._later(v) for v in values] for f in frames]
                return [*self._arrays(loop, 0, rows), len(rows)]
            case Fold():
                return self._fold(loop)
        return super().loop(loop)

    def _fold(self, loop):
        """An output needs the steps before its own, and the last state needs them all."""
        count, frames = self[loop.size], []

        def state(i):
            return frame(i - 1).all(loop.nexts) if i else self.all(loop.firsts)

        def frame(i):
            while (k := len(frames)) <= i:
                frames.append(self.inner([loop.index, *loop.state], [k, *state(k)]).step(loop))
            return frames[i]

        lasts = [partial(lambda k: state(count)[k], k) for k in range(len(loop.state))]
        rows = [
            [partial(lambda i, output: frame(i)[output], i, output) for output in loop.outputs]
            for i in range(count)
        ]
        made = self._arrays(loop, len(lasts), rows)
        return _Thunks([*lasts, *(partial(getitem, made, k) for k in range(len(made)))])

    def _later(self, node):
        return lambda: self[node]

    def _arrays(self, loop, start, rows):
        made = [node for node in arrays.results(loop)[start:] if node.rank]
        return [
            Rows(_Thunks(row[k] for row in rows), partial(self.inner_sizes, array))
            for k, array in enumerate(made)
        ]


def _replaced(array, indices, value):
    def row(i):
        if i != indices[0]:
            return array.rows[i]
        if indices[1:]:
            return _replaced(array.rows[i], indices[1:], value)
        new = value()
        return array.rows[i] if is_empty(new) else new

    return Rows(_Thunks(partial(row, i) for i in range(len(array.rows))), list)


def _spliced(array, starts, steps, block):
    if not starts:
        return array if is_empty(block) else block
    sources = {starts[0] + k * steps[0]: k for k in range(len(block.rows))}

    def row(i):
        if i not in sources:
            return array.rows[i]
        new = block.rows[sources[i]]
        return _spliced(array.rows[i], starts[1:], steps[1:], new) if isinstance(new, Rows) else new

    return Rows(_Thunks(partial(row, i) for i in range(len(array.rows))), array.inner)
