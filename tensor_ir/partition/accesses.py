"""Finds the reads of chunked arrays, each with what is proved of its address where it stands."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ...lang.origin import Origin
from ..nodes import (
    Block,
    Check,
    CopyOnWrite,
    DoWhile,
    Each,
    If,
    Load,
    Statement,
    Tensor,
    View,
    When,
    blocks,
)
from .indices import Below, Facts, Indices
from .plan import Access, Chunked
from .reach import Reach


def after(statement: Statement, facts: Facts, indices: Indices) -> Facts:
    """What holds once a statement has run."""
    match statement:
        case Check(condition):
            return indices.assuming(facts, condition)
        case When(condition, body):
            premises = indices.implied(condition)
            if all(premises):
                needed = frozenset(premise for premise in premises if premise)
                checks = (s.condition for s in body.statements if isinstance(s, Check))
                more = [(needed, f) for c in checks for f in indices.implied(c) if f]
                return replace(facts, pending=(*facts.pending, *more))
    return facts


def inside(statement: Statement, block: Block, facts: Facts, indices: Indices) -> Facts:
    """What holds in one of a statement's blocks."""
    match statement:
        case If(condition=condition, then=then) | When(condition, then):
            return indices.assuming(facts, condition, block is then)
        case Each(size=size):
            return facts.given([indices.expand(size) - 1])
    return facts


def origin_of(statement: Statement, otherwise: Origin) -> Origin:
    if isinstance(statement, Each):
        return statement.origins[-1]
    return statement.origin if isinstance(statement, DoWhile | CopyOnWrite) else otherwise


class Accesses:
    def __init__(self, indices: Indices, arrays: Mapping[Tensor, Chunked]) -> None:
        self.indices, self.arrays = indices, arrays

    def of(self, statement: Statement, facts: Facts, origin: Origin) -> Iterator[Access]:
        """Those in a statement, at any depth."""
        match statement:
            case Load(_, tensor, offset) if tensor in self.arrays:
                offset = self.indices.expand(offset)
                yield Access(statement, self.arrays[tensor], offset, facts, origin)
            case View(view, tensor, offset) if tensor in self.arrays:
                for size, stride in zip(view.shape, view.strides, strict=True):
                    index = Var("i", INT)
                    self.indices.definitions[index] = Below(size)
                    offset += as_size(index) * stride
                offset = self.indices.expand(offset)
                yield Access(statement, self.arrays[tensor], offset, facts, origin)
        for block in blocks(statement):
            known = inside(statement, block, facts, self.indices)
            for inner in block.statements:
                yield from self.of(inner, known, origin_of(statement, origin))
                known = after(inner, known, self.indices)

    def walkers(self, access: Access) -> set[Var]:
        """The indices and data that take it over more rows as the array grows."""
        reach = Reach(self.indices, access.facts)
        row = reach.growth(access.array.stride)
        return {var for var, extent in reach.extents(access.offset).items() if extent > row}

    def changes_row(self, access: Access, index: Var) -> bool:
        """Whether each step of the index takes it to other rows."""
        line, stride = access.offset.linear_in(index), access.array.stride
        if not (line and line[0].terms and len(stride.terms) == 1):
            return False
        ((factors, k),) = stride.terms.items()
        return all(factors <= term and j % k == 0 for term, j in line[0].terms.items())
