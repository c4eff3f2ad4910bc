"""Rewrites that keep a function's meaning, and give it a form that can be partitioned."""

from dataclasses import replace

from ...lang.dtypes import BOOL, INT
from ...lang.numbers import convert
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ..builder import Builder
from ..dataflow import free_in, reads, written_by
from ..nodes import (
    Allocate,
    Block,
    Compute,
    Each,
    Given,
    Load,
    Monoid,
    Reduction,
    Result,
    Scan,
    Select,
    Statement,
    Store,
    Tensor,
    Value,
    View,
    all_blocks,
    operand_of,
    put,
    row_major,
    walk,
)
from .indices import Indices


def zero(like: Var | Tensor) -> Const:
    assert like.dtype
    return Const(convert(0, like.dtype), like.dtype)


def join_views(body: Block) -> None:
    """A view of a view becomes one of the array behind both, so that it shows what it covers."""
    views: dict[Tensor, View] = {}
    for view in walk(body):
        if isinstance(view, View):
            if earlier := views.get(view.base):
                view.base, view.offset = earlier.base, earlier.offset + view.offset
            views[view.result] = view


def sink_views(body: Block) -> None:
    """A view follows the loop that fills its array, since that decides whether it is in chunks."""
    for block in all_blocks(body):
        for view in [s for s in block.statements if isinstance(s, View)]:
            for later in block.statements[block.statements.index(view) + 1 :]:
                if view.result in free_in(Block([later])):
                    break
                if isinstance(later, Each) and view.base in written_by(later):
                    put(block, view, [])
                    put(block, later, [later, view])
                    break


def copy_of(given: Given, body: Block, origin: Origin) -> list[Statement]:
    """The statements of a copy, which `given` then holds."""
    builder = Builder()
    builder.viewed = {s.result: (s.base, s.offset) for s in walk(body) if isinstance(s, View)}
    given.tensor = builder.copy(given.tensor, origin)
    return builder.block.statements


def in_arena(result: Result, origin: Origin) -> list[Statement]:
    """Memory that serves in place of the caller's."""
    tensor = result.result
    if tensor.is_dense:
        return [Allocate(tensor, origin)]
    shape = (*tensor.shape, as_size(2))  # half of a complex array
    memory = Tensor(tensor.name, tensor.dtype, shape, row_major(shape))
    return [Allocate(memory, origin), View(tensor, memory, as_size(0))]


def copy_last(block: Block, result: Result, origin: Origin) -> Tensor:
    """Has one loop write a result, at the end of its block. Gives the result's new tensor."""
    old, builder = result.result, Builder()
    new = Tensor(old.name, old.dtype, old.shape, old.strides)
    put(block, result, in_arena(result, origin))
    builder.emit(replace(result, result=new))
    builder.write(new, [], old, origin)
    block.statements += builder.block.statements
    return new


def search_for(load: Load, elements: Size, origin: Origin) -> Each:
    """A reduction that gives the loaded element. Only the iteration at its offset need be run."""
    dtype, index, builder = load.result.dtype, Var("i", INT), Builder()
    element = Var("x", dtype)
    builder.emit(Load(element, load.tensor, as_size(index)))
    values: list[Atom] = [builder.compute("eq", index, builder.atom(load.offset)), element]
    left, right, either = ([Var("found", BOOL), Var("x", dtype)] for _ in range(3))
    steps: list[Statement] = [
        Compute(either[0], PRIMITIVES["or"], (left[0], right[0])),
        Select(either[1], right[0], right[1], left[1]),
    ]
    results, combine = [Var("found", BOOL), load.result], Block(steps, [*either])
    units: list[Value] = [Const(False, BOOL), zero(element)]
    last = Monoid(units, [*left], [*right], combine, False, [None] * 2)
    return Each(index, elements, builder.block, [origin], [Reduction(results, values, last)])


def reduce_in_order(loop: Each) -> None:
    """Makes plain state of a loop's reductions and scans."""
    builder, origin = Builder(), loop.origins[0]
    for s in loop.body.statements:
        if not isinstance(s, Scan):
            builder.emit(s)
        elif s.afters:
            values = [*s.state, *builder.apply(s.monoid, s.state, s.values, origin)]
            for variable, value in zip(s.befores + s.afters, values, strict=True):
                builder.define(variable, value)
    loop.body.statements = builder.block.statements
    for r in loop.reductions:
        loop.body.results += map(operand_of, builder.apply(r.monoid, r.results, r.values, origin))
        loop.state += r.results
        loop.firsts += map(operand_of, r.monoid.units)
    loop.reductions, loop.monoid = [], None


def turn(body: Block, tensor: Tensor, axis: int, indices: Indices) -> bool:
    """Makes an axis of a dense tensor the first, if each use has a loop's index for every axis."""
    sizes = {s.index: s.size for s in walk(body) if isinstance(s, Each)}
    order = [axis, *(k for k in range(len(tensor.shape)) if k != axis)]
    shape = tuple(tensor.shape[k] for k in order)
    strides = tuple(stride * tensor.strides[-1] for stride in row_major(shape))
    offsets: dict[Load | Store, Size] = {}
    for use in (statement for statement in walk(body) if tensor in reads(statement)):
        if not isinstance(use, Load | Store):
            return False
        rest, offsets[use] = use.offset, as_size(0)
        for k, stride in zip(order, strides, strict=True):
            for i in sorted(rest.atoms & sizes.keys(), key=lambda var: var.id):
                line, is_as_long = rest.linear_in(i), indices.same_count(sizes[i], tensor.shape[k])
                if line and line[0] == tensor.strides[k] and is_as_long:
                    rest, offsets[use] = line[1], offsets[use] + as_size(i) * stride
                    break
        if rest.terms:
            return False
    tensor.shape, tensor.strides = shape, strides
    for use, offset in offsets.items():
        use.offset = offset
    return True
