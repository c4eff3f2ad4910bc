"""Patterns, guards and comprehensions.

Core is lazy, so a pattern needs no control flow of its own: it gives a condition, and values for
its variables that are only ever needed where the condition holds.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, assert_never

from ...frontend import hir, types
from ...lang.signature import Failure
from ...lang.source import Span
from ..nodes import Node, constant
from ..simplify import build
from .base import combinators
from .base.branches import choose
from .base.comparisons import has_tag
from .base.context import CallSite, Evaluator, Mention
from .base.values import (
    Lazy,
    Product,
    Value,
    apply,
    element,
    fields,
    force,
    forcing,
    guard,
    length,
    scalar,
    strict,
)
from .environment import Environment
from .library import lists
from .library.array_literals import row_by_row


class _Attempt(NamedTuple):
    """Where a match is, and what to report if nothing fits."""

    site: CallSite
    failure: Failure


class Matcher(Evaluator):
    """The part of the `Specialiser` that matches. It needs the other part for expressions."""

    @abstractmethod
    def evaluate(self, expr: hir.Expr, env: Environment) -> Value: ...

    @abstractmethod
    def lazy(self, expr: hir.Expr, env: Environment) -> Lazy: ...

    @abstractmethod
    def declare(
        self, declarations: hir.Declarations, env: Environment
    ) -> tuple[Environment, list[Node]]:
        """The scope of the declarations, and the effects of the strict ones."""

    def site(self, env: Environment, span: Span, name: str) -> CallSite:
        """For a piece of syntax. Nothing asks for its type, so any will do."""
        return CallSite(self, env.mention or Mention(name, span), types.Text())

    def match(self, expr: hir.Match, env: Environment) -> Value:
        site = self.site(env, expr.span, "pattern")
        failure = site.failure_of("PatternFailed", f"nothing matches in {expr.subject}")
        arms = self._arms(_Attempt(site, failure), expr, env)
        *others, (condition, last) = [arm for arm in arms if arm[0] is not build.FALSE] or arms[-1:]
        is_sure = expr.is_exhaustive and constant(condition) is None
        result = guard([condition if is_sure else build.check(condition, failure)], force(last))
        for condition, value in reversed(others):
            result = choose(condition, value, result, site.span)
        return result

    def _arms(
        self, attempt: _Attempt, expr: hir.Match, env: Environment
    ) -> list[tuple[Node, Lazy]]:
        """Each guarded body with the condition on which it is taken, up to one that always is."""
        values = [self.lazy(value, env) for value in expr.values]
        arms: list[tuple[Node, Lazy]] = []
        failed: set[Node] = set()
        for clause in expr.clauses:
            matches, inner = self._all(attempt, clause.patterns, values, env)
            inner, effects = self.declare(clause.where, inner)
            matches = build.both(matches, build.after(effects, build.TRUE))
            for guards, body in clause.bodies:
                holds, scope = self._qualify(attempt, guards, inner)
                condition = build.both(matches, holds)
                if build.op("not", condition) in failed:
                    condition = build.TRUE
                arms.append((condition, self.lazy(body, scope)))
                failed.add(condition)
                if constant(condition):
                    return arms
        return arms

    def _all(
        self,
        attempt: _Attempt,
        patterns: Sequence[hir.Pattern],
        values: Sequence[Lazy],
        env: Environment,
    ) -> tuple[Node, Environment]:
        condition: Node = build.TRUE
        for pattern, value in zip(patterns, values, strict=False):
            matches, env = self._pattern(attempt, pattern, value, env)
            condition = build.both(condition, matches)
        return condition, env

    def _pattern(
        self, attempt: _Attempt, pattern: hir.Pattern, value: Lazy, env: Environment
    ) -> tuple[Node, Environment]:
        span = attempt.site.span
        match pattern:
            case hir.Wildcard():
                return build.TRUE, env
            case hir.Named(name, inner):
                return self._pattern(attempt, inner, value, env.extend([(name, value)]))
            case hir.Bang(inner):
                matches, env = self._pattern(attempt, inner, value, env)
                return build.after(forcing(force(value)), matches), env
            case hir.Lazy(inner):
                matches, _ = self._pattern(attempt, inner, value, env)
                checked = guard([build.check(matches, attempt.failure)], force(value))
                return build.TRUE, self._pattern(attempt, inner, checked, env)[1]
            case hir.Tag(position):
                return has_tag(scalar(value, span), position), env
            case hir.Equals(test):
                return scalar(apply(self.evaluate(test, env), value), span), env
            case hir.Fields(parts):
                given = fields(value, span) if parts else ()  # `()` is a node
                matches, env = self._all(attempt, parts, given, env)
                return build.after(forcing(force(value)), matches), env
            case hir.Elements():
                return self._elements(attempt, pattern, force(value), env)
        assert_never(pattern)

    def _elements(
        self, attempt: _Attempt, pattern: hir.Elements, xs: Value, env: Environment
    ) -> tuple[Node, Environment]:
        site, first, rest = attempt.site, pattern.first, pattern.rest
        count = build.const(len(first))

        def require(holds: Node) -> Node:
            """It never fails where the parts are needed. It keeps their loads behind the test."""
            return build.check(holds, attempt.failure)

        def has_size() -> Node:
            if rest:
                return build.op("le", count, length(xs, site.span))
            return build.op("eq" if first else "le", length(xs, site.span), count)

        def others() -> Value:
            left = build.op("sub", length(xs, site.span), count)
            return _drop(site, xs, count, build.after([require(has_size())], left))

        fits, items = lists.matched(site, xs, len(first), not rest, require) or (
            has_size(),
            [_checked_element(site, xs, k, require(has_size())) for k in range(len(first))],
        )
        parts = [*items, self.delay(lambda: lists.dropped(site, count, xs, self.delay(others)))]
        matches, env = self._all(attempt, [*first, rest or hir.Wildcard()], parts, env)
        return build.both(fits, matches), env

    def _qualify(
        self, attempt: _Attempt, qualifiers: Sequence[hir.Qualifier], env: Environment
    ) -> tuple[Node, Environment]:
        condition: Node = build.TRUE
        for qualifier in qualifiers:
            match qualifier:
                case hir.Condition(test):
                    holds = scalar(self.evaluate(test, env), attempt.site.span)
                case hir.PatternGuard(pattern, value):
                    holds, env = self._pattern(attempt, pattern, self.lazy(value, env), env)
                case hir.Declarations():
                    env, effects = self.declare(qualifier, env)
                    holds = build.after(effects, build.TRUE)
            condition = build.both(condition, holds)
        return condition, env

    def comprehension(
        self, expr: hir.Comprehension, qualifiers: Sequence[hir.Qualifier], env: Environment
    ) -> Value:
        """One loop for the first generator, with the guards that follow it, around the others."""
        site = self.site(env, expr.span, "comprehension")
        failure = site.failure_of("PatternFailed", "nothing matches in a comprehension")
        attempt = _Attempt(site, failure)
        generator = qualifiers[0] if isinstance(qualifiers[0], hir.Generator) else None
        following = qualifiers[bool(generator) :]
        guards = list(takewhile(lambda q: not isinstance(q, hir.Generator), following))
        rest = following[len(guards) :]
        patterns = [generator.pattern] if generator else []

        def item(*x: Value) -> Product:
            matches, inner = self._all(attempt, patterns, x, env)
            holds, inner = self._qualify(attempt, guards, inner)
            if rest:
                result = self.comprehension(expr, rest, inner)
            else:
                result = self.evaluate(expr.result, inner)
            return Product((build.both(matches, holds), result))

        if generator is None:
            return combinators.expand(site, build.ONE, lambda _: item(), spread=bool(rest))
        xs = row_by_row(site, self.evaluate(generator.array, env))
        has_test = not all(isinstance(q, hir.Declarations) for q in guards)
        if _always_matches(generator.pattern) and not has_test and not rest:
            return lists.zip_with(site, strict(1, lambda x: _kept(site, item(x))), [xs])
        return lists.expand(site, xs, item, spread=bool(rest))


def _kept(site: CallSite, item: Product) -> Value:
    return guard([scalar(item.fields[0], site.span)], item.fields[1])


def _checked_element(site: CallSite, xs: Value, position: int, present: Node) -> Value:
    return guard([present], element(xs, build.after([present], build.const(position)), site.span))


def _drop(site: CallSite, xs: Value, count: Node, left: Node) -> Value:
    return combinators.generate(
        site, left, lambda i: element(xs, build.op("add", i, count), site.span)
    )


def _always_matches(pattern: hir.Pattern) -> bool:
    match pattern:
        case hir.Named(_, inner) | hir.Bang(inner):
            return _always_matches(inner)
        case hir.Fields(parts):
            return all(map(_always_matches, parts))
    return isinstance(pattern, hir.Wildcard | hir.Lazy)
