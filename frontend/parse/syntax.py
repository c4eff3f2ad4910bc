"""The syntax tree: what was written, before names and fixities are known.

Patterns and types are made of the same nodes as expressions. The passes that read them say which
nodes make no sense there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias, TypeVar, dataclass_transform

from ...lang.source import Span

T = TypeVar("T")


@dataclass_transform(eq_default=False)
def node(cls: type[T]) -> type[T]:
    """A dataclass with only a constructor, which is the quickest kind to define at start-up."""
    return dataclass(eq=False, repr=False)(cls)


class Fixity(NamedTuple):
    associativity: str = "infixl"
    precedence: int = 9


# Expressions, patterns and types


@node
class Name:
    """A variable, a constructor, `_`, an operator in parentheses, or `(,)`. It may be qualified."""

    span: Span
    text: str


@node
class Number:
    span: Span
    value: int | Fraction


@node
class String:
    span: Span
    value: str


@node
class Character:
    span: Span
    value: str


@node
class Apply:
    span: Span
    function: Expr
    arguments: Sequence[Expr]


@node
class Operator:
    name: Name


@node
class Chain:
    """Operands and operators in a row. An operator where an operand should be is a minus sign."""

    span: Span
    items: Sequence[Expr | Operator]


@node
class Binary:
    """Made from a `Chain` once fixities are known, as is `Negate`."""

    span: Span
    operator: Name
    left: Expr
    right: Expr


@node
class Negate:
    span: Span
    operand: Expr


@node
class Section:
    span: Span
    operator: Name
    operand: Sequence[Expr | Operator]
    operand_is_left: bool


@node
class Lambda:
    span: Span
    patterns: Sequence[Expr]
    body: Expr


@node
class Let:
    span: Span
    declarations: Sequence[Declaration]
    body: Expr


@node
class If:
    span: Span
    condition: Expr
    then: Expr
    otherwise: Expr


@node
class Case:
    span: Span
    value: Expr
    alternatives: Sequence[Equation]
    subject: str = "this `case`"


@node
class Do:
    span: Span
    statements: Sequence[Qualifier]


@node
class Tuple:
    span: Span
    items: Sequence[Expr]


@node
class List:
    span: Span
    items: Sequence[Expr]


@node
class Range:
    span: Span
    first: Sequence[Expr]
    last: Expr | None


@node
class Comprehension:
    span: Span
    result: Expr
    qualifiers: Sequence[Qualifier]


@node
class Braces:
    """`subject { label = value }`: a construction, an update or a pattern."""

    span: Span
    subject: Expr
    fields: Sequence[tuple[Name, Expr]]
    wildcard: Span | None = None  # the `..` of `P {..}`


@node
class Annotated:
    span: Span
    value: Expr
    scheme: Scheme


@node
class As:
    span: Span
    name: Name
    pattern: Expr


@node
class Bang:
    span: Span
    pattern: Expr


@node
class Lazy:
    span: Span
    pattern: Expr


@node
class TypeArgument:
    span: Span
    type: Expr


@node
class Arrow:
    span: Span
    argument: Expr
    result: Expr


Expr: TypeAlias = (
    Name | Number | String | Apply | Chain | Binary | Negate | Section | Lambda | Let | If | Case
    | Tuple | List | Range | Comprehension | Braces | Annotated | As | Bang | Arrow
    | Character | Do | Lazy | TypeArgument
)  # fmt: skip


@node
class Scheme:
    """`forall variables. context => type`."""

    span: Span
    context: Expr | None
    type: Expr
    variables: Sequence[Name] | None = None


@node
class Draw:
    """`pattern <- value`."""

    pattern: Expr
    value: Expr


@node
class LetQualifier:
    declarations: Sequence[Declaration]


Qualifier: TypeAlias = Expr | Draw | LetQualifier
Body: TypeAlias = tuple[Sequence[Qualifier], Expr]  # guards, and the result if they hold

# Declarations


@node
class Equation:
    """A function's clause, a pattern binding, or an alternative of a `case`."""

    span: Span
    left: Expr
    bodies: Sequence[Body]
    where: Sequence[Declaration]


@node
class Signature:
    span: Span
    names: Sequence[Name]
    scheme: Scheme


@node
class FixityDeclaration:
    span: Span
    fixity: Fixity
    names: Sequence[Name]


@node
class Foreign:
    span: Span
    convention: Name
    entity: str
    name: Name
    scheme: Scheme


Declaration: TypeAlias = Equation | Signature | FixityDeclaration | Foreign


@node
class Synonym:
    name: Name
    parameters: Sequence[Name]
    type: Expr


@node
class Constructor:
    name: Name
    fields: Sequence[Expr]
    labels: Sequence[Name] = ()


@node
class Data:
    name: Name
    parameters: Sequence[Name]
    constructors: Sequence[Constructor]
    deriving: Sequence[Name]


@node
class Class:
    """`class context => Name variable where declarations`."""

    name: Name
    variable: Name
    head: Scheme
    declarations: Sequence[Declaration]


@node
class Instance:
    """`instance context => Name type where declarations`."""

    class_name: Name
    type: Expr
    head: Scheme
    declarations: Sequence[Declaration]


# Modules


@node
class Entity:
    """An item of an import or export list. `members` is `None` for `T(..)`."""

    kind: str  # "value", "type" or "module"
    name: Name
    members: Sequence[Name] | None = ()


@node
class Import:
    span: Span
    module: Name
    alias: str
    is_qualified: bool
    is_hiding: bool
    entities: Sequence[Entity] | None


@node
class Module:
    name: Name | None
    exports: Sequence[Entity] | None
    imports: Sequence[Import]
    types: Sequence[Synonym | Data]
    classes: Sequence[Class]
    instances: Sequence[Instance]
    declarations: Sequence[Declaration]
