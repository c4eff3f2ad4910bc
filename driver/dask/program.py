"""What travels to a worker: source text and types. Each process compiles a stage once, for its CPU.

A stage runs on the thread that calls it. Dask already has a thread on every core, and the other
calls of the process keep the threads that they have.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, TypeVar

from ...backend import jit
from ...backend.abi import Interface
from ...backend.entry.executable import Executable
from ...frontend.hints import Hint
from ...lang.cache import cached
from ...lang.diagnostics import ArrError, Diagnostic
from ...lang.locks import COMPILER
from ...lang.stack import deep
from ...tensor_ir.partition.plan import Kind, Stage
from ...tensor_ir.partition.printer import Words
from ..cache_keys import compiler_fingerprint
from ..compilation import Compilation
from ..origins import Origin
from ..request import Options
from .planning import Partitioned

T = TypeVar("T")

_KEPT = 512
_made: OrderedDict[object, Any] = OrderedDict()


def _once(key: object, make: Callable[[], T]) -> T:
    """Dask's threads all ask for a stage at the same moment, and only one should compile it."""
    found: T | None = _made.get(key)
    if found is None:
        with COMPILER:
            found = _made[key] = _made.get(key) or make()
            if len(_made) > _KEPT:
                _made.popitem(last=False)
    return found


@dataclass(frozen=True)
class Program:
    """A function at one call's types. `stored` is its pickle, which holds its imports' text too."""

    digest: str
    stored: tuple[Any, ...] = field(repr=False)
    options: Options = field(repr=False)
    hints: tuple[Hint, ...] = field(repr=False)
    numbers: tuple[int, ...] = field(repr=False)
    kinds: tuple[Kind, ...] = field(repr=False)

    @staticmethod
    def of(
        origin: Origin,
        options: Options,
        hints: tuple[Hint, ...],
        numbers: frozenset[int],
        kinds: tuple[Kind, ...],
    ) -> "Program":
        choices = options, hints, tuple(sorted(numbers)), kinds
        digest = sha256(ascii((origin.meaning, choices)).encode()).hexdigest()[:32]
        return Program(digest, origin.pickled(options), *choices)

    def partitioned(self, origin: Origin | None = None) -> Partitioned:
        """The caller's `origin` saves checking the source again."""

        def make() -> Partitioned:
            restore, stored = self.stored
            source: Origin = origin or restore(*stored)._origin
            instance = source.instantiate(self.hints)
            request = replace(instance.request(self.options), numbers=frozenset(self.numbers))
            return deep(Partitioned, request, self.kinds)

        return _once(self.digest, make)

    def executable(self, number: int, signature: str) -> Executable:
        """`signature` is that of the caller's stage, which this process's must have too."""

        def generate() -> tuple[bytes, Interface]:
            partitioned = self.partitioned()
            stages = partitioned.plan.stages
            if number >= len(stages) or signature_of(stages[number]) != signature:
                message = "a worker's compiler does not split this function as the caller's does"
                hint = "install the same version of arrlang on every machine"
                raise ArrError(Diagnostic("VersionMismatch", message, None, hint))
            function, module = stages[number].function, partitioned.module(stages[number])
            interface = Interface(
                Compilation.SYMBOL,
                tuple(argument.flat_type for argument in function.arguments),
                tuple(argument.layout for argument in function.arguments),
                function.flat_types,
                tuple(module.failures),
                tuple(module.foreign_symbols),
            )
            return jit.object_code(module.text, module.target, module.speed_level), interface

        def load() -> Executable:
            machine = jit.host_target(), jit.VERSION, compiler_fingerprint()
            key = sha256(ascii((self.digest, number, signature, machine)).encode()).hexdigest()
            code, interface = cached(f"stage-{key[:32]}", generate)
            return Executable(code, interface, (None,) * len(interface.results))

        return _once((self.digest, number, signature), load)


def signature_of(stage: Stage) -> str:
    words = Words()
    sides = (", ".join(map(words.of, side)) for side in (stage.inputs, stage.outputs))
    return f"{stage.purpose}: {' -> '.join(sides)}"
