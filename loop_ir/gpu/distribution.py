"""Gives each contraction inside a map a nest of its own, which tiles can take.

    for h: for i:                       s = scratch[heads, n, n]
      s = scratch[n]                    for h: for i: for j: s[h, i, j] = sum ..
      for j: s[j] = sum ..              for h: for i: softmax s[h, i]
      softmax s                         for h: for i: for e: out[h, i, e] = sum ..
      for e: out[h, i, e] = sum ..

The inner maps are distributed first, and whole. The outermost goes a block at a time, so that the
scratch stays small.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.operands import as_size
from ...lang.poly import Poly
from ...tensor_ir.nodes import elements
from ..analysis.nests import is_map
from ..analysis.queries import bodies, changed_in, contains, every, read_in, walk
from ..analysis.row_steps import RowSteps, lets_go
from ..builder import Builder
from ..nodes import Address, Allocate, Code, If, Load, Loop, Release, Statement, Store
from ..rewriting import another_version, deep_copy, replace_inner_loops, replace_loops, rewritten
from ..tiles.distribution import with_contractions_apart
from ..transform.distribute import distributed_rows, distributed_whole
from ..transform.strip_mine import Partials
from .contractions import contraction
from .nests import Nest

_BLOCK_BYTES = 1 << 28  # of scratch, unless one row needs more
_MOST_ROW_BYTES, _MOST_TERMS = 1 << 31, 1 << 26  # beyond which the loop stays as it was


class _Steps(RowSteps):
    def stands_alone(self, statement: Statement) -> bool:
        """A nest needs a launch of its own, whereas the plain loops over a row can share one."""
        if not (isinstance(statement, Loop) and is_map(statement)):
            return False
        return contains(statement.body, Loop) and self.differing.isdisjoint(statement.limits)

    @property
    def has_product(self) -> bool:
        return bool(self.operands) or any(map(_is_product, self.steps(self.rows.body)))


def _is_product(statement: Statement) -> bool:
    if not (isinstance(statement, Loop) and is_map(statement)):
        return False
    unknown = changed_in([statement])
    return contraction(Nest.of(statement, unknown), unknown) is not None


def distribute_products(loop: Loop) -> Code:
    if loop.is_sequential:
        replace_inner_loops(loop, distribute_products)
        return [loop]
    return (_terms_first(loop) if loop.reductions else _in_blocks(loop)) or [loop]


def _terms_first(loop: Loop) -> Code | None:
    """A reduction of rows that have contractions becomes a map, and the reduction of that."""
    out, values = Builder(), [value for r in loop.reductions for value in r.values]
    with out.nested() as parted:
        arrays = [out.array(var.dtype, [loop.stop], "the terms of a sum") for var in loop.results]
        terms = Partials(loop, arrays)
        body = [*loop.body, *terms.store(values, as_size(loop.index))]
        rows = replace(loop, body=body, reductions=[])
        if not (first := [rows] if _is_product(rows) else _in_blocks(rows)):
            return None
        total = replace(deep_copy(terms.combination(loop.stop)), source=loop.source)
        out.emit(*first, total, *map(Release, arrays))
    fits = out.compute("le", loop.stop, _MOST_TERMS)
    return [*out.code, If(fits, parted, [another_version(loop)], mostly_holds=True)]


def _in_blocks(loop: Loop) -> Code | None:
    if not (steps := _prepared(loop)):
        return None
    sizes = (elements(array.shape) * array.dtype.bytes for array in steps.scratch)
    out, row_bytes = Builder(), Poly.total(sizes)
    if not changed_in([loop]).isdisjoint(row_bytes.atoms):
        return None
    fitting = out.size("quot", _BLOCK_BYTES, out.size("max", row_bytes, 1))
    height = out.size("max", out.size("min", fitting, loop.stop), 1)
    if not (found := distributed_rows(out, steps.rows, height, height, _Steps)):
        return None
    blocks, new = found
    blocks.is_coarse = True
    _privatise(blocks.body, new)
    replace_loops(
        blocks.body, lambda inner: [inner] if inner in new else distribute_products(inner)
    )
    remarks.applied(loop.origin, "each of its steps takes a block of rows")
    if all(len(array.shape) < 2 for array in every(Allocate, steps.rows.body)):
        return [*out.code, blocks]
    out.emit(If(out.compute("le", row_bytes, _MOST_ROW_BYTES), [blocks], [loop], mostly_holds=True))
    return out.code


def _prepared(loop: Loop) -> _Steps | None:
    """With the maps inside it distributed. None if no contraction would gain."""
    if len(every(Loop, loop.body)) < 2 or _is_product(loop):
        return None
    rows, _ = with_contractions_apart(loop)
    steps, changes = _Steps(rows), dict[Statement, Code]()
    for inner in filter(steps.stands_alone, steps.steps(rows.body)):
        own = _prepared(inner) if isinstance(inner, Loop) else None
        if found := own and distributed_whole(own.rows, _Steps):
            _privatise(*found)
            changes[inner] = found[0]
    if changes:
        steps = _Steps(replace(rows, body=rewritten(rows.body, changes.get)))
    return steps if steps.has_product else None


def _privatise(code: Code, loops: list[Loop]) -> None:
    """Scratch that only one of the new loops uses is a row's own again, as in shared memory."""
    inside = set(walk(loops))
    blocks = [code, *(body for s in walk(code) if s not in inside for body in bodies(s))]
    for array in [s for s in every(Allocate, code) if s not in inside and len(s.shape) > 1]:
        match [loop for loop in loops if array.pointer in read_in([loop])]:
            case [rows]:
                for s in walk(rows.body):
                    if isinstance(s, Load | Store) and s.address.base is array.pointer:
                        start = as_size(rows.index) * elements(array.shape[1:])
                        s.address = Address(array.pointer, s.address.affine - start)
                for block in blocks:
                    block[:] = [s for s in block if not (s is array or lets_go(s, array.block))]
                rows.body = [
                    replace(array, shape=array.shape[1:]),
                    *rows.body,
                    Release(array.block),
                ]
