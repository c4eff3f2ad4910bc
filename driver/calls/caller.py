"""The slow path of a call: it converts the arguments, and compiles if it must.

It then teaches the native entry to recognise arguments like these, so that the next such call
runs no Python at all. Two threads may compile the same code at once; one copy is kept.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from ...backend.entry.arrays import layout_of
from ...core_ir.specialise.boundary import is_first_order, is_plain, unwrap
from ...frontend.hints import Hint
from ...frontend.types import uncurry
from ...lang.diagnostics import ArgumentError, CompileError, argument_error
from ...lang.faults import entry_point
from ...lang.locks import IMPORTS
from ...lang.signature import OtherVersion
from ...lang.threads import with_room
from ..compilation import check
from ..origins import Instance, Origin
from ..request import Options
from .arguments import hint_for, receive
from .conversion import convert, is_number_for_array
from .outputs import call_into
from .prepared import Call, holds_dask
from .records import arranged, may_hold_names
from .results import nesting_of
from .values import python_value

if TYPE_CHECKING:
    from ...backend.entry.executable import Executable
    from ..dask.calls import LazyCall


class Caller:
    """To be used through `with_entry`."""

    __name__: str

    def __init__(self, origin: Origin, options: Options) -> None:
        self._origin = origin
        self._options = options
        self._instances: dict[tuple[Hint, ...], Instance] = {}
        self._executables: dict[object, Executable] = {}
        self._replaced: list[Executable] = []  # which the native entry may still run

    @entry_point
    def __call__(self, /, *arguments: Any, out: Any = None, **others: NoReturn) -> Any:
        self._refuse(others)
        if holds_dask(arguments):
            if out is not None:
                message = "a call on Dask arrays gives a lazy result, which `out` cannot receive"
                raise argument_error(message, "`dask.array.store` writes one to an array")
            return self._lazily(arguments).result()
        call = self.prepare(*arguments)
        call = call.with_axes() if out is None else call
        shapes = tuple(array.shape for array in call.flattened)
        with suppress(OtherVersion):
            return self._run(replace(call, request=replace(call.request, shapes=shapes)), out)
        return self._run(call, out)

    def _run(self, call: Call, out: Any) -> Any:
        executable = self._best_executable(call)
        inputs = [array if array.ndim else array[()] for array in call.flattened]
        if out is not None:
            return call_into(out, executable, call.result_type, inputs)
        outputs = [None] * len(executable.interface.results)
        if not is_plain(call.type):  # the native entry checks no tags, and makes no objects
            return python_value(executable(*inputs, *outputs), call.result_type)
        executable.serve(self, call.arguments)
        return executable(*inputs, *outputs)

    def _refuse(self, keywords: Collection[str]) -> None:
        if keywords:
            message = (
                f"`{self._origin.name}` takes no keyword but `out`, and is given `{min(keywords)}`"
            )
            raise argument_error(message, "pass the arguments by position")

    @with_room
    def _lazily(self, arguments: Sequence[object]) -> "LazyCall":
        if self._options.device != "cpu":
            raise self._not_on_dask()
        with IMPORTS:
            from ..dask.calls import LazyCall

        return LazyCall(self._origin, self._options, self.prepare, self.arranged(arguments))

    def _not_on_dask(self) -> ArgumentError:
        message = f"`{self._origin.name}` is given a Dask array, which only a call on the CPU takes"
        return argument_error(message, "pass one of its chunks, as `map_blocks` does")

    @entry_point
    def compile_for(self, *arguments: object) -> "Executable":
        """Makes the code for these arguments now, so that their first call need not."""
        return self._executable(self.prepare(*arguments))

    def arranged(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """With the fields of named tuples in the order of the records that they stand for.

        A named tuple never makes a type a record, so the function's most general type has them all.
        """
        if not may_hold_names(arguments):
            return tuple(arguments)
        types = uncurry(self._origin.binding.type)[0]
        names = self._origin.argument_names(len(arguments))
        return (*map(arranged, arguments, types, names), *arguments[len(types) :])

    @entry_point
    def prepare(self, *arguments: object) -> Call:
        """All of a call but compiling and running: the types, and the converted arguments."""
        if holds_dask(arguments):  # NumPy would compute all of it, here
            raise self._not_on_dask()
        names = self._origin.argument_names(len(arguments))
        arguments = self.arranged(arguments)
        received = list(map(receive, arguments, names))
        hints = tuple(map(hint_for, received))
        instance = self._instance(hints)
        flattened, numbers = [], set()
        for position, type_ in enumerate(uncurry(instance.type)[0]):
            if is_number_for_array(received[position], type_):
                numbers.add(position)
                _, type_ = unwrap(type_)
            flattened += convert(received[position], type_, names[position])
        layouts = tuple(map(layout_of, flattened))
        request = replace(
            instance.request(self._options), layouts=layouts, numbers=frozenset(numbers)
        )
        return Call(instance.type, request, flattened, hints, arguments)

    def _instance(self, hints: tuple[Hint, ...]) -> Instance:
        if hints not in self._instances:
            instance = self._origin.instantiate(hints)
            if not is_first_order(instance.type):
                raise argument_error(
                    f"`{self._origin.name}` takes or gives a function, which only Arr code can do",
                    "define a function in Arr that applies it, and call that",
                )
            self._instances[hints] = instance
        return self._instances[hints]

    def _best_executable(self, call: Call) -> "Executable":
        """A width may show an error sooner, but it must be the same error as without."""
        if (narrow := call.with_widths()).request.layouts != call.request.layouts:
            with suppress(CompileError):
                return self._executable(narrow)
        return self._executable(call)

    def _executable(self, call: Call) -> "Executable":
        key = (call.type, call.request.layouts, call.request.numbers)
        if not (found := self._executables.get(key)):
            found = self._executables.setdefault(key, self._compile(call))
        if found.lacks_versions and not call.request.shapes:
            self._replaced.append(found)
            found = self._executables[key] = self._compile(call)
        return found

    @with_room
    def _compile(self, call: Call) -> "Executable":
        with IMPORTS:
            from ..machine_code import executable_of

        try:
            return executable_of(call.request, nesting_of(call.result_type))
        except CompileError as error:
            self._blame_numbers(call, error)
            raise

    def _blame_numbers(self, call: Call, error: CompileError) -> None:
        """If the code would compile for arrays, the fault is with a number given for one."""
        if not call.request.numbers or error.code != "ShapeMismatch":
            return
        check(replace(call.request, layouts=(), numbers=frozenset()))
        names = self._origin.argument_names(len(uncurry(call.type)[0]))
        numbers = " and ".join(names[position] for position in sorted(call.request.numbers))
        message = f"nothing gives a shape to {numbers}, where a number stands for an array"
        raise argument_error(message, "pass an array") from None
