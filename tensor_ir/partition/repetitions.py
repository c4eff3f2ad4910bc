"""The stages of an unrolled loop: one that starts its small state, and one that steps it.

The stages of the sharded loops in its body run once for each round, and find that round's state in
slots. Chunked state is in no slot: the plan only says which array takes its place.
"""

from collections.abc import Callable, Sequence

from ...lang.dtypes import BOOL
from ...lang.operands import Atom, Const, Var
from ...lang.signature import Failure
from ..dataflow import carriers, written_by
from ..nodes import Block, Check, Given, Statement, walk
from .assembly import Assembler
from .carried_state import CarriedState
from .plan import Known, Repetition, Step
from .sharding import Item, ShardedLoop, Unrolled, all_items


def repetition(
    assembler: Assembler, item: Unrolled, steps_of: Callable[[Sequence[Item]], list[Step]]
) -> Repetition:
    loop, path, origin = item.loop, item.path, item.loop.origins[-1]
    chunked = [state for state in loop.state if state in assembler.sharding.arrays]
    geometry = carriers([*chunked, *(state for state in loop.state if isinstance(state, Var))])
    aliases = assembler.aliases([state for state in loop.state if state in geometry])
    gone = {*chunked, *(alias.result for alias in aliases)}
    numbers: list[tuple[Var, Atom, Atom]] = []
    for var, first, last in zip(loop.state, loop.firsts, loop.body.results, strict=True):
        if isinstance(var, Var) and var not in gone:
            assert not isinstance(first, Given) and not isinstance(last, Given)
            numbers.append((var, first, last))
    carried = CarriedState(
        assembler, loop, [v for v in loop.state if v not in gone], written_by(loop)
    )
    assembler.sources.number(Known(loop.index), loop.index)

    def restoring() -> list[Statement]:
        return [*carried.restoring(path), *aliases]

    assembler.entries[loop] = restoring()
    body = steps_of(item.body)
    waiting: list[Statement] = []
    if _has_own_checks(item, assembler.checked):
        waiting.append(_wait_for_steps(carried))
        assembler.entries[loop] = restoring()
    start, step = carried.start(path), None
    if carried.slots:
        inside = (*path, (loop, loop.body))
        builder = assembler.builder(inside, origin)
        carried.save(builder, loop.body.results)
        step = assembler.stage("step", loop.origins, inside, None, builder)
    assembler.stand_ins[loop] = restoring() + waiting
    return Repetition(loop.index, loop.size, origin, item.arrays, numbers, start, body, step)


def _has_own_checks(item: Unrolled, made: set[Check]) -> bool:
    """Whether the body has checks that only the stage that steps its state would make."""
    sharded_loops = (inner for inner in all_items(item.body) if isinstance(inner, ShardedLoop))
    staged = {statement for sharded in sharded_loops for statement in walk(sharded.loop.body)}
    return bool({s for s in walk(item.loop.body) if isinstance(s, Check)} - staged - made)


def _wait_for_steps(carried: CarriedState) -> Check:
    """Adds a flag to the state. Whatever checks it after the loop depends on every step."""
    loop, passed = carried.loop, Var("checked", BOOL)
    loop.state.append(passed)
    loop.firsts.append(Const(True, BOOL))
    loop.body.results.append(passed)
    carried.add(passed)
    return Check(passed, Failure("Unreachable", ("a step was lost",), None), Block())
