"""A module's `type` and `data` declarations, to the types, constructors and selectors they name."""

from collections.abc import Sequence

from ...lang.diagnostics import CompileError, compile_error
from ..infer import classes
from ..infer.solver import Solver
from ..infer.terms import Place
from ..limits import check_extent
from ..parse import syntax as s
from ..types import Record, Type
from ..unsupported import lacks
from .definitions import check_distinct
from .scope import Constructor, Scope, Selector, TypeDefinition, written_variable
from .written_types import TypeReader, bad_type, find_type

_DERIVABLE = ("Eq", "Ord", "Show", *classes.ARITHMETIC)


def declare_types(
    declarations: Sequence[s.Synonym | s.Data], module: str, imported: Scope
) -> Scope:
    """What `declarations` define. They may use each other in any order, but not in a cycle."""
    records = [d for d in declarations if isinstance(d, s.Data)]
    check_distinct([d.name for d in declarations])
    check_distinct([name for d in records for name in (d.constructor, *d.labels)])
    written = {d.name.text: d for d in declarations}
    started: set[str] = set()
    own = Scope()

    def find(name: s.Name) -> TypeDefinition:
        if name.text not in written:
            return find_type(imported, name)
        if name.text not in own.types:
            if name.text in started:
                raise lacks("recursive type", name.span)
            started.add(name.text)
            own.types[name.text] = _define(written[name.text], module, TypeReader(find))
        return find_type(own, name)

    for declaration in declarations:
        record = find(declaration.name).type
        if isinstance(declaration, s.Data) and isinstance(record, Record):
            constructor = Constructor(record.constructor, record, record.fields, record.labels)
            own.values[record.constructor] = constructor
            for position, label in enumerate(record.labels):
                own.values[label] = Selector(constructor, position)
    return own


def _define(declaration: s.Synonym | s.Data, module: str, reader: TypeReader) -> TypeDefinition:
    check_distinct(declaration.parameters)
    parameters = tuple(name.text for name in declaration.parameters)
    type_: Type
    members: tuple[str, ...] = ()
    if isinstance(declaration, s.Synonym):
        type_, type_sizes = reader.type(declaration.type)
    else:
        fields, type_sizes = reader.fields(declaration.fields)
        labels = tuple(label.text for label in declaration.labels)
        members = (declaration.constructor.text, *labels)
        type_ = Record(
            module=module,
            name=declaration.name.text,
            arguments=tuple(
                written_variable(name) for name in parameters if name not in reader.size_variables
            ),
            fields=fields,
            constructor=declaration.constructor.text,
            labels=labels,
            deriving=_derived(declaration.deriving),
        )
    check_extent(type_, declaration.name.span)
    for text, name in (reader.type_variables | reader.size_variables).items():
        if text not in parameters:
            hint = f"write `{' '.join([declaration.name.text, *parameters, text])} = ...`"
            message = f"`{text}` is not a parameter of `{declaration.name.text}`"
            raise bad_type(message, name.span, hint)
    if isinstance(declaration, s.Data) and isinstance(type_, Record):
        for name in declaration.deriving:
            if name.text in classes.ARITHMETIC:
                _check_arithmetic(type_, name, declaration.fields)
    return TypeDefinition(type_, type_sizes, parameters, frozenset(reader.size_variables), members)


def _check_arithmetic(record: Record, derived: s.Name, written: Sequence[s.Expr]) -> None:
    """Every field must be in the class. What that asks of a parameter is checked at each use."""
    refusal = f"`{record.name}` cannot derive `{derived.text}`"
    if not record.fields:
        raise compile_error("TypeMismatch", f"{refusal}, since it has no fields", derived.span)
    solver, place = Solver(record.name), Place(derived.span, f"`{record.name}`")
    for k, term in enumerate(solver.instances(record.fields, place)):
        try:
            solver.require(term, derived.text, place)
        except CompileError:
            field = f"the field `{record.labels[k]}`" if record.labels else f"field {k + 1}"
            shown = written[k].span.text
            message = f"{refusal}, since {field} is `{shown}`, which is not `{derived.text}`"
            hint = "arithmetic works on every field, so keep this one outside the record"
            raise compile_error("TypeMismatch", message, written[k].span, hint) from None


def _derived(names: Sequence[s.Name]) -> frozenset[str]:
    for name in names:
        if name.text not in _DERIVABLE:
            hint = "a record can derive `Eq`, `Ord`, `Show`, `Num`, `Fractional` and `Floating`"
            raise compile_error("Unsupported", f"Arr cannot derive `{name.text}`", name.span, hint)
    return frozenset(name.text for name in names)
