"""Appends Tensor IR statements to a block, and keeps index arithmetic symbolic."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..lang.dtypes import BOOL, INT, DType
from ..lang.operands import Atom, Size, Var, as_atom, as_size
from ..lang.origin import Origin
from ..lang.poly import Poly
from ..lang.primitives import PRIMITIVES
from .nodes import (
    Allocate,
    Arithmetic,
    Block,
    Compute,
    Each,
    Given,
    Load,
    Operand,
    Statement,
    Store,
    Tensor,
    Variable,
    View,
    row_major,
)

Value = Atom | Tensor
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
        assert not isinstance(atom, Tensor)
        return self.sizes[atom] if atom in self.sizes else as_size(atom)

    def atom(self, size: Size) -> Atom:
        if known := as_atom(size):
            return known
        result = Var("k", INT)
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
        return self.view(
            tensor, _offset(tensor, index), tensor.shape[depth:], tensor.strides[depth:]
        )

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
            item = self.row(value, at) if len(value.shape) > 1 else self.load(value, at)
            self.write(tensor, [*index, *at], item, origin)
        self.emit(Each(i, value.shape[0], body, [origin]))

    def _address(self, tensor: Tensor, index: Sequence[Size]) -> tuple[Tensor, Size]:
        """An offset from the tensor behind all views, so the whole address is one polynomial."""
        offset = _offset(tensor, index)
        while tensor in self.viewed:
            tensor, start = self.viewed[tensor]
            offset += start
        return tensor, offset

    def copy(self, tensor: Tensor, origin: Origin) -> Tensor:
        result = self.allocate(tensor.dtype, tensor.shape, origin)
        self.write(result, [], tensor, origin)
        return result


def _offset(tensor: Tensor, index: Sequence[Size]) -> Size:
    return Poly.total(i * stride for i, stride in zip(index, tensor.strides, strict=False))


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
        self.sizes = {axis: Var("n", INT) for axis, size in enumerate(shape) if size is None}
        self.strides = {
            axis: Var("s", INT) for axis, stride in enumerate(strides or ()) if stride is None
        }
        own_shape = tuple(size or as_size(self.sizes[axis]) for axis, size in enumerate(shape))
        own_strides = [s or as_size(self.strides[axis]) for axis, s in enumerate(strides or ())]
        self.is_dense = strides is None
        self.value: Variable = (
            Tensor(name, dtype, own_shape, tuple(own_strides) or row_major(own_shape))
            if shape
            else Var(name, dtype)
        )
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
            value = builder.copy(value, origin)
        sizes = [
            *(value.shape[axis] for axis in self.sizes),
            *(value.strides[axis] for axis in self.strides),
        ]
        return [*map(builder.atom, sizes), Given(value)]
