"""An adjoint is a list of contributions, which becomes an array only when it must.

So reading one element costs one addition on the way back, however large the array.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ...lang.origin import Origin
from ..nodes import Build, Index, Node, Nodes, Param, Project, Reduce, bare, constant
from ..patching import Exchange
from ..simplify import arrays, build
from ..simplify.arrays import size_of
from .failures import Risk
from .slopes import total, zero
from .steps import exists, is_index, leading_tests, without


@dataclass(frozen=True)
class Contribution:
    """`adjoint[place] += value`, inside `steps`, from the outermost: loops' indices, and tests.

    Each part may be computed only inside the steps before it. `source` is the operation whose
    derivative it is.
    """

    steps: Nodes
    place: Nodes
    value: Node
    source: Origin | None = None

    @property
    def indices(self) -> list[Param]:
        return list(filter(is_index, self.steps))

    @property
    def place_indices(self) -> list[Param]:
        """Those that its place follows. Its other loops only add up."""
        return [i for i in self.indices if any(i in node.free for node in self.place)]

    @property
    def guard(self) -> Nodes:
        """The tests outside its loops."""
        return leading_tests(self.steps)

    @property
    def parts(self) -> Nodes:
        return *(size_of(s) if is_index(s) else s for s in self.steps), *self.place, self.value

    def inside(self, *steps: Node) -> "Contribution":
        return replace(self, steps=steps + self.steps)

    def assuming(self, tests: Collection[Node]) -> "Contribution":
        return replace(self, steps=tuple(step for step in self.steps if step not in tests))

    def only_if(self, test: Node) -> "Contribution":
        """Of a test that its loops do not change. One that cannot fail goes outside them."""
        k = len(self.steps if test.may_fail else self.guard)
        return replace(self, steps=(*self.steps[:k], test, *self.steps[k:]))

    def at(self, indices: Mapping[Param, Param]) -> "Contribution":
        """One iteration of some of its loops, whose indices are then these of loops outside."""
        return self.assuming(indices).changed(Exchange(indices))

    def by_elements(self) -> "Contribution":
        if not self.value.rank:
            return self
        i = arrays.loop_index(arrays.size(self.value))
        return Contribution(
            (*self.steps, i), (*self.place, i), arrays.index(self.value, i)
        ).by_elements()

    def changed(self, exchange: Exchange) -> "Contribution":
        """A loop whose size changes gets a new index, the same in all that the exchange changes."""
        steps: list[Node] = []
        for step in self.steps:
            if not is_index(step) or step in exchange.values:
                steps.append(exchange(step))
            elif (size := exchange(size_of(step))) is size_of(step):
                steps.append(step)
            else:
                steps.append(arrays.loop_index(size))
                exchange.bind(step, steps[-1])
        kept = tuple(step for step in steps if step is not build.TRUE)
        return replace(
            self, steps=kept, place=(*map(exchange, self.place),), value=exchange(self.value)
        )


def derivative_of(operation: Origin, whole: Origin) -> Origin:
    """For the loops of a derivative that come from one operation, so a report can place them."""
    name = f"{whole.name} of {operation.name}"
    return replace(whole, name=name, span=operation.span, calls=operation.calls, whole=whole)


def summed(steps: Nodes, value: Node, origin: Origin) -> Node:
    """Of a scalar. A test that is safe anywhere goes outside the loops that do not change it."""
    sizes = [size_of(index) for index in filter(is_index, steps)]
    if (
        isinstance(value, Project)
        and isinstance(value.loop, Reduce)
        and constant(value.loop.monoid.units[value.position]) == 0
    ):
        sizes.append(value.loop.size)
    implied = {
        build.positive(bare(size)) for size in sizes if bare(size).is_total
    }  # an empty sum is 0
    ordered: list[Node] = []
    for step in (step for step in steps if step not in implied):
        k = len(ordered)
        while step.is_total and not is_index(step) and k and ordered[k - 1] not in step.free:
            k -= 1
        ordered.insert(k + len(leading_tests(tuple(ordered[k:]))), step)
    for step in reversed(ordered):
        if not is_index(step):
            value = build.select(step, value, zero(value))
        else:
            (value,) = total(step, (value,), origin)
    return value


def tabulated(indices: Sequence[Param], value: Node, origin: Origin) -> Node:
    """The array of a value at all these indices. Its sizes are theirs, without any checks."""
    for i in reversed(indices):
        is_copy = isinstance(value, Index) and value.index is i and i not in value.array.free
        if is_copy and arrays.size(whole := value.operands[0]) is size_of(i):
            value = whole
        else:
            value = arrays.project(Build(size_of(i), i, (value,), origin), 0)
    return value


def where_needed(steps: Nodes, risk: Risk, origin: Origin) -> Nodes:
    """The guard of what the loops among these steps need, but do not change.

    It has every test that they do not change either, since a load may be safe only under that.
    """
    guard, indices = leading_tests(steps), list(filter(is_index, steps))
    rest = steps[len(guard) :]
    tests = [without(indices, step) for step in rest if not is_index(step)]
    if risk is Risk.WhereNeeded or not all(test.is_total for test in tests):
        tests = [exists(rest, origin)]
    elif risk is Risk.WhereLoopsRun:
        sizes = (bare(size_of(index)) for index in indices)
        tests += (build.positive(n) for n in sizes if n.is_total and n.free.isdisjoint(indices))
    return tuple(test for test in dict.fromkeys([*guard, *tests]) if test is not build.TRUE)
