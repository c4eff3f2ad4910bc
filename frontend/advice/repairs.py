"""Advice for a group that does not check, found by checking it again with one call rewritten.

So whatever is suggested is known to check, for any function: the library's or the user's.

    gather xs ix    fails, and    gather ix xs    checks    =>    "the arguments look swapped"
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

from ...lang.diagnostics import ArgumentError, ArrError, CompileError, Diagnostic, plural
from ...lang.source import Source, Span
from .. import hir
from ..classes import Table
from ..infer.bindings import FindGlobal
from ..infer.expressions import AS_WRITTEN, Variation, infer_group
from ..infer.ranks import Copying, numbers_for_rows
from ..limits import type_budget
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..parse.parser import parse_expression
from ..resolve import resolved as r
from ..resolve.definitions import is_hidden
from ..resolve.expressions import Resolver
from ..resolve.names import Names
from ..resolve.scope import BUILT_IN, Scope
from ..types import Array, uncurry
from . import notation, rewrites
from .phrase_book import false_friend, type_for_variable
from .rewrites import Rewrite

E = TypeVar("E", bound=ArrError)

_MOST_TRIALS = 400
_MOST_WORK = 20_000  # nodes, over all the trials of one group
_LONGEST_SHOWN = 40  # characters of one argument
_PLACEHOLDER = re.compile(r"\b(f0|a\d+)\b")


class Call(NamedTuple):
    node: r.Expr
    function: r.Expr
    arguments: Sequence[r.Expr]
    name: str  # as it is written
    library_name: str | None
    is_operator: bool = False


class _Edits(Variation):
    def __init__(self, edits: Mapping[r.Expr, r.Expr], copying: Variation) -> None:
        self._edits, self._copying = edits, copying

    def replacement(self, e: r.Expr) -> r.Expr:
        return self._edits.get(e, e)

    def copy_of(self, use: r.Use) -> Sequence[r.Definition]:
        return self._copying.copy_of(use)


def most_trials(nodes: int) -> int:
    return min(_MOST_TRIALS, _MOST_WORK // max(nodes, 1))


class Trials:
    """Checks a group with some of its expressions replaced, for as long as that stays cheap."""

    def __init__(
        self,
        definitions: Sequence[r.Definition],
        find_global: FindGlobal,
        groups: Mapping[str, hir.Group],
        table: Table,
        context: hir.Context,
    ) -> None:
        self.definitions, self.nodes = definitions, list(r.nodes_in(definitions))
        self._find_global, self._groups, self._table = find_global, groups, table
        self._prelude = Scope(BUILT_IN.values | context.library["Prelude"].values)
        copied = (copying := Copying(groups)).cost(definitions)
        self._copying = copying if copied else AS_WRITTEN
        self._left = most_trials(len(self.nodes) + copied)

    @property
    def are_spent(self) -> bool:
        return self._left <= 0

    def checks(self, edits: Mapping[r.Expr, r.Expr], numbers: Container[Span] = ()) -> bool:
        """It is no cure to lack an argument, or to take one of the `numbers` for an array."""
        if self.are_spent:
            return False
        self._left -= 1
        variation = _Edits(edits, self._copying)
        try:
            with type_budget():
                group = infer_group(self.definitions, self._find_global, self._table, variation)
        except (CompileError, ArgumentError) as error:
            self._left = 0 if error.code == "LimitExceeded" else self._left
            return False
        literals = (part for part in hir.nodes_in(group) if isinstance(part, hir.Literal))
        if any(x.span in numbers and isinstance(x.type, Array) for x in literals):
            return False
        return not numbers_for_rows(group, self._groups) and all(
            d.signature or len(uncurry(b.type)[0]) <= max(len(d.parameters), len(d.hints))
            for d, b in zip(self.definitions, group.bindings, strict=True)
        )

    def applied(self, text: str, parts: Mapping[str, r.Expr], span: Span) -> r.Expr:
        """`text`, with `parts` for its free variables."""
        names = Names(self._prelude, self._table, {})
        variables = [names.bind(r.Variable(name, name)) for name in parts]
        function = r.Lambda(span, variables, Resolver(names).expression(_parsed(text)))
        return r.Apply(span, function, list(parts.values()))

    def arity(self, e: r.Expr) -> int:
        """How many arguments it takes, as far as that shows without inference."""
        if isinstance(e, r.Use) and e.variable.is_global and e.variable.name in self._groups:
            return len(uncurry(self._find_global(e.variable.name, e.span).type)[0])
        if isinstance(e, r.Use):
            own = (d for d in self.nodes if isinstance(d, r.Definition))
            return next((len(d.parameters) for d in own if d.variable is e.variable), 0)
        return len(e.parameters) if isinstance(e, r.Lambda) else 0


@lru_cache(maxsize=512)
def _parsed(text: str) -> s.Expr:
    return parse_expression(Source("<advice>", text))


def advised(error: E, trials: Trials) -> E:
    """`error`, with a better hint if one can be found."""
    diagnostic = error.diagnostic
    places = [span for span in (diagnostic.span, *(x for x, _ in diagnostic.related)) if span]
    if not places and (blamed := re.match(r"argument `(.*?)`", diagnostic.message)):
        uses = (node for node in trials.nodes if isinstance(node, r.Use))
        places = [use.span for use in uses if use.variable.written == blamed[1]]
    if hint := _capitals(diagnostic.message, trials):
        return with_hint(error, hint)
    if habit := _notation(trials):
        message = f"{habit.reading}, but `{habit.subject.span.text}` is not a function"
        return _as(error, Diagnostic(error.code, message, habit.subject.span, habit.advice))
    hint = _repair(trials, places, diagnostic.hint)
    return with_hint(error, hint) if hint else error


def with_hint(error: E, hint: str) -> E:
    return _as(error, replace(error.diagnostic, hint=hint))


def _as(error: E, diagnostic: Diagnostic) -> E:
    kind = ArgumentError if isinstance(error, ArgumentError) else type(error)
    return cast(E, kind(diagnostic))


def unfinished(trials: Trials) -> str | None:
    """Why a definition takes more arguments than it has parameters, if that looks like a slip."""
    habit = _notation(trials)
    return habit.advice if habit else _repair(trials, [], None, only_partial=True)


def partial_call(trials: Trials) -> str | None:
    """The last step of a lone expression, if that lacks arguments."""
    body = trials.definitions[0].body
    body = body.body if isinstance(body, r.Lambda) else body
    while isinstance(body, r.Let):
        body = body.body
    if (call := _call(body)) and (arity := trials.arity(call.function)) > len(call.arguments):
        return (
            f"`{call.name}` takes {plural(arity, 'argument')}, but is given {len(call.arguments)}"
        )
    return None


def _capitals(message: str, trials: Trials) -> str | None:
    signed = (n for n in trials.nodes if isinstance(n, r.Definition | r.Annotated | r.Typed))
    words = {
        word for quoted in re.findall("`(.*?)`", message) for word in re.findall(r"\w+", quoted)
    }
    names = (v.name for node in signed if node.signature for v in node.signature.variables)
    return next(filter(None, (type_for_variable(name) for name in names if name in words)), None)


def _notation(trials: Trials) -> notation.Habit | None:
    """Python's `p.a` and `xs[0]` parse. They are to blame if all else checks, and `p` is data."""
    found = [habit for node in trials.nodes if (habit := notation.habit_in(node))]
    found = [habit for habit in found if not trials.arity(habit.subject)]
    edits = {
        node: trials.applied("const undefined (show a0)", {"a0": subject}, node.span)
        for node, subject, *_ in found
    }
    return found[0] if found and trials.checks(edits) else None


def _repair(
    trials: Trials, places: Sequence[Span], otherwise: str | None, only_partial: bool = False
) -> str | None:
    """The calls around the error are tried first, from the innermost, and then the others."""
    calls = [call for node in trials.nodes if (call := _call(node))]
    if only_partial:
        calls = [call for call in calls if trials.arity(call.function) > len(call.arguments)]
    calls.sort(key=lambda call: call.node.span.end - call.node.span.start)
    near = [c for c in calls if not places or any(_holds(c.node.span, x) for x in places)]
    far = [call for call in calls if places and not any(call.node is c.node for c in near)]
    for call in near:
        advice = false_friend(call.library_name or "")
        # It is surely misused if the rest checks with its first argument in its place.
        first = call.arguments[0]
        if advice and not trials.arity(first) and trials.checks({call.node: first}):
            return advice
    for some in near, far:
        for step in _STEPS:
            for call in some:
                if trials.are_spent:
                    return None
                if advice := step(_Repairer(trials, call, otherwise)):
                    return advice
    return None


def _holds(outer: Span, inner: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start and inner.end <= outer.end


def _call(node: object) -> Call | None:
    """`node`, if it is a call that the user wrote, and not one that stands for other syntax."""
    match node:
        case r.Apply(span, r.Use(at, variable) as function, arguments):
            name = at.text.strip("`() ")
            if split_qualifier(name or "?")[1] != variable.written or any(map(_is_made, arguments)):
                return None
            is_operator = at.start > span.start and not name[0].isalpha() and at.text == name
            if is_operator and len(arguments) != 2:
                return None
            while name == "." and (inner := _call(arguments[-1])) and inner.name == ".":
                arguments = [*arguments[:-1], *inner.arguments]
            own = variable.written if variable.name.startswith("Arr.") else None
            return Call(
                node, function, arguments, at.text if at.text[0] == "(" else name, own, is_operator
            )
        case r.Apply(span, function, arguments) if function.span.end < arguments[0].span.start:
            return Call(node, function, arguments, notation.as_argument(function.span.text), None)
        case r.Construct(span, constructor, fields) if (
            span.text.lstrip("( ").startswith(f"{constructor.name} ") and "{" not in span.text
        ):
            variables = [r.Variable(f"%{k}", f"%{k}") for k in range(len(fields))]
            made = r.Construct(span, constructor, [r.Use(span, v) for v in variables])
            return Call(node, r.Lambda(span, variables, made), fields, constructor.name, None)
    return None


def _is_made(e: r.Expr) -> bool:
    return isinstance(e, r.Use) and is_hidden(e.variable.written)


def _is_tuple(e: r.Expr) -> bool:
    return isinstance(e, r.Construct) and e.constructor.name.startswith("(,")


class _Repairer:
    """The ways to mend one call."""

    def __init__(self, trials: Trials, call: Call, otherwise: str | None) -> None:
        self._trials, self._call, self._otherwise = trials, call, otherwise
        self._lead = ""
        last = call.arguments[-1] if call.arguments else None
        if len(call.arguments) == 1 and isinstance(last, r.Construct) and _is_tuple(last):
            self._call = call = call._replace(arguments=last.fields)
            self._lead = "arguments are separated by spaces, without a comma; "
        self._form = rewrites.as_written(
            call.name if call.is_operator else None, len(call.arguments)
        )
        self._functions = [k for k, a in enumerate(call.arguments) if trials.arity(a)]
        self._arrays = [
            k
            for k, argument in enumerate(call.arguments)
            if k not in self._functions and not isinstance(argument, r.Number | r.Negative)
        ]

    def by_kin(self) -> str | None:
        call, form = self._call, self._form
        if self._lead and (plain := self._first([Rewrite("write {}", form.text)])):
            return plain
        other = self._first(rewrites.kin(call.library_name or "", len(call.arguments)))
        if (
            other
            and call.library_name == "matvec"
            and (swap := self._first(rewrites.reordered(form)))
        ):
            return f"{swap}; {other}"
        return other

    def by_order(self) -> str | None:
        call, form = self._call, self._form
        words = {k: call.arguments[k].span.text for k in self._functions}
        pairs = (Rewrite("it takes a pair there: {}", f.text) for f in rewrites.paired(form))
        return (
            self._first(rewrites.regrouped(form, self._functions))
            or self._first(rewrites.infix(form, {} if self._trials.arity(call.function) else words))
            or self._first(rewrites.reordered(form))
            or (self._first(pairs) if self._has_too_many else None)
        )

    def by_rank(self) -> str | None:
        if isinstance(self._call.function, r.Use) and self._call.function.rank is not None:
            return None  # its literal shape decides the rank
        if self._has_too_many:
            paired = (x for f in rewrites.paired(self._form) for x in self._mapped(f))
            return self._first(
                [rewrites.WITHOUT_AXIS] if len(self._call.arguments) == 2 else paired
            )
        each = self._first(self._mapped(self._form))
        is_whole = each and "element" in each
        whole = None if is_whole else self._first(rewrites.flattened(self._form, self._arrays))
        return "; ".join(filter(None, [each, whole])) or None

    @property
    def _has_too_many(self) -> bool:
        return 0 < self._trials.arity(self._call.function) < len(self._call.arguments)

    def _mapped(self, form: rewrites.Form) -> Iterator[Rewrite]:
        taken = set(re.findall(r"[\w']+", self._call.node.span.text))
        name = next((name for name in ("x", "v", "u", "item") if name not in taken), "item'")
        return rewrites.mapped(form, self._arrays, name)

    def _first(self, candidates: Iterable[Rewrite]) -> str | None:
        rest = iter(candidates)
        for rewrite in rest:
            if self._checks(rewrite.text, rewrite.ranks):
                text = self._shown(rewrite.text)
                if rewrite.moved and self._checks(rewrite.text, dict.fromkeys(rewrite.moved, 0)):
                    return self._swapped_numbers(rewrite.moved, text)
                if rewrite.moved and any(self._checks(other.text, {}) for other in rest):
                    text += "; other orders check too, so see which argument is which"
                return self._lead + rewrite.advice.format(text)
        return None

    def _swapped_numbers(self, moved: Sequence[int], text: str) -> str | None:
        """A number that fits in another's place more likely needs converting.

        A literal fits almost anywhere: `linspace 1 2.5 0` is no cure for `linspace 0 1 2.5`.
        """
        arguments = self._call.arguments
        plain = (r.Use, r.Truth, r.String, *[r.Number] * (len(arguments) == 2))
        if not all(isinstance(arguments[k], plain) for k in moved):
            return None
        advice = f"if the arguments are swapped, write {text}"
        return f"{advice}; if not, {self._otherwise}" if self._otherwise else advice

    def _checks(self, text: str, ranks: Mapping[int, int]) -> bool:
        call, trials = self._call, self._trials
        given = dict(enumerate(call.arguments))
        numbers = {k: e.span for k, e in given.items() if isinstance(e, r.Number | r.Negative)}
        if trials.are_spent or any(map(ranks.get, numbers)):
            return False
        parts = {f"a{k}": _of_rank(e, ranks[k]) if k in ranks else e for k, e in given.items()}
        if "f0" in text:
            parts["f0"] = call.function
        elif call.is_operator and not call.library_name:
            parts[call.name] = call.function
        edits = {call.node: trials.applied(text, parts, call.node.span)}
        return trials.checks(edits, numbers.values())

    def _shown(self, text: str) -> str:
        call = self._call

        def written(found: re.Match[str]) -> str:
            if found[0] == "f0":
                return call.name
            own = " ".join(call.arguments[int(found[0][1:])].span.text.split())
            own = "(...)" if len(own) > _LONGEST_SHOWN else own
            before, after = text[: found.start()], text[found.end() :]
            is_item = before.endswith(("[", "(", ", ")) and after.startswith(("]", ")", ","))
            return own if is_item or before.endswith("$ ") else notation.as_argument(own)

        return notation.quoted(_PLACEHOLDER.sub(written, text))


_STEPS: Sequence[Callable[[_Repairer], str | None]] = (
    _Repairer.by_kin,
    _Repairer.by_order,
    _Repairer.by_rank,
)


def _of_rank(e: r.Expr, rank: int) -> r.Expr:
    identity = r.Variable("Arr.Base.id", "id", is_global=True)
    return r.Apply(e.span, r.Use(e.span, identity, rank), [e])
