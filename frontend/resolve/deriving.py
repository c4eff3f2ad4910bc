"""What a `deriving` clause means.

Most classes follow from a type's fields, or from its only one, and need no code. For the three
that walk a container, the compiler writes a method:

    data V a = V a [a] Int    =>    fmap f (V x ys n) = V (f x) (fmap f ys) n
"""

from collections.abc import Collection, Sequence
from functools import partial, reduce

from ...lang.diagnostics import CompileError, compile_error
from ...lang.source import Span
from .. import classes
from ..parse import syntax as s
from ..types import Function, Record, Tuple, Type, arguments_of, variables_in
from . import resolved as r
from .names import Names
from .scope import Constructor, Scope
from .type_declarations import constructors_of
from .written_types import find_class

WALKS = {"Functor": "fmap", "Foldable": "toList", "Traversable": "traverse"}
_WITHOUT_EFFECT = "Read", "Generic", "NFData", "Ix"


def named_in(data: s.Data, scope: Scope) -> dict[str, s.Name]:
    """The classes of its clause, by their names in the table."""
    return {find_class(scope, x): x for x in data.deriving if x.text not in _WITHOUT_EFFECT}


def derived(
    data: s.Data, scope: Scope, table: classes.Table, declared: Collection[str]
) -> frozenset[str]:
    """Those that need no code. Each brings its superclasses, unless they are `declared`."""
    named = {name: x for name, x in named_in(data, scope).items() if name not in WALKS}
    counts = [len(constructor.fields) for constructor in data.constructors]
    for name, written in named.items():
        is_enumeration = len(counts) > 1 and not any(counts)
        if name in classes.ARITHMETIC and not any(counts):
            why = "it has no fields"
        elif name in ("Eq", "Ord", "Show") or (name in ("Enum", "Bounded") and is_enumeration):
            continue
        elif table.classes[name].arity:
            why = "only `Functor`, `Foldable` and `Traversable` can be derived for a container"
        elif len(counts) > 1:
            why = "it has several constructors" + ", with fields" * (name in ("Enum", "Bounded"))
        elif counts != [1] and name not in classes.STRUCTURAL:
            why = "it does not have exactly one field"
        else:
            continue
        raise refusal(data.name.text, written, why)
    implied = {above for name in named for above in table.implied(name)}
    return frozenset(implied.difference(declared, classes.IMPLICIT))


def refusal(type_: str, class_: s.Name, why: str, span: Span | None = None) -> CompileError:
    message = f"`{type_}` cannot derive `{class_.text}`, since {why}"
    hint = f"change the type, or write `instance {class_.text} {type_}` with its methods"
    return compile_error("TypeMismatch", message, span or class_.span, hint)


class Walk:
    """Writes the method of one of `WALKS` for a record, whose last parameter is the element."""

    def __init__(self, record: Record, class_: s.Name, names: Names) -> None:
        if not record.arguments:
            raise refusal(record.name, class_, "it has no parameter")
        self._record, self._class, self._span = record, class_, class_.span
        self._library = partial(names.library, class_.span)
        self._element, self._function = record.arguments[-1], r.Variable("%function", "%function")

    def method(self, name: str) -> r.Expr:
        walk = self._cases(name, [*constructors_of(self._record)])
        return walk if name == "toList" else r.Lambda(self._span, [self._function], walk)

    def _cases(self, name: str, constructors: Sequence[Constructor]) -> r.Expr:
        span, value = self._span, r.Variable("%container", "%container")
        body = {"fmap": self._mapped, "toList": self._listed, "traverse": self._traversed}[name]
        clauses = [r.clause_for(span, constructor, body) for constructor in constructors]
        return r.Lambda(span, [value], r.Match(span, [r.Use(span, value)], clauses, name, True))

    def _call(self, function: str | r.Expr, *arguments: r.Expr) -> r.Expr:
        callee = self._library(f"Arr.{function}") if isinstance(function, str) else function
        return r.Apply(self._span, callee, arguments)

    def _holds(self, type_: Type) -> bool:
        return self._element in variables_in(type_)

    def _through(self, name: str, type_: Type, at_element: r.Expr, outer: str) -> r.Expr:
        """The function for a field. `outer` takes the one for what is inside a container."""
        if type_ == self._element:
            return at_element
        if isinstance(type_, Tuple):
            return self._cases(name, [Constructor("(,)", type_, type_.fields)])
        *first, last = arguments_of(type_)
        if any(map(self._holds, first)) or (isinstance(type_, Function) and name != "fmap"):
            raise refusal(self._record.name, self._class, "a field does not simply hold elements")
        return self._call(outer, self._through(name, last, at_element, outer))

    def _mapped(self, constructor: Constructor, fields: Sequence[r.Expr]) -> r.Expr:
        function = r.Use(self._span, self._function)
        changed = [
            self._call(self._through("fmap", t, function, "Monad.fmap"), x) if self._holds(t) else x
            for t, x in zip(constructor.fields, fields, strict=True)
        ]
        return r.Construct(self._span, constructor, changed)

    def _listed(self, constructor: Constructor, fields: Sequence[r.Expr]) -> r.Expr:
        parts: list[r.Expr] = []
        for type_, x in zip(constructor.fields, fields, strict=True):
            if type_ != self._element and self._holds(type_):
                one = self._library("Arr.Monad.pure")
                parts.append(
                    self._call(self._through("toList", type_, one, "Foldable.concatMap"), x)
                )
            elif self._holds(type_) and parts and isinstance(parts[-1], r.ArrayLiteral):
                parts[-1].items = [*parts[-1].items, x]
            elif self._holds(type_):
                parts.append(r.ArrayLiteral(self._span, [x]))
        return reduce(partial(self._call, "List.++"), parts or [r.ArrayLiteral(self._span, [])])

    def _traversed(self, constructor: Constructor, fields: Sequence[r.Expr]) -> r.Expr:
        span, function = self._span, r.Use(self._span, self._function)
        new = {
            k: (r.Variable(f"%new{k}", f"%new{k}"), t, x)
            for k, (t, x) in enumerate(zip(constructor.fields, fields, strict=True))
            if self._holds(t)
        }
        parts = [r.Use(span, new[k][0]) if k in new else x for k, x in enumerate(fields)]
        whole: r.Expr = r.Construct(span, constructor, parts)
        variables = [variable for variable, _, _ in new.values()]
        whole = self._call("Monad.pure", r.Lambda(span, variables, whole) if new else whole)
        for _, type_, x in new.values():
            action = self._through("traverse", type_, function, "Foldable.traverse")
            whole = self._call("Monad.<*>", whole, self._call(action, x))
        return whole
