"""The law checker. It shares no decision with fusion, and does not trust it.

`mark` finds the four patterns in Core, before anything has been fused. `enforce` then looks only
at what the finished Tensor IR allocates: no marked producer may be there, nor any intermediate
array of a `fused` expression.
"""

from collections import Counter
from dataclasses import dataclass

from ..core_ir import nodes as core
from ..lang.diagnostics import Diagnostic, FusionError
from ..lang.origin import Demand, Origin, Role, Scope
from .nodes import Allocate, Buffer, CopyOnWrite, Function, Transfer, walk

LAWS = {
    Role.Map: (1, "map f (map g x)"),
    Role.ZipWith: (2, "zipWith f (map g a) (map h b)"),
    Role.Sum: (3, "sum (map f x)"),
    Role.Fold: (4, "foldl' op z (map f x)"),
}


@dataclass(frozen=True)
class LawInstance:
    producer: Origin
    consumer: Origin

    @property
    def law(self) -> int:
        return LAWS[self.consumer.role][0]


def mark(function: core.Function) -> list[LawInstance]:
    """Every `map` whose one use is a law's consumer, written in the same loop as it."""
    nodes = core.reachable(function.roots)
    users = core.users(nodes)
    loops = [node for node in nodes if isinstance(node, core.Counted)]
    by_index: dict[core.Node, core.Counted] = {loop.index: loop for loop in loops}
    instances = []
    for loop in loops:
        origin = loop.origin
        if origin.role is Role.Materialize and origin.demand:
            raise _broken_demand(origin.demand, origin, "`materialize` builds one")
        if origin.role is not Role.Map or not set(function.roots).isdisjoint(users[loop]):
            continue
        all_users = (user for array in users[loop] for user in users[array])
        reads = [user for user in all_users if not isinstance(user, core.Size)]
        consumers = {
            by_index.get(core.bare(r.index)) if isinstance(r, core.Index) else None for r in reads
        }
        match list(consumers):
            case [core.Counted(origin=consumer)] if (
                consumer.role in LAWS and consumer.scope is origin.scope
            ):
                instances.append(LawInstance(origin, consumer))
    # A loop's exit is a second copy of its body, and there a producer may have other uses.
    copies = Counter(loop.origin for loop in loops)
    marked = Counter(instance.producer for instance in instances)
    return [x for x in dict.fromkeys(instances) if marked[x.producer] == copies[x.producer]]


def enforce(function: Function, instances: list[LawInstance], why: str) -> None:
    """`why` ends the message about a law, after "because"."""
    statements = list(walk(function.body))
    # An update's copy is made only if the array is shared, so it is judged apart, below.
    spares = {s for own in statements if isinstance(own, CopyOnWrite) for s in own.copy.statements}
    stored = {
        s.origin: None for s in statements if isinstance(s, Allocate | Buffer) and s not in spares
    }
    for instance in instances:
        if instance.producer in stored:
            raise _broken_law(instance, why)
    for origin in stored:
        demand = origin.demand
        while demand:
            if origin not in demand.results and not _is_scratch(origin, demand.scope):
                raise _broken_demand(demand, origin, f"`{origin.name}` must store one")
            demand = demand.outer
    for own in statements:
        if (
            isinstance(own, CopyOnWrite)
            and own.origin.demand
            and own.source.how is not Transfer.Move
        ):
            reason = (
                f"`{own.origin.name}` must copy an array that is the caller's, or is still needed"
            )
            raise _broken_demand(own.origin.demand, own.origin, reason)


def _is_scratch(origin: Origin, within: Scope) -> bool:
    scope: Scope | None = origin.scope
    while scope and scope is not within:
        if scope.traverses:
            return True
        scope = scope.parent
    return origin.role is Role.Partial


def _broken_law(instance: LawInstance, why: str) -> FusionError:
    number, pattern = LAWS[instance.consumer.role]
    message = f"law {number}, `{pattern}`, did not fuse, because {why}"
    note = f"the whole result of this `{instance.producer.name}` would be stored"
    hint = "write `materialize` around the producer to allow the array"
    related = ((instance.producer.span, note),)
    return FusionError(Diagnostic("FusionFailed", message, instance.consumer.span, hint, related))


def _broken_demand(demand: Demand, culprit: Origin, reason: str) -> FusionError:
    message = f"this `fused` expression needs an intermediate array: {reason}"
    related = ((culprit.span, "the array is made here"),)
    hint = "make the array outside the `fused` expression, or remove `fused`"
    return FusionError(Diagnostic("FusionFailed", message, demand.span, hint, related))
