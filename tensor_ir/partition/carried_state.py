"""What a loop hands from stage to stage, when its iterations do not all run in one."""

from collections.abc import Sequence

from ...lang.operands import Var
from ..dataflow import carriers, written
from ..nodes import Each, Operand, Statement, Tensor, Variable, value_of, walk
from . import repairs
from .assembly import Assembler
from .plan import Slot, Stage
from .sharding import Path
from .stage_builder import StageBuilder, tensor_of


class CarriedState:
    """The slots for what a loop leaves: its `state`, and the small arrays that it `changes`."""

    def __init__(
        self, assembler: Assembler, loop: Each, state: Sequence[Variable], changes: Sequence[Tensor]
    ) -> None:
        self.assembler, self.loop = assembler, loop
        slot = assembler.sources.slot
        self.state = {v: slot(v) for v in state if v not in carriers(state)}
        self.memory = {tensor: slot(tensor) for tensor in changes}

    @property
    def slots(self) -> list[Slot]:
        return [*self.state.values(), *self.memory.values()]

    def add(self, variable: Var) -> None:
        self.state[variable] = self.assembler.sources.slot(variable)

    def save(self, builder: StageBuilder, values: Sequence[Operand | Tensor]) -> None:
        """`values` has one for each of the loop's state variables."""
        for variable, value in zip(self.loop.state, values, strict=True):
            if variable in self.state:
                builder.save(self.state[variable], value_of(value))
        for tensor, slot in self.memory.items():
            builder.save(slot, tensor)

    def reload(self, builder: StageBuilder) -> None:
        for tensor, slot in self.memory.items():
            builder.write(tensor, [], tensor_of(slot), builder.origin)

    def restoring(self, path: Path) -> list[Statement]:
        """Statements that give the state and the arrays the values in their slots."""
        builder = self.assembler.builder(path, self.loop.origins[-1])
        builder.restore(self.state, self.loop.state)
        self.reload(builder)
        return builder.statements

    def start(self, path: Path) -> Stage | None:
        """The stage that gives the slots their first values."""
        if not self.slots:
            return None
        builder, inside = (
            self.assembler.builder(path, self.loop.origins[-1]),
            {*walk(self.loop.body)},
        )
        filled = {t for s in walk(self.assembler.body) if s not in inside for t in written(s)}
        for tensor in self.memory:  # one that nothing has written yet must not travel as garbage
            if tensor in self.assembler.sharding.made and tensor not in filled and tensor.is_dense:
                builder.fill(tensor, repairs.zero(tensor), builder.origin)
        self.save(builder, self.loop.firsts)
        return self.assembler.stage("start", self.loop.origins, path, self.loop, builder)
