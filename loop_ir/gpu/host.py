"""Helpers for writing the host's code: services of the device's runtime, and sizes of grids."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.signature import Failure
from ...tensor_ir.nodes import Each
from ..analysis.queries import defined_in, every, outer_delays
from ..builder import Builder
from ..nodes import Delay, Function, If, Runtime, Statement
from .aliases import Aliases


class Host(Builder):
    """`source` is the loop of Tensor IR whose launches are being written."""

    def __init__(self, function: Function) -> None:
        super().__init__()
        self.aliases = Aliases(function.body)
        self.source: Each | None = None
        self._delays = {delay.done: delay for delay in every(Delay, function.body)}

    def unknown_before(self, loop: Statement) -> set[Var]:
        """What has no value yet when a loop starts: its own variables, and what it may force."""
        found, waiting = {loop}, [loop]
        while waiting:
            forced = (self._delays.get(done) for done in outer_delays([waiting.pop()]))
            waiting += (new := [delay for delay in forced if delay and delay not in found])
            found.update(new)
        return defined_in([*found])

    # Services

    def do(self, service: str, *operands: Size | Atom | int) -> None:
        self.emit(Runtime(None, service, tuple(map(self.atom, operands))))

    def ask(self, dtype: DType | None, service: str, *operands: Size | Atom | int) -> Var:
        answer = Var(service, dtype)
        self.emit(Runtime(answer, service, tuple(map(self.atom, operands))))
        return answer

    def allocate(self, name: str, *factors: Size | int) -> Var:
        return self.memory(name, "allocate", self.compute("product", *factors))

    def memory(self, name: str, service: str, *operands: Atom) -> Var:
        """What a service gives that may find no memory."""
        block = Var(name, None)
        span = self.source.origins[0].span if self.source else None
        failure = Failure("OutOfMemory", ("the device has no memory for a kernel's work",), span)
        self.emit(Runtime(block, service, operands, failure))
        return block

    @contextmanager
    def scratch(self, name: str, count: Size, *dtypes: DType | None) -> Iterator[list[Var]]:
        """An array of each type, for the launches inside."""
        arrays = [self.allocate(name, count, (dtype or INT).bytes) for dtype in dtypes]
        yield arrays
        for array in arrays:
            self.do("release", array)

    # Choices that only sizes can make

    def at_most(self, a: Size | int, b: Size | int) -> Atom:
        known = self.size("le", a, b)
        return known.only_atom or Const(bool(known.value), BOOL)

    def choose(
        self, conditions: list[Atom], then: Callable[[], None], otherwise: Callable[[], None]
    ) -> None:
        """Writes `then` for when all the conditions hold. An arm that cannot run is left out."""
        if any(isinstance(c, Const) and not c.value for c in conditions):
            return otherwise()
        open_ = [c for c in conditions if isinstance(c, Var)]
        if not open_:
            return then()
        while len(open_) > 1:
            open_.append(self.compute("and", open_.pop(), open_.pop()))
        with self.nested() as yes:
            then()
        with self.nested() as no:
            otherwise()
        self.emit(If(open_[0], yes, no))

    def power_below(self, size: Size) -> Size:
        """The greatest power of two that a positive size holds."""
        return self.size("shl", 1, as_size(63) - self.size("leadingZeros", size))
