"""Inference for definitions and their uses: signatures, recursion and let-polymorphism."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TypeAlias, TypeVar

from ...lang.source import Span
from .. import hir
from ..arguments import apply_hints
from ..resolve import resolved as r
from ..resolve.components import components
from ..resolve.definitions import is_hidden
from ..resolve.scope import scoped
from .errors import no_type_parameter
from .generalise import Generaliser
from .schemes import Scheme, from_signature, instantiate_binding, instantiate_scheme
from .solver import Solver, resolve
from .terms import Place, Term, array, unfold
from .twins import TWINS, Twinned

T = TypeVar("T")

# HIR holds final types, which are known only when the top-level definition is done. So checking
# a piece of the program gives a function that builds its HIR, to be called then.
Later: TypeAlias = Callable[[], T]

Check: TypeAlias = Callable[[r.Expr, Term, str], Later[hir.Expr]]
FindGlobal: TypeAlias = Callable[[str, Span], hir.Binding]


def describe(variable: r.Variable) -> str:
    if variable.written.startswith("enumFrom") and variable.is_global:
        return "this range"
    return "this expression" if is_hidden(variable.written) else f"`{variable.written}`"


class Bindings:
    """The types of the variables of one top-level group."""

    def __init__(
        self,
        solver: Solver,
        generaliser: Generaliser,
        check: Check,
        find_global: FindGlobal,
        *,
        allows_twins: bool,
    ) -> None:
        self._allows_twins = allows_twins
        self.has_twins = False
        self.twinned: list[Twinned] = []
        self._solver = solver
        self._generaliser = generaliser
        self._check = check
        self._find_global = find_global
        self._schemes: dict[r.Variable, Scheme] = {}
        self._copied: set[r.Variable] = set()

    def assume(self, variable: r.Variable, term: Term) -> None:
        self._schemes[variable] = variable.scheme = Scheme(term)

    def knows(self, variable: r.Variable) -> bool:
        return variable in self._schemes

    def use(self, use: r.Use) -> tuple[Term, Later[hir.Expr]]:
        span, variable, solver = use.span, use.variable, self._solver
        origin = Place(span, describe(variable))
        scheme = self._schemes.get(variable)
        self.has_twins |= not scheme and variable.name in TWINS
        if self._allows_twins and not scheme and variable.name in TWINS:
            return self._twinned(use, origin)
        if scheme:
            term, fresh = instantiate_scheme(solver, scheme, origin)
        else:
            binding = self._find_global(variable.name, span)
            term, unknowns = instantiate_binding(solver, binding, origin)
        is_signed = scheme.is_signed if scheme else binding.signature
        for argument, unknown in zip_longest(use.types, [*fresh.values()] if scheme else unknowns):
            if argument and not (unknown and (is_signed or variable.name in solver.table.methods)):
                raise no_type_parameter(origin, argument.span)
            if argument:
                place = Place(argument.span, "this type")
                solver.unify(unknown, solver.instances([argument.type], place)[0], place)
        if use.rank is not None:
            element = solver.fresh()
            solver.require(element, "Element", origin)
            solver.unify(unfold(term)[1], array(element, use.rank), origin)

        def build() -> hir.Expr:
            # A recursive use came before generalisation, so it is at the variables themselves.
            terms = [fresh.get(v, v) for v in scheme.variables] if scheme else unknowns
            types = tuple([resolve(term, span) for term in terms])
            is_global = variable.is_global and variable not in self._copied
            return hir.Var(span, variable.name, is_global, types)

        return term, build

    def _twinned(self, use: r.Use, origin: Place) -> tuple[Term, Later[hir.Expr]]:
        span, name = use.span, use.variable.name
        twins = (self._find_global(each, span) for each in (name, TWINS[name]))
        self.twinned.append(found := Twinned(self._solver, origin, *twins))
        self._solver.add(found)

        def build() -> hir.Expr:
            types = tuple([resolve(term, span) for term in found.unknowns])
            return hir.Var(span, found.binding.name, True, types)

        return found.term, build

    def group(self, definitions: Sequence[r.Definition]) -> Later[hir.Group]:
        """Check a cycle of definitions, or a single one.

        As in Haskell, a signature breaks the cycle for inference: what is left is inferred and
        generalised first, and the signed bodies are checked against that.
        """
        is_recursive = len(definitions) > 1 or definitions[0].variable in definitions[0].uses
        bodies: dict[r.Definition, Later[hir.Expr]] = {}
        self._solver.allows_functions |= definitions[0].is_method
        for definition in definitions:
            if definition.signature:
                scheme = from_signature(self._solver, definition.signature)
                self._schemes[definition.variable] = definition.variable.scheme = scheme
        unsigned = {d.variable: d for d in definitions if not d.signature}
        for cycle in components(list(unsigned), lambda variable: unsigned[variable].uses):
            bodies |= self._infer([unsigned[variable] for variable in cycle])
        for definition in definitions:
            if definition.signature:
                bodies[definition] = self._check_signed(definition, is_recursive)

        def build() -> hir.Group:
            bindings = [self._build(definition, bodies[definition]) for definition in definitions]
            return hir.Group(tuple(bindings), is_recursive)

        return build

    def copy(self, use: r.Use, definitions: Sequence[r.Definition]) -> tuple[Term, Later[hir.Expr]]:
        """A use of a top-level group, as a local copy of it that has only the type of this use."""
        self._copied.update(definition.variable for definition in definitions)
        bodies = self._infer_bodies(definitions)
        [own] = (d.variable for d in definitions if d.variable.name == use.variable.name)
        term, name = self.use(r.Use(use.span, own))
        is_recursive = len(definitions) > 1 or own in definitions[0].uses

        def build() -> hir.Expr:
            group = hir.Group(tuple([self._build(d, bodies[d]) for d in definitions]), is_recursive)
            return hir.Let(use.span, hir.Declarations((group,)), name())

        return term, build

    def _infer(self, cycle: Sequence[r.Definition]) -> dict[r.Definition, Later[hir.Expr]]:
        """The definitions of a cycle are monomorphic in each other, and share their variables."""
        if self._solver.level and any(definition.is_strict for definition in cycle):
            return self._infer_bodies(cycle)  # evaluated where it is bound, so at one type
        with self._generaliser.binding():
            bodies = self._infer_bodies(cycle)
        schemes = [self._schemes[definition.variable] for definition in cycle]
        is_printed = any(definition.is_printed for definition in cycle)
        terms = [] if is_printed else [scheme.term for scheme in schemes]
        variables = self._generaliser.generalise(terms, cycle[0].span)
        for scheme in schemes:
            scheme.variables = variables
        return bodies

    def _infer_bodies(self, cycle: Sequence[r.Definition]) -> dict[r.Definition, Later[hir.Expr]]:
        for definition in cycle:
            self.assume(definition.variable, self._solver.fresh())
        return {definition: self._check_body(definition) for definition in cycle}

    def _check_signed(self, definition: r.Definition, is_recursive: bool) -> Later[hir.Expr]:
        scheme = self._schemes[definition.variable]
        solver, signature, outside = self._solver, definition.signature, self._solver.scoped
        assert signature
        pairs = zip(signature.variables, scheme.variables, strict=True)
        solver.scoped = outside | {scoped(v.name): x for v, x in pairs if v in signature.scopes}
        with self._generaliser.binding():
            body = self._check_body(definition)
        solver.scoped, can_grow = outside, not (is_recursive or definition.is_method)
        scheme.variables = self._generaliser.generalise(
            scheme.variables, definition.span, is_signed=True, can_grow=can_grow
        )
        return body

    def _check_body(self, definition: r.Definition) -> Later[hir.Expr]:
        term = self._schemes[definition.variable].term
        body = self._check(definition.body, term, describe(definition.variable))
        if definition.is_printed:
            self._solver.require(term, "Data", Place(definition.body.span, "`print`"))
        if definition.hints:
            place = Place(definition.span, describe(definition.variable).replace("this ", "the "))
            apply_hints(self._solver, term, definition.hints, definition.parameters, place)
        return body

    def _build(self, definition: r.Definition, body: Later[hir.Expr]) -> hir.Binding:
        scheme, span = self._schemes[definition.variable], definition.span
        signature = definition.signature
        return hir.Binding(
            span=span,
            name=definition.variable.name,
            variables=tuple([v.quantified for v in scheme.variables if v.quantified]),
            constraints=scheme.constraints(self._solver.table, span),
            type=resolve(scheme.term, span),
            sizes=signature.sizes if signature else None,
            body=body(),
            parameters=definition.parameters,
            signature=signature.text if signature and not definition.is_method else None,
            comment=definition.comment,
            is_strict=definition.is_strict,
        )
