"""Which of Core's lazy nodes run in one block, and on what condition.

Of the nodes that do not depend on an inner loop's variables, each gets one of these:

- needed whenever the block runs: it runs here;
- needed whenever certain inner loops run, and only by them: it runs here, if they will;
- an array that such loops read everywhere but at its borders, or in a triangle: the same;
- needed by one arm of one branch: it is left to that arm;
- arithmetic that cannot fail: it runs here, needed or not;
- a few instructions: each place that needs it gets a copy;
- a loop that arithmetic tests decide on: it runs here, if they hold;
- a loop that is needed at some indices of inner ones, and is sure to end well: it runs here;
- a light map that a branch on data reads, if that is taken as often as the map is long: the same;
- anything else: it is delayed, and runs at most once, when something first needs it.
"""

from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import TypeAlias
from weakref import WeakKeyDictionary

from ...core_ir.fusion.cost import RECOMPUTE_CYCLES, cycles
from ...core_ir.methods import is_choice_of_method
from ...core_ir.nodes import (
    After,
    Build,
    Call,
    Check,
    Const,
    Counted,
    Fold,
    ForeignCall,
    Index,
    Input,
    Loop,
    Node,
    Op,
    Param,
    Polynomial,
    Project,
    Regular,
    Scan,
    Select,
    Size,
    Table,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ...core_ir.queries import Edges, edges, stored_shape
from ...core_ir.simplify.bounds import MAX_ELEMENTS, at_most, interval
from ...core_ir.simplify.build import ONE, TRUE, ZERO, op
from ...lang.dtypes import INT

# A condition is a set of alternatives, each a set of sizes that must all be positive.
Guard: TypeAlias = frozenset[frozenset[Node]]
ALWAYS: Guard = frozenset([frozenset()])
NEVER: Guard = frozenset()

_BOTH_ARMS_CYCLES = 16  # arms this cheap both run, and the branch becomes a `Select`
_COPIED_NODES = 12
_FEW_STEPS = 32
_proved = WeakKeyDictionary[Node, bool]()  # every block around a loop asks again
_MOST_TESTS = 8  # in a condition that takes the place of a delay


@dataclass(frozen=True)
class Surroundings:
    """`done` nodes have run; `delayed` ones only need forcing; `positive` sizes are above zero."""

    done: Container[Node]
    delayed: Container[Node]
    params: frozenset[Param]
    positive: frozenset[Node]


@dataclass
class Strictness:
    """`order` has every node that the block reaches, each after those that it needs."""

    around: Surroundings
    order: list[Node] = field(default_factory=list)
    edges: dict[Node, Edges] = field(default_factory=dict)
    here: dict[Node, Guard] = field(default_factory=dict)
    selects: set[Node] = field(default_factory=set)
    delays: set[Node] = field(default_factory=set)
    speculated: set[Node] = field(default_factory=set)  # `here`, whether needed or not
    arithmetic: dict[Node, float] = field(default_factory=dict)  # its cost beyond what is `here`

    def can_run_here(self, node: Node) -> bool:
        return node.free <= self.around.params

    def run_always(self, node: Node) -> None:
        if self.here.get(node) != ALWAYS:
            self.here[node] = ALWAYS
            self.speculated.update([node] * (node in self.arithmetic))


def analyse(
    roots: Sequence[Node], later: Sequence[Node], around: Surroundings, early: dict[Node, Guard]
) -> Strictness:
    """Finds what is needed here. `later` is what a branch at the end of the block may need.

    The `early` nodes run here on those conditions.
    """
    strictness = Strictness(around)

    def visit(node: Node) -> None:
        if (
            node in strictness.edges
            or node in around.done
            or isinstance(node, Const | Param | Input)
        ):
            return
        found = strictness.edges[node] = Edges(()) if node in around.delayed else edges(node)
        for operand in found:
            visit(operand)
        strictness.order.append(node)

    for root in [*roots, *later]:
        visit(root)
    wanted = dict.fromkeys(roots, ALWAYS)
    strictness.here = _needed(strictness, wanted, later, early)
    if together := _results_of_methods(strictness):
        strictness.here = _needed(strictness, together | wanted, later, early)
    _settle(strictness)
    # A choice of scalars goes with a branch that is taken anyway, and then waits for no load.
    branches = {
        node.condition for node in strictness.here if isinstance(node, Select) and node.rank
    }
    strictness.selects -= {
        s for s in strictness.selects if s.operands[0] in branches and s in strictness.here
    }
    return strictness


def _results_of_methods(strictness: Strictness) -> dict[Node, Guard]:
    """The arrays of one choice of method are made together, wherever any of them is needed.

    In branches of their own, all the work that they share would be delayed.
    """
    groups: dict[Node, list[Node]] = {}
    for node in strictness.here:
        if isinstance(node, Select) and node.rank:
            groups.setdefault(node.condition, []).append(node)
    found: dict[Node, Guard] = {}
    for group in groups.values():
        guards = {strictness.here[node] for node in group}
        if len(guards) > 1 and all(map(is_choice_of_method, group)):
            found |= dict.fromkeys(group, reduce(_either, guards))
    return found


def without_delay(
    strictness: Strictness, roots: Sequence[Node], later: Sequence[Node]
) -> dict[Node, Guard]:
    """The delayed loops that can run here after all. A delay would cost their readers their tiles.

    Some index nearly always passes a test of inner indices, so that counts as passed.
    """
    if not (delayed := [node for node in strictness.delays if isinstance(node, Loop | Call)]):
        return {}
    wanted, selects = dict.fromkeys(roots, ALWAYS), _choices(strictness)
    decided = {s for s in selects if s.condition.is_total and strictness.can_run_here(s.condition)}
    found = _needed(strictness, wanted, later, {}, decided) if decided else {}
    checked = {
        node.condition
        for node, guard in strictness.here.items()
        if isinstance(node, Check) and guard == ALWAYS
    }
    risky = set[Node]()
    for node in (node for node in strictness.order if node not in strictness.here):
        is_risky = _is_risky(node, checked) or node in strictness.around.delayed
        risky.update([node] * (is_risky or not risky.isdisjoint(strictness.edges[node])))
    if placed := {s for s in selects if _tests_place(s, strictness)}:
        likely = _needed(strictness, wanted, later, {}, decided, placed)
        found |= {node: guard for node, guard in likely.items() if node not in risky}
    if often := {s for s in selects if _runs_as_often(s, delayed, strictness)}:
        for node in (node for node in strictness.order if node not in strictness.here):
            is_long = (
                isinstance(node, Counted) and strictness.can_run_here(node) and not _extents(node)
            )
            risky.update([node] * (is_long or not risky.isdisjoint(strictness.edges[node])))
        likely = _needed(strictness, wanted, later, {}, decided, placed | often)
        found = {node: guard for node, guard in likely.items() if node not in risky} | found
    early, needed = dict[Node, Guard](), set[Node](delayed)
    for node in reversed(strictness.order):
        if node in needed and node not in strictness.here:
            if node in found and len(found[node]) <= _MOST_TESTS:
                early[node] = found[node]
            if node in early or not strictness.can_run_here(node):
                needed.update(strictness.edges[node])
    return early


def _extents(loop: Node) -> list[Node]:
    """The lengths of a nest of maps that does little for each element."""
    if not isinstance(loop, Build):
        return []
    own = [node for node in reachable(loop.values, loop.index.id) if loop.index in node.free]
    rows = [node for node in own if isinstance(node, Build)]
    others = (x for x in own if isinstance(x, Loop | Call) and not isinstance(x, Build))
    is_light = all(isinstance(x, Counted) and interval(x.size)[1] <= _FEW_STEPS for x in others)
    is_nest = len(rows) == loop.values[0].rank
    return [bare(x.size) for x in (loop, *rows)] if is_light and is_nest else []


def _runs_as_often(choice: Select, loops: Sequence[Node], strictness: Strictness) -> bool:
    """Whether a branch is taken at least once for each element of these arrays that it may read.

    Making them in vain then costs no more than a few passes of the loops that it is in.
    """
    inner = choice.condition.free - strictness.around.params
    if not inner or choice.rank:
        return False
    lengths = Counter(bare(index.bound) for index in inner if index.bound)
    read = set(reachable((choice.then, choice.otherwise))).intersection(loops)
    return bool(read) and all(own and Counter(own) <= lengths for own in map(_extents, read))


def _choices(strictness: Strictness) -> list[Select]:
    return [n for n in strictness.order if isinstance(n, Select) and strictness.edges[n].lazy]


def _tests_place(node: Select, strictness: Strictness) -> bool:
    def is_on_inner_index(test: Node) -> bool:
        if isinstance(test, Select):
            return all(isinstance(x, Const) or is_on_inner_index(x) for x in test.operands)
        if isinstance(test, Op) and test.primitive.name in ("and", "or", "not"):
            return all(map(is_on_inner_index, test.operands))
        inner = test.free - strictness.around.params
        return _compares_indices(test) and bool(inner) and all(index.bound for index in inner)

    return node.condition.is_total and is_on_inner_index(node.condition)


def _is_risky(node: Node, checked: Container[Node]) -> bool:
    """Whether it may fail, or take longer than the sizes of the arrays at hand allow."""
    if isinstance(node, Counted):
        return interval(node.size)[1] > 8 * MAX_ELEMENTS
    if isinstance(node, Check):
        return node.condition not in checked
    return isinstance(node, Regular | ForeignCall | Loop)


def _needed(
    strictness: Strictness,
    roots: dict[Node, Guard],
    later: Sequence[Node],
    early: dict[Node, Guard],
    decided: Container[Node] = (),
    take_both: Container[Node] = (),
) -> dict[Node, Guard]:
    """A node runs here if the conditions on which it `must` run cover those on which it `may`.

    The tests of the `decided` branches become conditions too.
    """
    must, here = dict(roots), dict[Node, Guard]()
    may = roots | dict.fromkeys(later, ALWAYS)
    in_both_arms = _BothArms(strictness)
    either = cache(_either)
    position = {node: k for k, node in enumerate(strictness.order)}
    for node in reversed(strictness.order):
        sure, possible, found = must.get(node, NEVER), may[node], strictness.edges[node]
        if node in early:
            sure = possible = either(sure, early[node])
        if isinstance(node, Fold) and node.outputs and _if_it_has_elements(node, sure):
            sure = possible = ALWAYS  # so that it can merge with the loop that reads its outputs
        # A size that comes later in the order may itself need this node. One that is not in it
        # lies inside a delay, which does not give it out.
        is_testable = all(
            size.is_total
            or size in strictness.around.done
            or position.get(size, len(position)) < position[node]
            for sizes in sure
            for size in sizes
        )
        if (
            sure
            and either(sure, possible) == sure
            and is_testable
            and strictness.can_run_here(node)
        ):
            here[node] = sure
        looped_sure, looped_possible = NEVER, possible
        if isinstance(node, Counted) and (found.looped or found.lazy):
            size = bare(node.size)
            if _is_positive(size) or size in strictness.around.positive:
                looped_sure = sure
            elif strictness.can_run_here(size) and (
                size.is_total or size in strictness.around.done or here.get(node) == ALWAYS
            ):
                looped_sure, looped_possible = _and(sure, size), _and(possible, size)
        common = in_both_arms(node) if sure and isinstance(node, Select) else ()
        demands = [
            ([*found.strict, *common, *_read_by_place(node, strictness)], sure, possible),
            (found.looped, looped_sure, looped_possible),
            (found.lazy, NEVER, looped_possible),
        ]
        if node in take_both:
            demands[2:] = [(found.lazy, sure, possible)]
        elif node in decided and sum(map(len, possible)) <= _MOST_TESTS:
            (test,) = found.strict
            tests = (op("convert", x, to=INT) for x in (test, op("not", test)))
            demands[2:] = [
                ([arm], _and(sure, holds), _and(possible, holds))
                for arm, holds in zip(found.lazy, tests, strict=True)
            ]
        elif found.lazy and (steps := _later_steps(node, strictness)):
            sure, at_most = _and(sure, steps), _and(possible, steps)
            demands[2:] = [(found.lazy[:1], NEVER, possible), (found.lazy[1:], sure, at_most)]
        for operands, on, at_most in demands:
            for operand in operands:
                must[operand] = either(must.get(operand, NEVER), on)
                may[operand] = either(may.get(operand, NEVER), at_most)
    return here


def _read_by_place(node: Node, strictness: Strictness) -> list[Node]:
    """The arrays that are read under a test which only the indices of inner loops decide.

    The checks of their sizes have run, or the reads would carry them. So only an element can fail.
    """
    if not (isinstance(node, Select) and node.condition.is_total and not node.rank):
        return []
    if not all(map(_compares_indices, tests := _conjuncts(node.condition))):
        return []
    is_past_first = isinstance(node.condition, Op) and node.condition.primitive.name == "eq"
    padded = None if is_past_first else node.then

    def is_fit(read: Node) -> bool:
        array, indices = as_element(read)
        if not (isinstance(array, Project) and isinstance(array.loop, Build | Scan)):
            return False
        is_harmless = not array.may_fail or (read is padded and isinstance(array.loop, Build))
        is_border = not any(test.free <= array.free for test in tests)
        is_safe = is_harmless and all(i.is_total for i in indices)
        return is_border and is_safe and array in strictness.edges

    arms = (node.then, node.otherwise), (node.otherwise, node.then)
    reads = _reads_in([arm for arm, other in arms if other.is_total])
    return [as_element(read)[0] for read in reads if is_fit(read)]


def _reads_in(values: Sequence[Node]) -> list[Node]:
    """The elements that this arithmetic is sure to read."""
    pending, seen = [*values], dict[Node, None]()
    while pending:
        if (node := pending.pop()) not in seen and not node.is_total:
            seen[node] = None
            pending += edges(node).strict if isinstance(node, Op | Select | After) else ()
    return [node for node in seen if isinstance(node, Index)]


def _compares_indices(test: Node) -> bool:
    if isinstance(test, Op) and test.primitive.name == "not":
        test = test.operands[0]
    is_comparison = isinstance(test, Op) and test.primitive.name in ("le", "eq")
    return is_comparison and test.operands[0].dtype is INT


def _later_steps(node: Node, strictness: Strictness) -> Node | None:
    """How often a branch takes its second arm, if it asks whether an inner loop has just begun."""
    match node:
        case Select(Op(primitive, (Param(bound=Node() as size) as index, Const(0)))):
            is_inner = not strictness.can_run_here(index) and strictness.can_run_here(size)
            if primitive.name == "eq" and is_inner and bare(size).is_total:
                return op("sub", bare(size), ONE)
    return None


def _if_it_runs(loop: Counted) -> Guard:
    return frozenset([frozenset([bare(loop.size)])])


def _if_it_has_elements(scan: Fold, guard: Guard) -> bool:
    own = {
        bare(scan.size),
        *(bare(n) for row in scan.outputs for n in stored_shape(scan, row) or ()),
    }
    return any(sizes and sizes <= own for sizes in guard)


def _is_positive(size: Node) -> bool:
    if size not in _proved:
        _proved[size] = at_most(ONE, size)
    return _proved[size]


def _and(guard: Guard, size: Node) -> Guard:
    return both(guard, frozenset([frozenset([size])]))


def both(a: Guard, b: Guard) -> Guard:
    return _either(NEVER, frozenset(these | those for these in a for those in b))


def _either(a: Guard, b: Guard) -> Guard:
    union = a | b
    return frozenset(sizes for sizes in union if not any(other < sizes for other in union))


class _BothArms:
    """The nodes that both arms of a branch are sure to need. Sets of nodes are bits of an int."""

    def __init__(self, strictness: Strictness) -> None:
        self.strictness = strictness
        self.shared: list[Node] = []
        self.needs: dict[Node, int] = {}

    def _analyse(self) -> None:
        counts: dict[Node, int] = {}
        for found in self.strictness.edges.values():
            for operand in found:
                counts[operand] = counts.get(operand, 0) + 1
        for node in self.strictness.order:
            bits = self._common(node)
            found = self.strictness.edges[node]
            always_runs = isinstance(node, Counted) and _is_positive(bare(node.size))
            for operand in [*found.strict, *(found.looped if always_runs else ())]:
                bits |= self.needs.get(operand, 0)
            if counts.get(node, 0) > 1:
                bits |= 1 << len(self.shared)
                self.shared.append(node)
            self.needs[node] = bits

    def _common(self, node: Node) -> int:
        if not isinstance(node, Select) or not self.strictness.edges[node].lazy:
            return 0
        return self.needs.get(node.then, 0) & self.needs.get(node.otherwise, 0)

    def __call__(self, node: Select) -> Iterator[Node]:
        if not self.needs:
            self._analyse()
        bits = self._common(node) & ~self.needs.get(node.condition, 0)
        while bits:
            newest = self.shared[bits.bit_length() - 1]
            yield newest
            bits &= ~self.needs[newest]


def _is_arithmetic(node: Node, strictness: Strictness) -> bool:
    """Whether the node, given its operands, can neither fail nor read outside an array."""
    match node:
        case _ if node in strictness.around.delayed:
            return False
        case Select():
            return not node.rank
        case Index():
            return node.rank > 0 or _is_in_range(node, strictness)
    return isinstance(node, Op | Polynomial | Call | Size | Table | After | Project)


def _is_in_range(load: Node, strictness: Strictness) -> bool:
    """Whether it reads an argument at indices that need no check, or whose checks always run."""

    def is_within(index: Node, size: Node) -> bool:
        checks = [check for check in effects_of(index) if isinstance(check, Check)]
        if any(strictness.here.get(effect) != ALWAYS for effect in effects_of(index)):
            return False
        facts = {TRUE, *(fact for check in checks for fact in _conjuncts(check.condition))}
        is_at_hand = bare(index).is_total or strictness.here.get(bare(index)) == ALWAYS
        return is_at_hand and {op("le", ZERO, bare(index)), op("lt", bare(index), size)} <= facts

    array, indices = as_element(load)
    return isinstance(array, Input) and all(map(is_within, indices, array.shape))


def _conjuncts(condition: Node) -> list[Node]:
    if isinstance(condition, Op) and condition.primitive.name == "and":
        return [fact for operand in condition.operands for fact in _conjuncts(operand)]
    return [condition]


def _settle(strictness: Strictness) -> None:
    """Finds the arithmetic, and drops the conditions that protect nothing."""
    for node in strictness.order:
        found = strictness.edges[node]
        strict = [n for n in found.strict if n in strictness.edges and strictness.can_run_here(n)]
        if not all(n in strictness.here or n in strictness.arithmetic for n in strict):
            strictness.here.pop(node, None)  # an operand is delayed, and so this has no one place
        tested = (size for sizes in strictness.here.get(node, ()) for size in sizes)
        if not all(
            s.is_total or s in strictness.around.done or s in strictness.here for s in tested
        ):
            del strictness.here[node]  # the same has happened to a size that its guard tests
        pending = [n for n in found if n in strictness.edges and n not in strictness.here]
        is_harmless = False
        if isinstance(node, Counted):  # an empty loop is its own guard
            is_harmless = strictness.here.get(node) == _if_it_runs(node)
            is_harmless &= not any(n.rank for n in node.operands)
        elif _is_arithmetic(node, strictness) and all(n in strictness.arithmetic for n in pending):
            inner = sum(strictness.arithmetic[n] for n in pending)
            strictness.arithmetic[node] = inner + (0 if isinstance(node, Table) else cycles(node))
            if isinstance(node, Select) and inner <= _BOTH_ARMS_CYCLES:
                strictness.selects.add(node)
            is_harmless, strict = node in strictness.here and not pending, list(found)
        if is_harmless and all(strictness.here.get(n, ALWAYS) == ALWAYS for n in strict):
            strictness.run_always(node)


def place_the_rest(strictness: Strictness, later: Sequence[Node], group: dict[Node, Node]) -> None:
    """Decides for the nodes that only branches and inner loops need. `group` joins branches."""
    # Who needs each node: one arm or delay, several places, or something that runs here anyway.
    shared, speculated = object(), object()
    owner: dict[Node, Hashable] = dict.fromkeys(later, "later")
    is_heavy = _heavy_nodes(strictness)

    def claim(nodes: Sequence[Node] | Edges, by: Hashable) -> None:
        for node in nodes:
            known = owner.setdefault(node, by)
            if known != by and known is not speculated:
                owner[node] = speculated if by is speculated else shared

    for node in reversed(strictness.order):
        found = strictness.edges[node]
        is_open = node not in strictness.here and strictness.can_run_here(node)
        if is_open and owner[node] in (shared, speculated):
            if node in strictness.arithmetic:
                strictness.run_always(node)
            elif node in is_heavy:
                strictness.delays.add(node)
        if node in strictness.delays:
            claim(found, node)
        elif node not in strictness.here:
            claim(found, owner.get(node, shared))
        elif isinstance(node, Loop):
            claim(found, shared)
        elif isinstance(node, Select) and node not in strictness.selects and found.lazy:
            claim(found.strict, speculated)
            claim([node.then], (group.get(node, node), True))
            claim([node.otherwise], (group.get(node, node), False))
        else:
            claim(found, speculated)


def _heavy_nodes(strictness: Strictness) -> set[Node]:
    """The nodes that are too much to copy, given that the heavy ones under them are delayed."""
    heavy: set[Node] = set()
    lazy: set[Node] = set()
    weight: dict[Node, int] = {}
    for node in strictness.order:
        if node not in strictness.here and node not in strictness.around.delayed:
            weight[node] = 1 + sum(weight.get(operand, 0) for operand in strictness.edges[node])
            is_light = isinstance(
                node, Op | Polynomial | Size | Index | After | Project | Check | Table
            )
            is_light |= isinstance(node, Select) and not node.rank
            if any(n in lazy or n in strictness.around.delayed for n in strictness.edges[node]):
                lazy.add(node)  # it cannot leave a loop unless it is delayed too
                is_light &= cycles(node) <= RECOMPUTE_CYCLES or not isinstance(node, Op)
            if weight[node] > _COPIED_NODES or not is_light:
                heavy.add(node)
                weight[node] = 1
    return heavy
