"""A call like an earlier one, which the native entry cannot take whole: it has `out`, or dicts.

Its types are not worked out again. The arrays and numbers are picked from where the earlier call
had them, and the native entry's guards test them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias

from ...backend.entry.records import origin_of
from ...backend.entry.vectorcall import with_entry
from .fields import is_dataclass
from .outputs import Outputs, fill, share_memory
from .prepared import Call
from .results import nesting_of

if TYPE_CHECKING:
    from ...backend.entry.executable import Executable

# None for a value that is taken as it is. Otherwise its class, its length, and its parts' keys and
# routes.
Route: TypeAlias = "tuple[type, int, tuple[Any, ...], tuple[Route, ...]] | None"
Reader: TypeAlias = Callable[[Any, list[Any]], None]


class Unlike(Exception):
    """The call is not like the earlier one. Nothing has run."""


def _route(given: Any, arranged: Any) -> Route:
    if not isinstance(arranged, tuple):
        if given is not arranged:  # it was converted
            raise Unlike
        return None
    keys = tuple(origin_of(arranged)[1])
    if None in keys or not (isinstance(given, tuple) or type(given) is dict or is_dataclass(given)):
        raise Unlike
    parts = _getter(type(given), keys)(given)
    length = len(given) if isinstance(given, tuple) else -1
    return type(given), length, keys, tuple(map(_route, parts, arranged))


def _getter(class_: type, keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    getter: Any = itemgetter if issubclass(class_, tuple | dict) else attrgetter
    if len(keys) > 1:
        return getter(*keys)  # type: ignore[no-any-return]
    return lambda value: [getter(key)(value) for key in keys]


def _reader(route: Route) -> Reader:
    if route is None:
        return lambda value, leaves: leaves.append(value)
    class_, length, keys, inner = route
    get, readers = _getter(class_, keys), [*map(_reader, inner)] if any(inner) else None

    def read(value: Any, leaves: list[Any]) -> None:
        if type(value) is not class_ or (isinstance(value, tuple) and len(value) != length):
            raise Unlike
        try:
            parts = get(value)
        except (KeyError, AttributeError):
            raise Unlike from None
        if readers is None:
            leaves += parts
            return
        for reader, part in zip(readers, parts, strict=True):
            reader(part, leaves)

    return read


def _leaves(reader: Reader, value: Any) -> list[Any]:
    reader(value, leaves := list[Any]())
    return leaves


@with_entry
class _Entry:
    """The native entry comes here with values that fail its guards."""

    def __call__(self, *values: object) -> Any:
        raise Unlike


class Shortcut:
    """It is made from one call, and raises `Unlike` if that cannot be repeated in this way."""

    def __init__(
        self, arguments: Sequence[Any], call: Call, executable: "Executable", out: Outputs | None
    ) -> None:
        self._executable, self._entry = executable, _Entry()
        self._donations, self._nesting = call.request.donations, nesting_of(call.result_type)
        routes = _route(tuple(arguments), call.arguments), out and _route(out.given, out.arranged)
        self._inputs, self._outputs = (partial(_leaves, _reader(route)) for route in routes)
        self._none = [None] * len(executable.interface.results)
        self._is_new: list[bool] | None = None
        inputs = self._inputs(tuple(arguments))
        if out:
            parts = self._outputs(out.given)
            self._is_new = [part is None for part in parts]
            places = {id(part): k for k, part in enumerate(parts)}
            if len(places) - any(self._is_new) < self._is_new.count(False):
                raise Unlike
            self._places = [places[id(target)] for target in out.targets]
            self._kinds = [t if t is None else (type(t), t.dtype, t.ndim) for t in out.targets]
            inputs = share_memory(inputs, out.targets).inputs
        self._guards = executable.guards_for(inputs)
        if self._guards is None:
            raise Unlike
        self.key = id(executable), routes, self._guards, out and (*self._kinds,)

    def open(self) -> "Shortcut":
        assert self._guards is not None
        self._executable.attach(self._entry, self._guards, len(self._none))
        return self

    def __call__(self, arguments: tuple[Any, ...], out: Any) -> Any:
        if (out is None) != (self._is_new is None):
            raise Unlike
        inputs = self._inputs(arguments)
        if out is None:
            return self._entry(*inputs, *self._none)
        parts = self._outputs(out)
        if [part is None for part in parts] != self._is_new:
            raise Unlike
        targets = [parts[k] for k in self._places]
        for target, kind in zip(targets, self._kinds, strict=True):
            is_alike = not kind or (
                type(target) is kind[0] and (target.dtype, target.ndim) == kind[1:]
            )
            if not is_alike:
                raise Unlike
        memory = share_memory(inputs, targets)
        if memory.donations != self._donations:
            raise Unlike
        result = fill(self._entry, self._executable.interface, self._nesting, memory, targets)
        return result if any(self._is_new or ()) else out
