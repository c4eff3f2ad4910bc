"""A built library, as Python sees it: a module like any other, whose code is already made.

Each function gets a binding from the manifest, with a type and no code of Arr's own. So its
arguments are checked and converted, and its errors are told, exactly as for a source file.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ..backend.entry.executable import Executable
from ..backend.entry.vectorcall import with_entry
from ..backend.library.loader import OpenLibrary
from ..backend.library.manifest import Manifest
from ..frontend import hir
from ..frontend.classes import built_in
from ..lang.diagnostics import ArrError, Diagnostic, argument_error
from ..lang.source import Source, Span
from .calls.arguments import copied
from .calls.prepared import Call
from .calls.results import nesting_of
from .function import Function
from .module import Module
from .origins import Definition
from .pickling import reduced
from .request import Options


@with_entry
class LibraryFunction(Function):
    """A function of a built library. Call it with arrays, numbers and tuples, and perhaps `out=`.

    Its code is for row-major arrays, so any other is copied first.
    """

    def __init__(self, library: OpenLibrary, origin: Definition, options: Options) -> None:
        super().__init__(origin, options)
        self._library = library

    def prepare(self, *arguments: object) -> Call:
        call = super().prepare(*arguments)
        if numbers := call.request.numbers:
            name = self._origin.argument_names(len(arguments))[min(numbers)]
            message = f"{name} is one number, and a built library needs the whole array"
            raise argument_error(message, "make it with `numpy.full`")
        flattened = [
            p if p.flags.c_contiguous else copied(p, "an argument", "C") for p in call.flattened
        ]
        return replace(call, flattened=flattened)

    def _executable(self, call: Call) -> Executable:
        if call.type not in self._executables:
            executable = self._library.executable(self.__name__, nesting_of(call.result_type))
            self._executables.setdefault(call.type, executable)
        return self._executables[call.type]

    def _example(self, arguments: tuple[Any, ...], out: Any = None) -> NoReturn:
        raise self._no_source("load the source file to see what the compiler does with it")

    def _recipe(self) -> NoReturn:
        raise self._no_source("load the source file, or export the gradient with `import Diff`")

    def _no_source(self, hint: str) -> ArrError:
        message = f"{self._library.path.name} holds only the machine code of `{self.__name__}`"
        return ArrError(Diagnostic("LibraryError", message, None, hint))

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("library", path=str(self._library.path), name=self.__name__)


class LibraryModule(Module):
    """The functions of a built library. It pickles as the library's path."""

    def __init__(self, path: Path) -> None:
        self.__library = library = OpenLibrary(path)
        program = _program(library.manifest, str(path))
        super().__init__(program, Options(), partial(LibraryFunction, library))

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("library", path=str(self.__library.path))


def _program(manifest: Manifest, file: str) -> hir.Program:
    span = Span(Source(file, ""), 0, 0)
    exports = {
        function.name: hir.Binding(
            span,
            f"{manifest.module}.{function.name}",
            variables=(),
            constraints=(),
            type=function.type,
            sizes=None,
            body=hir.Foreign(span, function.name),
            parameters=function.parameters,
            signature=function.signature,
            comment=function.comment,
        )
        for function in manifest.functions
    }
    return hir.Program(manifest.module, tuple(exports.values()), exports, {}, built_in())
