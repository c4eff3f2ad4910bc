"""One request on its way through the pipeline."""

from ..backend.abi import Interface
from ..backend.codegen.cpu import Module
from ..backend.codegen.functions import Unit
from ..core_ir import nodes as core
from ..core_ir import printer as core_printer
from ..frontend.printer import show_binding
from ..lang.locks import cached_property
from ..lang.stack import deep
from ..loop_ir import nodes as loop
from ..loop_ir import printer as loop_printer
from ..loop_ir.target import Target
from ..tensor_ir import printer as tensor_printer
from .pipeline import Kernels, to_core, to_kernels, to_loops, to_nests
from .request import Request


def check(request: Request) -> None:
    """Shapes and laws, with no code made."""
    deep(lambda: to_kernels(to_core(request), request.options))


class Compilation:
    """One request's stages, each made when it is first asked for."""

    SYMBOL = "arr_main"

    def __init__(self, request: Request, target: Target) -> None:
        self.request, self.target = request, target

    @cached_property
    def core(self) -> core.Function:
        return deep(to_core, self.request)

    @cached_property
    def kernels(self) -> Kernels:
        return deep(to_kernels, self.core, self.request.options)

    @cached_property
    def loops(self) -> loop.Function:
        return deep(lambda: to_loops(to_nests(self.kernels, self.target), self.target))

    @cached_property
    def module(self) -> Unit:
        return deep(Module, self.loops, self.SYMBOL, self.target)

    @property
    def llvm(self) -> str:
        return self.module.text

    @property
    def interface(self) -> Interface:
        arguments, module = self.core.arguments, self.module
        flat_types, layouts = (
            tuple(a.flat_type for a in arguments),
            tuple(a.layout for a in arguments),
        )
        return Interface(
            self.SYMBOL,
            flat_types,
            layouts,
            self.core.flat_types,
            tuple(module.failures),
            tuple(module.foreign_symbols),
            self.kernels.function.result_axes,
        )

    def text(self, stage: str) -> str:
        match stage:
            case "hir":
                return deep(show_binding, self.request.binding)
            case "core":
                return deep(core_printer.show, self.core)
            case "tensor":
                return deep(tensor_printer.show, self.kernels.function)
            case "loop":
                return deep(loop_printer.show, self.loops)
        return self.llvm
