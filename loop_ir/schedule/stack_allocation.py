"""An array that lives within one step of a loop lies in the frame, whenever it is small.

    a = allocate n                      if n is small: a := room in the frame, with no block
    ..                                  else: a = allocate n
    release a                           ..; if a has a block: release it

A search that makes a list of a few neighbours at each step then never calls the arena.
"""

from ...lang import remarks
from ...lang.operands import Var
from ...tensor_ir.nodes import elements
from ..analysis.queries import bodies, reads, walk, walk_usual
from ..builder import Builder
from ..nodes import NULL, Allocate, Code, DoWhile, For, Function, If, Local, Release, Statement

_BYTES = 512
_MOST_ARRAYS = 12


def allocate_on_stack(function: Function) -> Function:
    others = (s for s in walk(function.body) if not isinstance(s, Release))
    shared = {var for statement in others for var in reads(statement)}
    loops = (s for s in walk(function.body) if isinstance(s, For | DoWhile))
    arrays = dict.fromkeys(s for loop in loops for s in walk_usual(loop.body))
    own = [s for s in arrays if isinstance(s, Allocate) and s.block not in shared]
    small = [s for s in own if (elements(s.shape).value or 0) * s.dtype.bytes <= _BYTES]
    chosen = small[-_MOST_ARRAYS:]
    blocks = {array.block for array in chosen}

    def change(statement: Statement) -> Code:
        out = Builder()
        if isinstance(statement, Release) and statement.block in blocks:
            out.emit(If(out.compute("eq", statement.block, NULL), [], [statement]))
        elif isinstance(statement, Allocate) and statement in chosen:
            remarks.applied(statement.origin, "it lies on the stack if it is small")
            room, count = Var("room", None), _BYTES // statement.dtype.bytes
            wanted = out.compute("product", *statement.shape, 1)
            fits = out.compute(
                "and", out.compute("le", 0, wanted), out.compute("le", wanted, count)
            )
            with out.nested() as on_stack:
                out.assign([statement.pointer, statement.block], [room, NULL], is_first=True)
            out.emit(Local(room, statement.dtype, count), If(fits, on_stack, [statement]))
        return out.code or [statement]

    for code in [function.body, *(body for s in walk(function.body) for body in bodies(s))]:
        code[:] = [new for statement in code for new in change(statement)]
    return function
