"""A module's `type` and `data` declarations, to the types, constructors and selectors they name."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ...lang.diagnostics import compile_error
from ...lang.dtypes import BOOL, DType
from ..advice.phrase_book import type_for_variable
from ..limits import check_extent
from ..parse import syntax as s
from ..sizes import Sizes
from ..types import Record, Scalar, Template, Type, Variant
from ..unsupported import lacks
from .definitions import check_distinct
from .scope import Constructor, Scope, Selector, TypeDefinition, written_variable
from .written_types import TypeReader, bad_type, find_type


def members_of(data: s.Data) -> list[s.Name]:
    """Its constructors, and its labels. Several constructors may have one label."""
    for constructor in data.constructors:
        check_distinct(constructor.labels)
    labels = {label.text: label for c in data.constructors for label in c.labels}
    return [*(constructor.name for constructor in data.constructors), *labels.values()]


def declare_types(
    declarations: Sequence[s.Synonym | s.Data],
    module: str,
    imported: Scope,
    fixities: Mapping[str, s.Fixity],
    derived: Callable[[s.Data], frozenset[str]],
) -> Scope:
    """What `declarations` define. They may use each other in any order, but not in a cycle."""
    records = [d for d in declarations if isinstance(d, s.Data)]
    check_distinct([name for d in records for name in members_of(d)])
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
            own.types[name.text] = _define(written[name.text], module, TypeReader(find), derived)
        return find_type(own, name)

    for declaration in declarations:
        record = find(declaration.name).type
        if isinstance(declaration, s.Data) and isinstance(record, Record):
            constructors = [*constructors_of(record)][: len(declaration.constructors)]
            own.values |= {
                c.name: c._replace(fixity=fixities.get(c.name, c.fixity)) for c in constructors
            }
            own.values |= _selectors(constructors, declaration)
    return own


def constructors_of(record: Record) -> Iterator[Constructor]:
    if not record.variants:
        yield Constructor(record.constructor, record, record.fields, record.labels)
    for tag, (name, start, stop, labels) in enumerate(record.variants):
        yield Constructor(name, record, record.fields[start:stop], labels, tag=tag)


def _selectors(constructors: Sequence[Constructor], data: s.Data) -> dict[str, Selector]:
    found = {}
    for label in members_of(data)[len(constructors) :]:
        first, *others = owners = [c for c in constructors if label.text in c.labels]
        if len({c.fields[c.labels.index(label.text)] for c in owners}) > 1:
            message = f"the constructors give the field `{label.text}` different types"
            raise compile_error("TypeMismatch", message, label.span, "give them different names")
        found[label.text] = Selector(first, first.labels.index(label.text), tuple(others))
    return found


def _define(
    declaration: s.Synonym | s.Data,
    module: str,
    reader: TypeReader,
    derived: Callable[[s.Data], frozenset[str]],
) -> TypeDefinition:
    check_distinct(declaration.parameters)
    parameters = tuple(name.text for name in declaration.parameters)
    type_: Type
    members: tuple[str, ...] = ()
    if isinstance(declaration, s.Synonym):
        type_, type_sizes = reader.type(declaration.type)
    else:
        type_, type_sizes = _record(declaration, module, reader, derived(declaration))
        members = tuple(name.text for name in members_of(declaration))
    check_extent(type_, declaration.name.span)
    for text, name in (reader.type_variables | reader.size_variables).items():
        if text not in parameters:
            hint = f"write `{' '.join([declaration.name.text, *parameters, text])} = ...`"
            message = f"`{text}` is not a parameter of `{declaration.name.text}`"
            raise bad_type(message, name.span, type_for_variable(text) or hint)
    arities = {name: reader.arities.get(name) for name in parameters}
    sized = frozenset(reader.size_variables)
    return TypeDefinition(type_, type_sizes, parameters, sized, members, arities)


def _record(
    data: s.Data, module: str, reader: TypeReader, deriving: frozenset[str]
) -> tuple[Record, Sizes]:
    """The arrays of the variants that a value is not are empty, so no size is claimed of them."""
    name, count = data.name.text, len(data.constructors)
    fields, sizes = reader.fields([field for c in data.constructors for field in c.fields])
    variants: list[Variant] = []
    for c in data.constructors:
        start, labels = variants[-1].stop if variants else 1, tuple(x.text for x in c.labels)
        variants.append(Variant(c.name.text, start, start + len(c.fields), labels))
    own = (p.text for p in data.parameters if p.text not in reader.size_variables)
    arguments = tuple(map(written_variable, own))
    if count > 1:
        tag = BOOL if count == 2 else DType.Int8 if count <= 128 else DType.Int32
        fields, sizes, only = (Scalar(tag), *fields), None, Variant(name, 0, 0)
    else:
        only = variants.pop() if variants else Variant(name, 0, 0)
    described = only.name, only.labels, deriving, tuple(variants), Template(arguments, fields)
    return Record(module, name, arguments, fields, *described), sizes
