"""An array that is only ever updated in place, and then returned, is made in the caller's memory.

    a = allocate; fill a                    a = result; fill a
    each i with a: a[..] = ..               each i with a: a[..] = ..
    r = result; copy a to r

The caller's memory counts no owners, so every update on the way must be proved to be in place.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..lang import remarks
from .dataflow import variables_in
from .nodes import (
    Allocate,
    Block,
    CopyOnWrite,
    Each,
    Function,
    Given,
    Load,
    Result,
    Statement,
    Tensor,
    Transfer,
    operands,
    walk,
)
from .uniqueness import given_to_calls, sources_of


def make_results_in_place(function: Function) -> Function:
    body = function.body.statements
    for result in [s for s in body if isinstance(s, Result)]:
        is_plain = not function.flat_types[result.position].is_complex
        if not is_plain or list(result.axes) != sorted(result.axes):
            continue
        match [s for s in body if result.result in _tensors([s])]:
            case [Each(is_copy=True) as copy]:
                source = next(s.tensor for s in walk(copy.body) if isinstance(s, Load))
                is_whole = source.is_dense and source.shape == result.result.shape
                if is_whole and (found := _allocation(source, function.body)):
                    block, array = found
                    if array.result.shape == source.shape:
                        remarks.applied(array.origin, "it is updated in the result's own memory")
                        block[block.index(array)] = replace(result, result=array.result)
                        body[:] = [s for s in body if s is not result and s is not copy]
    return function


def _tensors(statements: Sequence[Statement]) -> set[Tensor]:
    used = (variables_in(operands(s)) for s in walk(Block(list(statements))))
    return {x for some in used for x in some if isinstance(x, Tensor)}


def _allocation(array: Tensor, body: Block) -> tuple[list[Statement], Allocate] | None:
    """The one allocation that is moved, step by step, to the array and nowhere else."""
    statements = list(walk(body))
    sources = sources_of(statements)
    outermost = [body.statements]
    for s in (s for s in statements if isinstance(s, CopyOnWrite)):
        if s.source.how is Transfer.Lend and s in body.statements and s.before is None:
            sources[s.result] = s.copy.results
            outermost.append(s.copy.statements)
        elif s.is_sole and s.before is None and s.source.tensor.is_dense:
            sources[s.result] = [s.source]
    family, pending = {array}, [array]
    while pending:
        for given in sources.get(pending.pop(), ()):
            if not (isinstance(given, Given) and given.how is Transfer.Move):
                return None
            pending += {given.tensor} - family
            family.add(given.tensor)
    elsewhere = [x for variable, own in sources.items() if variable not in family for x in own]
    changes = (s for s in statements if isinstance(s, CopyOnWrite))
    elsewhere += [s.source for s in changes if s.result not in family]
    elsewhere += given_to_calls(statements)
    owners = (x for x in elsewhere if isinstance(x, Given) and x.how is not Transfer.Lend)
    firsts = family - sources.keys()
    if len(firsts) != 1 or any(x.tensor.root in family for x in owners):
        return None
    made = ((block, s) for block in outermost for s in block if isinstance(s, Allocate))
    return next(((block, s) for block, s in made if s.result in firsts), None)
