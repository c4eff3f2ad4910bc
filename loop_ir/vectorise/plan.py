"""Chooses which loop of each nest runs in vector lanes, and how many.

It may be an outer loop: the columns of a matrix are summed side by side, and the pixels of a
fractal iterate together. The choice is the one with the lowest estimated cycles, in which a load
that is neither contiguous nor the same for all lanes costs more than a scalar load for each lane.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...lang import remarks
from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Var
from ...lang.primitives import DIVISIONS, PRIMITIVES
from ..analysis.contractions import own_panels, panels
from ..analysis.cost import BY_CONSTANT_CYCLES, UNKNOWN_TRIPS, usual_path
from ..analysis.divergence import (
    SHORT_ROW,
    has_short_rows,
    stride,
    varying,
    vector_obstacle,
    walks_down_columns,
)
from ..analysis.interiors import gathers, vector_interior
from ..analysis.nests import is_map
from ..analysis.queries import (
    bodies,
    carried,
    consists_of,
    contains,
    every,
    has_loops,
    reads,
    scanned,
    usual_bodies,
    walk,
    walk_usual,
)
from ..nodes import (
    Allocate,
    Arithmetic,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    DoWhile,
    Fail,
    Function,
    If,
    Load,
    Loop,
    Routine,
    Scan,
    Statement,
    Store,
)
from ..target import Target

_LOOP_CYCLES = 3
_CHAIN = 4  # how much slower operations are that wait for each other
_ACROSS_LANES_CYCLES = 10  # to reduce a vector to a scalar
_STRIDED_CYCLES = 1.5  # a scalar load or store that jumps through memory
_LIGHT, _TIGHT = 64, 12  # statements
_SHORT_CHAIN = 30  # operations, of which a core overlaps several vectors' by itself
_PIXEL = 4  # elements
_WAIT_CYCLES = 6  # for a part of a vector, and again for each store of it
_CACHE_LINE = 64  # bytes
_STATE_REGISTERS = 8  # of 16
_GATHER_CYCLES = 3  # for each lane
_SCATTER_CYCLES = 6
_VECTOR_DIVISIONS = 1.25  # as many scalar ones take as long as that of a vector
_TILING_GAIN = 2.5  # which a contraction gives up if its rows are in the lanes


def plan_vectors(function: Function, target: Target) -> Function:
    plan_vectors_in(function.body, target)
    return function


def plan_vectors_in(code: Code, target: Target) -> None:
    chooser = _Chooser(target)
    chooser.cycles(code, None)
    chooser.commit(code)


@dataclass(frozen=True)
class _Lanes:
    index: Var
    count: int
    differing: set[Var]
    arrays: set[Var]  # of which each lane has its own
    has_short_rows: bool


class _Chooser:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.best: dict[Loop, int] = {}
        self.packed: set[tuple[Statement, Var]] = set()  # loads that can be made contiguous

    def commit(self, code: Sequence[Statement], is_rare: bool = False) -> None:
        """Loops that seldom run are not unrolled, which would only cost compile time."""
        for statement in code:
            if isinstance(statement, Loop) and self.best.get(statement, 1) > 1:
                statement.lanes = self.best[statement]
                remarks.applied(statement.origin, f"it runs in vectors of {statement.lanes} lanes")
                statement.unroll = 1 if is_rare else _unroll(statement, self.target)
                statement.overlaps = not self.target.has_cheap_masks and _can_overlap(statement)
                statement.has_scalar_tail = not self.target.has_cheap_masks and _is_light(statement)
            elif isinstance(statement, If) and statement.mostly_holds:
                self.cycles(statement.otherwise, None)  # which no estimate has visited
                self.commit(statement.then, is_rare)
                self.commit(statement.otherwise, is_rare=True)
            else:
                if isinstance(statement, Loop) and not has_loops(statement.body):
                    _explain(statement)
                    statement.unroll = 4 if _is_tight_scatter(statement) and not is_rare else 1
                for body in bodies(statement):
                    self.commit(body, is_rare)

    def cycles(
        self, code: Sequence[Statement], lanes: _Lanes | None, index: Var | None = None
    ) -> float:
        """Of one pass through the code, in `lanes` or else at its best. `index` is its loop's."""
        return sum(self._statement(statement, lanes, index) for statement in code)

    def _statement(self, statement: Statement, lanes: _Lanes | None, index: Var | None) -> float:
        match statement:
            case Loop():
                return self._loop(statement, lanes)
            case DoWhile(body):
                idle = lanes.count if lanes and _tries_divisors(statement) else 1
                return UNKNOWN_TRIPS * self.cycles(body, lanes) * idle
            case If(_, [*_, Fail()], otherwise):
                return 1 + self.cycles(otherwise, lanes, index)
            case Compute(target, operation) if operation in PRIMITIVES:
                if operation not in DIVISIONS:
                    return PRIMITIVES[operation].cycles / 2
                is_by_constant = not isinstance(statement.operands[1], Var)
                each = BY_CONSTANT_CYCLES if is_by_constant else PRIMITIVES[operation].cycles / 2
                if not (lanes and target in lanes.differing):
                    return each
                return each * (lanes.count if is_by_constant else _VECTOR_DIVISIONS)
            case Call(_, Routine(body=body)):
                return sum(isinstance(s, Compute) for s in usual_path(body))
            case Scan(monoid=monoid):
                # Alone, each step waits for the last. In its own lanes, it takes a network.
                times = lanes.count.bit_length() + 1 if lanes and index is None else _CHAIN
                return times * self.cycles(monoid.combine, lanes)
            case Load() | Store():
                return self._access(statement, lanes, index)
            case Compute() | Arithmetic() | CompressStore():
                return 0.5
        return sum(self.cycles(body, lanes, index) for body in usual_bodies(statement))

    def _access(self, access: Load | Store, lanes: _Lanes | None, index: Var | None) -> float:
        if lanes is None:
            step = stride(access.address, index, set()) if index else None
            return 1 if step is not None and step.value is not None else _STRIDED_CYCLES
        if (access, lanes.index) in self.packed:
            return 1
        step = stride(access.address, lanes.index, lanes.differing)
        is_load = isinstance(access, Load)
        if access.address.base in lanes.arrays:
            return 1 if step is not None and step.value == 0 else _GATHER_CYCLES * lanes.count
        if step is not None and lanes.has_short_rows and _PIXEL < abs(step.value or 0) <= SHORT_ROW:
            return _STRIDED_CYCLES * lanes.count  # the lanes share a few cache lines
        if step is None or step.value is None or abs(step.value) > 4:
            return (_GATHER_CYCLES if is_load else _SCATTER_CYCLES) * lanes.count
        return max(1, step.value) if is_load or abs(step.value) == 1 else lanes.count

    def _loop(self, loop: Loop, outer: _Lanes | None) -> float:
        trips = loop.length.value or loop.typical_trips
        code = [statement for body in bodies(loop) for statement in body]
        shared, own = ([], []) if outer else (panels(loop), own_panels(loop))
        for panel in [*shared, *own]:
            self.packed.update((load, panel.columns[-1].index) for load in panel.loads)
        as_is = _LOOP_CYCLES + trips * (1 + self.cycles(code, outer, loop.index))
        if outer:
            return as_is
        self.best[loop] = 1
        if vector_obstacle(loop):
            return as_is
        is_packed = any(index is loop.index for _, index in self.packed)
        inside = interior.loop if not is_packed and (interior := vector_interior(loop)) else loop
        code = [statement for body in bodies(inside) for statement in body]
        # The interior may show the lengths of windows, or lack inner loops that seldom run.
        has_fewer = len(every(Loop, inside.body)) < len(every(Loop, loop.body))
        if inside is not loop and (has_fewer or _has_windows(loop)):
            as_is = min(as_is, _LOOP_CYCLES + trips * (1 + self.cycles(code, None, loop.index)))
        differing = varying(inside.body, [loop.index], in_vector=True)
        arrays = {s.pointer for s in every(Allocate, inside.body)}
        lanes = _Lanes(loop.index, self._width(inside), differing, arrays, has_short_rows(inside))
        in_lanes = _LOOP_CYCLES + math.ceil(trips / lanes.count) * (1 + self.cycles(code, lanes))
        in_lanes += _ACROSS_LANES_CYCLES * len(loop.results)
        if loop.length.value and trips <= SHORT_ROW:  # too little work to hide these waits
            masked = 1 + len(every(Store, loop.body)) if trips % lanes.count else 0
            in_lanes += _WAIT_CYCLES * masked + _ACROSS_LANES_CYCLES * len(loop.results)
        if not own and any(self.best.get(panel.columns[-1], 1) > 1 for panel in shared):
            in_lanes *= _TILING_GAIN
        if in_lanes < as_is:
            self.best[loop] = lanes.count
        return min(in_lanes, as_is)

    def _width(self, loop: Loop) -> int:
        """One register of the widest data. Indices may take several.

        So may the data outside inner loops that work on bytes alone.
        """
        inner = [_widest(s) for s in every(Loop, loop.body)]
        is_on_bytes = inner and max(inner) <= 2 and not contains(loop.body, Allocate, DoWhile)
        widest = 2 if is_on_bytes else _widest(loop)
        lanes, length = self.target.vector_bytes // max(2, widest), loop.length.value
        if length and length <= _PIXEL and is_map(loop) and not has_loops(loop.body):
            return 1 if length % 2 else min(lanes, length)  # a mask would cost more than it saves
        return lanes


def _tries_divisors(loop: DoWhile) -> bool:
    """Most such loops end at once, as a test for primes does, and their lanes would then be idle.

    Euclid's algorithm divides by what it has found itself, and its lanes end together.
    """
    divisions = [s for s in every(Compute, loop.body) if s.operation in DIVISIONS]
    divisions = [s for s in divisions if isinstance(s.operands[1], Var)]
    found = _made_from(loop.body, {s.target for s in divisions})
    return any(s.operands[1] not in found for s in divisions)


def _made_from(code: Code, values: set[Var]) -> set[Var]:
    """The variables that get these values, or arithmetic on them, in this round or a later one."""
    while True:
        steps = (s for s in walk(code) if isinstance(s, Compute | Arithmetic | Assign))
        more = {
            s.target
            for s in steps
            if s.target.dtype is not BOOL and not values.isdisjoint(reads(s))
        }
        if more <= values:
            return values
        values = values | more


def _widest(loop: Loop) -> int:
    dtypes = [reduction.values[-1].dtype for reduction in loop.reductions]
    for statement in walk_usual(loop.body):
        match statement:
            case Load(value) | Store(value=value) | CompressStore(value=value):
                dtypes.append(value.dtype)
            case Compute(Var(dtype=DType(is_float=True) as dtype)):
                dtypes.append(dtype)
    data = [dtype for dtype in dtypes if dtype and dtype is not BOOL]
    steps = (s.target.dtype for s in walk_usual(loop.body) if isinstance(s, Compute))
    data = data or [dtype for dtype in steps if dtype and dtype not in (BOOL, INT)]
    return max((dtype.bytes for dtype in data), default=4)


def _unroll(loop: Loop, target: Target) -> int:
    """Several vectors in flight hide the latency of a chain, as long as they fit in registers."""
    inside = list(walk_usual([loop]))
    if contains(loop.body, Allocate) and _depth(loop.body) > 2:
        return 2  # its inner loops are short, and the vectors share the cost of starting them
    if contains(loop.body, Allocate) and walks_down_columns(loop):
        return max(1, _CACHE_LINE // target.vector_bytes)  # so that no line is fetched twice
    operations = sum(isinstance(s, Compute | Load) + 10 * isinstance(s, Call) for s in inside)
    # A call saves every vector register first, and a `DoWhile`'s state then lives in memory.
    is_crowded = any(_calls_rarely(s.body) for s in inside if isinstance(s, DoWhile))
    interior = vector_interior(loop)
    is_gather = gathers(interior.loop if interior else loop) > 0 and not has_loops(loop.body)
    is_crowded |= is_gather and operations <= _SHORT_CHAIN
    is_crowded |= contains(loop.body, Allocate) and operations > 40
    if operations > 80 or is_crowded or scanned(loop) or contains([loop], CompressStore):
        return 1
    is_chained = target.has_cheap_masks and operations <= 40 and _chooses_by_tests(loop)
    unroll = 4 if operations <= 16 or is_chained else 2
    # The operands of a rare call stay live, and there are only 16 registers.
    if target.is_older_x86 and _calls_rarely(loop.body) and not has_loops(loop.body):
        unroll //= 2
    state = max((len(carried(s)) for s in inside if isinstance(s, DoWhile)), default=0)
    if target.is_older_x86 and state * unroll > _STATE_REGISTERS:
        unroll = min(unroll, 2)
    while unroll > 1 and unroll * loop.lanes > min(64, loop.length.value or 64):
        unroll //= 2
    return unroll


def _chooses_by_tests(nest: Loop) -> bool:
    """Whether a total waits for a chain of tests at each step, as in `argmin`."""
    operators = (r.monoid.combine for loop in every(Loop, [nest]) for r in loop.reductions)
    return any(sum(s.target.dtype is BOOL for s in every(Compute, x)) > 1 for x in operators)


def _has_windows(loop: Loop) -> bool:
    """Whether the limits of its inner loops follow its own index."""
    limits = {var for inner in every(Loop, loop.body) for var in inner.limits}
    return bool(limits) and not limits.isdisjoint(varying(loop.body, [loop.index]))


def _depth(code: Sequence[Statement]) -> int:
    inner = (_depth(body) + isinstance(s, Loop) for s in code for body in bodies(s))
    return max(inner, default=0)


def _is_light(loop: Loop) -> bool:
    """Whether a few of its iterations cost less one by one than a store under a mask does."""
    is_plain = consists_of(loop.body, Compute, Arithmetic, Load, Store, If, Fail, Assign)
    is_narrow = any((s.value.dtype or INT).bytes < 4 for s in every(Store, loop.body))
    size = len(list(walk(loop.body))) * (2 if is_narrow else loop.lanes)  # it stores lane by lane
    return is_map(loop) and is_plain and size <= _LIGHT


def _can_overlap(loop: Loop) -> bool:
    """Whether it is a plain map of numbers so narrow that a mask takes them one by one."""
    accesses = (s for s in loop.body if isinstance(s, Load | Store))
    values = (s.target if isinstance(s, Load) else s.value for s in accesses)
    is_narrow = any((value.dtype or INT).bytes < 4 for value in values)
    is_plain = consists_of(loop.body, Compute, Arithmetic, Load, Store, If, Fail, Assign)
    return is_narrow and is_plain and is_map(loop)


def _is_tight_scatter(loop: Loop) -> bool:
    """Whether its own count and jump are a good part of each step, as in a histogram."""
    is_plain = consists_of(loop.body, Compute, Arithmetic, Load, Store, If, Fail, Assign)
    scatters = loop.source.scatters if loop.source else loop.is_block and contains(loop.body, Store)
    is_scatter = scatters and loop.length.value is None
    is_tight = sum(isinstance(s, Compute | Load | Store) for s in walk(loop.body)) <= _TIGHT
    return is_scatter and is_plain and is_tight and not (carried(loop) or loop.reductions)


def _calls_rarely(code: Sequence[Statement]) -> bool:
    return any(s.mostly_holds and contains(s.otherwise, Call) for s in every(If, code))


def _explain(loop: Loop) -> None:
    if not (loop.source and (loop.source.is_over_chunks or loop.source.is_copy)):
        why = vector_obstacle(loop) or "vectors would be slower"
        remarks.missed(loop.origin, f"it is scalar: {why}")
