"""The reference interpreter of Core. It is the tests' oracle: nothing that users run calls it.

It is as plain as it can be. An array is a list of rows, a node is evaluated when it is first
needed, and reductions go left to right.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..lang import numbers
from ..lang.diagnostics import Diagnostic, RunError
from ..lang.dtypes import BOOL, INT
from ..lang.origin import Origin
from ..lang.signature import CFunction, Failure
from ..lang.source import Source, Span
from .nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Call,
    Check,
    Const,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Histogram,
    Index,
    Invoke,
    Loop,
    Monoid,
    Node,
    Op,
    Polynomial,
    Procedure,
    Project,
    Reduce,
    Regular,
    Scan,
    Search,
    Select,
    Size,
    Splice,
    Table,
    Update,
    While,
)
from .simplify import arrays

_NOWHERE = Span(Source("", ""), 0, 0)


class Rows:
    """`inner` gives the shape of a row, for when there is none to ask."""

    def __init__(self, rows: Sequence[Any], inner: Callable[[], Sequence[int]]) -> None:
        self.rows, self.inner = rows, inner

    def size(self, axis: int) -> int:
        if axis == 0:
            return len(self.rows)
        return int(self.rows[0].size(axis - 1)) if self.rows else self.inner()[axis - 1]


def interpret(
    function: Function, arguments: Sequence[np.ndarray], evaluator: type[Frame] | None = None
) -> list[np.ndarray]:
    """Takes and gives one array for each flattened parameter. Scalars are arrays of rank 0."""
    values: dict[Node, Any] = {}
    for argument, given in zip(function.arguments, arguments, strict=True):
        parts = (given.real, given.imag) if argument.flat_type.is_complex else (given,)
        values.update(zip(argument.parts, map(_from_numpy, parts), strict=True))
        values.update(zip(argument.sizes, given.shape, strict=True))
    frame = (evaluator or Frame)(values)
    for precondition in function.preconditions:
        frame[precondition]
    leaves = iter([_to_numpy(frame[node], node, function.span) for node in function.results])
    return [
        _complex(next(leaves), next(leaves)) if p.is_complex else next(leaves)
        for p in function.flat_types
    ]


def _complex(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    return np.stack([real, imaginary], axis=-1).view(f"c{2 * real.itemsize}")[..., 0]


def _from_numpy(array: np.ndarray) -> Any:
    if not array.ndim:
        return array.item()
    return Rows([_from_numpy(np.asarray(row)) for row in array], lambda: array.shape[1:])


def _to_numpy(value: Any, node: Node, span: Span) -> np.ndarray:
    elements = np.array(_regular(value, node.rank, span), node.dtype.numpy_name)
    return elements.reshape([value.size(axis) for axis in range(node.rank)])


def _regular(value: Any, depth: int, span: Span) -> list[Any]:
    """The parts at a depth, down to which the rows must agree."""
    level = [value]
    for _ in range(depth):
        if len({len(part.rows) for part in level}) > 1:
            raise RunError(Diagnostic("RaggedRows", "the rows differ in length", span))
        level = [row for part in level for row in part.rows]
    return level


def _call_c(
    callee: CFunction, operands: Sequence[Node], values: list[Any], span: Span
) -> list[Any]:
    given = [_to_numpy(value, node, span) for value, node in zip(values, operands, strict=True)]
    function, dtype = ctypes.CDLL(None)[callee.name], callee.returns
    whole = dtype if dtype and dtype is not BOOL else INT  # true if any bit is set
    function.restype = np.ctypeslib.as_ctypes_type(whole.numpy_name)
    answer = function(*(x.ctypes if x.ndim else np.ctypeslib.as_ctypes(x) for x in given))
    numbers_ = [numbers.convert(answer != 0 if dtype is BOOL else answer, dtype)] if dtype else []
    return [*numbers_, *(_from_numpy(given[k]) for k in callee.written)]


def _fail(failure: Failure, values: list[object]) -> RunError:
    return RunError(failure.diagnostic(values))


class Frame:
    """Values for one iteration's variables, and for the nodes that depend on them."""

    def __init__(self, values: Mapping[Any, Any], parent: Frame | None = None) -> None:
        self.bound, self.values, self.parent = set(values), dict(values), parent

    def __getitem__(self, node: Node) -> Any:
        if self.parent and node.free.isdisjoint(self.bound):
            return self.parent[node]
        if node not in self.values:
            self.values[node] = self.loop(node) if isinstance(node, Loop) else self.compute(node)
        return self.values[node]

    def all(self, nodes: Sequence[Node]) -> list[Any]:
        return [self[node] for node in nodes]

    def whole(self, nodes: Sequence[Node], origin: Origin) -> list[Any]:
        """Values that must be rectangles."""
        for node in nodes:
            _regular(self[node], node.rank, origin.span)
        return self.all(nodes)

    def inner(self, params: Sequence[Node], values: Sequence[Any]) -> Frame:
        return type(self)(dict(zip(params, values, strict=True)), self)

    def compute(self, node: Node) -> Any:
        match node:
            case Const(value):
                return value
            case Table(bits, dtype):
                return _from_numpy(bits.view(dtype.numpy_name))
            case Op(primitive, operands, dtype):
                return primitive.evaluate(self.all(operands), operands[0].dtype, dtype)
            case Polynomial(poly):
                terms = poly.terms.items()
                return INT.wrap(sum(k * math.prod(self[x] ** n for x, n in m) for m, k in terms))
            case Call(routine, operands):
                callee = Frame(dict(zip(routine.inputs, self.all(operands), strict=True)))
                return callee[routine.result]
            case ForeignCall(symbol, operands, dtype):
                function = CFunction(symbol, _NOWHERE, returns=dtype)
                return _call_c(function, operands, self.all(operands), _NOWHERE)[0]
            case Select(condition, then, otherwise):
                return self[then if self[condition] else otherwise]
            case Check(condition, failure, values):
                if not self[condition]:
                    raise _fail(failure, self.all(values))
                return True
            case After(effects, value):
                self.all(effects)
                return self[value]
            case Regular(array, axis, origin):
                _regular(self[array], axis + 1, origin.span)
                return 0
            case Size(array, axis):
                return self[array].size(axis)
            case Index(array, index):
                assert self[index] >= 0, "Core's indices are always in range"
                return self[array].rows[self[index]]
            case ArrayLiteral(items, origin):
                return Rows(self.whole(items, origin), list)
            case Update(array, indices, value, origin):
                old, new = self.whole([array, value], origin)
                return _replaced(old, self.all(indices), new)
            case Splice(array, starts, steps, block, origin):
                old, new = self.whole([array, block], origin)
                return _spliced(old, self.all(starts), self.all(steps), new)
            case Append(array, rows, at_front, origin):
                old, new = self.whole([array, rows], origin)
                return Rows(new.rows + old.rows if at_front else old.rows + new.rows, new.inner)
            case Project(loop, position):
                return self[loop][position]
        raise AssertionError(f"{type(node).__name__} has no value here")

    def loop(self, loop: Loop) -> list[Any]:
        match loop:
            case Invoke(Procedure() as callee, operands, origin):
                given = zip(callee.parameters, self.whole(operands, origin), strict=True)
                return type(self)(dict(given)).whole(callee.results, origin)
            case Invoke(CFunction() as callee, operands, origin):
                return _call_c(callee, operands, self.all(operands), origin.span)
            case Build(size, index, values):
                frames = (self.inner([index], [i]) for i in range(self[size]))
                return self.collect(loop, 0, [frame.all(values) for frame in frames])
            case FlatMap(size, index, keep, values, spread):
                frames = (self.inner([index], [i]) for i in range(self[size]))
                rows: list[Sequence[Any]] = [frame.all(values) for frame in frames if frame[keep]]
                if spread:
                    columns = ([part.rows for part in parts] for parts in rows)
                    rows = [row for own in columns for row in zip(*own, strict=True)]
                return [*self.collect(loop, 0, rows), len(rows)]
            case Search(size, index, test):
                hits = (i for i in range(self[size]) if self.inner([index], [i])[test])
                first = next(hits, self[size])
                return [first < self[size], first]
            case Reduce(size, index, values, monoid):
                state = self.all(monoid.units)
                for i in range(self[size]):
                    state = self.combine(monoid, state, self.inner([index], [i]).all(values))
                return state
            case Histogram(size, index, keep, indices, values, firsts, monoid):
                state = self.whole(firsts, loop.origin)
                for i in range(self[size]):
                    if (frame := self.inner([index], [i]))[keep]:
                        place, added = frame.all(indices), frame.whole(values, loop.origin)
                        old = [reduce(lambda part, k: part.rows[k], place, x) for x in state]
                        new = [self.by_elements(monoid, old, added, k) for k in range(len(old))]
                        state = [_replaced(x, place, y) for x, y in zip(state, new, strict=True)]
                return state
            case Fold(size, index, params, firsts, _, outputs):
                state, rows = self.whole(firsts, loop.origin), []
                for i in range(self[size]):
                    frame = self.inner([index, *params], [i, *state]).step(loop)
                    state = frame.whole(loop.nexts, loop.origin)
                    rows.append(frame.all(outputs))
                return state + self.collect(loop, len(params), rows)
            case While(params, firsts, condition, nexts):
                state = self.whole(firsts, loop.origin)
                while (frame := self.inner(params, state))[condition]:
                    state = frame.whole(nexts, loop.origin)
                return state
        raise AssertionError(loop)

    def step(self, loop: Fold) -> Frame:
        """The frame of an iteration, with its running totals if it is a scan's."""
        if not isinstance(loop, Scan):
            return self
        state, values = self.all(loop.state), self.whole(loop.values, loop.origin)
        return self.inner(loop.nexts, self.combine(loop.monoid, state, values))

    def combine(self, monoid: Monoid, lefts: list[Any], rights: list[Any]) -> list[Any]:
        return self.inner(monoid.lefts + monoid.rights, lefts + rights).all(monoid.combined)

    def by_elements(self, monoid: Monoid, lefts: list[Any], rights: list[Any], k: int) -> Any:
        """Component `k` of the operator, on each element. It reads only those of its own shape."""
        if not isinstance(lefts[k], Rows):
            return self.inner(monoid.lefts + monoid.rights, lefts + rights)[monoid.combined[k]]

        def at(side: list[Any], j: int) -> list[Any]:
            return [x.rows[j] if isinstance(x, Rows) and j < len(x.rows) else None for x in side]

        count = len(lefts[k].rows)
        return Rows(
            [self.by_elements(monoid, at(lefts, j), at(rights, j), k) for j in range(count)], list
        )

    def collect(self, loop: Loop, start: int, rows: Sequence[Sequence[Any]]) -> list[Rows]:
        """The loop's array results from position `start` on, from each iteration's part of them."""
        made = [node for node in arrays.results(loop)[start:] if node.rank]
        return [
            Rows([row[k] for row in rows], partial(self.inner_sizes, array))
            for k, array in enumerate(made)
        ]

    def inner_sizes(self, array: Node) -> list[int]:
        known = (arrays.known_size(array, axis) for axis in range(1, array.rank))
        return [self[size] if size else 0 for size in known]


def is_empty(value: Any) -> bool:
    """Whether it is an array without elements."""
    return isinstance(value, Rows) and (not value.rows or is_empty(value.rows[0]))


def _replaced(array: Any, indices: Sequence[int], value: Any) -> Any:
    if not indices:
        return array if is_empty(value) else value  # so the array keeps its inner sizes
    rows = list(array.rows)
    rows[indices[0]] = _replaced(rows[indices[0]], indices[1:], value)
    return Rows(rows, list)


def _spliced(array: Any, starts: Sequence[int], steps: Sequence[int], block: Any) -> Any:
    if not starts:
        return _replaced(array, [], block)
    rows = list(array.rows)
    for k, part in enumerate(block.rows):
        place = starts[0] + k * steps[0]
        rows[place] = _spliced(rows[place], starts[1:], steps[1:], part)
    return Rows(rows, array.inner)
