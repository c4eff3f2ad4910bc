"""A call from outside: fitting all its arguments to a definition, or saying what to change."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..lang.diagnostics import ArgumentError, CompileError, argument_error, plural
from . import hir
from .advice import repairs, rewrites
from .arguments import instantiate
from .hints import Exact, Fields, Hint, Number
from .infer.expressions import infer_group
from .infer.ranks import Copying
from .inputs import with_binding
from .limits import type_budget
from .parse.lexer import split_qualifier
from .printer import show_signature
from .resolve import resolved as r
from .types import Array, Tuple, Type, substitute, uncurry

_LIFTED = "Lifted'0"  # the module of a definition at a call's own ranks

Fitted = tuple[hir.Program, hir.Binding, tuple[Type, ...]]


def fit_call(
    program: hir.Program, binding: hir.Binding, hints: Sequence[Hint], title: str
) -> Fitted:
    """The binding to run, and closed types for its variables. Errors call the function `title`."""
    call = _Call(program, binding)
    if len(hints) != len(uncurry(binding.type)[0]):
        raise call.wrong_count(hints, title)
    try:
        return call.fit(hints)
    except ArgumentError as error:
        raise call.reordered(hints, call.blamed(hints, error)) from None


def misordered(program: hir.Program, hints: Sequence[Hint], error: ArgumentError) -> ArgumentError:
    """`error` from a call of a lone expression, with advice if another order would fit."""
    return _Call(program, program.exports["it"]).reordered(hints, error)


def why_a_function(program: hir.Program) -> str | None:
    """Advice for a lone expression that is a function, if it looks meant to be a value."""
    return _Call(program, program.exports["it"]).unfinished()


def _rank(hint: Hint) -> int:
    rank, type_ = 0, hint.type if isinstance(hint, Exact) else None
    while isinstance(type_, Array):
        rank, type_ = rank + 1, type_.element
    return hint.rank if isinstance(hint, Number) else rank


class _Call:
    def __init__(self, program: hir.Program, binding: hir.Binding) -> None:
        self._program, self._binding = program, binding
        self._name = split_qualifier(binding.name)[1]
        group = program.groups.get(binding.name)  # a built library has none
        self._written: Sequence[r.Definition] = group.written if group else ()
        self._use = r.Use(binding.span, r.Variable(binding.name, self._name, is_global=True))
        self._copying = Copying(program.groups)
        self._is_expression = any(d.is_lone for d in self._written)

    def fit(self, hints: Sequence[Hint]) -> Fitted:
        program, binding = self._program, self._binding
        try:
            return program, binding, instantiate(program, binding, hints)
        except ArgumentError:
            # Ranks may differ. If they do, the mistake is whatever else stands in the way.
            ranks_differ = len({*map(_rank, hints)} - {0}) > 1
            try:
                if lifted := self._at_own_ranks(hints):
                    return lifted
            except ArgumentError:
                if ranks_differ:
                    raise
            except CompileError as error:
                if ranks_differ and error.code != "LimitExceeded":
                    raise ArgumentError(replace(error.diagnostic, code="ArgumentError")) from None
            raise

    def _at_own_ranks(self, hints: Sequence[Hint]) -> Fitted | None:
        """A new definition, `f = f`, whose right side is a copy that knows of the arguments."""
        program, binding, span = self._program, self._binding, self._binding.span
        use, copying = self._use, self._copying
        if not copying.cost(use):
            return None
        variable = r.Variable(
            f"{_LIFTED}.{self._name}", "%it" if self._is_expression else self._name, True
        )
        written = r.Definition(
            span, variable, None, use, parameters=binding.parameters, hints=hints
        )
        with type_budget():
            [lifted] = infer_group([written], self._find, program.classes, copying).bindings
        if len(uncurry(lifted.type)[0]) != len(hints):
            return None
        groups = with_binding(program.groups, lifted)
        program = replace(
            program, name=_LIFTED, own=(lifted,), exports={self._name: lifted}, groups=groups
        )
        return program, lifted, instantiate(program, lifted, hints)

    def _find(self, name: str, _: object) -> hir.Binding:
        return next(b for b in self._program.groups[name].bindings if b.name == name)

    def _fits(self, hints: Sequence[Hint]) -> bool:
        """A number may stand for an array, but one that has to is no cure."""
        with suppress(ArgumentError, CompileError):
            _, binding, types = self.fit(hints)
            chosen = dict(zip(binding.variables, types, strict=True))
            wanted = uncurry(substitute(binding.type, chosen))[0]
            return len(wanted) == len(hints) and not any(
                isinstance(hint, Number) and not hint.rank and isinstance(type_, Array)
                for hint, type_ in zip(hints, wanted, strict=True)
            )
        return False

    def _trials(self, hints: Sequence[Hint] = ()) -> repairs.Trials | None:
        """For a definition without a signature, whose mistakes may show only when it is called."""
        program, name = self._program, self._binding.name
        if not self._written or not program.context or self._binding.signature:
            return None
        written = [replace(d, hints=hints) if d.variable.name == name else d for d in self._written]
        return repairs.Trials(written, self._find, program.groups, program.classes, program.context)

    def blamed(self, hints: Sequence[Hint], error: ArgumentError) -> ArgumentError:
        """`error`, with advice if a change to the definition would let it take the arguments."""
        trials = self._trials(hints)
        if not trials or (better := repairs.advised(error, trials)) is error:
            return error
        hint, own = f"in `{self._name}`, {better.diagnostic.hint}", error.diagnostic.hint or ""
        if own.startswith("its rank") and rewrites.SWAPPED not in hint:
            hint = f"{own.partition(';')[0]}; if the argument is right, then {hint}"
        return repairs.with_hint(better, hint)

    def unfinished(self) -> str | None:
        trials = self._trials()
        return repairs.unfinished(trials) if trials else None

    def reordered(self, hints: Sequence[Hint], error: ArgumentError) -> ArgumentError:
        """`error`, with advice if the same arguments fit in another order."""
        orders = rewrites.orders(len(hints))[: repairs.most_trials(self._copying.cost(self._use))]
        fitting = (order for order in orders if self._fits([hints[k] for k in order]))
        if not (order := next(fitting, None)):
            return error
        names, other = self._binding.parameters, error.diagnostic.hint or ""
        how = f"they fit in the order {', '.join(str(k + 1) for k in order)}"
        if len(names) == len(hints) and all(names):
            how = f"it takes ({', '.join(map(str, names))})"
        hint = f"{rewrites.SWAPPED}{how}"
        if rewrites.SWAPPED in other:
            hint += f"; if that is how you pass them, then {other.replace(rewrites.SWAPPED, '')}"
        elif not any(_rank(hints[k]) for place, k in enumerate(order) if k != place):
            hint = f"the arguments may be swapped: {how}"
        return repairs.with_hint(error, hint)

    def wrong_count(self, hints: Sequence[Hint], title: str) -> ArgumentError:
        binding = self._binding
        arity = len(uncurry(binding.type)[0])
        message = f"{title} takes {plural(arity, 'argument')}, but is given {len(hints)}"
        if arity == 1 < len(hints) and self._takes_tuple(hints):
            name = "f" if self._is_expression else self._name
            return argument_error(
                message,
                f"it takes one tuple: put the arguments in one, or define it as `{name} a b = ...`",
            )
        if len(hints) == 1 and isinstance(hints[0], Fields) and len(hints[0].fields) == arity:
            return argument_error(message, "to pass the parts of a tuple, put a `*` before it")
        hint = f"its type is `{show_signature(binding)}`"
        if len(binding.parameters) == len(hints) < arity and (trials := self._trials(hints)):
            advice = repairs.unfinished(trials)
            if self._is_expression and (step := repairs.partial_call(trials)):
                return argument_error(f"the expression gives a function, because {step}", advice)
            if advice:
                hint = advice if self._is_expression else f"in `{self._name}`, {advice}"
        return argument_error(message, hint)

    def _takes_tuple(self, hints: Sequence[Hint]) -> bool:
        [type_] = uncurry(self._binding.type)[0]
        return isinstance(type_, Tuple) and len(type_.fields) == len(hints)
