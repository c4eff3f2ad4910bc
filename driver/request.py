"""What the compiler is asked for."""

import os
from dataclasses import dataclass, field, replace

from ..frontend import hir
from ..frontend.types import Type
from ..lang.signature import NO_ASSUMPTIONS, Assumption, Donation, Layout


def _switched_off() -> tuple[str, ...]:
    return tuple(os.environ.get("ARR_WITHOUT", "").replace(",", " ").split())


@dataclass(frozen=True)
class Options:
    """`without` names the passes that are switched off."""

    schedule: str = "locality"
    device: str = "cpu"
    check_nan: bool = False
    without: tuple[str, ...] = field(default_factory=_switched_off)


@dataclass(frozen=True)
class Request:
    """A definition at closed `types`. `numbers` are the array arguments given as one number.

    With the `shapes` of a call's flattened arguments, the code may lack the versions for others.
    """

    program: hir.Program
    binding: hir.Binding
    types: tuple[Type, ...]
    layouts: tuple[Layout, ...]
    options: Options
    numbers: frozenset[int] = frozenset()
    shapes: tuple[tuple[int, ...], ...] = ()
    assumes: Assumption = NO_ASSUMPTIONS  # a derivative may then raise `WrongAssumption`

    def without(self, assumptions: Assumption) -> "Request":
        return replace(self, assumes=self.assumes & ~assumptions)

    donations: tuple[Donation, ...] = ()  # on offer; the code's `Interface` has those that it took
