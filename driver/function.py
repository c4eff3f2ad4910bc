"""An Arr function, as Python sees it."""

import inspect
from typing import TYPE_CHECKING, Any

from ..backend.entry.vectorcall import with_entry
from ..frontend.printer import show_signature
from ..lang.diagnostics import argument_error, option_error
from ..lang.faults import entry_point
from ..lang.locks import IMPORTS
from ..lang.signature import WrongAssumption
from ..lang.threads import with_room
from .calls.caller import Caller
from .calls.prepared import holds_dask
from .numba_hook import numba_type
from .origins import Origin, unknown_arguments
from .request import Options, Request

if TYPE_CHECKING:
    from .report.facts import Report
    from .report.profile import Profile

STAGES = ("hir", "core", "tensor", "loop", "llvm", "asm")


@with_entry
class Function(Caller):
    """A compiled Arr function. Call it with arrays, numbers and records, and perhaps `out=`.

    It is compiled at its first call with each set of element types, ranks and layouts.
    """

    def __init__(self, origin: Origin, options: Options) -> None:
        super().__init__(origin, options)
        binding = origin.binding
        self.__name__ = self.__qualname__ = origin.name
        self.type = show_signature(binding)
        self.__doc__ = f"{origin.name} :: {self.type}\n\n{binding.comment}".strip()

    @entry_point
    @with_room
    def ir(self, stage: str, *arguments: Any, out: Any = None, **keywords: Any) -> str:
        """The code for these arguments, as "hir", "core", "tensor", "loop", "llvm" or "asm".

        Without arguments, it is the code for row-major arrays of the default types.
        """
        if stage not in STAGES:
            raise option_error(f"the stage is one of {', '.join(STAGES)}; not {stage!r}")
        arguments = self._by_position(arguments, keywords)
        if holds_dask(arguments):
            return self._lazily(arguments).text(stage)
        return self._text(self._example(arguments, out)[0], stage)

    def _text(self, request: Request, stage: str) -> str:
        with IMPORTS:
            from .machine_code import assembly_of, compilation_of

        return assembly_of(request) if stage == "asm" else compilation_of(request).text(stage)

    @entry_point
    @with_room
    def report(self, /, *arguments: Any, measure: bool = False, **keywords: Any) -> "Report":
        """What the compiler does for these arguments. Without any, sizes stay symbolic.

        With `measure`, the function also runs a few times, and each kernel is timed. For Dask
        arrays, it shows the stages.
        """
        with IMPORTS:
            from .machine_code import compilation_of
            from .report.facts import make_report

        arguments = self._by_position(arguments, keywords)
        if holds_dask(arguments):
            return self._lazily(arguments).report(measure)
        request, values = self._example(arguments)
        while True:
            try:
                return make_report(compilation_of(request), values, measure)
            except WrongAssumption as wrong:
                request = request.without(wrong.assumption)

    @entry_point
    @with_room
    def profile(self, /, *arguments: Any, **keywords: Any) -> "Profile":
        """Runs the function for at least half a second, and gives its time by source line."""
        with IMPORTS:
            from .report.profile import make_profile

        (_, options), arguments = self._recipe(), self._by_position(arguments, keywords)
        if options.device != "cpu" or holds_dask(arguments):
            message = "a profile samples a call on the CPU, with NumPy arrays"
            raise argument_error(message, "`report(..., measure=True)` times a GPU's kernels")
        call = self.prepare(*arguments).with_axes().with_known_sizes()
        while True:
            try:
                return make_profile(call)
            except WrongAssumption as wrong:
                call = call.without(wrong.assumption)

    def _example(
        self, arguments: tuple[Any, ...], out: Any = None
    ) -> tuple[Request, list[Any] | None]:
        unknown = unknown_arguments(self._origin.binding)
        if unknown and not arguments:
            return self._instance(unknown).request(self._options), None
        call = self._into(self.prepare(*arguments), out)[0]
        call = call.with_known_sizes() if self._options.device == "cpu" else call
        return call.request, [array if array.ndim else array.item() for array in call.flattened]

    def _recipe(self) -> tuple[Origin, Options]:
        """What another function needs to be made from this one's source."""
        return self._origin, self._options

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        inputs = [inspect.Parameter(name, kind) for name in self._keywords]
        out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
        return inspect.Signature([*inputs, out])

    _numba_type_ = property(numba_type)

    def __repr__(self) -> str:
        return f"<Arr function {self.__name__} :: {self.type}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._origin.pickled(self._options)
