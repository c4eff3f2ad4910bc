"""Runs the part of a fold's step that needs no earlier step first, in vectors.

`foldl' f z (map exp xs)` keeps its order, and still computes several exponentials at once.
"""

from ...lang import remarks
from ..analysis.queries import contains
from ..nodes import Call, Code, CompressStore, Compute, Force, Function, Load, Loop, Scan, Service
from ..rewriting import replace_inner_loops, replace_loops
from ..transform.distribute import distributed, independent

_BLOCK = 128
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CALL = 8  # operations


def distribute_folds(function: Function) -> Function:
    replace_loops(function.body, _distribute)
    return function


def _distribute(loop: Loop) -> Code:
    if not loop.is_sequential or contains(loop.body, Loop, Force, CompressStore, Service, Scan):
        replace_inner_loops(loop, _distribute)
        return [loop]
    front = independent(loop)
    operations = sum(isinstance(s, Compute) + _CALL * isinstance(s, Call) for s in front)
    is_long = loop.stop.value is None or loop.stop.value >= _BLOCK
    has_data = any(isinstance(s, Load) for s in front) or operations >= _CALL
    if is_long and has_data and operations >= _WORTH_VECTORS and not loop.reductions:
        remarks.applied(
            loop.origin, "what its steps compute without the state is done ahead, in blocks"
        )
        return distributed(loop, front, _BLOCK)
    return [loop]
