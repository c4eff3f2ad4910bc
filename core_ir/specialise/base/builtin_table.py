"""How a module declares the library's `foreign import prim`s that it implements."""

from collections.abc import Callable

from .context import CallSite
from .values import Closure, Value, strict

_Function = Callable[..., Value]  # from a `CallSite` and the arguments


class Table:
    def __init__(self) -> None:
        self.entries: dict[str, Callable[[CallSite], Closure]] = {}

    def __call__(
        self, name: str, arity: int | None = None, *, is_lazy: bool = False
    ) -> Callable[[_Function], _Function]:
        """Declares the decorated function as `name`. If it `is_lazy`, it may be given thunks.

        `arity` is needed only where the result may itself be a function.
        """

        def declare(function: _Function) -> _Function:
            def at(site: CallSite) -> Closure:
                count = arity or len(site.arguments)
                if is_lazy:
                    return Closure(count, lambda arguments: function(site, *arguments))
                return strict(count, lambda *arguments: function(site, *arguments))

            self.entries[name] = at
            return function

        return declare
