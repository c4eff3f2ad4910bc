"""Compiles as a call from Python does, but keeps the remarks and the Loop IR on the way."""

from functools import cached_property, partial

from differential.executors import checked
from differential.reference.values import leaves

from arrlang import CompileError
from arrlang.backend import jit
from arrlang.backend.entry.executable import Executable
from arrlang.driver.compilation import Compilation
from arrlang.driver.function import Function
from arrlang.driver.origins import Definition
from arrlang.driver.request import Options


class Build:
    """For arguments of the same layouts as these. LLVM runs only when the code is needed."""

    def __init__(self, program, arguments, without=()):
        options = Options(program.schedule, without=without)
        function = Function(Definition(checked(program.source), "f"), options)
        call = function.prepare(*arguments).with_axes()
        try:
            self._compile(call.with_known_sizes())
        except CompileError:
            self._compile(call)

    def _compile(self, call):
        self._compilation = Compilation(call.request, jit.host_target())
        self.loops = self._compilation.text("loop")

    @property
    def applied(self):
        """The passes that say that they did something."""
        return {r.pass_name for r in self._compilation.passes.remarks if r.is_applied}

    @cached_property
    def _code(self):
        made = self._compilation
        code = jit.object_code(made.llvm, made.target, made.module.speed_level)
        return Executable(code, made.interface, (None,) * len(made.interface.results))

    def on(self, arguments):
        """A function of nothing, which runs no Python and gives the flattened results."""
        outputs = [None] * len(self._code.interface.results)
        return partial(self._code, *leaves(tuple(arguments)), *outputs)
