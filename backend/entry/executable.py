"""A compiled function, loaded and ready to be called from Python."""

import ctypes
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from ...lang.diagnostics import CompilerBug, Diagnostic, RunError, compile_error
from ...lang.signature import OTHER_VERSION, Assumption, Failure, OtherVersion, WrongAssumption
from .. import abi, jit
from ..runtime import NO_MEMORY
from . import tables
from .process import LIBRARY, LISTING
from .vectorcall import entry_address, with_entry


@with_entry
class Executable:
    """Called with an ndarray or a NumPy scalar for each argument flattened parameter, then an
    output for each flattened result: None, or a writable row-major array of its dtype and rank that
    overlaps nothing.

    The code is unloaded with this object. `imports` are any further symbols that it needs.
    """

    def __init__(
        self,
        code: bytes | Sequence[bytes],
        interface: abi.Interface,
        nesting: tables.Nesting,
        imports: Mapping[str, int] | None = None,
    ) -> None:
        self.interface, self.lacks_versions = interface, OTHER_VERSION in interface.failures
        self.assumes, self._gap = Assumption.among(interface.failures), threading.local()
        foreign = {symbol: _foreign_address(symbol) for symbol in interface.foreign_symbols}
        self._library = jit.Library(
            code, [interface.symbol], {**foreign, **(imports or {})}, uses=LIBRARY
        )
        self.address = self._library.address(interface.symbol)
        self._memory = memory = tables.Memory()
        self._attached: set[tuple[tables.Guard, ...]] = set()
        recipes = tables.port_recipes(interface.results)
        results = map(tables.transposing, recipes, chain(interface.result_axes, repeat(None)))
        self._routine = memory.record(
            "Routine",
            code=self.address,
            recipe=memory.rows([tables.nested_recipe(nesting, results)]),
            recipes=memory.rows(recipes),
            port_count=len(recipes),
            report=memory.pointer(partial(_raise_failure, interface.failures, self._gap)),
        )
        guards = list(map(tables.port_guard, interface.arguments, interface.layouts))
        self.attach(self, guards, outputs=len(recipes))

    def __call__(self, *values: object) -> Any:
        """The native entry comes here only with values that it has no variant for.

        Those include the sizes that the code has no version for.
        """
        if self.lacks_versions or self.assumes:
            wrong = getattr(self._gap, "wrong", None)
            raise WrongAssumption(wrong) if wrong else OtherVersion
        raise CompilerBug(f"{values} do not suit the parameters {self.interface.arguments}")

    def serve(self, owner: object, arguments: Sequence[object]) -> bool:
        """Send calls of `owner` with arguments like these straight to this code, if it can.

        `owner`'s class is `with_entry`. It must keep this object, and be its only owner.
        """
        guards = self.guards_for(arguments)
        if guards is not None and guards not in self._attached:
            self._attached.add(guards)
            self.attach(owner, guards, outputs=0)
        return guards is not None

    def guards_for(self, arguments: Sequence[object]) -> tuple[tables.Guard, ...] | None:
        parameters = zip(self.interface.arguments, self.interface.layouts, strict=True)
        return tables.guards_like(arguments, parameters)

    def attach(self, owner: object, guards: Sequence[tables.Guard], outputs: int) -> None:
        """Calls of `owner` that pass the guards, and end in so many outputs, run this code."""
        # Of two threads that race here one may lose its variant, and its calls stay in Python.
        entry = LISTING.structure("Entry").from_address(entry_address(owner))
        entry.variants = self._memory.record(
            "Variant",
            next=entry.variants,
            guards=self._memory.rows(guards),
            arguments=len(guards),
            outputs=outputs,
            slots=sum(map(tables.argument_slots, self.interface.arguments)),
            routine=self._routine,
        )
        entry.vectorcall = LIBRARY.address("arr_vectorcall")


def _foreign_address(symbol: str) -> int:
    try:
        function = ctypes.CDLL(None)[symbol]
    except AttributeError:
        raise compile_error(
            "UnknownSymbol",
            f"this process has no C function `{symbol}`",
            None,
            "load its library first: ctypes.CDLL(path, ctypes.RTLD_GLOBAL)",
        ) from None
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _raise_failure(
    failures: Sequence[Failure], gap: threading.local, status: int, number: int, *values: int
) -> None:
    """It returns only if the entry is to hand the call to Python, and says why in `gap`."""
    failed = [_failure(failures, number)] if status == abi.FAILED else []
    gap.wrong = Assumption.among(failed)
    if not (gap.wrong or any(failure.code == OTHER_VERSION.code for failure in failed)):
        raise RunError(diagnose(failures, status, number, *values))


def diagnose(failures: Sequence[Failure], status: int, number: int, *values: int) -> Diagnostic:
    """What a status means, with the fields of its `FailureRecord`."""
    # The runtime itself can run out of memory, and then nothing is recorded.
    is_located = 0 <= number < len(failures) and failures[number].code == NO_MEMORY.code
    if status == abi.FAILED or (status == abi.OUT_OF_MEMORY and is_located):
        return _failure(failures, number).diagnostic(values)
    if status == abi.OUT_OF_MEMORY:
        return NO_MEMORY
    raise CompilerBug(f"compiled code returned the status {status}")


def _failure(failures: Sequence[Failure], number: int) -> Failure:
    """With the calls of procedures that its number holds."""
    fields, position = divmod(number, 1 << abi.FAILURE_BITS)
    calls = failures[position].calls
    while fields:
        fields, field = divmod(fields, 1 << abi.CALL_BITS)
        calls += failures[field - 1].calls
    return replace(failures[position], calls=calls)
