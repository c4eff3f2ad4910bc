"""Maps a function's loops onto a GPU.

Every loop over data becomes launches, and every array lies in the device's memory. The host keeps
the arithmetic on sizes and scalars, the branches between kernels, and the sequential loops around
large ones. Afterwards it loads and stores nothing but its own slots.

    for step < k:                       for step < k:
      loop i < n: b[i] := f a[i]         launch: b[block * 256 + thread] := ..
    x = b[0]                            fetch x from b[0]
"""

from dataclasses import replace
from functools import partial

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.cost import Limits
from ..analysis.queries import bodies, contains, every, free_in, reads, walk, walk_usual
from ..arrays import without_histograms
from ..nodes import (
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Fail,
    Function,
    Histogram,
    If,
    Load,
    Local,
    Loop,
    Monoid,
    Scan,
    Statement,
    Store,
    Table,
)
from ..parallel.steps_apart import as_map_if_apart
from ..rewriting import deep_copy
from .histograms import launch_histogram, own_histograms
from .host import Host
from .launch_choice import parallel
from .launches import alone
from .nests import Nest, shareable

_SHORT_LOOP = 32
_WORK_OF_A_LAUNCH, _WORK_OF_A_WAIT = 1 << 12, 1 << 14
_WORK_FOR_A_CARD = 1 << 19
_MOST_FOR_ONE_KERNEL = 250  # variables of the host's, which leaves a launch room for its own
_FEW_STEPS = 16
_MANY_STEPS = 1 << 10


def map_to_grid(function: Function) -> Function:
    return replace(function, body=_Mapper(function).nested(function.body))


class _Mapper:
    def __init__(self, function: Function) -> None:
        self.host = Host(function)
        locals_ = (s.target for s in every(Local, function.body))
        self.own_memory = {function.arguments, function.results, *locals_}

    def nested(self, code: Code) -> Code:
        with self.host.nested() as mapped:
            for statement in code:
                self.statement(statement)
        return mapped

    def statement(self, s: Statement) -> None:
        host = self.host
        match s:
            case Loop():
                outer, host.source = host.source, s.source
                _lift(host, s)
                self.loop(s)
                host.source = outer
            case DoWhile(body) if contains(body, Load, Store, Loop):
                _lift(host, s)
                self.ordered(s)
            case If(_, then, otherwise):
                host.emit(replace(s, then=self.nested(then), otherwise=self.nested(otherwise)))
            case Delay(body=body) | DoWhile(body=body):
                host.emit(replace(s, body=self.nested(body)))
            case Load(target, address) if address.base not in self.own_memory:
                slot, place, size = self.crossing(address, target)
                host.do("fetch", slot.base, place, size)
                host.emit(Load(target, slot))
            case Store(address, value) if address.base not in self.own_memory:
                slot, place, size = self.crossing(address, value)
                host.emit(Store(slot, value))
                host.do("put", place, slot.base, size)
            case CompressStore(base, count, value):
                self.statement(Store(Address(base, as_size(count)), value))
                host.count_up(count, 1)
            case Scan(monoid=monoid):
                host.emit(replace(s, monoid=self.operator(monoid)))
            case Histogram():
                host.emit(*self.nested(without_histograms([s])))
            case Table(target, bits):
                table = Var("table", None)
                host.emit(Table(table, bits))
                copy = host.memory("table", "constant", table, Const(bits.nbytes, INT))
                host.emit(Assign(target, copy, is_first=True))
            case _:
                host.emit(s)

    def operator(self, monoid: Monoid) -> Monoid:
        return replace(monoid, combine=self.nested(monoid.combine))

    def crossing(self, address: Address, like: Atom) -> tuple[Address, Var, int]:
        """For one element: a slot of the host's, its address on the device, and its size."""
        slot, place, dtype = Var("slot", None), Var("element", None), like.dtype or INT
        self.host.emit(Local(slot, dtype, 1), AddressOf(place, address, dtype))
        return Address(slot, as_size(0)), place, dtype.bytes

    def loop(self, loop: Loop) -> None:
        host, length = self.host, loop.stop.value
        if not loop.is_sequential:
            self.independent(loop)
        elif not (apart := as_map_if_apart(loop)).is_sequential:
            parallel(host, apart, in_place=True)
        elif loop.is_coarse:
            self.on_host(loop)
        elif (length is None or length > _SHORT_LOOP) and own_histograms(loop):
            launch_histogram(host, loop)
        else:
            self.ordered(loop)

    def independent(self, loop: Loop) -> None:
        """A block for each of a few large iterations would leave most of the card idle."""
        host, unknown = self.host, self.host.unknown_before(loop)
        nest = Nest.of(loop, unknown)
        inner = shareable(nest.body)
        if len(inner) < 2 or not unknown.isdisjoint((work := _work(inner)).atoms):
            return parallel(host, loop)
        are_large = [host.at_most(nest.count, _FEW_STEPS), host.at_most(_WORK_FOR_A_CARD, work)]
        (flat,) = nest.joined(host).levels
        host.choose(are_large, partial(self.on_host, flat), partial(parallel, host, loop))

    def ordered(self, loop: Loop | DoWhile) -> None:
        """The host launches each step's kernels, unless one block would finish them sooner."""
        host, inner = self.host, shareable(loop.body)
        if not inner:
            return alone(host, loop)
        if len(free_in([loop])) > _MOST_FOR_ONE_KERNEL:
            return self.on_host(loop)
        work, unknown = _work(inner), host.unknown_before(loop)
        bound = work if unknown.isdisjoint(work.atoms) else Limits(loop).most(work)
        is_small: Atom = Const(False, BOOL)
        if bound is not None and unknown.isdisjoint(bound.atoms):
            is_small = host.at_most(bound, _overhead(loop.body, inner))
        elif isinstance(loop, Loop):
            is_small = host.at_most(_MANY_STEPS, loop.stop)
        host.choose([is_small], partial(alone, host, loop), partial(self.on_host, loop))

    def on_host(self, loop: Loop | DoWhile) -> None:
        loop = deep_copy(loop)  # mapping changes the loops inside, which another version may have
        if isinstance(loop, Loop):
            joins = [replace(r, monoid=self.operator(r.monoid)) for r in loop.reductions]
            loop = replace(loop, reductions=joins)
        self.host.emit(replace(loop, body=self.nested(loop.body)))


def _overhead(step: Code, kernels: list[Loop]) -> int:
    """What the host spends on a step, as the iterations that one block would do meanwhile."""
    on_device = set(walk(kernels))
    waits = sum(isinstance(s, Load) and s not in on_device for s in walk_usual(step))
    waits += sum(bool(loop.reductions) for loop in kernels)
    return len(kernels) * _WORK_OF_A_LAUNCH + waits * _WORK_OF_A_WAIT


def _work(loops: list[Loop]) -> Size:
    return Poly.total(s.length * (_work(shareable(s.body)) + 1) for s in loops)


def _lift(host: Host, loop: Statement) -> None:
    """Gives the host the sizes that no iteration changes, from branches too: it plans by them."""
    unknown = host.unknown_before(loop)

    def visit(code: Code) -> None:
        kept: Code = []
        for s in code:
            match s:
                case Compute(var) | Arithmetic(var) if var.dtype is INT and unknown.isdisjoint(
                    reads(s)
                ):
                    host.emit(s)
                    unknown.discard(var)
                    continue
                case If(_, [*_, Fail()]):
                    pass
                case _:
                    for body in bodies(s):
                        visit(body)
            kept.append(s)
        code[:] = kept

    visit(bodies(loop)[0])
