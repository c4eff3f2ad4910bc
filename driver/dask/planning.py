"""A call in chunks: from a request to a plan, and from each of its stages to LLVM."""

from dataclasses import replace

from ...backend import jit
from ...backend.codegen.cpu import Module
from ...lang.origin import Origin, Role, Scope
from ...lang.stack import deep
from ...loop_ir import nodes as loop
from ...tensor_ir import nodes as tensor
from ...tensor_ir.copying import copy_of_function
from ...tensor_ir.foreign import refuse_procedures
from ...tensor_ir.partition.plan import Kind, Stage
from ...tensor_ir.partition.stages import partition
from ..compilation import Compilation, Kernels
from ..pipeline import DASK, LAWS, NOT_IN_A_STAGE
from ..request import Request


class _ForChunks(Compilation):
    PIPELINE = DASK


class Partitioned:
    """Fusion is that of any call, and so is the check of its laws."""

    def __init__(self, request: Request, kinds: tuple[Kind, ...]) -> None:
        self.compilation = compilation = _ForChunks(request, jit.host_target())
        self.whole = compilation.place()
        refuse_procedures(self.whole.function, "on Dask")
        compilation.plan(self._with(self.whole.function), compilation.manager(*NOT_IN_A_STAGE))
        call = Origin(compilation.core.name, compilation.core.span, Role.Other, Scope(), None)
        self.plan = partition(copy_of_function(self.whole.function), kinds, call)

    def _with(self, function: tensor.Function) -> Kernels:
        return replace(self.whole, function=copy_of_function(function))

    def kernels(self, stage: Stage | None) -> Kernels:
        """A stage's, or those of the function as one machine would run it."""
        return self._with(stage.function if stage else self.whole.function)

    def loops(self, stage: Stage) -> loop.Function:
        made, passes = self.compilation, self.compilation.manager(*NOT_IN_A_STAGE, LAWS)
        return deep(
            lambda: made.finish(made.nests(made.plan(self.kernels(stage), passes), passes), passes)
        )

    def module(self, stage: Stage) -> Module:
        return deep(Module, self.loops(stage), Compilation.SYMBOL, jit.host_target())
