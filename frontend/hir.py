"""HIR: the checked program, still polymorphic and higher-order.

Names are resolved, operators are applications, and every use of a binding says at which types.
Tuples, records, sum types and complex numbers are all products. Ranges, negation and sections
are calls of the Prelude; pattern bindings are one binding for the value and one for each variable.
"""

from __future__ import annotations

import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias, dataclass_transform

from ..lang.diagnostics import Diagnostic
from ..lang.source import Source, Span
from .classes import Table
from .resolve.scope import Scope
from .sizes import Sizes
from .types import Constraint, Type, TypeVar

_T = typing.TypeVar("_T")


@dataclass_transform(eq_default=False, frozen_default=True)
def node(cls: type[_T]) -> type[_T]:
    return dataclass(frozen=True, slots=True, eq=False)(cls)


# Patterns


@node
class Wildcard:
    pass


@node
class Named:
    """`name@pattern`. A plain variable is `name@_`."""

    name: str
    pattern: Pattern


@node
class Bang:
    pattern: Pattern


@node
class Lazy:
    """`~pattern`: it always matches, and its variables fail if the pattern would not have."""

    pattern: Pattern


@node
class Tag:
    """The first field of a sum type."""

    position: int


@node
class Equals:
    """A number, `True` or `False`: matches where `test`, a function, holds of the value."""

    test: Expr


@node
class Fields:
    fields: tuple[Pattern, ...]


@node
class Elements:
    """`[a, b]`, or `a : b : rest` when there is a `rest`."""

    first: tuple[Pattern, ...]
    rest: Pattern | None


Pattern: TypeAlias = Wildcard | Named | Bang | Lazy | Tag | Equals | Fields | Elements

# Qualifiers, of guards and comprehensions


@node
class Condition:
    test: Expr


@node
class PatternGuard:
    pattern: Pattern
    value: Expr


@node
class Generator:
    pattern: Pattern
    array: Expr


@node
class Declarations:
    """Local bindings, each group after those that it uses."""

    groups: tuple[Group, ...]


Qualifier: TypeAlias = Condition | PatternGuard | Generator | Declarations


@node
class Clause:
    patterns: tuple[Pattern, ...]
    where: Declarations
    bodies: tuple[tuple[tuple[Qualifier, ...], Expr], ...]  # guards, and the result if they hold


# Expressions


@node
class Var:
    """A local name, or `Module.name` if `is_global`. `types` instantiate the binding's variables.

    That holds for recursive uses too. Names bound by lambdas and patterns have no `types`.
    """

    span: Span
    name: str
    is_global: bool
    types: tuple[Type, ...]


@node
class Literal:
    """A number at any numeric type, arrays and `Complex` included, or a `Bool`.

    It `is_bits` if it is written in base 2, 8 or 16. It `is_negated` if a minus sign stands before
    it, whether `value` includes that sign or `negate` is applied to it.
    """

    span: Span
    value: int | Fraction | bool
    type: Type
    is_bits: bool = False
    is_negated: bool = False


@node
class String:
    span: Span
    value: str


@node
class Apply:
    span: Span
    function: Expr
    arguments: tuple[Expr, ...]


@node
class Lambda:
    span: Span
    parameters: tuple[str, ...]
    body: Expr


@node
class Let:
    span: Span
    declarations: Declarations
    body: Expr


@node
class If:
    span: Span
    condition: Expr
    then: Expr
    otherwise: Expr


@node
class Match:
    """The first clause that accepts `values`. `subject` ends the message "nothing matches in"."""

    span: Span
    values: tuple[Expr, ...]
    clauses: tuple[Clause, ...]
    subject: str
    is_exhaustive: bool = False


@node
class Product:
    span: Span
    fields: tuple[Expr, ...]


@node
class Blank:
    """What a sum type holds in the fields of its other variants."""

    span: Span
    type: Type


@node
class Field:
    span: Span
    product: Expr
    position: int


@node
class WithFields:
    span: Span
    product: Expr
    changes: tuple[tuple[int, Expr], ...]


@node
class ArrayLiteral:
    span: Span
    items: tuple[Expr, ...]
    element: Type


@node
class Comprehension:
    span: Span
    result: Expr
    qualifiers: tuple[Qualifier, ...]


@node
class Stretch:
    """The lower-ranked operand of a lifted operator, repeated along `axes` new leading axes."""

    span: Span
    value: Expr
    axes: int


@node
class Sized:
    """`value :: T`, where `T` names sizes."""

    span: Span
    value: Expr
    sizes: Sizes


@node
class Primitive:
    """The whole body of a library's `foreign import prim "name"`, or of a class's method."""

    span: Span
    name: str


@node
class CArgument:
    """What C is given: a constant, a size, an `argument`, or memory for a field of the `result`.

    With both, that memory starts as a copy of the argument. An array is always given by address.
    """

    constant: int | float | None = None
    size: str | None = None
    argument: int | None = None
    axis: int | None = None  # the argument's length along it, in place of the argument
    result: int | None = None
    by_address: bool = False


@node
class Foreign:
    """The whole body of a `foreign import ccall "symbol"`.

    One on arrays has `arguments`. A field of its result that none of them names is what C returns.
    """

    span: Span
    symbol: str
    arguments: tuple[CArgument, ...] | None = None


Expr: TypeAlias = (
    Var | Literal | String | Apply | Lambda | Let | If | Match | Product | Field | WithFields
    | Blank | ArrayLiteral | Comprehension | Stretch | Sized | Primitive | Foreign
)  # fmt: skip

# Bindings and modules


@node
class Binding:
    """`name :: forall variables. constraints => type`. A top-level name is `Module.name`."""

    span: Span
    name: str
    variables: tuple[TypeVar, ...]
    constraints: tuple[Constraint, ...]
    type: Type
    sizes: Sizes
    body: Expr
    parameters: tuple[str | None, ...] = ()  # the user's names for the leading arguments
    signature: str | None = None  # the type as the user wrote it
    comment: str = ""  # the comment above a top-level definition
    is_strict: bool = False  # `let !x = ...`


@node
class Group:
    """One binding, or a cycle of them. Signatures do not break a cycle.

    A user's top-level group keeps its resolved definitions, to be checked again at other ranks.
    """

    bindings: tuple[Binding, ...]
    is_recursive: bool
    written: Sequence[Any] = ()


@dataclass(frozen=True)
class Context:
    """All that has been checked so far, which further modules and expressions can build on."""

    scope: Scope  # what they see without an import
    classes: Table
    library: Mapping[str, Scope] = field(default_factory=dict)  # exports, by module
    groups: Mapping[str, Group] = field(default_factory=dict)
    modules: Mapping[str, Scope] = field(default_factory=dict)  # the user's, likewise
    prefixes: frozenset[str] = frozenset()  # of the global names in use

    @property
    def importable(self) -> dict[str, Scope]:
        """The library's public modules. Those under `Arr` hold unchecked operations."""
        library = self.library
        return {n: library[n] for n in library if n != "Prelude" and not n.startswith("Arr.")}


@node
class Program:
    """A checked module, with everything that it can reach."""

    name: str
    own: tuple[Binding, ...]  # the module's own definitions, in source order
    exports: Mapping[str, Binding]  # by the name that the user wrote
    groups: Mapping[str, Group]  # by global name: its own, its imports', all the library's
    classes: Table
    sources: tuple[Source, ...] = ()  # its own, then those of the user's modules that it imports
    context: Context | None = None  # for checking more definitions against these, as a REPL does
    warnings: tuple[Diagnostic, ...] = ()


def globals_in(root: object) -> Iterator[Var]:
    """The uses of global names in a part of a program."""
    return (part for part in nodes_in(root) if isinstance(part, Var) and part.is_global)


def nodes_in(root: object) -> Iterator[object]:
    """All the nodes of a part of a program, each before those inside it."""
    unvisited = [root]
    while unvisited:
        part = unvisited.pop()
        if isinstance(part, tuple):
            unvisited += reversed(part)
        elif type(part).__module__ == __name__:
            yield part
            unvisited += reversed([getattr(part, name) for name in part.__slots__])  # type: ignore[attr-defined]
