"""The resolved tree: names are bound and the sugar is gone, but there are no types yet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from ...lang.source import Span
from .. import hir
from ..hints import Hint
from ..parse.syntax import Fixity, node
from .scope import Constructor, Selector
from .written_types import Signature


@node
class Variable:
    """One binder. Two of the same name are different objects, so inference needs no scopes."""

    name: str  # as in HIR: `Module.name` if it is global
    written: str
    is_global: bool = False
    fixity: Fixity = Fixity()  # a global's is in the module's scope
    span: Span | None = None  # where the user's text binds it
    scheme: Any = None  # its type, which inference leaves here for an editor to show


# Patterns


@node
class Wildcard:
    pass


@node
class Named:
    variable: Variable
    pattern: Pattern


@node
class Bang:
    pattern: Pattern


@node
class Lazy:
    pattern: Pattern


@node
class Typed:
    signature: Signature
    pattern: Pattern


@node
class EqualsLiteral:
    value: Expr
    equals: Expr


@node
class EqualsTruth:
    span: Span
    value: bool


@node
class Fields:
    span: Span
    constructor: Constructor
    fields: Sequence[Pattern]


@node
class Elements:
    span: Span
    first: Sequence[Pattern]
    rest: Pattern | None


Pattern: TypeAlias = (
    Wildcard | Named | Bang | Lazy | Typed | EqualsLiteral | EqualsTruth | Fields | Elements
)

# Qualifiers and clauses


@node
class Condition:
    test: Expr


@node
class Draw:
    """`pattern <- value`: a generator in a comprehension, and elsewhere a pattern guard."""

    pattern: Pattern
    value: Expr
    is_generator: bool


@node
class Declarations:
    groups: Sequence[Sequence[Definition]]  # cycles, each after those that it uses


Qualifier: TypeAlias = Condition | Draw | Declarations


@node
class Clause:
    patterns: Sequence[Pattern]
    where: Declarations
    bodies: Sequence[tuple[Sequence[Qualifier], Expr]]


# Expressions


@node
class Use:
    span: Span
    variable: Variable
    rank: int | None = None  # of the final result, where a literal shape gives it
    types: Sequence[Signature | None] = ()  # as in `f @Int @_`


@node
class Number:
    span: Span
    value: int | Fraction


@node
class Truth:
    span: Span
    value: bool


@node
class String:
    """A string or a character, which the library's `maker` makes from codes."""

    span: Span
    value: str
    maker: Use


@node
class Negative:
    """A minus sign before a number."""

    span: Span
    negate: Use
    number: Number


@node
class Apply:
    span: Span
    function: Expr
    arguments: Sequence[Expr]


@node
class Lifted:
    """The Prelude's `+ - * / **` between operands whose ranks may differ."""

    span: Span
    operator: Use
    left: Expr
    right: Expr


@node
class Lambda:
    span: Span
    parameters: Sequence[Variable]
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
    span: Span
    values: Sequence[Expr]
    clauses: Sequence[Clause]
    subject: str
    is_exhaustive: bool = False


@node
class Construct:
    span: Span
    constructor: Constructor
    fields: Sequence[Expr]


@node
class Select:
    span: Span
    selector: Selector
    record: Expr


@node
class Update:
    span: Span
    constructor: Constructor
    record: Expr
    changes: dict[int, Expr]


@node
class ArrayLiteral:
    span: Span
    items: Sequence[Expr]


@node
class Comprehension:
    span: Span
    result: Expr
    qualifiers: Sequence[Qualifier]


@node
class Annotated:
    """`value :: T`. If `T` has variables, `value` is a `let` that has checked the signature."""

    span: Span
    value: Expr
    signature: Signature


Expr: TypeAlias = (
    Use | Number | Truth | String | Negative | Apply | Lifted | Lambda | Let | If | Match
    | Construct | Select | Update | ArrayLiteral | Comprehension | Annotated
    | hir.Primitive | hir.Foreign
)  # fmt: skip


@node
class Definition:
    span: Span
    variable: Variable
    signature: Signature | None
    body: Expr
    uses: Sequence[Variable] = ()  # of its own block
    parameters: tuple[str | None, ...] = ()
    comment: str = ""
    is_strict: bool = False
    is_printed: bool = False
    is_method: bool = False  # of an instance, or a class's default
    hints: Sequence[Hint] = ()  # what the caller knows of the arguments of a lone expression

    @property
    def is_lone(self) -> bool:
        """Whether it stands for an expression that was given by itself."""
        return self.variable.written == "%it"


def nodes_in(root: object) -> Iterator[object]:
    """All the nodes of a part of the tree, each before those inside it."""
    unvisited = [root]
    while unvisited:
        part = unvisited.pop()
        if type(part) in (list, tuple, dict):
            unvisited += reversed(part.values() if isinstance(part, dict) else part)  # type: ignore[call-overload]
        elif type(part).__module__ == __name__ and not isinstance(part, Variable):
            yield part
            unvisited += reversed(vars(part).values())


def clause_for(
    span: Span, constructor: Constructor, body: Callable[[Constructor, Sequence[Expr]], Expr]
) -> Clause:
    """One that the compiler writes. `body` is given the constructor's fields."""
    fields = [Variable(f"%field{k}", f"%field{k}") for k in range(len(constructor.fields))]
    pattern = Fields(span, constructor, [Named(field, Wildcard()) for field in fields])
    result = body(constructor, [Use(span, field) for field in fields])
    return Clause([pattern], Declarations(()), [((), result)])
