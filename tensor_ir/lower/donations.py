"""The last statements of a function whose caller has donated memory: each result goes to its place.

An update leaves its result in the donated memory, which is also the result's, and then nothing is
left to do. But the update may have had to copy, or the result may be another array altogether.

    r = result
    if not (same a r): copy a to r

This comes after all else that reads the donated memory. One result may lie in the place of another,
as when two buffers take turns, so those that are away from home are first set aside.
"""

from collections.abc import Sequence

from ...lang.dtypes import BOOL
from ...lang.operands import Var
from ...lang.origin import Origin
from ..builder import Builder, Destination
from ..nodes import Allocate, Block, Given, If, Same, Tensor


def send_home(out: Builder, results: Sequence[tuple[Tensor, Destination]], origin: Origin) -> None:
    new = {s.result for s in out.block.statements if isinstance(s, Allocate)}
    moves = []
    for array, destination in results:
        source = array if array.is_dense else out.dense(array, origin)
        home, is_home = destination(source.shape), Var("is_home", BOOL)
        out.emit(Same(is_home, source, home))
        if len(results) > 1 and source.root not in new:
            source = _aside_unless(out, is_home, source, origin)
        moves.append((is_home, source, home))
    for is_home, source, home in moves:
        with out.inside(Block()) as copy:
            out.write(home, [], source, origin)
        out.emit(If([], is_home, Block(), copy))


def _aside_unless(out: Builder, stays: Var, array: Tensor, origin: Origin) -> Tensor:
    with out.inside(Block()) as copy:
        copy.results.append(Given(out.copy(array, origin)))
    result = Tensor(array.name, array.dtype, array.shape, array.strides)
    out.emit(If([result], stays, Block([], [Given(array)]), copy))
    return result
