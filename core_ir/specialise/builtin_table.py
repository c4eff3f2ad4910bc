"""How a module declares the library's `foreign import prim`s that it implements."""

from collections.abc import Callable

from .context import Use
from .values import Closure, Value, strict

_Function = Callable[..., Value]  # from a `Use` and the arguments


class Table:
    def __init__(self) -> None:
        self.entries: dict[str, Callable[[Use], Closure]] = {}

    def __call__(
        self, name: str, arity: int | None = None, *, is_lazy: bool = False
    ) -> Callable[[_Function], _Function]:
        """Declares the decorated function as `name`. If it `is_lazy`, it may be given thunks.

        `arity` is needed only where the result may itself be a function.
        """

        def declare(function: _Function) -> _Function:
            def at(use: Use) -> Closure:
                count = arity or len(use.arguments)
                if is_lazy:
                    return Closure(count, lambda arguments: function(use, *arguments))
                return strict(count, lambda *arguments: function(use, *arguments))

            self.entries[name] = at
            return function

        return declare
