"""Appends Tensor IR statements to a block, and keeps index arithmetic symbolic."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from ..lang.dtypes import BOOL, INT, DType
from ..lang.operands import Atom, Const, Size, Var, as_atom, as_size
from ..lang.origin import Origin
from ..lang.poly import Poly
from ..lang.primitives import PRIMITIVES
from .copying import fresh_copier
from .nodes import (
    Allocate,
    Arithmetic,
    Block,
    Compute,
    Each,
    Force,
    Given,
    Histogram,
    If,
    Load,
    Monoid,
    Operand,
    Select,
    Statement,
    Store,
    Tensor,
    Value,
    Variable,
    View,
    atom_of,
    every,
    row_major,
    value_of,
)

Destination = Callable[[Sequence[Size]], Tensor]  # memory for an array, once its shape is known


class Builder:
    def __init__(self) -> None:
        self.block = Block()
        self.sizes: dict[Atom, Size] = {}
        self.viewed: dict[Tensor, tuple[Tensor, Size]] = {}

    def emit(self, statement: Statement) -> None:
        self.block.statements.append(statement)

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        yield block
        self.block = outer

    def size(self, atom: Value) -> Size:
        return self.sizes.get(atom_of(atom)) or as_size(atom_of(atom))

    def atom(self, size: Size) -> Atom:
        if known := as_atom(size):
            return known
        result = Var("k", INT, stands_for=size)
        self.sizes[result] = size
        self.emit(Arithmetic(result, size))
        return result

    def compute(self, name: str, *operands: Atom, dtype: DType = BOOL) -> Var:
        result = Var("t", dtype)
        self.emit(Compute(result, PRIMITIVES[name], operands))
        return result

    def allocate(self, dtype: DType, shape: Sequence[Size], origin: Origin) -> Tensor:
        tensor = Tensor(origin.name, dtype, tuple(shape), row_major(shape))
        self.emit(Allocate(tensor, origin))
        return tensor

    def view(
        self, base: Tensor, offset: Size, shape: Sequence[Size], strides: Sequence[Size]
    ) -> Tensor:
        result = Tensor(base.name, base.dtype, tuple(shape), tuple(strides), base.root)
        self.emit(View(result, base, offset))
        self.viewed[result] = base, offset
        return result

    def row(self, tensor: Tensor, index: Sequence[Size]) -> Tensor:
        depth = len(index)
        shape, strides = tensor.shape[depth:], tensor.strides[depth:]
        return self.view(tensor, offset_of(tensor.strides, index), shape, strides)

    def load(self, tensor: Tensor, index: Sequence[Size]) -> Var:
        result = Var("x", tensor.dtype)
        self.emit(Load(result, *self._address(tensor, index)))
        return result

    def write(self, tensor: Tensor, index: Sequence[Size], value: Value, origin: Origin) -> None:
        """Stores a scalar, or copies an array, at an index."""
        if not isinstance(value, Tensor):
            self.emit(Store(*self._address(tensor, index), value))
            return
        i = Var("i", INT)
        with self.inside(Block()) as body:
            at = [as_size(i)]
            self.write(tensor, [*index, *at], self.read(value, at), origin)
        is_copy = not index and all(t.is_dense and not t.alias for t in (tensor, value))
        self.emit(Each(i, value.shape[0], body, [origin], is_copy=is_copy))

    def read(self, tensor: Tensor, index: Sequence[Size]) -> Value:
        """An element, or a row."""
        return (self.row if len(index) < len(tensor.shape) else self.load)(tensor, index)

    @contextmanager
    def nest(
        self, shape: Sequence[Size], origin: Origin, updating: Monoid | None = None
    ) -> Iterator[list[Size]]:
        """Loops over a shape, around what is written inside. Gives their indices.

        If they are `updating` memory by an operator that forces a delay, they stay in order: a task
        would start again, and count some elements twice.
        """
        in_order = bool(updating and every(Force, updating.combine))
        indices = [Var("i", INT) for _ in shape]
        with self.inside(Block()) as body:
            yield [*map(as_size, indices)]
        for i, size in zip(indices[::-1], shape[::-1], strict=True):
            body = Block([Each(i, size, body, [origin], scatters=in_order)])
        self.block.statements += body.statements

    def fill(self, tensor: Tensor, value: Atom, origin: Origin) -> None:
        with self.nest(tensor.shape, origin) as index:
            self.write(tensor, index, value, origin)

    def apply(
        self, monoid: Monoid, lefts: Sequence[Value], rights: Sequence[Value], origin: Origin
    ) -> list[Value]:
        """The operator's result. One on scalars goes over arrays element by element."""
        if isinstance(lefts[0], Tensor) and all(isinstance(x, Var) for x in monoid.lefts):
            arrays = [x for x in (*lefts, *rights) if isinstance(x, Tensor)]
            results = [self.allocate(x.dtype, x.shape, origin) for x in arrays[: len(lefts)]]
            with self.nest(lefts[0].shape, origin) as index:
                both = [self.load(array, index) for array in arrays]
                items = self.apply(monoid, both[: len(lefts)], both[len(lefts) :], origin)
                for result, item in zip(results, items, strict=True):
                    self.write(result, index, item, origin)
            return [*results]
        block, atoms = Block([], monoid.combine.results), dict[Var, Atom]()
        for variable, value in zip(monoid.lefts + monoid.rights, [*lefts, *rights], strict=True):
            if isinstance(variable, Tensor) and isinstance(value, Tensor):
                dense = value if value.is_dense else self.copy(value, origin)
                block.statements.append(View(variable, dense, as_size(0)))
            elif isinstance(variable, Var) and not isinstance(value, Tensor):
                atoms[variable] = value
        block.statements += monoid.combine.statements
        block = fresh_copier(block, atoms)(block)
        self.block.statements += block.statements
        return [*map(value_of, block.results)]

    def accumulate(
        self,
        bins: list[Tensor],
        key: Sequence[Size],
        values: Sequence[Value],
        monoid: Monoid,
        origin: Origin,
    ) -> None:
        """Combines scalars, or rows of one shape, into the bins at `key`."""
        with self.nest(bins[0].shape[len(key) :], origin, monoid) as place:
            items = [self.load(x, place) if isinstance(x, Tensor) else x for x in values]
            self.emit(Histogram(bins, (*key, *place), len(key), items, monoid))

    def define(self, variable: Variable, value: Value) -> None:
        """Gives a value a second name. A later copy makes an array's views those of its memory."""
        if isinstance(variable, Tensor) and isinstance(value, Tensor):
            self.emit(View(variable, value, as_size(0)))
        elif isinstance(variable, Var) and not isinstance(value, Tensor):
            self.emit(Select(variable, Const(True, BOOL), value, value))

    def choose(self, condition: Atom, then: Atom, otherwise: Atom) -> Var:
        self.emit(Select(result := Var("t", then.dtype), condition, then, otherwise))
        return result

    def integer(self, name: str, a: Size | int, b: Size | int) -> Size:
        """A primitive on two `Int`s, done now if they are constants."""
        atoms = [self.atom(as_size(x) if isinstance(x, int) else x) for x in (a, b)]
        known = [atom.value for atom in atoms if isinstance(atom, Const)]
        if len(known) == len(atoms):
            return as_size(int(PRIMITIVES[name].evaluate(known, INT, INT)))
        return as_size(self.compute(name, *atoms, dtype=INT))

    def parts(self, count: Size, each: Size | int) -> Size:
        """How many parts of `each` it takes to hold `count`."""
        return self.integer("quot", count + each - 1, each)

    def _address(self, tensor: Tensor, index: Sequence[Size]) -> tuple[Tensor, Size]:
        """An offset from the tensor behind all views, so the whole address is one polynomial."""
        offset = offset_of(tensor.strides, index)
        while tensor in self.viewed:
            tensor, start = self.viewed[tensor]
            offset += start
        return tensor, offset

    def dense(self, tensor: Tensor, origin: Origin) -> Tensor:
        """The same elements in row-major order. Strides that are not known yet may be right."""
        wanted = row_major(tensor.shape)
        unequal = [(a, b) for a, b in zip(tensor.strides, wanted, strict=True) if a != b]
        if not all(stride.only_atom for stride, _ in unequal):
            return self.copy(tensor, origin)
        tests = [self.compute("eq", self.atom(a), self.atom(b)) for a, b in unequal]
        is_dense = reduce(partial(self.compute, "and"), tests)
        with self.inside(Block()) as same:
            same.results.append(Given(self.view(tensor, as_size(0), tensor.shape, wanted)))
        with self.inside(Block()) as copied:
            copied.results.append(Given(self.copy(tensor, origin)))
        result = Tensor(tensor.name, tensor.dtype, tensor.shape, wanted)
        self.emit(If([result], is_dense, same, copied))
        return result

    def copy(self, tensor: Tensor, origin: Origin) -> Tensor:
        result = self.allocate(tensor.dtype, tensor.shape, origin)
        self.write(result, [], tensor, origin)
        return result


def offset_of(strides: Sequence[Size], index: Sequence[Size]) -> Size:
    return Poly.total(i * stride for i, stride in zip(index, strides, strict=False))


class Carrier:
    """The variables through which a value leaves a branch or goes round a loop.

    A tensor needs one for each size and stride that is not already known (given as None).
    """

    def __init__(
        self,
        name: str,
        dtype: DType,
        shape: Sequence[Size | None],
        strides: Sequence[Size | None] | None,
    ) -> None:
        """`strides` is None for a dense tensor."""
        self.sizes = {
            axis: Var("n", INT, is_natural=True) for axis, size in enumerate(shape) if size is None
        }
        self.strides = {k: Var("s", INT) for k, step in enumerate(strides or ()) if step is None}
        own_shape = tuple(size or as_size(self.sizes[axis]) for axis, size in enumerate(shape))
        own_strides = [s or as_size(self.strides[axis]) for axis, s in enumerate(strides or ())]
        self.is_dense = strides is None
        steps = tuple(own_strides) or row_major(own_shape)
        self.value: Variable = Tensor(name, dtype, own_shape, steps) if shape else Var(name, dtype)
        self.variables: list[Variable] = [*self.sizes.values(), *self.strides.values(), self.value]

    @staticmethod
    def joining(a: Value, b: Value) -> "Carrier":
        if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
            assert a.dtype
            return Carrier("r", a.dtype, [], None)
        shape, strides = (
            [x if x == y else None for x, y in zip(*pair, strict=True)]
            for pair in ((a.shape, b.shape), (a.strides, b.strides))
        )
        return Carrier(a.name, a.dtype, shape, None if a.is_dense and b.is_dense else strides)

    def operands(
        self, builder: Builder, value: Value, origin: Origin | None = None
    ) -> list[Operand]:
        """What the variables take from `value`. Given an `origin`, it may be copied to fit."""
        if not isinstance(value, Tensor):
            return [value]
        if self.is_dense and not value.is_dense:
            assert origin
            value = builder.dense(value, origin)
        sizes = [value.shape[k] for k in self.sizes] + [value.strides[k] for k in self.strides]
        return [*map(builder.atom, sizes), Given(value)]
