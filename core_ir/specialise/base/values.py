"""What an expression is while it is being specialised.

Only `Node`s are left at run time. A tuple is its fields and an array of tuples is a tuple of
arrays; functions, numbers used as arrays, endless lists and tail calls exist only here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from ....lang.diagnostics import CompileError, Diagnostic, compile_error
from ....lang.origin import Origin
from ....lang.source import Span
from ...nodes import Node
from ...simplify import arrays, build


@dataclass(slots=True, eq=False)
class Product:
    """A tuple, a record or a complex number, or an array of them.

    `reached` runs the checks and tests on the way to the constructor, for a pattern or `seq` to
    force. Every field needs them too, so a product that is rebuilt without it is only lazier.
    """

    fields: tuple[Value, ...]
    reached: Node = build.TRUE


@dataclass(slots=True, eq=False)
class Closure:
    arity: int
    call: Callable[[Sequence[Lazy]], Value]


@dataclass(frozen=True, eq=False)
class Repeated:
    """An array of copies of `element`, whose length must come from its context."""

    element: Value
    origin: Origin


@dataclass(frozen=True, eq=False)
class Unshaped:
    """An array of rank `axes` whose elements are `Repeated`, as `[1, 2]` is at the type `[[a]]`.

    `rows` is one such element, but its nodes have those axes in front.
    """

    rows: Repeated
    axes: int


@dataclass(frozen=True, eq=False)
class Functions:
    """An array that holds functions, as `fmap (+) xs` does. Each is made where it is read."""

    size: Node
    at: Callable[[Node], Value]


class Step(NamedTuple):
    """Unless it `is_alive`, the list has ended. Otherwise it has `element` if it `is_kept`."""

    is_alive: Node
    is_kept: Node
    element: Value
    state: Value


@dataclass(frozen=True, eq=False)
class Stream:
    """A list that is made only as far as it is needed, in at most `size` steps from `state`.

    `step` takes the step's number and the state. `streams.py` has what can be done with one.
    If the list is made of lists, `rows` is a stream of their streams.
    """

    size: Node
    step: Callable[[Node, Value], Step]
    span: Span
    state: Value = field(default_factory=lambda: Product(()))
    may_end: bool = False
    may_skip: bool = False
    is_endless: bool = False
    rows: Stream | None = None

    @property
    def has_state(self) -> bool:
        return not (isinstance(self.state, Product) and not self.state.fields)


@dataclass(frozen=True, eq=False)
class Text:
    text: str


@dataclass(frozen=True, eq=False)
class Pending:
    """What is still to be done to the result of the call at `span`. `unit` does nothing."""

    value: Value
    unit: Value
    is_prefix: bool
    span: Span


@dataclass(frozen=True, eq=False)
class Jump:
    """If `taken`, a tail call of function number `which` of the loop at `depth`; else `rest`.

    With something `pending` it is no tail call, but a loop can still make it: see `pending.py`.
    """

    depth: int
    taken: Node
    which: Node | None
    arguments: Mapping[int, Product]
    rest: Value | None
    span: Span
    pending: Pending | None = None


class NotATailCall(CompileError):
    """The result of a jump is needed. `recursion.py` then tries again, with a real call there."""

    def __init__(self, depth: int, span: Span) -> None:
        super().__init__(Diagnostic("Unsupported", "Arr cannot make this recursive call", span))
        self.depth, self.span = depth, span


Value: TypeAlias = Node | Product | Closure | Repeated | Unshaped | Functions | Stream | Text | Jump


class Thunk:
    """An argument or a binding, specialised when something first asks for it."""

    __slots__ = ("value",)
    value: Value | None

    def compute(self) -> Value:
        raise NotImplementedError


Lazy: TypeAlias = Value | Thunk

UNIT = build.FALSE  # `()` is a node, so that it can carry a check, and an array of it a length


def force(lazy: Lazy) -> Value:
    if not isinstance(lazy, Thunk):
        return lazy
    if lazy.value is None:
        lazy.value = lazy.compute()
    return lazy.value


def apply(function: Lazy, *arguments: Lazy) -> Value:
    result = force(function)
    while arguments:
        assert isinstance(result, Closure), result
        if len(arguments) < result.arity:
            return _partial(result, arguments)
        arity = result.arity
        result, arguments = result.call(arguments[:arity]), arguments[arity:]
    return result


def _partial(function: Closure, given: Sequence[Lazy]) -> Closure:
    return Closure(function.arity - len(given), lambda rest: function.call([*given, *rest]))


def strict(arity: int, function: Callable[..., Value]) -> Closure:
    """A function that is given values, not thunks. Their nodes are as lazy as any others."""
    return Closure(arity, lambda arguments: function(*[force(a) for a in arguments]))


# Data


def not_data(value: Value, span: Span) -> CompileError:
    """Why a value cannot exist at run time. `span` is where it would have had to."""
    match value:
        case Repeated(origin=origin) | Unshaped(Repeated(origin=origin)):
            message = "this number is used as an array, but nothing gives it a shape"
            hint = (
                "write `[x]`, `replicate n x` or `full [m, n] x`; if it is meant as a number, "
                "look for swapped arguments, or for a missing `map`, as in `map (== 0) xs`"
            )
            return compile_error("ShapeMismatch", message, origin.span, hint)
        case Stream():
            message = "nothing bounds this endless list"
            hint = (
                "bound it with `take`, `takeWhile`, `head` or `!!`, or zip it with a finite array"
            )
            return compile_error("EndlessList", message, value.span, hint)
        case Jump():
            return NotATailCall(value.depth, value.span)
    message = "a function cannot be stored in an array, or change from one iteration to the next"
    hint = "keep the data that the function depends on, and apply the function to that"
    return compile_error("TypeMismatch", message, span, hint)


def has_function(value: Value) -> bool:
    if isinstance(value, Product):
        return any(map(has_function, value.fields))
    return isinstance(value, Closure | Functions)


def leaves(value: Value, span: Span) -> tuple[Node, ...]:
    """The nodes of a value that must be plain data."""
    if isinstance(value, Product):
        return tuple([leaf for field in value.fields for leaf in leaves(field, span)])
    if not isinstance(value, Node):
        raise not_data(value, span)
    return (value,)


def contents(value: Value, span: Span) -> tuple[Node, ...]:
    """As `leaves`, but a number that is used as an array need not have its shape yet."""
    if isinstance(value, Node):
        return (value,)
    match value:
        case Product(parts):
            return tuple([leaf for part in parts for leaf in contents(part, span)])
        case Repeated(inner) | Unshaped(inner):
            return contents(inner, span)
    raise not_data(value, span)


def scalar(lazy: Lazy, span: Span) -> Node:
    value = force(lazy)
    (leaf,) = (value,) if isinstance(value, Node) else leaves(value, span)
    return leaf


def fields(lazy: Lazy, span: Span) -> tuple[Value, ...]:
    value = force(lazy)
    if not isinstance(value, Product):
        raise not_data(value, span)
    return value.fields


def refill(like: Value, nodes: Iterable[Node]) -> Value:
    """`like`, with the next of `nodes` for each of its own. Other parts stay as they are."""
    supply = iter(nodes)
    if isinstance(like, Product):
        return Product(tuple([refill(field, supply) for field in like.fields]))
    if isinstance(like, Repeated):
        return Repeated(refill(like.element, supply), like.origin)
    if isinstance(like, Unshaped):
        return Unshaped(Repeated(refill(like.rows.element, supply), like.rows.origin), like.axes)
    return next(supply) if isinstance(like, Node) else like


def array_of(row: Value, nodes: Iterable[Node]) -> Value:
    """An array of values like `row`, from an array for each of its `contents`."""
    return _with_axes(refill(row, nodes), 1)


def _with_axes(value: Value, added: int) -> Value:
    match value:
        case Product(parts):
            return Product(tuple([_with_axes(part, added) for part in parts]))
        case Repeated():
            return Unshaped(value, added)
        case Unshaped(rows, axes):
            return Unshaped(rows, axes + added) if axes + added else rows
    return value


def transform(change: Callable[[Node], Node], value: Value) -> Value:
    """Changes every node that the value holds, or that it will give when it is applied."""
    match value:
        case Node():
            return change(value)
        case Product(parts, reached):
            return Product(tuple([transform(change, part) for part in parts]), change(reached))
        case Closure(arity, call):
            return Closure(arity, lambda arguments: transform(change, call(arguments)))
        case Repeated(element):
            return replace(value, element=transform(change, element))
        case Unshaped(Repeated(element, origin), axes):
            return Unshaped(Repeated(transform(change, element), origin), axes)
        case Functions(size, at):
            return Functions(change(size), lambda i: transform(change, at(i)))
        case Stream():
            return _transform_stream(change, value)
        case Jump(depth, taken, which, arguments, rest, span, pending):
            pending = pending and replace(pending, value=transform(change, pending.value))
            changed = {k: _transform_data(change, a) for k, a in arguments.items()}
            rest = rest and transform(change, rest)
            which = which and change(which)
            return Jump(depth, change(taken), which, changed, rest, span, pending)
    return value


def _transform_stream(change: Callable[[Node], Node], stream: Stream) -> Stream:
    def step(i: Node, state: Value) -> Step:
        is_alive, is_kept, item, following = stream.step(i, state)
        item, following = transform(change, item), transform(change, following)
        return Step(change(is_alive), change(is_kept), item, following)

    first, rows = transform(change, stream.state), stream.rows
    rows = rows and _transform_stream(change, rows)
    return replace(stream, size=change(stream.size), step=step, state=first, rows=rows)


def _transform_data(change: Callable[[Node], Node], product: Product) -> Product:
    """A tail call's function arguments keep their identity, which shows that they are the same."""

    def changed(part: Value) -> Value:
        if isinstance(part, Product):
            return _transform_data(change, part)
        return transform(change, part) if isinstance(part, Node | Repeated | Unshaped) else part

    return Product(tuple(map(changed, product.fields)))


def guard(effects: Sequence[Node], value: Value) -> Value:
    """`value`, of which no part can be had until `effects` have run."""
    if all(effect.is_total for effect in effects):
        return value
    if isinstance(value, Jump):
        return replace(value, taken=build.after(effects, value.taken))
    return transform(lambda node: build.after(effects, node), value)


def forcing(value: Value) -> list[Node]:
    """The effects of evaluating a value to Haskell's weak head normal form."""
    if isinstance(value, Jump):
        raise not_data(value, value.span)
    if isinstance(value, Functions):
        return [value.size]
    if isinstance(value, Unshaped):
        return [length(value, value.rows.origin.span)]
    if isinstance(value, Product):
        return [value.reached]
    if not isinstance(value, Node):
        return []
    return [arrays.size(value) if value.rank else value]


# Arrays


def length(array: Value, span: Span) -> Node:
    if isinstance(array, Functions):
        return array.size
    return arrays.size(_columns(array, span)[0])


def element(array: Value, index: Node, span: Span) -> Value:
    if isinstance(array, Repeated):
        return array.element
    if isinstance(array, Functions):
        return array.at(index)
    row = refill(array, [arrays.index(leaf, index) for leaf in _columns(array, span)])
    return row if isinstance(row, Node) else _with_axes(row, -1)


def _columns(array: Value, span: Span) -> tuple[Node, ...]:
    """The nodes of an array that has a length, though its elements may have no shape."""
    if isinstance(array, Product):
        return tuple([leaf for part in array.fields for leaf in _columns(part, span)])
    return contents(array, span) if isinstance(array, Unshaped) else leaves(array, span)


def as_stream(array: Value, span: Span) -> Stream:
    if isinstance(array, Stream):
        return array

    def step(i: Node, state: Value) -> Step:
        return Step(build.TRUE, build.TRUE, element(array, i, span), state)

    return Stream(length(array, span), step, span)
