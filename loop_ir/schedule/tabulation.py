"""Work that an outer loop would repeat is done once, into a table.

    for i < n:                              for j < m: table[j] := exp t[j]
      sum j < m: a[i, j] * exp t[j]         for i < n: sum j < m: a[i, j] * table[j]

A table must be small, so the nest is kept as it was for other sizes. What a contraction packs is
left to `tiling.py`.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Var, as_size
from ...lang.primitives import DIVISIONS
from ..analysis.common_work import CommonWork, Site
from ..analysis.contractions import own_panels, panels
from ..analysis.cost import typical_cycles
from ..analysis.divergence import stride, vector_obstacle
from ..analysis.interiors import vector_interior
from ..analysis.offsets import has_offsets
from ..analysis.queries import (
    contains,
    defined_in,
    every,
    has_loops,
    needed_for,
    read_in,
    reads,
    walk,
)
from ..builder import Builder
from ..nodes import (
    Address,
    Allocate,
    Arithmetic,
    Call,
    Code,
    Compute,
    Delay,
    DoWhile,
    Fail,
    If,
    Load,
    Loop,
    Release,
    Statement,
    Store,
)
from ..rewriting import another_version, deep_copy, fresh, renamed, replace_inner_loops, rewritten
from ..target import Tuning

_FEWEST_ROWS = 4
_MOST_AXES = 3
_WORTH_A_LOAD, _WORTH_A_COPY = 3, 8  # cycles for one value, and for all those of a loop
_SKIP = 4  # cycles
_LEAST_SHARE = 0.2  # of the loop's work


def tabulate(rows: Loop, tuning: Tuning) -> Code:
    if not has_loops(rows.body):
        return [rows]
    copy, is_few = deep_copy(rows), (rows.length.value or _FEWEST_ROWS) < _FEWEST_ROWS
    if is_few or contains(rows.body, Delay) or not (tables := _Tables(copy, tuning)).values:
        has_lane_arrays = contains(rows.body, Allocate) and not vector_obstacle(rows)
        if not has_lane_arrays:  # which a table inside would cost it
            replace_inner_loops(rows, tabulate, tuning)
        return [rows]
    remarks.applied(rows.origin, "the work that its iterations share is done once, into a table")
    out = Builder()
    fits = tables.fit(out, tuning)
    with out.nested() as quick:
        arrays = tables.fill(out)
        out.emit(*tabulate(tables.looked_up(arrays), tuning), *map(Release, arrays.values()))
    return [*out.code, If(fits, quick, [another_version(rows)])]


def tabulate_early(rows: Loop, tuning: Tuning) -> Code:
    """Before inner folds and products are cut into blocks, whose limits would hide their work."""
    inner = every(Loop, rows.body)
    has_folds = any(s.is_sequential and not has_loops(s.body) for s in inner)
    if has_folds and not _packed(rows):
        return tabulate(rows, tuning)
    sums = (s for loop in inner if not loop.reductions for s in loop.body if isinstance(s, Loop))
    has_products = any(s.reductions and has_loops(s.body) for s in sums)
    return tabulate(rows, replace(tuning, tables_save_loops=True)) if has_products else [rows]


class _Tables:
    """`values` are the variables that are worth a table, each with the loops along its axes."""

    def __init__(self, rows: Loop, tuning: Tuning) -> None:
        self.rows, self.sites = rows, CommonWork(rows).sites
        self.work = [*self.sites]
        self.values: dict[Var, list[Loop]] = {}
        candidates = self._frontier() if any(site.loops for site in self.sites.values()) else {}
        for loop in dict.fromkeys(self._site(var).loops[-1] for var in candidates):
            own = {x: axes for x, axes in candidates.items() if self._site(x).loops[-1] is loop}
            spare = [s for s in self._spare(own) if loop in self.sites[s].loops]
            if tuning.tables_save_loops and not has_loops(spare):
                continue
            saved = self._cycles(spare) - len(own)
            if saved >= max(_WORTH_A_COPY, _LEAST_SHARE * typical_cycles(loop.body)):
                self.values |= own

    def _site(self, var: Var) -> Site:
        return self.sites[needed_for(self.work, [var])[-1]]

    def _cycles(self, work: Code) -> int:
        """A load that skips through memory counts for more, since a table's would not.

        Those of complex numbers do not count: a table would cost their product its blocks.
        """
        loads = (s for s in work if isinstance(s, Load) and self.sites[s].loops)
        steps = (stride(s.address, self.sites[s].loops[-1].index, set()) for s in loads)
        skipping = sum(not step or step.value not in range(-2, 3) for step in steps)
        return typical_cycles(work) + _SKIP * skipping

    def _wanted(self) -> set[Var]:
        """What the rest of the nest reads."""
        common = set(walk(self.work))
        return {var for s in walk([self.rows]) if s not in common for var in reads(s)}

    def _frontier(self) -> dict[Var, list[Loop]]:
        """The last costly values of the common work."""
        found: dict[Var, list[Loop]] = {}
        wanted, packed = self._wanted(), None
        for s in reversed(self.work):
            for var in sorted(defined_in([s]) & wanted, key=lambda var: var.id):
                work = needed_for(self.work, [var])
                axes = [loop for loop in self.sites[s].loops if loop.index in read_in(work)]
                is_fit = var.dtype and not isinstance(s, Arithmetic) and 0 < len(axes) <= _MOST_AXES
                is_fit = is_fit and (_has_data(work) or _divides(work, axes[-1]))
                # A shifted index stays too. Its offset gets the table.
                is_fit = is_fit and not (var.dtype in (INT, BOOL) and has_offsets(axes[0]))
                if is_fit and self._cycles(work) >= _WORTH_A_LOAD:
                    packed = _packed(self.rows) if packed is None else packed
                    if s not in packed:
                        found[var] = axes
                        continue
                wanted |= read_in([s])
        return found

    def _for(self, values: Iterable[Var]) -> Code:
        """The work for these values, with the checks on the way, which may make its loads safe."""
        work = set(needed_for(self.work, values))
        while True:
            sites = {self.sites[s] for s in work}
            failing = (s for s in self.work if s not in work and contains([s], Fail))
            checks = [s for s in failing if any(_is_around(self.sites[s], x) for x in sites)]
            if not checks:
                return [s for s in self.work if s in work]
            work.update(checks, needed_for(self.work, read_in(checks) | defined_in(checks)))

    def _spare(self, values: Iterable[Var]) -> Code:
        """What the nest need not do, once it has these values."""
        done = set(self._for(values))
        wanted = self._wanted() | read_in([s for s in self.work if s not in done])
        for s in reversed(self.work):
            if s in done and not wanted.isdisjoint(defined_in([s]).difference(values)):
                done.remove(s)
                wanted |= read_in([s])
        return [s for s in self.work if s in done]

    def fit(self, out: Builder, tuning: Tuning) -> Atom:
        """Whether all the work would run, and often, and the tables are small."""
        is_costly = has_loops(self._spare(self.values))
        most = tuning.costly_table_elements if is_costly else tuning.table_elements
        tests: list[Atom] = [out.compute("le", _FEWEST_ROWS, self.rows.length)]
        sites = [self.sites[s] for s in self._for(self.values)]
        for loop in dict.fromkeys(loop for site in sites for loop in site.loops):
            tests.append(out.compute("lt", loop.start, loop.stop))
        tests += dict.fromkeys(branch for site in sites for branch in site.branches)
        for axes in dict.fromkeys(map(tuple, self.values.values())):
            count = as_size(1)
            for loop in axes:
                count = out.size("min", count * out.clamp(loop.length, 0, most + 1), most + 1)
            tests.append(out.compute("le", count, most))
        return reduce(lambda a, b: out.compute("and", a, b), tests)

    def fill(self, out: Builder) -> dict[Var, Var]:
        arrays = {
            var: out.array(var.dtype, [loop.length for loop in axes], "a table")
            for var, axes in self.values.items()
        }
        for site in dict.fromkeys(map(self._site, self.values)):
            own = [var for var in self.values if self._site(var) == site]
            work = self._for(own)
            code: Code = [Store(self._place(var, arrays), var) for var in own]
            for depth in reversed(range(len(site.loops) + 1)):
                code[:0] = [s for s in work if len(self.sites[s].loops) == depth]
                if depth and (loop := site.loops[depth - 1]).index in read_in(code):
                    is_shared = any(loop not in self.values[var] for var in own)
                    code = [Loop(loop.index, loop.start, loop.stop, code, [], is_shared)]
            out.emit(*renamed(code, fresh(defined_in(code))))
        return arrays

    def _place(self, var: Var, arrays: dict[Var, Var]) -> Address:
        offset = as_size(0)
        for loop in self.values[var]:
            offset = offset * loop.length + as_size(loop.index) - loop.start
        return Address(arrays[var], offset)

    def looked_up(self, arrays: dict[Var, Var]) -> Loop:
        spare = set(self._spare(self.values))
        loads: dict[Statement, Code] = {s: [] for s in spare}
        for var in self.values:
            if (last := needed_for(self.work, [var])[-1]) in spare:
                loads[last].append(Load(var, self._place(var, arrays)))
        self.rows.body = rewritten(self.rows.body, loads.get)
        return self.rows


def _has_data(work: Code) -> bool:
    """Arithmetic on indices stays, so that loads keep their strides and borders can be found."""
    has_floats = any((s.target.dtype or INT).is_float for s in every(Compute, work))
    return has_floats or contains(work, Load, Call, Loop, DoWhile)


def _divides(work: Code, loop: Loop) -> bool:
    """An index that only wraps round needs no division in the loop's interior."""
    quotients = {s.target for s in every(Compute, work) if s.operation in DIVISIONS}
    if quotients and (interior := vector_interior(loop)):
        quotients -= defined_in([loop]) - {s.target for s in every(Compute, interior.loop.body)}
        quotients &= defined_in([loop])
    return bool(quotients)


def _is_around(outer: Site, inner: Site) -> bool:
    has_loops_of = inner.loops[: len(outer.loops)] == outer.loops
    return has_loops_of and inner.branches[: len(outer.branches)] == outer.branches


def _packed(nest: Loop) -> set[Statement]:
    found = (panel for loop in every(Loop, [nest]) for panel in (*panels(loop), *own_panels(loop)))
    return {statement for panel in found for statement in panel.spare}
