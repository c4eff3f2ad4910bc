"""The slow path of a call: it converts the arguments, and compiles if it must.

It then teaches the native entry to recognise arguments like these, so that the next such call
runs no Python at all, or else leaves a shortcut for it. Two threads may compile the same code at
once; one copy is kept.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from ...backend.entry.arrays import layout_of
from ...core_ir.specialise.base.boundary import is_first_order, is_plain, unwrap
from ...frontend.arguments import WrongDtype
from ...frontend.hints import Hint
from ...frontend.types import Type, TypeVar, uncurry
from ...lang.diagnostics import ArgumentError, CompileError, argument_error
from ...lang.faults import entry_point, explained
from ...lang.locks import IMPORTS, cached_property
from ...lang.signature import ALL_ASSUMPTIONS, OtherVersion, WrongAssumption
from ...lang.threads import with_room
from ..compilation import check
from ..origins import Instance, Origin
from ..request import Options
from .advice import with_advice
from .arguments import hint_for, receive
from .conversion import convert, is_number_for_array
from .keywords import by_position, keywords_of
from .outputs import Memory, Outputs, fill, share_memory
from .prepared import Call, holds_dask
from .records import Arranger, is_bare
from .results import nesting_of
from .shortcuts import Shortcut, Unlike
from .values import python_value

if TYPE_CHECKING:
    from ...backend.entry.executable import Executable
    from ..dask.calls import LazyCall

_MOST_SHORTCUTS = 8
_NUMERIC = "Num", "Real", "Fractional", "Floating", "RealFrac", "RealFloat"
_OPEN = TypeVar("open", "a")


class Caller:
    """To be used through `with_entry`."""

    __name__: str

    def __init__(self, origin: Origin, options: Options) -> None:
        self._origin = origin
        self._options = options
        self._instances: dict[tuple[Hint, ...], Instance] = {}
        self._executables: dict[object, Executable] = {}
        self._replaced: list[Executable] = []  # which the native entry may still run
        self._shortcuts: dict[object, Shortcut] = {}
        self._recent: tuple[Shortcut, ...] = ()

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if keywords:
            arguments = self._by_position(arguments, keywords)
            if out is None:
                return self(*arguments)
        for shortcut in self._recent:
            try:
                return shortcut(arguments, out)
            except Unlike:
                pass
            except MemoryError as error:
                raise explained(error) from error
        return self._call(arguments, out)

    @entry_point
    def _call(self, arguments: tuple[Any, ...], out: Any) -> Any:
        if holds_dask(arguments):
            if out is not None:
                message = "a call on Dask arrays gives a lazy result, which `out` cannot receive"
                raise argument_error(message, "`dask.array.store` writes one to an array")
            return self._lazily(arguments).result()
        call, into = self._into(self.prepare(*arguments), out)
        shapes = tuple(array.shape for array in call.flattened)
        while True:
            try:
                with suppress(OtherVersion):
                    first = replace(call, request=replace(call.request, shapes=shapes))
                    return self._run(arguments, first, into)
                return self._run(arguments, call, into)
            except WrongAssumption as wrong:
                call = call.without(wrong.assumption)

    def _into(self, call: Call, out: Any) -> tuple[Call, tuple[Outputs, Memory] | None]:
        if out is None:
            return call.with_axes(), None
        outputs = Outputs.of(out, call.result_type).checked(call.result_type)
        memory = share_memory(call.flattened, outputs.targets)
        return call.with_memory(memory), (outputs, memory)

    def _run(
        self, arguments: tuple[Any, ...], call: Call, into: tuple[Outputs, Memory] | None
    ) -> Any:
        executable, type_ = self._best_executable(call), call.result_type
        inputs = [array if array.ndim else array[()] for array in call.flattened]
        # The native entry checks no tags, and makes no objects. It must try the assumptions first.
        is_usual = is_plain(call.type) and call.request.assumes == ALL_ASSUMPTIONS
        if is_usual and (into or not executable.serve(self, call.arguments)):
            self._remember(arguments, call, executable, into and into[0])
        if into is None:
            outputs = [None] * len(executable.interface.results)
            return python_value(executable(*inputs, *outputs), type_)
        out, memory = into[0], into[1]._replace(inputs=inputs)
        result = fill(executable, executable.interface, nesting_of(type_), memory, out.targets)
        return out.given if out.is_whole else python_value(result, type_)

    def _remember(
        self, arguments: tuple[Any, ...], call: Call, executable: "Executable", out: Outputs | None
    ) -> None:
        if not (out or any(isinstance(value, tuple) for value in call.arguments)):
            return
        with suppress(Unlike):
            new = Shortcut(arguments, call, executable, out)
            known = self._shortcuts.get(new.key) or self._shortcuts.setdefault(new.key, new.open())
            others = (shortcut for shortcut in self._recent if shortcut is not known)
            self._recent = (known, *others)[:_MOST_SHORTCUTS]

    def _by_position(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        if not keywords:
            return arguments
        return by_position(self._origin.name, self._keywords, arguments, keywords)

    @cached_property
    @entry_point
    def _keywords(self) -> list[str]:
        return keywords_of(self._origin.binding)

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

    @entry_point
    def code_for_all_sizes(self, *arguments: object) -> "Executable":
        """For a caller that cannot start again."""
        usual = self.compile_for(*arguments)
        general = self.prepare(*arguments).without(ALL_ASSUMPTIONS)
        return self._executable(general) if usual.assumes else usual

    def arranged(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """As `records.py` makes them, by the function's most general type.

        No argument makes a type a record, so that type has all the records.
        """
        if is_bare(arguments):
            return tuple(arguments)
        types, arranger = self._general
        names = self._origin.argument_names(len(arguments))
        return tuple(map(arranger, arguments, chain(types, repeat(_OPEN)), names))

    @cached_property
    def _general(self) -> tuple[list[Type], Arranger]:
        try:
            binding = self._origin.binding
        except CompileError:  # an expression may have a type only once its arguments are known
            return [], Arranger()
        numeric = (c.types[0] for c in binding.constraints if c.class_name in _NUMERIC)
        return uncurry(binding.type)[0], Arranger(frozenset(numeric))

    @entry_point
    def prepare(self, *arguments: object) -> Call:
        """All of a call but compiling and running: the types, and the converted arguments."""
        if holds_dask(arguments):  # NumPy would compute all of it, here
            raise self._not_on_dask()
        names = self._origin.argument_names(len(arguments))
        given, arguments = arguments, self.arranged(arguments)
        received = list(map(receive, arguments, names))
        hints = tuple(map(hint_for, received))
        try:
            instance = self._instance(hints)
        except WrongDtype as error:
            raise with_advice(error, given) from None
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
        if (narrow := call.with_known_sizes()).request.layouts != call.request.layouts:
            with suppress(CompileError):
                return self._executable(narrow)
        return self._executable(call)

    def _executable(self, call: Call) -> "Executable":
        request = call.request
        key = call.type, request.layouts, request.numbers, request.donations, request.assumes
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
