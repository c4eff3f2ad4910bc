"""What a name at the top level of a module can stand for, and the names that are built in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ...lang.diagnostics import CompileError, compile_error
from ...lang.dtypes import DType
from ...lang.poly import Poly
from ..advice.spelling import did_you_mean, slips
from ..classes import WRITTEN
from ..parse.syntax import Fixity, Name
from ..sizes import Axis, Sizes
from ..types import Array, Complex, Record, Scalar, Tuple, Type, TypeVar, Variant


class Global(NamedTuple):
    name: str  # `Module.name`
    fixity: Fixity = Fixity()


class Constructor(NamedTuple):
    """Of a record, a tuple or a complex number: it makes a `type` from `fields`."""

    name: str
    type: Type
    fields: tuple[Type, ...]
    labels: tuple[str, ...] = ()
    fixity: Fixity = Fixity()
    tag: int | None = None  # its position, in a sum type

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self.type.variants if isinstance(self.type, Record) else ()


class Selector(NamedTuple):
    """A field of `constructor`. In a sum type, `others` may have a field of the same name."""

    constructor: Constructor
    position: int
    others: tuple[Constructor, ...] = ()


class Truth(NamedTuple):
    value: bool


class Ambiguous(NamedTuple):
    """Two imports gave this name different meanings. That is an error only if it is used."""

    first: str
    second: str

    def error(self, name: Name) -> CompileError:
        return compile_error(
            "AmbiguousName",
            f"`{name.text}` is imported from both {self.first} and {self.second}",
            name.span,
            f"write `{self.first}.{name.text}`, or import one of the two with `hiding`",
        )


Value: TypeAlias = Global | Constructor | Selector | Truth | Ambiguous


class TypeDefinition(NamedTuple):
    """A type name's meaning, in terms of its parameters. Those in `size_parameters` are sizes."""

    type: Type
    sizes: Sizes = None
    parameters: tuple[str, ...] = ()
    size_parameters: frozenset[str] = frozenset()
    members: tuple[str, ...] = ()  # a record's constructors and labels
    arities: Mapping[str, int | None] = {}  # of the parameters that take arguments, or may


class ClassName(NamedTuple):
    name: str  # in the table
    members: tuple[str, ...] = ()


@dataclass
class Scope:
    """Meanings by name. A qualified name is a key of its own."""

    values: dict[str, Value] = field(default_factory=dict)
    types: dict[str, TypeDefinition | ClassName | Ambiguous] = field(default_factory=dict)

    def include(self, other: Scope) -> None:
        self.values |= other.values
        self.types |= other.types

    def qualified(self, module: str) -> Scope:
        return Scope(
            {f"{module}.{name}": value for name, value in self.values.items()},
            {f"{module}.{name}": type_ for name, type_ in self.types.items()},
        )


def written_variable(name: str) -> TypeVar:
    """A variable of a written type. Inference gives it a key of its own at each use."""
    return TypeVar(name, name)


def scoped(name: str) -> TypeVar:
    """A variable of a `forall`, a class or an instance, as a signature inside it writes it."""
    return TypeVar(f"^{name}", name)


def tuple_constructor(size: int) -> Constructor:
    fields = tuple(written_variable(str(position)) for position in range(size))
    return Constructor(f"({',' * (size - 1)})", Tuple(fields), fields)


def nearest_hint(name: str, candidates: Iterable[str]) -> str | None:
    is_qualified = "." in name[:-1]
    visible = (c for c in candidates if c[0] != "%" and (is_qualified or "." not in c[:-1]))
    return did_you_mean(slips(name, visible))


_A = written_variable("a")
_SPELLINGS = {dtype.name: dtype for dtype in DType} | {
    "Int": DType.Int64,
    "Word": DType.Word64,
    "UInt8": DType.Word8,
    "UInt16": DType.Word16,
    "UInt32": DType.Word32,
    "UInt64": DType.Word64,
    "Float16": DType.Half,
    "Float32": DType.Float,
    "Float64": DType.Double,
}

# `Tensor a`. The form with a list of sizes is read by a rule of its own.
TENSOR = TypeDefinition(Array(_A), None, ("a",))

BUILT_IN = Scope(
    values={
        "True": Truth(True),
        "False": Truth(False),
        ":+": Constructor(":+", Complex(_A), (_A, _A), fixity=Fixity("infix", 6)),
        ":": Global("Arr.List.cons", Fixity("infixr", 5)),
    },
    types={
        **{name: TypeDefinition(Scalar(dtype)) for name, dtype in _SPELLINGS.items()},
        **{written: ClassName(name) for written, name in WRITTEN.items()},
        "Complex": TypeDefinition(Complex(_A), None, ("a",), members=(":+",)),
        "Complex64": TypeDefinition(Complex(Scalar(DType.Float))),
        "Complex128": TypeDefinition(Complex(Scalar(DType.Double))),
        "Tensor": TENSOR,
        "Vector": TypeDefinition(Array(_A), Axis(Poly.atom("n"), None), ("n", "a"), frozenset("n")),
        "Matrix": TypeDefinition(
            Array(Array(_A)),
            Axis(Poly.atom("m"), Axis(Poly.atom("n"), None)),
            ("m", "n", "a"),
            frozenset("mn"),
        ),
    },
)
