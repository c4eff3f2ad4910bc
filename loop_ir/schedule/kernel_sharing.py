"""Kernels that are the same, as those of a network's layers are, are compiled once.

It comes before the passes that make a kernel many times as long. A call costs little, but hides
the kernel from the loop around it, so a few small kernels are left as they are.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ...lang import remarks
from ..analysis.contractions import panels
from ..analysis.queries import bodies, calls_c, every, has_loops, outer_blocks, walk
from ..nodes import Code, DoWhile, Function, Loop
from ..rewriting import splice
from ..transform.outline import Outline, can_outline, outlined

_NEST = 6  # how much more a nest grows than a single loop does
_STAGES = 3
_WORTH_A_CALL = 60  # statements that are saved
_IN_A_STEP = 400  # the same, for a single loop inside another


def share_kernels(function: Function) -> Function:
    found = list(_kernels(function.body, is_in_step=False)) if not function.procedure else []
    alike: dict[Hashable, list[tuple[Code, Loop, bool]]] = defaultdict(list)
    for place in found:
        alike[tuple(map(type, walk([place[1]])))].append(place)
    groups: dict[Hashable, list[tuple[Code, Loop, bool, Outline]]] = defaultdict(list)
    for place in (place for places in alike.values() if len(places) > 1 for place in places):
        copy = Outline(place[1], function.extents)
        groups[copy.key].append((*place, copy))
    for group in groups.values():
        loop = group[0][1]
        saved = (len(group) - 1) * len(list(walk([loop]))) * _NEST ** has_loops(loop.body)
        is_light = any(is_in_step for _, _, is_in_step, _ in group) and len(every(Loop, [loop])) < 3
        if saved >= (_IN_A_STEP if is_light else _WORTH_A_CALL):
            kernel, calls = outlined([copy for *_, copy in group])
            function.kernels.append(kernel)
            for (code, old, *_), call in zip(group, calls, strict=True):
                remarks.applied(old.origin, "it shares its code with kernels like it")
                splice(code, [old], call)
    return function


def _kernels(code: Code, is_in_step: bool) -> Iterator[tuple[Code, Loop, bool]]:
    """The outermost loops whose iterations are independent, each with its block.

    Of one that takes each item of a batch through several contractions, those inside it.
    """
    for statement in code:
        if isinstance(statement, Loop) and not (statement.is_sequential or _has_stages(statement)):
            if statement.origin and can_outline(statement) and not calls_c([statement]):
                yield code, statement, is_in_step
        else:
            for body in bodies(statement)[: 1 if isinstance(statement, Loop) else None]:
                yield from _kernels(body, is_in_step or isinstance(statement, Loop | DoWhile))


def _has_stages(batch: Loop) -> bool:
    nests = [s for block in outer_blocks(batch.body) for s in block if isinstance(s, Loop)]
    return len(nests) >= _STAGES and sum(bool(panels(nest)) for nest in nests) >= _STAGES
