"""Runs passes: it supplies what each asks for, verifies what they give, and keeps their remarks.

Verifying takes a third of a compile if it follows every pass, so that is done only on request.
"""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from ..core_ir import nodes as core
from ..core_ir.verify import verify as verify_core
from ..lang.diagnostics import CompilerBug
from ..lang.remarks import Remark, collected
from ..loop_ir import nodes as loop
from ..loop_ir.nodes import Loop
from ..loop_ir.rewriting import replace_loops
from ..loop_ir.verify import verify as verify_loops
from ..tensor_ir import nodes as tensor
from ..tensor_ir.verify import verify as verify_tensors

IR = TypeVar("IR", core.Function, tensor.Function, loop.Function)


@dataclass(frozen=True)
class Pass:
    """`run` takes an IR, and then any of a `PassManager`'s facts, by their names.

    One that takes a `Loop` gives the code to replace it, and is run on each outermost loop.
    An optimisation has a `name`, by which it can be switched off. A step of lowering has none.
    """

    run: Callable[..., Any]
    name: str | None = None

    @cached_property
    def needs(self) -> list[str]:
        return list(inspect.signature(self.run).parameters)[1:]

    @cached_property
    def takes_loops(self) -> bool:
        first, *_ = inspect.signature(self.run).parameters.values()
        return first.annotation in (Loop, "Loop")

    def __call__(self, function: IR, facts: Mapping[str, object]) -> IR:
        given = [facts[name] for name in self.needs]
        if isinstance(function, loop.Function) and self.takes_loops:
            replace_loops(function.body, self.run, *given)
            return function
        return cast(IR, self.run(function, *given))


class PassManager:
    """For one function. `facts` are what its passes may ask for, such as the `target`."""

    def __init__(self, without: Collection[str], **facts: object) -> None:
        self.without, self.facts = without, facts
        self.remarks: list[Remark] = []
        self._settled: dict[object, object] = {}
        self._verifies_each = bool(os.environ.get("ARR_VERIFY"))

    def run(self, passes: Iterable[Pass], function: IR) -> IR:
        unverified: Pass | None = None
        for step in passes:
            # Core is never changed in place, so a pass need not see its own result again.
            is_settled = (
                isinstance(function, core.Function) and self._settled.get(step.run) is function
            )
            if step.name not in self.without and not is_settled:
                with collected(step.name or "", self.remarks):
                    result = step(function, self.facts)
                if result is not function or not isinstance(result, core.Function):
                    unverified = step
                if unverified and self._verifies_each:
                    verified(step.run, result)
                    unverified = None
                function = self._settled[step.run] = result
        return verified(unverified.run, function) if unverified else function


def verified(maker: Callable[..., object], function: IR) -> IR:
    """A broken invariant names the pass that broke it."""
    try:
        if isinstance(function, core.Function):
            verify_core(function)
        elif isinstance(function, tensor.Function):
            verify_tensors(function)
        else:
            verify_loops(function)
    except CompilerBug as bug:
        raise CompilerBug(
            f"by the end of the pass `{maker.__name__}`, {bug.diagnostic.message}"
        ) from bug
    return function
