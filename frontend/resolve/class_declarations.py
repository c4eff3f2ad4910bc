"""A module's `class` and `instance` declarations, to rows of the table and to definitions.

Each method that an instance gives becomes a top-level definition, with the class's signature at
the instance's type. No use names it: the specialiser looks it up, once types are closed.

    instance Eq a => Eq (V a) where    =>    `== of Eq V` :: Eq a => V a -> V a -> Bool
      (==) = ..                              `== of Eq V` = ..

The library may declare a class that is built in. Its methods are then the functions of those names
that are in scope, whose own definitions serve the built-in instances.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...lang.diagnostics import CompileError, compile_error
from .. import classes, hir
from ..classes import Class, Instance, Method, Table
from ..infer.schemes import from_signature
from ..infer.solver import Solver
from ..infer.terms import Place
from ..parse import syntax as s
from ..printer import show_type
from ..types import (
    Applied,
    Constraint,
    Record,
    Tuple,
    Type,
    TypeVar,
    generic,
    head_name,
    substitute,
    unapplied,
    variables_in,
)
from ..unsupported import lacks
from . import deriving
from .components import components
from .definitions import Draft, gather
from .names import Names
from .scope import ClassName, Global, Scope, nearest_hint, written_variable
from .written_types import Signature, TypeReader, assertions, bad_type, find_class, find_type

Drafts = dict[str, Draft]  # by global name


def methods_of(declaration: s.Class) -> list[s.Name]:
    return [x for d in declaration.declarations if isinstance(d, s.Signature) for x in d.names]


class ClassDeclarations:
    """Its steps come in the order below. The module's types are declared after the first."""

    def __init__(
        self, module: s.Module, prefix: str, table: Table, is_library: bool, earlier: Table
    ) -> None:
        """It may replace the users' instances of an `earlier` table, as an entry in a REPL does."""
        self._module, self._prefix, self._table = module, prefix, table
        self._is_library, self._replaceable = is_library, {row for row, _ in earlier.users}
        self._keys = {
            c: c.name.text if is_library else self._global(c.name) for c in module.classes
        }
        self._heads: list[tuple[str, Signature]] = []

    def _global(self, name: s.Name, *owner: str) -> str:
        return " of ".join([f"{self._prefix}.{name.text}", *owner])

    def name_classes(self, outer: Scope, fixities: Mapping[str, s.Fixity]) -> Scope:
        own = Scope()
        for c, key in self._keys.items():
            names = methods_of(c)
            own.types[c.name.text] = ClassName(key, tuple(name.text for name in names))
            if not classes.is_built_in(key):
                own.values |= {
                    x.text: Global(self._global(x), fixities.get(x.text, s.Fixity())) for x in names
                }
        scope = Scope({}, outer.types | own.types)
        parents = {key: tuple(self._superclasses(c, scope)) for c, key in self._keys.items()}
        written = {key: c for c, key in self._keys.items()}
        for key, *others in components([*parents], parents.__getitem__):
            if others or key in parents[key]:
                raise bad_type("a class cannot be its own superclass", written[key].name.span)
            inherited = (self._table.classes[parent].arity for parent in parents[key])
            arity = max([0, *inherited, *_arities(written[key])])
            self._table.classes.setdefault(key, Class(parents[key], arity))
        return own

    def _superclasses(self, declaration: s.Class, scope: Scope) -> Iterator[str]:
        for assertion in assertions(declaration.head):
            match assertion:
                case s.Apply(_, s.Name() as name, [s.Name(text=declaration.variable.text)]):
                    yield find_class(scope, name)
                case _:
                    message = f"a superclass must be of `{declaration.variable.text}`"
                    raise bad_type(message, assertion.span)

    def derived(self, scope: Scope, data: s.Data) -> frozenset[str]:
        declared = [
            find_class(scope, instance.class_name)
            for instance in self._module.instances
            if _head_text(instance.type) == data.name.text
        ]
        for name, written in deriving.named_in(data, scope).items():
            if name in declared:
                raise _twice(written, data.name.text)
        return deriving.derived(data, scope, self._table, declared)

    def methods(self, names: Names) -> Drafts:
        """The classes' methods, and their defaults."""
        drafts: Drafts = {}
        for c, key in self._keys.items():
            given = self._equations(c.declarations, [x.text for x in methods_of(c)], c.name, names)
            methods = {}
            for declaration in c.declarations:
                for name in declaration.names if isinstance(declaration, s.Signature) else ():
                    assert isinstance(declaration, s.Signature)
                    signature = self._method_signature(c, declaration.scheme, names)
                    meaning, default = names.scope.values[name.text], given.get(name.text)
                    own = meaning.name if isinstance(meaning, Global) else ""
                    own = own if classes.is_built_in(key) else self._global(name)
                    fallback = self._global(name, key) if default else None
                    method = Method(
                        own,
                        key,
                        signature.variables[0],
                        signature.type,
                        signature.constraints[1:],
                        fallback,
                    )
                    methods[name.text] = self._table.methods[own] = method
                    if not classes.is_built_in(key):
                        stub = hir.Primitive(name.span, "method")
                        drafts[own] = Draft(name, declaration.span, given=signature, body=stub)
                    if default and fallback:
                        drafts[fallback] = replace(default, given=signature)
            self._table.classes[key] = self._table.classes[key]._replace(methods=methods)
            self._note(key, [method.default for method in methods.values() if method.default])
        return drafts

    def _method_signature(self, c: s.Class, scheme: s.Scheme, names: Names) -> Signature:
        key, variable = self._keys[c], written_variable(c.variable.text)
        reader = TypeReader(partial(find_type, names.scope))
        reader.arities[variable.name] = self._table.classes[key].arity
        bound = scheme.variables and [c.variable, *scheme.variables]
        own = reader.signature(replace(scheme, variables=bound), names.scope, self._table)
        if variable not in variables_in(own.type):
            message = f"a method's type must mention `{variable.name}`, which chooses the instance"
            raise bad_type(message, scheme.span)
        return own._replace(
            constraints=(Constraint(key, (variable,)), *own.constraints),
            variables=tuple(dict.fromkeys([variable, *own.variables])),
            scopes=(variable,),
        )

    def _equations(
        self, body: Sequence[s.Declaration], methods: Sequence[str], class_: s.Name, names: Names
    ) -> Drafts:
        drafts = gather([d for d in body if isinstance(d, s.Equation)], names.fields_in)
        for name in (draft.name for draft in drafts if draft.name.text not in methods):
            hint = nearest_hint(name.text, methods) or f"it has {', '.join(methods) or 'none'}"
            message = f"`{name.span.text}` is not a method of `{class_.text}`"
            raise compile_error("UnknownName", message, name.span, hint)
        return {draft.name.text: draft for draft in drafts}

    def instances(self, names: Names) -> Drafts:
        drafts: Drafts = {}
        for instance in self._module.instances:
            key = find_class(names.scope, instance.class_name)
            scheme, row = replace(instance.head, type=instance.type), self._table.classes[key]
            reader = TypeReader(partial(find_type, names.scope))
            head = reader.signature(scheme, names.scope, self._table, row.arity)
            if isinstance(head.type, TypeVar | Applied):
                raise lacks("instance for a variable", instance.type.span)
            given = self._equations(
                instance.declarations, [*row.methods], instance.class_name, names
            )
            drafts |= self._instance(key, instance.class_name, head, given)
        for data in (d for d in self._module.types if isinstance(d, s.Data)):
            record = find_type(names.scope, data.name).type
            assert isinstance(record, Record)
            for key, written in deriving.named_in(data, names.scope).items():
                if method := deriving.WALKS.get(key):
                    body = deriving.Walk(record, written, names).method(method)
                    type_ = unapplied(record)[0]
                    head = Signature(written.span, (), type_, None, tuple(variables_in(type_)))
                    draft = Draft(s.Name(written.span, method), written.span, body=body)
                    drafts |= self._instance(key, written, head, {method: draft})
        return drafts

    def _instance(self, key: str, written: s.Name, head: Signature, given: Drafts) -> Drafts:
        place, type_ = (key, head_name(head.type)), head.type
        is_structural = isinstance(type_, Tuple) and key in classes.STRUCTURAL
        is_structural |= isinstance(type_, Record) and key in type_.deriving
        if (place in self._table.instances and place not in self._replaceable) or is_structural:
            raise _twice(written, show_type(generic(type_)))
        if stray := [v for v in head.variables if v not in variables_in(type_)]:
            raise bad_type(f"the instance's type does not mention `{stray[0].name}`", head.span)
        drafts, methods = {}, {}
        for name, draft in given.items():
            method = self._table.classes[key].methods[name]
            methods[method.name] = self._global(draft.name, f"{written.text} {place[1]}")
            drafts[methods[method.name]] = replace(draft, given=_at_instance(method, head))
        self._table.instances[place] = Instance(type_, head.constraints, methods)
        self._heads.append((key, head))
        self._note(place, [*drafts])
        return drafts

    def _note(self, row: object, definitions: Sequence[str]) -> None:
        if not self._is_library:
            self._table.users += ((row, tuple(definitions)),)

    def check(self, scope: Scope) -> None:
        """That each instance has those of its superclasses, and each field what is derived."""
        for key, head in self._heads:
            solver = Solver(key, self._table)
            term = from_signature(solver, head).term
            for parent in self._table.classes[key].superclasses:
                solver.require(
                    term, parent, Place(head.span, f"this `{classes.shown(key)}` instance")
                )
        for data in (d for d in self._module.types if isinstance(d, s.Data)):
            record = find_type(scope, data.name).type
            assert isinstance(record, Record)
            for key, written in deriving.named_in(data, scope).items():
                if key not in (*deriving.WALKS, "Eq", "Ord", "Show") and not record.variants:
                    self._check_fields(record, key, written, data.constructors[0].fields)

    def _check_fields(
        self, record: Record, key: str, class_: s.Name, written: Sequence[s.Expr]
    ) -> None:
        """What the class asks of a parameter is checked at each use."""
        solver, place = Solver(record.name, self._table), Place(class_.span, f"`{record.name}`")
        for k, term in enumerate(solver.instances(record.fields, place)):
            try:
                solver.require(term, key, place)
            except CompileError:
                field = f"the field `{record.labels[k]}`" if record.labels else f"field {k + 1}"
                why = f"{field} is `{written[k].span.text}`, which is not `{class_.text}`"
                raise deriving.refusal(record.name, class_, why, written[k].span) from None


def _at_instance(method: Method, head: Signature) -> Signature:
    """The method's other variables get keys that none of the instance's has."""
    others = [v for v in variables_in(method.type) if v != method.variable]
    renamed = {v: TypeVar(f"{v.key} of the method", v.name) for v in others}
    values: dict[TypeVar, Type] = {**renamed, method.variable: head.type}
    own = [
        Constraint(c.class_name, (substitute(c.types[0], values),))
        for c in method.constraints
        if c.types[0] in renamed
    ]
    variables = (*head.variables, *renamed.values())
    type_ = substitute(method.type, values)
    return Signature(head.span, (*head.constraints, *own), type_, None, variables, head.variables)


def _arities(declaration: s.Class) -> Iterator[int]:
    """How many arguments its variable has, wherever a method applies it."""
    unvisited = [d.scheme.type for d in declaration.declarations if isinstance(d, s.Signature)]
    while unvisited:
        match unvisited.pop():
            case s.Apply(_, function, arguments):
                if _head_text(function) == declaration.variable.text:
                    yield len(arguments)
                unvisited += arguments
            case s.Arrow(_, argument, result):
                unvisited += argument, result
            case s.Tuple(_, items) | s.List(_, items):
                unvisited += items


def _head_text(written: s.Expr) -> str | None:
    if isinstance(written, s.Apply):
        return _head_text(written.function)
    return written.text if isinstance(written, s.Name) else None


def _twice(class_: s.Name, type_: str) -> CompileError:
    message = f"there is an instance of `{class_.text}` for `{type_}` already"
    hint = (
        "a type constructor has one instance of a class: wrap the type in a `newtype` for another"
    )
    return compile_error("DuplicateName", message, class_.span, hint)
