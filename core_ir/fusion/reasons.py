"""Why each array that is left after fusion has to be stored."""

from ...lang.origin import Origin, Role
from ..nodes import Build, FlatMap, Fold, Function
from .uses import Uses


def reasons_to_store(fused: Function) -> dict[Origin, tuple[str, str]]:
    """For each array operation, the report's name for the reason, and the reason in words."""
    uses = Uses(fused)
    reasons = {}
    for loop in uses.loops:
        if loop.origin.role is Role.Materialize:
            reasons[loop.origin] = "Explicit", "`materialize` asks for it"
        elif isinstance(loop, Build) and not uses.readers_of(loop).is_whole:
            reasons[loop.origin] = (
                "MultipleUses",
                "its elements are read more than once, and cost more to compute again",
            )
        elif isinstance(loop, Build):
            reasons[loop.origin] = (
                "ControlFlow",
                "a loop's state, a branch or an update needs the whole array",
            )
        elif isinstance(loop, FlatMap):
            reasons[loop.origin] = "ControlFlow", "its length is not known until it has been made"
        elif isinstance(loop, Fold) and loop.outputs:
            reasons[loop.origin] = (
                "ControlFlow",
                "its elements are made in order, and not read in that order",
            )
    return reasons
